//! What goes into a job's log. An event holds the figures that explain it, and `view/notes` turns
//! those into sentences.

use super::waiting::PendingTimer;
use crate::data::Row;
use crate::flink::audit::AuditViolation;
use crate::flink::audit::row_trace::RowTrace;
use crate::flink::checkpoint::{CheckpointEvent, CheckpointTrigger};
use crate::flink::connectors::source::Addition;
use crate::flink::extension_types::{ExtensionEvent, Routine};
use crate::flink::failover::FaultEvent;
use crate::flink::operators::OperatorEvent;
use crate::flink::slowdown::{JobComponent, Slowdown};
use crate::flink::time::{EventTime, Window};
use crate::protocol::{Subtask, VertexId};
use crate::sim::Duration;

#[derive(Clone, Debug)]
pub enum TraceEvent {
    Checkpoint(CheckpointEvent),
    Fault(FaultEvent),
    Operator(Subtask, Box<OperatorEvent>),
    Extension(ExtensionEvent),
    /// The audit has found that a guarantee was broken.
    Violated(Box<AuditViolation>),

    /// A window emitted `rows`, because the operator's clock reached `progress`.
    WindowFired {
        task: Subtask,
        window: Window,
        progress: EventTime,
        rows: u64,
    },
    /// A row was too late.
    RowDropped(RowTrace),
    /// An interval join let a row go, because its clock has passed `reach`.
    Evicted {
        task: Subtask,
        key: Row,
        time: EventTime,
        reach: EventTime,
    },
    /// The state of a key, and of some `others`, outlived its time to live.
    Expired {
        task: Subtask,
        key: Row,
        others: u64,
    },
    /// A partition has been silent for too long. With `None`, the subtask has no partition at all.
    WentIdle {
        task: Subtask,
        partition: Option<usize>,
        timeout: Duration,
    },
    /// An idle partition has a row again.
    Woke {
        task: Subtask,
        partition: usize,
    },

    /// The user added something to a partition, or with `None`, to every partition.
    Fed {
        source: VertexId,
        partition: Option<usize>,
        addition: Addition,
    },
    SlowedDown {
        component: JobComponent,
        slowdown: Slowdown,
    },
    /// An action found nothing to act on.
    ActionMissed {
        at_ms: u64,
        why: MissedAction,
    },
    /// There have been so many events that routine ones are no longer kept.
    LogThinned,

    /// The sources stop reading, because the run has lasted long enough.
    TimeUp {
        /// Whether a setting chose that length.
        is_stated: bool,
        /// The greatest share of its time that a source was held up.
        backpressured_percent: u32,
        /// A task that has hardly had a rest.
        bottleneck: Option<Subtask>,
    },
    /// The run ends with this still stalled.
    LeftStalled(JobComponent),
    /// The run ends with this many rows waiting for a commit.
    LeftUncommitted(u64),
    /// The run ends with a task still waiting for its clock.
    LeftWaiting(PendingTimer),
    /// The run ends with the job still up, since nothing more can happen.
    Stopped {
        rows: u64,
    },
    /// The job has handled all its input.
    Finished {
        rows: u64,
        late_rows: u64,
    },
}

/// Why an action had nothing to act on.
#[derive(Clone, Copy, Debug)]
pub enum MissedAction {
    JobOver,
    NoSuchSubtask(Subtask),
    TaskExited(Subtask),
    SourceEnded(VertexId),
    /// There was no checkpoint to abort.
    NothingPending,
    /// A checkpoint or a savepoint was asked of a job in batch mode.
    BatchMode(CheckpointTrigger),
    /// The request was waiting at a JobManager that was lost.
    RequestLost(CheckpointTrigger),
}

impl TraceEvent {
    /// Whether a long run has any number of them.
    pub fn is_routine(&self) -> bool {
        match self {
            TraceEvent::Checkpoint(event) => event.is_routine(),
            TraceEvent::Extension(event) => Routine::is_routine(event),
            TraceEvent::Operator(..)
            | TraceEvent::WindowFired { .. }
            | TraceEvent::RowDropped(_)
            | TraceEvent::Evicted { .. }
            | TraceEvent::Expired { .. }
            | TraceEvent::WentIdle { .. }
            | TraceEvent::Woke { .. } => true,
            _ => false,
        }
    }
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
