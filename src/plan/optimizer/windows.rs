//! Arranges neighbouring windows so that they share shuffles and sorts.

use std::rc::Rc;

use super::{Rule, RuleContext};
use crate::plan::window::WindowCalls;
use crate::plan::{Node, Plan};

pub const COLLAPSE: Rule = Rule::spark("CollapseWindow", collapse);
pub const TRANSPOSE: Rule = Rule::spark("TransposeWindow", transpose);

/// This window and the one below it, if this one reads nothing of that one's.
fn independent(plan: &Plan) -> Option<(&WindowCalls, &WindowCalls)> {
    let (Node::Window(upper), Node::Window(lower)) = (&plan.node, &plan.inputs.first()?.node)
    else {
        return None;
    };
    upper
        .exprs()
        .iter()
        .all(|expr| expr.reads_only(&plan.input().input().output))
        .then_some((upper, lower))
}

fn collapse(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    let (upper, lower) =
        independent(plan).filter(|(a, b)| a.partition == b.partition && a.order == b.order)?;
    let both = WindowCalls {
        calls: [&lower.calls[..], &upper.calls].concat(),
        ..lower.clone()
    };
    Some(plan.rebuilt(Node::Window(both), plan.input().inputs.clone()))
}

/// Rows that are together by some keys are also together by more, so the window with fewer keys
/// goes first.
fn transpose(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    let (upper, lower) = independent(plan)?;
    let is_coarser = upper.partition.len() < lower.partition.len()
        && upper
            .partition
            .iter()
            .all(|key| lower.partition.contains(key));
    is_coarser.then(|| {
        plan.input()
            .with_inputs(vec![plan.with_inputs(plan.input().inputs.clone())])
            .keeping(&plan.output)
    })
}
