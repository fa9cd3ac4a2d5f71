//! What the pictures of the policies share: their room on the sheet, and their way into the job.

use crate::flink::graph::JobGraph;
use crate::flink::runtime::{Job, TraceEvent};
use crate::labs::LabEvent;
use crate::labs::load::LoadEvent;
use crate::protocol::VertexId;

/// The width that is left for a picture beside its chart.
pub(super) const ROOM: f64 = 500.0;
/// The lines of a table that fit above a caption.
pub(super) const LINES_MAX: usize = 9;

/// What the policies have logged, the latest first.
pub(super) fn load_events(job: &Job) -> impl Iterator<Item = &LoadEvent> {
    job.log()
        .iter()
        .rev()
        .filter_map(|timed| match &timed.event {
            TraceEvent::Extension(LabEvent::Load(event)) => Some(event),
            _ => None,
        })
}

/// Whether a vertex has a stateful operator whose state is shared out by key.
pub(super) fn has_keys(graph: &JobGraph, vertex: VertexId) -> bool {
    graph
        .keyed_operator(vertex)
        .is_some_and(|operator| operator.layout().has_keys())
}

pub(super) fn first_vertex_with_keys(graph: &JobGraph) -> Option<VertexId> {
    graph.ids().find(|&vertex| has_keys(graph, vertex))
}
