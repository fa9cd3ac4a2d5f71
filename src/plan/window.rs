//! Window functions in a plan: values that each row gets from the other rows of its partition.

use super::SortKey;
use crate::expr::aggregate::AggregateCall;
use crate::expr::{Attribute, Expr};

/// The calls that share one partitioning and order, and so one shuffle and one sort.
#[derive(Clone, Debug, PartialEq)]
pub struct WindowCalls {
    pub partition: Vec<Expr>,
    pub order: Vec<SortKey>,
    pub calls: Vec<WindowCall>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WindowCall {
    pub function: WindowFunction,
    /// The first and the last row that the function sees.
    pub frame: [FrameBound; 2],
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
    /// LEAD, and with negative `rows` LAG.
    Shift {
        value: Expr,
        rows: i64,
        default: Expr,
        skips_nulls: bool,
    },
    /// The value of the frame's row at `position`, from 1, counted from its start or its end.
    Nth {
        value: Expr,
        position: u32,
        from_end: bool,
        skips_nulls: bool,
    },
    Aggregate(AggregateCall),
}

/// Drops the rows of each partition whose `ranking` would pass `limit`, before any window has to
/// hold them.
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
    /// That end of the partition.
    Unbounded,
    /// This many rows after the current one.
    Rows(i64),
    /// That end of the rows that sort equal to the current one.
    Peers,
    /// Where the sort key, as `key` gives it, reaches the current row's `limit`.
    Range { key: Expr, limit: Expr },
}

impl WindowFunction {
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

    /// What to compute from each row.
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
        for edge in &mut self.frame {
            if let FrameBound::Range { key, limit } = edge {
                exprs.extend([key, limit]);
            }
        }
        exprs
    }
}

impl WindowCalls {
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        let keys = self
            .partition
            .iter_mut()
            .chain(self.order.iter_mut().map(|key| &mut key.expr));
        keys.chain(self.calls.iter_mut().flat_map(WindowCall::exprs_mut))
            .collect()
    }

    pub fn exprs(&self) -> Vec<Expr> {
        self.clone()
            .exprs_mut()
            .into_iter()
            .map(|expr| expr.clone())
            .collect()
    }

    pub fn columns(&self) -> Vec<Attribute> {
        self.calls.iter().map(|call| call.column.clone()).collect()
    }
}
