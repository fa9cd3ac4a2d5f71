//! The interface of a batch operator, and what an operator can reach while it runs.
//!
//! An operator spends no real time on purpose. It charges the simulated cost of its work to the
//! [`TaskContext`], and the scheduler lets that much time pass before the task's next step.

use crate::base::error::Result;
use crate::data::{Batch, Dialect};
use crate::expr::{Attribute, Evaluator};
use crate::sim::Duration;
use crate::spark::stage::Stage;

/// About how many rows an operator handles in one step, which is what keeps a step short.
pub const BATCH_ROWS: usize = 2048;

/// One operator of one task. It is what `doExecute` of a `SparkPlan` makes for a partition.
pub trait BatchOperator {
    /// Does about one batch of work.
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll>;
}

pub type BoxedOperator = Box<dyn BatchOperator>;

/// The answer to [`BatchOperator::poll`].
pub enum Poll {
    /// The operator emits these rows, of which there is at least one.
    Rows(Batch),
    /// The operator has done some work, but has nothing to emit yet.
    Busy,
    /// The operator has emitted all its rows.
    Done,
}

impl Poll {
    /// Emits `batch`, unless it is empty.
    pub fn emit(batch: Batch) -> Poll {
        if batch.rows() == 0 {
            Poll::Busy
        } else {
            Poll::Rows(batch)
        }
    }
}

/// What one step of a task can read, and what it has spent and emitted.
pub struct TaskContext<'a> {
    pub dialect: Dialect,
    /// Every stage of the run, by id. A task reads only finished ones.
    pub stages: &'a [Stage],
    pub cost: Duration,
    /// The rows that each node of the stage's plan has emitted in this step.
    pub rows_out: Vec<u64>,
}

impl<'a> TaskContext<'a> {
    /// The context for one step, in a stage whose plan has this many `nodes`.
    pub fn new(dialect: Dialect, stages: &'a [Stage], nodes: usize) -> TaskContext<'a> {
        TaskContext {
            dialect,
            stages,
            cost: Duration::ZERO,
            rows_out: vec![0; nodes],
        }
    }

    pub fn charge(&mut self, cost_each: Duration, count: usize) {
        self.cost += cost_each * count as u64;
    }

    /// An evaluator for expressions over batches that have the columns of `layout`.
    pub fn evaluator<'l>(&self, layout: &'l [Attribute]) -> Evaluator<'l> {
        Evaluator {
            dialect: self.dialect,
            layout,
        }
    }
}
