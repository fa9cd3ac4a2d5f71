//! Builds typed expressions: finds the type that operands share, casts them to it, and works out
//! the result's.

use super::{Arithmetic, CastMode, Comparison, Expr, ExprOp, cast, char_padding, time_arithmetic};
use crate::base::error::{Class, Error, Result, comma_list};
use crate::data::decimal::DecimalType;
use crate::data::{Cell, DataType, Dialect, Value};

pub fn mismatch(dialect: Dialect, what: &str, args: &[Expr]) -> Error {
    let types = comma_list(args.iter().map(|arg| dialect.sql_type(arg.data_type)));
    Class::DatatypeMismatch.error(format!("{what} does not work on {types}."))
}

/// The narrowest type to which both convert without being asked.
pub fn common_type(dialect: Dialect, a: DataType, b: DataType) -> Option<DataType> {
    use DataType::{
        Binary, Boolean, Date, Double, Float, Instant, Interval, Null, String, Time, Timestamp,
    };
    Some(match (a, b) {
        _ if a == b => a,
        (Null, other) | (other, Null) => other,
        (Time(a), Time(b)) => Time(a.max(b)),
        // In Flink these rank alike, and the first one wins.
        (Float, Double) if !dialect.is_spark() => Float,
        (Timestamp(a), Instant(b)) if !dialect.is_spark() => Timestamp(a.max(b)),
        (String | Date, _) | (_, String | Date) if !dialect.is_spark() => return None,
        (String, other) | (other, String) => match other {
            Boolean | Binary if dialect.is_legacy() => return None,
            _ if dialect.is_legacy() => String,
            _ if other.is_datetime() || matches!(other, Boolean | Binary) => other,
            _ if other.is_integer() => DataType::BigInt,
            _ if other.is_numeric() => Double,
            _ => return None,
        },
        (Date, other) | (other, Date) if other.is_timestamp() => other,
        (Interval(a), Interval(b)) => Interval(a.union(b)?),
        (Timestamp(a), Timestamp(b)) => Timestamp(a.max(b)),
        (Timestamp(a) | Instant(a), Timestamp(b) | Instant(b)) => Instant(a.max(b)),
        _ if a.is_integer() && b.is_integer() => {
            std::cmp::max_by_key(a, b, |integer| integer.integer_bits())
        }
        (Float, other) | (other, Float) if other.is_integer() && !dialect.ansi => Float,
        _ if (a.is_floating() && b.is_numeric()) || (b.is_floating() && a.is_numeric()) => Double,
        _ => {
            let (a, b) = (decimal_of(dialect, a)?, decimal_of(dialect, b)?);
            let whole_digits = a.whole_digits().max(b.whole_digits());
            let scale = a.scale.max(b.scale).min(38 - whole_digits);
            DataType::Decimal(DecimalType {
                precision: whole_digits + scale,
                scale,
            })
        }
    })
}

fn decimal_of(dialect: Dialect, data_type: DataType) -> Option<DecimalType> {
    match data_type {
        DataType::BigInt if dialect.is_spark() => Some(DecimalType {
            precision: 20,
            scale: 0,
        }),
        _ => data_type.as_decimal(),
    }
}

/// Casts all of `args` to the type they share.
pub fn unify(dialect: Dialect, what: &str, args: Vec<Expr>) -> Result<Vec<Expr>> {
    if what == "IN" && !dialect.is_spark() {
        flink_membership(dialect, args)
    } else {
        to_common_type(dialect, what, args)
    }
}

fn to_common_type(dialect: Dialect, what: &str, args: Vec<Expr>) -> Result<Vec<Expr>> {
    // Without ANSI mode one string makes strings of all, even of types that share no other.
    let has_string =
        dialect.is_legacy() && args.iter().any(|arg| arg.data_type == DataType::String);
    let start = if has_string {
        DataType::String
    } else {
        DataType::Null
    };
    match args.iter().try_fold(start, |common, arg| {
        common_type(dialect, common, arg.data_type)
    }) {
        Some(common) => Ok(args.into_iter().map(|arg| arg.cast(common)).collect()),
        None => Err(mismatch(dialect, what, &args)),
    }
}

