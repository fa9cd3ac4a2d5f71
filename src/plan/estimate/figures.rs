//! The figures that estimation passes up a plan, and the arithmetic on them. The counterparts are
//! Catalyst's `Statistics` and `EstimationUtils`.

use crate::base::small_map::SmallMap;
use crate::base::units::Bytes;
use crate::data::{DataType, unsafe_row};
use crate::expr::{Attribute, ColumnId};
use crate::plan::statistics::ColumnStatistics;

/// A number of rows or bytes. It is wider than any real size, since products of sizes soon pass 64
/// bits.
pub type Count = u128;

/// The statistics of those columns that have any.
pub type StatisticsByColumn = SmallMap<ColumnId, ColumnStatistics>;

/// What Spark assumes that every row takes besides its values.
const ROW_OVERHEAD_BYTES: u64 = 8;

/// A string in a row also takes an offset and a length.
const STRING_OVERHEAD_BYTES: u64 = 12;

/// The believed size of a plan's output.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimate {
    pub bytes: Count,
    pub rows: Option<Count>,
    pub(super) columns: StatisticsByColumn,
}

impl Estimate {
    /// Figures that are known and not guessed.
    pub fn measured(size: Bytes, rows: u64) -> Estimate {
        Estimate {
            rows: Some(rows.into()),
            ..Estimate::of_bytes(size.0.into())
        }
    }

    pub(super) fn of_bytes(bytes: Count) -> Estimate {
        Estimate {
            bytes,
            ..Estimate::default()
        }
    }

    /// The estimate for this many rows with the `output` columns. Its size is at least one byte, so
    /// that a product of sizes does not vanish.
    pub(super) fn of_rows(
        output: &[Attribute],
        rows: Count,
        mut columns: StatisticsByColumn,
    ) -> Estimate {
        columns.retain(|id, _| output.iter().any(|column| column.id == *id));
        let bytes = rows.saturating_mul(row_width(output, &columns)).max(1);
        Estimate {
            bytes,
            rows: Some(rows),
            columns,
        }
    }

    pub fn size(&self) -> Bytes {
        Bytes(self.bytes.try_into().unwrap_or(u64::MAX))
    }
}

/// The bytes of a row. A column without statistics has the default size of its type.
pub fn row_width(output: &[Attribute], statistics: &StatisticsByColumn) -> Count {
    let width = |column: &Attribute| match statistics.get(&column.id) {
        Some(known) if column.data_type == DataType::String => known.bytes + STRING_OVERHEAD_BYTES,
        Some(known) => known.bytes,
        None => unsafe_row::default_size(column.data_type),
    };
    (ROW_OVERHEAD_BYTES + output.iter().map(width).sum::<u64>()).into()
}

/// `count` times `selectivity`, rounded up.
///
/// Spark multiplies by the decimal that the double prints as, so an error in its last digit can add
/// a row: 10 times 0.30000000000000004 makes 4.
pub fn scale(count: Count, selectivity: f64) -> Count {
    scale_by_decimal(count, &selectivity.to_string())
        .unwrap_or_else(|| (count as f64 * selectivity).ceil() as Count)
}

/// The exact product, rounded up, unless it overflows.
fn scale_by_decimal(count: Count, decimal: &str) -> Option<Count> {
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    let numerator: Count = [whole, fraction].concat().parse().ok()?;
    let denominator = Count::checked_pow(10, fraction.len() as u32)?;
    Some(count.checked_mul(numerator)?.div_ceil(denominator))
}

impl ColumnStatistics {
    /// These statistics, with the `original` counts reduced in proportion when the rows go from
    /// `before` to `after`. A count of 0 or 1 stays, since a condition may have fixed it.
    pub(super) fn thinned(
        self,
        original: ColumnStatistics,
        before: Count,
        after: Count,
    ) -> ColumnStatistics {
        let thin = |own: Count, original: Count| {
            if own > 1 && after < before {
                original.saturating_mul(after).div_ceil(before)
            } else {
                own
            }
        };
        ColumnStatistics {
            distinct: thin(self.distinct, original.distinct),
            nulls: thin(self.nulls, original.nulls),
            ..self
        }
    }
}
