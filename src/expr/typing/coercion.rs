//! Finds the type that several values share, and casts them to it.
//!
//! Types widen along these lines, and the common type of two is the first that both can reach:
//!
//! ```text
//! TINYINT → SMALLINT → INT → BIGINT → DECIMAL → DOUBLE        FLOAT → DOUBLE
//! DATE → timestamp without a zone → timestamp with a zone     NULL → anything
//! ```
//!
//! The dialects differ mostly over strings. In ANSI mode Spark converts a string to the other type,
//! and in legacy mode the other type to a string. Flink does neither.

use super::errors::{mismatch, refuse_bare_null};
use crate::base::error::Result;
use crate::data::decimal::{DecimalType, MAX_PRECISION};
use crate::data::{DataType, Dialect};
use crate::expr::Expr;

/// The narrowest type to which both convert without being asked.
pub fn common_type(dialect: Dialect, a: DataType, b: DataType) -> Option<DataType> {
    use DataType::{Date, Double, Float, Interval, Null, String, Time, TimestampLtz, TimestampNtz};
    let is_flink = !dialect.is_spark();
    Some(match (a, b) {
        _ if a == b => a,
        (Null, other) | (other, Null) => other,

        // In Flink each of these pairs ranks alike, and the first of the two wins.
        (Float, Double) if is_flink => Float,
        (TimestampNtz(a), TimestampLtz(b)) if is_flink => TimestampNtz(a.max(b)),
        (String | Date, _) | (_, String | Date) if is_flink => return None,

        (String, other) | (other, String) => common_type_with_string(dialect, other)?,

        (Date, other) | (other, Date) if other.is_timestamp() => other,
        (Time(a), Time(b)) => Time(a.max(b)),
        (TimestampNtz(a), TimestampNtz(b)) => TimestampNtz(a.max(b)),
        (TimestampNtz(a) | TimestampLtz(a), TimestampNtz(b) | TimestampLtz(b)) => {
            TimestampLtz(a.max(b))
        }
        (Interval(a), Interval(b)) => Interval(a.union(b)?),

        _ if a.is_integer() && b.is_integer() => {
            std::cmp::max_by_key(a, b, |integer| integer.integer_bits())
        }
        // A FLOAT cannot hold every INT exactly, so ANSI mode goes on to DOUBLE.
        (Float, other) | (other, Float) if other.is_integer() && !dialect.ansi => Float,
        _ if (a.is_floating() && b.is_numeric()) || (b.is_floating() && a.is_numeric()) => Double,
        _ => DataType::Decimal(common_decimal(
            decimal_of(dialect, a)?,
            decimal_of(dialect, b)?,
        )),
    })
}

/// The type that a string and `other` share in Spark.
fn common_type_with_string(dialect: Dialect, other: DataType) -> Option<DataType> {
    match other {
        DataType::Boolean | DataType::Binary if dialect.is_non_ansi_spark() => None,
        _ if dialect.is_non_ansi_spark() => Some(DataType::String),
        DataType::Boolean | DataType::Binary => Some(other),
        _ if other.is_datetime() => Some(other),
        // Nothing is known of the number in the string, so it gets the widest type of its kind.
        _ if other.is_integer() => Some(DataType::BigInt),
        _ if other.is_numeric() => Some(DataType::Double),
        _ => None,
    }
}

/// A decimal with room for the whole digits of both, and for as many of their places as still fit.
fn common_decimal(a: DecimalType, b: DecimalType) -> DecimalType {
    let whole_digits = a.whole_digits().max(b.whole_digits());
    let scale = a.scale.max(b.scale).min(MAX_PRECISION - whole_digits);
    DecimalType {
        precision: whole_digits + scale,
        scale,
    }
}

/// The decimal type that holds an integer or a decimal.
pub fn decimal_of(dialect: Dialect, data_type: DataType) -> Option<DecimalType> {
    match data_type {
        // Spark allows a BIGINT one digit more than it needs.
        DataType::BigInt if dialect.is_spark() => Some(DecimalType {
            precision: 20,
            scale: 0,
        }),
        _ => data_type.as_decimal(),
    }
}

/// Casts all of `args` to the type that they share. `what` names their operator in the error.
pub fn unify(dialect: Dialect, what: &str, args: Vec<Expr>) -> Result<Vec<Expr>> {
    // Without ANSI mode one string makes strings of all, even of types that share no other.
    let has_string = args.iter().any(|arg| arg.data_type == DataType::String);
    let mut common = if has_string && dialect.is_non_ansi_spark() {
        DataType::String
    } else {
        DataType::Null
    };
    for arg in &args {
        common = common_type(dialect, common, arg.data_type)
            .ok_or_else(|| mismatch(dialect, what, &args))?;
    }
    Ok(args.into_iter().map(|arg| arg.cast(common)).collect())
}

/// Like [`unify`], for COALESCE, GREATEST and LEAST. Flink types these by other rules, which look
/// at all the arguments at once.
pub fn unify_widely(dialect: Dialect, what: &str, args: Vec<Expr>) -> Result<Vec<Expr>> {
    use DataType::{Date, Decimal, Double, Float, TimestampLtz, TimestampNtz};
    if dialect.is_spark() {
        return unify(dialect, what, args);
    }
    let types: Vec<DataType> = args.iter().map(|arg| arg.data_type).collect();
    let has_double = types.contains(&Double);
    let has_date = types.contains(&Date);
    let has_instant = types.iter().any(|given| matches!(given, TimestampLtz(_)));
    let first_float = types.iter().position(|given| *given == Float);

    let mut widened = Vec::new();
    for (position, arg) in args.into_iter().enumerate() {
        let precedes_floats = first_float.is_some_and(|first| position < first);
        let target = match arg.data_type {
            // A decimal makes a DOUBLE only of a FLOAT that comes before it.
            Decimal(_) if precedes_floats && !has_double => Float,
            Float if has_double => Double,
            TimestampNtz(_) if has_date => Date,
            TimestampNtz(digits) if has_instant => TimestampLtz(digits),
            unchanged => unchanged,
        };
        widened.push(arg.cast(target));
    }
    unify(dialect, what, widened)
}

/// Checks that `expr` is a number. Spark also takes a string or a bare NULL, as a double.
pub fn numeric(dialect: Dialect, what: &str, expr: Expr) -> Result<Expr> {
    refuse_bare_null(dialect, &expr)?;
    match expr.data_type {
        number if number.is_numeric() => Ok(expr),
        DataType::Null | DataType::String if dialect.is_spark() => Ok(expr.cast(DataType::Double)),
        _ => Err(mismatch(dialect, what, &[expr])),
    }
}
