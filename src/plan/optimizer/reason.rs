//! Why a rule changed the plan, or left it alone.

use super::EmptyInputEffect;
use crate::expr::{Attribute, Expr};
use crate::plan::JoinKind;

#[derive(Clone, Debug)]
pub enum RewriteReason {
    Folded {
        from: Expr,
        to: Expr,
    },
    Simplified {
        from: Expr,
        to: Expr,
    },
    FilterBelowJoin {
        condition: Expr,
        side: String,
    },
    FilterBelowAggregate {
        condition: Expr,
    },
    FilterKnown {
        condition: Expr,
    },
    FilterImpossible {
        source: String,
    },
    Inferred {
        condition: Expr,
        side: String,
    },
    OuterJoinNarrowed {
        from: JoinKind,
        to: JoinKind,
        because: Expr,
    },
    /// Its columns are not read, and it cannot change how often a row counts.
    JoinRemoved {
        side: String,
    },
    SemiJoinMoved {
        side: String,
    },
    /// In the written order, two tables without a condition between them would have met.
    CrossProductAvoided {
        order: Vec<String>,
    },
    /// With the rows that the intermediate results are thought to have in all.
    OrderedByCost {
        order: String,
        rows: u128,
        rows_as_written: u128,
    },
    OrderKept {
        rows: u128,
    },
    NoRowCount {
        table: String,
    },
    SubqueryJoined {
        kind: JoinKind,
        source: String,
        condition: Option<Expr>,
    },
    Pruned {
        columns: Vec<Attribute>,
    },
    EvaluatedEarly {
        rows: u64,
    },
    Emptied(EmptyInputEffect),
    LimitPushed {
        rows: u64,
        side: String,
    },
    LimitNeedless {
        rows: u64,
        most: u64,
    },
    GroupsLimited {
        ranking: &'static str,
        rows: u64,
    },
    SortNeedless,
    OneRow,
    AlreadyDistinct,
    DistinctExpanded {
        copies: usize,
    },
    RepartitionOverridden,
    AggregatesMerged {
        count: usize,
        source: String,
    },
    ExceptAsFilter {
        condition: Expr,
    },
}
