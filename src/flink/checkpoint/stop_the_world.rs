//! Stopping the world: pause the sources, let every channel run empty, copy all state, and go on.
//!
//! With nothing in flight, any moment is a consistent cut, so this protocol needs no barriers. The
//! price is that no row is read all the while. Flink does not offer it. It is here as the simple
//! answer that barriers improve on.
//!
//! The sources also pause for a savepoint at which the job stops. That one does use barriers.

use super::barrier::{Barrier, Protocol};
use super::event::CheckpointEvent;
use crate::base::error::Result;
use crate::flink::network::Payload;
use crate::flink::runtime::{Cluster, ExecutionGraph, Task};
use crate::protocol::CheckpointId;
use crate::sim::Time;

/// The sources stand still until a checkpoint is over.
#[derive(Clone, Copy)]
pub struct SourcePause {
    barrier: Barrier,
    since: Time,
    /// Whether the tasks still wait for the channels to empty.
    is_draining: bool,
}

impl SourcePause {
    pub(super) fn new(barrier: Barrier, now: Time) -> SourcePause {
        SourcePause {
            barrier,
            since: now,
            is_draining: barrier.protocol == Protocol::StopTheWorld,
        }
    }

    pub fn checkpoint(&self) -> CheckpointId {
        self.barrier.id
    }

    pub fn since(&self) -> Time {
        self.since
    }

    /// The checkpoint is over, so there is no more point in waiting for the channels.
    pub(super) fn stop_draining(&mut self) {
        self.is_draining = false;
    }

    /// Has every task copy its state, if the job has come to rest.
    pub(super) fn snapshot_if_drained(&mut self, cluster: &mut Cluster<'_>) -> Result<()> {
        let now = cluster.now();
        if !self.is_draining || !have_all_rows_settled(cluster.graph, now) {
            return Ok(());
        }

        // What operators hold back for a barrier is in no snapshot, so it has to drain as well.
        let mut has_sent = false;
        for task in cluster.graph.running() {
            has_sent |= cluster.stream_task(task).flush_before_barrier()?;
        }
        if has_sent {
            return Ok(());
        }

        self.is_draining = false;
        cluster.env.record(CheckpointEvent::Drained {
            id: self.barrier.id,
            waited: now - self.since,
        });
        for task in cluster.graph.running() {
            cluster
                .barriers(task)
                .snapshot_without_barriers(self.barrier)?;
        }
        Ok(())
    }
}

fn have_all_rows_settled(graph: &ExecutionGraph, now: Time) -> bool {
    let mut payloads = graph
        .network()
        .channels()
        .iter()
        .flat_map(|channel| channel.payloads());
    let is_resting =
        |task: &Task| task.mailbox().is_empty() && task.work_clock().busy_until() <= now;
    payloads.all(|payload| matches!(payload, Payload::EndOfPartition))
        && graph.tasks().iter().all(is_resting)
}
