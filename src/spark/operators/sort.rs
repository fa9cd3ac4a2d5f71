//! Sorts all the rows of a task, or keeps the first few of them as they pass.

use super::{BatchOperator, Input, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::radix::RadixSort;
use crate::data::{Batch, BatchBuilder, Direction, Keys, heads};
use crate::expr::{Attribute, types_of};
use crate::plan::SortKey;
use crate::spark::BATCH_ROWS;
use crate::spark::scheduler::cost;

/// A step stops splitting once it has moved this many rows.
const STEP_MOVES: usize = 16 * BATCH_ROWS;

pub struct SortExec {
    input: Input,
    layout: Vec<Attribute>,
    order: Vec<SortKey>,
    /// For a top-k: how many of the first rows matter.
    wanted: Option<u64>,
    rows: Batch,
    keys: Keys,
    /// From when the input has ended.
    sorting: Option<RadixSort>,
    emitted: usize,
}

impl SortExec {
    pub fn new(
        input: Input,
        layout: Vec<Attribute>,
        order: Vec<SortKey>,
        wanted: Option<u64>,
    ) -> SortExec {
        let rows = BatchBuilder::new(types_of(&layout)).finish();
        SortExec {
            input,
            layout,
            order,
            wanted,
            rows,
            keys: Keys::default(),
            sorting: None,
            emitted: 0,
        }
    }

    fn add(&mut self, rows: &Batch, context: &mut TaskContext<'_>) -> Result<()> {
        context.charge(
            if self.wanted.is_some() {
                cost::MERGE_ROW
            } else {
                cost::SORT_ROW
            },
            rows.rows(),
        );
        let values = context
            .over(&self.layout)
            .batch(self.order.iter().map(|key| &key.expr), rows)?;
        match self
            .wanted
            .filter(|wanted| (1..=BATCH_ROWS as u64).contains(wanted))
        {
            Some(wanted) => self.keep_best(wanted as usize, rows, &values),
            None => self.hold(rows, &values),
        }
        Ok(())
    }

    fn hold(&mut self, rows: &Batch, key_values: &Batch) {
        let directions: Vec<Direction> = self.order.iter().map(|key| key.direction).collect();
        self.rows.extend(rows);
        self.keys.extend(&Keys::pack(key_values, &directions));
    }

    /// A small top-k holds only its best rows so far, in order. Most others lose to the last of
    /// them by their heads.
    fn keep_best(&mut self, wanted: usize, rows: &Batch, key_values: &Batch) {
        let mut contenders: Vec<u32> = (0..rows.rows() as u32).collect();
        if let (Some(last), Some(first)) = (
            self.keys.heads().get(wanted - 1),
            key_values.columns().first(),
        ) {
            let heads = heads(first, self.order[0].direction);
            contenders.retain(|row| heads[*row as usize] <= *last);
        }
        if !contenders.is_empty() {
            self.hold(&rows.take(&contenders), &key_values.take(&contenders));
            let best = self.keys.first_rows(wanted);
            (self.rows, self.keys) = (self.rows.take(&best), self.keys.take(&best));
        }
    }
}

impl BatchOperator for SortExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let Some(sorting) = &mut self.sorting else {
            match self.input.poll(context)? {
                Poll::Rows(rows) => self.add(&rows, context)?,
                Poll::Busy => {}
                Poll::Done => {
                    self.sorting = Some(RadixSort::new(&self.keys));
                    // The sort has its own copy of the heads.
                    if self.keys.are_short() {
                        self.keys = Keys::default();
                    }
                }
            }
            return Ok(Poll::Busy);
        };
        let (next, mut moves) = (
            self.emitted..self.rows.rows().min(self.emitted + BATCH_ROWS),
            0,
        );
        while sorting.settled() < next.end {
            if moves >= STEP_MOVES {
                return Ok(Poll::Busy);
            }
            moves += sorting.split_next(&self.keys);
        }
        self.emitted = next.end;
        Ok(if next.is_empty() {
            Poll::Done
        } else {
            Poll::Rows(self.rows.take(&sorting.rows(next)))
        })
    }
}
