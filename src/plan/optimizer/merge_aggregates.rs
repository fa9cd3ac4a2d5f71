//! Reads the same rows only once for several aggregates without GROUP BY.
//!
//! They become one subquery that computes them all, and each is left with only fetching its values.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::expr::{Attribute, Expr, ExprOp, Named, SubqueryId, SubqueryKind};
use crate::plan::{Aggregate, Node, Plan, Subquery};

pub const RULE: Rule = Rule {
    on_each_node: false,
    ..Rule::spark("MergeSubplans", rewrite)
};

/// One plan in place of two, and for each column of the second, the column of this that holds it.
pub type MergedPlans = (Rc<Plan>, Vec<Named>);

fn is_global(plan: &Plan) -> bool {
    matches!(&plan.node, Node::Aggregate(aggregate) if aggregate.keys.is_empty())
}

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let innermost = plan
        .nodes()
        .filter(|it| is_global(it) && !it.input().nodes().any(is_global));
    let mut groups: Vec<(MergedPlans, Vec<&Plan>)> = Vec::new();
    for aggregate in innermost {
        let own = Rc::new(aggregate.clone());
        match groups
            .iter_mut()
            .find_map(|group| Some((merge(&group.0.0, &own)?, group)))
        {
            Some(((both, renaming), (merged, members))) => {
                *merged = (both, [merged.1.clone(), renaming].concat());
                members.push(aggregate);
            }
            None => groups.push(((own, Vec::new()), vec![aggregate])),
        }
    }
    let mut swaps: Vec<(&Plan, Rc<Plan>)> = Vec::new();
    for ((merged, renaming), members) in groups.into_iter().filter(|(_, members)| members.len() > 1)
    {
        context.because(RewriteReason::AggregatesMerged {
            count: members.len(),
            source: merged.describe_sources(),
        });
        let first = context.subqueries.len();
        let subquery = |column: usize| Subquery {
            plan: merged.clone(),
            parameters: Vec::new(),
            column,
        };
        context
            .subqueries
            .extend((0..merged.output.len()).map(subquery));
        let fetch = |column: &Attribute| {
            let held = column.expr().inline(&renaming);
            let position = merged
                .output
                .iter()
                .position(|it| it.expr() == held)
                .expect("merging loses no column");
            let op = ExprOp::Subquery(SubqueryId((first + position) as u32), SubqueryKind::Value);
            Named {
                expr: Expr::new(op, Vec::new(), column.data_type),
                column: column.clone(),
            }
        };
        let one_row = Plan::with_output(Node::OneRow, Vec::new(), Vec::new());
        swaps.extend(members.into_iter().map(|it| {
            (
                it,
                one_row.then(Node::Project(it.output.iter().map(fetch).collect())),
            )
        }));
    }
    swapped(plan, &swaps)
}

fn swapped(plan: &Plan, swaps: &[(&Plan, Rc<Plan>)]) -> Option<Rc<Plan>> {
    let swap = swaps
        .iter()
        .find(|(old, _)| std::ptr::eq(*old, plan))
        .map(|(_, new)| new.clone());
    swap.or_else(|| plan.with_changed_inputs(|input| swapped(input, swaps)))
}

/// A plan with the columns of both, if the two have the same rows.
pub fn merge(kept: &Rc<Plan>, other: &Rc<Plan>) -> Option<MergedPlans> {
    if let (Node::Project(_), _) | (_, Node::Project(_)) = (&kept.node, &other.node) {
        let split = |plan: &Rc<Plan>| match &plan.node {
            Node::Project(items) => (items.clone(), plan.input().clone()),
            _ => (plan.output.iter().map(Named::same).collect(), plan.clone()),
        };
        let ((items, below), (more, other_below)) = (split(kept), split(other));
        let (input, renaming) = merge(&below, &other_below)?;
        let (items, renaming) = merge_items(items, &more, &renaming);
        return Some((input.then(Node::Project(items)), renaming));
    }
    let (inputs, renamings): (Vec<Rc<Plan>>, Vec<Vec<Named>>) = kept
        .inputs
        .iter()
        .zip(&other.inputs)
        .map(|(a, b)| merge(a, b))
        .collect::<Option<_>>()?;
    let mut renaming = renamings.concat();
    let is_same = match (
        &kept.node,
        other.node.map_exprs(&mut |expr| expr.inline(&renaming)),
    ) {
        (Node::Range(a), Node::Range(b)) => *a == b,
        (Node::Values(a), Node::Values(b)) => *a == b,
        (Node::Scan(a, _), Node::Scan(b, _)) => Rc::ptr_eq(a, &b),
        (Node::Filter(a), Node::Filter(b)) => *a == b,
        (Node::Join(a), Node::Join(b)) => {
            (a.kind, &a.condition, a.hints) == (b.kind, &b.condition, b.hints) && a.mark.is_none()
        }
        (Node::Aggregate(a), Node::Aggregate(b)) => {
            let (both, renaming) = merge_aggregates(a.clone(), b, &renaming)?;
            return Some((kept.rebuilt(Node::Aggregate(both), inputs), renaming));
        }
        _ => false,
    };
    if kept.inputs.is_empty() {
        renaming = kept
            .output
            .iter()
            .zip(&other.output)
            .map(|(own, its)| Named {
                expr: own.expr(),
                column: its.clone(),
            })
            .collect();
    }
    is_same.then(|| (kept.with_inputs(inputs), renaming))
}

fn merge_items(mut items: Vec<Named>, more: &[Named], below: &[Named]) -> (Vec<Named>, Vec<Named>) {
    let mut renaming = Vec::new();
    for Named { expr, column } in more {
        let expr = expr.inline(below);
        let position = items
            .iter()
            .position(|item| item.expr == expr)
            .unwrap_or(items.len());
        items.extend((position == items.len()).then(|| Named {
            expr,
            column: column.clone(),
        }));
        renaming.push(Named {
            expr: items[position].column.expr(),
            column: column.clone(),
        });
    }
    (items, renaming)
}

fn merge_aggregates(
    mut kept: Aggregate,
    other: Aggregate,
    below: &[Named],
) -> Option<(Aggregate, Vec<Named>)> {
    // One that can use a hash table is not slowed down by one that cannot.
    let method = |aggregate: &Aggregate| {
        aggregate
            .calls
            .iter()
            .map(|named| named.call.storage())
            .max()
            .unwrap_or_default()
    };
    if method(&kept) != method(&other)
        || !kept
            .keys
            .iter()
            .map(Attribute::expr)
            .eq(other.keys.iter().map(|key| key.expr().inline(below)))
    {
        return None;
    }
    let mut of_calls = Vec::new();
    for named in other.calls {
        match kept.calls.iter().find(|known| known.call == named.call) {
            Some(known) => of_calls.push(Named {
                expr: known.column.expr(),
                column: named.column,
            }),
            None => kept.calls.push(named),
        }
    }
    let (results, renaming) = merge_items(kept.results, &other.results, &of_calls);
    Some((Aggregate { results, ..kept }, renaming))
}
