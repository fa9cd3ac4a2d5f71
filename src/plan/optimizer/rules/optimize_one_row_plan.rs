//! Removes a sort or a DISTINCT whose input has at most one row, which is sorted and distinct
//! already.
//!
//! ```text
//! Sort [total]                                   Aggregate [sum(x) AS total]
//! +- Aggregate [sum(x) AS total]           =>    +- t
//!    +- t
//! ```
//!
//! - **Catalyst:** `OptimizeOneRowPlan`.
//! - **Does not apply** to an aggregate with calls, which still have to be computed, nor on the
//!   strength of an estimate.
//! - **Order:** it runs once, after the plan has been simplified. Adaptive execution applies it
//!   again when a stage turns out to have one row.

use std::rc::Rc;

use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("OptimizeOneRowPlan", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let rewritten = for_one_row(plan, &|_| None)?;
    context.because(RewriteReason::OneRow);
    Some(rewritten)
}

/// What is left of `plan` if its input has at most one row. `measured` knows the rows of the stages
/// that have finished.
pub fn for_one_row(plan: &Plan, measured: &dyn Fn(&Plan) -> Option<u64>) -> Option<Rc<Plan>> {
    let has_one_row = || {
        plan.input()
            .max_rows(measured)
            .is_some_and(|most| most <= 1)
    };
    match &plan.node {
        Node::Sort(_) | Node::LocalSort(_) if has_one_row() => Some(plan.input().clone()),
        Node::Aggregate(aggregate) if aggregate.only_groups() && has_one_row() => {
            Some(plan.with_node(Node::Project(aggregate.results.clone())))
        }
        _ => None,
    }
}
