//! Removes what cannot give a row because its input has none. Adaptive execution does the same with
//! empty stages.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::data::{Batch, Value};
use crate::expr::{Attribute, Expr, Named, types_of};
use crate::plan::{Join, Node, Plan, Side};

pub const RULE: Rule = Rule::spark("PropagateEmptyRelation", rewrite);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EmptyInputEffect {
    /// A join, a grouped aggregate or any other node can give no row.
    JoinEmpty,
    AggregateEmpty,
    PassedOn,
    /// A join gives just its other side's rows.
    JoinSkipped,
    UnionShortened,
}

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (rest, effect) = without_empty_inputs(plan)?;
    if effect != EmptyInputEffect::PassedOn {
        context.because(RewriteReason::Emptied(effect));
    }
    Some(rest.unwrap_or_else(|| no_rows(plan)))
}

pub fn no_rows(plan: &Plan) -> Rc<Plan> {
    let node = Node::Values(Batch::from_rows(types_of(&plan.output), []));
    Rc::new(Plan {
        node,
        inputs: Vec::new(),
        source_name: Some(plan.describe_sources().into()),
        ..plan.clone()
    })
}

fn is_empty(plan: &Plan) -> bool {
    matches!(&plan.node, Node::Empty)
        || matches!(&plan.node, Node::Values(rows) if rows.rows() == 0)
}

/// If an empty input changes this node: what is left of it, which may be nothing, and why.
pub fn without_empty_inputs(plan: &Plan) -> Option<(Option<Rc<Plan>>, EmptyInputEffect)> {
    let left: Vec<Rc<Plan>> = plan
        .inputs
        .iter()
        .filter(|input| !is_empty(input))
        .cloned()
        .collect();
    let never_matches = |condition: &Expr| {
        condition
            .as_literal()
            .is_some_and(|value| !value.cell().is_true())
    };
    match (&plan.node, left.as_slice()) {
        (Node::Join(join), [_, _]) if !join.condition.as_ref().is_some_and(never_matches) => None,
        (Node::Join(join), _) => {
            let is_kept = |side: &Side| {
                join.kind.keeps_unmatched(*side) && !is_empty(&plan.inputs[side.index()])
            };
            match Side::BOTH.into_iter().filter(is_kept).collect::<Vec<_>>()[..] {
                [] => Some((None, EmptyInputEffect::JoinEmpty)),
                [side] => Some((
                    Some(padded(plan, join, &plan.inputs[side.index()])),
                    EmptyInputEffect::JoinSkipped,
                )),
                _ => None,
            }
        }
        _ if left.len() == plan.inputs.len() => None,
        // It gives one row even for no input.
        (Node::Aggregate(aggregate), _) => {
            (!aggregate.keys.is_empty()).then_some((None, EmptyInputEffect::AggregateEmpty))
        }
        (Node::Union, [only]) => Some((
            Some(in_place_of(
                plan,
                only,
                only.output.iter().map(Attribute::expr),
            )),
            EmptyInputEffect::UnionShortened,
        )),
        (Node::Union, [_, ..]) => Some((
            Some(plan.with_inputs(left)),
            EmptyInputEffect::UnionShortened,
        )),
        _ => Some((None, EmptyInputEffect::PassedOn)),
    }
}

fn padded(plan: &Plan, join: &Join, kept: &Rc<Plan>) -> Rc<Plan> {
    let value = |column: &Attribute| match &join.mark {
        _ if kept.output.contains(column) => column.expr(),
        Some(_) => Expr::literal(Value::Bool(false), column.data_type),
        None => Expr::literal(Value::Null, column.data_type),
    };
    in_place_of(plan, kept, plan.output.iter().map(value))
}

/// Gives the columns of `replaced`.
fn in_place_of(replaced: &Plan, input: &Rc<Plan>, exprs: impl Iterator<Item = Expr>) -> Rc<Plan> {
    if input.output == replaced.output {
        return input.clone();
    }
    let items = exprs.zip(&replaced.output).map(|(expr, column)| Named {
        expr,
        column: column.clone(),
    });
    replaced.rebuilt(Node::Project(items.collect()), vec![input.clone()])
}
