//! What happens in a streaming run.

use super::ending::PendingTimer;
use super::intervention::{JobComponent, Slowdown};
use crate::base::units::Bytes;
use crate::data::Row;
use crate::flink::audit::AuditViolation;
use crate::flink::audit::row_trace::RowTrace;
use crate::flink::checkpoint::{Barrier, CheckpointStats, CheckpointTrigger, Refusal};
use crate::flink::connectors::source::Addition;
use crate::flink::extension_types::Routine;
use crate::flink::failover::{Exhausted, FailoverPhase, FailureCause, Recovery};
use crate::flink::operators::event::OperatorEvent;
use crate::flink::time::{EventTime, Window};
use crate::labs::iteration::Deadlock;
use crate::labs::load::LoadEvent;
use crate::protocol::{CheckpointId, Subtask, VertexId};
use crate::sim::Duration;

#[derive(Clone, Debug)]
pub enum TraceEvent {
    Checkpoint(CheckpointEvent),
    Fault(FaultEvent),
    Load(LoadEvent),
    Violated(Box<AuditViolation>),
    /// `progress` is the watermark, or the processing time.
    WindowFired {
        task: Subtask,
        window: Window,
        progress: EventTime,
        rows: u64,
    },
    RowDropped(RowTrace),
    Remarked(Subtask, Box<OperatorEvent>),
    Deadlocked(Deadlock),
    /// A partition has been silent for too long, or a subtask that has none.
    WentIdle {
        task: Subtask,
        partition: Option<usize>,
        timeout: Duration,
    },
    Woke {
        task: Subtask,
        partition: usize,
    },
    /// An interval join let a row go, since its clock has passed `reach`.
    Evicted {
        task: Subtask,
        key: Row,
        time: EventTime,
        reach: EventTime,
    },
    /// State outlived its time to live.
    Expired {
        task: Subtask,
        key: Row,
        others: u64,
    },
    Fed {
        source: VertexId,
        partition: Option<usize>,
        addition: Addition,
    },
    Dragged {
        part: JobComponent,
        drag: Slowdown,
    },
    /// The sources stop reading. The busiest was held up for this share of its time.
    TimeUp {
        is_stated: bool,
        backpressured_percent: u32,
        /// A task that has hardly had a rest.
        bottleneck: Option<Subtask>,
    },
    /// The run ends with the job still up, since nothing more can happen.
    Stopped {
        rows: u64,
    },
    LeftStalled(JobComponent),
    LeftUncommitted(u64),
    /// What a task is left waiting for when the run ends.
    LeftWaiting(PendingTimer),
    /// There have been so many events that routine ones are no longer kept.
    LogThinned,
    /// An action found nothing to act on.
    ActionMissed {
        at_ms: u64,
        why: Miss,
    },
    Finished {
        rows: u64,
        late_rows: u64,
    },
}

#[derive(Clone, Debug)]
pub enum CheckpointEvent {
    Refused {
        occasion: CheckpointTrigger,
        why: Refusal,
    },
    Started {
        barrier: Barrier,
        occasion: CheckpointTrigger,
        offsets: Vec<u64>,
    },
    /// The first barrier reached a task. `rows_ahead` of the slowest other one is `None` if that is
    /// not yet sent.
    InputBlocked {
        task: Subtask,
        id: CheckpointId,
        input: usize,
        awaited: usize,
        rows_ahead: Option<u64>,
    },
    /// The last barrier reached a task that has several inputs.
    Aligned {
        task: Subtask,
        id: CheckpointId,
        waited: Duration,
        rows_held: u64,
        state: Bytes,
        blocking: bool,
    },
    /// A task saved its state at its first barrier, with this many still to come.
    Recording {
        task: Subtask,
        barrier: Barrier,
        input: usize,
        awaited: usize,
    },
    /// The head of a loop saved its state, and logs its back edge until the barrier has come round.
    Logging {
        task: Subtask,
        id: CheckpointId,
    },
    /// A task saved its state early, because its alignment had taken too long.
    Switched {
        task: Subtask,
        barrier: Barrier,
        awaited: usize,
    },
    Overtaken {
        task: Subtask,
        id: CheckpointId,
        input: usize,
        rows: u64,
    },
    InFlightSaved {
        task: Subtask,
        id: CheckpointId,
        rows: u64,
    },
    /// A stopped world has come to rest.
    Drained {
        id: CheckpointId,
        waited: Duration,
    },
    Released {
        id: CheckpointId,
        halted: Duration,
    },
    Completed(Box<CheckpointStats>),
    Aborted(Box<CheckpointStats>),
    /// The run ends without it.
    LeftPending(CheckpointId),
    /// The settings ask for checkpoints, and the job runs in batch mode.
    OffInBatchMode,
    NoticeDoomed,
    NoticeLost(CheckpointId),
    Committed {
        id: Option<CheckpointId>,
        rows: u64,
    },
    Exited {
        tasks: Vec<Subtask>,
        id: CheckpointId,
    },
}

