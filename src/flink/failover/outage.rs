//! A time in which tasks are down: why, which ones, and how it ended.

use std::rc::Rc;

use crate::protocol::{CheckpointId, Subtask};
use crate::sim::Time;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureCause {
    Crash(Subtask),
    /// This many checkpoints in a row expired, which is more than are tolerated.
    Expiries(u32),
    /// The savepoint at which the job was stopping expired.
    StopFailed(CheckpointId),
    Rescale,
    CoordinatorLost,
}

impl FailureCause {
    /// Whether the restart strategy brings the tasks back. If not, the job is deployed anew.
    pub fn is_failover(self) -> bool {
        matches!(
            self,
            FailureCause::Crash(_) | FailureCause::Expiries(_) | FailureCause::StopFailed(_)
        )
    }

    /// As the report spells it.
    pub fn name(self) -> &'static str {
        match self {
            FailureCause::Crash(_) => "crash",
            FailureCause::Expiries(_) | FailureCause::StopFailed(_) => "checkpoint-expired",
            FailureCause::Rescale => "rescale",
            FailureCause::CoordinatorLost => "coordinator-lost",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Outage {
    pub since: Time,
    pub cause: FailureCause,
    /// The tasks that are down. `None` stands for the whole job.
    pub region: Option<Rc<[Subtask]>>,
}

impl Outage {
    pub fn includes(&self, task: Subtask) -> bool {
        self.region
            .as_ref()
            .is_none_or(|region| region.contains(&task))
    }
}

/// The end of an outage.
#[derive(Clone, Debug)]
pub struct Recovery {
    pub outage: Outage,
    pub at: Time,
    /// `None` if no checkpoint had completed, so that the job started from the beginning.
    pub checkpoint: Option<CheckpointId>,
    pub parallelism: u32,
}

/// The phases of replacing a lost JobManager, in the order in which they follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FailoverPhase {
    /// ZooKeeper has not yet given the leader up. No checkpoint is taken, and the tasks run on
    /// until they miss the leader's heartbeat.
    Unnoticed,
    Electing,
    /// The new leader follows the pointers to the job graph and the latest checkpoint.
    Reading,
    RequestingSlots,
    Deploying,
}
