//! Keeps the first rows of each window partition. They arrive sorted, so a count and the previous
//! row's keys suffice.

use super::{BatchOperator, Input, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::{Key, Keys, OwnedKey};
use crate::expr::Attribute;
use crate::plan::{self, WindowFunction};
use crate::spark::scheduler::cost;
use crate::spark::shuffle::writer::sort_keys;

pub struct WindowGroupLimitExec {
    input: Input,
    layout: Vec<Attribute>,
    plan: plan::GroupLimit,
    /// The previous row's partition key and sort key.
    previous: Option<(OwnedKey, OwnedKey)>,
    row_number: u64,
    rank: u64,
}

impl WindowGroupLimitExec {
    pub fn new(
        input: Input,
        layout: Vec<Attribute>,
        plan: plan::GroupLimit,
    ) -> WindowGroupLimitExec {
        WindowGroupLimitExec {
            input,
            layout,
            plan,
            previous: None,
            row_number: 0,
            rank: 0,
        }
    }

    /// Like Spark, it learns that a run of ties is over only from a row that it then lets through
    /// as well.
    fn keeps(&mut self, partition: Key<'_>, order: Key<'_>) -> bool {
        let previous = self
            .previous
            .as_ref()
            .filter(|(previous, _)| previous.get() == partition);
        let is_peer = previous.is_some_and(|(_, previous)| previous.get() == order);
        if previous.is_none() {
            (self.row_number, self.rank) = (0, 0);
        }
        self.row_number += 1;
        let known = if self.plan.ranking == WindowFunction::RowNumber {
            self.row_number
        } else {
            self.rank
        };
        if !is_peer {
            self.rank = if self.plan.ranking == WindowFunction::DenseRank {
                self.rank + 1
            } else {
                self.row_number
            };
            self.previous = Some((partition.owned(), order.owned()));
        }
        known <= self.plan.limit
    }
}

impl BatchOperator for WindowGroupLimitExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let polled = self.input.poll(context)?;
        let Poll::Rows(batch) = polled else {
            return Ok(polled);
        };
        context.charge(cost::COMPUTE_ROW, batch.rows());
        let evaluator = context.over(&self.layout);
        let partitions = Keys::pack(&evaluator.batch(&self.plan.partition, &batch)?, &[]);
        let order = sort_keys(&self.plan.order, evaluator, &batch)?;
        let is_kept =
            |row: &u32| self.keeps(partitions.get(*row as usize), order.get(*row as usize));
        Ok(batch
            .take(&(0..batch.rows() as u32).filter(is_kept).collect::<Vec<_>>())
            .into())
    }
}
