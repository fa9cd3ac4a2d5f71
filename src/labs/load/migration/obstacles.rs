//! When key groups cannot be moved without changing the job's result.
//!
//! The updates of one key have to stay in order, or a retraction could overtake the row that it
//! retracts. A move sends the key's later updates down other channels than its earlier ones. That
//! is safe only where the move can take everything along that goes by the same keys.

use crate::base::settings::MigrationStrategy;
use crate::flink::graph::{Exchange, JobEdge, JobGraph, JobPlan};
use crate::flink::runtime::{ExecutionGraph, Task};
use crate::flink::state::Ownership;
use crate::labs::load::event::PolicyObstacle;
use crate::labs::load::policies::Policies;
use crate::protocol::{Subtask, VertexId};

/// What stands in the way of giving key groups to a subtask, if anything does.
pub(super) fn find(
    to: Subtask,
    plan: &JobPlan,
    policies: &Policies,
    graph: &ExecutionGraph,
) -> Option<PolicyObstacle> {
    let has_keys = plan
        .graph
        .keyed_operator(to.vertex)
        .is_some_and(|operator| operator.layout().has_keys());
    if !has_keys || !matches!(plan.ownership, Ownership::KeyGroups(_)) {
        return Some(PolicyObstacle::NoKeyGroups);
    }
    if graph.find(to).is_none() {
        return Some(PolicyObstacle::NoSuchSubtask);
    }
    let is_live = policies.strategy != MigrationStrategy::StopAndRestart;
    if is_live && !policies.is_plain {
        return Some(PolicyObstacle::NotPlain);
    }
    // The vertices that are tied to the operator pass on the same keys, so those move with it.
    for tied in plan.graph.tied_to(to.vertex) {
        // Two subtasks of a transactional sink could commit a key's changes in either order.
        let commits_by_subtask = plan
            .graph
            .sink_at(tied)
            .is_some_and(|sink| sink.is_transactional);
        if (is_live && commits_by_subtask) || has_other_ordered_input(tied, to.vertex, &plan.graph)
        {
            return Some(PolicyObstacle::Entangled);
        }
    }
    graph
        .subtasks(to.vertex)
        .iter()
        .any(Task::is_drained)
        .then_some(PolicyObstacle::InputEnded)
}

/// Whether a vertex that is tied to `moved` shows that some updates would not follow the move.
/// Either it gets updates by a forward edge that is no tie, or it is where a second chain of ties
/// begins.
fn has_other_ordered_input(tied: VertexId, moved: VertexId, graph: &JobGraph) -> bool {
    let is_loose = |edge: &JobEdge| {
        edge.has_updates && edge.exchange == Exchange::Forward && !graph.is_tie(edge)
    };
    let is_second_feeder = tied != moved && !graph.edges_to(tied).any(|edge| graph.is_tie(edge));
    is_second_feeder || graph.edges_to(tied).any(is_loose)
}
