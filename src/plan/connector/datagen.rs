//! The options of a `datagen` table.

use super::option_lists::OptionList;
use crate::base::error::{Class, Error, Result};
use crate::base::{limits, settings};
use crate::data::{DataType, Field, Value};
use crate::formats::generator::{FieldGenerator, Generator, Recipe};
use crate::plan::table::TableOptions;
use crate::sim::Time;

/// Each comes after `fields.NAME.`.
pub(super) const COLUMN_OPTIONS: OptionList = OptionList {
    applied: "kind start end min max length var-len max-past null-rate weir.skew weir.values",
    ..OptionList::EMPTY
};

pub(super) fn generator(options: &TableOptions<'_>, fields: &[Field]) -> Result<Generator> {
    let (mut rows, mut recipes) = (
        options.within("number-of-rows", 0, i64::MAX as u64)?,
        Vec::new(),
    );
    for field in fields {
        let is_sequence =
            options.parsed(&key_of(field, "kind"), "'random' or 'sequence'", |kind| {
                ["random", "sequence"]
                    .iter()
                    .position(|known| *known == kind)
            })? == Some(1);
        let source = if is_sequence {
            // The table ends with its shortest sequence.
            let (start, length) = sequence(options, field)?;
            rows = Some(rows.map_or(length, |rows| rows.min(length)));
            FieldGenerator::Sequence { start }
        } else {
            random(options, field)?
        };
        recipes.push(Recipe {
            data_type: field.data_type,
            source,
            null_rate: options
                .within(&key_of(field, "null-rate"), 0.0, 1.0)?
                .unwrap_or(0.0),
            skew: options
                .within(&key_of(field, "weir.skew"), 0.0, 10.0)?
                .unwrap_or(0.0),
        });
    }
    Ok(Generator {
        fields: recipes,
        rows,
        rows_per_second: options
            .within("rows-per-second", 1, 1_000_000_000)?
            .unwrap_or(10_000),
        rate_changes: options
            .parsed(
                "weir.rate-changes",
                "rising times with rates, as in '10 s: 200, 30 s: 50'",
                rate_changes,
            )?
            .unwrap_or_default(),
        burst_rows: options
            .within("weir.burst-rows", 1, 1_000_000_000)?
            .unwrap_or(1),
    })
}

fn rate_changes(text: &str) -> Option<Vec<(Time, u32)>> {
    let change = |entry: &str| {
        let (time, rate) = entry.split_once(':')?;
        let time = settings::millis(&time.trim().to_lowercase())
            .filter(|ms| *ms <= limits::TIME_MS.most)?;
        Some((
            Time::from_millis(time),
            rate.trim()
                .parse()
                .ok()
                .filter(|rate| (1..=1_000_000_000).contains(rate))?,
        ))
    };
    let changes: Vec<(Time, u32)> = text.split(',').map(change).collect::<Option<_>>()?;
    changes.is_sorted_by(|a, b| a.0 < b.0).then_some(changes)
}

fn key_of(field: &Field, option: &str) -> String {
    format!("fields.{}.{option}", field.name)
}

fn whole_range(data_type: DataType) -> (i64, i64) {
    let most = i64::MAX >> (64 - data_type.integer_bits().unwrap_or(64));
    (-most - 1, most)
}

/// Its start and its length.
fn sequence(options: &TableOptions<'_>, field: &Field) -> Result<(i64, u64)> {
    let (least, most) = whole_range(field.data_type);
    let start = options.within(&key_of(field, "start"), least, most)?;
    let end = options.within(&key_of(field, "end"), start.unwrap_or(least), most)?;
    match start
        .zip(end)
        .filter(|_| field.data_type.is_numeric() || field.data_type == DataType::String)
    {
        Some((start, end)) => Ok((start, end.abs_diff(start).min(i64::MAX as u64 - 1) + 1)),
        None => {
            let [start, end] = ["start", "end"].map(|option| key_of(field, option));
            Err(Class::WeirInvalidQuery.error(format!(
                "A sequence needs numbers or strings, `{start}` and `{end}`."
            )))
        }
    }
}

fn random(options: &TableOptions<'_>, field: &Field) -> Result<FieldGenerator> {
    let (data_type, key) = (field.data_type, |option: &str| key_of(field, option));
    let listed = |text: &str| -> Option<Vec<Value>> {
        text.split(',')
            .map(|value| options.dialect.read(value.trim(), data_type))
            .collect()
    };
    if let Some(values) = options.parsed(
        &key("weir.values"),
        "values of its type, with commas between them",
        listed,
    )? {
        return Ok(FieldGenerator::OneOf(values));
    }
    Ok(match data_type {
        DataType::Boolean => FieldGenerator::Truth,
        DataType::String => FieldGenerator::Hexadecimal {
            length: options.within(&key("length"), 1, 10_000)?.unwrap_or(100),
            may_be_shorter: options.flag(&key("var-len"))?.unwrap_or(false),
        },
        _ if data_type.is_datetime() => FieldGenerator::Recent {
            max_past_ms: options.millis(&key("max-past"))?.unwrap_or(0),
        },
        _ if data_type.is_integer() => {
            let (least, most) = whole_range(data_type);
            let least = options.within(&key("min"), least, most)?.unwrap_or(least);
            FieldGenerator::Whole {
                least,
                most: options.within(&key("max"), least, most)?.unwrap_or(most),
            }
        }
        _ if data_type.is_numeric() => {
            let most = match data_type {
                // A hair less than the first number that is too large, so that no rounding gets
                // there.
                DataType::Decimal(it) => {
                    libm::pow(10.0, (it.precision - it.scale).into()) * (1.0 - 1e-14)
                        - libm::pow(10.0, -f64::from(it.scale)) / 2.0
                }
                _ => f64::from(f32::MAX),
            };
            let least = options.within(&key("min"), -most, most)?.unwrap_or(0.0);
            FieldGenerator::Fraction {
                least,
                most: options.within(&key("max"), least, most)?.unwrap_or(most),
            }
        }
        _ => {
            return Err(Error::unsupported(format!(
                "generating a {}",
                options.dialect.sql_type(data_type)
            )));
        }
    })
}
