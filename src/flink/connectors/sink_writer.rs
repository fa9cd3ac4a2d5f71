//! One subtask of a sink: Flink's `SinkWriter`, together with its `Committer`.
//!
//! A plain sink shows each row as it comes, and so repeats the rows that are replayed after a
//! crash. A transactional one uses a *two-phase commit*, with the checkpoint as the vote:
//!
//! ```text
//!   open ──barrier──► prepared ──the checkpoint completes──► committed, and visible
//!    │                   │
//!    lost in a crash,    saved in the checkpoint, so a restore commits it
//!    and replayed
//! ```
//!
//! A row is shown only once no restart can replay it. The price is latency: readers see nothing
//! between one checkpoint and the next.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::external::{ExternalSink, Transaction};
use super::part_file::PartFile;
use super::sink::Sink;
use crate::base::error::Result;
use crate::base::limits;
use crate::base::units::Bytes;
use crate::data::{Row, RowKind};
use crate::flink::network::{Change, Changes};
use crate::flink::state::size;
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Log, Time};

/// What a sink's subtask saves in a checkpoint.
#[derive(Serialize, Deserialize)]
pub struct SinkSnapshot {
    /// Oldest first.
    pub prepared: Vec<Transaction>,
    pub open_file: Option<OpenFile>,
}

/// A file in progress, and the rows that it has so far.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenFile {
    pub file: PartFile,
    pub changes: Vec<Change>,
}

impl SinkSnapshot {
    /// The logical size.
    pub fn size(&self) -> Bytes {
        let transactions = self
            .prepared
            .iter()
            .map(|transaction| &transaction.changes[..]);
        let file = self.open_file.iter().map(|open| &open.changes[..]);
        let size_of = |changes: &[Change]| {
            size::HANDLE + changes.iter().map(|change| size::of_row(&change.row)).sum()
        };
        transactions.chain(file).map(size_of).sum()
    }
}

#[derive(Clone)]
pub struct SinkWriter {
    sink: Rc<Sink>,
    subtask: Subtask,
    /// Written, and not yet prepared.
    open: Log<Change>,
    /// The latest of the open rows can be in a file that is not closed, and so cannot be prepared.
    file: Option<PartFile>,
    /// Oldest first.
    prepared: Vec<Transaction>,
    /// Since the task started.
    rows_written: u64,
}

/// Writing and committing.
impl SinkWriter {
    pub fn new(sink: Rc<Sink>, subtask: Subtask) -> SinkWriter {
        SinkWriter {
            sink,
            subtask,
            open: Log::default(),
            file: None,
            prepared: Vec::new(),
            rows_written: 0,
        }
    }

    pub fn write(&mut self, changes: &Changes, table: &mut ExternalSink, now: Time) -> Result<()> {
        self.sink.check_not_null(&changes.rows)?;
        if self.sink.keeps_rows {
            for position in 0..changes.len() {
                self.write_change(changes.change(position), table, now);
            }
        }
        limits::RESULT_ROWS.check((table.changelog().len() + self.open.len()) as u64)
    }

    /// The first phase. Puts the open rows in a transaction for `checkpoint`, but for those of a
    /// file that stays open, and returns what the checkpoint has to save.
    pub fn prepare(&mut self, checkpoint: CheckpointId, now: Time) -> SinkSnapshot {
        self.roll(now);
        let ready = self.open.len() - self.rows_in_progress() as usize;
        if ready > 0 {
            let open = std::mem::take(&mut self.open);
            let changes = Rc::new(open.iter().take(ready).cloned().collect());
            self.prepared.push(Transaction {
                checkpoint,
                changes,
            });
            for change in open.since(ready) {
                self.open.push(change.clone());
            }
        }
        let open_file = self.file.map(|file| OpenFile {
            file,
            changes: self.open.iter().cloned().collect(),
        });
        SinkSnapshot {
            prepared: self.prepared.clone(),
            open_file,
        }
    }

    /// The second phase. Commits what was prepared up to `completed`, and returns how many rows
    /// that shows. So a checkpoint that was aborted, or whose notice was lost, only delays its
    /// rows.
    pub fn commit(&mut self, completed: CheckpointId, table: &mut ExternalSink, now: Time) -> u64 {
        let mut shown = 0;
        for transaction in self
            .prepared
            .extract_if(.., |transaction| transaction.checkpoint <= completed)
        {
            shown += table.commit(self.subtask.index, &transaction, now);
        }
        shown
    }

