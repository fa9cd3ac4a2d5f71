//! The options of a `datagen` table, which makes up its rows while the job runs.
//!
//! Each column is random or counts upward, as options such as `'fields.id.kind' = 'sequence'` say.
//! Flink reads them in `DataGenTableSourceFactory`. Options with `weir.` in their names are Weir's
//! own, and add skew, bursts and changes of rate. The rows are made in `formats/generator.rs`.

use std::ops::RangeInclusive;

use super::values::parse_duration_ms;
use crate::base::error::{Class, Error, Result};
use crate::data::{DataType, Field, Value};
use crate::formats::generator::{FieldGenerator, GeneratedField, Generator};
use crate::plan::table::CreateTableOptions;
use crate::sim::Time;

/// Flink's default for `rows-per-second`.
const DEFAULT_ROWS_PER_SECOND: u32 = 10_000;
/// Flink's default for the `length` of a string.
const DEFAULT_STRING_LENGTH: u32 = 100;

const ROWS_PER_SECOND_MAX: u32 = 1_000_000_000;
const BURST_ROWS_MAX: u64 = 1_000_000_000;
const STRING_LENGTH_MAX: u32 = 10_000;
const SKEW_MAX: f64 = 10.0;
/// Flink counts rows in a signed 64-bit number.
const ROWS_MAX: u64 = i64::MAX as u64;

/// The values of a column that counts upward.
struct CountingColumn {
    start: i64,
    length: u64,
}

/// The options of one column, which all start with `fields.<name>.`.
struct ColumnOptions<'o> {
    table: &'o CreateTableOptions<'o>,
    field: &'o Field,
}

/// Reads the options of a `datagen` table whose stored columns are `fields`.
pub(super) fn generator(options: &CreateTableOptions<'_>, fields: &[Field]) -> Result<Generator> {
    let mut rows = options.number_in("number-of-rows", 0..=ROWS_MAX)?;
    let mut recipes = Vec::new();
    for field in fields {
        let column = ColumnOptions {
            table: options,
            field,
        };
        let source = if column.is_sequence()? {
            let CountingColumn { start, length } = column.sequence()?;
            // The table ends with its shortest sequence.
            rows = Some(rows.map_or(length, |rows| rows.min(length)));
            FieldGenerator::Sequence { start }
        } else {
            column.random()?
        };
        let null_rate = options.number_in(&column.key("null-rate"), 0.0..=1.0)?;
        let skew = options.number_in(&column.key("weir.skew"), 0.0..=SKEW_MAX)?;
        recipes.push(GeneratedField {
            data_type: field.data_type,
            source,
            null_rate: null_rate.unwrap_or(0.0),
            skew: skew.unwrap_or(0.0),
        });
    }

    let rows_per_second = options.number_in("rows-per-second", 1..=ROWS_PER_SECOND_MAX)?;
    let expected = "rising times with rates, as in '10 s: 200, 30 s: 50'";
    let rate_changes = options.parsed("weir.rate-changes", expected, parse_rate_changes)?;
    let burst_rows = options.number_in("weir.burst-rows", 1..=BURST_ROWS_MAX)?;
    Ok(Generator {
        fields: recipes,
        rows,
        rows_per_second: rows_per_second.unwrap_or(DEFAULT_ROWS_PER_SECOND),
        rate_changes: rate_changes.unwrap_or_default(),
        burst_rows: burst_rows.unwrap_or(1),
    })
}

