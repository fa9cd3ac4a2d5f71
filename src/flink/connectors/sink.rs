//! Sinks, and the outside world that they write to.
//!
//! A crash rolls back everything inside the job and nothing outside it. So a plain sink repeats the
//! rows that are replayed. A transactional one commits in two phases: it *prepares* its open rows
//! at a barrier, as part of the checkpoint, and *commits* them only once that checkpoint is
//! complete and can never be replayed.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::part_file::{PartFile, Rolling};
use crate::base::error::{Class, Result};
use crate::base::small_map::SmallMap;
use crate::data::{Batch, Row, RowKind, Value};
use crate::flink::network::Change;
use crate::protocol::CheckpointId;
use crate::sim::{Duration, Log, Time, Trace};

/// What kind of table a job writes to.
#[derive(Default)]
pub struct Sink {
    pub is_transactional: bool,
    /// Set if a checkpoint does not close the file that it writes.
    pub rolling: Option<Rolling>,
    /// The positions of the key by which a row replaces another. A replay then writes the same rows
    /// again, harmlessly.
    pub upsert_key: Option<Vec<usize>>,
    /// Whether the `+U` that is sure to follow makes a `-U` needless.
    pub skips_update_before: bool,
    /// The columns that take no NULL, by position and name.
    pub required: Vec<(usize, String)>,
    /// False for a `blackhole`.
    pub keeps_rows: bool,
    /// What each row costs it, besides the usual.
    pub row_time: Duration,
}

impl Sink {
    pub fn kind(&self) -> &'static str {
        match (self.is_transactional, &self.upsert_key) {
            _ if !self.keeps_rows => "blackhole",
            (true, Some(_)) => "transactional upsert",
            (true, None) => "transactional",
            (false, Some(_)) => "upsert",
            (false, None) => "plain",
        }
    }

    pub fn check(&self, rows: &Batch) -> Result<()> {
        let broken = self
            .required
            .iter()
            .find(|(at, _)| rows.columns()[*at].cells().any(|cell| cell.is_null()));
        let failure = |(_, name): &(usize, String)| {
            Class::WeirJobFailed.error(format!(
                "The sink's column `{name}` is NOT NULL or part of its key, and a row has NULL in \
                 it."
            ))
        };
        broken.map(failure).map_or(Ok(()), Err)
    }

    /// The table that these changes leave, in order of arrival.
    pub fn table<'a>(&self, changes: impl Iterator<Item = &'a Change>) -> Vec<&'a Row> {
        let mut rows: Vec<Option<&Row>> = Vec::new();
        let mut places: BTreeMap<Vec<&Value>, Vec<usize>> = BTreeMap::new();
        for Change { kind, row, .. } in changes {
            let identity = self.upsert_key.as_ref().map_or_else(
                || row.iter().collect(),
                |key| key.iter().map(|&at| &row[at]).collect(),
            );
            let places = places.entry(identity).or_default();
            match (kind.adds(), places.last()) {
                (true, Some(&place)) if self.upsert_key.is_some() => rows[place] = Some(row),
                (true, _) => {
                    places.push(rows.len());
                    rows.push(Some(row));
                }
                (false, _) => places
                    .pop()
                    .into_iter()
                    .for_each(|place| rows[place] = None),
            }
        }
        rows.into_iter().flatten().collect()
    }
}

/// What readers of the sink's table have been shown. It only grows.
#[derive(Clone, Default)]
pub struct ExternalSink {
    pub changelog: Trace<Change>,
    /// For each change, the subtask of the sink that it came from.
    pub writers: Log<u32>,
    /// By that subtask.
    accounts: SmallMap<u32, Account>,
}

#[derive(Clone, Copy, Default)]
struct Account {
    rows_shown: u64,
    /// Lets a transaction be committed twice with no effect, which a restore relies on.
    last_committed: Option<CheckpointId>,
}

impl ExternalSink {
    fn show(&mut self, writer: u32, changes: impl IntoIterator<Item = Change>, now: Time) -> u64 {
        let before = self.changelog.len();
        for change in changes {
            self.changelog.record(now, change);
            self.writers.push(writer);
        }
        let shown = (self.changelog.len() - before) as u64;
        self.accounts.get_or(writer, Account::default).rows_shown += shown;
        shown
    }

    /// Gives the number of rows newly shown. A writer's transactions have to come oldest first.
    pub fn commit(&mut self, writer: u32, transaction: &Transaction, now: Time) -> u64 {
        let last = &mut self
            .accounts
            .get_or(writer, Account::default)
            .last_committed;
        if *last >= Some(transaction.checkpoint) {
            return 0;
        }
        *last = Some(transaction.checkpoint);
        self.show(writer, transaction.changes.iter().cloned(), now)
    }

