//! Why a rule changed the plan, or left it alone.
//!
//! A reason holds the facts that the rule went by, and no wording. `engine::optimizer_notes` turns
//! it into the sentence that the page and the log show. A `side`, `source` or `table` is the name
//! that [`Plan::describe_sources`](crate::plan::Plan::describe_sources) has for some rows.

use crate::expr::{Attribute, Expr};
use crate::plan::JoinKind;

/// One decision of a rule.
#[derive(Clone, Debug)]
pub enum RewriteReason {
    /// A constant expression was replaced by its value.
    Folded { from: Expr, to: Expr },
    /// A condition was replaced by an equivalent one.
    Simplified { from: Expr, to: Expr },
    /// The condition reads only one side of a join, and moved into that side.
    FilterBelowJoin { condition: Expr, side: String },
    /// The condition reads only grouping keys, and moved below the aggregate.
    FilterBelowAggregate { condition: Expr },
    /// Every row meets the condition already, so its test was dropped.
    FilterKnown { condition: Expr },
    /// No row can pass a filter, so its input is not read.
    FilterImpossible { source: String },
    /// A join implies this condition on one of its sides.
    Inferred { condition: Expr, side: String },
    /// The condition `because` rejects the rows that the outer join would have padded.
    OuterJoinNarrowed {
        from: JoinKind,
        to: JoinKind,
        because: Expr,
    },
    /// No column of this side is read, and its matches cannot change the result.
    JoinRemoved { side: String },
    /// A semi or anti join tests only this side of the join below it.
    SemiJoinMoved { side: String },
    /// In the written order, two tables without a condition between them would have been joined.
    CrossProductAvoided { order: Vec<String> },
    /// Another join order is cheaper. The counts are the estimated rows of all intermediate
    /// results.
    OrderedByCost {
        order: String,
        rows: u128,
        rows_as_written: u128,
    },
    /// The written join order is the cheapest, with this many rows in its intermediate results.
    OrderKept { rows: u128 },
    /// Joins cannot be ordered by cost, because this table has no statistics.
    NoRowCount { table: String },
    /// A subquery became the right side of a join.
    SubqueryJoined {
        kind: JoinKind,
        source: String,
        condition: Option<Expr>,
    },
    /// Nothing reads these columns.
    Pruned { columns: Vec<Attribute> },
    /// A filter over literal rows ran during planning, and kept this many.
    EvaluatedEarly { rows: u64 },
    /// An operator has an empty input.
    Emptied(EmptyInputEffect),
    /// No task needs more than this many rows of this input.
    LimitPushed { rows: u64, side: String },
    /// The input of a `LIMIT rows` has at `most` that many rows.
    LimitNeedless { rows: u64, most: u64 },
    /// A filter keeps only the first `rows` of each window partition, by this ranking function.
    GroupsLimited { ranking: &'static str, rows: u64 },
    /// The operator above a sort does not keep its order.
    SortNeedless,
    /// The input of a sort or a DISTINCT has at most one row.
    OneRow,
    /// The input of a DISTINCT has no duplicates, or they would change nothing.
    AlreadyDistinct,
    /// Each row is copied this many times, to compute several DISTINCT aggregates at once.
    DistinctExpanded { copies: usize },
    /// Of two neighbouring ways to arrange rows, only one would have any effect.
    RepartitionOverridden,
    /// This many aggregates read the same rows, and became one subquery.
    AggregatesMerged { count: usize, source: String },
    /// The second side of an EXCEPT is the first side's rows that meet this condition.
    ExceptAsFilter { condition: Expr },
}

/// What an empty input does to the operator above it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EmptyInputEffect {
    /// A join can emit no row.
    JoinEmpty,
    /// A grouped aggregate has no group.
    AggregateEmpty,
    /// Any other operator is empty because its input is, which needs no explaining.
    PassedOn,
    /// A join emits just the rows of its other side.
    JoinSkipped,
    /// A union loses its empty inputs.
    UnionShortened,
}
