//! Functions of numbers.
//!
//! The transcendental ones come from `libm`, and not from the standard library. The library calls
//! the platform's own routines, which may differ in the last bit, and a run has to have the same
//! result on every machine and in the browser.

use std::f64::consts::{E, LN_2, PI};

use super::definition::{Function, in_both, in_flink, in_spark};
use super::invocation::Invocation;
use super::signature::{Signature, TypedCall, fixed, takes, uncast};
use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::Arithmetic::{self, Add, Divide, Multiply, Remainder, Subtract};
use crate::expr::operand::Operand;
use crate::expr::{Expr, arithmetic, typing};

const DOUBLES: Signature = takes!(Double => Double);

/// The kernel for a Rust function of one `f64`.
macro_rules! unary {
    ($function:expr) => {
        |call| Ok(Value::Float($function(call.float(0))))
    };
}

/// The kernel for a Rust function of two.
macro_rules! binary {
    ($function:expr) => {
        |call| Ok(Value::Float($function(call.float(0), call.float(1))))
    };
}

/// The signature of a function that is typed as an arithmetic operator is.
macro_rules! typed_as {
    ($operator:expr) => {
        |dialect, args| operands_of(dialect, $operator, args)
    };
}

pub static FUNCTIONS: &[Function] = &[
    in_flink("+", 1..=1)
        .help("Written `+x`.")
        .rewrite(unary_plus),
    in_both("abs", 1..=1)
        .help("The number without its sign.")
        .strict(same_number_or_interval, abs),
    in_both("acos", 1..=1)
        .help("The inverse cosine.")
        .strict(DOUBLES, unary!(libm::acos)),
    in_spark("acosh", 1..=1)
        .help("The inverse hyperbolic cosine.")
        .strict(DOUBLES, unary!(libm::acosh)),
    in_both("asin", 1..=1)
        .help("The inverse sine.")
        .strict(DOUBLES, unary!(libm::asin)),
    in_spark("asinh", 1..=1)
        .help("The inverse hyperbolic sine.")
        .strict(DOUBLES, unary!(libm::asinh)),
    in_both("atan", 1..=1)
        .help("The inverse tangent.")
        .strict(DOUBLES, unary!(libm::atan)),
    in_both("atan2", 2..=2)
        .help("The angle of the point at y, then x.")
        .strict(DOUBLES, binary!(libm::atan2)),
    in_spark("atanh", 1..=1)
        .help("The inverse hyperbolic tangent.")
        .strict(DOUBLES, unary!(libm::atanh)),
    in_spark("cbrt", 1..=1)
        .help("The cube root.")
        .strict(DOUBLES, unary!(libm::cbrt)),
    in_both("cos", 1..=1)
        .help("The cosine.")
        .strict(DOUBLES, unary!(libm::cos)),
    in_both("cosh", 1..=1)
        .help("The hyperbolic cosine.")
        .strict(DOUBLES, unary!(libm::cosh)),
    in_both("cot", 1..=1)
        .help("The cotangent.")
        .strict(DOUBLES, unary!(|angle| 1.0 / libm::tan(angle))),
    in_spark("csc", 1..=1)
        .help("The cosecant.")
        .strict(DOUBLES, unary!(|angle| 1.0 / libm::sin(angle))),
    in_both("degrees", 1..=1)
        .help("Radians as degrees.")
        .strict(DOUBLES, unary!(f64::to_degrees)),
    in_both("e", 0..=0)
        .help("Euler's number.")
        .strict(DOUBLES, |_| Ok(Value::Float(E))),
    in_both("exp", 1..=1)
        .help("e to the power of the number.")
        .strict(DOUBLES, unary!(libm::exp)),
    in_spark("expm1", 1..=1)
        .help("`exp(x) - 1`.")
        .strict(DOUBLES, unary!(libm::expm1)),
    in_spark("factorial", 1..=1)
        .help("The factorial of 0 to 20, else NULL.")
        .strict(takes!(Int => BigInt), factorial)
        .nullable(),
    in_spark("hypot", 2..=2)
        .help("The length of the hypotenuse.")
        .strict(DOUBLES, binary!(libm::hypot)),
    in_both("ln", 1..=1)
        .help("The natural logarithm.")
        .strict(DOUBLES, log)
        .nullable(),
    in_both("log", 1..=2)
        .help("The logarithm, to a base given first or else to e.")
        .strict(DOUBLES, log)
        .nullable(),
    in_both("log10", 1..=1)
        .help("The logarithm to base 10.")
        .strict(DOUBLES, log10)
        .nullable(),
    in_spark("log1p", 1..=1)
        .help("`ln(1 + x)`.")
        .strict(DOUBLES, log1p)
        .nullable(),
    in_both("log2", 1..=1)
        .help("The logarithm to base 2.")
        .strict(DOUBLES, log2)
        .nullable(),
    in_both("mod", 2..=2)
        .help("The same as `%`.")
        .rewrite(modulo),
    in_spark("negative", 1..=1)
        .help("`-x`.")
        .rewrite(|dialect, mut args| typing::negate(dialect, args.remove(0))),
    in_both("pi", 0..=0)
        .help("π.")
        .strict(DOUBLES, |_| Ok(Value::Float(PI))),
    in_spark("pmod", 2..=2)
        .help("The remainder, made positive.")
        .strict(typed_as!(Remainder), positive_remainder)
        .nullable(),
    in_spark("positive", 1..=1)
        .help("`+x`.")
        .strict(same_number_or_interval, |call| Ok(call.arg(0).to_value())),
    in_spark("pow", 2..=2)
        .help("The same as `power`.")
        .strict(DOUBLES, binary!(power)),
    in_both("power", 2..=2)
        .help("The first number to the power of the second.")
        .strict(DOUBLES, binary!(power)),
    in_both("radians", 1..=1)
        .help("Degrees as radians.")
        .strict(DOUBLES, unary!(f64::to_radians)),
    in_spark("rint", 1..=1)
        .help("The nearest whole double, a half going to the even one.")
        .strict(DOUBLES, unary!(libm::rint)),
    in_spark("sec", 1..=1)
        .help("The secant.")
        .strict(DOUBLES, unary!(|angle| 1.0 / libm::cos(angle))),
    in_spark("sign", 1..=1)
        .help("-1, 0 or 1, as a double.")
        .strict(one_magnitude, sign),
    in_flink("sign", 1..=1)
        .help("-1, 0 or 1, in the number's own type.")
        .strict(same_number, sign),
    in_spark("signum", 1..=1)
        .help("The same as `sign`.")
        .strict(one_magnitude, sign),
    in_both("sin", 1..=1)
        .help("The sine.")
        .strict(DOUBLES, unary!(libm::sin)),
    in_both("sinh", 1..=1)
        .help("The hyperbolic sine.")
        .strict(DOUBLES, unary!(libm::sinh)),
    in_both("sqrt", 1..=1)
        .help("The square root.")
        .strict(DOUBLES, unary!(f64::sqrt)),
    in_both("tan", 1..=1)
        .help("The tangent.")
        .strict(DOUBLES, unary!(libm::tan)),
    in_both("tanh", 1..=1)
        .help("The hyperbolic tangent.")
        .strict(DOUBLES, unary!(libm::tanh)),
    in_spark("try_add", 2..=2)
        .help("`+`, or NULL on overflow.")
        .strict(typed_as!(Add), |call| try_operator(call, Add))
        .nullable(),
    in_spark("try_divide", 2..=2)
        .help("`/`, or NULL on overflow or by zero.")
        .strict(typed_as!(Divide), |call| try_operator(call, Divide))
        .nullable(),
    in_spark("try_mod", 2..=2)
        .help("`%`, or NULL by zero.")
        .strict(typed_as!(Remainder), |call| try_operator(call, Remainder))
        .nullable(),
    in_spark("try_multiply", 2..=2)
        .help("`*`, or NULL on overflow.")
        .strict(typed_as!(Multiply), |call| try_operator(call, Multiply))
        .nullable(),
    in_spark("try_subtract", 2..=2)
        .help("`-`, or NULL on overflow.")
        .strict(typed_as!(Subtract), |call| try_operator(call, Subtract))
        .nullable(),
    in_spark("width_bucket", 4..=4)
        .help("Which of n equal buckets between two bounds holds it.")
        .strict(three_magnitudes_and_count, width_bucket)
        .nullable(),
];

