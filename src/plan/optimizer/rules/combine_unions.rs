//! Flattens nested unions into one with many inputs.
//!
//! ```text
//! Union                 Union
//! :- Union              :- a
//! :  :- a         =>    :- b
//! :  +- b               +- c
//! +- c
//! ```
//!
//! UNION without ALL is a DISTINCT above a union. Under an outer DISTINCT the inner ones remove
//! nothing that it would not, so they go too, and a shuffle with each.
//!
//! - **Catalyst:** `CombineUnions`.
//! - **Does not apply** to a UNION inside a UNION ALL, whose duplicates must still be removed.
//! - **Order:** `PushProjectionThroughUnion` first clears the projections between the unions.

use std::rc::Rc;

use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("CombineUnions", rewrite).spark_only();

/// What becomes of duplicate rows above the outermost union.
#[derive(Clone, Copy, PartialEq)]
enum Duplicates {
    Kept,
    Removed,
}

fn rewrite(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    if is_union_distinct(plan) {
        let union = flatten(plan.input(), Duplicates::Removed)?;
        return Some(plan.with_input(union));
    }
    match plan.node {
        Node::Union => flatten(plan, Duplicates::Kept),
        _ => None,
    }
}

/// Whether `plan` is a DISTINCT of all the columns of a union.
fn is_union_distinct(plan: &Plan) -> bool {
    let Node::Aggregate(aggregate) = &plan.node else {
        return false;
    };
    matches!(plan.input().node, Node::Union)
        && aggregate.calls.is_empty()
        && aggregate.keys == plan.input().output
        && aggregate.keys == plan.output
}

fn flatten(union: &Rc<Plan>, duplicates: Duplicates) -> Option<Rc<Plan>> {
    let inputs = leaves(union, duplicates);
    (inputs.len() > union.inputs.len()).then(|| union.with_inputs(inputs))
}

/// The plans at the bottom of a tree of unions, from left to right.
fn leaves(plan: &Rc<Plan>, duplicates: Duplicates) -> Vec<Rc<Plan>> {
    if matches!(plan.node, Node::Union) {
        plan.inputs
            .iter()
            .flat_map(|input| leaves(input, duplicates))
            .collect()
    } else if duplicates == Duplicates::Removed && is_union_distinct(plan) {
        leaves(plan.input(), duplicates)
    } else {
        vec![plan.clone()]
    }
}
