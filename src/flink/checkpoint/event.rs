//! The steps of a checkpoint, as they go into the job's log. Each holds the figures that explain
//! it.

use super::barrier::Barrier;
use super::coordinator::CheckpointRefusal;
use super::stats::{CheckpointStats, CheckpointTrigger};
use crate::base::units::Bytes;
use crate::protocol::{CheckpointId, Subtask, VertexId};
use crate::sim::Duration;

#[derive(Clone, Debug)]
pub enum CheckpointEvent {
    /// A checkpoint was due, and did not start.
    Refused {
        trigger: CheckpointTrigger,
        why: CheckpointRefusal,
    },
    /// The sources have been told. `offsets` is how far each partition had been read.
    Started {
        barrier: Barrier,
        trigger: CheckpointTrigger,
        offsets: Vec<u64>,
    },
    /// The first barrier reached a task by `input`, which it has blocked.
    InputBlocked {
        task: Subtask,
        id: CheckpointId,
        input: usize,
        /// The first of the inputs whose barrier is still to come.
        awaited: usize,
        /// The rows ahead of that barrier. `None` if it has not been sent yet.
        rows_ahead: Option<u64>,
    },
    /// The last barrier reached a task that has several inputs.
    Aligned {
        task: Subtask,
        id: CheckpointId,
        waited: Duration,
        /// The rows that had arrived on blocked inputs meanwhile.
        rows_held: u64,
        state: Bytes,
        /// False if the task only counted its barriers.
        blocking: bool,
    },
    /// A task saved its state at its first barrier, with `awaited` more barriers to come.
    Recording {
        task: Subtask,
        barrier: Barrier,
        input: usize,
        awaited: usize,
    },
    /// The head of a loop saved its state, and records its back edge until the barrier comes round.
    RecordingBackEdge {
        task: Subtask,
        id: CheckpointId,
    },
    /// A task saved its state early, because its alignment had taken too long.
    SwitchedToUnaligned {
        task: Subtask,
        barrier: Barrier,
        awaited: usize,
    },
    /// A barrier overtook this many rows on one input.
    Overtaken {
        task: Subtask,
        id: CheckpointId,
        input: usize,
        rows: u64,
    },
    /// A task's snapshot includes this many rows in flight.
    InFlightSaved {
        task: Subtask,
        id: CheckpointId,
        rows: u64,
    },
    /// A world that is being stopped has come to rest.
    Drained {
        id: CheckpointId,
        waited: Duration,
    },
    /// The sources read again, after standing still for `halted`.
    Released {
        id: CheckpointId,
        halted: Duration,
    },
    Completed(Box<CheckpointStats>),
    Aborted(Box<CheckpointStats>),
    /// The run ends with this checkpoint still pending.
    LeftPending(CheckpointId),
    /// The settings ask for checkpoints, and the job runs in batch mode.
    OffInBatchMode,
    /// The user has asked for word of the next completed checkpoint to get lost.
    NoticeWillBeLost,
    /// The sinks were not told that this checkpoint completed.
    NoticeLost(CheckpointId),
    /// A sink showed this many rows. `id` is `None` at the end of a job without checkpoints.
    Committed {
        sink: VertexId,
        id: Option<CheckpointId>,
        rows: u64,
    },
    /// These tasks have finished their input, and this checkpoint holds the result.
    Exited {
        tasks: Vec<Subtask>,
        id: CheckpointId,
    },
}

impl CheckpointEvent {
    /// Whether a long run has any number of them.
    pub fn is_routine(&self) -> bool {
        !matches!(
            self,
            CheckpointEvent::NoticeLost(_)
                | CheckpointEvent::Exited { .. }
                | CheckpointEvent::LeftPending(_)
        )
    }
}
