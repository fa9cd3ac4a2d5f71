//! Removes aliases and hints. An alias serves only to resolve names such as `o.id`, and the
//! analyzer has turned every name into a column id.
//!
//! ```text
//! Filter (amount > 100)             Filter (amount > 100)
//! +- SubqueryAlias o          =>    +- orders
//!    +- orders
//! ```
//!
//! - **Catalyst:** `EliminateSubqueryAliases`.
//! - **Always applies**, so that no later rule has to look through these nodes.
//! - **Order:** `EliminateResolvedHint` must have copied the hints into their joins, and
//!   `RewriteLateralSubquery` runs before it as well.

use std::rc::Rc;

use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("EliminateSubqueryAliases", rewrite).required();

fn rewrite(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    // The walk goes on below the replacement, so a whole stack of these has to go at once.
    let mut bare = plan;
    while matches!(bare.node, Node::Alias(_) | Node::Hint(_)) {
        bare = bare.input();
    }
    (!Rc::ptr_eq(bare, plan)).then(|| bare.clone())
}
