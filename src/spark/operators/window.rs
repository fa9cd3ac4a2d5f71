//! Window functions, over rows that arrive sorted by partition and then by the window's order.
//! Spark's `WindowExec`.
//!
//! The operator holds all of its task's rows, and then walks through them with a cursor. Because
//! the rows are sorted, the current row's *partition* and its *peers*, the rows that tie with it in
//! the window's order, are ranges that a binary search finds.
//!
//! ```text
//! PARTITION BY k     a  a  a  a  b  b
//! ORDER BY x         1  2  2  5  1  3
//!                          ^ row
//!                       └──┘ peers
//!                    └────────┘ partition
//! ```
//!
//! `window_function.rs` computes each function's value from that position.

use super::operator::{BATCH_ROWS, BatchOperator, BoxedOperator, Poll, TaskContext};
use super::window_function::{VisitBudget, WindowFunctionState, WindowPosition, first_row_where};
use crate::base::error::Result;
use crate::data::{Batch, BatchBuilder, Keys, Row, Value};
use crate::expr::{Attribute, types_of};
use crate::plan::window::WindowCalls;
use crate::spark::cost;
use crate::spark::shuffle::pack_sort_keys;

/// Appends to each row the values of some functions over one window.
pub struct WindowExec {
    /// `None` once it has ended.
    input: Option<BoxedOperator>,
    layout: Vec<Attribute>,
    plan: WindowCalls,
    rows: Batch,
    /// The packed keys of each of `rows`.
    partition_keys: Keys,
    order_keys: Keys,
    /// The state of each of the plan's calls.
    functions: Vec<WindowFunctionState>,
    position: WindowPosition,
}

impl WindowExec {
    pub fn new(input: BoxedOperator, layout: Vec<Attribute>, plan: WindowCalls) -> WindowExec {
        WindowExec {
            input: Some(input),
            rows: BatchBuilder::new(types_of(&layout)).finish(),
            partition_keys: Keys::default(),
            order_keys: Keys::default(),
            functions: plan
                .calls
                .iter()
                .map(|_| WindowFunctionState::default())
                .collect(),
            position: WindowPosition::default(),
            layout,
            plan,
        }
    }

    fn absorb(&mut self, batch: &Batch, context: &mut TaskContext<'_>) -> Result<()> {
        context.charge(cost::MERGE_ROW, batch.rows());
        let evaluator = context.evaluator(&self.layout);
        let partition_values = evaluator.batch(&self.plan.partition, batch)?;
        self.partition_keys
            .extend(&Keys::pack(&partition_values, &[]));
        self.order_keys
            .extend(&pack_sort_keys(&self.plan.order, evaluator, batch)?);
        for (call, function) in self.plan.calls.iter().zip(&mut self.functions) {
            function.absorb(call, &self.plan.order, batch, evaluator)?;
        }
        self.rows.extend(batch);
        Ok(())
    }

    /// Finds the current row's partition and peers, if it has left those of the row before.
    fn locate_row(&mut self) {
        let position = &mut self.position;
        let row = position.row;
        let end_of_equal_keys = |keys: &Keys, end: usize| {
            let key = keys.get(row);
            first_row_where(row..end, |other| keys.get(other) > key)
        };
        if row == position.partition.end {
            position.partition = row..end_of_equal_keys(&self.partition_keys, self.rows.rows());
            position.dense_rank = 0;
        }
        if row == position.peers.end {
            position.peers = row..end_of_equal_keys(&self.order_keys, position.partition.end);
            position.dense_rank += 1;
        }
    }

    /// The value of each call for the current row, or `None` if the `budget` ran out first.
    fn evaluate_row(
        &mut self,
        budget: &mut VisitBudget,
        context: &mut TaskContext<'_>,
    ) -> Result<Option<Row>> {
        let mut values = Vec::with_capacity(self.functions.len());
        for (call, function) in self.plan.calls.iter().zip(&mut self.functions) {
            let Some(value) = function.evaluate(call, &self.position, budget, context)? else {
                return Ok(None);
            };
            values.push(value);
        }
        Ok(Some(values))
    }

    /// Emits as many rows as one step allows, which may be none if a frame is large.
    fn emit(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let first_row = self.position.row;
        let mut budget = VisitBudget::default();
        let mut results = BatchBuilder::new(types_of(&self.plan.columns()));
        while self.position.row < self.rows.rows()
            && results.rows() < BATCH_ROWS
            && !budget.is_spent()
        {
            self.locate_row();
            let Some(values) = self.evaluate_row(&mut budget, context)? else {
                break;
            };
            results.push(values.iter().map(Value::cell));
            self.position.row += 1;
        }
        let rows = self.rows.slice(first_row..self.position.row);
        Ok(Poll::emit(rows.concat_columns(results.finish())))
    }
}

impl BatchOperator for WindowExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        if let Some(input) = &mut self.input {
            match input.poll(context)? {
                Poll::Rows(batch) => self.absorb(&batch, context)?,
                Poll::Busy => {}
                Poll::Done => self.input = None,
            }
            return Ok(Poll::Busy);
        }
        if self.position.row == self.rows.rows() {
            return Ok(Poll::Done);
        }
        self.emit(context)
    }
}
