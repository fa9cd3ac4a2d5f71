//! The short forms of things that only the labs have. Flink's own are in [`Names`].

use crate::base::units::percent;
use crate::data::{DataType, Row, Value};
use crate::engine::wording::and_list;
use crate::flink::graph::{EdgeId, Exchange, JobPlan};
use crate::flink::view::Names;
use crate::labs::load::RoadRow;
use crate::labs::planner::LabPlan;
use crate::protocol::VertexId;

/// A key by which rows are sent along an edge. Empty if the edge goes by no key.
pub fn key_on_edge(plan: &JobPlan, edge: EdgeId, key: &Row) -> String {
    match &plan.graph.edge(edge).exchange {
        Exchange::Custom(types) | Exchange::Hash(types) => {
            Names(plan).values(key.iter().zip(types.iter().copied()))
        }
        _ => String::new(),
    }
}

/// What a row of the road map drops: "50% before totals and 10% at clicks".
pub(super) fn drops(plan: &LabPlan, row: &RoadRow) -> String {
    let mut drops = Vec::new();
    for (&share, place) in row.shares.iter().zip(plan.drop_places()) {
        if share > 0.0 {
            drops.push(format!("{} {}", percent(share), place.name));
        }
    }
    if drops.is_empty() {
        "nothing".into()
    } else {
        and_list(drops)
    }
}

/// A vertex of the user's graph, which the operator at `summary` sums up. That operator's first
/// output column has the type of a vertex.
pub(super) fn graph_vertex(plan: &JobPlan, summary: VertexId, vertex: &Value) -> String {
    let operator = plan.graph.keyed_operator(summary);
    let data_type = operator.map_or(DataType::Null, |operator| operator.output_types()[0]);
    Names(plan).values([(vertex, data_type)])
}
