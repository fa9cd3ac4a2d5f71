//! Arithmetic on integers, floats and decimals, with each dialect's way of overflowing.

use ethnum::I256;

use super::{Arithmetic, kernels, time_arithmetic};
use crate::base::error::{Class, Error, Result};
use crate::data::decimal::{DecimalType, POWERS_OF_TEN};
use crate::data::{Cell, Column, DataType, Dialect, datetime};

pub fn apply(
    dialect: Dialect,
    operator: Arithmetic,
    left: &Column,
    right: &Column,
    result: DataType,
) -> Result<Column> {
    if let Some(column) = kernels::arithmetic(operator, left, right, result) {
        return Ok(column);
    }
    let mut column = Column::new(result);
    for (a, b) in left.cells().zip(right.cells()) {
        column.push(
            match scalar(
                dialect,
                operator,
                (a, left.data_type()),
                (b, right.data_type()),
                result,
            ) {
                Err(error) if dialect.forgives(&error) => Cell::Null,
                outcome => outcome?,
            },
        );
    }
    Ok(column)
}

pub fn negate(dialect: Dialect, column: &Column) -> Result<Column> {
    let mut results = Column::new(column.data_type());
    for cell in column.cells() {
        results.push(negated(dialect, cell, column.data_type())?);
    }
    Ok(results)
}

pub fn negated(dialect: Dialect, cell: Cell<'_>, data_type: DataType) -> Result<Cell<'static>> {
    match cell {
        Cell::Float(value) => Ok(Cell::Float(-value)),
        Cell::Decimal(value) => Ok(Cell::Decimal(-value)),
        _ => scalar(
            dialect,
            Arithmetic::Subtract,
            (Cell::Int(0), data_type),
            (cell, data_type),
            data_type,
        ),
    }
}

/// One operation on two values, each with its type.
pub fn scalar(
    dialect: Dialect,
    operator: Arithmetic,
    (a, a_type): (Cell<'_>, DataType),
    (b, b_type): (Cell<'_>, DataType),
    result: DataType,
) -> Result<Cell<'static>> {
    let scale = |data_type: DataType| data_type.as_decimal().map_or(0, |decimal| decimal.scale);
    Ok(match (a, b, result) {
        (Cell::Null, ..) | (_, Cell::Null, _) => Cell::Null,
        (Cell::Int(a), ..)
            if result.is_interval() || (b_type.is_interval() && !result.is_numeric()) =>
        {
            Cell::Int(time_arithmetic::apply(
                dialect,
                operator,
                (a, a_type),
                (b, b_type),
                result,
            )?)
        }
        (.., DataType::Decimal(result)) => decimal(
            dialect,
            operator,
            (a.unscaled(), scale(a_type)),
            (b.unscaled(), scale(b_type)),
            result,
        )?,
        (Cell::Decimal(a), Cell::Decimal(b), _) => {
            Cell::Int(whole_quotient((a, scale(a_type)), (b, scale(b_type)))?)
        }
        (Cell::Float(a), Cell::Float(b), _) => {
            Cell::Float(result.narrow(float(dialect, operator, a, b)?))
        }
        _ => Cell::Int(within_calendar(
            integer(dialect, operator, a.int(), b.int(), result)?,
            result,
        )?),
    })
}

#[inline]
pub fn integer(
    dialect: Dialect,
    operator: Arithmetic,
    a: i64,
    b: i64,
    result: DataType,
) -> Result<i64> {
    let (value, overflowed) = match operator {
        Arithmetic::Add => a.overflowing_add(b),
        Arithmetic::Subtract => a.overflowing_sub(b),
        Arithmetic::Multiply => a.overflowing_mul(b),
        _ if b == 0 => return Err(by_zero(operator)),
        Arithmetic::Remainder => (a.wrapping_rem(b), false),
        Arithmetic::Divide | Arithmetic::IntegerDivide => a.overflowing_div(b),
    };
    let wrapped = result.wrap(value);
    if (overflowed || wrapped != value) && dialect.fails_on_overflow() {
        let message = format!(
            "{a} {} {b} does not fit a {}.",
            operator.symbol(),
            dialect.sql_type(result)
        );
        return Err(Class::ArithmeticOverflow.error(message));
    }
    Ok(wrapped)
}

fn float(dialect: Dialect, operator: Arithmetic, a: f64, b: f64) -> Result<f64> {
    Ok(match operator {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        _ if b == 0.0 && dialect.is_spark() => return Err(by_zero(operator)),
        Arithmetic::Remainder => libm::fmod(a, b),
        Arithmetic::Divide | Arithmetic::IntegerDivide => a / b,
    })
}

fn decimal(
    dialect: Dialect,
    operator: Arithmetic,
    a: (i128, u8),
    b: (i128, u8),
    result: DecimalType,
) -> Result<Cell<'static>> {
    let scale = a.1.max(b.1);
    let aligned = |(unscaled, own_scale): (i128, u8)| match scale - own_scale {
        0 => I256::new(unscaled),
        places => I256::new(unscaled) * POWERS_OF_TEN[usize::from(places)],
    };
    let value = match operator {
        Arithmetic::Add => result.fit(aligned(a) + aligned(b), scale.into()),
        Arithmetic::Subtract => result.fit(aligned(a) - aligned(b), scale.into()),
        Arithmetic::Multiply => result.fit(I256::new(a.0) * I256::new(b.0), (a.1 + b.1).into()),
        _ if b.0 == 0 => return Err(by_zero(operator)),
        Arithmetic::Remainder => result.fit(aligned(a) % aligned(b), scale.into()),
        Arithmetic::Divide | Arithmetic::IntegerDivide => result.divide(a, b),
    };
    decimal_or_overflow(dialect, value, result)
}

/// `div` of two decimals, each with its scale.
fn whole_quotient(a: (i128, u8), b: (i128, u8)) -> Result<i64> {
    let widened = |digits: i128, places: u8| I256::new(digits) * I256::new(10).pow(places.into());
    let quotient = widened(a.0, b.1)
        .checked_div(widened(b.0, a.1))
        .ok_or_else(|| by_zero(Arithmetic::IntegerDivide))?;
    i64::try_from(quotient)
        .map_err(|_| Class::ArithmeticOverflow.error(format!("{quotient} does not fit a BIGINT.")))
}

/// The value, or what the dialect does with a decimal that did not fit.
pub fn decimal_or_overflow(
    dialect: Dialect,
    value: Option<i128>,
    target: DecimalType,
) -> Result<Cell<'static>> {
    match value {
        Some(value) => Ok(Cell::Decimal(value)),
        None if dialect.fails_on_overflow() => Err(Class::NumericValueOutOfRange.error(format!(
            "The value has too many digits for a {}.",
            dialect.sql_type(DataType::Decimal(target))
        ))),
        None => Ok(Cell::Null),
    }
}

/// Refuses a date or a timestamp outside the years 1 to 9999.
pub fn within_calendar(value: i64, data_type: DataType) -> Result<i64> {
    let fits = match data_type {
        DataType::Date => datetime::days_in_range(value),
        _ => !data_type.is_timestamp() || datetime::micros_in_range(value),
    };
    if fits {
        Ok(value)
    } else {
        Err(datetime::beyond_calendar())
    }
}

#[cold]
fn by_zero(operator: Arithmetic) -> Error {
    match operator {
        Arithmetic::Remainder => {
            Class::RemainderByZero.error("The remainder of a division by zero was asked for.")
        }
        _ => Class::DivideByZero.error("Division by zero."),
    }
}
