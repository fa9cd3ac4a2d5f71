//! Turns an outer join into a narrower kind when a filter above it rejects the rows that it would
//! pad with NULLs.
//!
//! ```text
//! Filter (b.x > 0)                  Filter (b.x > 0)
//! +- Join LeftOuter           =>    +- Join Inner
//!    :- a                              :- a
//!    +- b                              +- b
//! ```
//!
//! An inner join can be reordered, can broadcast either side, and lets filters into both. A second
//! half of the rule removes an outer join altogether if its padded side is never read.
//!
//! - **Catalyst:** `EliminateOuterJoin`.
//! - **Does not apply** if a padded row can pass the filter, as with `b.x IS NULL`. A join is not
//!   removed if it could repeat a row and the operator above would notice.
//! - **Order:** [`NARROW`] runs before `PushDownPredicates`, because a filter may only enter a side
//!   that is not padded. [`REMOVE`] runs after `ColumnPruning`, which shows what is read.

use std::rc::Rc;

use crate::data::Dialect;
use crate::expr::{Attribute, Expr};
use crate::plan::exprs::{is_never_true, null};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Join, JoinKind, Node, Plan, Side};

pub const NARROW: Rule = Rule::new("EliminateOuterJoin", narrow);
pub const REMOVE: Rule = Rule::new("EliminateOuterJoin", remove).spark_only();

fn narrow(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Filter(condition) = &plan.node else {
        return None;
    };
    let below = plan.input();
    let Node::Join(join) = &below.node else {
        return None;
    };
    let rejects_padded = |side: Side| {
        let mut parts = condition.conjuncts().into_iter();
        parts.find(|part| rejects_nulls(part, &below.side(side).output, context.dialect))
    };
    let (kind, because) = match join.kind {
        JoinKind::LeftOuter => (JoinKind::Inner, rejects_padded(Side::Right)?),
        JoinKind::RightOuter => (JoinKind::Inner, rejects_padded(Side::Left)?),
        JoinKind::FullOuter => match (rejects_padded(Side::Left), rejects_padded(Side::Right)) {
            (Some(part), Some(_)) => (JoinKind::Inner, part),
            (Some(part), None) => (JoinKind::LeftOuter, part),
            (None, Some(part)) => (JoinKind::RightOuter, part),
            (None, None) => return None,
        },
        _ => return None,
    };
    context.because(RewriteReason::OuterJoinNarrowed {
        from: join.kind,
        to: kind,
        because,
    });
    let narrowed = below.with_node(Node::Join(Join {
        kind,
        ..join.clone()
    }));
    Some(plan.with_input(narrowed))
}

/// Whether `condition` cannot be true of a row in which all the `padded` columns are NULL.
fn rejects_nulls(condition: &Expr, padded: &[Attribute], dialect: Dialect) -> bool {
    if condition
        .columns_proved_not_null()
        .iter()
        .any(|column| padded.contains(column))
    {
        return true;
    }
    // Otherwise the condition is simply tried on such a row.
    let on_padded_row = condition.rewrite(&mut |part| {
        let column = part.as_column()?;
        padded.contains(column).then(|| null(column.data_type))
    });
    is_never_true(dialect, &on_padded_row)
}

/// Whether the operator above a join would notice a row that the join repeats.
#[derive(Clone, Copy, PartialEq)]
enum Repeats {
    Matter,
    AreIgnored,
}

fn remove(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    match &plan.node {
        Node::Project(_) => without_join(plan, Repeats::Matter, context),
        Node::Aggregate(aggregate) if aggregate.ignores_duplicates() => match plan.input().node {
            Node::Project(_) => {
                let projection = without_join(plan.input(), Repeats::AreIgnored, context)?;
                Some(plan.with_input(projection))
            }
            _ => without_join(plan, Repeats::AreIgnored, context),
        },
        _ => None,
    }
}

/// `reader` straight above the preserved side of the outer join below it. The join keeps every row
/// of that side, so if the other side is never read, all that the join can do is repeat rows.
fn without_join(reader: &Plan, repeats: Repeats, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let below = reader.input();
    let Node::Join(join) = &below.node else {
        return None;
    };
    let padded_side = match join.kind {
        JoinKind::LeftOuter => Side::Right,
        JoinKind::RightOuter => Side::Left,
        _ => return None,
    };
    let padded = below.side(padded_side);
    let rewritten = reader.with_input(below.side(padded_side.other()).clone());
    if rewritten
        .own_free_columns()
        .iter()
        .any(|column| padded.output.contains(column))
    {
        return None;
    }
    if repeats == Repeats::Matter && !below.is_distinct_on_keys(join, padded_side) {
        return None;
    }
    context.because(RewriteReason::JoinRemoved {
        side: padded.describe_sources(),
    });
    Some(rewritten)
}
