//! Hands each join hint to the nearest join above it. It runs first, before any rule can move the
//! two apart.

use std::rc::Rc;

use super::{Rule, RuleContext};
use crate::plan::{Join, JoinHint, Node, Plan, Side};

pub const RULE: Rule = Rule::required("EliminateResolvedHint", rewrite);

fn rewrite(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Join(join) = &plan.node else {
        return None;
    };
    let hints = Side::BOTH.map(|side| hint_of(&plan.inputs[side.index()]));
    (hints != join.hints).then(|| {
        plan.rebuilt(
            Node::Join(Join {
                hints,
                ..join.clone()
            }),
            plan.inputs.clone(),
        )
    })
}

pub fn hint_of(plan: &Plan) -> Option<JoinHint> {
    match (&plan.node, plan.inputs.as_slice()) {
        (Node::Hint(hint), _) => Some(*hint),
        (_, [only]) => hint_of(only),
        _ => None,
    }
}