/// Like [`unify`], for COALESCE and its kind. Flink types these by other rules.
pub fn unify_widely(dialect: Dialect, what: &str, mut args: Vec<Expr>) -> Result<Vec<Expr>> {
    let has = |is_kind: fn(DataType) -> bool| {
        !dialect.is_spark() && args.iter().any(|arg| is_kind(arg.data_type))
    };
    let (has_double, has_instant) = (
        has(|of| of == DataType::Double),
        has(|of| matches!(of, DataType::Instant(_))),
    );
    let has_date = has(|of| of == DataType::Date);
    // A decimal makes a DOUBLE only of a FLOAT that comes before it.
    let float_at = args
        .iter()
        .position(|arg| arg.data_type == DataType::Float)
        .filter(|_| !dialect.is_spark());
    for (position, arg) in args.iter_mut().enumerate() {
        match arg.data_type {
            DataType::Decimal(_) if Some(position) < float_at && !has_double => {
                *arg = arg.clone().cast(DataType::Float)
            }
            DataType::Timestamp(_) if has_date => *arg = arg.clone().cast(DataType::Date),
            DataType::Float if has_double => *arg = arg.clone().cast(DataType::Double),
            DataType::Timestamp(digits) if has_instant => {
                *arg = arg.clone().cast(DataType::Instant(digits))
            }
            _ => {}
        }
    }
    unify(dialect, what, args)
}

/// Flink gives a bare NULL a type only where it is compared or chosen.
pub fn refuse_bare_null(dialect: Dialect, expr: &Expr) -> Result<()> {
    if dialect.is_spark() || expr.data_type != DataType::Null {
        return Ok(());
    }
    let message =
        "Flink cannot tell the type of this NULL. Give it one, as in CAST(NULL AS STRING).";
    Err(Class::DatatypeMismatch.error(message).at(expr.span))
}

pub fn boolean(dialect: Dialect, what: &str, expr: Expr) -> Result<Expr> {
    if matches!(what, "AND" | "OR" | "NOT") {
        refuse_bare_null(dialect, &expr)?;
    }
    match expr.data_type {
        DataType::Boolean | DataType::Null => Ok(expr.cast(DataType::Boolean)),
        other => {
            let message = format!(
                "{what} needs a condition, and this is {}.",
                a_type(dialect, other)
            );
            Err(Class::DatatypeMismatch.error(message).at(expr.span))
        }
    }
}

pub fn explicit_cast(dialect: Dialect, expr: Expr, to: DataType, mode: CastMode) -> Result<Expr> {
    let rules = if mode == CastMode::Try {
        dialect.strict()
    } else {
        dialect
    };
    if !cast::is_allowed(rules, expr.data_type, to) {
        if dialect.is_legacy() && expr.data_type.is_integer() && to == DataType::Binary {
            return Err(Error::unsupported("casts of integers to BINARY"));
        }
        return Err(mismatch(
            dialect,
            &format!("A cast to {}", dialect.sql_type(to)),
            &[expr],
        ));
    }
    Ok(Expr::new(ExprOp::Cast(mode), vec![expr], to))
}

/// The literal of a timestamp that names its time zone.
pub fn zoned_timestamp(dialect: Dialect, text: &str) -> Result<Expr> {
    let instant = DataType::Instant(6);
    match cast::value(dialect, Cell::Text(text), DataType::String, instant) {
        Err(error) if error.class == Class::CastInvalidInput => {
            Err(Class::InvalidTypedLiteral.error(error.into_message()))
        }
        value => Ok(Expr::literal(value?, instant)),
    }
}

pub fn compare(dialect: Dialect, comparison: Comparison, left: Expr, right: Expr) -> Result<Expr> {
    let Expr { op, args, .. } = compare_unpadded(dialect, comparison, left, right)?;
    Ok(Expr::predicate(
        op,
        char_padding::for_comparison(dialect, args)?,
    ))
}

/// A comparison that takes a CHAR(n) for a plain string.
pub fn compare_unpadded(
    dialect: Dialect,
    comparison: Comparison,
    left: Expr,
    right: Expr,
) -> Result<Expr> {
    let common = match dialect.is_spark() {
        true => legacy_comparison_type(comparison, left.data_type, right.data_type)
            .filter(|_| dialect.is_legacy()),
        false => flink_comparison_type(comparison, left.data_type, right.data_type)?,
    };
    let args = match common {
        Some(common) => vec![left.cast(common), right.cast(common)],
        None => unify(
            dialect,
            &format!("`{}`", comparison.symbol()),
            vec![left, right],
        )?,
    };
    Ok(Expr::predicate(ExprOp::Compare(comparison), args))
}

