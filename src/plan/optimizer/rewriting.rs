//! Steps that several rules share. Much of this is in Catalyst's `PredicateHelper` and
//! `AliasHelper`.

use std::rc::Rc;

use super::reason::RewriteReason;
use super::rule::RuleContext;
use crate::base::limits;
use crate::data::Batch;
use crate::expr::{Attribute, Expr, NamedExpr, types_of};
use crate::plan::{JoinHint, Node, Plan, Side};

/// `expr` with the columns of `items` replaced by their definitions, so that it can be evaluated
/// below the operator that computes the items.
///
/// Returns `None` if the result would be unreasonably large, as repeated inlining can double an
/// expression each time, or if it would copy a subquery that is to become a join.
pub fn try_inline(expr: &Expr, items: &[NamedExpr]) -> Option<Expr> {
    let definition_of = |column: &Attribute| items.iter().find(|item| item.column == *column);
    let mut nodes = 0;
    for column in expr.columns() {
        match definition_of(column) {
            Some(item) if item.expr.has_part_that_needs_join() => return None,
            Some(item) => nodes += item.expr.nodes().count() as u64,
            None => nodes += 1,
        }
    }
    if nodes > limits::EXPRESSION_NODES.max {
        return None;
    }
    let inlined = expr.inline(items);
    (inlined.height() <= limits::NESTING.max).then_some(inlined)
}

/// Moves each of `conditions` that reads only one side of `join` into a filter on that side, where
/// `may_enter` allows. Returns the join's new inputs, and leaves the other conditions in the list.
pub fn push_into_sides(
    join: &Plan,
    conditions: &mut Vec<Expr>,
    may_enter: impl Fn(Side) -> bool,
    context: &mut RuleContext,
) -> Vec<Rc<Plan>> {
    let mut inputs = Vec::new();
    for side in Side::BOTH {
        let input = join.side(side);
        let moved: Vec<Expr> = conditions
            .extract_if(.., |part| may_enter(side) && part.reads_only(&input.output))
            .collect();
        if let Some(condition) = Expr::conjunction(moved.clone()) {
            context.because(RewriteReason::FilterBelowJoin {
                condition,
                side: input.describe_sources(),
            });
        }
        inputs.push(input.filtered(moved));
    }
    inputs
}

/// Applies `change` to the condition of a filter or a join. Returns `None` for any other node, and
/// if the condition stays the same.
pub fn rewrite_condition(plan: &Plan, mut change: impl FnMut(&Expr) -> Expr) -> Option<Rc<Plan>> {
    if !matches!(plan.node, Node::Filter(_) | Node::Join(_)) {
        return None;
    }
    let node = plan.node.map_exprs(&mut change);
    (node.exprs() != plan.node.exprs()).then(|| plan.with_node(node))
}

/// Whether `condition` needs columns of both plans, and of no other, so that it can join them.
pub fn connects(condition: &Expr, left: &Plan, right: &Plan) -> bool {
    let is_available = |column| left.output.contains(column) || right.output.contains(column);
    condition.columns().all(is_available)
        && !condition.reads_only(&left.output)
        && !condition.reads_only(&right.output)
}

/// A relation with the columns of `plan` and no rows.
pub fn empty_relation(plan: &Plan) -> Rc<Plan> {
    Rc::new(Plan {
        node: Node::Values(Batch::from_rows(types_of(&plan.output), [])),
        inputs: Vec::new(),
        source_name: Some(plan.describe_sources().into()),
        ..plan.clone()
    })
}

/// The topmost join hint in `plan` that no join or union lies above.
pub fn join_hint_of(plan: &Plan) -> Option<JoinHint> {
    match (&plan.node, plan.inputs.as_slice()) {
        (Node::Hint(hint), _) => Some(*hint),
        (_, [input]) => join_hint_of(input),
        _ => None,
    }
}

/// The input of `plan`, or the input of that if it is a projection.
pub fn input_past_projection(plan: &Plan) -> &Rc<Plan> {
    let input = plan.input();
    match input.node {
        Node::Project(_) => input.input(),
        _ => input,
    }
}

/// `plan` with `new` in the place of its [`input_past_projection`].
pub fn with_input_past_projection(plan: &Plan, new: Rc<Plan>) -> Rc<Plan> {
    let input = plan.input();
    match input.node {
        Node::Project(_) => plan.with_input(input.with_input(new)),
        _ => plan.with_input(new),
    }
}

/// `plan` with its input moved above it. Both must have a single input.
pub fn swap_with_input(plan: &Plan) -> Rc<Plan> {
    let input = plan.input();
    input.with_input(plan.with_input(input.input().clone()))
}
