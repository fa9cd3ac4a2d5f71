//! Moves a limit below a window that ranks all rows as one partition. Such a window brings every
//! row to a single task, whereas a sort with a limit is a top-k, to which each task sends only k
//! rows.
//!
//! ```text
//! Limit 5                                     Window [rank()] order [x]
//! +- Window [rank()] order [x]          =>    +- Limit 5
//!    +- t                                        +- Sort [x]
//!                                                   +- t
//! ```
//!
//! - **Catalyst:** `LimitPushDownThroughWindow`.
//! - **Does not apply** with PARTITION BY, nor to a call other than a rank or a row number, whose
//!   value could depend on the rows that are cut off.
//! - **Order:** it runs last, once `ColumnPruning` has dropped the calls that nobody reads.

use std::rc::Rc;

use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rewriting::{input_past_projection, with_input_past_projection};
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("LimitPushDownThroughWindow", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Limit(rows) = plan.node else {
        return None;
    };
    let below = input_past_projection(plan);
    let Node::Window(window) = &below.node else {
        return None;
    };
    let only_ranks = window.calls.iter().all(|call| call.function.is_ranking());
    if !window.partition.is_empty() || !only_ranks || below.has_at_most(rows) {
        return None;
    }
    context.because(RewriteReason::LimitPushed {
        rows,
        side: below.describe_sources(),
    });
    let top_k = below
        .input()
        .then(Node::Sort(window.order.clone()))
        .then(Node::Limit(rows));
    // The window emits one row for each that it gets, so the limit on top is no longer needed.
    let limit = with_input_past_projection(plan, below.with_input(top_k));
    Some(limit.input().clone())
}
