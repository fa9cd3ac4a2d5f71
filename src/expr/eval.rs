//! Evaluates an expression over a batch, one node and one column at a time.
//!
//! For `a + b > 10`, the evaluator computes the whole column `a + b`, and then compares all of it
//! with 10. It decides what a node means once for each batch, and the work for each row is a tight
//! loop. This is *vectorized* execution (Boncz, Zukowski and Nes, "MonetDB/X100", 2005).
//!
//! CASE, COALESCE, AND and OR cannot simply evaluate all their arguments, because
//! `n <> 0 AND 10 / n > 1` must not divide by zero. They keep a *selection vector*, the numbers of
//! the rows that are still undecided, and evaluate each later argument on those rows alone:
//!
//! ```text
//! n             5      0      20
//! n <> 0        true   false  true      undecided: rows 0 and 2
//! 10 / n > 1    true   -      false
//! ```

use std::rc::Rc;

use super::cast::{self, OnCastError};
use super::expression::case_arms;
use super::{
    Attribute, CastMode, Comparison, Expr, ExprOp, NamedExpr, arithmetic, comparison, kernels,
};
use crate::base::error::{Error, Result};
use crate::data::{Batch, Cell, Column, DataType, Dialect, NO_ROW, Value};

/// Evaluates expressions over batches whose columns are those of `layout`.
#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    pub dialect: Dialect,
    pub layout: &'a [Attribute],
}

