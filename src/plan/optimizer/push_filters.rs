//! Moves filters towards the data, so that fewer rows are computed, shuffled and joined.
//!
//! A filter never passes a LIMIT, which would then keep other rows, nor a watermark: rows that
//! WHERE removes still move event time on.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext, inlined};
use crate::expr::{Attribute, Expr, Named};
use crate::plan::{Aggregate, Join, Node, Plan, Side};

pub const RULE: Rule = Rule::shared("PushDownPredicates", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Filter(condition) = &plan.node else {
        return None;
    };
    let below = plan.input();
    let under = |condition: Expr| below.with_inputs(vec![below.input().filtered(vec![condition])]);
    match &below.node {
        Node::Filter(first) => {
            let mut parts = first.conjuncts();
            let new: Vec<Expr> = condition
                .conjuncts()
                .into_iter()
                .filter(|part| !part.is_among(&parts))
                .collect();
            parts.extend(new);
            Some(below.input().filtered(parts))
        }
        Node::Project(items) => inlined(condition, items).map(under),
        Node::Sort(_) | Node::LocalSort(_) | Node::Repartition(_) => Some(under(condition.clone())),
        // A test of the partition's keys keeps or drops whole partitions.
        Node::Window(window) => partly(condition, below, |column| {
            window.partition.contains(&column.expr())
        }),
        Node::Expand(copies) => partly(condition, below, |column| {
            copies
                .iter()
                .all(|copy| copy[column.position_in(&below.output)].as_column() == Some(column))
        }),
        Node::Union => {
            let into = |input: &Rc<Plan>| {
                let pairs = input.output.iter().zip(&below.output);
                let renaming: Vec<Named> = pairs
                    .map(|(own, shared)| Named {
                        expr: own.expr(),
                        column: shared.clone(),
                    })
                    .collect();
                input.filtered(vec![condition.inline(&renaming)])
            };
            Some(below.with_inputs(below.inputs.iter().map(into).collect()))
        }
        Node::Aggregate(aggregate) => below_aggregate(condition, below, aggregate, context),
        Node::Join(join) => below_join(condition, below, join, context),
        _ => None,
    }
}

/// Moves below `plan` the parts of the condition whose columns all `pass`.
fn partly(condition: &Expr, plan: &Plan, pass: impl Fn(&Attribute) -> bool) -> Option<Rc<Plan>> {
    let (early, late): (Vec<Expr>, Vec<Expr>) = condition
        .conjuncts()
        .into_iter()
        .partition(|part| part.columns().all(&pass));
    (!early.is_empty()).then(|| {
        plan.with_inputs(vec![plan.input().filtered(early)])
            .filtered(late)
    })
}

/// A test of the keys alone keeps or drops whole groups, so it can be made before grouping.
fn below_aggregate(
    condition: &Expr,
    plan: &Plan,
    aggregate: &Aggregate,
    context: &mut RuleContext,
) -> Option<Rc<Plan>> {
    let (mut early, mut late) = (Vec::new(), Vec::new());
    for part in condition.conjuncts() {
        match inlined(&part, &aggregate.results)
            .filter(|on_input| !on_input.reads_only(&[]) && on_input.reads_only(&aggregate.keys))
            // A row's window is settled by the aggregate itself.
            .filter(|on_input| {
                !on_input
                    .columns()
                    .any(|column| plan.makes_window_column(column))
            }) {
            Some(on_keys) => early.push(on_keys),
            None => late.push(part),
        }
    }
    context.because(RewriteReason::FilterBelowAggregate {
        condition: Expr::conjunction(early.clone())?,
    });
    Some(
        plan.with_inputs(vec![plan.input().filtered(early)])
            .filtered(late),
    )
}

/// A test of one side enters that side, unless the join pads it: padded rows have to face the test
/// too. For an inner join, what reads both sides becomes part of its condition.
fn below_join(
    condition: &Expr,
    plan: &Plan,
    join: &Join,
    context: &mut RuleContext,
) -> Option<Rc<Plan>> {
    let mut rest = condition.conjuncts();
    let parts = rest.len();
    let inputs = into_sides(
        plan,
        &mut rest,
        |side| !join.kind.keeps_unmatched(side.other()),
        context,
    );
    let mut join = join.clone();
    if join.kind.is_inner() {
        let mut all: Vec<Expr> = join.condition.iter().flat_map(Expr::conjuncts).collect();
        let own = all.len();
        for part in rest.extract_if(.., |part| !part.has_part_that_needs_join()) {
            all.extend((!part.is_among(&all)).then_some(part));
        }
        // The order of the keys decides the hash. Spark puts the filter's first.
        if context.dialect.is_spark() {
            all.rotate_left(own);
        }
        join.condition = Expr::conjunction(all);
    }
    (rest.len() < parts).then(|| plan.rebuilt(Node::Join(join), inputs).filtered(rest))
}

/// The join's inputs, with those of `conditions` that read only one side moved into it, where
/// `may_enter` allows.
pub fn into_sides(
    join: &Plan,
    conditions: &mut Vec<Expr>,
    may_enter: impl Fn(Side) -> bool,
    context: &mut RuleContext,
) -> Vec<Rc<Plan>> {
    let enter = |side: Side| {
        let input = &join.inputs[side.index()];
        let moved: Vec<Expr> = conditions
            .extract_if(.., |part| may_enter(side) && part.reads_only(&input.output))
            .collect();
        if let Some(condition) = Expr::conjunction(moved.clone()) {
            context.because(RewriteReason::FilterBelowJoin {
                condition,
                side: input.describe_sources(),
            });
        }
        input.filtered(moved)
    };
    Side::BOTH.map(enter).into()
}
