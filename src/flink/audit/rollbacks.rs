//! Checks that an upsert sink without transactions ends with the table that the job means it to
//! have.
//!
//! A restart disowns the changes that the sink has shown since the checkpoint. That does no harm if
//! the replay writes the same keys again. But where two streams meet, the replay can take another
//! course. A key that was written before the crash is then never deleted, or one that was deleted
//! never comes back.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::data::Row;
use crate::flink::connectors::{ExternalSink, Sink};

/// The changes of one sink that restarts have disowned.
#[derive(Clone, Default)]
pub(super) struct Rollbacks(Vec<Rollback>);

#[derive(Clone)]
struct Rollback {
    /// The index of the sink's subtask.
    writer: u32,
    /// Positions in the table's changelog.
    changes: Range<usize>,
}

/// A row that is in only one of the two tables.
#[derive(Clone, Debug)]
pub enum Remnant {
    /// The outside has it, and the job does not know of it.
    Stale(Row),
    /// The job has written it, and a disowned change took it away.
    Missing(Row),
}

impl Rollbacks {
    pub fn disown(&mut self, writer: u32, changes: Range<usize>) {
        if !changes.is_empty() {
            self.0.push(Rollback { writer, changes });
        }
    }

    /// Holds the sink's table against the one that it would be without the disowned changes.
    pub fn remnant(&self, sink: &Sink, table: &ExternalSink) -> Option<Remnant> {
        if self.0.is_empty() {
            return None;
        }
        let standing = table
            .changes_by_writer()
            .enumerate()
            .filter(|(position, (writer, _))| !self.is_disowned(*writer, *position));
        let meant = BTreeSet::from_iter(sink.table(standing.map(|(_, (_, change))| change)));
        let seen = BTreeSet::from_iter(sink.table(table.changes()));

        if let Some(row) = seen.difference(&meant).next() {
            return Some(Remnant::Stale(row.to_vec()));
        }
        meant
            .difference(&seen)
            .next()
            .map(|row| Remnant::Missing(row.to_vec()))
    }

    fn is_disowned(&self, writer: u32, position: usize) -> bool {
        self.0
            .iter()
            .any(|rollback| rollback.writer == writer && rollback.changes.contains(&position))
    }
}
