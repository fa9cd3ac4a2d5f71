//! Types arithmetic on numbers.
//!
//! Integers and floats are cast to their common type, which is mostly the result's too. Decimals
//! keep their own types, and the result gets as many digits as it can need. For operands with `w`
//! whole digits and `s` places, those are:
//!
//! | Operator | Whole digits      | Places                      |
//! |----------|-------------------|-----------------------------|
//! | `+`, `-` | `max(w1, w2) + 1` | `max(s1, s2)`               |
//! | `*`      | `w1 + w2 + 1`     | `s1 + s2`                   |
//! | `/`      | `w1 + s2`         | `max(6, s1 + w2 + s2 + 1)`  |
//! | `%`      | `min(w1, w2)`     | `max(s1, s2)`               |
//!
//! Where that comes to more than 38 digits, [`DecimalType::adjusted`] gives up places first. The
//! counterpart is Spark's `DecimalPrecision`, with each operator's `resultDecimalType`.

use super::coercion::{common_type, decimal_of, numeric};
use super::errors::{mismatch, refuse_bare_null};
use super::times;
use crate::base::error::Result;
use crate::data::decimal::DecimalType;
use crate::data::{DataType, Dialect, Value};
use crate::expr::{Arithmetic, Expr, ExprOp};

/// A quotient of decimals has at least this many places.
const QUOTIENT_PLACES_MIN: u8 = 6;

/// Types `-operand`, for a number or an interval.
pub fn negate(dialect: Dialect, mut operand: Expr) -> Result<Expr> {
    if !operand.data_type.is_interval() {
        operand = numeric(dialect, "`-`", operand)?;
    }
    let data_type = operand.data_type;
    Ok(Expr::new(ExprOp::Negate, vec![operand], data_type))
}

/// Types `left operator right`, for numbers, times and intervals.
pub fn arithmetic(dialect: Dialect, operator: Arithmetic, left: Expr, right: Expr) -> Result<Expr> {
    refuse_bare_null(dialect, &left)?;
    refuse_bare_null(dialect, &right)?;
    let is_time = |expr: &Expr| expr.data_type.is_datetime() || expr.data_type.is_interval();
    if is_time(&left) || is_time(&right) {
        return times::arithmetic(dialect, operator, left, right);
    }

    let left = legacy_string_as_double(dialect, left);
    let right = legacy_string_as_double(dialect, right);
    let Some(common) = operand_type(dialect, operator, left.data_type, right.data_type) else {
        let what = format!("`{}`", operator.symbol());
        return Err(mismatch(dialect, &what, &[left, right]));
    };

    let mut typed = match common {
        DataType::Decimal(common) => decimal_arithmetic(dialect, operator, left, right, common),
        _ => {
            // Flink gives a remainder the type of the divisor, which it always fits.
            let is_flink_remainder = operator == Arithmetic::Remainder && !dialect.is_spark();
            let result = if is_flink_remainder {
                right.data_type
            } else {
                common
            };
            let operands = vec![left.cast(common), right.cast(common)];
            Expr::new(ExprOp::Arithmetic(operator), operands, result)
        }
    };
    if operator == Arithmetic::IntegerDivide {
        typed.data_type = DataType::BigInt;
    }
    Ok(typed)
}

fn legacy_string_as_double(dialect: Dialect, operand: Expr) -> Expr {
    match operand.data_type {
        DataType::String if dialect.is_non_ansi_spark() => operand.cast(DataType::Double),
        _ => operand,
    }
}

/// The type in which `operator` works on these operands, or `None` if it does not take them.
fn operand_type(
    dialect: Dialect,
    operator: Arithmetic,
    left: DataType,
    right: DataType,
) -> Option<DataType> {
    let common = match common_type(dialect, left, right)? {
        DataType::Null if operator == Arithmetic::IntegerDivide => DataType::BigInt,
        DataType::Null => DataType::Double,
        common if common.is_numeric() => common,
        _ => return None,
    };
    let is_spark = dialect.is_spark();
    match operator {
        // Only Spark has `div`, and only for exact numbers.
        Arithmetic::IntegerDivide if !is_spark || common.is_floating() => None,
        Arithmetic::IntegerDivide if common.is_integer() => Some(DataType::BigInt),
        Arithmetic::Remainder if !is_spark && common.is_floating() => None,
        // `7 / 2` is 3.5 in Spark, and 3 in Flink.
        Arithmetic::Divide if is_spark && !matches!(common, DataType::Decimal(_)) => {
            Some(DataType::Double)
        }
        _ => Some(common),
    }
}

/// Types an operation on decimals by the table in this module's header.
fn decimal_arithmetic(
    dialect: Dialect,
    operator: Arithmetic,
    left: Expr,
    right: Expr,
    common: DecimalType,
) -> Expr {
    let a = operand_decimal(dialect, &left).unwrap_or(common);
    let b = operand_decimal(dialect, &right).unwrap_or(common);
    let whole_digits = match operator {
        Arithmetic::Add | Arithmetic::Subtract => a.whole_digits().max(b.whole_digits()) + 1,
        Arithmetic::Multiply => a.whole_digits() + b.whole_digits() + 1,
        Arithmetic::Divide | Arithmetic::IntegerDivide => a.whole_digits() + b.scale,
        Arithmetic::Remainder => a.whole_digits().min(b.whole_digits()),
    };
    let scale = match operator {
        Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Remainder => a.scale.max(b.scale),
        Arithmetic::Multiply => a.scale + b.scale,
        Arithmetic::Divide | Arithmetic::IntegerDivide => {
            (a.scale + b.precision + 1).max(QUOTIENT_PLACES_MIN)
        }
    };
    let result = DataType::Decimal(DecimalType::adjusted(whole_digits, scale));
    let operands = vec![
        left.cast(DataType::Decimal(a)),
        right.cast(DataType::Decimal(b)),
    ];
    Expr::new(ExprOp::Arithmetic(operator), operands, result)
}

/// The decimal type that an operand takes. `None` for a bare NULL.
fn operand_decimal(dialect: Dialect, operand: &Expr) -> Option<DecimalType> {
    // Spark sizes an integer literal by its digits, so that `price * 2` stays narrow.
    if dialect.is_spark()
        && let Some(Value::Int(value)) = operand.as_literal()
    {
        let precision = value.unsigned_abs().max(1).ilog10() as u8 + 1;
        return Some(DecimalType {
            precision,
            scale: 0,
        });
    }
    decimal_of(dialect, operand.data_type)
}
