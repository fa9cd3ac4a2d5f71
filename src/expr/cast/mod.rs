//! CAST.

mod text;
mod times;

use ethnum::I256;

use super::arithmetic::decimal_or_overflow;
use super::kernels;
use crate::base::error::{Class, Result};
use crate::data::{Cell, Column, DataType, Dialect, Value, binary, decimal, java_float};

pub fn is_allowed(dialect: Dialect, from: DataType, to: DataType) -> bool {
    let number_or_flag =
        |data_type: DataType| data_type.is_numeric() || data_type == DataType::Boolean;
    // Of these pairs, each converts to the other.
    let counts = |time: DataType, number: DataType| match time {
        DataType::Instant(_) => {
            number.is_numeric() || (number == DataType::Boolean && dialect.is_legacy())
        }
        DataType::Interval(_) => number.as_decimal().is_some(),
        _ => false,
    };
    from == to
        || matches!(from, DataType::Null | DataType::String)
        || to == DataType::String
        || (number_or_flag(from) && number_or_flag(to))
        || (from.is_datetime() && to.is_datetime())
        || (has_clock(from) && has_clock(to))
        || (from.is_interval() && to.is_interval() && from.is_year_month() == to.is_year_month())
        || (dialect.is_spark() && (counts(from, to) || counts(to, from)))
        || (dialect.is_legacy() && from == DataType::Date && number_or_flag(to))
}

fn has_clock(data_type: DataType) -> bool {
    data_type.is_timestamp() || data_type.is_time_of_day()
}

/// Whether a value can become NULL without ANSI mode. Spark's planner assumes so in either mode.
pub fn can_give_null(from: DataType, to: DataType) -> bool {
    match from {
        DataType::String => !to.is_string_or_binary(),
        DataType::Float | DataType::Double => to.is_timestamp(),
        _ => from.is_datetime() && !to.is_datetime() && to != DataType::String,
    }
}

/// `TRY_CAST` judges a value as ANSI mode does, and gives NULL where that fails.
pub fn column(
    dialect: Dialect,
    source: &Column,
    to: DataType,
    null_on_error: bool,
) -> Result<Column> {
    if let Some(column) = kernels::cast(source, to) {
        return Ok(column);
    }
    let dialect = if null_on_error {
        dialect.strict()
    } else {
        dialect
    };
    let null_on_error =
        null_on_error || (dialect.legacy_casts && source.data_type() == DataType::String);
    // Even without ANSI mode, a cast to or from an interval fails if it overflows.
    let may_forgive = !source.data_type().is_interval() && !to.is_interval();
    let mut column = Column::new(to);
    for cell in source.cells() {
        match value(dialect, cell, source.data_type(), to) {
            Ok(value) => column.push(value.cell()),
            Err(error) if error.class == Class::WeirUnsupported => return Err(error),
            Err(error) if null_on_error || (may_forgive && dialect.forgives(&error)) => {
                column.push(Cell::Null)
            }
            Err(error) => return Err(error),
        }
    }
    Ok(column)
}

pub fn value(dialect: Dialect, cell: Cell<'_>, from: DataType, to: DataType) -> Result<Value> {
    use DataType::{Date, Instant, Interval, String, TinyInt};
    Ok(match (cell, from, to) {
        _ if from == to || cell.is_null() => cell.to_value(),
        (Cell::Text(bytes), DataType::Binary, String) => {
            Value::Text(binary::to_string(bytes)?.into())
        }
        (_, _, String) => dialect
            .print(cell, from)
            .map_or(Value::Null, |text| Value::Text(text.into())),
        (Cell::Text(text), ..) => text::read(dialect, text, to)?,
        _ if (from.is_datetime() && to.is_datetime()) || (has_clock(from) && has_clock(to)) => {
            Value::Int(times::between(dialect, cell.int(), from, to))
        }
        // Without ANSI mode a date may be cast to a number, but has none.
        (_, Date, _) => Value::Null,
        (_, Instant(_), _) => times::instant_to_number(dialect, cell.int(), to)?,
        (_, _, Instant(_)) => times::number_to_instant(cell, from)?,
        (_, Interval(_), Interval(fields)) => Value::Int(fields.truncate(cell.int())),
        (_, Interval(fields), _) => times::interval_to_number(dialect, cell.int(), fields, to)?,
        (_, _, Interval(fields)) => times::number_to_interval(cell, from, fields)?,
        (Cell::Bool(flag), ..) => from_number(dialect, Cell::Int(flag.into()), TinyInt, to)?,
        _ => from_number(dialect, cell, from, to)?,
    })
}

fn from_number(dialect: Dialect, cell: Cell<'_>, from: DataType, to: DataType) -> Result<Value> {
    let scale = from.as_decimal().map_or(0, |decimal| decimal.scale);
    let as_double = || match cell {
        Cell::Float(value) => value,
        Cell::Int(value) => value as f64,
        _ => decimal::to_double(cell.unscaled(), scale),
    };
    Ok(match (cell, to) {
        (_, DataType::Boolean) => Value::Bool(as_double() != 0.0),
        (_, DataType::Float | DataType::Double) => Value::Float(to.narrow(as_double())),
        (Cell::Float(value), DataType::Decimal(_)) if !value.is_finite() => {
            match dialect.is_spark() {
                true => Value::Null,
                false => {
                    return Err(Class::CastInvalidInput
                        .error("A decimal cannot be made of NaN or infinity."));
                }
            }
        }
        // A double becomes the decimal that its printed digits spell, not the binary fraction that
        // it holds.
        (Cell::Float(value), DataType::Decimal(target)) => {
            let printed = java_float::to_string(value, DataType::Double);
            decimal_or_overflow(dialect, target.parse(&printed).flatten(), target)?.to_value()
        }
        (_, DataType::Decimal(target)) => decimal_or_overflow(
            dialect,
            target.fit(I256::new(cell.unscaled()), scale.into()),
            target,
        )?
        .to_value(),
        _ => Value::Int(to_integer(dialect, cell, from, to)?),
    })
}

fn to_integer(dialect: Dialect, cell: Cell<'_>, from: DataType, to: DataType) -> Result<i64> {
    let whole = match (cell, from) {
        (Cell::Float(value), _) if dialect.fails_on_overflow() => {
            if value.is_nan() {
                i128::MAX
            } else {
                value as i128
            }
        }
        // Java saturates a double to an int or a long, and only then drops bits.
        (Cell::Float(value), _) if to == DataType::BigInt => (value as i64).into(),
        (Cell::Float(value), _) => (value as i32).into(),
        (_, DataType::Decimal(decimal)) => cell.unscaled() / 10_i128.pow(decimal.scale.into()),
        _ => cell.unscaled(),
    };
    let wrapped = to.wrap(whole as i64);
    if i128::from(wrapped) != whole && dialect.fails_on_overflow() {
        let shown = dialect.print(cell, from).unwrap_or_default();
        return Err(
            Class::CastOverflow.error(format!("{shown} does not fit a {}.", dialect.sql_type(to)))
        );
    }
    Ok(wrapped)
}
