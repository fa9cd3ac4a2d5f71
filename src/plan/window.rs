//! Window functions in a plan: values that each row gets from the other rows of its partition.
//!
//! ```text
//! sum(x) OVER (PARTITION BY k ORDER BY t ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)
//! function     partition      order      frame
//! ```
//!
//! Unlike an aggregate, a window keeps every row, and adds a column to it. These windows have
//! nothing to do with the windows of time in [`super::streaming`].

use super::SortKey;
use crate::expr::aggregate::AggregateCall;
use crate::expr::{Attribute, Expr};

/// The calls that share one partitioning and order, and so one shuffle and one sort. The
/// counterpart is Catalyst's `Window`.
#[derive(Clone, Debug, PartialEq)]
pub struct WindowCalls {
    pub partition: Vec<Expr>,
    pub order: Vec<SortKey>,
    pub calls: Vec<WindowCall>,
}

/// One function with its frame, like Catalyst's `WindowExpression`.
#[derive(Clone, Debug, PartialEq)]
pub struct WindowCall {
    pub function: WindowFunction,
    /// The first and the last row that the function sees.
    pub frame: [FrameBound; 2],
    /// The column that the result goes in.
    pub column: Attribute,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile(u32),
    /// LEAD, or with negative `rows` LAG. `default` is the result where there is no such row.
    Shift {
        value: Expr,
        rows: i64,
        default: Expr,
        skips_nulls: bool,
    },
    /// FIRST_VALUE, LAST_VALUE or NTH_VALUE: the value of the frame's row at `position`, counted
    /// from 1 at the frame's start or at its end.
    Nth {
        value: Expr,
        position: u32,
        from_end: bool,
        skips_nulls: bool,
    },
    Aggregate(AggregateCall),
}

/// Drops the rows of each partition whose `ranking` would pass `limit`, before any window has to
/// hold them. The counterpart is Catalyst's `WindowGroupLimit`.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupLimit {
    pub partition: Vec<Expr>,
    pub order: Vec<SortKey>,
    pub ranking: WindowFunction,
    pub limit: u64,
}

/// One end of a frame.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "a query has only a few")]
pub enum FrameBound {
    /// The start of the partition, or its end.
    Unbounded,
    /// This many rows after the current one, or before it if the number is negative.
    Rows(i64),
    /// The first or the last of the rows that sort equal to the current one.
    Peers,
    /// Where the sort key, computed by `key`, reaches the value that `limit` has for the current
    /// row.
    Range { key: Expr, limit: Expr },
}

impl WindowFunction {
    /// Whether the value counts up from 1 along the order, and depends on no later row.
    pub fn is_ranking(&self) -> bool {
        matches!(
            self,
            WindowFunction::RowNumber | WindowFunction::Rank | WindowFunction::DenseRank
        )
    }

    pub fn name(&self) -> &'static str {
        match self {
            WindowFunction::RowNumber => "row_number",
            WindowFunction::Rank => "rank",
            WindowFunction::DenseRank => "dense_rank",
            WindowFunction::PercentRank => "percent_rank",
            WindowFunction::CumeDist => "cume_dist",
            WindowFunction::Ntile(_) => "ntile",
            WindowFunction::Shift { rows: ..0, .. } => "lag",
            WindowFunction::Shift { .. } => "lead",
            WindowFunction::Nth { from_end: true, .. } => "last",
            WindowFunction::Nth { position: 1, .. } => "first",
            WindowFunction::Nth { .. } => "nth_value",
            WindowFunction::Aggregate(call) => call.name,
        }
    }

    /// The expressions that the function needs evaluated for each row.
    pub fn inputs(&self) -> Vec<Expr> {
        match self {
            WindowFunction::Shift { value, default, .. } => vec![value.clone(), default.clone()],
            WindowFunction::Nth { value, .. } => vec![value.clone()],
            WindowFunction::Aggregate(call) => call.inputs(),
            _ => Vec::new(),
        }
    }
}

impl WindowCall {
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        let mut exprs = match &mut self.function {
            WindowFunction::Shift { value, default, .. } => vec![value, default],
            WindowFunction::Nth { value, .. } => vec![value],
            WindowFunction::Aggregate(call) => call.exprs_mut().collect(),
            _ => Vec::new(),
        };
        for bound in &mut self.frame {
            if let FrameBound::Range { key, limit } = bound {
                exprs.extend([key, limit]);
            }
        }
        exprs
    }
}

impl WindowCalls {
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        let mut exprs: Vec<&mut Expr> = self.partition.iter_mut().collect();
        exprs.extend(self.order.iter_mut().map(|key| &mut key.expr));
        exprs.extend(self.calls.iter_mut().flat_map(WindowCall::exprs_mut));
        exprs
    }

    pub fn exprs(&self) -> Vec<Expr> {
        self.clone()
            .exprs_mut()
            .into_iter()
            .map(|expr| expr.clone())
            .collect()
    }

    pub(super) fn reads_only(&self, available: &[Attribute]) -> bool {
        self.exprs().iter().all(|expr| expr.reads_only(available))
    }

    /// The columns that the calls add.
    pub fn columns(&self) -> Vec<Attribute> {
        self.calls.iter().map(|call| call.column.clone()).collect()
    }
}