    /// Each subtask that has ever written, and how many changes it has shown.
    pub fn rows_shown(&self) -> impl Iterator<Item = (u32, u64)> {
        self.accounts
            .iter()
            .map(|(writer, account)| (*writer, account.rows_shown))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Transaction {
    pub checkpoint: CheckpointId,
    pub changes: Rc<Vec<Change>>,
}

#[derive(Clone, Default)]
pub struct SinkWriter {
    pub sink: Rc<Sink>,
    pub index: u32,
    /// Not yet prepared. A crash loses those since the last barrier, and the replay writes them
    /// again.
    pub open: Log<Change>,
    /// The last of the open rows can be in a file that is not closed, and so cannot be prepared.
    pub file: Option<PartFile>,
    pub prepared: Vec<Transaction>,
    /// Since it was started.
    pub rows_written: u64,
}

impl SinkWriter {
    pub fn write(&mut self, change: Change, outside: &mut ExternalSink, now: Time) {
        match change.kind {
            RowKind::UpdateBefore if self.sink.skips_update_before => return,
            _ if self.sink.is_transactional => {
                self.append_to_file(&change.row, now);
                self.open.push(change);
            }
            _ => _ = outside.show(self.index, [change], now),
        }
        self.rows_written += 1;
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
    /// barrier, so it needs no timer.
    fn roll(&mut self, now: Time) {
        if self.file_closes_at().is_some_and(|time| time <= now) {
            self.file = None;
        }
    }

    pub fn file_closes_at(&self) -> Option<Time> {
        Some(self.file?.closes_at(self.sink.rolling.as_ref()?.policy))
    }

    /// The rows of the file in progress, which the next checkpoint will not commit.
    pub fn rows_in_progress(&self) -> u64 {
        self.file.map_or(0, PartFile::rows)
    }

    /// Prepares the open rows for `checkpoint`, but for those in a file that stays open. The end of
    /// input closes it.
    pub fn prepare(&mut self, checkpoint: CheckpointId, has_ended: bool, now: Time) {
        self.roll(now);
        if has_ended {
            self.file = None;
        }
        let ready = self.open.len() - self.rows_in_progress() as usize;
        if ready > 0 {
            let open = std::mem::take(&mut self.open);
            let changes = Rc::new(open.iter().take(ready).cloned().collect());
            self.prepared.push(Transaction {
                checkpoint,
                changes,
            });
            open.since(ready)
                .for_each(|change| self.open.push(change.clone()));
        }
    }

    /// Goes on with a file that a checkpoint found in progress. After a rescale it can inherit
    /// several, and closes all but the last.
    pub fn resume(&mut self, file: PartFile, changes: &[Change]) {
        changes
            .iter()
            .for_each(|change| self.open.push(change.clone()));
        self.rows_written += file.rows();
        self.file = Some(file);
    }

    /// Commits what was prepared up to `completed`, so that a checkpoint that was aborted, or whose
    /// notice was lost, only delays its rows. Gives the number of rows newly shown.
    pub fn commit(
        &mut self,
        completed: CheckpointId,
        outside: &mut ExternalSink,
        now: Time,
    ) -> u64 {
        let due = self
            .prepared
            .extract_if(.., |transaction| transaction.checkpoint <= completed);
        due.map(|transaction| outside.commit(self.index, &transaction, now))
            .sum()
    }

    /// Without periodic checkpoints, the end of the input commits everything.
    pub fn commit_all(&mut self, outside: &mut ExternalSink, now: Time) -> u64 {
        self.file = None;
        self.commit(CheckpointId(u32::MAX), outside, now)
            + outside.show(
                self.index,
                std::mem::take(&mut self.open).iter().cloned(),
                now,
            )
    }

    pub fn prepared_rows(&self) -> usize {
        self.prepared
            .iter()
            .map(|transaction| transaction.changes.len())
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_show_once_however_often_their_transaction_is_committed() {
        let sink = Rc::new(Sink {
            is_transactional: true,
            keeps_rows: true,
            ..Sink::default()
        });
        let (mut writer, mut outside) = (
            SinkWriter {
                sink: sink.clone(),
                ..SinkWriter::default()
            },
            ExternalSink::default(),
        );
        for (number, checkpoint) in [(10, 1), (20, 2)] {
            let row = vec![Value::Int(number)];
            writer.write(
                Change {
                    kind: RowKind::Insert,
                    row,
                    origin: None,
                    is_replay: false,
                },
                &mut outside,
                Time::START,
            );
            writer.prepare(CheckpointId(checkpoint), false, Time::START);
        }
        let mut restored = writer.clone();
        assert_eq!(outside.changelog.len(), 0);
        assert_eq!(writer.commit(CheckpointId(1), &mut outside, Time::START), 1);
        assert_eq!(
            restored.commit(CheckpointId(2), &mut outside, Time::START),
            1
        );
        assert_eq!(
            sink.table(outside.changelog.iter().map(|shown| &shown.event)),
            [&vec![Value::Int(10)], &vec![Value::Int(20)]]
        );
    }
}