impl ColumnOptions<'_> {
    fn key(&self, option: &str) -> String {
        format!("fields.{}.{option}", self.field.name)
    }

    fn is_sequence(&self) -> Result<bool> {
        let is_sequence = self.table.parsed(
            &self.key("kind"),
            "'random' or 'sequence'",
            |kind| match kind {
                "random" => Some(false),
                "sequence" => Some(true),
                _ => None,
            },
        )?;
        Ok(is_sequence.unwrap_or(false))
    }

    fn sequence(&self) -> Result<CountingColumn> {
        let data_type = self.field.data_type;
        let start_key = self.key("start");
        let end_key = self.key("end");
        let (least, most) = integer_range(data_type).into_inner();
        let start = self.table.number_in(&start_key, least..=most)?;
        let end = self
            .table
            .number_in(&end_key, start.unwrap_or(least)..=most)?;
        match (start, end) {
            (Some(start), Some(end)) if data_type.is_numeric() || data_type == DataType::String => {
                let length = end.abs_diff(start).saturating_add(1).min(ROWS_MAX);
                Ok(CountingColumn { start, length })
            }
            _ => Err(Class::WeirInvalidQuery.error(format!(
                "A sequence needs numbers or strings, `{start_key}` and `{end_key}`."
            ))),
        }
    }

    fn random(&self) -> Result<FieldGenerator> {
        if let Some(values) = self.listed_values()? {
            return Ok(FieldGenerator::OneOf(values));
        }
        match self.field.data_type {
            DataType::Boolean => Ok(FieldGenerator::RandomBoolean),
            DataType::String => self.random_string(),
            data_type if data_type.is_datetime() => {
                let max_past_ms = self.table.duration_ms(&self.key("max-past"))?;
                Ok(FieldGenerator::Recent {
                    max_past_ms: max_past_ms.unwrap_or(0),
                })
            }
            data_type if data_type.is_integer() => self.random_integer(),
            data_type if data_type.is_numeric() => self.random_fraction(),
            other => Err(Error::unsupported(format!(
                "generating a {}",
                self.table.dialect.sql_type(other)
            ))),
        }
    }

    /// Reads `weir.values`, which lists the values to choose from.
    fn listed_values(&self) -> Result<Option<Vec<Value>>> {
        let parse_value = |text: &str| self.table.dialect.read(text.trim(), self.field.data_type);
        let expected = "values of its type, with commas between them";
        self.table
            .parsed(&self.key("weir.values"), expected, |list| {
                list.split(',').map(parse_value).collect()
            })
    }

    fn random_string(&self) -> Result<FieldGenerator> {
        let length = self
            .table
            .number_in(&self.key("length"), 1..=STRING_LENGTH_MAX)?;
        Ok(FieldGenerator::RandomString {
            length: length.unwrap_or(DEFAULT_STRING_LENGTH),
            may_be_shorter: self.table.is_enabled(&self.key("var-len"))?,
        })
    }

    fn random_integer(&self) -> Result<FieldGenerator> {
        let (type_min, type_max) = integer_range(self.field.data_type).into_inner();
        let least = self
            .table
            .number_in(&self.key("min"), type_min..=type_max)?
            .unwrap_or(type_min);
        let most = self
            .table
            .number_in(&self.key("max"), least..=type_max)?
            .unwrap_or(type_max);
        Ok(FieldGenerator::RandomInteger { least, most })
    }

    fn random_fraction(&self) -> Result<FieldGenerator> {
        let type_max = largest_fraction(self.field.data_type);
        let least = self
            .table
            .number_in(&self.key("min"), -type_max..=type_max)?
            .unwrap_or(0.0);
        let most = self
            .table
            .number_in(&self.key("max"), least..=type_max)?
            .unwrap_or(type_max);
        Ok(FieldGenerator::RandomFraction { least, most })
    }
}

/// The values of an integer type. Any other type counts as a BIGINT.
fn integer_range(data_type: DataType) -> RangeInclusive<i64> {
    let unused_bits = 64 - data_type.integer_bits().unwrap_or(64);
    (i64::MIN >> unused_bits)..=(i64::MAX >> unused_bits)
}

/// The largest value that is generated for a DECIMAL, a FLOAT or a DOUBLE.
fn largest_fraction(data_type: DataType) -> f64 {
    /// Leaves room for the rounding error of a double.
    const MARGIN: f64 = 1e-14;
    let DataType::Decimal(decimal) = data_type else {
        return f64::from(f32::MAX);
    };
    // The value must not round up to the first number that has too many digits.
    let too_large = libm::pow(10.0, (decimal.precision - decimal.scale).into());
    let last_digit = libm::pow(10.0, -f64::from(decimal.scale));
    too_large * (1.0 - MARGIN) - last_digit / 2.0
}

/// Parses `10 s: 200, 30 s: 50` into the times at which the rate changes, each with the new number
/// of rows per second.
fn parse_rate_changes(text: &str) -> Option<Vec<(Time, u32)>> {
    let mut changes = Vec::new();
    for entry in text.split(',') {
        let (time, rate) = entry.split_once(':')?;
        let time = Time::from_millis(parse_duration_ms(time.trim())?);
        let rate: u32 = rate.trim().parse().ok()?;
        let is_later = changes.last().is_none_or(|(previous, _)| *previous < time);
        if !is_later || !(1..=ROWS_PER_SECOND_MAX).contains(&rate) {
            return None;
        }
        changes.push((time, rate));
    }
    Some(changes)
}
