//! One line of the checkpoint history, with the figures that Flink's web UI shows for it.

use super::barrier::Protocol;
use crate::base::units::Bytes;
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Duration, Time};

/// Why a checkpoint is taken. Of several requests that wait, the last in this order goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckpointTrigger {
    Periodic,
    Requested,
    /// Every task has seen the end of its input, so this checkpoint commits the last rows.
    Final,
    /// A checkpoint that belongs to the user. It is never deleted, and no restart relies on it.
    Savepoint,
    /// A savepoint at which the job stops, to start again in a placement that has been planned.
    Redeploy,
    /// A savepoint at which the job stops, to start again at this parallelism.
    Rescale(u32),
}

impl CheckpointTrigger {
    pub fn is_savepoint(self) -> bool {
        self == CheckpointTrigger::Savepoint || self.stops_job()
    }

    /// Whether it is Flink's stop-with-savepoint.
    pub fn stops_job(self) -> bool {
        matches!(
            self,
            CheckpointTrigger::Redeploy | CheckpointTrigger::Rescale(_)
        )
    }

    /// Whether the job asks for it by itself, so that nobody misses a request that is dropped.
    pub fn is_automatic(self) -> bool {
        matches!(self, CheckpointTrigger::Periodic | CheckpointTrigger::Final)
    }

    pub fn noun(self) -> &'static str {
        if self.is_savepoint() {
            "savepoint"
        } else {
            "checkpoint"
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckpointStatus {
    Pending,
    Completed(Time),
    Aborted(Time, AbortReason),
}

/// Flink's `CheckpointFailureReason`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AbortReason {
    /// It did not complete within the timeout.
    Expired,
    /// This later checkpoint completed first.
    Subsumed(CheckpointId),
    /// This task met a later barrier first.
    Declined(Subtask),
    /// The user cancelled it.
    Requested,
    TasksStopped,
    CoordinatorLost,
}

impl AbortReason {
    /// As the report spells it.
    pub fn name(self) -> &'static str {
        match self {
            AbortReason::Expired => "expired",
            AbortReason::Subsumed(_) => "subsumed",
            AbortReason::Declined(_) => "declined",
            AbortReason::Requested => "cancelled",
            AbortReason::TasksStopped => "tasks-stopped",
            AbortReason::CoordinatorLost => "coordinator-lost",
        }
    }

    /// What became of the checkpoint, for a sentence.
    pub fn verb(self) -> &'static str {
        match self {
            AbortReason::Requested | AbortReason::TasksStopped => "aborted",
            AbortReason::CoordinatorLost => "lost",
            AbortReason::Expired | AbortReason::Subsumed(_) | AbortReason::Declined(_) => {
                self.name()
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct CheckpointStats {
    pub id: CheckpointId,
    pub trigger: CheckpointTrigger,
    pub protocol: Protocol,
    pub triggered: Time,
    pub status: CheckpointStatus,
    /// How many tasks have acknowledged it, and how many have to.
    pub acknowledged: u32,
    pub needed: u32,
    /// Of the state and the rows in flight together.
    pub size: Bytes,
    pub in_flight_rows: u64,
    pub in_flight_size: Bytes,
    /// The longest that a task waited for its first barrier.
    pub start_delay: Duration,
    /// The longest that a task waited between its first barrier and its last.
    pub alignment: Duration,
    /// The longest that a task kept an input blocked.
    pub blocked: Duration,
    /// The rows that its barriers overtook.
    pub overtaken_rows: u64,
    /// How long the sources stood still for it.
    pub halted: Duration,
    /// The rows in the job's channels when it was aborted.
    pub rows_queued: u64,
}

impl CheckpointStats {
    pub(super) fn new(
        id: CheckpointId,
        trigger: CheckpointTrigger,
        protocol: Protocol,
        needed: u32,
        now: Time,
    ) -> CheckpointStats {
        CheckpointStats {
            id,
            trigger,
            protocol,
            triggered: now,
            status: CheckpointStatus::Pending,
            acknowledged: 0,
            needed,
            size: Bytes(0),
            in_flight_rows: 0,
            in_flight_size: Bytes(0),
            start_delay: Duration::ZERO,
            alignment: Duration::ZERO,
            blocked: Duration::ZERO,
            overtaken_rows: 0,
            halted: Duration::ZERO,
            rows_queued: 0,
        }
    }

    /// When it completed or was aborted.
    pub fn ended(&self) -> Option<Time> {
        match self.status {
            CheckpointStatus::Pending => None,
            CheckpointStatus::Completed(at) | CheckpointStatus::Aborted(at, _) => Some(at),
        }
    }
}
