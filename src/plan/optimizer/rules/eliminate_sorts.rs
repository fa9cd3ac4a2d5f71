//! Removes a sort whose order the operator above it does not keep, and a sort by constants.
//!
//! ```text
//! Aggregate [sum(x)]                Aggregate [sum(x)]
//! +- Sort [x]                 =>    +- t
//!    +- t
//! ```
//!
//! - **Catalyst:** `EliminateSorts`.
//! - **Does not apply** under a limit, where the order decides which rows there are, nor under an
//!   aggregate such as `first`, whose result depends on the order.
//! - **Order:** it runs once, after the rules that could bring a sort under a join or an aggregate.

use std::rc::Rc;

use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("EliminateSorts", rewrite).spark_only();

/// How much of its input's order an operator destroys.
#[derive(Clone, Copy, PartialEq)]
enum LostOrder {
    All,
    /// The rows stay in their partitions, so the ranges that a global sort gave those still show.
    WithinPartitions,
}

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    if let Node::Sort(keys) | Node::LocalSort(keys) = &plan.node
        && keys.iter().all(|key| key.expr.is_constant())
    {
        return Some(plan.input().clone());
    }
    let lost = match &plan.node {
        Node::Sort(_) | Node::Join(_) => LostOrder::All,
        Node::Aggregate(aggregate) if !aggregate.depends_on_order() => LostOrder::All,
        Node::LocalSort(_) => LostOrder::WithinPartitions,
        _ => return None,
    };
    let rewritten = plan.with_changed_inputs(|input| without_sorts(input, lost))?;
    context.because(RewriteReason::SortNeedless);
    Some(rewritten)
}

/// `plan` without the sorts whose order is `lost`, if it has any. It looks only through operators
/// whose rows do not depend on the order.
fn without_sorts(plan: &Rc<Plan>, lost: LostOrder) -> Option<Rc<Plan>> {
    match plan.node {
        Node::Sort(_) if lost == LostOrder::WithinPartitions => None,
        Node::Sort(_) | Node::LocalSort(_) => {
            let input = plan.input();
            Some(without_sorts(input, lost).unwrap_or_else(|| input.clone()))
        }
        Node::Project(_) | Node::Filter(_) => {
            plan.with_changed_inputs(|input| without_sorts(input, lost))
        }
        Node::Repartition(_) => {
            plan.with_changed_inputs(|input| without_sorts(input, LostOrder::All))
        }
        _ => None,
    }
}
