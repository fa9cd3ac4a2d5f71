//! Removes a limit that could never be reached, and merges two limits into the smaller one.
//!
//! ```text
//! Limit 10                            Aggregate [count(1)]
//! +- Aggregate [count(1)]       =>    +- t
//!    +- t
//! ```
//!
//! `LIMIT 0` becomes an empty relation, and `OFFSET 0` goes.
//!
//! - **Catalyst:** `EliminateLimits`, with part of `EliminateOffsets`.
//! - **Does not apply** on the strength of an estimate. It needs a bound that the plan proves, and
//!   a table has none.
//! - **Order:** it repeats with the rules that push limits down, which can stack two of them.

use std::rc::Rc;

use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rewriting::empty_relation;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("EliminateLimits", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let below = plan.inputs.first()?;
    match (&plan.node, &below.node) {
        (Node::Limit(0), _) => Some(empty_relation(plan)),
        (Node::Offset(0), _) => Some(below.clone()),
        (Node::Limit(outer), Node::Limit(inner)) => {
            Some(plan.rebuilt(Node::Limit(*outer.min(inner)), below.inputs.clone()))
        }
        (Node::LocalLimit(outer), Node::LocalLimit(inner)) => {
            Some(plan.rebuilt(Node::LocalLimit(*outer.min(inner)), below.inputs.clone()))
        }
        _ => {
            let (unlimited, reason) = without_needless_limit(plan, &|_| None)?;
            context.because(reason);
            Some(unlimited)
        }
    }
}

/// The input of `plan`, if `plan` is a limit that its input cannot exceed. Adaptive execution calls
/// this too, with the `measured` rows of the stages that have finished.
pub fn without_needless_limit(
    plan: &Plan,
    measured: &dyn Fn(&Plan) -> Option<u64>,
) -> Option<(Rc<Plan>, RewriteReason)> {
    let Node::Limit(rows) = plan.node else {
        return None;
    };
    let most = plan.input().max_rows(measured)?;
    (most <= rows).then(|| {
        (
            plan.input().clone(),
            RewriteReason::LimitNeedless { rows, most },
        )
    })
}
