//! Functions of numbers. Transcendental ones come from `libm`, which gives the same bits on every
//! platform.

use std::f64::consts::{E, LN_2, PI};

use super::Body::{self, Rewrite, Strict};
use super::call::Arguments;
use super::{Function, Typed, fixed};
use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::{Arithmetic, Expr, arithmetic, typing};

/// A function from doubles to a double.
macro_rules! real {
    ($function:expr) => {
        Strict(takes!(Double => Double), |call| Ok(Value::Float($function(call.float(0)))))
    };
    ($function:expr, 2) => {
        Strict(takes!(Double => Double), |call| Ok(Value::Float($function(call.float(0), call.float(1)))))
    };
}

/// A logarithm, which in Spark is NULL at `$pole` and below.
macro_rules! logarithm {
    ($function:expr, $pole:literal) => {
        Strict(takes!(Double => Double), |call| Ok(above(call, $pole, $function(call.float(0)))))
    };
}

/// An operator that gives NULL where it would fail.
macro_rules! attempt {
    ($operator:ident) => {
        Strict(
            |dialect, args| operands(dialect, Arithmetic::$operator, args),
            |call| {
                let strict = Arguments {
                    dialect: call.dialect.strict(),
                    ..*call
                };
                match apply(&strict, Arithmetic::$operator) {
                    Err(error) if error.class == Class::WeirUnsupported => Err(error),
                    outcome => Ok(outcome.map_or(Value::Null, Cell::to_value)),
                }
            },
        )
    };
}

const PMOD: Body = Strict(
    |dialect, args| operands(dialect, Arithmetic::Remainder, args),
    positive_remainder,
);
const BUCKET: Body = Strict(
    |dialect, args| magnitudes(dialect, args, 3, DataType::BigInt),
    bucket,
);
const SIGN: Body = Strict(
    |dialect, args| magnitudes(dialect, args, 1, DataType::Double),
    sign,
);
const LOG: Body = Strict(takes!(Double => Double), logarithm_to_base);
const FACTORIAL: Body = Strict(takes!(Int => BigInt), factorial);