    /// Without periodic checkpoints, the end of the input commits everything.
    pub fn commit_all(&mut self, table: &mut ExternalSink, now: Time) -> u64 {
        self.close_file();
        let prepared = self.commit(CheckpointId(u32::MAX), table, now);
        let open = std::mem::take(&mut self.open);
        prepared + table.show(self.subtask.index, open.iter().cloned(), now)
    }

    /// Closes the file in progress, so that the next checkpoint commits its rows.
    pub fn close_file(&mut self) {
        self.file = None;
    }

    /// Goes on with a file that a checkpoint found in progress. After a rescale a subtask can
    /// inherit several, and all but the last are then closed.
    pub fn resume(&mut self, open: OpenFile) {
        for change in open.changes {
            self.open.push(change);
        }
        self.rows_written += open.file.rows();
        self.file = Some(open.file);
    }

    fn write_change(&mut self, change: Change, table: &mut ExternalSink, now: Time) {
        if change.kind == RowKind::UpdateBefore && self.sink.skips_update_before {
            return;
        }
        self.rows_written += 1;
        if self.sink.is_transactional {
            self.append_to_file(&change.row, now);
            self.open.push(change);
        } else {
            table.show(self.subtask.index, [change], now);
        }
    }

    fn append_to_file(&mut self, row: &Row, now: Time) {
        self.roll(now);
        if let Some(rolling) = &self.sink.rolling {
            self.file
                .get_or_insert(PartFile::open(now))
                .append(row, rolling, now);
        }
    }

    /// Closes the file in progress if its time has come. Nobody can tell before the next row or
    /// barrier, so this needs no timer.
    fn roll(&mut self, now: Time) {
        if self.file_closes_at().is_some_and(|time| time <= now) {
            self.close_file();
        }
    }
}

/// Looking in.
impl SinkWriter {
    pub fn sink(&self) -> &Sink {
        &self.sink
    }

    pub fn subtask(&self) -> Subtask {
        self.subtask
    }

    pub fn open(&self) -> &Log<Change> {
        &self.open
    }

    pub fn prepared(&self) -> &[Transaction] {
        &self.prepared
    }

    pub fn prepared_rows(&self) -> usize {
        self.prepared
            .iter()
            .map(|transaction| transaction.changes.len())
            .sum()
    }

    /// The rows that it holds, open or prepared.
    pub fn uncommitted_rows(&self) -> u64 {
        (self.open.len() + self.prepared_rows()) as u64
    }

    pub fn rows_written(&self) -> u64 {
        self.rows_written
    }

    /// The rows of the file in progress, which the next checkpoint will not commit.
    pub fn rows_in_progress(&self) -> u64 {
        self.file.map_or(0, PartFile::rows)
    }

    pub fn file_closes_at(&self) -> Option<Time> {
        Some(self.file?.closes_at(self.sink.rolling.as_ref()?.policy))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Value;
    use crate::protocol::VertexId;

    #[test]
    fn rows_show_once_however_often_their_transaction_is_committed() {
        let sink = Rc::new(Sink {
            is_transactional: true,
            keeps_rows: true,
            ..Sink::default()
        });
        let mut writer = SinkWriter::new(
            sink.clone(),
            Subtask {
                vertex: VertexId(1),
                index: 0,
            },
        );
        let mut table = ExternalSink::default();
        let rows = [vec![Value::Int(10)], vec![Value::Int(20)]];
        for (checkpoint, row) in (1..).zip(rows.clone()) {
            let change = Change {
                kind: RowKind::Insert,
                row,
                origin: None,
                is_replay: false,
            };
            writer.write_change(change, &mut table, Time::START);
            writer.prepare(CheckpointId(checkpoint), Time::START);
        }
        assert_eq!(table.changelog().len(), 0);

        let mut restored = writer.clone();
        assert_eq!(writer.commit(CheckpointId(1), &mut table, Time::START), 1);
        assert_eq!(restored.commit(CheckpointId(2), &mut table, Time::START), 1);
        assert_eq!(sink.table(table.changes()), [&rows[0], &rows[1]]);
    }
}
