//! Merges two neighbouring windows with the same partitioning and order, so that one operator
//! computes the calls of both.
//!
//! ```text
//! Window [max(x)] by [k]                Window [min(x), max(x)] by [k]
//! +- Window [min(x)] by [k]       =>    +- t
//!    +- t
//! ```
//!
//! - **Catalyst:** `CollapseWindow`.
//! - **Does not apply** if the upper window reads a result of the lower one.
//! - **Order:** `CollapseProject` must first remove the projection between the two.

use std::rc::Rc;

use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::window::WindowCalls;
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("CollapseWindow", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Window(upper) = &plan.node else {
        return None;
    };
    let Node::Window(lower) = &plan.input().node else {
        return None;
    };
    let rows = plan.input().input();
    let is_same_window = upper.partition == lower.partition && upper.order == lower.order;
    if !is_same_window || !upper.reads_only(&rows.output) {
        return None;
    }
    let both = WindowCalls {
        calls: [&lower.calls[..], &upper.calls].concat(),
        ..lower.clone()
    };
    Some(plan.rebuilt(Node::Window(both), vec![rows.clone()]))
}
