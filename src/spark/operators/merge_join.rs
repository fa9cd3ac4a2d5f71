//! Sort-merge join: both sides arrive in key order, and two cursors walk them together. Spark's
//! `SortMergeJoinExec`.
//!
//! Neither side has to fit in memory. Only a *buffer* of the build side is held: from the key at
//! the probe cursor to the end of the latest batch. A probe row can be joined once the buffer holds
//! a larger key, since then no more of its matches can come.
//!
//! ```text
//! probe      3  5  7          3 and 5 can be joined. 7 has to wait for the next build batch,
//! buffer  2  3  3  6  7       which may begin with more rows of key 7.
//! ```

use super::join_cursor::{BuildRows, JoinCursor, JoinSpec};
use super::operator::{BATCH_ROWS, BatchOperator, BoxedOperator, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::{Batch, BatchBuilder, Cell, Keys, NO_ROW, PackedKey};
use crate::spark::cost;

/// Joins two inputs that are sorted by their keys.
pub struct SortMergeJoinExec {
    spec: JoinSpec,
    /// Each side is `None` once it has ended.
    probe: Option<BoxedOperator>,
    build: Option<BoxedOperator>,
    waiting: Option<WaitingProbeRows>,
    buffer: MergeBuffer,
    cursor: Option<JoinCursor>,
}

/// A batch of probe rows, of which those from `next` on are still to be joined.
struct WaitingProbeRows {
    rows: Batch,
    /// The keys as columns, which show their NULLs, and packed, for comparing.
    key_values: Batch,
    keys: Keys,
    next: usize,
}

impl SortMergeJoinExec {
    pub fn new(spec: JoinSpec, probe: BoxedOperator, build: BoxedOperator) -> SortMergeJoinExec {
        let buffer = MergeBuffer::new(BatchBuilder::new(spec.build.types()).finish());
        SortMergeJoinExec {
            spec,
            probe: Some(probe),
            build: Some(build),
            waiting: None,
            buffer,
            cursor: None,
        }
    }

    /// Starts a cursor over the waiting rows whose matches are all in the buffer. Returns whether
    /// either side moved on. If not, the join needs more build rows.
    fn match_ready_rows(&mut self) -> bool {
        let Some(waiting) = &mut self.waiting else {
            return false;
        };
        let first_row = waiting.next;
        let passed_before = self.buffer.passed;
        let has_nulls = waiting.key_values.has_nulls();
        let mut first_candidates = Vec::with_capacity(waiting.keys.len() - first_row);
        while waiting.next < waiting.keys.len() {
            let key = waiting.keys.get(waiting.next);
            let first_match = self.buffer.seek(key);
            if !self.buffer.has_key_above(key) && self.build.is_some() {
                break;
            }
            // Packed NULLs are equal to each other, but in a join NULL matches nothing.
            let is_null = has_nulls && waiting.key_values.cells(waiting.next).any(Cell::is_null);
            first_candidates.push(if is_null { NO_ROW } else { first_match });
            waiting.next += 1;
        }

        let has_moved = waiting.next > first_row || self.buffer.passed > passed_before;
        let ready_rows = waiting.rows.slice(first_row..waiting.next);
        self.cursor = Some(JoinCursor::new(ready_rows, first_candidates));
        if waiting.next == waiting.keys.len() {
            self.waiting = None;
        }
        has_moved
    }

    fn read_probe_side(&mut self, context: &mut TaskContext<'_>) -> Result<()> {
        if let Some(rows) = read_side(&mut self.probe, context)? {
            let key_values = self.spec.probe.keys_of(&rows, context)?;
            self.waiting = Some(WaitingProbeRows {
                keys: Keys::pack(&key_values, &[]),
                key_values,
                rows,
                next: 0,
            });
        }
        Ok(())
    }

    fn read_build_side(&mut self, context: &mut TaskContext<'_>) -> Result<()> {
        if let Some(rows) = read_side(&mut self.build, context)? {
            let key_values = self.spec.build.keys_of(&rows, context)?;
            self.buffer.drop_settled_rows();
            self.buffer.append(&rows, &Keys::pack(&key_values, &[]));
        }
        Ok(())
    }
}

/// Polls one side, and sets it to `None` when it has ended.
fn read_side(
    side: &mut Option<BoxedOperator>,
    context: &mut TaskContext<'_>,
) -> Result<Option<Batch>> {
    let Some(input) = side else {
        return Ok(None);
    };
    match input.poll(context)? {
        Poll::Rows(rows) => {
            context.charge(cost::MERGE_ROW, rows.rows());
            Ok(Some(rows))
        }
        Poll::Busy => Ok(None),
        Poll::Done => {
            *side = None;
            Ok(None)
        }
    }
}

impl BatchOperator for SortMergeJoinExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        // First, emit the matches that have been found.
        let buffer = &mut self.buffer;
        if let Some(cursor) = &mut self.cursor
            && !cursor.is_done()
        {
            let build = BuildRows {
                rows: &buffer.rows,
                next: &buffer.next,
                matched: &mut buffer.matched,
            };
            return Ok(Poll::emit(cursor.advance(&self.spec, build, context)?));
        }

        // Then settle the build rows that can match nothing more. After the last probe row, that is
        // all of them.
        if self.probe.is_none() {
            buffer.passed = buffer.keys.len();
        }
        if self.spec.keeps_unmatched_build_rows() && buffer.settled < buffer.passed {
            let rows = buffer.settled..buffer.passed.min(buffer.settled + BATCH_ROWS);
            buffer.settled = rows.end;
            let unmatched = self.spec.pad_unmatched(&buffer.rows, rows, &buffer.matched);
            return Ok(Poll::emit(unmatched));
        }
        buffer.settled = buffer.passed;

        // Last, move on whichever side is behind.
        if self.probe.is_none() && self.build.is_none() {
            return Ok(Poll::Done);
        }
        if self.probe.is_some() && self.waiting.is_none() {
            self.read_probe_side(context)?;
        } else if !self.match_ready_rows() {
            self.read_build_side(context)?;
        }
        Ok(Poll::Busy)
    }
}

