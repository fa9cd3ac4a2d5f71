//! A graph of boxes, with every name looked up and every expression typed.
//!
//! Unlike a query, it is run as it was drawn. Each box reads [`Node::Stream`]s with columns of its
//! own, which match those of the box before it by position, so one stream can be read by many boxes
//! and computed once.

use std::rc::Rc;

use super::program::Program;
use super::{Join, Node, Plan, WindowKind};
use crate::base::error::Span;
use crate::data::Row;
use crate::expr::aggregate::AggregateCall;
use crate::expr::{Attribute, Expr};
pub use crate::sql::boxes::Refinement;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoxId(pub usize);

/// One output of a box. Side outputs are numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outlet {
    pub of: BoxId,
    pub side: usize,
}

pub struct FlowBox {
    /// Of the pipeline that it stands in.
    pub name: Rc<str>,
    /// Empty for one that only tidies up after another.
    pub title: &'static str,
    pub span: Span,
    pub inputs: Vec<Rc<Plan>>,
    /// Among the columns of the first input.
    pub key: Vec<Attribute>,
    pub work: StageWork,
    pub outputs: Vec<Vec<Attribute>>,
}

pub enum StageWork {
    /// Its one input is an optimised query.
    Query,
    /// Its one input is all that it does: a map, a filter, a union or a join.
    Plain,
    /// A KEY BY that no keyed box follows.
    Shuffle,
    /// Adds a column, and gives the row once for each of its values.
    FlatMap(Elements),
    /// Adds the row's event time as a column.
    Timestamp,
    /// A row goes to the side output of the first condition that it meets.
    Split(Vec<Expr>),
    /// Its rows are the key, for windows of time their start, end and time, the pane's timing, and
    /// the summary.
    Summarize(Rc<WindowRules>, Rc<WindowSummary>),
    /// A second input is broadcast.
    Process(Rc<Program>),
    /// The second input is the feedback. With a counter, the last column is that.
    Loop {
        has_counter: bool,
    },
    /// Its rows, and those of a stage, begin with the number of their batch.
    Receive(Schedule),
    Stage(Rc<BatchStage>),
    Graph(Rc<GraphSummary>),
    Lake(Rc<Lake>),
}

#[derive(Clone)]
pub enum Elements {
    Listed(Vec<Expr>),
    /// Of a text, between its separators.
    Pieces(Vec<Expr>),
    /// The whole numbers from one to another.
    Sequence(Vec<Expr>),
}

/// Which rows a window has, and when and how it speaks of them.
pub struct WindowRules {
    /// `None` for the one global window.
    pub shape: Option<WindowKind>,
    pub is_by_arrival: bool,
    /// A sliding count window sums up only its last so many rows.
    pub keeps_last: Option<u64>,
    pub early: Option<Cadence>,
    pub is_at_watermark: bool,
    pub late: Option<Cadence>,
    /// Whether a window that is let go first gives what it has not yet given.
    pub speaks_at_close: bool,
    pub lateness_ms: i64,
    pub refinement: Refinement,
    /// Whether a row that is too late goes to a side output.
    pub saves_late_rows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cadence {
    Rows(u64),
    /// On each multiple of so many milliseconds of processing time.
    Period(i64),
}

/// What is made of a window's rows. The first two keep one entry, and the last keeps every row.
pub enum WindowSummary {
    Aggregate(Vec<AggregateCall>),
    /// `values` are the next row so far, in terms of `both`: that row, then the new one.
    Reduce {
        both: Vec<Attribute>,
        values: Vec<Expr>,
    },
    /// Its one state is the rows, and it emits the results.
    Whole(Program),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    pub interval_ms: i64,
    pub checkpoint_every: Option<i64>,
}

/// The part of a micro-batch's job between two shuffles.
pub struct BatchStage {
    pub schedule: Schedule,
    pub task: StageTask,
}

pub enum StageTask {
    /// Gives the key, then the summary.
    Summarize(Rc<WindowSummary>),
    /// Gives the rows of the last few batches again.
    Recent(Batches),
    /// Gives the key, then its count.
    Count(Batches),
    /// Its states are the key's value and its new rows. Gives the key, then the value.
    UpdateState(Program),
    MapWithState {
        program: Program,
        timeout_ms: Option<i64>,
    },
    /// With the second input, or with these fixed rows, which have the columns `right`.
    Join {
        join: Join,
        right: Vec<Attribute>,
        fixed: Option<Vec<Row>>,
    },
}

#[derive(Clone, Copy)]
pub struct Batches {
    pub length: i64,
    pub slide: i64,
}

pub struct GraphSummary {
    pub ends: [Expr; 2],
    pub algorithm: GraphAlgorithm,
    /// Between merges, or between rounds.
    pub period_ms: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GraphAlgorithm {
    UnionFind,
    Iteration,
    Spanner { stretch: u32, filters_again: bool },
}

/// A table of files that takes changes. Its output is the table's own changelog.
pub struct Lake {
    pub name: String,
    pub span: Span,
    pub columns: Vec<Attribute>,
    /// Positions among the columns.
    pub key: Vec<usize>,
    pub first_rows: Vec<Row>,
    /// The key that a change is about.
    pub sought: Vec<Expr>,
    /// The change's columns, then the table's.
    pub both: Vec<Attribute>,
    /// Without any, each change is a whole row that is put in or taken out.
    pub clauses: Vec<Clause>,
}

pub struct Clause {
    pub is_matched: bool,
    pub condition: Option<Expr>,
    /// `None` to delete.
    pub row: Option<Vec<Expr>>,
}

impl Plan {
    pub fn streams_read(&self) -> impl Iterator<Item = Outlet> {
        self.nodes().filter_map(|plan| {
            if let Node::Stream(outlet, _) = plan.node {
                Some(outlet)
            } else {
                None
            }
        })
    }
}

/// Each time that an output is read on the way to `result`.
pub fn reads(boxes: &[FlowBox], result: &Plan) -> Vec<Outlet> {
    let (mut reads, mut next): (Vec<Outlet>, _) = (result.streams_read().collect(), 0);
    while let Some(&Outlet { of, .. }) = reads.get(next) {
        if reads[..next].iter().all(|earlier| earlier.of != of) {
            reads.extend(
                boxes[of.0]
                    .inputs
                    .iter()
                    .flat_map(|input| input.streams_read()),
            );
        }
        next += 1;
    }
    reads
}

/// A warning for each pipeline of which nothing runs.
pub(super) fn unread(boxes: &[FlowBox], result: &Plan) -> Vec<String> {
    let (reads, mut warnings) = (reads(boxes, result), Vec::new());
    for name in boxes
        .iter()
        .map(|it| &it.name)
        .filter(|name| reads.iter().all(|read| boxes[read.of.0].name != **name))
    {
        let warning =
            format!("The last statement does not read `{name}`, so it is checked and not run.");
        warnings.extend((!warnings.contains(&warning)).then_some(warning));
    }
    warnings
}
