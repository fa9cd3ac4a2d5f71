//! Evaluates an expression over a batch, one operator and one column at a time.
//!
//! CASE, COALESCE, AND and OR evaluate a later argument only on the rows that are still undecided.
//! That is a matter of meaning, not speed: `n <> 0 AND 10 / n > 1` must not divide by zero.

use std::rc::Rc;

use super::{Attribute, CastMode, Comparison, Expr, ExprOp, Named, arithmetic, cast, kernels};
use crate::base::error::{Class, Error, Result};
use crate::data::{Batch, Cell, Column, DataType, Dialect, NO_ROW, Value, Values};

/// Evaluates expressions over batches whose columns are those of `layout`.
#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    pub dialect: Dialect,
    pub layout: &'a [Attribute],
}

impl Evaluator<'_> {
    pub fn constant(dialect: Dialect, expr: &Expr) -> Result<Value> {
        Ok(Evaluator {
            dialect,
            layout: &[],
        }
        .column(expr, &Batch::unit())?
        .get(0)
        .to_value())
    }

    /// One column for each expression.
    pub fn batch<'e>(
        self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        batch: &Batch,
    ) -> Result<Batch> {
        let columns = exprs.into_iter().map(|expr| self.column(expr, batch));
        Ok(Batch::new(columns.collect::<Result<_>>()?, batch.rows()))
    }

    pub fn project(self, items: &[Named], batch: &Batch) -> Result<Batch> {
        self.batch(items.iter().map(|item| &item.expr), batch)
    }

    /// The rows for which `condition` is true.
    pub fn matching_rows(self, condition: &Expr, batch: &Batch) -> Result<Vec<u32>> {
        let mut rows: Vec<u32> = (0..batch.rows() as u32).collect();
        // A filter drops NULL and FALSE alike, so each part of an AND sees only the rows that
        // passed those before.
        for part in if condition.op == ExprOp::And {
            &condition.args
        } else {
            std::slice::from_ref(condition)
        } {
            // The optimiser adds this test for every key of a join.
            let is_never_null = |arg: &Expr| matches!(&arg.op, ExprOp::Column(it) if !batch.columns()[it.position_in(self.layout)].has_nulls());
            if !(part.op == ExprOp::IsNotNull && is_never_null(&part.args[0])) {
                let verdicts = self.on_rows(part, batch, &rows)?;
                kernels::keep_true(&mut rows, &verdicts);
            }
        }
        Ok(rows)
    }

    pub fn column(self, expr: &Expr, batch: &Batch) -> Result<Rc<Column>> {
        if let ExprOp::Column(column) = &expr.op {
            return Ok(batch.columns()[column.position_in(self.layout)].clone());
        }
        self.compute(expr, batch)
            .map(Rc::new)
            .map_err(|error| match expr.span {
                Some(span) => error.at(span),
                None => error,
            })
    }

    fn stored(self, numbers: &Column, to: DataType) -> Result<Column> {
        let stored = cast::column(self.dialect, numbers, to, false)?;
        let [before, after] =
            [numbers, &stored].map(|it| cast::column(self.dialect, it, DataType::Double, false));
        let is_spoilt = |pair: (Cell<'_>, Cell<'_>)| match pair {
            (Cell::Float(before), Cell::Float(after)) => {
                (before - after).abs() >= 1.0 + before.abs() * 1e-12
            }
            (before, _) => !before.is_null(),
        };
        let Some(row) = before?.cells().zip(after?.cells()).position(is_spoilt) else {
            return Ok(stored);
        };
        let number = self
            .dialect
            .print(numbers.get(row), numbers.data_type())
            .unwrap_or_default();
        let message = format!(
            "{number} does not fit in {}. Keep it in a wider type.",
            self.dialect.sql_type(to)
        );
        Err(Class::CastOverflow.error(message))
    }

    fn compute(self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let arg = |position: usize| self.column(&expr.args[position], batch);
        Ok(match &expr.op {
            ExprOp::Column(_) => unreachable!("columns are shared, not computed"),
            ExprOp::Shared => Rc::unwrap_or_clone(arg(0)?),
            ExprOp::Literal(value) => Column::repeat(expr.data_type, value.cell(), batch.rows()),
            ExprOp::Clock(_) | ExprOp::Variable(_) => {
                Column::repeat(expr.data_type, Cell::Null, batch.rows())
            }
            ExprOp::Cast(CastMode::Stored) => self.stored(&*arg(0)?, expr.data_type)?,
            ExprOp::Cast(mode) => cast::column(
                self.dialect,
                &*arg(0)?,
                expr.data_type,
                *mode == CastMode::Try,
            )?,
            ExprOp::Arithmetic(operator) => arithmetic::apply(
                self.dialect,
                *operator,
                &*arg(0)?,
                &*arg(1)?,
                expr.data_type,
            )?,
            ExprOp::Negate => arithmetic::negate(self.dialect, &*arg(0)?)?,
            ExprOp::Compare(comparison) => compare(self.dialect, *comparison, &*arg(0)?, &*arg(1)?),
            ExprOp::Not => {
                let (arg, falses) = (
                    arg(0)?,
                    Column::repeat(DataType::Boolean, Cell::Bool(false), batch.rows()),
                );
                compare(self.dialect, Comparison::Equal, &arg, &falses)
            }
            ExprOp::IsNull => arg(0)?.null_test(true),
            ExprOp::IsNotNull => arg(0)?.null_test(false),
            ExprOp::And => self.connective(&expr.args, batch, false)?,
            ExprOp::Or => self.connective(&expr.args, batch, true)?,
            ExprOp::In => is_in(&self.batch(&expr.args, batch)?),
            ExprOp::Subquery(..) => return Err(Error::unsupported("a subquery in this clause")),
            ExprOp::Case => self.case(expr, batch)?,
            ExprOp::Coalesce => self.coalesce(expr, batch)?,
            ExprOp::Function(function) => function.call(
                self.dialect,
                &self.batch(&expr.args, batch)?,
                expr.data_type,
            )?,
        })
    }

    /// Evaluates `expr` on some rows only, which are in rising order.
    fn on_rows(self, expr: &Expr, batch: &Batch, rows: &[u32]) -> Result<Rc<Column>> {
        if rows.len() == batch.rows() {
            return self.column(expr, batch);
        }
        let read: Vec<usize> = (0..self.layout.len())
            .filter(|&at| expr.columns().any(|c| *c == self.layout[at]))
            .collect();
        let layout: Vec<Attribute> = read
            .iter()
            .map(|&position| self.layout[position].clone())
            .collect();
        Evaluator {
            layout: &layout,
            ..self
        }
        .column(expr, &batch.select(&read).take(rows))
    }

    /// AND and OR in three-valued logic. One `decisive` argument settles a row.
    fn connective(self, args: &[Expr], batch: &Batch, decisive: bool) -> Result<Column> {
        let mut results = vec![Cell::Bool(!decisive); batch.rows()];
        let mut undecided: Vec<u32> = (0..batch.rows() as u32).collect();
        for arg in args {
            let values = self.on_rows(arg, batch, &undecided)?;
            let mut values = values.cells();
            undecided.retain(|&row| match values.next() {
                Some(Cell::Bool(value)) if value == decisive => {
                    results[row as usize] = Cell::Bool(decisive);
                    false
                }
                Some(Cell::Null) => {
                    results[row as usize] = Cell::Null;
                    true
                }
                _ => true,
            });
        }
        Ok(Column::from_cells(DataType::Boolean, results))
    }

    fn case(self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let mut results = Scatter::new(expr.data_type, batch.rows());
        for arm in expr.args.chunks(2) {
            let mut rows = results.undecided();
            if let [when, _] = arm {
                let verdicts = self.on_rows(when, batch, &rows)?;
                kernels::keep_true(&mut rows, &verdicts);
            }
            let values = self.on_rows(&arm[arm.len() - 1], batch, &rows)?;
            rows.iter()
                .zip(values.cells())
                .for_each(|(&row, cell)| results.decide(row, cell));
        }
        Ok(results.finish())
    }

    fn coalesce(self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let mut results = Scatter::new(expr.data_type, batch.rows());
        for arg in &expr.args {
            let rows = results.undecided();
            let values = self.on_rows(arg, batch, &rows)?;
            let known = rows
                .iter()
                .zip(values.cells())
                .filter(|(_, cell)| !cell.is_null());
            known.for_each(|(&row, cell)| results.decide(row, cell));
        }
        Ok(results.finish())
    }
}

