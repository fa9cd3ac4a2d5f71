//! Operators that look at each row by itself, and so hold at most the batch that is passing
//! through.
//!
//! In each of them, `layout` names the columns of the input's batches.

use std::collections::VecDeque;

use super::operator::{BATCH_ROWS, BatchOperator, BoxedOperator, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::Batch;
use crate::expr::{Attribute, Expr, NamedExpr};
use crate::spark::cost;
use crate::spark::physical::Slice;

/// Computes new columns from each row. Spark's `ProjectExec`.
pub struct ProjectExec {
    input: BoxedOperator,
    layout: Vec<Attribute>,
    items: Vec<NamedExpr>,
}

impl ProjectExec {
    pub fn new(input: BoxedOperator, layout: Vec<Attribute>, items: Vec<NamedExpr>) -> ProjectExec {
        ProjectExec {
            input,
            layout,
            items,
        }
    }
}

impl BatchOperator for ProjectExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let polled = self.input.poll(context)?;
        let Poll::Rows(batch) = polled else {
            return Ok(polled);
        };
        let call_cost = cost::of_calls(self.items.iter().map(|item| &item.expr));
        context.charge(cost::COMPUTE_ROW + call_cost, batch.rows());
        let evaluator = context.evaluator(&self.layout);
        Ok(Poll::Rows(evaluator.project(&self.items, &batch)?))
    }
}

/// Emits the rows for which a condition is true. Spark's `FilterExec`.
pub struct FilterExec {
    input: BoxedOperator,
    layout: Vec<Attribute>,
    condition: Expr,
}

impl FilterExec {
    pub fn new(input: BoxedOperator, layout: Vec<Attribute>, condition: Expr) -> FilterExec {
        FilterExec {
            input,
            layout,
            condition,
        }
    }
}

impl BatchOperator for FilterExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let polled = self.input.poll(context)?;
        let Poll::Rows(batch) = polled else {
            return Ok(polled);
        };
        let call_cost = cost::of_calls([&self.condition]);
        context.charge(cost::COMPUTE_ROW + call_cost, batch.rows());
        let evaluator = context.evaluator(&self.layout);
        let kept = evaluator.matching_rows(&self.condition, &batch)?;
        if kept.len() == batch.rows() {
            return Ok(Poll::emit(batch));
        }
        Ok(Poll::emit(batch.take(&kept)))
    }
}

/// Emits a slice of its input, and then stops asking for more. Spark's `LimitExec`.
pub struct LimitExec {
    input: BoxedOperator,
    /// The slice, counted from the next input row.
    remaining: Slice,
}

impl LimitExec {
    pub fn new(input: BoxedOperator, slice: Slice) -> LimitExec {
        LimitExec {
            input,
            remaining: slice,
        }
    }
}

impl BatchOperator for LimitExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let Slice { limit, offset } = self.remaining;
        if limit == Some(0) {
            return Ok(Poll::Done);
        }
        let polled = self.input.poll(context)?;
        let Poll::Rows(batch) = polled else {
            return Ok(polled);
        };
        let end = limit.unwrap_or(u64::MAX).min(batch.rows() as u64);
        let start = offset.min(end);
        self.remaining = Slice {
            limit: limit.map(|limit| limit - end),
            offset: offset - start,
        };
        Ok(Poll::emit(batch.slice(start as usize..end as usize)))
    }
}

/// Repeats each row as often as one of its columns says, for `EXCEPT ALL` and `INTERSECT ALL`.
/// Spark's `GenerateExec` of `ReplicateRows`.
pub struct ReplicateExec {
    input: BoxedOperator,
    count_column: usize,
    /// The input batch that is being repeated. One row can fill many output batches.
    current: Option<Batch>,
    /// The row of `current` that is next, and how many copies of it have been emitted.
    row: usize,
    copies_emitted: i64,
}

impl ReplicateExec {
    pub fn new(input: BoxedOperator, count_column: usize) -> ReplicateExec {
        ReplicateExec {
            input,
            count_column,
            current: None,
            row: 0,
            copies_emitted: 0,
        }
    }
}

impl BatchOperator for ReplicateExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let batch = match self.current.take() {
            Some(batch) => batch,
            None => match self.input.poll(context)? {
                Poll::Rows(batch) => batch,
                no_rows => return Ok(no_rows),
            },
        };
        let counts = &batch.columns()[self.count_column];
        let mut copies = Vec::new();
        while self.row < batch.rows() && copies.len() < BATCH_ROWS {
            if self.copies_emitted < counts.get(self.row).int() {
                copies.push(self.row as u32);
                self.copies_emitted += 1;
            } else {
                self.row += 1;
                self.copies_emitted = 0;
            }
        }
        context.charge(cost::COMPUTE_ROW, copies.len());
        let rows = batch.take(&copies);
        if self.row < batch.rows() {
            self.current = Some(batch);
        } else {
            self.row = 0;
        }
        Ok(Poll::emit(rows))
    }
}

/// Emits each batch once for each of several projections, as for grouping sets. Spark's
/// `ExpandExec`.
pub struct ExpandExec {
    input: BoxedOperator,
    layout: Vec<Attribute>,
    projections: Vec<Vec<Expr>>,
    /// The input batch, while some of its projections are still to be emitted.
    current: Option<Batch>,
    next_projection: usize,
}

impl ExpandExec {
    pub fn new(
        input: BoxedOperator,
        layout: Vec<Attribute>,
        projections: Vec<Vec<Expr>>,
    ) -> ExpandExec {
        ExpandExec {
            input,
            layout,
            projections,
            current: None,
            next_projection: 0,
        }
    }
}

impl BatchOperator for ExpandExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let batch = match self.current.take() {
            Some(batch) => batch,
            None => match self.input.poll(context)? {
                Poll::Rows(batch) => batch,
                no_rows => return Ok(no_rows),
            },
        };
        context.charge(cost::COMPUTE_ROW, batch.rows());
        let projection = &self.projections[self.next_projection];
        let rows = context.evaluator(&self.layout).batch(projection, &batch)?;
        self.next_projection += 1;
        if self.next_projection < self.projections.len() {
            self.current = Some(batch);
        } else {
            self.next_projection = 0;
        }
        Ok(Poll::Rows(rows))
    }
}

/// Runs each of its inputs to the end, one after another.
pub struct ConcatExec {
    remaining: VecDeque<BoxedOperator>,
}

impl ConcatExec {
    pub fn new(inputs: impl Iterator<Item = BoxedOperator>) -> ConcatExec {
        ConcatExec {
            remaining: inputs.collect(),
        }
    }
}

impl BatchOperator for ConcatExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let Some(current) = self.remaining.front_mut() else {
            return Ok(Poll::Done);
        };
        match current.poll(context)? {
            Poll::Done => {
                self.remaining.pop_front();
                Ok(Poll::Busy)
            }
            polled => Ok(polled),
        }
    }
}
