//! Removes a shuffle or a sort whose work the shuffle above it would undo.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::plan::{Node, Plan, RepartitionKind};

pub const RULE: Rule = Rule::spark("CollapseRepartition", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (Node::Repartition(upper), below) = (&plan.node, plan.inputs.first()?) else {
        return None;
    };
    let rest = match (upper.kind, &below.node) {
        (RepartitionKind::Coalesce, Node::Repartition(lower))
            if lower.kind != RepartitionKind::Coalesce =>
        {
            lower
                .partitions
                .filter(|_| upper.partitions >= lower.partitions)
                .map(|_| below.clone())?
        }
        (RepartitionKind::Coalesce, Node::Sort(_)) => return None,
        (_, Node::Repartition(_) | Node::Sort(_)) => plan.with_inputs(below.inputs.clone()),
        _ => return None,
    };
    context.because(RewriteReason::RepartitionOverridden);
    Some(rest)
}
