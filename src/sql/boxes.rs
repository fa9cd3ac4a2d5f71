//! The syntax tree of what Weir adds to SQL: boxes joined by arrows, and the small programs inside some of them.

use super::ast::{Expr, Name, Query, SelectItem, Table};
use crate::base::error::Span;
use crate::data::DataType;

/// `name = input -> BOX -> BOX`.
#[derive(Debug)]
pub struct Pipeline {
    pub name: Name,
    pub input: Table,
    pub operators: Vec<Operator>,
    /// The names that its boxes give to their side outputs, in the order written.
    pub sides: Vec<Name>,
}

#[derive(Debug)]
pub struct Operator {
    pub kind: OperatorKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum OperatorKind {
    Map(Vec<SelectItem>),
    Filter(Expr),
    /// The new column, and the function that gives its values, or else the values themselves.
    FlatMap(Name, Option<Name>, Vec<Expr>),
    KeyBy(Vec<SelectItem>),
    Union(Vec<Name>),
    Split(Vec<(Expr, Name)>),
    Timestamp(Name),
    Summarize(Option<Box<Window>>, Summary),
    /// With the stream that is broadcast to it.
    Process(Option<Name>, Program),
    Join(Box<Join>),
    Loop {
        feedback: Name,
        counter: Option<Name>,
    },
    Batch {
        interval: Expr,
        checkpoint_every: Option<Expr>,
    },
    LastBatches(Batches),
    CountByValue(Vec<SelectItem>, Option<Batches>),
    UpdateState(Name, DataType, Expr),
    /// With its timeout.
    MapWithState(Option<Expr>, Program),
    Graph(Box<Graph>),
    Merge(Box<Merge>),
    Upsert(Name),
}

#[derive(Debug)]
pub struct Window {
    /// `GLOBAL`, `COUNT`, `TUMBLE`, `HOP` or `SESSION`.
    pub kind: Name,
    pub lengths: Vec<Expr>,
    pub is_by_arrival: bool,
    pub trigger: Option<Trigger>,
    pub lateness: Option<Expr>,
    pub refinement: Option<Refinement>,
    pub late_rows: Option<Name>,
}

/// Each cadence is a number of rows or an interval.
#[derive(Debug)]
pub struct Trigger {
    pub is_at_watermark: bool,
    pub early: Option<Expr>,
    pub late: Option<Expr>,
}

/// How a window's pane relates to its earlier ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refinement {
    Discarding,
    Accumulating,
    Retracting,
}

#[derive(Debug)]
pub enum Summary {
    Aggregate(Vec<SelectItem>),
    /// The names of the row so far and of the new one.
    Reduce([Name; 2], Vec<(Name, Expr)>),
    Whole(Box<Query>),
}

#[derive(Debug)]
pub struct Join {
    pub other: Table,
    pub reach: Reach,
    pub on: Expr,
    pub items: Vec<SelectItem>,
}

/// Which rows of the other side a row can meet.
#[derive(Debug)]
pub enum Reach {
    Batch,
    Window(Name, Vec<Expr>),
    Interval([Expr; 2]),
}

#[derive(Debug)]
pub struct Batches {
    pub length: Expr,
    pub slide: Option<Expr>,
}

#[derive(Debug)]
pub struct Graph {
    pub ends: [Expr; 2],
    /// That of a spanner. Without one, the box finds components.
    pub stretch: Option<Expr>,
    pub is_by_iteration: bool,
    /// Between merges, or between rounds.
    pub period: Option<Expr>,
    pub filters_again: bool,
}

#[derive(Debug)]
pub struct Merge {
    pub table: Name,
    pub alias: Option<Name>,
    pub on: Expr,
    pub clauses: Vec<(Option<Expr>, MergeAction)>,
}

#[derive(Debug)]
pub enum MergeAction {
    Update(Vec<(Name, Expr)>),
    Delete,
    Insert(Vec<Name>, Vec<Expr>),
}

#[derive(Debug)]
pub struct CreateAggregate {
    pub name: Name,
    pub parameters: Vec<(Name, DataType)>,
    pub returns: DataType,
    pub program: Program,
}

/// `{ declarations of state; blocks }`.
#[derive(Debug)]
pub struct Program {
    pub states: Vec<State>,
    pub blocks: Vec<(Block, Span, Vec<Command>)>,
    pub span: Span,
}

#[derive(Debug)]
pub struct State {
    pub name: Name,
    pub kind: StateKind,
    pub columns: Vec<(Name, DataType)>,
    pub default: Option<Expr>,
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
pub struct Command {
    pub kind: CommandKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum CommandKind {
    Insert(Name, Query),
    /// An UPDATE, or without assignments a DELETE.
    Change {
        table: Name,
        assignments: Vec<(Name, Expr)>,
        filter: Option<Expr>,
    },
    Set(Name, Expr),
    Add(Name, Expr),
    /// To a side output, or to the main one.
    Emit(Option<Name>, Query),
    If(Expr, [Vec<Command>; 2]),
    /// `fires` is the block that it will run.
    Timer {
        fires: Block,
        time: Expr,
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
