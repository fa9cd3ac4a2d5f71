//! Drops a DISTINCT where there are no duplicates, or where they would make no difference. Each one
//! that goes saves a shuffle.
//!
//! ```text
//! Aggregate [max(x)]                    Aggregate [max(x)]
//! +- Aggregate by [x]             =>    +- Project [x]
//!    +- t                                  +- t
//! ```
//!
//! - **Catalyst:** `RemoveRedundantAggregates`, with part of `EliminateDistinct`.
//! - **Does not apply** under a call that counts duplicates, such as `sum` or `count`.
//! - **Order:** `CollapseProject` must first bring the two aggregates together. It runs again after
//!   `ColumnPruning`, which can leave an aggregate with no calls.

use std::rc::Rc;

use crate::expr::aggregate::NamedCall;
use crate::expr::{Attribute, Expr};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Aggregate, Node, Plan};

pub const RULE: Rule = Rule::new("RemoveRedundantAggregates", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Aggregate(upper) = &plan.node else {
        return None;
    };
    let below = plan.input();
    let rewritten = if upper.only_groups() && below.is_distinct_on(&upper.keys) {
        plan.with_node(Node::Project(upper.results.clone()))
    } else if let Node::Aggregate(lower) = &below.node
        && lower.only_groups()
        && upper.ignores_duplicates()
    {
        plan.with_input(below.with_node(Node::Project(lower.results.clone())))
    } else {
        plan.with_node(Node::Aggregate(without_needless_distinct(upper, below)?))
    };
    context.because(RewriteReason::AlreadyDistinct);
    Some(rewritten)
}

/// Turns `count(DISTINCT x)` into `count(x)` if no two rows of `input` have the same `x`. Returns
/// `None` if no call changes.
fn without_needless_distinct(original: &Aggregate, input: &Plan) -> Option<Aggregate> {
    let mut aggregate = original.clone();
    for NamedCall { call, .. } in &mut aggregate.calls {
        let columns: Vec<Attribute> = call
            .arguments
            .iter()
            .filter_map(Expr::as_column)
            .cloned()
            .collect();
        if call.distinct && input.is_distinct_on(&columns) {
            call.distinct = false;
        }
    }
    (aggregate.calls != original.calls).then_some(aggregate)
}
