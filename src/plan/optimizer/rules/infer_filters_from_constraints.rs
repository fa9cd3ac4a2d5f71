//! Adds the filters that a join or a filter implies: what is compared cannot be NULL, and what
//! holds for one join key holds for its equal. They change no result, but drop rows before the
//! shuffle instead of after it.
//!
//! ```text
//! Join (a.k = b.k)                  Join (a.k = b.k)
//! :- Filter (a.k > 5)               :- Filter (isnotnull(a.k) AND a.k > 5)
//! :  +- a                     =>    :  +- a
//! +- b                              +- Filter (b.k > 5 AND isnotnull(b.k))
//!                                      +- b
//! ```
//!
//! The reasoning itself is in [`crate::plan::constraints`].
//!
//! - **Catalyst:** `InferFiltersFromConstraints`.
//! - **Does not apply** to a side whose unmatched rows the join keeps.
//! - **Order:** it runs once, between two rounds of simplification. The first brings conditions to
//!   their joins, and the second pushes the new filters down.

use std::rc::Rc;

use crate::expr::{Expr, ExprOp};
use crate::plan::constraints::with_consequences;
use crate::plan::exprs::{can_be_null, is_about};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Join, Node, Plan, Side};

pub const RULE: Rule = Rule::new("InferFiltersFromConstraints", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    match &plan.node {
        Node::Filter(condition) => infer_for_filter(plan, condition),
        Node::Join(join) => infer_for_join(plan, join, context),
        _ => None,
    }
}

fn infer_for_filter(plan: &Plan, condition: &Expr) -> Option<Rc<Plan>> {
    let written = condition.conjuncts();
    let mut inferred = facts_new_to(plan.input(), &plan.constraints());
    inferred.retain(|fact| !fact.is_among(&written));
    if inferred.is_empty() {
        return None;
    }
    Some(plan.input().filtered([inferred, written].concat()))
}

fn infer_for_join(plan: &Plan, join: &Join, context: &mut RuleContext) -> Option<Rc<Plan>> {
    // These hold for every pair of rows that matches.
    let given = [
        plan.left().constraints(),
        plan.right().constraints(),
        join.conjuncts(),
    ];
    let facts = with_consequences(&given.concat());

    let mut inputs = plan.inputs.clone();
    let mut is_changed = false;
    for side in Side::BOTH {
        if join.kind.keeps_unmatched(side) {
            continue;
        }
        let input = plan.side(side);
        let Some(condition) = Expr::conjunction(facts_new_to(input, &facts)) else {
            continue;
        };
        inputs[side.index()] = input.then(Node::Filter(condition.clone()));
        is_changed = true;
        context.because(RewriteReason::Inferred {
            condition,
            side: input.describe_sources(),
        });
    }
    is_changed.then(|| plan.with_inputs(inputs))
}

/// Those of `facts` that are about the columns of `plan`, and that its rows are not yet known to
/// meet.
fn facts_new_to(plan: &Plan, facts: &[Expr]) -> Vec<Expr> {
    let known = plan.constraints();
    let nullable = plan.nullable_columns();
    let is_obvious =
        |fact: &Expr| fact.op == ExprOp::IsNotNull && !can_be_null(&fact.args[0], &nullable);
    facts
        .iter()
        .filter(|fact| is_about(fact, &plan.output) && !is_obvious(fact) && !fact.is_among(&known))
        .cloned()
        .collect()
}
