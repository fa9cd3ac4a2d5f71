//! Merges a projection into the projection or aggregate below it, and removes one that changes
//! nothing.

use std::rc::Rc;

use super::{Rule, RuleContext, inlined};
use crate::expr::aggregate::{AggregateFunction, NamedCall};
use crate::expr::{Expr, ExprOp, Named, SubqueryKind};
use crate::plan::{Aggregate, Node, Plan};

pub const RULE: Rule = Rule::shared("CollapseProject", rewrite);

fn rewrite(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Project(items) = &plan.node else {
        return None;
    };
    let below = plan.input();
    if plan.output == below.output && items.iter().all(Named::is_passthrough) {
        return Some(below.clone());
    }
    // A subquery's join is to come between the two: over an aggregate always, over a projection for
    // a value.
    let waits = |expr: &Expr| match expr.op {
        ExprOp::Subquery(_, kind) => {
            expr.needs_join()
                && (kind == SubqueryKind::Value || !matches!(below.node, Node::Project(_)))
        }
        _ => false,
    };
    if items.iter().flat_map(|item| item.expr.nodes()).any(waits) {
        return None;
    }
    let node = match &below.node {
        Node::Project(lower) => Node::Project(merged(items, lower, &[])?),
        // Spark takes a pivot's columns out of an array, in a projection of its own.
        Node::Aggregate(lower)
            if lower
                .calls
                .iter()
                .all(|named| named.call.function != AggregateFunction::Only) =>
        {
            Node::Aggregate(Aggregate {
                results: merged(items, &lower.results, &lower.calls)?,
                ..lower.clone()
            })
        }
        // Under the limit, the projection lets a sort and the limit become one top-k.
        Node::Limit(_) | Node::Offset(_) => {
            return Some(below.with_inputs(vec![plan.with_inputs(vec![below.input().clone()])]));
        }
        _ => return None,
    };
    Some(below.rebuilt(node, below.inputs.clone()))
}

/// `None` if merging would compute something twice.
fn merged(upper: &[Named], lower: &[Named], calls: &[NamedCall]) -> Option<Vec<Named>> {
    let uses = |item: &Named| {
        upper
            .iter()
            .flat_map(|user| user.expr.columns())
            .filter(|read| **read == item.column)
            .count()
    };
    let is_costly = |expr: &Expr| {
        !expr.args.is_empty() || calls.iter().any(|named| named.column.expr() == *expr)
    };
    if lower
        .iter()
        .any(|item| is_costly(&item.expr) && uses(item) > 1)
    {
        return None;
    }
    upper
        .iter()
        .map(|item| {
            Some(Named {
                expr: inlined(&item.expr, lower)?,
                column: item.column.clone(),
            })
        })
        .collect()
}