/// The build rows that the join holds, in key order.
struct MergeBuffer {
    rows: Batch,
    keys: Keys,
    /// Links each row to the following one if that has the same key, and otherwise to [`NO_ROW`].
    next: Vec<u32>,
    matched: Vec<bool>,
    /// The rows before this have keys below the probe cursor, and will match nothing more.
    passed: usize,
    /// The rows before this have also been emitted, if they were unmatched and the join keeps
    /// those.
    settled: usize,
}

impl MergeBuffer {
    /// A buffer that does not have the keys of its `rows` yet.
    fn new(rows: Batch) -> MergeBuffer {
        MergeBuffer {
            rows,
            keys: Keys::default(),
            next: Vec::new(),
            matched: Vec::new(),
            passed: 0,
            settled: 0,
        }
    }

    /// Keeps only the rows that are not settled. They move, so the next `append` links them again.
    fn drop_settled_rows(&mut self) {
        if self.settled == 0 {
            return;
        }
        let live = self.settled..self.keys.len();
        let mut kept = MergeBuffer::new(self.rows.slice(live.clone()));
        for row in live.clone() {
            kept.keys.push(self.keys.get(row));
        }
        kept.matched = self.matched[live].to_vec();
        *self = kept;
    }

    fn append(&mut self, batch: &Batch, keys: &Keys) {
        self.rows.extend(batch);
        self.keys.extend(keys);
        let first_unlinked = self.next.len();
        let rows = self.keys.len();
        self.matched.resize(rows, false);
        self.next.resize(rows, NO_ROW);
        for row in first_unlinked.max(1)..rows {
            if self.keys.get(row - 1) == self.keys.get(row) {
                self.next[row - 1] = row as u32;
            }
        }
    }

    /// Passes the rows with keys below `key`, and returns the first row with that key, or
    /// [`NO_ROW`].
    #[inline(always)]
    fn seek(&mut self, key: PackedKey<'_>) -> u32 {
        let end = self.keys.len();
        while self.passed < end && self.keys.get(self.passed) < key {
            self.passed += 1;
        }
        if self.passed < end && self.keys.get(self.passed) == key {
            self.passed as u32
        } else {
            NO_ROW
        }
    }

    #[inline(always)]
    fn has_key_above(&self, key: PackedKey<'_>) -> bool {
        let end = self.keys.len();
        end > 0 && self.keys.get(end - 1) > key
    }
}
