//! The analyzed form of Weir's own `dataflow` notation: a graph of operators, with every name
//! resolved and every expression typed.
//!
//! The notation is neither Spark's nor Flink's. It stands in for what their users write in Java or
//! Scala against the DataStream and DStream APIs, and `docs/dataflow.md` describes it:
//!
//! ```text
//! counts = lines -> FLAT MAP word IN SPLIT(line, ' ') -> KEY BY word -> AGGREGATE COUNT(*) AS n;
//! ```
//!
//! Unlike a query, the graph runs as it was drawn, and the optimizer leaves it alone. Each operator
//! reads [`Node::Stream`]s with columns of its own, which match those of the operator before it by
//! position. So one stream can be read by many operators and computed once.

use std::rc::Rc;

use super::exprs::push_unique;
pub use super::outlet::{DataflowOperatorId, Outlet};
use super::program::Program;
use super::{Join, Node, Plan, WindowKind};
use crate::base::error::Span;
use crate::data::Row;
use crate::expr::aggregate::AggregateCall;
use crate::expr::{Attribute, Expr};
pub use crate::sql::dataflow::Refinement;

/// One operator of a pipeline, like a `Transformation` of Flink's DataStream API.
pub struct DataflowOperator {
    /// The name of the pipeline that it is part of.
    pub name: Rc<str>,
    /// What the picture calls it. It is empty for an operator that only tidies up after another.
    pub title: &'static str,
    pub span: Span,
    pub inputs: Vec<Rc<Plan>>,
    /// The columns of the first input by which its rows and its state are partitioned.
    pub key: Vec<Attribute>,
    pub work: OperatorWork,
    /// The columns of the main output, and then those of each side output.
    pub outputs: Vec<Vec<Attribute>>,
}

/// What an operator does.
pub enum OperatorWork {
    /// Its one input is an optimized query, whose rows it emits.
    Query,
    /// Its one input is a plan for all that it does: a map, a filter, a union or a join.
    Plain,
    /// A KEY BY that no keyed operator follows.
    Shuffle,
    /// Adds a column, and emits the row once for each of that column's values.
    FlatMap(Elements),
    /// Adds the row's event time as a column.
    Timestamp,
    /// Sends each row to the side output of the first condition that it meets, or else to the main
    /// output.
    Split(Vec<Expr>),
    /// Sums up windows. It emits the key, then the start, end and time of a window of time, then
    /// whether the pane is early, on time or late, and then the summary.
    Summarize(Rc<WindowRules>, Rc<WindowSummary>),
    /// Runs a program. A second input is broadcast.
    Process(Rc<Program>),
    /// The head of a loop, whose second input is the feedback. A counter is the last column.
    Loop {
        has_counter: bool,
    },
    /// Cuts a stream into micro-batches. Its rows, and those of a stage, begin with the number of
    /// their batch.
    Receive(Schedule),
    Stage(Rc<BatchStage>),
    Graph(Rc<GraphSummary>),
    Lake(Rc<Lake>),
}

/// Where a FLAT MAP gets its values from.
#[derive(Clone)]
pub enum Elements {
    Listed(Vec<Expr>),
    /// `SPLIT(text, separator)`: the pieces of a text between its separators.
    Pieces(Vec<Expr>),
    /// `SEQUENCE(first, last)`: the whole numbers from one to the other.
    Sequence(Vec<Expr>),
}

/// Which rows a window has, and when and how it emits results. This is the model of Akidau and
/// others, "The Dataflow Model", in which each result for a window is called a *pane*.
pub struct WindowRules {
    /// `None` for the one global window.
    pub shape: Option<WindowKind>,
    /// Whether rows are assigned by processing time instead of event time.
    pub is_by_processing_time: bool,
    /// A sliding count window sums up only this many of its latest rows.
    pub keeps_last: Option<u64>,
    /// How often a pane is emitted before the watermark reaches the window's end.
    pub early: Option<Cadence>,
    /// Whether a pane is emitted when the watermark reaches the window's end.
    pub is_at_watermark: bool,
    /// How often a pane is emitted after that.
    pub late: Option<Cadence>,
    /// Whether a window emits a last pane before its state is dropped, if it has changed.
    pub emits_at_close: bool,
    /// How long after its end a window still accepts rows.
    pub lateness_ms: i64,
    pub refinement: Refinement,
    /// Whether a row that is too late goes to a side output, instead of being dropped.
    pub saves_late_rows: bool,
}

/// How often a trigger fires.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cadence {
    /// After this many rows since the last pane.
    Rows(u64),
    /// On each multiple of this many milliseconds of processing time.
    Period(i64),
}

/// What is made of a window's rows. These are Flink's `AggregateFunction`, `ReduceFunction` and
/// `ProcessWindowFunction`. The first two keep one entry of state, and the last keeps every row.
pub enum WindowSummary {
    Aggregate(Vec<AggregateCall>),
    /// `values` compute the next reduced row from `both`: the columns of the reduced row so far,
    /// and then those of the new row.
    Reduce {
        both: Vec<Attribute>,
        values: Vec<Expr>,
    },
    /// A program whose one state is the window's rows, and which emits the results.
    Whole(Program),
}

