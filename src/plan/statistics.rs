//! What is known about stored rows without reading them. There are two kinds, with different uses:
//!
//! - [`TableStatistics`] come from `ANALYZE TABLE` and feed [`super::estimate`]. If they are wrong,
//!   a query only gets a worse plan.
//! - An [`Extent`] is the least and the greatest value of a column in one file, as Parquet keeps
//!   for each row group. It is exact, so a scan can skip a file in which no row can pass its
//!   filter.

use crate::data::decimal::to_double;
use crate::data::{Cell, DataType, Value};
use crate::expr::{Attribute, Comparison, Expr, ExprOp};

/// The result of `ANALYZE TABLE`, like Spark's `CatalogStatistics`.
#[derive(Clone, Debug, PartialEq)]
pub struct TableStatistics {
    pub rows: u64,
    /// `None` for a column that has not been analyzed.
    pub columns: Vec<Option<ColumnStatistics>>,
}

/// A summary of one column's values, like Catalyst's `ColumnStat` without its histogram.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColumnStatistics {
    /// The number of different values, not counting NULL.
    pub distinct: u128,
    pub nulls: u128,
    /// The least and the greatest value on the number line. Strings have none.
    pub range: Option<(f64, f64)>,
    /// The size of an average value.
    pub bytes: u64,
}

/// Maps numbers, times and Booleans to doubles, so that one calculation serves the ranges of all.
pub fn position_on_number_line(value: &Value, data_type: DataType) -> Option<f64> {
    match (value, data_type) {
        (Value::Bool(flag), _) => Some(f64::from(*flag)),
        (Value::Int(whole), _) => Some(*whole as f64),
        (Value::Float(number), _) => Some(*number),
        (Value::Decimal(digits), DataType::Decimal(decimal)) => {
            Some(to_double(*digits, decimal.scale))
        }
        _ => None,
    }
}

/// The bounds of a column's values in one file. Both are NULL if every value is.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    pub least: Value,
    pub greatest: Value,
    pub nulls: u64,
}

impl Extent {
    pub fn of<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Extent {
        let mut least = Cell::Null;
        let mut greatest = Cell::Null;
        let mut nulls = 0;
        for cell in cells {
            if cell.is_null() {
                nulls += 1;
                continue;
            }
            if least.is_null() || cell.compare(least).is_lt() {
                least = cell;
            }
            // NULL sorts before every value, so the first value replaces it here too.
            if cell.compare(greatest).is_gt() {
                greatest = cell;
            }
        }
        Extent {
            least: least.to_value(),
            greatest: greatest.to_value(),
            nulls,
        }
    }

    /// Whether some value within the extent could compare like this with `value`.
    fn may_hold(&self, comparison: Comparison, value: &Value) -> bool {
        if value.is_null() {
            return comparison == Comparison::NullSafeEqual && self.nulls > 0;
        }
        if self.least.is_null() {
            return false;
        }
        match comparison {
            Comparison::Equal | Comparison::NullSafeEqual => {
                self.least <= *value && *value <= self.greatest
            }
            Comparison::Less => self.least < *value,
            Comparison::LessOrEqual => self.least <= *value,
            Comparison::Greater => self.greatest > *value,
            Comparison::GreaterOrEqual => self.greatest >= *value,
        }
    }
}

impl Expr {
    /// Whether a row of a file could meet this condition, by the `extents` of the columns in
    /// `layout`. Whatever the extents cannot rule out counts as possible.
    pub fn may_hold_within(&self, layout: &[Attribute], extents: &[Option<Extent>]) -> bool {
        let extent_of_column = |column: &Attribute| extents[column.position_in(layout)].as_ref();
        let extent_of = |operand: &Expr| extent_of_column(operand.as_column()?);
        let part_may_hold = |part: &Expr| part.may_hold_within(layout, extents);
        match (&self.op, self.args.as_slice()) {
            (ExprOp::And, parts) => parts.iter().all(part_may_hold),
            (ExprOp::Or, parts) => parts.iter().any(part_may_hold),
            (ExprOp::IsNull, [operand]) if let Some(extent) = extent_of(operand) => {
                extent.nulls > 0
            }
            (ExprOp::IsNotNull, [operand]) if let Some(extent) = extent_of(operand) => {
                !extent.least.is_null()
            }
            (ExprOp::In, [operand, listed @ ..]) if let Some(extent) = extent_of(operand) => {
                let mut values = listed.iter().map(Expr::as_literal);
                values.any(|value| {
                    value.is_none_or(|value| extent.may_hold(Comparison::Equal, value))
                })
            }
            _ if let Some((column, comparison, value)) = self.as_test_of_column()
                && let Some(extent) = extent_of_column(column) =>
            {
                extent.may_hold(comparison, value)
            }
            _ => true,
        }
    }
}
