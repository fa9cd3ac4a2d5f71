//! Operators that hold at most the batch that is passing through.

use std::collections::VecDeque;

use super::{BatchOperator, Input, Place, Poll, TaskContext};
use crate::base::error::Result;
use crate::base::limits::TASKS;
use crate::data::Batch;
use crate::expr::{Attribute, Expr, Named};
use crate::spark::BATCH_ROWS;
use crate::spark::physical::Slice;
use crate::spark::scheduler::cost;

pub struct Project {
    pub input: Input,
    pub layout: Vec<Attribute>,
    pub items: Vec<Named>,
}

impl BatchOperator for Project {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let polled = self.input.poll(context)?;
        let Poll::Rows(batch) = polled else {
            return Ok(polled);
        };
        context.charge(
            cost::COMPUTE_ROW + cost::of_calls(self.items.iter().map(|item| &item.expr)),
            batch.rows(),
        );
        context
            .over(&self.layout)
            .project(&self.items, &batch)
            .map(Poll::Rows)
    }
}

pub struct FilterExec {
    pub input: Input,
    pub layout: Vec<Attribute>,
    pub condition: Expr,
}

impl BatchOperator for FilterExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let polled = self.input.poll(context)?;
        let Poll::Rows(batch) = polled else {
            return Ok(polled);
        };
        context.charge(
            cost::COMPUTE_ROW + cost::of_calls([&self.condition]),
            batch.rows(),
        );
        let kept = context
            .over(&self.layout)
            .matching_rows(&self.condition, &batch)?;
        Ok(if kept.len() == batch.rows() {
            batch
        } else {
            batch.take(&kept)
        }
        .into())
    }
}

pub struct LimitExec {
    pub input: Input,
    /// What is still to be skipped and taken.
    pub slice: Slice,
}

impl BatchOperator for LimitExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let Slice { limit, offset } = self.slice;
        let polled = if limit == Some(0) {
            Poll::Done
        } else {
            self.input.poll(context)?
        };
        let Poll::Rows(batch) = polled else {
            return Ok(polled);
        };
        let taken = limit.unwrap_or(u64::MAX).min(batch.rows() as u64);
        let skipped = offset.min(taken);
        self.slice = Slice {
            limit: limit.map(|limit| limit - taken),
            offset: offset - skipped,
        };
        Ok(batch.slice(skipped as usize..taken as usize).into())
    }
}

pub struct Replicate {
    pub input: Input,
    /// The position of the column that says how often.
    pub count: usize,
    /// A batch, its next row, and how often that has been given.
    pub pending: Option<(Batch, usize, i64)>,
}

impl BatchOperator for Replicate {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let (batch, mut row, mut given) = match self
            .pending
            .take()
            .filter(|(batch, row, _)| *row < batch.rows())
        {
            Some(pending) => pending,
            None => match self.input.poll(context)? {
                Poll::Rows(batch) => (batch, 0, 0),
                other => return Ok(other),
            },
        };
        let mut copies = Vec::new();
        while row < batch.rows() && copies.len() < BATCH_ROWS {
            let is_due = given < batch.columns()[self.count].get(row).int();
            copies.extend(is_due.then_some(row as u32));
            (row, given) = if is_due {
                (row, given + 1)
            } else {
                (row + 1, 0)
            };
        }
        context.charge(cost::COMPUTE_ROW, copies.len());
        let rows = batch.take(&copies);
        self.pending = Some((batch, row, given));
        Ok(rows.into())
    }
}

pub struct Expand {
    pub input: Input,
    pub layout: Vec<Attribute>,
    pub copies: Vec<Vec<Expr>>,
    /// A batch, and which copy of it comes next.
    pub pending: Option<(Batch, usize)>,
}

impl BatchOperator for Expand {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let (batch, copy) = match self
            .pending
            .take()
            .filter(|(_, copy)| *copy < self.copies.len())
        {
            Some(pending) => pending,
            None => match self.input.poll(context)? {
                Poll::Rows(batch) => (batch, 0),
                other => return Ok(other),
            },
        };
        context.charge(cost::COMPUTE_ROW, batch.rows());
        let rows = context
            .over(&self.layout)
            .batch(&self.copies[copy], &batch)?;
        self.pending = Some((batch, copy + 1));
        Ok(Poll::Rows(rows))
    }
}

/// Runs each to its end, one after another.
impl BatchOperator for VecDeque<Input> {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        match self
            .front_mut()
            .map(|first| first.poll(context))
            .transpose()?
        {
            Some(Poll::Done) => Ok(self.pop_front().map_or(Poll::Done, |_| Poll::Busy)),
            polled => Ok(polled.unwrap_or(Poll::Done)),
        }
    }
}

/// Runs several partitions of a node in one task, one after another.
pub struct EachPartition {
    place: Place,
    remaining: std::ops::Range<u64>,
    current: Option<Input>,
}

impl EachPartition {
    pub(super) fn new(place: Place, partitions: std::ops::Range<u64>) -> EachPartition {
        EachPartition {
            place,
            remaining: partitions,
            current: None,
        }
    }
}

impl BatchOperator for EachPartition {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        match self
            .current
            .as_mut()
            .map_or(Ok(Poll::Done), |current| current.poll(context))?
        {
            Poll::Done if let Some(next) = self.remaining.next() => {
                TASKS.check(self.place.node.partitions())?;
                self.current = Some(self.place.build(next as u32, context.stages));
                Ok(Poll::Busy)
            }
            polled => Ok(polled),
        }
    }
}

/// Counts the rows of the operator that it wraps.
pub struct Counted {
    pub input: Input,
    pub position: usize,
}

impl BatchOperator for Counted {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let polled = self.input.poll(context)?;
        if let Poll::Rows(batch) = &polled {
            context.rows_out[self.position] += batch.rows() as u64;
        }
        Ok(polled)
    }
}