#[derive(Clone, Debug)]
pub enum FaultEvent {
    /// `stopped` is the size of the region, and of the job, if those differ.
    Failed {
        cause: FailureCause,
        stopped: Option<(usize, usize)>,
        rows_in_flight: u64,
        restart_in: Result<Duration, Exhausted>,
    },
    /// `moved` key groups change owner, at the operator where most do. It is `None` if keys move
    /// that have no groups.
    Rescaling {
        from: u32,
        to: u32,
        moved: Option<u32>,
    },
    /// `noticed_in` is `None` without high availability.
    CoordinatorLost {
        noticed_in: Option<Duration>,
    },
    /// The tasks fail, since no heartbeat has come from the lost coordinator.
    HeartbeatMissed {
        rows_in_flight: u64,
    },
    /// A crash hit a task that had already stopped and was waiting for its restart.
    AlreadyDown {
        task: Option<Subtask>,
        restart_in: Duration,
    },
    TakingOver {
        phase: FailoverPhase,
        leader: u32,
        latest: Option<CheckpointId>,
        slots: u32,
    },
    /// For each partition, the offset that it had reached and the one that it goes back to.
    Restored {
        recovery: Recovery,
        noun: &'static str,
        rewinds: Vec<(u64, u64)>,
        stored_rows: u64,
    },
    Chaos {
        number: u32,
        most: u32,
    },
    /// The run is stopped, since its checkpoints would expire for ever.
    GaveUp {
        tries: u32,
        fails_over: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Miss {
    JobOver,
    NoSuchSubtask(Subtask),
    TaskExited(Subtask),
    SourceEnded(VertexId),
    NothingPending,
    /// A checkpoint or a savepoint was asked of a job in batch mode.
    BatchMode(CheckpointTrigger),
    /// It waited at a coordinator that was lost.
    RequestLost(CheckpointTrigger),
}

impl From<CheckpointEvent> for TraceEvent {
    fn from(event: CheckpointEvent) -> TraceEvent {
        TraceEvent::Checkpoint(event)
    }
}

impl From<FaultEvent> for TraceEvent {
    fn from(event: FaultEvent) -> TraceEvent {
        TraceEvent::Fault(event)
    }
}

impl From<LoadEvent> for TraceEvent {
    fn from(event: LoadEvent) -> TraceEvent {
        TraceEvent::Load(event)
    }
}

impl TraceEvent {
    /// Whether a long run has any number of them.
    pub fn is_routine(&self) -> bool {
        use TraceEvent::*;
        match self {
            Checkpoint(event) => !matches!(
                event,
                CheckpointEvent::NoticeLost(_)
                    | CheckpointEvent::Exited { .. }
                    | CheckpointEvent::LeftPending(_)
            ),
            WindowFired { .. }
            | RowDropped(_)
            | Remarked(..)
            | WentIdle { .. }
            | Woke { .. }
            | Expired { .. }
            | Evicted { .. } => true,
            Load(event) => event.is_routine(),
            _ => false,
        }
    }
}