impl Evaluator<'_> {
    /// The value of an expression that reads no column.
    pub fn constant(dialect: Dialect, expr: &Expr) -> Result<Value> {
        let evaluator = Evaluator {
            dialect,
            layout: &[],
        };
        let column = evaluator.column(expr, &Batch::unit())?;
        Ok(column.get(0).to_value())
    }

    /// A batch with one column for each expression.
    pub fn batch<'e>(
        self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        batch: &Batch,
    ) -> Result<Batch> {
        let columns = exprs.into_iter().map(|expr| self.column(expr, batch));
        Ok(Batch::new(columns.collect::<Result<_>>()?, batch.rows()))
    }

    /// A batch with one column for each item of a projection.
    pub fn project(self, items: &[NamedExpr], batch: &Batch) -> Result<Batch> {
        self.batch(items.iter().map(|item| &item.expr), batch)
    }

    /// The numbers of the rows for which `condition` is true.
    pub fn matching_rows(self, condition: &Expr, batch: &Batch) -> Result<Vec<u32>> {
        let parts = match condition.op {
            ExprOp::And => &condition.args[..],
            _ => std::slice::from_ref(condition),
        };
        // A filter drops NULL and FALSE alike, so each part of an AND sees only the rows that
        // passed those before.
        let mut rows = all_rows(batch);
        for part in parts {
            if !self.is_needless_null_test(part, batch) {
                let verdicts = self.on_rows(part, batch, &rows)?;
                kernels::keep_true(&mut rows, &verdicts);
            }
        }
        Ok(rows)
    }

    /// Whether `condition` is `IS NOT NULL` of a column that has no NULL in this batch. The case is
    /// common, because the optimizer adds that test for every key of a join.
    fn is_needless_null_test(self, condition: &Expr, batch: &Batch) -> bool {
        if let ExprOp::IsNotNull = condition.op
            && let Some(column) = condition.args[0].as_column()
        {
            return !batch.columns()[column.position_in(self.layout)].has_nulls();
        }
        false
    }

    /// The value of `expr` for every row. An error is placed at the innermost node that has a span.
    pub fn column(self, expr: &Expr, batch: &Batch) -> Result<Rc<Column>> {
        if let ExprOp::Column(column) = &expr.op {
            return Ok(batch.columns()[column.position_in(self.layout)].clone());
        }
        match self.compute(expr, batch) {
            Ok(column) => Ok(Rc::new(column)),
            Err(error) => Err(error.at(expr.span)),
        }
    }

    fn compute(self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let dialect = self.dialect;
        let result = expr.data_type;
        let arg = |position: usize| self.column(&expr.args[position], batch);
        let all_args = || self.batch(&expr.args, batch);
        Ok(match &expr.op {
            ExprOp::Column(_) => unreachable!("columns are shared, not computed"),
            ExprOp::Literal(value) => Column::repeat(result, value.cell(), batch.rows()),
            ExprOp::Clock(_) | ExprOp::Variable(_) => {
                Column::repeat(result, Cell::Null, batch.rows())
            }
            ExprOp::Shared => Rc::unwrap_or_clone(arg(0)?),
            ExprOp::Cast(mode) => {
                let source = arg(0)?;
                match mode {
                    CastMode::Implicit | CastMode::Explicit => {
                        cast::column(dialect, &source, result, OnCastError::AsDialect)?
                    }
                    CastMode::Try => cast::column(dialect, &source, result, OnCastError::Null)?,
                    CastMode::Stored => cast::stored_numbers(dialect, &source, result)?,
                }
            }
            ExprOp::Arithmetic(operator) => {
                arithmetic::apply(dialect, *operator, &*arg(0)?, &*arg(1)?, result)?
            }
            ExprOp::Negate => arithmetic::negate(dialect, &*arg(0)?)?,
            ExprOp::Compare(operator) => {
                comparison::compare(dialect, *operator, &*arg(0)?, &*arg(1)?)
            }
            // `NOT x` is `x = FALSE`, also when x is NULL.
            ExprOp::Not => {
                let operand = arg(0)?;
                let falses = Column::repeat(DataType::Boolean, Cell::Bool(false), batch.rows());
                comparison::compare(dialect, Comparison::Equal, &operand, &falses)
            }
            ExprOp::IsNull => arg(0)?.null_test(true),
            ExprOp::IsNotNull => arg(0)?.null_test(false),
            ExprOp::In => comparison::is_in(&all_args()?),
            ExprOp::And | ExprOp::Or => self.and_or(expr, batch)?,
            ExprOp::Case => self.case(expr, batch)?,
            ExprOp::Coalesce => self.coalesce(expr, batch)?,
            ExprOp::Function(function) => function.call(dialect, &all_args()?, result)?,
            // Planning replaces each subquery that Weir can run by a join or by its value.
            ExprOp::Subquery(..) => return Err(Error::unsupported("a subquery in this clause")),
        })
    }

    /// Evaluates `expr` on some rows only, which are in rising order. The result has one value for
    /// each of them.
    fn on_rows(self, expr: &Expr, batch: &Batch, rows: &[u32]) -> Result<Rc<Column>> {
        if rows.len() == batch.rows() {
            return self.column(expr, batch);
        }
        // Picking out the rows copies them, so it is done only for the columns that `expr` reads.
        let mut positions = Vec::new();
        let mut layout = Vec::new();
        for (position, column) in self.layout.iter().enumerate() {
            if expr.columns().any(|read| read == column) {
                positions.push(position);
                layout.push(column.clone());
            }
        }
        let evaluator = Evaluator {
            dialect: self.dialect,
            layout: &layout,
        };
        evaluator.column(expr, &batch.select(&positions).take(rows))
    }

    /// AND and OR in three-valued logic. One FALSE decides an AND, and one TRUE an OR. A NULL
    /// decides nothing, but makes the result NULL unless a later argument decides it.
    fn and_or(self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let decisive = matches!(expr.op, ExprOp::Or);
        let mut results = vec![Cell::Bool(!decisive); batch.rows()];
        let mut undecided = all_rows(batch);
        for arg in &expr.args {
            let values = self.on_rows(arg, batch, &undecided)?;
            let mut still_undecided = 0;
            for (position, value) in values.cells().enumerate() {
                let row = undecided[position];
                match value {
                    Cell::Bool(value) if value == decisive => {
                        results[row as usize] = Cell::Bool(decisive);
                        continue;
                    }
                    Cell::Null => results[row as usize] = Cell::Null,
                    _ => {}
                }
                undecided[still_undecided] = row;
                still_undecided += 1;
            }
            undecided.truncate(still_undecided);
        }
        Ok(Column::from_cells(DataType::Boolean, results))
    }

    /// Each arm takes those of the undecided rows that meet its condition.
    fn case(self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let mut results = ScatteredColumn::new(expr.data_type, batch.rows());
        for arm in case_arms(&expr.args) {
            let mut rows = results.undecided();
            if let Some(condition) = arm.condition {
                let verdicts = self.on_rows(condition, batch, &rows)?;
                kernels::keep_true(&mut rows, &verdicts);
            }
            let values = self.on_rows(arm.result, batch, &rows)?;
            for (&row, value) in rows.iter().zip(values.cells()) {
                results.decide(row, value);
            }
        }
        Ok(results.finish())
    }

    /// Each argument takes those of the undecided rows for which it is not NULL.
    fn coalesce(self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let mut results = ScatteredColumn::new(expr.data_type, batch.rows());
        for arg in &expr.args {
            let rows = results.undecided();
            let values = self.on_rows(arg, batch, &rows)?;
            for (&row, value) in rows.iter().zip(values.cells()) {
                if !value.is_null() {
                    results.decide(row, value);
                }
            }
        }
        Ok(results.finish())
    }
}

/// The selection vector that selects every row.
fn all_rows(batch: &Batch) -> Vec<u32> {
    (0..batch.rows() as u32).collect()
}

/// Builds a column whose rows are decided in any order. Those never decided are NULL.
///
/// A column can only be appended to, so the values are collected as they come, and put in the order
/// of their rows at the end.
struct ScatteredColumn {
    values: Column,
    /// For each row, the position of its value in `values`, or [`NO_ROW`] while it is undecided.
    sources: Vec<u32>,
}

impl ScatteredColumn {
    fn new(data_type: DataType, rows: usize) -> ScatteredColumn {
        ScatteredColumn {
            values: Column::new(data_type),
            sources: vec![NO_ROW; rows],
        }
    }

    fn undecided(&self) -> Vec<u32> {
        (0..self.sources.len() as u32)
            .filter(|&row| self.sources[row as usize] == NO_ROW)
            .collect()
    }

    fn decide(&mut self, row: u32, value: Cell<'_>) {
        self.sources[row as usize] = self.values.len() as u32;
        self.values.push(value);
    }

    fn finish(self) -> Column {
        self.values.take(&self.sources)
    }
}
