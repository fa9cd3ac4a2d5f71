//! The syntax tree of Weir's own `dataflow` notation: operators joined by arrows, and the small
//! programs inside some of them.
//!
//! None of this is Spark's or Flink's syntax. Their users build such jobs in Java or Scala, which a
//! page cannot run, so Weir adds a notation for them to Flink SQL. `docs/dataflow.md` describes it.
//!
//! ```text
//! counts = lines -> FLAT MAP word IN SPLIT(line, ' ') -> KEY BY word -> AGGREGATE COUNT(*) AS n;
//! name     input    operator                             operator       operator
//! ```

use super::ast::{Name, ParsedExpr, Query, SelectItem, TableReference};
use crate::base::error::Span;
use crate::data::DataType;

/// `name = input -> OPERATOR -> OPERATOR`.
#[derive(Debug)]
pub struct Pipeline {
    pub name: Name,
    pub input: TableReference,
    pub operators: Vec<PipelineOperator>,
    /// The names that its operators give to their side outputs, in the order written.
    pub side_outputs: Vec<Name>,
}

#[derive(Debug)]
pub struct PipelineOperator {
    pub kind: OperatorKind,
    pub span: Span,
}

/// What can follow an arrow. The parts of each variant are in the order in which they are written.
#[derive(Debug)]
pub enum OperatorKind {
    /// `MAP items`.
    Map(Vec<SelectItem>),
    /// `FILTER condition`.
    Filter(ParsedExpr),
    /// `FLAT MAP column IN [function] (arguments)`. Without a function, the arguments are the
    /// values.
    FlatMap(Name, Option<Name>, Vec<ParsedExpr>),
    /// `KEY BY keys`.
    KeyBy(Vec<SelectItem>),
    /// `UNION streams`.
    Union(Vec<Name>),
    /// `SPLIT WHEN condition TO name ...`.
    Split(Vec<(ParsedExpr, Name)>),
    /// `TIMESTAMP AS column`.
    Timestamp(Name),
    /// `[WINDOW ... ->] summary`. A window is one operator together with what sums it up.
    Summarize(Option<Box<WindowClause>>, SummaryClause),
    /// `PROCESS [WITH BROADCAST stream] { ... }`.
    Process(Option<Name>, ProgramDeclaration),
    Join(Box<JoinClause>),
    /// `LOOP FEEDBACK stream [COUNTER column]`.
    Loop {
        feedback: Name,
        counter: Option<Name>,
    },
    /// `BATCH EVERY interval [CHECKPOINT EVERY n BATCHES]`.
    Batch {
        interval: ParsedExpr,
        checkpoint_every: Option<ParsedExpr>,
    },
    /// `LAST n BATCHES [EVERY m]`.
    LastBatches(BatchesClause),
    /// `COUNT BY VALUE values [FOR LAST n BATCHES ...]`.
    CountByValue(Vec<SelectItem>, Option<BatchesClause>),
    /// `UPDATE STATE name type = expression`.
    UpdateState(Name, DataType, ParsedExpr),
    /// `MAP WITH STATE [TIMEOUT interval] { ... }`.
    MapWithState(Option<ParsedExpr>, ProgramDeclaration),
    Graph(Box<GraphClause>),
    /// This one is never written after an arrow. It is what a `MERGE INTO` statement becomes.
    Merge(Box<MergeStatement>),
    /// `UPSERT INTO table`.
    Upsert(Name),
}

/// `WINDOW kind(lengths)`, and the clauses that say when it emits.
#[derive(Debug)]
pub struct WindowClause {
    /// `GLOBAL`, `COUNT`, `TUMBLE`, `HOP` or `SESSION`.
    pub kind: Name,
    pub lengths: Vec<ParsedExpr>,
    /// Whether it says `ON PROCESSING TIME`.
    pub is_by_processing_time: bool,
    pub trigger: Option<Trigger>,
    /// `ALLOWED LATENESS interval`.
    pub lateness: Option<ParsedExpr>,
    pub refinement: Option<Refinement>,
    /// The side output of `LATE ROWS TO name`.
    pub late_rows: Option<Name>,
}

/// `TRIGGER AT WATERMARK [EARLY EVERY c] [LATE EVERY c]`, or `TRIGGER EVERY c`, which has the same
/// cadence early and late. A cadence is a number of rows or an interval.
#[derive(Debug)]
pub struct Trigger {
    pub is_at_watermark: bool,
    pub early: Option<ParsedExpr>,
    pub late: Option<ParsedExpr>,
}

/// How a window's result, which is called a pane, relates to its earlier ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refinement {
    /// A pane sums up only the rows since the last one.
    Discarding,
    /// A pane sums up all rows so far.
    Accumulating,
    /// A pane sums up all rows so far, and first retracts the panes that it replaces.
    Retracting,
}

/// How the rows of a key or of a window are summed up.
#[derive(Debug)]
pub enum SummaryClause {
    /// `AGGREGATE items`.
    Aggregate(Vec<SelectItem>),
    /// `REDUCE (a, b) SET assignments`, where `a` names the reduced row so far and `b` the new row.
    Reduce([Name; 2], Vec<(Name, ParsedExpr)>),
    /// `PROCESS (query)`, over all the rows at once.
    Whole(Box<Query>),
}

/// `[WINDOW | INTERVAL] JOIN other ... ON condition SELECT items`.
#[derive(Debug)]
pub struct JoinClause {
    pub other: TableReference,
    pub reach: JoinReach,
    pub on: ParsedExpr,
    pub items: Vec<SelectItem>,
}

