//! The steps of a failure and a recovery, as they go into the job's log.

use super::outage::{FailoverPhase, FailureCause, Recovery};
use super::restart_strategy::RestartsExhausted;
use crate::flink::checkpoint::CheckpointTrigger;
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::Duration;

#[derive(Clone, Debug)]
pub enum FaultEvent {
    Failed {
        cause: FailureCause,
        /// How many tasks stop, and how many the job has, if only a region restarts.
        stopped: Option<(usize, usize)>,
        /// The rows that are lost with their channels.
        rows_in_flight: u64,
        restart_in: Result<Duration, RestartsExhausted>,
    },
    /// A crash hit a task that had already stopped, and was waiting for its restart.
    AlreadyDown {
        task: Option<Subtask>,
        restart_in: Duration,
    },
    Rescaling {
        from: u32,
        to: u32,
        /// How many key groups change owner, at the operator where most do. `None` if keys move
        /// that are not owned by group.
        moved: Option<u32>,
    },
    Restored {
        recovery: Recovery,
        /// Why the restored checkpoint was taken, which says whether it is a savepoint.
        trigger: Option<CheckpointTrigger>,
        /// By source, and then by partition.
        rewinds: Vec<Rewind>,
        /// The rows in flight that the checkpoint held.
        stored_rows: u64,
    },
    /// `noticed_in` is `None` without high availability, when nothing ever notices.
    CoordinatorLost { noticed_in: Option<Duration> },
    /// The tasks fail, since no heartbeat has come from the lost JobManager.
    HeartbeatMissed { rows_in_flight: u64 },
    /// The replacement of the JobManager has entered a new phase.
    TakingOver {
        phase: FailoverPhase,
        leader: u32,
        latest: Option<CheckpointId>,
        slots: u32,
    },
    /// The seed injects its fault with this number, out of `most`.
    Chaos { number: u32, most: u32 },
    /// The run is stopped, since its checkpoints would expire for ever.
    GaveUp { tries: u32, fails_over: bool },
}

/// A partition goes back from the offset that it had reached to that of the checkpoint.
#[derive(Clone, Copy, Debug)]
pub struct Rewind {
    pub from: u64,
    pub to: u64,
}