/// Flink reads a string as the time that it is compared with, and as a number only to order the
/// two.
fn flink_comparison_type(
    comparison: Comparison,
    a: DataType,
    b: DataType,
) -> Result<Option<DataType>> {
    let ((DataType::String, other) | (other, DataType::String)) = (a, b) else {
        return Ok(None);
    };
    Ok(match other {
        DataType::Boolean => return Err(Error::unsupported("comparing a BOOLEAN with a string")),
        _ if other.is_datetime() || other.is_time_of_day() => Some(other),
        _ if matches!(comparison, Comparison::Equal | Comparison::NullSafeEqual) => None,
        DataType::Decimal(_) => Some(DataType::Double),
        _ => Some(other).filter(|other| other.is_numeric()),
    })
}

/// `args` holds the value of an IN, then the list. Where one side is text, Flink gives the list the
/// value's type.
fn flink_membership(dialect: Dialect, args: Vec<Expr>) -> Result<Vec<Expr>> {
    use DataType::{Decimal, Float, String};
    let list = to_common_type(dialect, "IN", args[1..].to_vec())?;
    let common = match (
        args[0].data_type,
        list.first().map_or(DataType::Null, |item| item.data_type),
    ) {
        (String, time) if time.is_datetime() || time.is_time_of_day() => time,
        (String, _) => String,
        (value, String) if value != DataType::Null => value,
        (Float, Decimal(_)) => Float,
        _ => return to_common_type(dialect, "IN", args),
    };
    Ok(args
        .into_iter()
        .take(1)
        .chain(list)
        .map(|arg| arg.cast(common))
        .collect())
}

/// Without ANSI mode a string takes the type of what it is compared with, so that `'1.5' = 1`. True
/// equals 1.
fn legacy_comparison_type(comparison: Comparison, a: DataType, b: DataType) -> Option<DataType> {
    use DataType::{Boolean, Decimal, Double, Interval, Null, String};
    let is_equality = matches!(comparison, Comparison::Equal | Comparison::NullSafeEqual);
    match (a, b) {
        (String, Null | Interval(_)) | (Null | Interval(_), String) => None,
        (String, Decimal(_)) | (Decimal(_), String) => Some(Double),
        (String, other) | (other, String) => Some(other),
        (Boolean, number) | (number, Boolean) if number.is_numeric() && is_equality => Some(number),
        _ => None,
    }
}

/// `args` holds pairs of condition and result, then the ELSE if the count is odd.
pub fn case(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    let results = unify(
        dialect,
        "CASE",
        args.chunks(2)
            .map(|arm| arm[arm.len() - 1].clone())
            .collect(),
    )?;
    refuse_bare_null(dialect, &results[0])?;
    let data_type = results[0].data_type;
    let mut typed = Vec::new();
    for (arm, result) in args.chunks(2).zip(results) {
        if let [when, _] = arm {
            typed.push(boolean(dialect, "WHEN", when.clone())?);
        }
        typed.push(result);
    }
    Ok(Expr::new(ExprOp::Case, typed, data_type))
}

pub fn coalesce(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    let args = unify_widely(dialect, "COALESCE", args)?;
    refuse_bare_null(dialect, &args[0])?;
    let data_type = args[0].data_type;
    Ok(Expr::new(ExprOp::Coalesce, args, data_type))
}

/// A number as it is; NULL, and in Spark a string, as a double.
pub fn numeric(dialect: Dialect, what: &str, expr: Expr) -> Result<Expr> {
    refuse_bare_null(dialect, &expr)?;
    match expr.data_type {
        data_type if data_type.is_numeric() => Ok(expr),
        DataType::Null => Ok(expr.cast(DataType::Double)),
        DataType::String if dialect.is_spark() => Ok(expr.cast(DataType::Double)),
        _ => Err(mismatch(dialect, what, &[expr])),
    }
}

pub fn negate(dialect: Dialect, operand: Expr) -> Result<Expr> {
    let operand = if operand.data_type.is_interval() {
        operand
    } else {
        numeric(dialect, "`-`", operand)?
    };
    let data_type = operand.data_type;
    Ok(Expr::new(ExprOp::Negate, vec![operand], data_type))
}

