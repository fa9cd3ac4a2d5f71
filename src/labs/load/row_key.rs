//! The key group of a row, for the labs that treat some groups differently from others.

use crate::flink::graph::JobPlan;
use crate::flink::network::Changes;
use crate::flink::state::KeyGroup;
use crate::protocol::VertexId;

/// The key group of each of some rows, which have come to the input `port` of a stateful operator.
pub(super) fn key_groups_of<'a>(
    changes: &'a Changes,
    port: usize,
    vertex: VertexId,
    plan: &'a JobPlan,
) -> impl Iterator<Item = KeyGroup> + 'a {
    let operator = plan
        .graph
        .keyed_operator(vertex)
        .expect("the vertex has a stateful operator");
    let assignment = plan.key_groups(vertex);
    (0..changes.len()).map(move |row| {
        operator
            .layout()
            .key(port, &changes.rows, row, assignment)
            .group()
    })
}
