//! Drops a projection that only changes the order of a scan's columns, where no operator above
//! depends on that order. Spark's `RemoveRedundantProjects`.
//!
//! Spark keeps every other projection, since re-planning has to find each logical node in the
//! physical plan.

use std::rc::Rc;

use crate::expr::NamedExpr;
use crate::spark::physical::{PhysicalOp, PhysicalPlan};

/// Whether the operators above a node go by the positions of its columns.
#[derive(Clone, Copy, PartialEq)]
enum ColumnOrder {
    Required,
    Free,
}

pub fn remove_reorderings(plan: &Rc<PhysicalPlan>) -> Rc<PhysicalPlan> {
    // The user sees the order of the result's columns.
    rewrite(plan, ColumnOrder::Required)
}

fn rewrite(node: &Rc<PhysicalPlan>, order: ColumnOrder) -> Rc<PhysicalPlan> {
    if node.inputs.is_empty() {
        return node.clone();
    }
    if only_reorders_scan(node)
        && (order == ColumnOrder::Free || node.output == node.input().output)
    {
        return rewrite(node.input(), order).in_place_of(node);
    }
    let input_order = order_of_inputs(&node.op, order);
    let inputs = node
        .inputs
        .iter()
        .map(|input| rewrite(input, input_order))
        .collect();
    match node.op {
        PhysicalOp::Union { .. } | PhysicalOp::Expand(_) => node.with_inputs(inputs),
        // The inputs' columns may have moved, so the output is derived again.
        _ => PhysicalPlan::above(node.op.clone(), inputs, node.origin).in_place_of(node),
    }
}

/// Whether the order of its inputs' columns matters to `op`, given that of its own output.
fn order_of_inputs(op: &PhysicalOp, own_order: ColumnOrder) -> ColumnOrder {
    match op {
        PhysicalOp::Aggregate(aggregate) if aggregate.merges_accumulators() => {
            ColumnOrder::Required
        }
        PhysicalOp::Project(_) | PhysicalOp::TopK { .. } | PhysicalOp::Aggregate(_) => {
            ColumnOrder::Free
        }
        PhysicalOp::Filter(_)
        | PhysicalOp::Join(_)
        | PhysicalOp::Window(_)
        | PhysicalOp::Expand(_) => own_order,
        _ => ColumnOrder::Required,
    }
}

/// Whether `node` is a projection that passes on exactly the columns of a scan, which may be
/// filtered.
fn only_reorders_scan(node: &PhysicalPlan) -> bool {
    let PhysicalOp::Project(items) = &node.op else {
        return false;
    };
    let input = node.input();
    let is_part_of_scan = |node: &PhysicalPlan| {
        matches!(
            node.op,
            PhysicalOp::Scan(_) | PhysicalOp::ColumnarToRow | PhysicalOp::Filter(_)
        )
    };
    items.len() == input.output.len()
        && input.nodes().all(|node| is_part_of_scan(node))
        && items.iter().all(NamedExpr::is_passthrough)
        && input
            .output
            .iter()
            .all(|column| node.output.contains(column))
}
