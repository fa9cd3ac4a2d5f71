//! Removes a shuffle or a sort whose work the shuffle above it would undo.
//!
//! ```text
//! Repartition by [b]                Repartition by [b]
//! +- Repartition by [a]       =>    +- t
//!    +- t
//! ```
//!
//! - **Catalyst:** `CollapseRepartition`.
//! - **Does not apply** to a coalesce above a sort, or above a shuffle that may make more
//!   partitions than the coalesce does. A coalesce only joins partitions end to end, so the work
//!   below it still shows.
//! - **Order:** it follows `CollapseProject`, which removes the projections between the two.

use std::rc::Rc;

use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan, RepartitionKind};

pub const RULE: Rule = Rule::new("CollapseRepartition", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Repartition(upper) = &plan.node else {
        return None;
    };
    let below = plan.input();
    let only_coalesces = upper.kind == RepartitionKind::Coalesce;
    let collapsed = match &below.node {
        // Here it is the upper node that goes: a coalesce cannot add partitions.
        Node::Repartition(lower) if only_coalesces && lower.kind != RepartitionKind::Coalesce => {
            if upper.partitions? < lower.partitions? {
                return None;
            }
            below.clone()
        }
        Node::Sort(_) if only_coalesces => return None,
        Node::Repartition(_) | Node::Sort(_) => plan.with_input(below.input().clone()),
        _ => return None,
    };
    context.because(RewriteReason::RepartitionOverridden);
    Some(collapsed)
}
