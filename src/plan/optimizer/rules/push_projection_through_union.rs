//! Computes a projection in each input of a union, where it can merge with the projections there.
//!
//! ```text
//! Project [x + 1]             Union
//! +- Union                    :- Project [a.x + 1]
//!    :- a               =>    :  +- a
//!    +- b                     +- Project [b.x + 1]
//!                                +- b
//! ```
//!
//! - **Catalyst:** `PushProjectionThroughUnion`.
//! - **Does not apply** to a projection with a subquery that is to become a join, since each input
//!   would need that join. A UNION without ALL has its DISTINCT in between, which nothing passes.
//! - **Order:** it repeats with `CollapseProject` and `CombineUnions`, for which it clears the way.

use std::rc::Rc;

use crate::expr::{NamedExpr, columns_of};
use crate::plan::exprs::{inline_into, renaming};
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("PushProjectionThroughUnion", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Project(items) = &plan.node else {
        return None;
    };
    let union = plan.input();
    let has_subquery = items
        .iter()
        .any(|item| item.expr.has_part_that_needs_join());
    if !matches!(union.node, Node::Union) || has_subquery {
        return None;
    }

    let mut inputs = Vec::new();
    for (position, input) in union.inputs.iter().enumerate() {
        let mut own_items = inline_into(items, &renaming(&union.output, &input.output));
        // The first input takes over the projection's column ids, so the others need their own.
        if position > 0 {
            for (own, original) in own_items.iter_mut().zip(items) {
                *own = match own.expr.as_column() {
                    Some(column) if original.is_passthrough() => NamedExpr::passthrough(column),
                    _ => context
                        .columns
                        .named(&original.column.name, own.expr.clone()),
                };
            }
        }
        inputs.push(input.then(Node::Project(own_items)));
    }
    Some(Rc::new(Plan {
        inputs,
        output: columns_of(items),
        ..Plan::clone(union)
    }))
}
