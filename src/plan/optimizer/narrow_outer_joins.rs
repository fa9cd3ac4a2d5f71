//! Turns an outer join into a narrower one when a filter above it throws away the rows that it
//! would pad.
//!
//! It runs before filters are pushed down, because a filter may only enter a side that is not
//! padded.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::data::Value;
use crate::expr::{Attribute, Evaluator, Expr};
use crate::plan::{Join, JoinKind, Node, Plan, Side};

pub const RULE: Rule = Rule::shared("EliminateOuterJoin", rewrite);
pub const REMOVE: Rule = Rule::spark("EliminateOuterJoin", remove);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Filter(condition) = &plan.node else {
        return None;
    };
    let below = plan.input();
    let Node::Join(join) = &below.node else {
        return None;
    };

    let rejects_padding = |padded: Side| {
        let columns = &below.inputs[padded.index()].output;
        condition.conjuncts().into_iter().find(|part| {
            let null = |node: &Expr| {
                node.as_column()
                    .filter(|c| columns.contains(c))
                    .map(|c| Expr::literal(Value::Null, c.data_type))
            };
            let on_padding = part.rewrite(&mut |node| null(node));
            part.columns_proved_present()
                .iter()
                .any(|column| columns.contains(column))
                || (on_padding.is_constant()
                    && Evaluator::constant(context.dialect, &on_padding)
                        .is_ok_and(|v| !v.cell().is_true()))
        })
    };
    let (kind, because) = match (
        join.kind,
        rejects_padding(Side::Left),
        rejects_padding(Side::Right),
    ) {
        (JoinKind::LeftOuter, _, Some(because)) | (JoinKind::RightOuter, Some(because), _) => {
            (JoinKind::Inner, because)
        }
        (JoinKind::FullOuter, Some(because), Some(_)) => (JoinKind::Inner, because),
        (JoinKind::FullOuter, Some(because), None) => (JoinKind::LeftOuter, because),
        (JoinKind::FullOuter, None, Some(because)) => (JoinKind::RightOuter, because),
        _ => return None,
    };
    context.because(RewriteReason::OuterJoinNarrowed {
        from: join.kind,
        to: kind,
        because,
    });
    Some(plan.with_inputs(vec![below.rebuilt(
        Node::Join(Join {
            kind,
            ..join.clone()
        }),
        below.inputs.clone(),
    )]))
}

/// An outer join whose other side is never read can only repeat rows. It goes if it cannot, or if
/// that does not matter.
fn remove(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (reader, repeats_matter) = match &plan.node {
        Node::Project(_) => (plan, true),
        Node::Aggregate(aggregate)
            if aggregate
                .calls
                .iter()
                .all(|named| named.call.ignores_duplicates()) =>
        {
            (
                if let Node::Project(_) = plan.input().node {
                    plan.input()
                } else {
                    plan
                },
                false,
            )
        }
        _ => return None,
    };
    let (below, Node::Join(join)) = (reader.input(), &reader.input().node) else {
        return None;
    };
    let kept = match join.kind {
        JoinKind::LeftOuter => Side::Left,
        JoinKind::RightOuter => Side::Right,
        _ => return None,
    };
    let (without, other) = (
        reader.with_inputs(vec![below.inputs[kept.index()].clone()]),
        &below.inputs[kept.other().index()],
    );
    let is_read = |column: &Attribute| other.output.contains(column);
    if without.own_free_columns().iter().any(is_read)
        || (repeats_matter && !below.is_distinct_on_keys(join, kept.other()))
    {
        return None;
    }
    context.because(RewriteReason::JoinRemoved {
        side: other.describe_sources(),
    });
    Some(if Rc::ptr_eq(reader, plan) {
        without
    } else {
        plan.with_inputs(vec![without])
    })
}
