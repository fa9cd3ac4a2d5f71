//! What is known about stored rows without reading them: what `ANALYZE TABLE` counts, and each
//! file's extents.

use super::Table;
use crate::base::error::Result;
use crate::data::decimal::to_double;
use crate::data::{Cell, DataType, Dialect, Value, unsafe_row};
use crate::expr::aggregate::{AggregateCall, GroupsAccumulator};
use crate::expr::{Attribute, ColumnId, Comparison, Evaluator, Expr, ExprOp};

#[derive(Clone, Debug, PartialEq)]
pub struct TableStatistics {
    pub rows: u64,
    /// `None` for a column that was not asked about.
    pub columns: Vec<Option<ColumnStatistics>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColumnStatistics {
    pub distinct: u128,
    pub nulls: u128,
    /// The least and the greatest value on the number line. Strings have none.
    pub range: Option<(f64, f64)>,
    /// Of an average value.
    pub bytes: u64,
}

/// The least and greatest value of a column in one file, which are NULL if all are.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    pub least: Value,
    pub greatest: Value,
    pub nulls: u64,
}

/// A value's place on the number line.
pub fn magnitude(value: &Value, data_type: DataType) -> Option<f64> {
    match (value, data_type) {
        (Value::Bool(flag), _) => Some(f64::from(*flag)),
        (Value::Int(whole), _) => Some(*whole as f64),
        (Value::Float(number), _) => Some(*number),
        (Value::Decimal(digits), DataType::Decimal(of)) => Some(to_double(*digits, of.scale)),
        _ => None,
    }
}

impl Table {
    /// Counts the rows, and describes the columns at these positions.
    pub fn analyze(&mut self, dialect: Dialect, positions: &[usize]) -> Result<()> {
        let mut columns = self
            .statistics
            .take()
            .map_or(vec![None; self.fields.len()], |known| known.columns);
        for &position in positions {
            columns[position] = Some(self.describe(dialect, position)?);
        }
        self.statistics = Some(TableStatistics {
            rows: self.rows(),
            columns,
        });
        Ok(())
    }

    fn describe(&self, dialect: Dialect, position: usize) -> Result<ColumnStatistics> {
        let data_type = self.fields[position].data_type;
        let cells = || {
            self.partitions
                .iter()
                .flat_map(|file| file.rows.columns()[position].cells())
        };
        let Extent {
            least,
            greatest,
            nulls,
        } = Extent::of(cells());
        let present = self.rows() - nulls;

        // Spark estimates even this, so the figure can be a few percent off.
        let layout = [Attribute {
            id: ColumnId(0),
            name: "".into(),
            data_type,
            length: Default::default(),
        }];
        let call = AggregateCall::of(dialect, "approx_count_distinct", vec![layout[0].expr()])?;
        let hashes = self.partitions.iter().map(|file| {
            Evaluator {
                dialect,
                layout: &layout,
            }
            .batch(&call.inputs(), &file.rows.select(&[position]))
        });
        let distinct = GroupsAccumulator::over(&call, dialect, hashes.collect::<Result<Vec<_>>>()?)?
            .cell()
            .int() as u64;

        let length = |cell: Cell<'_>| {
            if let Cell::Text(text) = cell {
                text.chars().count() as u64
            } else {
                0
            }
        };
        let bytes = match (data_type, present) {
            (DataType::String, 1..) => cells().map(length).sum::<u64>().div_ceil(present),
            _ => unsafe_row::assumed_width(data_type),
        };
        let range = magnitude(&least, data_type).zip(magnitude(&greatest, data_type));
        Ok(ColumnStatistics {
            distinct: distinct.min(present).into(),
            nulls: nulls.into(),
            range,
            bytes,
        })
    }
}

impl Extent {
    pub fn of<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Extent {
        let (mut least, mut greatest, mut nulls) = (Cell::Null, Cell::Null, 0);
        for cell in cells {
            nulls += u64::from(cell.is_null());
            least = if least.is_null() || (!cell.is_null() && cell.compare(least).is_lt()) {
                cell
            } else {
                least
            };
            greatest = if cell.compare(greatest).is_gt() {
                cell
            } else {
                greatest
            };
        }
        Extent {
            least: least.to_value(),
            greatest: greatest.to_value(),
            nulls,
        }
    }

    fn may_hold(&self, comparison: Comparison, value: &Value) -> bool {
        let Extent {
            least,
            greatest,
            nulls,
        } = self;
        match comparison {
            Comparison::NullSafeEqual if value.is_null() => *nulls > 0,
            _ if value.is_null() || least.is_null() => false,
            Comparison::Equal | Comparison::NullSafeEqual => least <= value && value <= greatest,
            Comparison::Less => least < value,
            Comparison::LessOrEqual => least <= value,
            Comparison::Greater => greatest > value,
            Comparison::GreaterOrEqual => greatest >= value,
        }
    }
}

impl Expr {
    /// False if the `extents` of the columns in `layout` show that no row can meet this condition.
    pub fn may_hold_within(&self, layout: &[Attribute], extents: &[Option<Extent>]) -> bool {
        let extent = |expr: &Expr| extents[expr.as_column()?.position_in(layout)].as_ref();
        match (&self.op, self.args.as_slice()) {
            (ExprOp::And, parts) => parts
                .iter()
                .all(|part| part.may_hold_within(layout, extents)),
            (ExprOp::Or, parts) => parts
                .iter()
                .any(|part| part.may_hold_within(layout, extents)),
            (ExprOp::IsNull, [column]) => extent(column).is_none_or(|extent| extent.nulls > 0),
            (ExprOp::IsNotNull, [column]) => {
                extent(column).is_none_or(|extent| !extent.least.is_null())
            }
            (ExprOp::In, [column, listed @ ..]) => extent(column).is_none_or(|extent| {
                listed.iter().any(|it| {
                    it.as_literal()
                        .is_none_or(|value| extent.may_hold(Comparison::Equal, value))
                })
            }),
            _ => self
                .as_test_of_column()
                .is_none_or(|(column, comparison, value)| {
                    extent(&column.expr()).is_none_or(|extent| extent.may_hold(comparison, value))
                }),
        }
    }
}