/// Collects a column whose rows are decided in any order. Those never decided are NULL.
struct Scatter {
    values: Column,
    sources: Vec<u32>,
}

impl Scatter {
    fn new(data_type: DataType, rows: usize) -> Scatter {
        Scatter {
            values: Column::new(data_type),
            sources: vec![NO_ROW; rows],
        }
    }

    fn undecided(&self) -> Vec<u32> {
        (0..self.sources.len() as u32)
            .filter(|&row| self.sources[row as usize] == NO_ROW)
            .collect()
    }

    fn decide(&mut self, row: u32, cell: Cell<'_>) {
        self.sources[row as usize] = self.values.len() as u32;
        self.values.push(cell);
    }

    fn finish(self) -> Column {
        self.values.take(&self.sources)
    }
}

fn compare(dialect: Dialect, comparison: Comparison, left: &Column, right: &Column) -> Column {
    let holds = |order: std::cmp::Ordering| match comparison {
        Comparison::Equal | Comparison::NullSafeEqual => order.is_eq(),
        Comparison::Less => order.is_lt(),
        Comparison::LessOrEqual => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::GreaterOrEqual => order.is_ge(),
    };
    if let Some(verdicts) = kernels::compare(comparison, left, right) {
        return verdicts;
    }
    let verdict = |(a, b): (Cell<'_>, Cell<'_>)| match (a, b) {
        (Cell::Null, _) | (_, Cell::Null) if comparison != Comparison::NullSafeEqual => Cell::Null,
        // Flink compares as Java does, where NaN is neither less than a number, nor equal, nor
        // greater.
        (Cell::Float(a), Cell::Float(b)) if !dialect.is_spark() => {
            Cell::Bool(a.partial_cmp(&b).is_some_and(holds))
        }
        _ => Cell::Bool(holds(a.compare(b))),
    };
    Column::from_cells(
        DataType::Boolean,
        left.cells().zip(right.cells()).map(verdict),
    )
}

