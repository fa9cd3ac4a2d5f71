//! Sees through the aliases of constants, as Spark's `FoldablePropagation` does: in
//! `SELECT 5 AS k`, `k` is 5.

use crate::data::{Dialect, Value};
use crate::expr::{Attribute, Evaluator, Expr};
use crate::plan::{Aggregate, Node, Plan, Side};

/// The value that `expr` has for every row of `input`, if it reads only aliases of constants.
pub fn value(dialect: Dialect, expr: &Expr, input: &Plan) -> Option<Value> {
    let folded = expr.rewrite(&mut |part| {
        let value = column_value(dialect, part.as_column()?, input)?;
        Some(Expr::literal(value, part.data_type))
    });
    folded
        .is_constant()
        .then(|| Evaluator::constant(dialect, &folded).ok())?
}

fn column_value(dialect: Dialect, column: &Attribute, plan: &Plan) -> Option<Value> {
    let position = plan
        .inputs
        .iter()
        .position(|input| input.output.contains(column));
    match &plan.node {
        Node::Project(items) | Node::Aggregate(Aggregate { results: items, .. }) => value(
            dialect,
            &items.iter().find(|item| item.column == *column)?.expr,
            plan.input(),
        ),
        // The other inputs of a union have other values.
        Node::Union => None,
        // A row that has no match is padded with NULL in the place of the constant.
        Node::Join(join)
            if join
                .kind
                .keeps_unmatched([Side::Right, Side::Left][position?]) =>
        {
            None
        }
        _ => column_value(dialect, column, &plan.inputs[position?]),
    }
}
