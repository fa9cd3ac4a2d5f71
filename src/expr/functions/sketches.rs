//! Reading the sketches that `count_min` and `hyperloglog` give. Neither Spark nor Flink has these
//! functions.
//!
//! A sketch hashes each value as text, and does not remember the value's type. So values that SQL
//! calls equal, such as the INT 2, the DOUBLE 2.0 and the DECIMAL 2.00, have to be spelt alike.
//! Otherwise a count-min could answer too low.

use super::Body::Strict;
use super::call::Arguments;
use super::{Function, Typed};
use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Dialect, Value, datetime, decimal};
use crate::expr::aggregate::Sketch;
use crate::expr::{Expr, ExprOp};

pub static FUNCTIONS: &[Function] = &[
    Function::new(
        "sketch_estimate",
        1..=2,
        "Weir's own: the distinct values of a HyperLogLog, or how often a count-min has seen a \
         value.",
        Strict(of_sketch_and_item, estimate),
    ),
    Function::new(
        "sketch_bound",
        1..=1,
        "Weir's own: a HyperLogLog's standard error, or what a count-min's estimate is rarely \
         over by.",
        Strict(takes!(String => Double), |call| {
            read(call).map(|(sketch, cells)| Value::Float(sketch.bound(&cells)))
        }),
    ),
];

static ITEM: Function = Function::new(
    "sketch_item",
    1..=1,
    "",
    Strict(
        |_, _| None,
        |call| {
            Ok(Value::Text(
                spelling(call.dialect, call.arg(0), call.type_of(0)).into(),
            ))
        },
    ),
);

/// The text by which a sketch knows `value`.
pub fn sketch_item(value: Expr) -> Expr {
    match value.data_type {
        plain if plain.is_integer() || matches!(plain, DataType::String | DataType::Null) => {
            value.cast(DataType::String)
        }
        _ => Expr::new(ExprOp::Function(&ITEM), vec![value], DataType::String),
    }
}

/// Numbers and times are spelt without the zeros that only their type adds.
fn spelling(dialect: Dialect, value: Cell<'_>, data_type: DataType) -> String {
    let timestamp = |reading: i64| {
        datetime::format_timestamp(reading, 0)
            .trim_end_matches(" 00:00:00")
            .to_owned()
    };
    match (value, data_type) {
        (Cell::Float(number), DataType::Float) if number.fract() != 0.0 => {
            (number as f32).to_string()
        }
        (Cell::Float(number), _) if number.abs() < i64::MAX as f64 && number.fract() == 0.0 => {
            (number as i64).to_string()
        }
        (Cell::Float(number), _) => number.to_string(),
        (Cell::Decimal(digits), DataType::Decimal(of)) if of.scale > 0 => {
            decimal::format(digits, of.scale)
                .trim_end_matches('0')
                .trim_end_matches('.')
                .to_owned()
        }
        (Cell::Int(reading), DataType::Timestamp(_)) => timestamp(reading),
        (Cell::Int(instant), DataType::Instant(_)) => {
            let reading = dialect.zone.reading(instant);
            let is_repeated_reading = dialect.zone.instant(reading) != instant;
            timestamp(reading) + if is_repeated_reading { " again" } else { "" }
        }
        (Cell::Int(time), DataType::Time(_)) => timestamp(time),
        (Cell::Int(length), DataType::Interval(_)) => length.to_string(),
        (Cell::Text(bytes), _) => bytes.to_owned(),
        _ => dialect.print(value, data_type).unwrap_or_default(),
    }
}

/// How a sketch may have spelt a value that equals `probe`, whatever that value's type was.
fn spellings_of_equals(dialect: Dialect, probe: Cell<'_>, data_type: DataType) -> Vec<String> {
    let mut spellings = vec![spelling(dialect, probe, data_type)];
    match probe {
        // A FLOAT and the DOUBLE that it widens to have different shortest digits.
        Cell::Float(number) if f64::from(number as f32) == number => {
            spellings.extend(
                [DataType::Float, DataType::Double].map(|width| spelling(dialect, probe, width)),
            );
        }
        Cell::Text(text) => {
            for other in [DataType::Double, DataType::Timestamp(6), DataType::Boolean] {
                spellings.extend(
                    dialect
                        .read(text, other)
                        .map(|value| spelling(dialect, value.cell(), other)),
                );
            }
        }
        _ => {}
    }
    // The sketch may also have counted the value as text.
    spellings.extend(dialect.print(probe, data_type));
    spellings
}

fn of_sketch_and_item(_: Dialect, mut args: Vec<Expr>) -> Typed {
    let is_text = matches!(args[0].data_type, DataType::String | DataType::Null);
    args[0] = args[0].clone().cast(DataType::String);
    is_text.then_some((args, DataType::BigInt))
}

fn read(call: &Arguments<'_>) -> Result<(Sketch, Vec<i64>)> {
    let message = "This is no sketch. `count_min`, `count_min_within` and `hyperloglog` give one.";
    Sketch::from_text(call.text(0)).ok_or_else(|| Class::InvalidParameterValue.error(message))
}

fn estimate(call: &Arguments<'_>) -> Result<Value> {
    let (sketch, cells) = read(call)?;
    let problem = match (sketch, call.optional(1)) {
        (Sketch::CountMin { .. }, Some(item)) => {
            let spellings = spellings_of_equals(call.dialect, item, call.type_of(1));
            let estimates = spellings
                .iter()
                .map(|spelling| sketch.estimate(&cells, spelling));
            return Ok(Value::Int(estimates.max().unwrap_or(0)));
        }
        (Sketch::HyperLogLog { .. }, None) => return Ok(Value::Int(sketch.estimate(&cells, ""))),
        (Sketch::CountMin { .. }, None) => {
            "A count-min is asked about one value: `sketch_estimate(sketch, value)`."
        }
        (Sketch::HyperLogLog { .. }, Some(_)) => {
            "A HyperLogLog knows nothing of single values: `sketch_estimate(sketch)`."
        }
    };
    Err(Class::InvalidParameterValue.error(problem))
}
