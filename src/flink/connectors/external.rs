//! The systems that sinks write to, such as a Kafka topic or a database table.
//!
//! They are outside the job, so no restart touches them. What has been shown stays shown.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::flink::network::Change;
use crate::protocol::{CheckpointId, VertexId};
use crate::sim::{Log, Time, Trace};

/// The rows that a sink has prepared for one checkpoint: a *committable*, in Flink's words.
#[derive(Clone, Serialize, Deserialize)]
pub struct Transaction {
    pub checkpoint: CheckpointId,
    pub changes: Rc<Vec<Change>>,
}

/// What the readers of one sink's table have been shown. It only grows.
#[derive(Clone, Default)]
pub struct ExternalSink {
    changelog: Trace<Change>,
    /// For each change, the index of the sink's subtask that wrote it.
    writers: Log<u32>,
    /// By that index.
    accounts: BTreeMap<u32, WriterAccount>,
}

#[derive(Clone, Copy, Default)]
struct WriterAccount {
    rows_shown: u64,
    last_committed: Option<CheckpointId>,
}

impl ExternalSink {
    /// Shows changes at once, and returns how many there were.
    pub(super) fn show(
        &mut self,
        writer: u32,
        changes: impl IntoIterator<Item = Change>,
        now: Time,
    ) -> u64 {
        let mut shown = 0;
        for change in changes {
            self.changelog.record(now, change);
            self.writers.push(writer);
            shown += 1;
        }
        self.accounts.entry(writer).or_default().rows_shown += shown;
        shown
    }

    /// Shows the changes of a transaction, and returns how many were new. A writer's transactions
    /// have to come oldest first.
    ///
    /// Committing one again has no effect. A restore relies on that, because it cannot know whether
    /// the first commit got through before the crash.
    pub fn commit(&mut self, writer: u32, transaction: &Transaction, now: Time) -> u64 {
        let account = self.accounts.entry(writer).or_default();
        if account.last_committed >= Some(transaction.checkpoint) {
            return 0;
        }
        account.last_committed = Some(transaction.checkpoint);
        self.show(writer, transaction.changes.iter().cloned(), now)
    }

    /// Each change, with the time at which it was shown.
    pub fn changelog(&self) -> &Trace<Change> {
        &self.changelog
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.changelog.iter().map(|shown| &shown.event)
    }

    /// Each change, with the index of the subtask that wrote it.
    pub fn changes_by_writer(&self) -> impl Iterator<Item = (u32, &Change)> {
        self.writers.iter().copied().zip(self.changes())
    }

    /// The index of each subtask that has ever written, and how many changes it has shown.
    pub fn rows_shown(&self) -> impl Iterator<Item = (u32, u64)> {
        self.accounts
            .iter()
            .map(|(writer, account)| (*writer, account.rows_shown))
    }
}

/// One external table for each sink of a job.
#[derive(Clone)]
pub struct ExternalSinks(BTreeMap<VertexId, ExternalSink>);

impl ExternalSinks {
    pub fn new(sinks: impl Iterator<Item = VertexId>) -> ExternalSinks {
        ExternalSinks(sinks.map(|sink| (sink, ExternalSink::default())).collect())
    }

    pub fn get(&self, sink: VertexId) -> &ExternalSink {
        &self.0[&sink]
    }

    pub fn get_mut(&mut self, sink: VertexId) -> &mut ExternalSink {
        self.0.get_mut(&sink).expect("the vertex is a sink")
    }

    pub fn iter(&self) -> impl Iterator<Item = (VertexId, &ExternalSink)> {
        self.0.iter().map(|(sink, table)| (*sink, table))
    }

    /// How many changes all the sinks together have shown.
    pub fn change_count(&self) -> u64 {
        self.0
            .values()
            .map(|table| table.changelog.len() as u64)
            .sum()
    }
}
