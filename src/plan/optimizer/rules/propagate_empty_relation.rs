//! Removes what cannot emit a row because its input has none. Emptiness spreads upwards, one
//! operator in each pass.
//!
//! ```text
//! Join Inner
//! :- a                             =>    LocalRelation <empty>
//! +- LocalRelation <empty>
//! ```
//!
//! An outer join with an empty padded side becomes a projection that adds NULLs, and a union loses
//! its empty inputs.
//!
//! - **Catalyst:** `PropagateEmptyRelation`. Adaptive execution does the same with stages that turn
//!   out empty, as `AQEPropagateEmptyRelation`.
//! - **Does not apply** to an aggregate without GROUP BY, which emits one row even for no input.
//! - **Order:** it follows `PruneFilters`, `EliminateLimits` and `ConvertToLocalRelation`, which
//!   make empty relations.

use std::rc::Rc;

use crate::data::Value;
use crate::expr::{Attribute, Expr};
use crate::plan::exprs::{define, is_false_or_null, null};
use crate::plan::optimizer::reason::{EmptyInputEffect, RewriteReason};
use crate::plan::optimizer::rewriting::empty_relation;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Join, Node, Plan, Side};

pub const RULE: Rule = Rule::new("PropagateEmptyRelation", rewrite).spark_only();

/// What is left of an operator, which is `None` if it can emit no row, and why.
type Remainder = (Option<Rc<Plan>>, EmptyInputEffect);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (remainder, effect) = without_empty_inputs(plan)?;
    if effect != EmptyInputEffect::PassedOn {
        context.because(RewriteReason::Emptied(effect));
    }
    Some(remainder.unwrap_or_else(|| empty_relation(plan)))
}

/// What is left of `plan`, if an empty input changes it.
pub fn without_empty_inputs(plan: &Plan) -> Option<Remainder> {
    let has_empty_input = plan.inputs.iter().any(|input| is_empty(input));
    match &plan.node {
        Node::Join(join) => {
            let never_matches = join.condition.as_ref().is_some_and(is_false_or_null);
            if has_empty_input || never_matches {
                join_without_matches(plan, join)
            } else {
                None
            }
        }
        _ if !has_empty_input => None,
        Node::Aggregate(aggregate) if aggregate.keys.is_empty() => None,
        Node::Aggregate(_) => Some((None, EmptyInputEffect::AggregateEmpty)),
        Node::Union => Some(union_without_empty_inputs(plan)),
        _ => Some((None, EmptyInputEffect::PassedOn)),
    }
}

fn is_empty(plan: &Plan) -> bool {
    match &plan.node {
        Node::Empty => true,
        Node::Values(rows) => rows.rows() == 0,
        _ => false,
    }
}

/// A join in which nothing matches emits only the unmatched rows that its kind keeps.
fn join_without_matches(plan: &Plan, join: &Join) -> Option<Remainder> {
    let emits = |side: Side| join.kind.keeps_unmatched(side) && !is_empty(plan.side(side));
    let kept = match (emits(Side::Left), emits(Side::Right)) {
        (false, false) => return Some((None, EmptyInputEffect::JoinEmpty)),
        (true, false) => plan.left(),
        (false, true) => plan.right(),
        (true, true) => return None,
    };
    let values = plan.output.iter().map(|column| {
        if kept.output.contains(column) {
            column.expr()
        } else if join.mark.is_some() {
            // An existence join answers FALSE where an outer join pads.
            Expr::literal(Value::Bool(false), column.data_type)
        } else {
            null(column.data_type)
        }
    });
    Some((
        Some(projection_in_place_of(plan, kept, values)),
        EmptyInputEffect::JoinSkipped,
    ))
}

fn union_without_empty_inputs(plan: &Plan) -> Remainder {
    let mut inputs = plan.inputs.clone();
    inputs.retain(|input| !is_empty(input));
    let shortened = match inputs.as_slice() {
        [] => return (None, EmptyInputEffect::PassedOn),
        [only] => projection_in_place_of(plan, only, only.output.iter().map(Attribute::expr)),
        _ => plan.with_inputs(inputs),
    };
    (Some(shortened), EmptyInputEffect::UnionShortened)
}

/// Emits `values`, computed over `input`, as the columns of `replaced`.
fn projection_in_place_of(
    replaced: &Plan,
    input: &Rc<Plan>,
    values: impl Iterator<Item = Expr>,
) -> Rc<Plan> {
    if input.output == replaced.output {
        return input.clone();
    }
    let items = replaced
        .output
        .iter()
        .zip(values)
        .map(|(column, value)| define(column, value));
    replaced.rebuilt(Node::Project(items.collect()), vec![input.clone()])
}