pub static FUNCTIONS: &[Function] = &[
    Function::flink("+", 1..=1, "Written `+x`.", Rewrite(unchanged)),
    Function::new(
        "abs",
        1..=1,
        "The number without its sign.",
        Strict(same_signed, absolute),
    ),
    Function::new("acos", 1..=1, "The inverse cosine.", real!(libm::acos)),
    Function::spark(
        "acosh",
        1..=1,
        "The inverse hyperbolic cosine.",
        real!(libm::acosh),
    ),
    Function::new("asin", 1..=1, "The inverse sine.", real!(libm::asin)),
    Function::spark(
        "asinh",
        1..=1,
        "The inverse hyperbolic sine.",
        real!(libm::asinh),
    ),
    Function::new("atan", 1..=1, "The inverse tangent.", real!(libm::atan)),
    Function::new(
        "atan2",
        2..=2,
        "The angle of the point at y, then x.",
        real!(libm::atan2, 2),
    ),
    Function::spark(
        "atanh",
        1..=1,
        "The inverse hyperbolic tangent.",
        real!(libm::atanh),
    ),
    Function::spark("cbrt", 1..=1, "The cube root.", real!(libm::cbrt)),
    Function::new("cos", 1..=1, "The cosine.", real!(libm::cos)),
    Function::new("cosh", 1..=1, "The hyperbolic cosine.", real!(libm::cosh)),
    Function::new(
        "cot",
        1..=1,
        "The cotangent.",
        real!(|angle| 1.0 / libm::tan(angle)),
    ),
    Function::spark(
        "csc",
        1..=1,
        "The cosecant.",
        real!(|angle| 1.0 / libm::sin(angle)),
    ),
    Function::new(
        "degrees",
        1..=1,
        "Radians as degrees.",
        real!(f64::to_degrees),
    ),
    Function::new(
        "e",
        0..=0,
        "Euler's number.",
        Strict(takes!(Double => Double), |_| Ok(Value::Float(E))),
    ),
    Function::new(
        "exp",
        1..=1,
        "e to the power of the number.",
        real!(libm::exp),
    ),
    Function::spark("expm1", 1..=1, "`exp(x) - 1`.", real!(libm::expm1)),
    Function::spark(
        "factorial",
        1..=1,
        "The factorial of 0 to 20, else NULL.",
        FACTORIAL,
    )
    .making_nulls(),
    Function::spark(
        "hypot",
        2..=2,
        "The length of the hypotenuse.",
        real!(libm::hypot, 2),
    ),
    Function::new(
        "ln",
        1..=1,
        "The natural logarithm.",
        logarithm!(libm::log, 0.0),
    )
    .making_nulls(),
    Function::new(
        "log",
        1..=2,
        "The logarithm, to a base given first or else to e.",
        LOG,
    )
    .making_nulls(),
    Function::new(
        "log10",
        1..=1,
        "The logarithm to base 10.",
        logarithm!(libm::log10, 0.0),
    )
    .making_nulls(),
    Function::spark(
        "log1p",
        1..=1,
        "`ln(1 + x)`.",
        logarithm!(libm::log1p, -1.0),
    )
    .making_nulls(),
    Function::new(
        "log2",
        1..=1,
        "The logarithm to base 2.",
        logarithm!(|x| libm::log(x) / LN_2, 0.0),
    )
    .making_nulls(),
    Function::new("mod", 2..=2, "The same as `%`.", Rewrite(remainder)),
    Function::spark(
        "negative",
        1..=1,
        "`-x`.",
        Rewrite(|dialect, mut args| typing::negate(dialect, args.remove(0))),
    ),
    Function::new(
        "pi",
        0..=0,
        "π.",
        Strict(takes!(Double => Double), |_| Ok(Value::Float(PI))),
    ),
    Function::spark("pmod", 2..=2, "The remainder, made positive.", PMOD).making_nulls(),
    Function::spark(
        "positive",
        1..=1,
        "`+x`.",
        Strict(same_signed, |call| Ok(call.arg(0).to_value())),
    ),
    Function::spark("pow", 2..=2, "The same as `power`.", real!(power, 2)),
    Function::new(
        "power",
        2..=2,
        "The first number to the power of the second.",
        real!(power, 2),
    ),
    Function::new(
        "radians",
        1..=1,
        "Degrees as radians.",
        real!(f64::to_radians),
    ),
    Function::spark(
        "rint",
        1..=1,
        "The nearest whole double, a half going to the even one.",
        real!(libm::rint),
    ),
    Function::spark(
        "sec",
        1..=1,
        "The secant.",
        real!(|angle| 1.0 / libm::cos(angle)),
    ),
    Function::spark("sign", 1..=1, "-1, 0 or 1, as a double.", SIGN),
    Function::flink(
        "sign",
        1..=1,
        "-1, 0 or 1, in the number's own type.",
        Strict(same_number, sign),
    ),
    Function::spark("signum", 1..=1, "The same as `sign`.", SIGN),
    Function::new("sin", 1..=1, "The sine.", real!(libm::sin)),
    Function::new("sinh", 1..=1, "The hyperbolic sine.", real!(libm::sinh)),
    Function::new("sqrt", 1..=1, "The square root.", real!(f64::sqrt)),
    Function::new("tan", 1..=1, "The tangent.", real!(libm::tan)),
    Function::new("tanh", 1..=1, "The hyperbolic tangent.", real!(libm::tanh)),
    Function::spark("try_add", 2..=2, "`+`, or NULL on overflow.", attempt!(Add)).making_nulls(),
    Function::spark(
        "try_divide",
        2..=2,
        "`/`, or NULL on overflow or by zero.",
        attempt!(Divide),
    )
    .making_nulls(),
    Function::spark(
        "try_mod",
        2..=2,
        "`%`, or NULL by zero.",
        attempt!(Remainder),
    )
    .making_nulls(),
    Function::spark(
        "try_multiply",
        2..=2,
        "`*`, or NULL on overflow.",
        attempt!(Multiply),
    )
    .making_nulls(),
    Function::spark(
        "try_subtract",
        2..=2,
        "`-`, or NULL on overflow.",
        attempt!(Subtract),
    )
    .making_nulls(),
    Function::spark(
        "width_bucket",
        4..=4,
        "Which of n equal buckets between two bounds holds it.",
        BUCKET,
    )
    .making_nulls(),
];

/// The result has the first argument's numeric type. Any further argument is an INT.
pub fn same_number(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let number = typing::numeric(dialect, "", args[0].clone())
        .ok()?
        .data_type;
    fixed(args, &[number, DataType::Int], number)
}

/// A number or an interval, whose type the result keeps.
fn same_signed(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let given = args[0].data_type;
    if given.is_interval() && dialect.is_spark() {
        Some((args, given))
    } else {
        same_number(dialect, args)
    }
}

/// The first `count` arguments are doubles, or else intervals of one kind. Any further one is a
/// BIGINT.
fn magnitudes(dialect: Dialect, mut args: Vec<Expr>, count: usize, result: DataType) -> Typed {
    let rest = fixed(args.split_off(count), &[DataType::BigInt], result)?.0;
    let first = match args[0].data_type.is_interval() {
        true => typing::unify(dialect, "", args).ok()?,
        false => fixed(args, &[DataType::Double], result)?.0,
    };
    Some(([first, rest].concat(), result))
}

fn magnitude(call: &Arguments<'_>, position: usize) -> f64 {
    if let Cell::Int(length) = call.arg(position) {
        length as f64
    } else {
        call.float(position)
    }
}

