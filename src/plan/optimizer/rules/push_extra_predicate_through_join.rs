//! Derives a filter for one side of a join from an OR that reads both. The OR has to stay in the
//! join. But if each of its alternatives demands something of one side, then a row of that side
//! must meet one of those demands.
//!
//! ```text
//! Join (a.x = 1 AND b.y = 2)              Join (the same condition)
//!   OR (a.x = 3 AND b.y = 4)              :- Filter (a.x = 1 OR a.x = 3)
//! :- a                              =>    :  +- a
//! +- b                                    +- Filter (b.y = 2 OR b.y = 4)
//!                                            +- b
//! ```
//!
//! - **Catalyst:** `PushExtraPredicateThroughJoin`.
//! - **Does not apply** to a side of which some alternative demands nothing, nor to a side whose
//!   unmatched rows are kept.
//! - **Order:** it runs only once, as it would derive the same filter again and again.
//!   `PushDownPredicates` runs before it, to bring the OR into the join, and after it.

use std::rc::Rc;

use crate::expr::{Attribute, Expr, ExprOp};
use crate::plan::exprs::{alternatives, is_about};
use crate::plan::optimizer::rewriting::push_into_sides;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("PushExtraPredicateThroughJoin", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Join(join) = &plan.node else {
        return None;
    };
    let parts = join.conjuncts();
    let mut implied = Vec::new();
    for input in &plan.inputs {
        implied.extend(
            parts
                .iter()
                .filter_map(|part| implied_on(&input.output, part)),
        );
    }
    let implied_count = implied.len();
    let inputs = push_into_sides(
        plan,
        &mut implied,
        |side| !join.kind.keeps_unmatched(side),
        context,
    );
    (implied.len() < implied_count).then(|| plan.with_inputs(inputs))
}

/// What `condition`, if it is an OR, implies about `columns` alone.
fn implied_on(columns: &[Attribute], condition: &Expr) -> Option<Expr> {
    let mut demands = Vec::new();
    for mut parts in alternatives(condition) {
        parts.retain(|part| is_about(part, columns));
        demands.push(Expr::conjunction(parts)?);
    }
    (demands.len() > 1).then(|| Expr::predicate(ExprOp::Or, demands))
}