/// The result has the first argument's numeric type. Any further argument is an INT.
pub fn same_number(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let number = typing::numeric(dialect, "", args[0].clone()).ok()?;
    fixed(args, &[number.data_type, DataType::Int], number.data_type)
}

/// Like [`same_number`], but Spark also takes an interval.
fn same_number_or_interval(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let given = args[0].data_type;
    if given.is_interval() && dialect.is_spark() {
        uncast(args, given)
    } else {
        same_number(dialect, args)
    }
}

fn one_magnitude(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    uncast(as_magnitudes(dialect, args)?, DataType::Double)
}

fn three_magnitudes_and_count(dialect: Dialect, mut args: Vec<Expr>) -> Option<TypedCall> {
    let count = fixed(args.split_off(3), &[DataType::BigInt], DataType::BigInt)?;
    let mut args = as_magnitudes(dialect, args)?;
    args.extend(count.args);
    uncast(args, DataType::BigInt)
}

/// Casts the arguments to what [`magnitude`] reads: doubles, or else intervals of one kind.
fn as_magnitudes(dialect: Dialect, args: Vec<Expr>) -> Option<Vec<Expr>> {
    if args[0].data_type.is_interval() {
        return typing::unify(dialect, "", args).ok();
    }
    Some(DOUBLES(dialect, args)?.args)
}

