//! Sees through the aliases of constants, as Catalyst's `FoldablePropagation` does: above
//! `SELECT 5 AS k`, the column `k` is known to be 5.
//!
//! Weir rewrites no plan with this knowledge. It needs it only to tell where Spark would have seen
//! a constant before IN, which changes how Spark treats NULLs there.

use crate::data::{Dialect, Value};
use crate::expr::{Attribute, Expr};
use crate::plan::exprs::constant_value;
use crate::plan::{Aggregate, Node, Plan, Side};

/// The value that `expr` has for every row of `input`, if it reads only aliases of constants.
pub fn value(dialect: Dialect, expr: &Expr, input: &Plan) -> Option<Value> {
    let folded = expr.rewrite(&mut |part| {
        let value = column_value(dialect, part.as_column()?, input)?;
        Some(Expr::literal(value, part.data_type))
    });
    constant_value(dialect, &folded)
}

fn column_value(dialect: Dialect, column: &Attribute, plan: &Plan) -> Option<Value> {
    match &plan.node {
        Node::Project(items) | Node::Aggregate(Aggregate { results: items, .. }) => {
            let item = items.iter().find(|item| item.column == *column)?;
            value(dialect, &item.expr, plan.input())
        }
        // The other inputs of a union have other values.
        Node::Union => None,
        Node::Join(join) => {
            let side = Side::BOTH
                .into_iter()
                .find(|side| plan.side(*side).output.contains(column))?;
            // A padded row has NULL in the place of the constant.
            if join.kind.pads(side) {
                return None;
            }
            column_value(dialect, column, plan.side(side))
        }
        _ => {
            let input = plan
                .inputs
                .iter()
                .find(|input| input.output.contains(column))?;
            column_value(dialect, column, input)
        }
    }
}