/// Which rows of the other side a row can meet.
#[derive(Debug)]
pub enum JoinReach {
    /// Those of the same micro-batch.
    Batch,
    /// Those of the same window, by `IN kind(lengths)`.
    Window(Name, Vec<ParsedExpr>),
    /// Those whose time is this far from the row's, by `FROM low TO high`.
    Interval([ParsedExpr; 2]),
}

/// `length BATCHES [EVERY slide]`.
#[derive(Debug)]
pub struct BatchesClause {
    pub length: ParsedExpr,
    pub slide: Option<ParsedExpr>,
}

/// `COMPONENTS (a, b) ...` or `SPANNER (a, b) STRETCH k ...`, over rows that are edges.
#[derive(Debug)]
pub struct GraphClause {
    /// The two vertices of a row's edge.
    pub ends: [ParsedExpr; 2],
    /// The stretch of a spanner. Without one, the operator finds components.
    pub stretch: Option<ParsedExpr>,
    /// Whether it says `BY ITERATION`.
    pub is_by_iteration: bool,
    /// The time between merges, or between rounds.
    pub period: Option<ParsedExpr>,
    /// Whether it says `FILTER AGAIN`.
    pub filters_again: bool,
}

/// `MERGE INTO table [alias] USING ... ON condition WHEN ...`. The USING is the pipeline's input.
#[derive(Debug)]
pub struct MergeStatement {
    pub table: Name,
    pub alias: Option<Name>,
    pub on: ParsedExpr,
    /// Each `WHEN [NOT] MATCHED [AND condition] THEN action`.
    pub clauses: Vec<(Option<ParsedExpr>, MergeAction)>,
}

/// An INSERT belongs to a WHEN NOT MATCHED, and the others to a WHEN MATCHED.
#[derive(Debug)]
pub enum MergeAction {
    /// `UPDATE SET assignments`.
    Update(Vec<(Name, ParsedExpr)>),
    Delete,
    /// `INSERT [(columns)] VALUES (values)`.
    Insert(Vec<Name>, Vec<ParsedExpr>),
}

/// `CREATE AGGREGATE name(parameters) RETURNS type { ... }`.
#[derive(Debug)]
pub struct CreateAggregate {
    pub name: Name,
    pub parameters: Vec<(Name, DataType)>,
    pub returns: DataType,
    pub program: ProgramDeclaration,
}

/// `{ declarations of state; blocks }`.
#[derive(Debug)]
pub struct ProgramDeclaration {
    pub states: Vec<StateDeclaration>,
    /// Each block, with the span of the words that open it.
    pub blocks: Vec<(Block, Span, Vec<ProgramStatement>)>,
    pub span: Span,
}

/// `[BROADCAST] VALUE name type [DEFAULT x]`, or the like for a LIST or a MAP.
#[derive(Debug)]
pub struct StateDeclaration {
    pub name: Name,
    pub kind: StateKind,
    /// A VALUE has one column, with the state's own name.
    pub columns: Vec<(Name, DataType)>,
    pub default: Option<ParsedExpr>,
    pub is_broadcast: bool,
}

/// The shapes of state, which are those of Flink's `ValueState`, `ListState` and `MapState`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StateKind {
    Value,
    List,
    /// This many of its columns, from the first, are the key.
    Map(usize),
}

/// When a part of a program runs. The last four are the blocks of an aggregate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Block {
    /// For each row of the main input.
    Row,
    /// For each row of the broadcast input.
    Broadcast,
    /// When the watermark reaches a timer.
    Timer,
    /// When the clock reaches a timer.
    ProcessingTimer,
    /// When a key of MAP WITH STATE has been idle for too long.
    Timeout,
    /// When the input ends.
    End,
    /// For the first row of a group.
    Initialize,
    /// For each later row.
    Iterate,
    /// After the last row.
    Terminate,
    /// To combine two accumulators.
    Merge,
}

impl Block {
    /// Each block with the words that open it, in the order of the variants.
    pub const ALL: [(Block, &str); 10] = [
        (Block::Row, "ON ROW"),
        (Block::Broadcast, "ON BROADCAST"),
        (Block::Timer, "ON TIMER"),
        (Block::ProcessingTimer, "ON PROCESSING TIMER"),
        (Block::Timeout, "ON TIMEOUT"),
        (Block::End, "ON END"),
        (Block::Initialize, "INITIALIZE"),
        (Block::Iterate, "ITERATE"),
        (Block::Terminate, "TERMINATE"),
        (Block::Merge, "MERGE"),
    ];

    pub fn words(self) -> &'static str {
        let (_, words) = Block::ALL[self as usize];
        words
    }
}

/// One statement inside a block.
#[derive(Debug)]
pub struct ProgramStatement {
    pub kind: CommandKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum CommandKind {
    /// `INSERT INTO state query`.
    Insert(Name, Query),
    /// An UPDATE, or without assignments a DELETE.
    Change {
        table: Name,
        assignments: Vec<(Name, ParsedExpr)>,
        filter: Option<ParsedExpr>,
    },
    /// `SET state = value`.
    Set(Name, ParsedExpr),
    /// `ADD amount TO state`.
    Add(Name, ParsedExpr),
    /// `EMIT [TO side_output] rows`.
    Emit(Option<Name>, Query),
    /// `IF condition { ... } ELSE { ... }`.
    If(ParsedExpr, [Vec<ProgramStatement>; 2]),
    /// `SET TIMER AT time` or `DELETE TIMER AT time`. `fires` is the block that the timer runs.
    Timer {
        fires: Block,
        time: ParsedExpr,
        is_set: bool,
    },
}
