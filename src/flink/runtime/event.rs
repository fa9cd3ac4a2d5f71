//! The events in a job's queue. Everything that takes time in a real cluster is one of these: a
//! timer, a remote call, or a task becoming free.

use super::intervention::Intervention;
use crate::flink::checkpoint::{Acknowledgement, Barrier};
use crate::flink::failover::{FailoverPhase, Outage};
use crate::flink::network::TaskId;
use crate::protocol::{CheckpointId, Subtask};

#[derive(Clone)]
pub enum JobEvent {
    /// A task may have something to do. Waking one that has nothing is harmless.
    Wake(TaskId),
    /// A source's next row is due, or an operator's timer.
    TimerAlarm(TaskId),
    /// Some of a task's state expires, or its compaction ends. Neither emits a row, so a run need
    /// not wait long for this.
    HousekeepingAlarm(TaskId),

    /// The timer for periodic checkpoints.
    CheckpointDue,
    /// The coordinator's call reaches the sources.
    TriggerCheckpoint(Barrier),
    /// An unaligned checkpoint has been aligned for as long as it may.
    AlignmentTimeout(Barrier),
    CheckpointExpired(CheckpointId),
    /// A task's word that its state is in storage reaches the coordinator.
    Acknowledge(Acknowledgement),
    /// A task's word that it has given a checkpoint up reaches the coordinator.
    Decline(CheckpointId, Subtask),
    /// Word of a completed checkpoint reaches the sinks.
    NotifyComplete(CheckpointId),
    /// Word of an aborted checkpoint reaches the tasks.
    NotifyAborted(CheckpointId),
    /// Paused sources hear that they may read again.
    ReleaseSources(CheckpointId),

    /// The tasks of an outage start again.
    Restart(Outage),
    /// The replacement of a lost JobManager enters its next phase.
    LeaderFailover(FailoverPhase),
    /// The tasks have waited too long for a heartbeat from the JobManager.
    HeartbeatMissed,

    /// One of the scenario's actions.
    Intervene(Intervention),
    /// The seed chooses a fault.
    Chaos,
    /// The run has lasted as long as it was meant to.
    TimeUp,
}

impl JobEvent {
    /// Whether it comes from outside the job: from the user, the seed or the clock of the run.
    pub fn is_external(&self) -> bool {
        matches!(
            self,
            JobEvent::Intervene(_) | JobEvent::Chaos | JobEvent::TimeUp
        )
    }
}
