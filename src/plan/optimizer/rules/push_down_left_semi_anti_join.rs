//! Moves a semi or an anti join towards the data. Such a join only keeps or drops rows of its left
//! side, so it can go wherever a filter could.
//!
//! ```text
//! Join LeftSemi (a.k = s.k)             Join Inner
//! :- Join Inner                         :- Join LeftSemi (a.k = s.k)
//! :  :- a                         =>    :  :- a
//! :  +- b                               :  +- s
//! +- s                                  +- b
//! ```
//!
//! - **Catalyst:** `PushDownLeftSemiAntiJoin` and `PushLeftSemiLeftAntiThroughJoin`.
//! - **Does not apply** where a filter could not go, nor through a projection that computes
//!   something. It passes an aggregate only if its right side is small enough to broadcast.
//! - **Order:** it repeats with `PushDownPredicates`, and runs again after `ColumnPruning`, which
//!   may have emptied a projection in its way.

use std::rc::Rc;

use crate::base::settings::{self, Settings};
use crate::expr::{Attribute, Expr};
use crate::plan::estimate::Estimator;
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rewriting::try_inline;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Join, Node, Plan, Side};

pub const RULE: Rule = Rule::new("PushDownLeftSemiAntiJoin", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Join(join) = &plan.node else {
        return None;
    };
    if !join.kind.is_semi_or_anti() {
        return None;
    }
    let condition = join.condition.as_ref()?;
    let below = plan.left();
    let right = plan.right();
    let needs_only = |condition: &Expr, left_columns: &[Attribute]| {
        condition.reads_only(&[left_columns, &right.output].concat())
    };
    // This builds `below` with the join moved into one of its inputs.
    let move_into = |position: usize, condition: Expr| {
        let moved = Node::Join(Join {
            condition: Some(condition),
            ..join.clone()
        });
        let mut inputs = below.inputs.clone();
        inputs[position] = plan.rebuilt(moved, vec![inputs[position].clone(), right.clone()]);
        below.with_inputs(inputs)
    };

    match &below.node {
        Node::Sort(_) | Node::LocalSort(_) | Node::Repartition(_) => {
            Some(move_into(0, condition.clone()))
        }
        Node::Project(items) if items.iter().all(|item| item.expr.args.is_empty()) => {
            Some(move_into(0, try_inline(condition, items)?))
        }
        // Unless the join is a broadcast, it would shuffle the rows that the aggregate is about to
        // shrink.
        Node::Aggregate(aggregate)
            if !aggregate.keys.is_empty() && can_broadcast(right, &context.settings) =>
        {
            let on_input = try_inline(condition, &aggregate.results)?;
            needs_only(&on_input, &aggregate.keys).then(|| move_into(0, on_input))
        }
        Node::Join(lower) if !lower.kind.decides_per_left_row() => {
            let side = Side::BOTH.into_iter().find(|&side| {
                !lower.kind.pads(side) && needs_only(condition, &below.side(side).output)
            })?;
            context.because(RewriteReason::SemiJoinMoved {
                side: below.side(side).describe_sources(),
            });
            Some(move_into(side.index(), condition.clone()))
        }
        _ => None,
    }
}

fn can_broadcast(plan: &Plan, settings: &Settings) -> bool {
    let threshold = settings.get_if_applicable(&settings::BROADCAST_THRESHOLD);
    let Some(limit) = threshold.and_then(|threshold| threshold.0) else {
        return false;
    };
    Estimator::new(settings).of(plan).size() <= limit
}
