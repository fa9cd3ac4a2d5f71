//! Sorts all the rows of a task, or keeps the first few of them as they pass. Spark's `SortExec`,
//! and the heart of its `TakeOrderedAndProjectExec`.
//!
//! The sort is a radix sort of packed keys that settles the smallest rows first. So it can stop
//! after any split and go on in the next step, and it emits its first batch before the rest is
//! sorted.

use super::operator::{BATCH_ROWS, BatchOperator, BoxedOperator, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::radix::RadixSort;
use crate::data::{Batch, BatchBuilder, Direction, Keys, heads};
use crate::expr::{Attribute, types_of};
use crate::plan::SortKey;
use crate::spark::cost;

/// A step stops sorting once it has moved this many rows.
const STEP_MOVES_MAX: usize = 16 * BATCH_ROWS;

/// Holds its input's rows until that ends, and then emits them in order.
pub struct SortExec {
    input: BoxedOperator,
    layout: Vec<Attribute>,
    order: Vec<SortKey>,
    /// For a top-k, how many of the first rows matter. Later ones may or may not be emitted.
    limit: Option<u64>,
    rows: Batch,
    /// The packed sort key of each of `rows`.
    keys: Keys,
    /// The sort, once the input has ended.
    sort: Option<RadixSort>,
    rows_emitted: usize,
}

impl SortExec {
    pub fn new(
        input: BoxedOperator,
        layout: Vec<Attribute>,
        order: Vec<SortKey>,
        limit: Option<u64>,
    ) -> SortExec {
        let rows = BatchBuilder::new(types_of(&layout)).finish();
        SortExec {
            input,
            layout,
            order,
            limit,
            rows,
            keys: Keys::default(),
            sort: None,
            rows_emitted: 0,
        }
    }

    fn absorb(&mut self, rows: &Batch, context: &mut TaskContext<'_>) -> Result<()> {
        let row_cost = match self.limit {
            Some(_) => cost::MERGE_ROW,
            None => cost::SORT_ROW,
        };
        context.charge(row_cost, rows.rows());
        let key_exprs = self.order.iter().map(|key| &key.expr);
        let key_values = context.evaluator(&self.layout).batch(key_exprs, rows)?;
        match self.limit {
            Some(limit) if (1..=BATCH_ROWS as u64).contains(&limit) => {
                self.keep_best(limit as usize, rows, &key_values)
            }
            _ => self.hold(rows, &key_values),
        }
        Ok(())
    }

    fn hold(&mut self, rows: &Batch, key_values: &Batch) {
        let directions: Vec<Direction> = self.order.iter().map(|key| key.direction).collect();
        self.rows.extend(rows);
        self.keys.extend(&Keys::pack(key_values, &directions));
    }

    /// A small top-k holds only its best `limit` rows so far, in order. Most new rows lose to the
    /// worst of those by their *head* alone, the first word of a key, and are never packed.
    fn keep_best(&mut self, limit: usize, rows: &Batch, key_values: &Batch) {
        let mut contenders: Vec<u32> = (0..rows.rows() as u32).collect();
        if let Some(worst_head) = self.keys.heads().get(limit - 1)
            && let Some(first_key) = key_values.columns().first()
        {
            let heads = heads(first_key, self.order[0].direction);
            contenders.retain(|&row| heads[row as usize] <= *worst_head);
        }
        if contenders.is_empty() {
            return;
        }
        self.hold(&rows.take(&contenders), &key_values.take(&contenders));
        let best = self.keys.first_rows(limit);
        self.rows = self.rows.take(&best);
        self.keys = self.keys.take(&best);
    }

    fn start_sort(&mut self) {
        self.sort = Some(RadixSort::new(&self.keys));
        // The sort has its own copy of the heads, which is all that there is to a short key.
        if self.keys.fit_in_heads() {
            self.keys = Keys::default();
        }
    }
}

impl BatchOperator for SortExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let Some(sort) = &mut self.sort else {
            match self.input.poll(context)? {
                Poll::Rows(rows) => self.absorb(&rows, context)?,
                Poll::Busy => {}
                Poll::Done => self.start_sort(),
            }
            return Ok(Poll::Busy);
        };

        // Sort only as far as the next batch needs.
        let next_batch = self.rows_emitted..self.rows.rows().min(self.rows_emitted + BATCH_ROWS);
        let mut moves = 0;
        while sort.settled() < next_batch.end {
            if moves >= STEP_MOVES_MAX {
                return Ok(Poll::Busy);
            }
            moves += sort.split_next(&self.keys);
        }
        if next_batch.is_empty() {
            return Ok(Poll::Done);
        }
        self.rows_emitted = next_batch.end;
        Ok(Poll::Rows(self.rows.take(&sort.rows(next_batch))))
    }
}
