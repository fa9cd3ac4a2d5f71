//! A semi or an anti join only keeps or drops rows of its left side, so it moves towards the data
//! as a filter does.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext, inlined};
use crate::base::settings;
use crate::expr::{Attribute, Expr};
use crate::plan::estimate::Estimator;
use crate::plan::{Join, Node, Plan, Side};

pub const RULE: Rule = Rule::spark("PushDownLeftSemiAntiJoin", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Join(
        join @ Join {
            condition: Some(condition),
            ..
        },
    ) = &plan.node
    else {
        return None;
    };
    let (below, tested) = (plan.input(), &plan.inputs[1]);
    if !join.kind.only_tests() {
        return None;
    }
    let reads_only = |condition: &Expr, columns: &[Attribute]| {
        condition.reads_only(&[columns, &tested.output].concat())
    };
    let (position, condition) = match &below.node {
        Node::Sort(_) | Node::LocalSort(_) | Node::Repartition(_) => (0, condition.clone()),
        Node::Project(items) if items.iter().all(|item| item.expr.args.is_empty()) => {
            (0, inlined(condition, items)?)
        }
        // Unless it is a broadcast, the join would shuffle the rows that the aggregate was about to
        // shrink.
        Node::Aggregate(aggregate) if !aggregate.keys.is_empty() => {
            let threshold = context
                .settings
                .get_if_applicable(&settings::BROADCAST_THRESHOLD)?
                .0?;
            let is_small = Estimator::new(&context.settings).of(tested).size() <= threshold;
            (
                0,
                inlined(condition, &aggregate.results)
                    .filter(|it| is_small && reads_only(it, &aggregate.keys))?,
            )
        }
        Node::Join(lower) if !lower.kind.decides_per_left_row() => {
            let may_enter = |side: &Side| {
                !lower.kind.keeps_unmatched(side.other())
                    && reads_only(condition, &below.inputs[side.index()].output)
            };
            let side = Side::BOTH.into_iter().find(may_enter)?;
            context.because(RewriteReason::SemiJoinMoved {
                side: below.inputs[side.index()].describe_sources(),
            });
            (side.index(), condition.clone())
        }
        _ => return None,
    };
    let mut inputs = below.inputs.clone();
    let moved = Node::Join(Join {
        condition: Some(condition),
        ..join.clone()
    });
    inputs[position] = plan.rebuilt(moved, vec![inputs[position].clone(), tested.clone()]);
    Some(below.with_inputs(inputs))
}
