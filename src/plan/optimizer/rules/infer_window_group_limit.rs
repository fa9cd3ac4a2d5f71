//! Under a filter such as `rank <= 3`, drops the rows that cannot pass it before they are shuffled
//! to their window. A row that is not among the first three of its partition within its own task
//! cannot be among the first three overall.
//!
//! ```text
//! Filter (r <= 3)                           Filter (r <= 3)
//! +- Window [rank() AS r] by [k]      =>    +- Window [rank() AS r] by [k]
//!    +- t                                      +- WindowGroupLimit by [k], rank(), 3
//!                                                 +- t
//! ```
//!
//! - **Catalyst:** `InferWindowGroupLimit`.
//! - **Does not apply** if another call of the window looks at later rows, which would be missing,
//!   nor if the limit is over `spark.sql.optimizer.windowGroupLimitThreshold`.
//! - **Order:** it runs last, when `PushDownPredicates` has brought the filter down to its window.

use std::rc::Rc;

use crate::base::settings;
use crate::data::Value;
use crate::expr::{Comparison, Expr};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::window::WindowCalls;
use crate::plan::{FrameBound, GroupLimit, Node, Plan, WindowCall, WindowFunction};

pub const RULE: Rule = Rule::new("InferWindowGroupLimit", rewrite).spark_only();

/// What a condition such as `rank <= 3` says.
struct RankBound<'a> {
    ranking: &'a WindowFunction,
    /// The highest rank that passes.
    highest: i64,
}

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Filter(condition) = &plan.node else {
        return None;
    };
    let below = plan.input();
    let Node::Window(window) = &below.node else {
        return None;
    };
    let rows = below.input();
    let is_limited_already = matches!(rows.node, Node::GroupLimit(_));
    if is_limited_already || window.order.is_empty() || !window.calls.iter().all(looks_only_back) {
        return None;
    }

    // A row number is preferred, since it has no ties and so cuts most sharply.
    let RankBound { ranking, highest } = condition
        .conjuncts()
        .iter()
        .filter_map(|part| rank_bound(part, window))
        .min_by_key(|bound| (*bound.ranking != WindowFunction::RowNumber, bound.highest))?;
    let limit = u64::try_from(highest).ok()?;
    let threshold = context
        .settings
        .get_if_applicable(&settings::GROUP_LIMIT_THRESHOLD)?
        .0?;
    if !(1..=threshold.0).contains(&limit) || below.has_at_most(limit) {
        return None;
    }

    context.because(RewriteReason::GroupsLimited {
        ranking: ranking.name(),
        rows: limit,
    });
    let order = window.order.clone();
    let limited = if *ranking == WindowFunction::RowNumber && window.partition.is_empty() {
        // The first rows of a single partition are an ordinary top-k.
        rows.then(Node::Sort(order)).then(Node::Limit(limit))
    } else {
        rows.then(Node::GroupLimit(GroupLimit {
            partition: window.partition.clone(),
            order,
            ranking: ranking.clone(),
            limit,
        }))
    };
    Some(plan.with_input(below.with_input(limited)))
}

/// Whether a row's value is settled by the rows up to it.
fn looks_only_back(call: &WindowCall) -> bool {
    match call.function {
        WindowFunction::Aggregate(_) | WindowFunction::Nth { .. } => {
            call.frame == [FrameBound::Unbounded, FrameBound::Rows(0)]
        }
        _ => call.function.is_ranking(),
    }
}

fn rank_bound<'w>(condition: &Expr, window: &'w WindowCalls) -> Option<RankBound<'w>> {
    let (column, comparison, &Value::Int(bound)) = condition.as_test_of_column()? else {
        return None;
    };
    let call = window
        .calls
        .iter()
        .find(|call| call.column == *column && call.function.is_ranking())?;
    let highest = match comparison {
        Comparison::Equal | Comparison::LessOrEqual => bound,
        Comparison::Less => bound.saturating_sub(1),
        _ => return None,
    };
    Some(RankBound {
        ranking: &call.function,
        highest,
    })
}
