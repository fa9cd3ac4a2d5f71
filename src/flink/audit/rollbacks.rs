//! Checks that an upsert sink without transactions ends with the table that the job means it to
//! have.
//!
//! A restart disowns the changes that the sink has shown since the checkpoint. That does no harm if
//! the replay writes the same keys again. But where two streams meet, the replay can take another
//! course: a key that was written before the crash is then never deleted, or one that was deleted
//! never comes back.

use std::ops::Range;

use crate::base::sorting::Sorting;
use crate::data::Row;
use crate::flink::connectors::{ExternalSink, Sink};

/// The changes that restarts have disowned: a subtask of the sink, and positions in the changelog.
#[derive(Clone, Default)]
pub struct Rollbacks(Vec<(u32, Range<usize>)>);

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
            self.0.push((writer, changes));
        }
    }

    /// Holds the sink's table against the one that it would be without the disowned changes.
    pub fn remnant(&self, sink: &Sink, outside: &ExternalSink) -> Option<Remnant> {
        if self.0.is_empty() {
            return None;
        }
        let changes = || outside.changelog.iter().map(|shown| &shown.event);
        let is_disowned = |at: usize, writer: u32| {
            self.0
                .iter()
                .any(|(own, range)| *own == writer && range.contains(&at))
        };
        let standing = changes().zip(outside.writers.iter()).enumerate();
        let standing = standing.filter(|(at, (_, writer))| !is_disowned(*at, **writer));

        let mut meant = sink.table(standing.map(|(_, (change, _))| change));
        let mut seen = sink.table(changes());
        meant.order();
        seen.order();
        let only_in = |table: &[&Row], other: &[&Row]| {
            table
                .iter()
                .find(|row| other.binary_search(row).is_err())
                .map(|row| (*row).clone())
        };
        only_in(&seen, &meant)
            .map(Remnant::Stale)
            .or_else(|| only_in(&meant, &seen).map(Remnant::Missing))
    }
}
