//! The details of the relational operators that need more than a value or two to describe them.
//! Joins, windows and the streaming operators have files of their own.

use crate::base::error::Result;
use crate::data::{Dialect, Direction};
use crate::expr::aggregate::{GroupsAccumulator, NamedCall};
use crate::expr::{Attribute, Expr, NamedExpr};
use crate::plan::exprs::define;

/// The numbers `start`, `start + step` and so on, as from Spark's `range()`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub start: i64,
    pub step: i64,
    pub rows: u64,
    /// The number of partitions, if the query asks for one.
    pub tasks: Option<u32>,
}

/// Moves rows between partitions because a hint or a DISTRIBUTE BY says so. It stands for
/// Catalyst's `Repartition`, `RepartitionByExpression` and `RebalancePartitions`.
#[derive(Clone, Debug)]
pub struct Repartition {
    pub kind: RepartitionKind,
    /// Without keys, rows are dealt out round-robin.
    pub keys: Vec<Expr>,
    /// `None` leaves the number to the settings and to adaptive execution.
    pub partitions: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RepartitionKind {
    Hash,
    Range,
    /// By hash, but even sizes matter more than keeping a key together.
    Rebalance,
    /// Into fewer partitions, without a shuffle.
    Coalesce,
}

/// One key of an ORDER BY, like Catalyst's `SortOrder`.
#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    pub expr: Expr,
    pub direction: Direction,
}

/// A GROUP BY. In `SELECT k, sum(x) / count(x) ... GROUP BY k`, the key is `k`, the calls are the
/// `sum` and the `count`, and the results are the two items of the SELECT.
#[derive(Clone, Debug)]
pub struct Aggregate {
    /// A computed key is computed by a projection below. Without keys, the aggregate is *global*
    /// and emits exactly one row, even for no input.
    pub keys: Vec<Attribute>,
    pub calls: Vec<NamedCall>,
    /// The output, in terms of the keys and the calls' columns.
    pub results: Vec<NamedExpr>,
}

impl Aggregate {
    /// An aggregate that emits its keys and then its calls, with nothing computed from them.
    pub(super) fn bare(keys: Vec<Attribute>, calls: Vec<NamedCall>) -> Aggregate {
        let columns = keys.iter().chain(calls.iter().map(|named| &named.column));
        let results = columns.map(NamedExpr::passthrough).collect();
        Aggregate {
            keys,
            calls,
            results,
        }
    }

    pub(super) fn call_columns(&self) -> Vec<Attribute> {
        self.calls
            .iter()
            .map(|named| named.column.clone())
            .collect()
    }

    /// Whether all that it does is remove duplicates.
    pub(super) fn only_groups(&self) -> bool {
        self.calls.is_empty() && !self.keys.is_empty()
    }

    /// Whether repeating an input row would change no result, as is so for `max`.
    pub(super) fn ignores_duplicates(&self) -> bool {
        self.calls
            .iter()
            .all(|named| named.call.ignores_duplicates())
    }

    /// Whether the order of the input can change a result, as it can for `first`.
    pub(super) fn depends_on_order(&self) -> bool {
        self.calls.iter().any(|named| named.call.depends_on_order())
    }

    /// Whether it calls a user-defined aggregate. On a stream, such a call can emit any number of
    /// rows for a group.
    pub(super) fn has_user_call(&self) -> bool {
        self.calls.iter().any(|named| named.call.user().is_some())
    }

    /// The value of each call over no rows: 0 for a count, and NULL for most others.
    pub(super) fn calls_over_nothing(&self, dialect: Dialect) -> Result<Vec<NamedExpr>> {
        let mut values = Vec::new();
        for NamedCall { call, column } in &self.calls {
            let value = GroupsAccumulator::over(call, dialect, [])?;
            values.push(define(column, Expr::literal(value, column.data_type)));
        }
        Ok(values)
    }
}
