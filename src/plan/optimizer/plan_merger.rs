//! Recognises that two plans compute over the same rows, and builds one plan with the columns of
//! both. The counterpart is Spark's `PlanMerger`.
//!
//! Two reads of one table have different column ids, so the plans cannot simply be compared. The
//! merge starts at the leaves, and carries a renaming upwards that translates the second plan's
//! columns into the first's. Filters and joins must be equal after renaming, because they decide
//! which rows there are. Projections and aggregate calls may differ, and are put side by side.

use std::rc::Rc;

use crate::expr::{Attribute, NamedExpr};
use crate::plan::exprs::{define, renaming};
use crate::plan::{Aggregate, Node, Plan};

/// One thing in the place of two.
pub struct Merged<T> {
    pub both: T,
    /// Maps each column of the second to the column of `both` that holds its values. The columns of
    /// the first keep their ids.
    pub renaming: Vec<NamedExpr>,
}

/// A plan with the columns of both, if the two have the same rows.
pub fn merge(first: &Rc<Plan>, second: &Rc<Plan>) -> Option<Merged<Rc<Plan>>> {
    if matches!(first.node, Node::Project(_)) || matches!(second.node, Node::Project(_)) {
        return merge_projections(first, second);
    }

    let mut inputs = Vec::new();
    let mut below = Vec::new();
    for (first, second) in first.inputs.iter().zip(&second.inputs) {
        let merged = merge(first, second)?;
        inputs.push(merged.both);
        below.extend(merged.renaming);
    }

    let renamed = second.node.map_exprs(&mut |expr| expr.inline(&below));
    if let (Node::Aggregate(first_aggregate), Node::Aggregate(renamed)) = (&first.node, &renamed) {
        let merged = merge_aggregates(first_aggregate, renamed, &below)?;
        return Some(Merged {
            both: first.rebuilt(Node::Aggregate(merged.both), inputs),
            renaming: merged.renaming,
        });
    }
    if !emit_same_rows(&first.node, &renamed) {
        return None;
    }
    let is_leaf = first.inputs.is_empty();
    Some(Merged {
        both: first.with_inputs(inputs),
        renaming: if is_leaf {
            renaming(&second.output, &first.output)
        } else {
            below
        },
    })
}

/// Whether two nodes are known to emit the same rows, given the same inputs.
fn emit_same_rows(first: &Node, second: &Node) -> bool {
    match (first, second) {
        (Node::Range(a), Node::Range(b)) => a == b,
        (Node::Values(a), Node::Values(b)) => a == b,
        (Node::Scan(a, _), Node::Scan(b, _)) => Rc::ptr_eq(a, b),
        (Node::Filter(a), Node::Filter(b)) => a == b,
        (Node::Join(a), Node::Join(b)) => {
            a.kind == b.kind && a.condition == b.condition && a.hints == b.hints && a.mark.is_none()
        }
        _ => false,
    }
}

/// Merges two plans of which at least one is a projection.
fn merge_projections(first: &Rc<Plan>, second: &Rc<Plan>) -> Option<Merged<Rc<Plan>>> {
    let (first_items, first_input) = as_projection(first);
    let (second_items, second_input) = as_projection(second);
    let input = merge(first_input, second_input)?;
    let items = merge_items(first_items, &second_items, &input.renaming);
    Some(Merged {
        both: input.both.then(Node::Project(items.both)),
        renaming: items.renaming,
    })
}

/// The items and the input of a projection. Any other plan counts as a projection of itself.
fn as_projection(plan: &Rc<Plan>) -> (Vec<NamedExpr>, &Rc<Plan>) {
    match &plan.node {
        Node::Project(items) => (items.clone(), plan.input()),
        _ => (
            plan.output.iter().map(NamedExpr::passthrough).collect(),
            plan,
        ),
    }
}

/// Appends to `items` those of `more` that it does not compute yet. `below` renames what they read.
fn merge_items(
    mut items: Vec<NamedExpr>,
    more: &[NamedExpr],
    below: &[NamedExpr],
) -> Merged<Vec<NamedExpr>> {
    let mut renaming = Vec::new();
    for NamedExpr { expr, column } in more {
        let expr = expr.inline(below);
        match items.iter().find(|item| item.expr == expr) {
            Some(same) => renaming.push(define(column, same.column.expr())),
            None => {
                items.push(define(column, expr));
                renaming.push(NamedExpr::passthrough(column));
            }
        }
    }
    Merged {
        both: items,
        renaming,
    }
}

/// Merges aggregates with the same keys. The expressions of `second` have been renamed already, and
/// `below` renames its keys.
fn merge_aggregates(
    first: &Aggregate,
    second: &Aggregate,
    below: &[NamedExpr],
) -> Option<Merged<Aggregate>> {
    // An aggregate that can use a hash table must not be slowed down by one that cannot.
    let storage = |aggregate: &Aggregate| {
        let of_calls = aggregate.calls.iter().map(|named| named.call.storage());
        of_calls.max().unwrap_or_default()
    };
    let first_keys = first.keys.iter().map(Attribute::expr);
    let second_keys = second.keys.iter().map(|key| key.expr().inline(below));
    if storage(first) != storage(second) || !first_keys.eq(second_keys) {
        return None;
    }

    let mut calls = first.calls.clone();
    let mut shared_calls = Vec::new();
    for named in &second.calls {
        match calls.iter().find(|known| known.call == named.call) {
            Some(known) => shared_calls.push(define(&named.column, known.column.expr())),
            None => calls.push(named.clone()),
        }
    }
    let results = merge_items(first.results.clone(), &second.results, &shared_calls);
    Some(Merged {
        both: Aggregate {
            keys: first.keys.clone(),
            calls,
            results: results.both,
        },
        renaming: results.renaming,
    })
}
