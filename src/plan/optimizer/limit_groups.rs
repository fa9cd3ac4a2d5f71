//! Under a filter such as `rank <= 3`, drops the rows that cannot pass it before they are shuffled
//! to their window.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::base::settings;
use crate::data::Value;
use crate::expr::Comparison;
use crate::plan::{FrameBound, GroupLimit, Node, Plan, WindowCall, WindowFunction};

pub const RULE: Rule = Rule::spark("InferWindowGroupLimit", rewrite);

/// Whether a row's value is settled by the rows up to it.
fn looks_only_back(call: &WindowCall) -> bool {
    let is_framed = matches!(
        call.function,
        WindowFunction::Aggregate(_) | WindowFunction::Nth { .. }
    );
    call.function.is_ranking()
        || (is_framed && call.frame == [FrameBound::Unbounded, FrameBound::Rows(0)])
}

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (Node::Filter(condition), below) = (&plan.node, plan.inputs.first()?) else {
        return None;
    };
    let Node::Window(window) = &below.node else {
        return None;
    };
    if window.order.is_empty()
        || !window.calls.iter().all(looks_only_back)
        || matches!(below.input().node, Node::GroupLimit(_))
    {
        return None;
    }
    let parts = condition.conjuncts();
    let limits = parts.iter().filter_map(|part| {
        let (column, comparison, &Value::Int(bound)) = part.as_test_of_column()? else {
            return None;
        };
        let call = window
            .calls
            .iter()
            .find(|call| call.column == *column && call.function.is_ranking())?;
        match comparison {
            Comparison::Equal | Comparison::LessOrEqual => Some((bound, &call.function)),
            Comparison::Less => Some((bound.saturating_sub(1), &call.function)),
            _ => None,
        }
    });
    // A row number cuts most sharply, since it has no ties.
    let (limit, ranking) =
        limits.min_by_key(|(limit, ranking)| (**ranking != WindowFunction::RowNumber, *limit))?;
    let (limit, threshold) = (
        u64::try_from(limit).ok()?,
        context
            .settings
            .get_if_applicable(&settings::GROUP_LIMIT_THRESHOLD)?
            .0?
            .0,
    );
    if !(1..=threshold).contains(&limit)
        || below.most_rows(&|_| None).is_some_and(|most| most <= limit)
    {
        return None;
    }
    context.because(RewriteReason::GroupsLimited {
        ranking: ranking.name(),
        rows: limit,
    });
    let (partition, order) = (window.partition.clone(), window.order.clone());
    let first = match ranking {
        WindowFunction::RowNumber if partition.is_empty() => below
            .input()
            .then(Node::Sort(order))
            .then(Node::Limit(limit)),
        _ => below.input().then(Node::GroupLimit(GroupLimit {
            partition,
            order,
            ranking: ranking.clone(),
            limit,
        })),
    };
    Some(plan.with_inputs(vec![below.with_inputs(vec![first])]))
}
