//! Moves filters towards the data, so that fewer rows are computed, shuffled and joined.
//!
//! ```text
//! Filter (a.x > 1 AND a.k = b.k)            Join Inner (a.k = b.k)
//! +- Join Inner                             :- Filter (a.x > 1)
//!    :- a                             =>    :  +- a
//!    +- b                                   +- b
//! ```
//!
//! A condition is split into its conjuncts, the parts between ANDs, and each goes as far as it can.
//! The question at every operator is the same: would dropping a row before the operator change any
//! row other than those that the filter was going to drop?
//!
//! - **Catalyst:** `PushDownPredicates`, which is made of `CombineFilters`,
//!   `PushPredicateThroughNonJoin` and `PushPredicateThroughJoin`.
//! - **Does not apply** through a LIMIT, which would then keep other rows, into the padded side of
//!   an outer join, or through a watermark, since rows that WHERE removes still advance event time.
//! - **Order:** `EliminateOuterJoin` runs first, and may make a padded side an ordinary one.

use std::rc::Rc;

use crate::expr::{Attribute, Expr};
use crate::plan::exprs::{is_about, push_condition, renaming};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rewriting::{push_into_sides, try_inline};
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Aggregate, Join, Node, Plan};

pub const RULE: Rule = Rule::new("PushDownPredicates", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Filter(condition) = &plan.node else {
        return None;
    };
    let below = plan.input();
    match &below.node {
        Node::Filter(lower) => Some(below.input().filtered(combine(lower, condition))),
        Node::Project(items) => Some(filter_input(below, vec![try_inline(condition, items)?])),
        Node::Sort(_) | Node::LocalSort(_) | Node::Repartition(_) => {
            Some(filter_input(below, vec![condition.clone()]))
        }
        // A test of the partition keys keeps or drops whole partitions, and so changes no frame.
        Node::Window(window) => push_parts(condition, below, |column| {
            window.partition.contains(&column.expr())
        }),
        // A column that every copy passes on unchanged has the same value in the input.
        Node::Expand(copies) => push_parts(condition, below, |column| {
            let position = column.position_in(&below.output);
            copies
                .iter()
                .all(|copy| copy[position].as_column() == Some(column))
        }),
        Node::Union => Some(push_into_union(condition, below)),
        Node::Aggregate(aggregate) => push_below_aggregate(condition, below, aggregate, context),
        Node::Join(join) => push_into_join(condition, below, join, context),
        _ => None,
    }
}

/// `plan` with a filter on its input.
fn filter_input(plan: &Plan, conditions: Vec<Expr>) -> Rc<Plan> {
    plan.with_input(plan.input().filtered(conditions))
}

/// The conjuncts of two stacked filters. Those of the lower one stay first, since they may guard
/// the others against an error.
fn combine(lower: &Expr, upper: &Expr) -> Vec<Expr> {
    let first = lower.conjuncts();
    let mut second = upper.conjuncts();
    second.retain(|part| !part.is_among(&first));
    [first, second].concat()
}

/// Moves below `plan` the conjuncts whose columns all `may_pass`.
fn push_parts(
    condition: &Expr,
    plan: &Plan,
    may_pass: impl Fn(&Attribute) -> bool,
) -> Option<Rc<Plan>> {
    let (pushed, staying): (Vec<Expr>, Vec<Expr>) = condition
        .conjuncts()
        .into_iter()
        .partition(|part| part.columns().all(&may_pass));
    if pushed.is_empty() {
        return None;
    }
    Some(filter_input(plan, pushed).filtered(staying))
}

/// Each input of a union gets a copy of the filter, in terms of its own columns.
fn push_into_union(condition: &Expr, union: &Plan) -> Rc<Plan> {
    let inputs = union.inputs.iter().map(|input| {
        let own_condition = condition.inline(&renaming(&union.output, &input.output));
        input.filtered(vec![own_condition])
    });
    union.with_inputs(inputs.collect())
}

/// A test of the grouping keys alone keeps or drops whole groups, so it can be made before
/// grouping.
fn push_below_aggregate(
    condition: &Expr,
    plan: &Plan,
    aggregate: &Aggregate,
    context: &mut RuleContext,
) -> Option<Rc<Plan>> {
    // The bounds of a time window are keys too, but it is the aggregate that settles them.
    let reads_window = |test: &Expr| {
        test.columns()
            .any(|column| plan.makes_window_column(column))
    };
    let mut pushed = Vec::new();
    let mut staying = Vec::new();
    for part in condition.conjuncts() {
        match try_inline(&part, &aggregate.results) {
            Some(test) if is_about(&test, &aggregate.keys) && !reads_window(&test) => {
                pushed.push(test)
            }
            _ => staying.push(part),
        }
    }
    let condition = Expr::conjunction(pushed.clone())?;
    context.because(RewriteReason::FilterBelowAggregate { condition });
    Some(filter_input(plan, pushed).filtered(staying))
}

/// A test of one side enters that side, unless the join pads it: the padded rows have to face the
/// test too. For an inner join, a test of both sides becomes part of the join's condition.
fn push_into_join(
    condition: &Expr,
    plan: &Plan,
    join: &Join,
    context: &mut RuleContext,
) -> Option<Rc<Plan>> {
    let mut staying = condition.conjuncts();
    let part_count = staying.len();
    let inputs = push_into_sides(plan, &mut staying, |side| !join.kind.pads(side), context);

    let mut join = join.clone();
    if join.kind.is_inner() {
        let mut conditions = join.conjuncts();
        let own_count = conditions.len();
        for part in staying.extract_if(.., |part| !part.has_part_that_needs_join()) {
            push_condition(&mut conditions, part);
        }
        // The order of the keys decides the hash, and Spark puts the filter's conditions first.
        if context.dialect.is_spark() {
            conditions.rotate_left(own_count);
        }
        join.condition = Expr::conjunction(conditions);
    }
    if staying.len() == part_count {
        return None;
    }
    Some(plan.rebuilt(Node::Join(join), inputs).filtered(staying))
}
