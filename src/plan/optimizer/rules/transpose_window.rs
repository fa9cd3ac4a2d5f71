//! Swaps two neighbouring windows so that they can share a shuffle. Rows that are partitioned by
//! `a` are also together by `a, b`, so the window with fewer keys should run first.
//!
//! ```text
//! Window by [a]                   Window by [a, b]
//! +- Window by [a, b]       =>    +- Window by [a]
//!    +- t                            +- t
//! ```
//!
//! - **Catalyst:** `TransposeWindow`.
//! - **Does not apply** if the upper window reads a result of the lower one, or unless its keys are
//!   a proper subset of the lower one's.
//! - **Order:** `CollapseProject` must first remove the projection between the two.

use std::rc::Rc;

use crate::plan::optimizer::rewriting::swap_with_input;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("TransposeWindow", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Window(upper) = &plan.node else {
        return None;
    };
    let Node::Window(lower) = &plan.input().node else {
        return None;
    };
    let is_coarser = upper.partition.len() < lower.partition.len()
        && upper
            .partition
            .iter()
            .all(|key| lower.partition.contains(key));
    if !is_coarser || !upper.reads_only(&plan.input().input().output) {
        return None;
    }
    // Each window appends its columns, so a projection has to restore their order.
    Some(swap_with_input(plan).keeping(&plan.output))
}
