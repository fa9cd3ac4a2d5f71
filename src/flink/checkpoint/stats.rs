//! One line of the checkpoint history.

use super::Protocol;
use crate::base::units::Bytes;
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Duration, Time};

/// Why a checkpoint is taken. Of several that wait, the last in this order goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckpointTrigger {
    Periodic,
    Requested,
    /// Every task has seen the end of its input, so nothing is left outside it.
    Final,
    Savepoint,
    /// A savepoint at which the job stops, to start again as a policy has planned.
    Reshape,
    /// A savepoint at which the job stops, to start again at this parallelism.
    Rescale(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckpointStatus {
    Pending,
    Completed(Time),
    Aborted(Time, AbortReason),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AbortReason {
    Expired,
    /// This later one completed first.
    Subsumed(CheckpointId),
    /// The task met a later barrier first.
    Declined(Subtask),
    Requested,
    TasksStopped,
    CoordinatorLost,
}

#[derive(Clone, Debug)]
pub struct CheckpointStats {
    pub id: CheckpointId,
    pub occasion: CheckpointTrigger,
    pub protocol: Protocol,
    pub triggered: Time,
    pub outcome: CheckpointStatus,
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
    /// The rows that barriers passed.
    pub overtaken_rows: u64,
    /// How long the sources stood still for it.
    pub halted: Duration,
    /// The rows in the job's channels when it was aborted.
    pub rows_queued: u64,
}

impl CheckpointTrigger {
    pub fn is_savepoint(self) -> bool {
        self >= CheckpointTrigger::Savepoint
    }

    pub fn stops_job(self) -> bool {
        self >= CheckpointTrigger::Reshape
    }

    pub fn noun(self) -> &'static str {
        if self.is_savepoint() {
            "savepoint"
        } else {
            "checkpoint"
        }
    }
}

impl AbortReason {
    /// What became of the checkpoint.
    pub fn verb(self) -> &'static str {
        match self {
            AbortReason::Requested | AbortReason::TasksStopped => "aborted",
            AbortReason::CoordinatorLost => "lost",
            AbortReason::Expired | AbortReason::Subsumed(_) | AbortReason::Declined(_) => {
                self.name()
            }
        }
    }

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
}

impl CheckpointStats {
    pub(super) fn new(
        id: CheckpointId,
        occasion: CheckpointTrigger,
        protocol: Protocol,
        needed: u32,
        now: Time,
    ) -> CheckpointStats {
        let (size, in_flight_size, start_delay, alignment, blocked, halted) = Default::default();
        CheckpointStats {
            id,
            occasion,
            protocol,
            triggered: now,
            outcome: CheckpointStatus::Pending,
            acknowledged: 0,
            needed,
            size,
            in_flight_rows: 0,
            in_flight_size,
            start_delay,
            alignment,
            blocked,
            overtaken_rows: 0,
            rows_queued: 0,
            halted,
        }
    }

    /// When it completed or was given up.
    pub fn ended(&self) -> Option<Time> {
        if let CheckpointStatus::Completed(at) | CheckpointStatus::Aborted(at, _) = self.outcome {
            Some(at)
        } else {
            None
        }
    }
}