/// A double, or the length of an interval.
fn magnitude(call: &Invocation<'_>, position: usize) -> f64 {
    match call.arg(position) {
        Cell::Int(length) => length as f64,
        number => number.float(),
    }
}

fn operands_of(dialect: Dialect, operator: Arithmetic, mut args: Vec<Expr>) -> Option<TypedCall> {
    let typed = typing::arithmetic(dialect, operator, args.remove(0), args.remove(0)).ok()?;
    uncast(typed.args, typed.data_type)
}

/// `+x` changes nothing, but still has to be given a number or an interval.
fn unary_plus(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    let operand = args.remove(0);
    if operand.data_type.is_interval() {
        Ok(operand)
    } else {
        typing::numeric(dialect, "`+`", operand)
    }
}

fn modulo(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    typing::arithmetic(dialect, Remainder, args.remove(0), args.remove(0))
}

/// Applies `operator` as ANSI mode does, and returns NULL where that fails.
fn try_operator(call: &Invocation<'_>, operator: Arithmetic) -> Result<Value> {
    let dialect = call.dialect.with_ansi();
    match arithmetic::scalar(
        dialect,
        operator,
        call.operand(0),
        call.operand(1),
        call.result,
    ) {
        Ok(value) => Ok(value.to_value()),
        // Spark has an answer here, so a NULL would be a wrong result.
        Err(error) if error.class == Class::WeirUnsupported => Err(error),
        Err(_) => Ok(Value::Null),
    }
}

/// `-7 % 3` is -1, and `pmod(-7, 3)` adds the divisor to that to make 2.
fn positive_remainder(call: &Invocation<'_>) -> Result<Value> {
    let is_negative = |number: Cell<'_>| match number {
        Cell::Float(value) => value < 0.0,
        exact => exact.unscaled() < 0,
    };
    let Invocation {
        dialect, result, ..
    } = *call;
    let divisor = call.operand(1);
    let remainder = arithmetic::scalar(dialect, Remainder, call.operand(0), divisor, result)?;
    if !is_negative(remainder) || is_negative(divisor.cell) {
        return Ok(remainder.to_value());
    }
    let remainder = Operand::new(remainder, result);
    let sum = arithmetic::scalar(dialect, Add, remainder, divisor, result)?;
    Ok(match sum {
        // The sum can round up to the divisor itself.
        Cell::Float(sum) => Value::Float(libm::fmod(sum, call.float(1))),
        exact => exact.to_value(),
    })
}