/// Whether the first column equals any of the others. Without a match, a NULL among them makes the
/// answer unknown.
fn is_in(args: &Batch) -> Column {
    let mut found = vec![false; args.rows()];
    let mut search = |listed: &Rc<Column>| {
        let verdicts = kernels::compare(Comparison::Equal, &args.columns()[0], listed)
            .filter(|_| !listed.has_nulls())?;
        let Values::Bool(verdicts) = verdicts.values() else {
            return None;
        };
        found
            .iter_mut()
            .zip(verdicts)
            .for_each(|(found, verdict)| *found |= verdict);
        Some(())
    };
    if args.columns()[1..]
        .iter()
        .all(|listed| search(listed).is_some())
    {
        return Column::computed(
            DataType::Boolean,
            Values::Bool(found),
            &[&args.columns()[0]],
        );
    }
    let verdict = |row: usize| {
        let value = args.columns()[0].get(row);
        if !value.is_null()
            && args
                .cells(row)
                .skip(1)
                .any(|listed| value.compare(listed).is_eq())
        {
            Cell::Bool(true)
        } else if args.cells(row).any(Cell::is_null) {
            Cell::Null
        } else {
            Cell::Bool(false)
        }
    };
    Column::from_cells(DataType::Boolean, (0..args.rows()).map(verdict))
}
