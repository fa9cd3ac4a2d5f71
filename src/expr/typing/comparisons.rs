//! Types comparisons and IN.
//!
//! The operands mostly get their [common type](super::common_type). The exceptions concern strings:
//! a comparison such as `day > '2024-01-01'` is so usual that even the dialects which do not
//! otherwise read a string as another type do so here.

use super::coercion::unify;
use crate::base::error::{Error, Result};
use crate::data::{DataType, Dialect};
use crate::expr::{Comparison, Expr, ExprOp, char_padding};

/// Types a comparison, and pads an operand where Spark does so for a CHAR(n) column.
pub fn compare(dialect: Dialect, comparison: Comparison, left: Expr, right: Expr) -> Result<Expr> {
    let unpadded = compare_unpadded(dialect, comparison, left, right)?;
    let operands = char_padding::for_comparison(dialect, unpadded.args)?;
    Ok(Expr::predicate(unpadded.op, operands))
}

/// Types a comparison that takes a CHAR(n) for a plain string.
pub fn compare_unpadded(
    dialect: Dialect,
    comparison: Comparison,
    left: Expr,
    right: Expr,
) -> Result<Expr> {
    let special_type = if !dialect.is_spark() {
        flink_comparison_type(comparison, left.data_type, right.data_type)?
    } else if dialect.is_non_ansi_spark() {
        legacy_comparison_type(comparison, left.data_type, right.data_type)
    } else {
        None
    };
    let operands = match special_type {
        Some(common) => vec![left.cast(common), right.cast(common)],
        None => {
            let what = format!("`{}`", comparison.symbol());
            unify(dialect, &what, vec![left, right])?
        }
    };
    Ok(Expr::predicate(ExprOp::Compare(comparison), operands))
}

fn is_equality(comparison: Comparison) -> bool {
    matches!(comparison, Comparison::Equal | Comparison::NullSafeEqual)
}

/// Without ANSI mode a string takes the type of what it is compared with, so that `'1.5' = 1`, and
/// TRUE equals 1. `None` leaves the choice to the common type.
fn legacy_comparison_type(comparison: Comparison, a: DataType, b: DataType) -> Option<DataType> {
    use DataType::{Boolean, Decimal, Double, Interval, Null, String};
    match (a, b) {
        (String, Null | Interval(_)) | (Null | Interval(_), String) => None,
        (String, Decimal(_)) | (Decimal(_), String) => Some(Double),
        (String, other) | (other, String) => Some(other),
        (Boolean, number) | (number, Boolean) if number.is_numeric() && is_equality(comparison) => {
            Some(number)
        }
        _ => None,
    }
}

/// Flink reads a string as the time that it is compared with, and as a number only to order the
/// two. `None` leaves the choice to the common type.
fn flink_comparison_type(
    comparison: Comparison,
    a: DataType,
    b: DataType,
) -> Result<Option<DataType>> {
    let other = match (a, b) {
        (DataType::String, other) | (other, DataType::String) => other,
        _ => return Ok(None),
    };
    Ok(match other {
        DataType::Boolean => return Err(Error::unsupported("comparing a BOOLEAN with a string")),
        _ if other.is_datetime() || other.is_time_of_day() => Some(other),
        _ if is_equality(comparison) => None,
        DataType::Decimal(_) => Some(DataType::Double),
        _ if other.is_numeric() => Some(other),
        _ => None,
    })
}

/// Casts the value of an IN and its list, which follows it in `args`, to one type.
pub fn unify_membership(dialect: Dialect, mut args: Vec<Expr>) -> Result<Vec<Expr>> {
    use DataType::{Decimal, Float, Null, String};
    if dialect.is_spark() {
        return unify(dialect, "IN", args);
    }
    // Flink types the list first. Where one side is text, it mostly gives the list the value's
    // type.
    let list = unify(dialect, "IN", args[1..].to_vec())?;
    let list_type = list.first().map_or(Null, |item| item.data_type);
    let common = match (args[0].data_type, list_type) {
        (String, time) if time.is_datetime() || time.is_time_of_day() => time,
        (String, _) => String,
        (value, String) if value != Null => value,
        (Float, Decimal(_)) => Float,
        _ => return unify(dialect, "IN", args),
    };
    args.truncate(1);
    args.extend(list);
    Ok(args.into_iter().map(|arg| arg.cast(common)).collect())
}
