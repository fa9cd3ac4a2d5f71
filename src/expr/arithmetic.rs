//! The exact rules of arithmetic on integers, floats and decimals, one row at a time.
//!
//! The dialects agree on ordinary values, and differ at the edges:
//!
//! |                              | Spark, ANSI mode | Spark, legacy mode | Flink           |
//! |------------------------------|------------------|--------------------|-----------------|
//! | An integer overflows         | fails            | wraps around       | wraps around    |
//! | A decimal overflows          | fails            | NULL               | NULL            |
//! | An exact number divided by 0 | fails            | NULL               | fails           |
//! | A float divided by 0         | fails            | NULL               | infinity or NaN |
//!
//! A decimal is an integer of up to 38 digits, and its type says where the point is. Intermediate
//! results have 256 bits, so each operation is exact until it is rounded once to the result's type.
//!
//! The counterparts are the subclasses of Spark's `BinaryArithmetic`.

use ethnum::I256;

use super::operand::{Operand, digits_of_one, scale_of};
use super::{Arithmetic, kernels, time_arithmetic};
use crate::base::error::{Class, Error, Result};
use crate::data::decimal::{DecimalType, POWERS_OF_TEN};
use crate::data::{Cell, Column, DataType, Dialect};

/// Applies `operator` to two columns, by a kernel if one will take them.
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
        let a = Operand::new(a, left.data_type());
        let b = Operand::new(b, right.data_type());
        match scalar(dialect, operator, a, b, result) {
            Ok(value) => column.push(value),
            Err(error) if dialect.nulls_on_error(&error) => column.push(Cell::Null),
            Err(error) => return Err(error),
        }
    }
    Ok(column)
}

pub fn negate(dialect: Dialect, column: &Column) -> Result<Column> {
    let mut results = Column::new(column.data_type());
    for cell in column.cells() {
        results.push(negate_value(dialect, cell, column.data_type())?);
    }
    Ok(results)
}

pub fn negate_value(
    dialect: Dialect,
    cell: Cell<'_>,
    data_type: DataType,
) -> Result<Cell<'static>> {
    match cell {
        Cell::Float(value) => Ok(Cell::Float(-value)),
        Cell::Decimal(value) => Ok(Cell::Decimal(-value)),
        // The least integer has no opposite, so this has to overflow as a subtraction does.
        _ => {
            let zero = Operand::new(Cell::Int(0), data_type);
            let value = Operand::new(cell, data_type);
            scalar(dialect, Arithmetic::Subtract, zero, value, data_type)
        }
    }
}

/// One operation on two values.
pub fn scalar(
    dialect: Dialect,
    operator: Arithmetic,
    left: Operand<'_>,
    right: Operand<'_>,
    result: DataType,
) -> Result<Cell<'static>> {
    // `div` of two intervals is a plain division of their lengths.
    let is_of_time =
        || result.is_interval() || (right.data_type.is_interval() && !result.is_numeric());
    Ok(match (left.cell, right.cell, result) {
        (Cell::Null, ..) | (_, Cell::Null, _) => Cell::Null,
        (Cell::Int(_), ..) if is_of_time() => Cell::Int(time_arithmetic::apply(
            dialect, operator, left, right, result,
        )?),
        (.., DataType::Decimal(result)) => decimal(dialect, operator, left, right, result)?,
        // Only `div` takes decimals and returns something else.
        (Cell::Decimal(_), Cell::Decimal(_), _) => Cell::Int(whole_quotient(left, right)?),
        (Cell::Float(a), Cell::Float(b), _) => {
            Cell::Float(result.narrow(float(dialect, operator, a, b)?))
        }
        (a, b, _) => {
            // A date plus a number of days comes this way too.
            let value = integer(dialect, operator, a.int(), b.int(), result)?;
            Cell::Int(time_arithmetic::within_calendar(value, result)?)
        }
    })
}

/// Integers of every width are computed as longs, and then wrapped to the width of `result`.
#[inline]
fn integer(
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
        let symbol = operator.symbol();
        let message = format!(
            "{a} {symbol} {b} does not fit a {}.",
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

/// An operation whose result is a decimal. Each operand is a decimal or an integer.
fn decimal(
    dialect: Dialect,
    operator: Arithmetic,
    left: Operand<'_>,
    right: Operand<'_>,
    result: DecimalType,
) -> Result<Cell<'static>> {
    let a = left.cell.unscaled();
    let b = right.cell.unscaled();
    let a_scale = scale_of(left.data_type);
    let b_scale = scale_of(right.data_type);

    // A sum lines up the points first: 1.5 + 0.25 is 150 + 25 at a scale of 2.
    let scale = a_scale.max(b_scale);
    let aligned = |digits: i128, own_scale: u8| match scale - own_scale {
        0 => I256::new(digits),
        places => I256::new(digits) * POWERS_OF_TEN[usize::from(places)],
    };
    let value = match operator {
        Arithmetic::Add => result.fit(aligned(a, a_scale) + aligned(b, b_scale), scale.into()),
        Arithmetic::Subtract => result.fit(aligned(a, a_scale) - aligned(b, b_scale), scale.into()),
        Arithmetic::Multiply => result.fit(I256::new(a) * I256::new(b), (a_scale + b_scale).into()),
        _ if b == 0 => return Err(by_zero(operator)),
        Arithmetic::Remainder => {
            result.fit(aligned(a, a_scale) % aligned(b, b_scale), scale.into())
        }
        Arithmetic::Divide | Arithmetic::IntegerDivide => result.divide((a, a_scale), (b, b_scale)),
    };
    decimal_or_overflow(dialect, value, result)
}

/// `div` of two decimals. Multiplying each by the other's unit brings both to one scale.
fn whole_quotient(left: Operand<'_>, right: Operand<'_>) -> Result<i64> {
    let dividend = I256::new(left.cell.unscaled()) * digits_of_one(right.data_type);
    let divisor = I256::new(right.cell.unscaled()) * digits_of_one(left.data_type);
    let Some(quotient) = dividend.checked_div(divisor) else {
        return Err(by_zero(Arithmetic::IntegerDivide));
    };
    i64::try_from(quotient)
        .map_err(|_| Class::ArithmeticOverflow.error(format!("{quotient} does not fit a BIGINT.")))
}

/// The decimal with these digits. `None` stands for one that did not fit `target`, and becomes an
/// error or a NULL as the dialect says.
pub fn decimal_or_overflow(
    dialect: Dialect,
    digits: Option<i128>,
    target: DecimalType,
) -> Result<Cell<'static>> {
    match digits {
        Some(digits) => Ok(Cell::Decimal(digits)),
        None if dialect.fails_on_overflow() => {
            let target = dialect.sql_type(DataType::Decimal(target));
            let message = format!("The value has too many digits for a {target}.");
            Err(Class::NumericValueOutOfRange.error(message))
        }
        None => Ok(Cell::Null),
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