fn abs(call: &Invocation<'_>) -> Result<Value> {
    Ok(match call.arg(0) {
        // The least integer overflows here.
        negative @ Cell::Int(..0) => {
            arithmetic::negate_value(call.dialect, negative, call.result)?.to_value()
        }
        Cell::Float(value) => Value::Float(value.abs()),
        Cell::Decimal(value) => Value::Decimal(value.abs()),
        positive => positive.to_value(),
    })
}

fn sign(call: &Invocation<'_>) -> Result<Value> {
    Ok(match (call.arg(0), call.result) {
        // A type such as DECIMAL(2, 2) has no room for a 1.
        (Cell::Decimal(digits), DataType::Decimal(result)) => {
            let sign = result.fit(digits.signum().into(), 0);
            sign.map_or(Value::Null, Value::Decimal)
        }
        (Cell::Int(whole), result) if result.is_integer() => Value::Int(whole.signum()),
        _ => {
            // Rust's `signum` of a zero is 1 or -1.
            let value = magnitude(call, 0);
            Value::Float(if value == 0.0 { value } else { value.signum() })
        }
    })
}

/// Java departs from C for a base of 1 or -1, where an exponent that is not finite makes NaN.
fn power(base: f64, exponent: f64) -> f64 {
    if base.abs() == 1.0 && !exponent.is_finite() {
        f64::NAN
    } else {
        libm::pow(base, exponent)
    }
}

/// `log(x)` is to the base e, and `log(base, x)` to any other.
fn log(call: &Invocation<'_>) -> Result<Value> {
    let of_first = libm::log(call.float(0));
    let logarithm = match call.optional(1) {
        Some(number) => libm::log(number.float()) / of_first,
        None => of_first,
    };
    defined_above(call, 0.0, logarithm)
}

fn log2(call: &Invocation<'_>) -> Result<Value> {
    defined_above(call, 0.0, libm::log(call.float(0)) / LN_2)
}

fn log10(call: &Invocation<'_>) -> Result<Value> {
    defined_above(call, 0.0, libm::log10(call.float(0)))
}

fn log1p(call: &Invocation<'_>) -> Result<Value> {
    defined_above(call, -1.0, libm::log1p(call.float(0)))
}

/// A logarithm as a result. If an argument is at or below `pole`, Spark returns NULL, and Flink
/// whatever the formula came to.
fn defined_above(call: &Invocation<'_>, pole: f64, logarithm: f64) -> Result<Value> {
    if call.dialect.is_spark() && call.cells().any(|arg| arg.float() <= pole) {
        return Ok(Value::Null);
    }
    Ok(Value::Float(logarithm))
}

/// 21! does not fit a BIGINT.
fn factorial(call: &Invocation<'_>) -> Result<Value> {
    Ok(match call.int(0) {
        last @ 0..=20 => Value::Int((1..=last).product()),
        _ => Value::Null,
    })
}

/// Cuts the range between two bounds into equal buckets, numbered from 1. Bucket 0 is for values
/// before the range, and the bucket after the last for values beyond it.
fn width_bucket(call: &Invocation<'_>) -> Result<Value> {
    // Without ANSI mode, one string beside an interval has made strings of all three.
    if call.type_of(0) == DataType::String {
        let message = "`width_bucket` of an interval needs intervals for its bounds.";
        return Err(Class::DatatypeMismatch.error(message));
    }
    let mut value = magnitude(call, 0);
    let mut start = magnitude(call, 1);
    let mut end = magnitude(call, 2);
    let buckets = call.int(3);
    let is_range = start != end && start.is_finite() && end.is_finite();
    if !is_range || value.is_nan() || !(1..i64::MAX).contains(&buckets) {
        return Ok(Value::Null);
    }
    // Falling bounds are rising ones in a mirror.
    if start > end {
        value = -value;
        start = -start;
        end = -end;
    }
    let bucket = if value < start {
        0
    } else if value >= end {
        buckets + 1
    } else {
        let buckets_before = buckets as f64 * (value - start) / (end - start);
        (buckets_before as i64).saturating_add(1)
    };
    Ok(Value::Int(bucket))
}
