//! Evaluates comparisons and IN, by SQL's three-valued logic.
//!
//! NULL means "unknown", so comparing anything with it is NULL too. Only `<=>` treats NULL as a
//! value that equals itself.

use std::cmp::Ordering;

use super::{Comparison, kernels};
use crate::data::{Batch, Cell, Column, DataType, Dialect, Values};

/// Compares two columns of one type, row by row.
pub fn compare(dialect: Dialect, comparison: Comparison, left: &Column, right: &Column) -> Column {
    if let Some(verdicts) = kernels::compare(comparison, left, right) {
        return verdicts;
    }
    let holds = |order: Ordering| match comparison {
        Comparison::Equal | Comparison::NullSafeEqual => order.is_eq(),
        Comparison::Less => order.is_lt(),
        Comparison::LessOrEqual => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::GreaterOrEqual => order.is_ge(),
    };
    let verdicts = left.cells().zip(right.cells()).map(|pair| match pair {
        (Cell::Null, _) | (_, Cell::Null) if comparison != Comparison::NullSafeEqual => Cell::Null,
        // Flink compares as Java does, where NaN is neither less than a number, nor equal, nor
        // greater. In Spark, NaN equals itself and is greater than every number.
        (Cell::Float(a), Cell::Float(b)) if !dialect.is_spark() => {
            Cell::Bool(a.partial_cmp(&b).is_some_and(holds))
        }
        (a, b) => Cell::Bool(holds(a.compare(b))),
    });
    Column::from_cells(DataType::Boolean, verdicts)
}

/// Whether the first column equals any of the others.
pub fn is_in(args: &Batch) -> Column {
    if let Some(verdicts) = is_in_by_kernel(args) {
        return verdicts;
    }
    let verdicts = (0..args.rows()).map(|row| is_row_in(args, row));
    Column::from_cells(DataType::Boolean, verdicts)
}

/// The fast path for a list without NULLs: one kernel comparison for each item, joined by OR.
fn is_in_by_kernel(args: &Batch) -> Option<Column> {
    let (values, list) = args.columns().split_first()?;
    let mut found = vec![false; args.rows()];
    for item in list {
        if item.has_nulls() {
            return None;
        }
        let matches = kernels::compare(Comparison::Equal, values, item)?;
        let Values::Bool(matches) = matches.values() else {
            return None;
        };
        for (found, is_match) in found.iter_mut().zip(matches) {
            *found |= is_match;
        }
    }
    Some(Column::from_kernel(
        DataType::Boolean,
        Values::Bool(found),
        &[values],
    ))
}

/// Without a match, any NULL makes the answer unknown. That is why `x NOT IN (1, NULL)` is never
/// true.
fn is_row_in(args: &Batch, row: usize) -> Cell<'static> {
    let value = args.columns()[0].get(row);
    let mut list = args.cells(row).skip(1);
    if !value.is_null() && list.any(|item| value.compare(item).is_eq()) {
        Cell::Bool(true)
    } else if args.cells(row).any(Cell::is_null) {
        Cell::Null
    } else {
        Cell::Bool(false)
    }
}
