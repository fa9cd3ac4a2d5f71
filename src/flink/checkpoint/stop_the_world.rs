//! Stopping the world: halt the sources, let every channel run empty, copy all state, and go on.
//!
//! With nothing in flight, any moment is a consistent cut. The price is that no row is read all the
//! while.

use super::{Barrier, BarrierHandler, Handling, Protocol};
use crate::base::error::Result;
use crate::flink::network::Payload;
use crate::flink::runtime::{CheckpointEvent, Job, JobEvent, cost};
use crate::protocol::CheckpointId;
use crate::sim::Time;

/// The sources stand still, to stop the world or for a savepoint that the job ends with.
#[derive(Clone, Copy)]
pub struct Halt {
    pub barrier: Barrier,
    pub since: Time,
    /// Whether the tasks still wait for the channels to empty.
    pub is_draining: bool,
}

impl Job {
    pub(crate) fn halt_sources(&mut self, barrier: Barrier) {
        if self.coordinator.parts(barrier.id).is_some() {
            let is_draining = barrier.protocol == Protocol::StopTheWorld;
            self.halt = Some(Halt {
                barrier,
                since: self.now(),
                is_draining,
            });
        }
    }

    pub(crate) fn copy_if_drained(&mut self) -> Result<()> {
        let Some(halt) = self.halt.filter(|halt| halt.is_draining) else {
            return Ok(());
        };
        let (now, deployment) = (self.now(), &self.deployment);
        let is_still = deployment.channels.iter().all(|channel| {
            channel
                .unread()
                .all(|(it, _)| matches!(it, Payload::Closed))
        }) && deployment
            .tasks
            .iter()
            .all(|task| task.unread.is_empty() && task.busy_until <= now);
        if !is_still {
            return Ok(());
        }
        let mut has_sent = false;
        for task in self.deployment.running() {
            has_sent |= self.flush_lake_writer(task)?;
            has_sent |= self.flush_combiner(task);
        }
        if has_sent {
            return Ok(());
        }
        self.halt = Some(Halt {
            is_draining: false,
            ..halt
        });
        self.record(CheckpointEvent::Drained {
            id: halt.barrier.id,
            waited: now - halt.since,
        });
        for task in self.deployment.running() {
            // No barrier will come, so there is no input to wait for.
            self.drive_gate(task, None, |_| {
                BarrierHandler::new(0).on_barrier(None, halt.barrier, Handling::Count, now)
            })?;
        }
        Ok(())
    }

    /// The checkpoint is over, one way or the other.
    pub(crate) fn release_sources(&mut self, id: CheckpointId) {
        if let Some(halt) = self.halt.as_mut().filter(|halt| halt.barrier.id == id) {
            halt.is_draining = false;
            self.schedule(self.now() + cost::CALL, JobEvent::Release(id));
        }
    }

    pub(crate) fn on_release(&mut self, id: CheckpointId) {
        if self.halt.is_some_and(|halt| halt.barrier.id == id) {
            let event = self.end_halt();
            event.into_iter().for_each(|event| self.record(event));
            self.wake_all();
        }
    }

    pub(crate) fn end_halt(&mut self) -> Option<CheckpointEvent> {
        let Halt {
            barrier: Barrier { id, .. },
            since,
            ..
        } = self.halt.take()?;
        let halted = self.now() - since;
        self.coordinator.record_mut(id).halted = halted;
        Some(CheckpointEvent::Released { id, halted })
    }
}
