//! Turns a lateral join, whose right side reads the columns of its left, into an ordinary join. The
//! conditions that read those columns become the join's condition.
//!
//! ```text
//! LateralJoin Inner                           Join Inner (customer = c.id)
//! :- customers c                              :- customers c
//! +- Filter (customer = c.id)           =>    +- orders
//!    +- orders
//! ```
//!
//! [`decorrelate`](mod@crate::plan::optimizer::decorrelate) does the work.
//!
//! - **Catalyst:** `RewriteLateralSubquery`, with `PullupCorrelatedPredicates`.
//! - **Always applies**, since no physical operator runs a subquery for each row. It refuses a
//!   query whose conditions cannot be pulled up, as from the padded side of an outer join.
//! - **Order:** it runs before every rule that takes the two sides of a join to be independent.

use std::rc::Rc;

use crate::plan::optimizer::decorrelate::{MissingGroups, decorrelate};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("RewriteLateralSubquery", rewrite).required();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Join(lateral) = &plan.node else {
        return None;
    };
    if !lateral.is_lateral {
        return None;
    }
    let right = decorrelate(plan.right(), plan.left(), MissingGroups::Restore, context);
    let right = context.or_fail(right)?;

    let mut conditions = right.conditions;
    conditions.extend(lateral.condition.clone());
    let mut join = lateral.with_conditions(conditions);
    join.is_lateral = false;
    context.because(RewriteReason::SubqueryJoined {
        kind: join.kind,
        source: right.plan.describe_sources(),
        condition: join.condition.clone(),
    });
    // The right side has gained the columns that the conditions read, and these must not show.
    let joined = plan.rebuilt(Node::Join(join), vec![plan.left().clone(), right.plan]);
    Some(joined.keeping(&plan.output))
}
