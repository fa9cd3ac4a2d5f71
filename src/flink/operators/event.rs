//! What a box, or a state backend, has to say of its own work.

use crate::data::{Row, Value};
use crate::flink::state::FileName;
use crate::flink::time::{EventTime, Window};
use crate::plan::dataflow::Cadence;
use crate::plan::program::Block;
use crate::protocol::CheckpointId;
use crate::sim::Duration;

#[derive(Clone, Debug)]
pub enum OperatorEvent {
    Pane(Box<Pane>),
    /// A block of a program has run.
    Ran {
        key: Row,
        block: Block,

        emitted: u64,
    },
    /// These three are only what becomes of one row.
    InBatch(i64),
    Folded {
        rows: u64,
    },
    Merged(MergeOutcome),
    /// A batch's interval is over, and it joins the queue behind so many others.
    BatchCut {
        batch: i64,
        rows: u64,
        behind: u64,
    },
    BatchDone(BatchRun),
    /// One task's share of a stage.
    StageRan {
        batch: i64,
        rows: u64,
        calls: u64,
        timed_out: u64,
    },
    Flushed {
        file: FileName,
        entries: u64,
        is_full: bool,
    },
    Compacted {
        file: FileName,
        files: u64,
        before: u64,
        after: u64,
    },
    /// What a completed checkpoint did to one task's files in storage.
    Stored {
        id: CheckpointId,
        uploaded: Vec<FileName>,
        shared: Vec<FileName>,
        deleted: Vec<FileName>,
    },
    Edge {
        ends: [Value; 2],
        outcome: EdgeOutcome,
    },
    /// A partition has sent its summary on, and forgotten it.
    HandedOver {
        key: Row,
        edges: u64,
    },
    Round {
        round: i64,
        changed: u64,
    },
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

#[derive(Clone, Debug)]
pub struct Pane {
    pub key: Row,
    pub window: Option<Window>,
    pub timing: Timing,
    /// `None` if the watermark or the window's closing gave it.
    pub cadence: Option<Cadence>,
    pub progress: EventTime,
    /// Each as the operator emits it.
    pub retracted: Vec<Row>,
    pub given: Vec<Row>,
    /// The rows that it sums up, and the entries of state that those took.
    pub rows: u64,
    pub entries: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    Early,
    OnTime,
    Late,
}

#[derive(Clone, Copy, Debug)]
pub struct BatchRun {
    pub batch: i64,
    /// From the end of its interval to its start, and from there to its end.
    pub delay: Duration,
    pub took: Duration,
    pub is_checkpointed: bool,
}

#[derive(Clone, Debug)]
pub enum EdgeOutcome {
    /// Its ends had these labels, and both components now have the first.
    United([Value; 2]),
    /// Both had this one already.
    Within(Value),
    Kept,
    /// Kept edges lead from one end to the other by these vertices.
    Excused(Vec<Value>),
}

/// What a change did to its row of a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MergeOutcome {
    Inserted,
    Updated,
    Deleted,
    Ignored { is_matched: bool },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Commit {
    pub number: i64,
    pub is_compaction: bool,
    pub changes: u64,
    /// How long the oldest of those had been unseen.
    pub staleness: Duration,
    pub files_replaced: u64,
    pub rows_read: u64,
    pub rows_written: u64,
    pub deletes_written: u64,
    /// What a scan of the table reads afterwards.
    pub scan_rows: u64,
    pub scan_deletes: u64,
}

impl Timing {
    pub fn name(self) -> &'static str {
        match self {
            Timing::Early => "early",
            Timing::OnTime => "on time",
            Timing::Late => "late",
        }
    }
}
