//! The reading of one partition: how far it has got, and when its next rows are due.

use std::ops::Range;

use super::inbox::SplitPosition;
use super::table_source::Source;
use crate::flink::runtime::cost;
use crate::flink::slowdown::Slowdown;
use crate::sim::Time;

/// Flink's `SplitReader`, for a single split.
#[derive(Clone)]
pub struct SplitReader {
    partition: usize,
    position: SplitPosition,
    slowdown: Slowdown,
    /// The pace allows no row before this.
    due: Time,
}

impl SplitReader {
    /// Partitions that follow the pace start a fraction of a row apart, so that their rows
    /// interleave.
    pub(super) fn new(source: &Source, partition: usize, now: Time) -> SplitReader {
        let mut due = now;
        if source.arrival(partition, 0).is_none() {
            let fraction = partition as f64 / source.partitions.len() as f64;
            due = now + source.pace.row.scaled(fraction);
        }
        SplitReader {
            partition,
            position: SplitPosition::default(),
            slowdown: Slowdown::NONE,
            due,
        }
    }

    pub fn partition(&self) -> usize {
        self.partition
    }

    pub fn position(&self) -> SplitPosition {
        self.position
    }

    pub fn slowdown(&self) -> Slowdown {
        self.slowdown
    }

    pub(super) fn set_slowdown(&mut self, slowdown: Slowdown) {
        self.slowdown = slowdown;
    }

    pub(super) fn seek(&mut self, position: SplitPosition) {
        self.position = position;
    }

    pub(super) fn due(&self) -> Time {
        self.due
    }

    /// How many of the partition's own rows are still to be read.
    pub(super) fn rows_left(&self, source: &Source) -> u64 {
        source.partitions[self.partition].end_offset() - self.position.offset
    }

    /// When to read next, given that some rows are left. Rows that have their own time of arrival
    /// are gathered until they fill a buffer, or the first has waited for the buffer timeout.
    pub(super) fn next_rows_at(&self, source: &Source) -> Time {
        let first = self.position.offset;
        let last = first + self.rows_left(source).min(source.pace.buffer_rows) - 1;
        let Some(first_arrival) = source.arrival(self.partition, first) else {
            return self.due;
        };
        let Some(last_arrival) = source.arrival(self.partition, last) else {
            return self.due;
        };
        let gathered = last_arrival.min(first_arrival + cost::BUFFER_TIMEOUT);
        gathered.max(self.due)
    }

    /// Moves past the rows of one read, and returns their offsets. The read stops short of the next
    /// addition, which comes after `next_addition` rows.
    pub(super) fn take_rows(
        &mut self,
        source: &Source,
        next_addition: Option<u64>,
        now: Time,
    ) -> Range<u64> {
        let first = self.position.offset;
        let has_arrivals = source.arrival(self.partition, first).is_some();
        let max_rows = if has_arrivals {
            source.pace.buffer_rows
        } else {
            source.pace.rows_per_read
        };
        let end = source.partitions[self.partition].end_offset();
        let limit = end
            .min(next_addition.unwrap_or(u64::MAX))
            .min(first + max_rows);
        let rows = self.count_arrived(source, first..limit, now);

        self.position.offset += rows;
        // Rows that have their own time of arrival follow no pace, unless the partition is slowed.
        let is_paced = !has_arrivals || self.slowdown != Slowdown::NONE;
        self.due = if is_paced {
            now + self.slowdown.stretch(source.pace.row * rows)
        } else {
            now
        };
        first..first + rows
    }

    /// Moves past the next addition, and returns its number.
    pub(super) fn take_addition(&mut self) -> u32 {
        let number = self.position.added;
        self.position.added += 1;
        number
    }

    fn count_arrived(&self, source: &Source, offsets: Range<u64>, now: Time) -> u64 {
        let has_arrived = |offset: &u64| {
            let arrival = source.arrival(self.partition, *offset);
            arrival.is_none_or(|arrival| arrival <= now)
        };
        // Rows arrive in order, so if the last is here, the others need no look.
        if !offsets.is_empty() && has_arrived(&(offsets.end - 1)) {
            return offsets.end - offsets.start;
        }
        offsets.take_while(has_arrived).count() as u64
    }
}
