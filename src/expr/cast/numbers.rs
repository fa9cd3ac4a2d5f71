//! Casts from one numeric type to another, or to BOOLEAN.
//!
//! A cast to an integer cuts the fraction off, and a cast to a decimal rounds it half up. A number
//! that is too large fails in ANSI mode. Otherwise an integer keeps its low bits, as in Java, and a
//! decimal becomes NULL.

use ethnum::I256;

use crate::base::error::{Class, Result};
use crate::data::decimal::{self, DecimalType};
use crate::data::{Cell, DataType, Dialect, Value, java_float};
use crate::expr::arithmetic::decimal_or_overflow;
use crate::expr::operand::scale_of;

/// Casts a number that is not NULL.
pub fn convert(dialect: Dialect, number: Cell<'_>, from: DataType, to: DataType) -> Result<Value> {
    Ok(match to {
        DataType::Boolean => Value::Bool(to_double(number, from) != 0.0),
        DataType::Float | DataType::Double => Value::Float(to.narrow(to_double(number, from))),
        DataType::Decimal(target) => to_decimal(dialect, number, from, target)?,
        _ => Value::Int(to_integer(dialect, number, from, to)?),
    })
}

fn to_double(number: Cell<'_>, from: DataType) -> f64 {
    match number {
        Cell::Float(value) => value,
        Cell::Int(value) => value as f64,
        _ => decimal::to_double(number.unscaled(), scale_of(from)),
    }
}

fn to_decimal(
    dialect: Dialect,
    number: Cell<'_>,
    from: DataType,
    target: DecimalType,
) -> Result<Value> {
    let digits = match number {
        // A double becomes the decimal that its printed digits spell, not the binary fraction that
        // it holds.
        Cell::Float(value) if value.is_finite() => {
            let printed = java_float::to_string(value, DataType::Double);
            target.parse(&printed).flatten()
        }
        Cell::Float(_) if dialect.is_spark() => return Ok(Value::Null),
        Cell::Float(_) => {
            let message = "A decimal cannot be made of NaN or infinity.";
            return Err(Class::CastInvalidInput.error(message));
        }
        exact => target.fit(I256::new(exact.unscaled()), scale_of(from).into()),
    };
    Ok(decimal_or_overflow(dialect, digits, target)?.to_value())
}

fn to_integer(dialect: Dialect, number: Cell<'_>, from: DataType, to: DataType) -> Result<i64> {
    let is_checked = dialect.fails_on_overflow();
    let whole = match (number, from) {
        // NaN counts as too large for every type.
        (Cell::Float(value), _) if is_checked && value.is_nan() => i128::MAX,
        (Cell::Float(value), _) if is_checked => value as i128,
        // Java saturates a double to an int or a long, and only then drops bits.
        (Cell::Float(value), _) if to == DataType::BigInt => (value as i64).into(),
        (Cell::Float(value), _) => (value as i32).into(),
        (_, DataType::Decimal(decimal)) => number.unscaled() / 10_i128.pow(decimal.scale.into()),
        _ => number.unscaled(),
    };
    let wrapped = to.wrap(whole as i64);
    if is_checked && i128::from(wrapped) != whole {
        let shown = dialect.print(number, from).unwrap_or_default();
        let message = format!("{shown} does not fit a {}.", dialect.sql_type(to));
        return Err(Class::CastOverflow.error(message));
    }
    Ok(wrapped)
}
