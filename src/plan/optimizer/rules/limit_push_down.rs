//! Copies a limit into the inputs of a union or a join, so that their tasks can stop early. The
//! copy is a local limit, which cuts each partition by itself and needs no shuffle. The original
//! stays on top.
//!
//! ```text
//! Limit 5                       Limit 5
//! +- Join LeftOuter             +- Join LeftOuter
//!    :- a                 =>       :- LocalLimit 5
//!    +- b                          :  +- a
//!                                  +- b
//! ```
//!
//! - **Catalyst:** `LimitPushDown`.
//! - **Does not apply** unless each row of the input is sure to produce a row of the output. With
//!   an inner join on a condition, the five rows that were kept might all find no match.
//! - **Order:** it repeats with `EliminateLimits`, and runs again after subqueries have become
//!   joins.

use std::rc::Rc;

use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rewriting::{input_past_projection, with_input_past_projection};
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{JoinKind, Node, Plan, Side};

pub const RULE: Rule = Rule::new("LimitPushDown", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (Node::Limit(rows) | Node::LocalLimit(rows)) = plan.node else {
        return None;
    };
    let below = input_past_projection(plan);
    let mut inputs = below.inputs.clone();
    let mut is_changed = false;
    for (position, input) in inputs.iter_mut().enumerate() {
        if may_limit_input(below, position) && !has_at_most_per_partition(input, rows) {
            context.because(RewriteReason::LimitPushed {
                rows,
                side: input.describe_sources(),
            });
            *input = input.then(Node::LocalLimit(rows));
            is_changed = true;
        }
    }
    is_changed.then(|| with_input_past_projection(plan, below.with_inputs(inputs)))
}

fn may_limit_input(plan: &Plan, position: usize) -> bool {
    match &plan.node {
        Node::Union => true,
        Node::Join(join) if join.kind.decides_per_left_row() => false,
        Node::Join(join) if join.condition.is_none() => true,
        // Cutting one side of a full join would pad rows of the other that do have a match.
        Node::Join(join) if join.kind == JoinKind::FullOuter => false,
        Node::Join(join) => join.kind.keeps_unmatched(Side::BOTH[position]),
        _ => false,
    }
}

/// Whether a local limit would change nothing. This is also what stops the rule from repeating.
fn has_at_most_per_partition(plan: &Plan, rows: u64) -> bool {
    match plan.node {
        Node::LocalLimit(limit) => limit <= rows,
        Node::Project(_) | Node::Filter(_) => has_at_most_per_partition(plan.input(), rows),
        _ => plan.has_at_most(rows),
    }
}
