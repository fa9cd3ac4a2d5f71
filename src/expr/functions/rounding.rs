//! Rounding to a number of places, which may be negative.

use ethnum::I256;

use super::Body::{self, Strict};
use super::call::Arguments;
use super::maths::same_number;
use super::{Function, Typed, constant};
use crate::base::error::{Class, Result};
use crate::data::decimal::{DecimalType, divide_half_up, power_of_ten};
use crate::data::{Cell, DataType, Dialect, Value, java_float};
use crate::expr::{Expr, arithmetic};

const CEILING: Body = Strict(directed, |call| to_whole_or_places(call, Rounding::Up));
const FLOOR: Body = Strict(directed, |call| to_whole_or_places(call, Rounding::Down));
const HALF_EVEN: Body = Strict(rounded, |call| to_places(call, Rounding::HalfEven));
const HALF_UP: Body = Strict(rounded, |call| to_places(call, Rounding::HalfUp));
const CUT: Body = Strict(rounded, |call| to_places(call, Rounding::TowardZero));

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "bround",
        1..=2,
        "Rounds a half to the even neighbour, to a constant number of places.",
        HALF_EVEN,
    ),
    Function::new(
        "ceil",
        1..=2,
        "Rounds up; in Spark also to a constant number of places.",
        CEILING,
    ),
    Function::new("ceiling", 1..=2, "The same as `ceil`.", CEILING),
    Function::new(
        "floor",
        1..=2,
        "Rounds down; in Spark also to a constant number of places.",
        FLOOR,
    ),
    Function::new(
        "round",
        1..=2,
        "Rounds half up, to a number of places, which in Spark is constant.",
        HALF_UP,
    )
    .making_nulls(),
    Function::flink(
        "truncate",
        1..=2,
        "Cuts towards zero, to a number of places.",
        CUT,
    )
    .making_nulls(),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    HalfUp,
    HalfEven,
    Up,
    Down,
    TowardZero,
}

impl Rounding {
    /// Drops the last `count` digits of a number that has at most 39.
    pub fn drop_digits(self, digits: i128, count: i64) -> i128 {
        let step = power_of_ten(count.clamp(0, 40) as u32).expect("41 digits fit 256 bits");
        let digits = I256::new(digits);
        let is_half = (digits % step).abs() * 2 == step;
        let rounded = match self {
            Rounding::Up => -(-digits).div_euclid(step),
            Rounding::Down => digits.div_euclid(step),
            Rounding::TowardZero => digits / step,
            Rounding::HalfEven if is_half && (digits / step) % 2 == 0 => digits / step,
            Rounding::HalfUp | Rounding::HalfEven => divide_half_up(digits, step),
        };
        rounded.as_i128()
    }
}

/// The digits that a finite float prints as, and how many of them stand after the point.
pub fn printed_digits(value: f64, data_type: DataType) -> (i128, i64) {
    let printed = java_float::to_string(value, data_type);
    let (mantissa, exponent) = printed.split_once('E').unwrap_or((&printed, "0"));
    let mantissa = mantissa.trim_end_matches('0');
    let places = mantissa
        .split_once('.')
        .map_or(0, |(_, fraction)| fraction.len() as i64);
    let whole = |digits: &str| {
        digits
            .parse::<i128>()
            .expect("a float prints about 20 digits at most")
    };
    (
        whole(&mantissa.replace('.', "")),
        places - whole(exponent) as i64,
    )
}

/// The decimal type that Spark casts a value to, for a function that wants any decimal.
pub fn exact_type(data_type: DataType) -> DecimalType {
    match data_type {
        DataType::BigInt => DecimalType {
            precision: 20,
            scale: 0,
        },
        DataType::Float => DecimalType {
            precision: 14,
            scale: 7,
        },
        DataType::Double => DecimalType {
            precision: 30,
            scale: 15,
        },
        _ => data_type.as_decimal().unwrap_or(DecimalType {
            precision: 38,
            scale: 18,
        }),
    }
}

