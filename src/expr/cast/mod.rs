//! CAST: which types convert to which, and what becomes of each value.
//!
//! There are two questions, asked at different times. The analyzer asks [`is_allowed`] of the two
//! types, and refuses a query that casts a DATE to a BINARY. A cast that is allowed can still meet
//! a bad value while it runs, as in `CAST('abc' AS INT)`, and [`column()`] then fails or returns
//! NULL as the dialect says.
//!
//! The counterparts are Spark's `Cast` and Flink's `CastRuleProvider`.
//!
//! Start at [`value`], which sorts each cast into a family: `text.rs` reads strings, `numbers.rs`
//! converts between numbers, and `times.rs` has dates, timestamps and intervals. A cast *to* a
//! string prints the value, which is the job of [`Dialect::print`].

mod numbers;
mod text;
mod times;

use super::kernels;
use crate::base::error::{Class, Result};
use crate::data::{Cell, Column, DataType, Dialect, Value, binary};

/// Whether a query may cast the one type to the other.
pub fn is_allowed(dialect: Dialect, from: DataType, to: DataType) -> bool {
    let is_number_or_boolean =
        |data_type: DataType| data_type.is_numeric() || data_type == DataType::Boolean;
    from == to
        || matches!(from, DataType::Null | DataType::String)
        || to == DataType::String
        || (is_number_or_boolean(from) && is_number_or_boolean(to))
        || is_between_times(from, to)
        || (from.is_interval() && to.is_interval() && from.is_year_month() == to.is_year_month())
        || is_counted_by(dialect, from, to)
        || is_counted_by(dialect, to, from)
        || (dialect.is_non_ansi_spark() && from == DataType::Date && is_number_or_boolean(to))
}

/// Whether both types have a date, or both have a time of day.
fn is_between_times(from: DataType, to: DataType) -> bool {
    let has_clock = |data_type: DataType| data_type.is_timestamp() || data_type.is_time_of_day();
    (from.is_datetime() && to.is_datetime()) || (has_clock(from) && has_clock(to))
}

/// Whether `time` converts to `number` and back, as a count of some unit. Only Spark allows this.
fn is_counted_by(dialect: Dialect, time: DataType, number: DataType) -> bool {
    match time {
        _ if !dialect.is_spark() => false,
        DataType::TimestampLtz(_) => {
            number.is_numeric() || (number == DataType::Boolean && dialect.is_non_ansi_spark())
        }
        DataType::Interval(_) => number.as_decimal().is_some(),
        _ => false,
    }
}

/// Whether a value can become NULL without ANSI mode. Spark's planner assumes so in either mode.
pub fn can_return_null(from: DataType, to: DataType) -> bool {
    match from {
        DataType::String => !to.is_string_or_binary(),
        DataType::Float | DataType::Double => to.is_timestamp(),
        _ => from.is_datetime() && !to.is_datetime() && to != DataType::String,
    }
}

/// What a cast does with a value that does not convert.
#[derive(Clone, Copy, PartialEq)]
pub enum OnCastError {
    /// It fails or returns NULL, as the dialect's CAST does.
    AsDialect,
    /// It judges the value as ANSI mode does, and returns NULL where that fails. This is
    /// `TRY_CAST`.
    Null,
}

/// Casts a column, by a kernel if one will take it.
pub fn column(
    dialect: Dialect,
    source: &Column,
    to: DataType,
    on_error: OnCastError,
) -> Result<Column> {
    if let Some(column) = kernels::cast(source, to) {
        return Ok(column);
    }
    let from = source.data_type();
    let is_try = on_error == OnCastError::Null;
    let dialect = if is_try { dialect.with_ansi() } else { dialect };
    let forgives_all = is_try || (dialect.legacy_casts && from == DataType::String);
    // Even without ANSI mode, a cast to or from an interval fails if it overflows.
    let may_forgive = !from.is_interval() && !to.is_interval();

    let mut column = Column::new(to);
    for cell in source.cells() {
        match value(dialect, cell, from, to) {
            Ok(value) => column.push(value.cell()),
            // The real engine has an answer here, so a NULL would be a wrong result.
            Err(error) if error.class == Class::WeirUnsupported => return Err(error),
            Err(error) if forgives_all || (may_forgive && dialect.nulls_on_error(&error)) => {
                column.push(Cell::Null)
            }
            Err(error) => return Err(error),
        }
    }
    Ok(column)
}

/// Casts numbers that are about to be kept in state, and fails if one does not fit. A number may
/// lose its fraction, but must not wrap around or become NULL.
pub fn stored_numbers(dialect: Dialect, numbers: &Column, to: DataType) -> Result<Column> {
    /// Large numbers are compared as doubles, and may differ by this share through rounding alone.
    const ROUNDING_ERROR: f64 = 1e-12;

    let stored = column(dialect, numbers, to, OnCastError::AsDialect)?;
    let before = column(dialect, numbers, DataType::Double, OnCastError::AsDialect)?;
    let after = column(dialect, &stored, DataType::Double, OnCastError::AsDialect)?;
    let is_spoilt = |pair: (Cell<'_>, Cell<'_>)| match pair {
        (Cell::Float(before), Cell::Float(after)) => {
            (before - after).abs() >= 1.0 + before.abs() * ROUNDING_ERROR
        }
        (before, _) => !before.is_null(),
    };
    let Some(row) = before.cells().zip(after.cells()).position(is_spoilt) else {
        return Ok(stored);
    };
    let number = dialect
        .print(numbers.get(row), numbers.data_type())
        .unwrap_or_default();
    let target = dialect.sql_type(to);
    let message = format!("{number} does not fit in {target}. Keep it in a wider type.");
    Err(Class::CastOverflow.error(message))
}

/// Casts one value between types for which [`is_allowed`] holds.
pub fn value(dialect: Dialect, cell: Cell<'_>, from: DataType, to: DataType) -> Result<Value> {
    use DataType::{Binary, Date, Interval, String, TimestampLtz, TinyInt};
    if from == to || cell.is_null() {
        return Ok(cell.to_value());
    }
    Ok(match (cell, from, to) {
        (Cell::Text(bytes), Binary, String) => Value::Text(binary::to_string(bytes)?.into()),
        (_, _, String) => match dialect.print(cell, from) {
            Some(printed) => Value::Text(printed.into()),
            None => Value::Null,
        },
        (Cell::Text(text), ..) => text::read(dialect, text, to)?,

        _ if is_between_times(from, to) => {
            Value::Int(times::convert(dialect, cell.int(), from, to))
        }
        // Without ANSI mode Spark allows a cast of a date to a number, but the result is NULL.
        (_, Date, _) => Value::Null,
        (_, TimestampLtz(_), _) => times::instant_to_number(dialect, cell.int(), to)?,
        (_, _, TimestampLtz(_)) => times::number_to_instant(cell, from)?,

        (_, Interval(_), Interval(fields)) => Value::Int(fields.truncate(cell.int())),
        (_, Interval(fields), _) => times::interval_to_number(dialect, cell.int(), fields, to)?,
        (_, _, Interval(fields)) => times::number_to_interval(cell, from, fields)?,

        (Cell::Bool(flag), ..) => numbers::convert(dialect, Cell::Int(flag.into()), TinyInt, to)?,
        _ => numbers::convert(dialect, cell, from, to)?,
    })
}