pub fn arithmetic(dialect: Dialect, operator: Arithmetic, left: Expr, right: Expr) -> Result<Expr> {
    refuse_bare_null(dialect, &left).and(refuse_bare_null(dialect, &right))?;
    let is_time = |expr: &Expr| expr.data_type.is_datetime() || expr.data_type.is_interval();
    if is_time(&left) || is_time(&right) {
        return time_arithmetic::typed(dialect, operator, left, right);
    }
    let [left, right] = [left, right].map(|operand| match operand.data_type {
        DataType::String if dialect.is_legacy() => operand.cast(DataType::Double),
        _ => operand,
    });
    let common = match common_type(dialect, left.data_type, right.data_type) {
        Some(DataType::Null) if operator == Arithmetic::IntegerDivide => DataType::BigInt,
        Some(DataType::Null) => DataType::Double,
        Some(common) if common.is_numeric() => common,
        _ => {
            return Err(mismatch(
                dialect,
                &format!("`{}`", operator.symbol()),
                &[left, right],
            ));
        }
    };
    let (operands, result) = match (operator, common) {
        (Arithmetic::IntegerDivide, _) if common.is_integer() && dialect.is_spark() => {
            (DataType::BigInt, DataType::BigInt)
        }
        (Arithmetic::IntegerDivide, DataType::Decimal(common)) if dialect.is_spark() => {
            let quotient = decimal_arithmetic(dialect, operator, [left, right], common);
            return Ok(Expr {
                data_type: DataType::BigInt,
                ..quotient
            });
        }
        (Arithmetic::IntegerDivide, _) => return Err(mismatch(dialect, "`div`", &[left, right])),
        (Arithmetic::Remainder, _) if common.is_floating() && !dialect.is_spark() => {
            return Err(mismatch(dialect, "`%`", &[left, right]));
        }
        // Flink gives a remainder the type of the divisor, which it always fits.
        (Arithmetic::Remainder, _) if common.is_integer() && !dialect.is_spark() => {
            (common, right.data_type)
        }
        (_, DataType::Decimal(common)) => {
            return Ok(decimal_arithmetic(dialect, operator, [left, right], common));
        }
        (Arithmetic::Divide, _) if dialect.is_spark() => (DataType::Double, DataType::Double),
        _ => (common, common),
    };
    Ok(Expr::new(
        ExprOp::Arithmetic(operator),
        vec![left.cast(operands), right.cast(operands)],
        result,
    ))
}

/// Each operand keeps its own scale, and the result gets as many digits as it can need.
fn decimal_arithmetic(
    dialect: Dialect,
    operator: Arithmetic,
    operands: [Expr; 2],
    common: DecimalType,
) -> Expr {
    let [a, b] = operands
        .each_ref()
        .map(|operand| match operand.as_literal() {
            // Spark sizes an integer literal by its digits, so that `price * 2` stays narrow.
            Some(Value::Int(value)) if dialect.is_spark() => DecimalType {
                precision: value.unsigned_abs().max(1).ilog10() as u8 + 1,
                scale: 0,
            },
            _ => decimal_of(dialect, operand.data_type).unwrap_or(common),
        });
    let (whole_digits, scale) = match operator {
        Arithmetic::Add | Arithmetic::Subtract => (
            a.whole_digits().max(b.whole_digits()) + 1,
            a.scale.max(b.scale),
        ),
        Arithmetic::Multiply => (a.whole_digits() + b.whole_digits() + 1, a.scale + b.scale),
        Arithmetic::Remainder => (a.whole_digits().min(b.whole_digits()), a.scale.max(b.scale)),
        Arithmetic::Divide | Arithmetic::IntegerDivide => (
            a.whole_digits() + b.scale,
            (a.scale + b.precision + 1).max(6),
        ),
    };
    let [left, right] = operands;
    let args = vec![
        left.cast(DataType::Decimal(a)),
        right.cast(DataType::Decimal(b)),
    ];
    Expr::new(
        ExprOp::Arithmetic(operator),
        args,
        DataType::Decimal(DecimalType::adjusted(whole_digits, scale)),
    )
}

/// A type's name after its article.
pub fn a_type(dialect: Dialect, data_type: DataType) -> String {
    let name = dialect.sql_type(data_type);
    format!("{} {name}", if name.starts_with('I') { "an" } else { "a" })
}
