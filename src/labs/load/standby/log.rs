//! The input that a task has handled and its secondary has not, in the order in which it was
//! handled.
//!
//! In a real system each sender keeps its own part of this, and the order in which the receiver
//! took them has to be logged as well. Here the log is simply the task's journal, which has that
//! order.

use crate::flink::network::Changes;
use crate::flink::runtime::{JournalEntry, PendingInput};
use crate::flink::time::EventTime;
use crate::sim::{Log, Time};

/// A log with fewer entries than this is looked through after every step.
const SHORT_LOG: usize = 64;

#[derive(Clone, Default)]
pub(super) struct InputLog {
    entries: Log<LoggedEntry>,
    rows: u64,
    /// How many entries were left when it was last trimmed.
    trimmed_len: usize,
}

#[derive(Clone)]
struct LoggedEntry {
    entry: JournalEntry,
    /// When it was found to have left no trace in the state. All that it has caused was written by
    /// then.
    spent_at: Option<Time>,
}

impl InputLog {
    pub fn push(&mut self, entry: JournalEntry) {
        self.rows += row_count(&entry);
        self.entries.push(LoggedEntry {
            entry,
            spent_at: None,
        });
    }

    /// A long log is looked through only when it has grown by a quarter, so that the cost of
    /// trimming stays in proportion to the number of rows.
    pub fn is_worth_trimming(&self) -> bool {
        self.len() < SHORT_LOG || self.len() >= self.trimmed_len + self.trimmed_len / 4
    }

    /// Marks the entries that no state depends on, and forgets those that were marked before
    /// `acknowledged`, since all their results have been read.
    pub fn trim(
        &mut self,
        is_spent: impl Fn(&JournalEntry) -> bool,
        acknowledged: Time,
        now: Time,
    ) {
        let mut kept = InputLog::default();
        for LoggedEntry { entry, spent_at } in self.entries.iter() {
            let spent_at = spent_at.or_else(|| is_spent(entry).then_some(now));
            let is_acknowledged = spent_at.is_some_and(|at| at < acknowledged);
            // A clock that moves over no state does nothing, unless it brings the end of the input.
            let is_tick = matches!(entry.input, PendingInput::Timers(_))
                && entry.watermark.time != EventTime::END;
            let is_idle = is_tick && kept.len() == 0;
            if !is_acknowledged && !is_idle {
                kept.rows += row_count(entry);
                kept.entries.push(LoggedEntry {
                    entry: entry.clone(),
                    spent_at,
                });
            }
        }
        kept.trimmed_len = kept.len();
        *self = kept;
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn get(&self, position: usize) -> Option<&JournalEntry> {
        Some(&self.entries.since(position).next()?.entry)
    }

    /// Oldest first.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &JournalEntry> {
        self.entries.iter().map(|logged| &logged.entry)
    }
}

/// The rows of an entry, if it has any, with the operator's input that they came to.
pub(super) fn rows_of(entry: &JournalEntry) -> Option<(usize, &Changes)> {
    match &entry.input {
        PendingInput::Rows { port, changes, .. } => Some((*port, changes)),
        _ => None,
    }
}

pub(super) fn row_count(entry: &JournalEntry) -> u64 {
    rows_of(entry).map_or(0, |(_, changes)| changes.len() as u64)
}

/// The same entry, with only the rows at these positions.
pub(super) fn with_rows(entry: &JournalEntry, positions: &[u32]) -> JournalEntry {
    let (port, changes) = rows_of(entry).expect("the entry has rows");
    JournalEntry {
        input: PendingInput::Rows {
            input: None,
            port,
            changes: changes.take(positions),
        },
        ..*entry
    }
}

/// One entry for each row of an entry. An entry without rows stays as it is.
pub(super) fn split_into_rows(entry: JournalEntry) -> Vec<JournalEntry> {
    match row_count(&entry) as u32 {
        0 | 1 => vec![entry],
        rows => (0..rows).map(|row| with_rows(&entry, &[row])).collect(),
    }
}
