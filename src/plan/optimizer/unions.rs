//! Makes one union of nested ones, and computes a projection in each of its sides.

use std::rc::Rc;

use super::{Rule, RuleContext};
use crate::expr::{Expr, ExprOp, Named, columns_of};
use crate::plan::{Node, Plan};

pub const COMBINE: Rule = Rule::spark("CombineUnions", combine);
pub const PUSH_PROJECTIONS: Rule = Rule::spark("PushProjectionThroughUnion", push_projection);

fn is_distinct(plan: &Plan) -> bool {
    matches!(&plan.node, Node::Aggregate(it) if it.calls.is_empty() && it.keys == plan.input().output && it.keys == plan.output)
}

/// Under a DISTINCT, the unions inside need not remove their own duplicates.
fn sides(plan: &Rc<Plan>, under_distinct: bool) -> Vec<Rc<Plan>> {
    match plan.node {
        Node::Union => plan
            .inputs
            .iter()
            .flat_map(|input| sides(input, under_distinct))
            .collect(),
        _ if under_distinct && is_distinct(plan) && matches!(plan.input().node, Node::Union) => {
            sides(plan.input(), true)
        }
        _ => vec![plan.clone()],
    }
}

fn combine(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    let union = if is_distinct(plan) {
        plan.input()
    } else {
        plan
    };
    let Node::Union = union.node else { return None };
    let sides = sides(union, is_distinct(plan));
    let combined = (sides.len() > union.inputs.len()).then(|| union.with_inputs(sides))?;
    Some(if is_distinct(plan) {
        plan.with_inputs(vec![combined])
    } else {
        combined
    })
}

fn push_projection(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (Node::Project(items), union) = (&plan.node, plan.inputs.first()?) else {
        return None;
    };
    if !matches!(union.node, Node::Union)
        || items
            .iter()
            .any(|item| item.expr.has_part_that_needs_join())
    {
        return None;
    }
    let mut project = |(position, side): (usize, &Rc<Plan>)| {
        let pairs = side.output.iter().zip(&union.output);
        let renaming: Vec<Named> = pairs
            .map(|(own, shared)| Named {
                expr: own.expr(),
                column: shared.clone(),
            })
            .collect();
        let item = |item: &Named| match item.expr.inline(&renaming) {
            expr if position == 0 => Named {
                expr,
                column: item.column.clone(),
            },
            Expr {
                op: ExprOp::Column(own),
                ..
            } if item.is_passthrough() => Named::same(&own),
            expr => context.columns.named(&item.column.name, expr),
        };
        side.then(Node::Project(items.iter().map(item).collect()))
    };
    let inputs = union.inputs.iter().enumerate().map(&mut project).collect();
    Some(Rc::new(Plan {
        inputs,
        output: columns_of(items),
        ..Plan::clone(union)
    }))
}
