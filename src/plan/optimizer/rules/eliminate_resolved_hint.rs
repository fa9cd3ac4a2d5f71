//! Hands each join hint to the nearest join above it, where the physical planner looks for it.
//!
//! ```text
//! Join                                  Join, rightHint=Broadcast
//! :- a                            =>    :- a
//! +- ResolvedHint Broadcast             +- ResolvedHint Broadcast
//!    +- b                                  +- b
//! ```
//!
//! - **Catalyst:** `EliminateResolvedHint`. That also removes the hint nodes, which Weir leaves to
//!   `EliminateSubqueryAliases`.
//! - **Does not apply** across another join or a union. A hint with no join above it has no effect.
//! - **Order:** it runs first, before any rule can move a hint and its join apart.

use std::rc::Rc;

use crate::plan::optimizer::rewriting::join_hint_of;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Join, Node, Plan};

pub const RULE: Rule = Rule::new("EliminateResolvedHint", rewrite).required();

fn rewrite(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Join(join) = &plan.node else {
        return None;
    };
    let hints = [join_hint_of(plan.left()), join_hint_of(plan.right())];
    if hints == join.hints {
        return None;
    }
    Some(plan.with_node(Node::Join(Join {
        hints,
        ..join.clone()
    })))
}
