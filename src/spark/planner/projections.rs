//! Drops a projection that only changes the order of a scan's columns, where nothing above goes by
//! their order.
//!
//! Spark keeps every other one, since re-planning has to find each logical node in the physical
//! plan.

use std::rc::Rc;

use crate::expr::Named;
use crate::spark::physical::{AggregateInput, Physical, PhysicalOp};

pub fn without_reorderings(node: &Rc<Physical>, order_matters: bool) -> Rc<Physical> {
    let below = match &node.op {
        _ if node.inputs.is_empty() => return node.clone(),
        PhysicalOp::Project(items)
            if only_reorders(node, items)
                && (!order_matters || node.output == node.input().output) =>
        {
            return without_reorderings(node.input(), order_matters).in_place_of(node);
        }
        PhysicalOp::Project(_) | PhysicalOp::TopK { .. } => false,
        PhysicalOp::Aggregate(aggregate) => aggregate
            .calls
            .iter()
            .any(|(_, feed)| *feed == AggregateInput::Accumulators),
        PhysicalOp::Filter(_)
        | PhysicalOp::Join(_)
        | PhysicalOp::Window(_)
        | PhysicalOp::Expand(_) => order_matters,
        _ => true,
    };
    let inputs = node
        .inputs
        .iter()
        .map(|input| without_reorderings(input, below))
        .collect();
    match node.op {
        PhysicalOp::Union { .. } | PhysicalOp::Expand(_) => node.with_inputs(inputs),
        _ => Physical::above(node.op.clone(), inputs, node.origin).in_place_of(node),
    }
}

fn only_reorders(node: &Physical, items: &[Named]) -> bool {
    let input = &node.input().output;
    let is_of_scan = |it: &Physical| {
        matches!(
            it.op,
            PhysicalOp::Scan(_) | PhysicalOp::ColumnarToRow | PhysicalOp::Filter(_)
        )
    };
    items.len() == input.len()
        && node.input().all_nodes().all(|(_, it)| is_of_scan(it))
        && items.iter().all(Named::is_passthrough)
        && input.iter().all(|it| node.output.contains(it))
}
