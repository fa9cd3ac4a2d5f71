//! Keeps only the first rows of each window partition. Spark's `WindowGroupLimitExec`.
//!
//! A query such as `WHERE rank() OVER (PARTITION BY k ORDER BY x) <= 3` throws most rows away after
//! the window. This operator drops them earlier, even before the shuffle. The rows arrive sorted,
//! so two counters and the previous row's keys are all the state that it needs.

use super::operator::{BatchOperator, BoxedOperator, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::{Keys, OwnedKey, PackedKey};
use crate::expr::Attribute;
use crate::plan::{GroupLimit, WindowFunction};
use crate::spark::cost;
use crate::spark::shuffle::pack_sort_keys;

/// Drops rows whose rank is over a limit. It may let a few more through, which the query's own
/// filter removes later.
pub struct WindowGroupLimitExec {
    input: BoxedOperator,
    layout: Vec<Attribute>,
    plan: GroupLimit,
    previous: Option<PreviousKeys>,
    /// The previous row's number and rank within its window partition.
    row_number: u64,
    rank: u64,
}

struct PreviousKeys {
    partition: OwnedKey,
    order: OwnedKey,
}

impl WindowGroupLimitExec {
    pub fn new(
        input: BoxedOperator,
        layout: Vec<Attribute>,
        plan: GroupLimit,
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

    /// Moves on to the next row, which has these keys, and says whether it is kept.
    fn keeps_next_row(&mut self, partition: PackedKey<'_>, order: PackedKey<'_>) -> bool {
        let is_peer = match &self.previous {
            Some(previous) if previous.partition.as_key() == partition => {
                previous.order.as_key() == order
            }
            _ => {
                self.row_number = 0;
                self.rank = 0;
                false
            }
        };
        self.row_number += 1;

        // Spark checks the previous row's rank. So it learns that a run of ties is over only from a
        // row that it then lets through as well.
        let checked_rank = match self.plan.ranking {
            WindowFunction::RowNumber => self.row_number,
            _ => self.rank,
        };
        if !is_peer {
            self.rank = match self.plan.ranking {
                WindowFunction::DenseRank => self.rank + 1,
                _ => self.row_number,
            };
            self.previous = Some(PreviousKeys {
                partition: partition.to_owned_key(),
                order: order.to_owned_key(),
            });
        }
        checked_rank <= self.plan.limit
    }
}

impl BatchOperator for WindowGroupLimitExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let polled = self.input.poll(context)?;
        let Poll::Rows(batch) = polled else {
            return Ok(polled);
        };
        context.charge(cost::COMPUTE_ROW, batch.rows());
        let evaluator = context.evaluator(&self.layout);
        let partition_keys = Keys::pack(&evaluator.batch(&self.plan.partition, &batch)?, &[]);
        let order_keys = pack_sort_keys(&self.plan.order, evaluator, &batch)?;
        let mut kept = Vec::new();
        for row in 0..batch.rows() {
            if self.keeps_next_row(partition_keys.get(row), order_keys.get(row)) {
                kept.push(row as u32);
            }
        }
        Ok(Poll::emit(batch.take(&kept)))
    }
}
