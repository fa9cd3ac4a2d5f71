//! Rounding to a number of places, which may be negative: `round(1250, -2)` is 1300.
//!
//! The result has the type of the number, except that a decimal's type loses the places that were
//! rounded away. That is why Spark insists on a constant number of places. The counterpart is
//! Spark's `RoundBase`, and the rounding itself is in `digits.rs`.

use ethnum::I256;

use super::constants::constant;
use super::definition::{Function, in_both, in_flink, in_spark};
use super::digits::{Rounding, ScaledDigits, spark_decimal_type};
use super::invocation::Invocation;
use super::maths::same_number;
use super::signature::{TypedCall, uncast};
use crate::base::error::{Class, Result};
use crate::data::decimal::{DecimalType, MAX_PRECISION};
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::{Expr, arithmetic};

pub static FUNCTIONS: &[Function] = &[
    in_spark("bround", 1..=2)
        .help("Rounds a half to the even neighbour, to a constant number of places.")
        .strict(number_and_places, |call| round(call, Rounding::HalfEven)),
    in_both("ceil", 1..=2)
        .help("Rounds up; in Spark also to a constant number of places.")
        .strict(ceil_or_floor_types, ceil),
    in_both("ceiling", 1..=2)
        .help("The same as `ceil`.")
        .strict(ceil_or_floor_types, ceil),
    in_both("floor", 1..=2)
        .help("Rounds down; in Spark also to a constant number of places.")
        .strict(ceil_or_floor_types, floor),
    in_both("round", 1..=2)
        .help("Rounds half up, to a number of places, which in Spark is constant.")
        .strict(number_and_places, |call| round(call, Rounding::HalfUp))
        .nullable(),
    in_flink("truncate", 1..=2)
        .help("Cuts towards zero, to a number of places.")
        .strict(number_and_places, |call| round(call, Rounding::TowardZero))
        .nullable(),
];

/// No decimal has more places than this.
const PLACES_MAX: i64 = MAX_PRECISION as i64;
/// No BIGINT has more digits than this.
const BIGINT_DIGITS: i64 = 19;

fn number_and_places(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let mut call = same_number(dialect, args)?;
    let places = match call.args.get(1) {
        None => 0,
        Some(places) => match constant(dialect, places) {
            Some(Value::Int(places)) => places.clamp(-PLACES_MAX, PLACES_MAX),
            Some(_) => 0,
            None if dialect.is_spark() => return None,
            // If the places vary from row to row, Flink's type keeps them all.
            None => PLACES_MAX,
        },
    };
    if let DataType::Decimal(input) = call.result {
        call.result = DataType::Decimal(rounded_type(dialect, input, places));
    }
    Some(call)
}

fn rounded_type(dialect: Dialect, input: DecimalType, places: i64) -> DecimalType {
    let scale = places.clamp(0, input.scale.into()) as u8;
    // Rounding up can carry into a new digit, as from 9.9 to 10. Spark always allows for that.
    let may_carry = dialect.is_spark() || scale < input.scale;
    let mut whole_digits = input.whole_digits() + u8::from(may_carry);
    // Spark also leaves room for the power of ten that is rounded to.
    if dialect.is_spark() {
        whole_digits = whole_digits.max((1 - places).max(0) as u8);
    }
    DecimalType::bounded(whole_digits + scale, scale)
}

fn ceil_or_floor_types(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let TypedCall {
        mut args,
        result: number,
    } = same_number(dialect, args)?;
    // Only Spark takes a number of places, and it then works on a decimal.
    if args.len() == 2 {
        if !dialect.is_spark() {
            return None;
        }
        args[0] = args[0]
            .clone()
            .cast(DataType::Decimal(spark_decimal_type(number)));
        return number_and_places(dialect, args);
    }
    let whole = |precision: u8| DataType::Decimal(DecimalType::bounded(precision, 0));
    let result = match number {
        DataType::Decimal(input) if input.scale > 0 && dialect.is_spark() => {
            whole(input.whole_digits() + 1)
        }
        DataType::Decimal(input) => whole(input.precision),
        _ if dialect.is_spark() => DataType::BigInt,
        _ => number,
    };
    uncast(args, result)
}

fn ceil(call: &Invocation<'_>) -> Result<Value> {
    match call.arg(0) {
        Cell::Float(value) => whole_float_result(call, value.ceil()),
        _ => round(call, Rounding::Ceiling),
    }
}

fn floor(call: &Invocation<'_>) -> Result<Value> {
    match call.arg(0) {
        Cell::Float(value) => whole_float_result(call, value.floor()),
        _ => round(call, Rounding::Floor),
    }
}

/// The ceiling or floor of a float, which is a BIGINT in Spark and stays a float in Flink.
fn whole_float_result(call: &Invocation<'_>, whole: f64) -> Result<Value> {
    let fits = whole.is_nan() || (i64::MIN as f64..i64::MAX as f64).contains(&whole);
    if !fits && call.dialect.fails_on_overflow() {
        let message = format!("Rounding gives {whole:e}, which does not fit a BIGINT.");
        return Err(Class::ArithmeticOverflow.error(message));
    }
    Ok(if call.result.is_floating() {
        Value::Float(whole)
    } else {
        Value::Int(whole as i64)
    })
}

/// Rounds the first argument to as many places as the second says, or to a whole number.
fn round(call: &Invocation<'_>, rounding: Rounding) -> Result<Value> {
    let places = call.optional_int(1).unwrap_or(0);
    match (call.arg(0), call.type_of(0), call.result) {
        (Cell::Decimal(digits), DataType::Decimal(from), DataType::Decimal(to)) => {
            let rounded = ScaledDigits::new(digits, from.scale).rounded(places, rounding);
            // A scale of -100 already overflows every decimal but zero.
            let fitted = to.fit(I256::new(rounded.digits), rounded.scale.max(-100) as i32);
            Ok(arithmetic::decimal_or_overflow(call.dialect, fitted, to)?.to_value())
        }
        (Cell::Float(value), ..) if !value.is_finite() => Ok(Value::Float(value)),
        (Cell::Float(value), from, _) => {
            // Spark widens a FLOAT first.
            let printed_as = if call.dialect.is_spark() {
                DataType::Double
            } else {
                from
            };
            let rounded = ScaledDigits::printed(value, printed_as).rounded(places, rounding);
            let text = format!("{}e{}", rounded.digits, -rounded.scale);
            Ok(Value::Float(from.narrow(text.parse().unwrap_or(value))))
        }
        (whole, ..) => {
            let rounded = ScaledDigits::new(whole.unscaled(), 0).rounded(places, rounding);
            integer_result(call, rounded)
        }
    }
}

/// Puts back, as zeros, the digits that were rounded off an integer.
fn integer_result(call: &Invocation<'_>, rounded: ScaledDigits) -> Result<Value> {
    // Rounding away more digits than a BIGINT has leaves zero, whatever it is multiplied by.
    let zeros = (-rounded.scale).min(BIGINT_DIGITS);
    let exact = rounded.digits * 10_i128.pow(zeros as u32);
    let wrapped = call.result.wrap(exact as i64);
    if exact != i128::from(wrapped) && call.dialect.fails_on_overflow() {
        let message = format!("Rounding gives {exact}, which does not fit.");
        return Err(Class::ArithmeticOverflow.error(message));
    }
    Ok(Value::Int(wrapped))
}
