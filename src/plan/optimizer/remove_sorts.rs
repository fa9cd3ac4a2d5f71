//! Removes a sort whose order nothing keeps, and the work that a single row has no need of.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::spark("EliminateSorts", rewrite);
pub const ONE_ROW: Rule = Rule::spark("OptimizeOneRowPlan", |plan, context| {
    for_one_row(plan, &|_| None).inspect(|_| context.because(RewriteReason::OneRow))
});

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let global_too = match &plan.node {
        Node::Sort(keys) | Node::LocalSort(keys)
            if keys.iter().all(|key| key.expr.is_constant()) =>
        {
            return Some(plan.input().clone());
        }
        Node::Sort(_) | Node::Join(_) => true,
        Node::Aggregate(aggregate)
            if !aggregate
                .calls
                .iter()
                .any(|named| named.call.depends_on_order()) =>
        {
            true
        }
        Node::LocalSort(_) => false,
        _ => return None,
    };
    plan.with_changed_inputs(|input| unsorted(input, global_too))
        .inspect(|_| context.because(RewriteReason::SortNeedless))
}

fn unsorted(plan: &Rc<Plan>, global_too: bool) -> Option<Rc<Plan>> {
    match plan.node {
        Node::Sort(_) if !global_too => None,
        Node::Sort(_) | Node::LocalSort(_) => {
            unsorted(plan.input(), global_too).or(Some(plan.input().clone()))
        }
        Node::Project(_) | Node::Filter(_) => {
            plan.with_changed_inputs(|input| unsorted(input, global_too))
        }
        Node::Repartition(_) => plan.with_changed_inputs(|input| unsorted(input, true)),
        _ => None,
    }
}

/// At most one row is sorted and distinct already.
pub fn for_one_row(plan: &Plan, measured: &dyn Fn(&Plan) -> Option<u64>) -> Option<Rc<Plan>> {
    let has_one_row = || {
        plan.input()
            .most_rows(measured)
            .is_some_and(|most| most <= 1)
    };
    match &plan.node {
        Node::Sort(_) | Node::LocalSort(_) if has_one_row() => Some(plan.input().clone()),
        Node::Aggregate(aggregate) if aggregate.only_groups() && has_one_row() => {
            Some(plan.rebuilt(
                Node::Project(aggregate.results.clone()),
                plan.inputs.clone(),
            ))
        }
        _ => None,
    }
}
