//! The operators that only a streaming query has: windows of time, temporal joins and patterns.
//!
//! All three depend on a *time attribute*, a column whose progress the watermarks track. It is what
//! lets an operator on an endless input know when a result is complete and its state can go.

use super::{Join, Side, SortKey};
use crate::base::error::Span;
use crate::expr::aggregate::AggregateCall;
use crate::expr::{Attribute, ColumnId, Expr, NamedExpr};
use crate::sql::ast::Quantifier;
pub use crate::sql::ast::Skip;

/// Adds to each row a window that its time falls in, and repeats the row if there are several. This
/// is what Flink's windowing table functions do, such as `TABLE(TUMBLE(...))`.
#[derive(Clone, Debug)]
pub struct TimeWindows {
    /// The time attribute by which rows are assigned.
    pub time: Attribute,
    pub shape: WindowKind,
    /// Shifts the boundaries, which are otherwise counted from the epoch.
    pub offset_ms: i64,
    /// For sessions, the columns whose values each have sessions of their own.
    pub partition: Vec<Attribute>,
    /// `window_start`, `window_end` and `window_time`.
    pub columns: [Attribute; 3],
    /// Whether it was written in GROUP BY, and not as a table function.
    pub is_in_group_by: bool,
}

/// How time is cut into windows. All lengths are in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WindowKind {
    /// Windows follow each other, so each row is in one.
    Tumble { size: i64 },
    /// A window starts every `slide`, so windows overlap if that is less than their size.
    Hop { slide: i64, size: i64 },
    /// Windows share a start and grow by `step`, until they reach `size` and start afresh.
    Cumulate { step: i64, size: i64 },
    /// A window lasts until no row has come for `gap`.
    Session { gap: i64 },
}

/// Joins each left row with the right table as it was at the row's time, for
/// `FOR SYSTEM_TIME AS OF`.
#[derive(Clone, Debug)]
pub struct TemporalJoin {
    pub join: Join,
    /// The left row's time.
    pub time: Attribute,
    /// The time at which a right row became the current version, if the table has an event time.
    pub version_time: Option<Attribute>,
}

/// `MATCH_RECOGNIZE`, which looks for runs of consecutive rows that fit a pattern. Its output is
/// the partition's columns, then the measures.
#[derive(Clone, Debug)]
pub struct MatchRecognize {
    pub partition: Vec<Attribute>,
    pub order: Vec<SortKey>,
    pub pattern: Vec<PatternTerm>,
    /// The values to emit for a match. Like the terms' conditions, they read only the probes'
    /// columns.
    pub measures: Vec<NamedExpr>,
    pub probes: Vec<Probe>,
    /// How long a match may take from its first row to its last.
    pub within_ms: Option<i64>,
    /// Where the search resumes after a match. A variable is given by its position in the pattern.
    pub skip: Skip<usize>,
}

/// One variable of a pattern, such as `B+`.
#[derive(Clone, Debug)]
pub struct PatternTerm {
    pub variable: String,
    pub quantifier: Quantifier,
    /// The variable's DEFINE. Without one, every row fits.
    pub condition: Option<Expr>,
}

/// One value that is read from the rows matched so far, such as `LAST(B.price)`.
#[derive(Clone, Debug)]
pub struct Probe {
    /// The position of the variable whose rows are read, or `None` for the rows of all variables.
    pub variable: Option<usize>,
    pub operand: Expr,
    pub pick: Pick,
    /// The column under which conditions and measures read the value.
    pub column: Attribute,
}

/// Which of a variable's rows a probe takes its value from.
#[derive(Clone, Debug)]
pub enum Pick {
    /// This many rows after the first.
    First(usize),
    /// This many rows before the last.
    Last(usize),
    Aggregate(Box<AggregateCall>),
    /// `MATCH_ROWTIME()` or `MATCH_PROCTIME()`.
    MatchTime,
}

impl WindowKind {
    pub fn name(self) -> &'static str {
        match self {
            WindowKind::Tumble { .. } => "Tumble",
            WindowKind::Hop { .. } => "Hop",
            WindowKind::Cumulate { .. } => "Cumulate",
            WindowKind::Session { .. } => "Session",
        }
    }

    /// The lengths as a plan prints them.
    pub fn lengths(self) -> String {
        match self {
            WindowKind::Tumble { size } => format!("size {size} ms"),
            WindowKind::Hop { slide, size } => format!("slide {slide} ms, size {size} ms"),
            WindowKind::Cumulate { step, size } => format!("step {step} ms, size {size} ms"),
            WindowKind::Session { gap } => format!("gap {gap} ms"),
        }
    }
}

/// The operator whose state a `STATE_TTL` hint is about. Nodes get their ids only after
/// optimization, so the operator is known by something that no rule changes.
#[derive(Clone, Copy, PartialEq)]
pub enum TtlTarget {
    /// One side of the join that was written at this place.
    Join(Span, Side),
    /// The aggregate that computes this column.
    Aggregate(ColumnId),
}
