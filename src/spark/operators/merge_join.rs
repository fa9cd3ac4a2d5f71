//! Sort-merge join: both sides arrive in key order, and two cursors walk them together.
//!
//! Only a window of the build side is held: from the key at the probe cursor to the end of the
//! latest batch. A probe row can be joined once the window holds a larger key, since then no more
//! of its partners can come.

use super::join_output::{JoinCursor, JoinShape};
use super::{BatchOperator, Input, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::{Batch, BatchBuilder, Cell, Key, Keys, NO_ROW};
use crate::spark::BATCH_ROWS;
use crate::spark::scheduler::cost;

pub struct MergeJoin {
    shape: JoinShape,
    /// Each is `None` once it has given all its rows.
    probe: Option<Input>,
    build: Option<Input>,
    waiting: Option<Waiting>,
    window: Window,
    pairing: Option<JoinCursor>,
}

/// A batch of probe rows, of which those from `next` on are still to be joined.
struct Waiting {
    rows: Batch,
    key_values: Batch,
    keys: Keys,
    next: usize,
}

struct Window {
    rows: Batch,
    keys: Keys,
    /// Links each row to the following one if that has the same key.
    next: Vec<u32>,
    matched: Vec<bool>,
    /// The rows before this have keys below the probe cursor, and will match nothing more.
    passed: usize,
    /// The rows before this have also been emitted, if they were unmatched and the join keeps
    /// those.
    settled: usize,
}

impl Window {
    fn new(rows: Batch) -> Window {
        Window {
            rows,
            keys: Keys::default(),
            next: Vec::new(),
            matched: Vec::new(),
            passed: 0,
            settled: 0,
        }
    }

    /// Drops the settled rows and adds `batch`.
    fn slide(&mut self, batch: &Batch, keys: &Keys) {
        if self.settled > 0 {
            let live = self.settled..self.keys.len();
            let old = std::mem::replace(self, Window::new(self.rows.slice(live.clone())));
            live.clone()
                .for_each(|row| self.keys.push(old.keys.get(row)));
            self.matched = old.matched[live].to_vec();
        }
        self.rows.extend(batch);
        self.keys.extend(keys);
        let (linked, rows) = (self.next.len(), self.keys.len());
        self.matched.resize(rows, false);
        self.next.resize(rows, NO_ROW);
        for row in linked.max(1)..rows {
            if self.keys.get(row - 1) == self.keys.get(row) {
                self.next[row - 1] = row as u32;
            }
        }
    }

    /// Moves the cursor up to `key`. Gives the first row with that key, and whether a larger key is
    /// in the window.
    #[inline(always)]
    fn seek(&mut self, key: Key<'_>) -> (u32, bool) {
        let end = self.keys.len();
        while self.passed < end && self.keys.get(self.passed) < key {
            self.passed += 1;
        }
        let first = if self.passed < end && self.keys.get(self.passed) == key {
            self.passed as u32
        } else {
            NO_ROW
        };
        (first, end > 0 && self.keys.get(end - 1) > key)
    }
}

impl MergeJoin {
    pub fn new(shape: JoinShape, probe: Input, build: Input) -> MergeJoin {
        let window = Window::new(BatchBuilder::new(shape.build.types()).finish());
        MergeJoin {
            shape,
            probe: Some(probe),
            build: Some(build),
            waiting: None,
            window,
            pairing: None,
        }
    }

    /// Starts on the waiting rows whose partners are all in the window. False if that moved neither
    /// cursor.
    fn pair_ready_rows(&mut self) -> bool {
        let Some(waiting) = &mut self.waiting else {
            return false;
        };
        let (first_row, passed) = (waiting.next, self.window.passed);
        let (mut heads, has_nulls) = (
            Vec::with_capacity(waiting.keys.len() - first_row),
            waiting.key_values.has_nulls(),
        );
        while waiting.next < waiting.keys.len() {
            let (first, is_complete) = self.window.seek(waiting.keys.get(waiting.next));
            if !is_complete && self.build.is_some() {
                break;
            }
            let is_null = has_nulls && waiting.key_values.cells(waiting.next).any(Cell::is_null);
            heads.push(if is_null { NO_ROW } else { first });
            waiting.next += 1;
        }
        let moved = !heads.is_empty() || self.window.passed > passed;
        self.pairing = Some(JoinCursor::new(
            waiting.rows.slice(first_row..waiting.next),
            heads,
        ));
        self.waiting
            .take_if(|waiting| waiting.next == waiting.keys.len());
        moved
    }

    fn read_probe_side(&mut self, context: &mut TaskContext<'_>) -> Result<()> {
        if let Some(rows) = read(&mut self.probe, context)? {
            let key_values = self.shape.probe.keys_of(&rows, context)?;
            self.waiting = Some(Waiting {
                keys: Keys::pack(&key_values, &[]),
                key_values,
                rows,
                next: 0,
            });
        }
        Ok(())
    }

    fn read_build_side(&mut self, context: &mut TaskContext<'_>) -> Result<()> {
        if let Some(rows) = read(&mut self.build, context)? {
            self.window.slide(
                &rows,
                &Keys::pack(&self.shape.build.keys_of(&rows, context)?, &[]),
            );
        }
        Ok(())
    }
}

fn read(side: &mut Option<Input>, context: &mut TaskContext<'_>) -> Result<Option<Batch>> {
    match side
        .as_mut()
        .map_or(Ok(Poll::Done), |input| input.poll(context))?
    {
        Poll::Rows(rows) => {
            context.charge(cost::MERGE_ROW, rows.rows());
            return Ok(Some(rows));
        }
        Poll::Busy => {}
        Poll::Done => *side = None,
    }
    Ok(None)
}

impl BatchOperator for MergeJoin {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let window = &mut self.window;
        if let Some(pairing) = self.pairing.as_mut().filter(|pairing| !pairing.is_done()) {
            return Ok(pairing
                .advance(
                    &self.shape,
                    &window.rows,
                    &window.next,
                    &mut window.matched,
                    context,
                )?
                .into());
        }
        if self.probe.is_none() {
            window.passed = window.keys.len();
        }
        if self.shape.keeps_unmatched_build_rows() && window.settled < window.passed {
            let rows = window.settled..window.passed.min(window.settled + BATCH_ROWS);
            window.settled = rows.end;
            return Ok(self
                .shape
                .unmatched(&window.rows, rows, &window.matched)
                .into());
        }
        window.settled = window.passed;

        if self.probe.is_none() && self.build.is_none() {
            return Ok(Poll::Done);
        } else if self.probe.is_some() && self.waiting.is_none() {
            self.read_probe_side(context)?;
        } else if !self.pair_ready_rows() {
            self.read_build_side(context)?;
        }
        Ok(Poll::Busy)
    }
}
