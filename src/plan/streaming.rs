//! The parts of a plan that only a streaming query has.

use super::{Join, Node, Plan, Side, SortKey};
use crate::base::error::Span;
use crate::expr::aggregate::AggregateCall;
use crate::expr::{Attribute, ColumnId, Expr, Named};
use crate::sql::ast::Quantifier;
pub use crate::sql::ast::Skip;

/// Adds to each row a window that its time falls in, and repeats the row if there are several.
#[derive(Clone, Debug)]
pub struct Windows {
    pub time: Attribute,
    pub shape: WindowKind,
    pub offset_ms: i64,
    /// Whose sessions they are.
    pub partition: Vec<Attribute>,
    /// `window_start`, `window_end` and `window_time`.
    pub columns: [Attribute; 3],
    /// Whether it was written in GROUP BY, and not as a table function.
    pub is_in_group_by: bool,
}

/// How time is cut, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WindowKind {
    Tumble { size: i64 },
    Hop { slide: i64, size: i64 },
    Cumulate { step: i64, size: i64 },
    Session { gap: i64 },
}

/// Joins each left row with the right table as it was at the row's time.
#[derive(Clone, Debug)]
pub struct TemporalJoin {
    pub join: Join,
    pub time: Attribute,
    /// The time at which a right row became the current version, if the table has an event time.
    pub version_time: Option<Attribute>,
}

/// Looks for runs of consecutive rows that fit a pattern. Its output is the partition's columns,
/// then the measures.
#[derive(Clone, Debug)]
pub struct MatchRecognize {
    pub partition: Vec<Attribute>,
    pub order: Vec<SortKey>,
    pub pattern: Vec<PatternTerm>,
    /// In terms of the probes' columns, as the terms' conditions are.
    pub measures: Vec<Named>,
    pub probes: Vec<Probe>,
    pub within_ms: Option<i64>,
    /// Variables are positions in the pattern.
    pub skip: Skip<usize>,
}

#[derive(Clone, Debug)]
pub struct PatternTerm {
    pub variable: String,
    pub quantifier: Quantifier,
    pub condition: Option<Expr>,
}

/// One value that is read from the rows matched so far.
#[derive(Clone, Debug)]
pub struct Probe {
    /// Whose rows. `None` for all of them.
    pub variable: Option<usize>,
    pub operand: Expr,
    pub pick: Pick,
    pub column: Attribute,
}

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

    pub fn lengths(self) -> String {
        match self {
            WindowKind::Tumble { size } => format!("size {size} ms"),
            WindowKind::Hop { slide, size } => format!("slide {slide} ms, size {size} ms"),
            WindowKind::Cumulate { step, size } => format!("step {step} ms, size {size} ms"),
            WindowKind::Session { gap } => format!("gap {gap} ms"),
        }
    }
}

impl Plan {
    /// The column that a table's watermarks follow, if this plan passes it on untouched.
    pub fn event_time(&self) -> Option<Attribute> {
        match &self.node {
            Node::Watermark { time, .. } => Some(time.clone()),
            Node::Project(items) => {
                let below = self.input().event_time()?;
                items
                    .iter()
                    .find(|item| item.expr.as_column() == Some(&below))
                    .map(|item| item.column.clone())
            }
            Node::Alias(_) | Node::Filter(_) | Node::Window(_) | Node::Union => {
                self.input().event_time()
            }
            _ => None,
        }
    }

    /// Whether this is a window's start, end or time, as made somewhere below.
    pub fn makes_window_column(&self, column: &Attribute) -> bool {
        self.nodes().any(
            |plan| matches!(&plan.node, Node::Windows(windows) if windows.columns.contains(column)),
        )
    }
}

/// The operator whose state a `STATE_TTL` hint is about, by something that rewriting the plan
/// leaves as it is.
#[derive(Clone, Copy, PartialEq)]
pub enum TtlTarget {
    /// The join that was written here.
    Join(Span, Side),
    /// The aggregate that computes this column.
    Aggregate(ColumnId),
}
