//! One task's record of the checkpoint that it is taking: Flink's `SubtaskCheckpointCoordinator`.
//!
//! A snapshot is taken in two moments. First the task copies its state, which is quick. The
//! snapshot then stays open for as long as the task records rows in flight, and is finished at the
//! last barrier. For an aligned checkpoint the two moments are the same.

use super::barrier_handler::{Alignment, BarrierHandler, Handling};
use super::snapshot::{InFlightRows, SubtaskState};
use super::storage::Acknowledgement;
use crate::base::units::Bytes;
use crate::protocol::CheckpointId;
use crate::sim::{Duration, Time};

#[derive(Clone)]
pub struct SubtaskCheckpointer {
    handler: BarrierHandler,
    /// As in Flink, barriers stay aligned at a task that has a forward or a broadcast input. Rows
    /// saved from such an input could not be dealt out again after a rescale.
    allows_unaligned: bool,
    open: Option<OpenSnapshot>,
    /// The latest checkpoint that the task has copied its state for, and the size of that.
    latest: Option<(CheckpointId, Bytes)>,
}

/// A snapshot whose state has been copied, and to which rows in flight can still be added.
#[derive(Clone)]
struct OpenSnapshot {
    id: CheckpointId,
    state: SubtaskState,
    in_flight: Vec<InFlightRows>,
    blocked: Duration,
    overtaken_rows: u64,
}

impl SubtaskCheckpointer {
    pub fn new(handler: BarrierHandler, allows_unaligned: bool) -> SubtaskCheckpointer {
        SubtaskCheckpointer {
            handler,
            allows_unaligned,
            open: None,
            latest: None,
        }
    }

    pub fn handler(&self) -> &BarrierHandler {
        &self.handler
    }

    pub fn handler_mut(&mut self) -> &mut BarrierHandler {
        &mut self.handler
    }

    pub fn allows_unaligned(&self) -> bool {
        self.allows_unaligned
    }

    /// The latest checkpoint that the task has copied its state for, and the size of that.
    pub fn latest_snapshot(&self) -> Option<(CheckpointId, Bytes)> {
        self.latest
    }

    /// The rows that have been recorded so far. `None` if no snapshot is open.
    pub fn recorded_rows(&self) -> Option<&[InFlightRows]> {
        self.open.as_ref().map(|open| &open.in_flight[..])
    }

    /// Opens a snapshot with the state that the task has just copied.
    pub fn open(&mut self, alignment: &Alignment, state: SubtaskState, now: Time) {
        let id = alignment.barrier.id;
        let blocked = match alignment.handling {
            Handling::Block => now - alignment.began,
            Handling::Count | Handling::Record => Duration::ZERO,
        };
        self.latest = Some((id, state.size()));
        self.open = Some(OpenSnapshot {
            id,
            state,
            in_flight: Vec::new(),
            blocked,
            overtaken_rows: 0,
        });
    }

    /// Adds rows in flight to the open snapshot, if there is one.
    pub fn record(&mut self, rows: InFlightRows) {
        if let Some(open) = &mut self.open {
            open.in_flight.push(rows);
        }
    }

    /// Counts rows that a barrier has overtaken. Returns the checkpoint, if a snapshot is open.
    pub fn count_overtaken(&mut self, rows: u64) -> Option<CheckpointId> {
        let open = self.open.as_mut()?;
        open.overtaken_rows += rows;
        Some(open.id)
    }

    /// Closes the snapshot, and returns what to write to storage.
    pub fn finish(&mut self, alignment: &Alignment, now: Time) -> Acknowledgement {
        let open = self
            .open
            .take()
            .expect("a snapshot is taken before it is finished");
        let id = alignment.barrier.id;
        let state = open.state.with_in_flight(&open.in_flight);
        self.latest = Some((id, state.size()));
        Acknowledgement {
            id,
            state,
            first_barrier: alignment.began,
            alignment: now - alignment.began,
            blocked: open.blocked,
            overtaken_rows: open.overtaken_rows,
        }
    }

    /// Throws away the open snapshot, whose checkpoint has been declined.
    pub fn discard(&mut self) {
        self.open = None;
    }
}