fn directed(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let (mut args, number) = same_number(dialect, args)?;
    if args.len() == 2 && !dialect.is_spark() {
        return None;
    } else if args.len() == 2 {
        args[0] = args[0].clone().cast(DataType::Decimal(exact_type(number)));
        return rounded(dialect, args);
    }
    let result = match number {
        DataType::Decimal(d) if d.scale > 0 && dialect.is_spark() => {
            DecimalType::bounded(d.whole_digits() + 1, 0)
        }
        DataType::Decimal(d) => DecimalType::bounded(d.precision, 0),
        _ => {
            return Some((
                args,
                if dialect.is_spark() {
                    DataType::BigInt
                } else {
                    number
                },
            ));
        }
    };
    Some((args, DataType::Decimal(result)))
}

fn rounded(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let (args, number) = same_number(dialect, args)?;
    let places = match args.get(1).map(|places| constant(dialect, places)) {
        Some(Some(Value::Int(places))) => places.clamp(-38, 38),
        Some(None) if dialect.is_spark() => return None,
        Some(None) => 38,
        _ => 0,
    };
    let DataType::Decimal(d) = number else {
        return Some((args, number));
    };
    let scale = places.clamp(0, d.scale.into()) as u8;
    // Rounding up can carry into a new digit.
    let carry = u8::from(dialect.is_spark() || scale < d.scale);
    let whole_digits = (d.whole_digits() + carry).max(if dialect.is_spark() {
        (1 - places).max(0) as u8
    } else {
        0
    });
    Some((
        args,
        DataType::Decimal(DecimalType::bounded(whole_digits + scale, scale)),
    ))
}

fn to_whole_or_places(call: &Arguments<'_>, rounding: Rounding) -> Result<Value> {
    let Cell::Float(value) = call.arg(0) else {
        return to_places(call, rounding);
    };
    let whole = if rounding == Rounding::Up {
        value.ceil()
    } else {
        value.floor()
    };
    if call.dialect.fails_on_overflow()
        && !whole.is_nan()
        && !(i64::MIN as f64..i64::MAX as f64).contains(&whole)
    {
        return Err(Class::ArithmeticOverflow.error(format!(
            "Rounding gives {whole:e}, which does not fit a BIGINT."
        )));
    }
    Ok(if call.result.is_floating() {
        Value::Float(whole)
    } else {
        Value::Int(whole as i64)
    })
}

fn to_places(call: &Arguments<'_>, rounding: Rounding) -> Result<Value> {
    let places = call.optional_int(1).unwrap_or(0);
    let round = |digits: i128, scale: i64| {
        (
            rounding.drop_digits(digits, scale - places),
            scale.min(places),
        )
    };
    Ok(match (call.arg(0), call.type_of(0), call.result) {
        (Cell::Decimal(value), DataType::Decimal(from), DataType::Decimal(to)) => {
            let (digits, scale) = round(value, from.scale.into());
            let fitted = to.fit(I256::new(digits), scale.max(-100) as i32);
            arithmetic::decimal_or_overflow(call.dialect, fitted, to)?.to_value()
        }
        (Cell::Float(value), ..) if !value.is_finite() => Value::Float(value),
        // Both engines round the digits that the double prints as, so 2.675 goes up although it is
        // stored below.
        (Cell::Float(value), from, _) => {
            // Spark widens a FLOAT first.
            let (digits, scale) = printed_digits(
                value,
                if call.dialect.is_spark() {
                    DataType::Double
                } else {
                    from
                },
            );
            let (digits, scale) = round(digits, scale);
            Value::Float(from.narrow(format!("{digits}e{}", -scale).parse().unwrap_or(value)))
        }
        (whole, ..) => {
            // A BIGINT has 19 digits, so rounding away more than that leaves zero.
            let (digits, scale) = round(whole.unscaled(), 0);
            let rounded = digits * 10_i128.pow((-scale).min(19) as u32);
            let wrapped = call.result.wrap(rounded as i64);
            if rounded != i128::from(wrapped) && call.dialect.fails_on_overflow() {
                return Err(Class::ArithmeticOverflow
                    .error(format!("Rounding gives {rounded}, which does not fit.")));
            }
            Value::Int(wrapped)
        }
    })
}