/// The clock of micro-batches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    pub interval_ms: i64,
    /// The number of batches from one checkpoint to the next.
    pub checkpoint_every: Option<i64>,
}

/// The part of a micro-batch's job between two shuffles.
pub struct BatchStage {
    pub schedule: Schedule,
    pub task: StageTask,
}

/// What a stage does with each batch. Each is a transformation of Spark Streaming's `DStream`.
pub enum StageTask {
    /// `reduceByKey`, which emits the key and then the summary.
    Summarize(Rc<WindowSummary>),
    /// `window`, which emits the rows of the last few batches again.
    Recent(BatchWindow),
    /// `countByValueAndWindow`, which emits the key and then its count.
    Count(BatchWindow),
    /// `updateStateByKey`. The program's states are the key's value and its new rows, and the stage
    /// emits the key and then the value.
    UpdateState(Program),
    /// `mapWithState`, which forgets a key that has been idle for longer than the timeout.
    MapWithState {
        program: Program,
        timeout_ms: Option<i64>,
    },
    /// `join`, with the second input or with these `fixed` rows. Either has the columns `right`.
    Join {
        join: Join,
        right: Vec<Attribute>,
        fixed: Option<Vec<Row>>,
    },
}

/// A sliding window whose lengths are numbers of batches.
#[derive(Clone, Copy)]
pub struct BatchWindow {
    pub length: i64,
    pub slide: i64,
}

/// An algorithm over a stream whose rows are the edges of a graph.
pub struct GraphSummary {
    /// The two vertices of a row's edge.
    pub ends: [Expr; 2],
    pub algorithm: GraphAlgorithm,
    /// The time between merges of the partitions' summaries, or between rounds.
    pub period_ms: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GraphAlgorithm {
    /// Connected components, kept up to date as edges arrive.
    UnionFind,
    /// Connected components, by rounds in which each vertex takes the least label around it.
    Iteration,
    /// Keeps an edge only if its ends are more than `stretch` hops apart among the edges kept. With
    /// `filters_again`, the task that merges the partitions' spanners applies that test too.
    Spanner { stretch: u32, filters_again: bool },
}

/// A table of files that takes a stream of changes, as those of Iceberg and Paimon do. The
/// operator's output is the table's own changelog.
pub struct Lake {
    pub name: String,
    pub span: Span,
    pub columns: Vec<Attribute>,
    /// The positions of the primary key among the columns.
    pub key: Vec<usize>,
    /// The rows that the table has before any change.
    pub first_rows: Vec<Row>,
    /// Computes from a change the key that it is about.
    pub change_key: Vec<Expr>,
    /// What the clauses can read: the change's columns, and then the table's.
    pub clause_columns: Vec<Attribute>,
    /// The clauses of a MERGE. Without any, each change is a whole row to upsert or to delete.
    pub clauses: Vec<MergeClause>,
}

/// `WHEN [NOT] MATCHED [AND condition] THEN ...` of a MERGE.
pub struct MergeClause {
    pub is_matched: bool,
    pub condition: Option<Expr>,
    /// The table's new row for the key, or `None` to delete it.
    pub row: Option<Vec<Expr>>,
}

impl Plan {
    /// The outputs of operators that this plan reads directly.
    pub fn streams_read(&self) -> impl Iterator<Item = Outlet> {
        self.nodes().filter_map(|plan| match plan.node {
            Node::Stream(outlet, _) => Some(outlet),
            _ => None,
        })
    }
}

/// Every output that is read on the way to `result`, once for each of its readers.
pub fn reads(operators: &[DataflowOperator], result: &Plan) -> Vec<Outlet> {
    // The list is also the queue of a breadth-first search, which visits each operator once.
    let mut reads: Vec<Outlet> = result.streams_read().collect();
    let mut next = 0;
    while next < reads.len() {
        let operator = reads[next].operator;
        let is_first_visit = reads[..next]
            .iter()
            .all(|earlier| earlier.operator != operator);
        if is_first_visit {
            for input in &operators[operator.0].inputs {
                reads.extend(input.streams_read());
            }
        }
        next += 1;
    }
    reads
}

/// A warning for each pipeline of which nothing runs.
pub(super) fn unread_pipeline_warnings(
    operators: &[DataflowOperator],
    result: &Plan,
) -> Vec<String> {
    let reads = reads(operators, result);
    let mut warnings = Vec::new();
    for DataflowOperator { name, .. } in operators {
        let is_read = reads
            .iter()
            .any(|read| operators[read.operator.0].name == *name);
        if !is_read {
            let warning =
                format!("The last statement does not read `{name}`, so it is checked and not run.");
            push_unique(&mut warnings, warning);
        }
    }
    warnings
}
