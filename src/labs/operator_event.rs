//! What the labs' operators tell the job's log about their work, or about one row.

use crate::data::{Row, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::{ExtensionFilterId, OperatorEvent};
use crate::protocol::CheckpointId;
use crate::sim::Duration;

#[derive(Clone, Debug)]
pub enum LabOperatorEvent {
    /// A row has been dropped at this place, to shed load.
    Shed(ExtensionFilterId),
    /// A row belongs to this micro-batch.
    InBatch(i64),
    /// A micro-batch's interval is over, and the batch joins the queue behind this many others.
    BatchCut {
        batch: i64,
        rows: u64,
        behind: u64,
    },
    BatchDone(BatchRun),
    /// One task has run its share of a stage.
    StageRan {
        batch: i64,
        rows: u64,
        /// How often it called the user's function.
        calls: u64,
        /// How many keys timed out.
        timed_out: u64,
    },
    /// An edge has come to a graph summary.
    Edge {
        ends: [Value; 2],
        outcome: EdgeOutcome,
    },
    /// A partition of a graph has sent its summary on, and has forgotten it.
    HandedOver {
        key: Row,
        edges: u64,
    },
    /// A round of label propagation has changed this many labels.
    Round {
        round: i64,
        changed: u64,
    },
    /// A change has come to a lake table.
    Merged(MergeOutcome),
    /// A lake table's writer has written the files of a commit, which readers cannot see yet.
    FilesWritten(Commit),
    /// Readers see a commit, since this checkpoint has completed, or else since the input has
    /// ended.
    Commit(Commit, Option<CheckpointId>),
    /// The rows of a loop in a completed checkpoint, counted since the job last started.
    LoopSaved {
        id: CheckpointId,
        entered: u64,
        exited: u64,
        logged: u64,
    },
}

impl LabOperatorEvent {
    /// The event as what became of a row.
    pub fn into_outcome(self) -> RowOutcome {
        RowOutcome::reported(self.into())
    }
}

impl From<LabOperatorEvent> for OperatorEvent {
    fn from(event: LabOperatorEvent) -> OperatorEvent {
        OperatorEvent::Extension(event)
    }
}

/// How one micro-batch went.
#[derive(Clone, Copy, Debug)]
pub struct BatchRun {
    pub batch: i64,
    /// From the end of its interval to its start: Spark's *scheduling delay*.
    pub delay: Duration,
    /// From its start to its end: Spark's *processing time*.
    pub took: Duration,
    pub is_checkpointed: bool,
}

/// What an edge did to a graph summary.
#[derive(Clone, Debug)]
pub enum EdgeOutcome {
    /// Its ends had these labels, and both components now have the first.
    United([Value; 2]),
    /// Both ends had this label already.
    Within(Value),
    Kept,
    /// It is left out, because kept edges lead from one end to the other by these vertices.
    Excused(Vec<Value>),
}

/// What a change did to its row of a lake table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MergeOutcome {
    Inserted,
    Updated,
    Deleted,
    /// No clause applied. `is_matched` says whether the table had a row for its key.
    Ignored {
        is_matched: bool,
    },
}

/// What one commit to a lake table held, and what it cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Commit {
    pub number: i64,
    pub is_compaction: bool,
    pub changes: u64,
    /// How long the oldest of its changes had been unseen.
    pub staleness: Duration,
    pub files_replaced: u64,
    pub rows_read: u64,
    pub rows_written: u64,
    pub deletes_written: u64,
    /// How many rows a scan of the table reads afterwards.
    pub scan_rows: u64,
    /// How many deletes such a scan has to apply.
    pub scan_deletes: u64,
}
