//! Lets tasks stop early under a LIMIT, and removes a limit that could never be reached.

use std::rc::Rc;

use super::propagate_empty::no_rows;
use super::{RewriteReason, Rule, RuleContext};
use crate::plan::{JoinKind, Node, Plan, Side};

pub const PUSH: Rule = Rule::spark("LimitPushDown", push);
pub const ELIMINATE: Rule = Rule::spark("EliminateLimits", eliminate);
pub const THROUGH_WINDOW: Rule = Rule::spark("LimitPushDownThroughWindow", through_window);

/// The node under a limit, looking through a projection.
fn limited(plan: &Rc<Plan>) -> Option<(u64, &Rc<Plan>)> {
    let (Node::Limit(rows) | Node::LocalLimit(rows)) = plan.node else {
        return None;
    };
    Some((
        rows,
        if let Node::Project(_) = plan.input().node {
            plan.input().input()
        } else {
            plan.input()
        },
    ))
}

fn with_limited(plan: &Plan, below: Rc<Plan>) -> Rc<Plan> {
    let is_projected = matches!(plan.input().node, Node::Project(_));
    plan.with_inputs(vec![if is_projected {
        plan.input().with_inputs(vec![below])
    } else {
        below
    }])
}

fn most_in_a_partition(plan: &Plan) -> Option<u64> {
    match plan.node {
        Node::LocalLimit(rows) => Some(rows),
        Node::Project(_) | Node::Filter(_) => most_in_a_partition(plan.input()),
        _ => plan.most_rows(&|_| None),
    }
}

/// An input can be cut short if each of its rows is sure to give at least one row.
fn push(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (rows, below) = limited(plan)?;
    let may_cut: Vec<bool> = match &below.node {
        Node::Union => vec![true; below.inputs.len()],
        Node::Join(join) if join.kind.decides_per_left_row() => return None,
        Node::Join(join) if join.condition.is_none() => vec![true; 2],
        Node::Join(join) if join.kind != JoinKind::FullOuter => Side::BOTH
            .map(|side| join.kind.keeps_unmatched(side))
            .into(),
        _ => return None,
    };
    let mut may_cut = may_cut.into_iter();
    let cut = below.with_changed_inputs(|input| {
        (may_cut.next()? && most_in_a_partition(input).is_none_or(|most| most > rows)).then(|| {
            context.because(RewriteReason::LimitPushed {
                rows,
                side: input.describe_sources(),
            });
            input.then(Node::LocalLimit(rows))
        })
    });
    Some(with_limited(plan, cut?))
}

fn eliminate(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    match (&plan.node, plan.inputs.first().map(|input| &input.node)) {
        (Node::Limit(0), _) => Some(no_rows(plan)),
        (Node::Offset(0), _) => Some(plan.input().clone()),
        (Node::Limit(outer), Some(Node::Limit(inner))) => {
            Some(plan.rebuilt(Node::Limit(*outer.min(inner)), plan.input().inputs.clone()))
        }
        (Node::LocalLimit(outer), Some(Node::LocalLimit(inner))) => Some(plan.rebuilt(
            Node::LocalLimit(*outer.min(inner)),
            plan.input().inputs.clone(),
        )),
        _ => {
            let (rest, reason) = without_needless_limit(plan, &|_| None)?;
            context.because(reason);
            Some(rest)
        }
    }
}

pub fn without_needless_limit(
    plan: &Plan,
    measured: &dyn Fn(&Plan) -> Option<u64>,
) -> Option<(Rc<Plan>, RewriteReason)> {
    let Node::Limit(rows) = plan.node else {
        return None;
    };
    let most = plan
        .input()
        .most_rows(measured)
        .filter(|most| *most <= rows)?;
    Some((
        plan.input().clone(),
        RewriteReason::LimitNeedless { rows, most },
    ))
}

/// The first rows of one partition that is only ranked are a top-k, which needs no task to hold
/// them all.
fn through_window(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (rows, below) = limited(plan).filter(|_| matches!(plan.node, Node::Limit(_)))?;
    let Node::Window(window) = &below.node else {
        return None;
    };
    let only_ranks =
        window.partition.is_empty() && window.calls.iter().all(|call| call.function.is_ranking());
    if !only_ranks || below.most_rows(&|_| None).is_some_and(|most| most <= rows) {
        return None;
    }
    context.because(RewriteReason::LimitPushed {
        rows,
        side: below.describe_sources(),
    });
    let first = below
        .input()
        .then(Node::Sort(window.order.clone()))
        .then(Node::Limit(rows));
    Some(
        with_limited(plan, below.with_inputs(vec![first]))
            .input()
            .clone(),
    )
}
