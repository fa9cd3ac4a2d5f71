//! The syntax tree of what Weir adds to SQL: boxes joined by arrows, and the small programs inside
//! some of them.

use super::ast::{Name, ParsedExpr, Query, SelectItem, TableReference};
use crate::base::error::Span;
use crate::data::DataType;

/// `name = input -> BOX -> BOX`.
#[derive(Debug)]
pub struct Pipeline {
    pub name: Name,
    pub input: TableReference,
    pub operators: Vec<PipelineOperator>,
    /// The names that its boxes give to their side outputs, in the order written.
    pub sides: Vec<Name>,
}

#[derive(Debug)]
pub struct PipelineOperator {
    pub kind: OperatorKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum OperatorKind {
    Map(Vec<SelectItem>),
    Filter(ParsedExpr),
    /// The new column, and the function that gives its values, or else the values themselves.
    FlatMap(Name, Option<Name>, Vec<ParsedExpr>),
    KeyBy(Vec<SelectItem>),
    Union(Vec<Name>),
    Split(Vec<(ParsedExpr, Name)>),
    Timestamp(Name),
    Summarize(Option<Box<WindowClause>>, SummaryClause),
    /// With the stream that is broadcast to it.
    Process(Option<Name>, ProgramDeclaration),
    Join(Box<JoinClause>),
    Loop {
        feedback: Name,
        counter: Option<Name>,
    },
    Batch {
        interval: ParsedExpr,
        checkpoint_every: Option<ParsedExpr>,
    },
    LastBatches(BatchesClause),
    CountByValue(Vec<SelectItem>, Option<BatchesClause>),
    UpdateState(Name, DataType, ParsedExpr),
    /// With its timeout.
    MapWithState(Option<ParsedExpr>, ProgramDeclaration),
    Graph(Box<GraphClause>),
    Merge(Box<MergeStatement>),
    Upsert(Name),
}

#[derive(Debug)]
pub struct WindowClause {
    /// `GLOBAL`, `COUNT`, `TUMBLE`, `HOP` or `SESSION`.
    pub kind: Name,
    pub lengths: Vec<ParsedExpr>,
    pub is_by_arrival: bool,
    pub trigger: Option<Trigger>,
    pub lateness: Option<ParsedExpr>,
    pub refinement: Option<Refinement>,
    pub late_rows: Option<Name>,
}

/// Each cadence is a number of rows or an interval.
#[derive(Debug)]
pub struct Trigger {
    pub is_at_watermark: bool,
    pub early: Option<ParsedExpr>,
    pub late: Option<ParsedExpr>,
}

/// How a window's pane relates to its earlier ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refinement {
    Discarding,
    Accumulating,
    Retracting,
}

#[derive(Debug)]
pub enum SummaryClause {
    Aggregate(Vec<SelectItem>),
    /// The names of the row so far and of the new one.
    Reduce([Name; 2], Vec<(Name, ParsedExpr)>),
    Whole(Box<Query>),
}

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
    Batch,
    Window(Name, Vec<ParsedExpr>),
    Interval([ParsedExpr; 2]),
}

#[derive(Debug)]
pub struct BatchesClause {
    pub length: ParsedExpr,
    pub slide: Option<ParsedExpr>,
}

#[derive(Debug)]
pub struct GraphClause {
    pub ends: [ParsedExpr; 2],
    /// That of a spanner. Without one, the box finds components.
    pub stretch: Option<ParsedExpr>,
    pub is_by_iteration: bool,
    /// Between merges, or between rounds.
    pub period: Option<ParsedExpr>,
    pub filters_again: bool,
}

#[derive(Debug)]
pub struct MergeStatement {
    pub table: Name,
    pub alias: Option<Name>,
    pub on: ParsedExpr,
    pub clauses: Vec<(Option<ParsedExpr>, MergeAction)>,
}

#[derive(Debug)]
pub enum MergeAction {
    Update(Vec<(Name, ParsedExpr)>),
    Delete,
    Insert(Vec<Name>, Vec<ParsedExpr>),
}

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
    pub blocks: Vec<(Block, Span, Vec<ProgramStatement>)>,
    pub span: Span,
}

#[derive(Debug)]
pub struct StateDeclaration {
    pub name: Name,
    pub kind: StateKind,
    pub columns: Vec<(Name, DataType)>,
    pub default: Option<ParsedExpr>,
    pub is_broadcast: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StateKind {
    Value,
    List,
    /// Its first so many columns are the key.
    Map(usize),
}

/// When a part of a program runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Block {
    Row,
    Broadcast,
    Timer,
    ProcessingTimer,
    Timeout,
    End,
    Initialize,
    Iterate,
    Terminate,
    Merge,
}

#[derive(Debug)]
pub struct ProgramStatement {
    pub kind: CommandKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum CommandKind {
    Insert(Name, Query),
    /// An UPDATE, or without assignments a DELETE.
    Change {
        table: Name,
        assignments: Vec<(Name, ParsedExpr)>,
        filter: Option<ParsedExpr>,
    },
    Set(Name, ParsedExpr),
    Add(Name, ParsedExpr),
    /// To a side output, or to the main one.
    Emit(Option<Name>, Query),
    If(ParsedExpr, [Vec<ProgramStatement>; 2]),
    /// `fires` is the block that it will run.
    Timer {
        fires: Block,
        time: ParsedExpr,
        is_set: bool,
    },
}

impl Block {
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
        Block::ALL[self as usize].1
    }
}