fn operands(dialect: Dialect, operator: Arithmetic, mut args: Vec<Expr>) -> Typed {
    let typed = typing::arithmetic(dialect, operator, args.remove(0), args.remove(0)).ok()?;
    Some((typed.args, typed.data_type))
}

fn apply(call: &Arguments<'_>, operator: Arithmetic) -> Result<Cell<'static>> {
    let [left, right] = [0, 1].map(|position| (call.arg(position), call.type_of(position)));
    arithmetic::scalar(call.dialect, operator, left, right, call.result)
}

fn absolute(call: &Arguments<'_>) -> Result<Value> {
    Ok(match call.arg(0) {
        negative @ Cell::Int(..0) => {
            arithmetic::negated(call.dialect, negative, call.result)?.to_value()
        }
        Cell::Float(value) => Value::Float(value.abs()),
        Cell::Decimal(value) => Value::Decimal(value.abs()),
        positive => positive.to_value(),
    })
}

fn sign(call: &Arguments<'_>) -> Result<Value> {
    match (call.arg(0), call.result) {
        (Cell::Decimal(digits), DataType::Decimal(of)) => {
            return Ok(of
                .fit(digits.signum().into(), 0)
                .map_or(Value::Null, Value::Decimal));
        }
        (Cell::Int(whole), result) if result.is_integer() => return Ok(Value::Int(whole.signum())),
        _ => {}
    }
    let value = magnitude(call, 0);
    Ok(Value::Float(if value == 0.0 {
        value
    } else {
        value.signum()
    }))
}

/// Java departs from C for a base of 1 or -1, where an exponent that is not finite gives NaN.
fn power(base: f64, exponent: f64) -> f64 {
    if base.abs() == 1.0 && !exponent.is_finite() {
        f64::NAN
    } else {
        libm::pow(base, exponent)
    }
}

fn above(call: &Arguments<'_>, pole: f64, logarithm: f64) -> Value {
    let undefined =
        call.dialect.is_spark() && call.args.cells(call.row).any(|arg| arg.float() <= pole);
    if undefined {
        Value::Null
    } else {
        Value::Float(logarithm)
    }
}

fn logarithm_to_base(call: &Arguments<'_>) -> Result<Value> {
    let first = libm::log(call.float(0));
    Ok(above(
        call,
        0.0,
        call.optional(1)
            .map_or(first, |value| libm::log(value.float()) / first),
    ))
}

fn factorial(call: &Arguments<'_>) -> Result<Value> {
    Ok(if let last @ 0..=20 = call.int(0) {
        Value::Int((1..=last).product())
    } else {
        Value::Null
    })
}

fn unchanged(dialect: Dialect, mut args: Vec<Expr>) -> Result<Expr> {
    let operand = args.remove(0);
    if operand.data_type.is_interval() {
        Ok(operand)
    } else {
        typing::numeric(dialect, "`+`", operand)
    }
}

fn remainder(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    typing::arithmetic(
        dialect,
        Arithmetic::Remainder,
        args[0].clone(),
        args[1].clone(),
    )
}

fn positive_remainder(call: &Arguments<'_>) -> Result<Value> {
    let is_negative = |cell: Cell<'_>| {
        if let Cell::Float(value) = cell {
            value < 0.0
        } else {
            cell.unscaled() < 0
        }
    };
    let remainder = apply(call, Arithmetic::Remainder)?;
    if !is_negative(remainder) || is_negative(call.arg(1)) {
        return Ok(remainder.to_value());
    }
    let divisor = (call.arg(1), call.type_of(1));
    Ok(
        match arithmetic::scalar(
            call.dialect,
            Arithmetic::Add,
            (remainder, call.result),
            divisor,
            call.result,
        )? {
            // The sum can round up to the divisor itself.
            Cell::Float(sum) => Value::Float(libm::fmod(sum, call.float(1))),
            sum => sum.to_value(),
        },
    )
}

fn bucket(call: &Arguments<'_>) -> Result<Value> {
    let (value, first, last, buckets) = (
        magnitude(call, 0),
        magnitude(call, 1),
        magnitude(call, 2),
        call.int(3),
    );
    if !(1..i64::MAX).contains(&buckets)
        || value.is_nan()
        || first == last
        || !first.is_finite()
        || !last.is_finite()
    {
        return Ok(Value::Null);
    }
    // Falling bounds are rising ones in a mirror.
    let [value, first, last] =
        [value, first, last].map(|number| if first < last { number } else { -number });
    Ok(Value::Int(match value {
        _ if value < first => 0,
        _ if value >= last => buckets + 1,
        _ => ((buckets as f64 * (value - first) / (last - first)) as i64).saturating_add(1),
    }))
}
