//! A task's clocks, and the evaluation of expressions that read them.
//!
//! The expression evaluator knows no time. So before an expression such as `CURRENT_WATERMARK(t)`
//! is evaluated over a batch, each reading of a clock in it is replaced by a literal.

use std::borrow::Cow;
use std::rc::Rc;

use crate::base::error::Result;
use crate::data::{Batch, Column, Dialect, Value, datetime};
use crate::expr::{Attribute, ClockReading, Evaluator, Expr, ExprOp};
use crate::flink::time::EventTime;

/// What a task's clocks show.
#[derive(Clone, Copy)]
pub struct TaskClocks {
    pub dialect: Dialect,
    /// The processing time.
    pub now: EventTime,
    pub watermark: EventTime,
}

impl TaskClocks {
    /// Evaluates some expressions over rows that have the columns `layout`.
    pub fn project<'e>(
        self,
        layout: &[Attribute],
        exprs: impl IntoIterator<Item = &'e Expr>,
        rows: &Batch,
    ) -> Result<Batch> {
        let columns = exprs
            .into_iter()
            .map(|expr| self.column(layout, expr, rows));
        Ok(Batch::new(columns.collect::<Result<_>>()?, rows.rows()))
    }

    pub(super) fn column(
        self,
        layout: &[Attribute],
        expr: &Expr,
        rows: &Batch,
    ) -> Result<Rc<Column>> {
        let evaluator = Evaluator {
            dialect: self.dialect,
            layout,
        };
        evaluator.column(&self.with_readings(expr), rows)
    }

    /// The positions of the rows that meet a condition.
    pub(super) fn matching_rows(
        self,
        layout: &[Attribute],
        condition: &Expr,
        rows: &Batch,
    ) -> Result<Vec<u32>> {
        let evaluator = Evaluator {
            dialect: self.dialect,
            layout,
        };
        evaluator.matching_rows(&self.with_readings(condition), rows)
    }

    fn with_readings(self, expr: &Expr) -> Cow<'_, Expr> {
        // A bare `PROCTIME()` is not read. It stays NULL, and only marks its column.
        let is_marker = expr.op == ExprOp::Clock(ClockReading::ProcessingTime);
        if is_marker || !reads_clock(expr) {
            return Cow::Borrowed(expr);
        }
        Cow::Owned(expr.rewrite(&mut |part: &Expr| self.reading(part)))
    }

    /// The literal that stands for `expr`, if that reads a clock.
    fn reading(self, expr: &Expr) -> Option<Expr> {
        let time = match expr.op {
            ExprOp::Clock(ClockReading::Watermark) => self.watermark,
            ExprOp::Clock(_) => self.now,
            _ => return None,
        };
        let is_timestamp = datetime::micros_in_range(time.micros());
        let value = if is_timestamp {
            time.value()
        } else {
            Value::Null
        };
        Some(Expr::literal(value, expr.data_type))
    }
}

fn reads_clock(expr: &Expr) -> bool {
    matches!(expr.op, ExprOp::Clock(_)) || expr.args.iter().any(reads_clock)
}
