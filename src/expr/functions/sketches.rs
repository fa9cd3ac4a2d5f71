//! Reading the sketches that the aggregates `count_min` and `hyperloglog` build. Neither Spark nor
//! Flink has these functions. `aggregate/sketches.rs` explains the algorithms.
//!
//! A sketch hashes each value as text, and does not remember the value's type. So values that SQL
//! calls equal, such as the INT 2, the DOUBLE 2.0 and the DECIMAL 2.00, have to be spelt alike.
//! Otherwise a count-min could answer too low, which it promises never to do.

use super::definition::{Function, in_both};
use super::invocation::Invocation;
use super::results::text;
use super::signature::{TypedCall, never_resolved, takes, uncast};
use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Dialect, Value, datetime, decimal};
use crate::expr::aggregate::Sketch;
use crate::expr::{Expr, ExprOp};

pub static FUNCTIONS: &[Function] = &[
    in_both("sketch_estimate", 1..=2)
        .help(
            "Weir's own: the distinct values of a HyperLogLog, or how often a count-min has seen \
             a value.",
        )
        .strict(sketch_and_any_value, estimate),
    in_both("sketch_bound", 1..=1)
        .help(
            "Weir's own: a HyperLogLog's standard error, or what a count-min's estimate is rarely \
             over by.",
        )
        .strict(takes!(String => Double), bound),
];

static SKETCH_ITEM: Function = in_both("sketch_item", 1..=1).strict(never_resolved, spell_item);

/// The expression for the text by which a sketch knows `value`.
pub fn sketch_item(value: Expr) -> Expr {
    let has_one_spelling = value.data_type.is_integer()
        || matches!(value.data_type, DataType::String | DataType::Null);
    if has_one_spelling {
        return value.cast(DataType::String);
    }
    let op = ExprOp::Function(&SKETCH_ITEM);
    Expr::new(op, vec![value], DataType::String)
}

fn spell_item(call: &Invocation<'_>) -> Result<Value> {
    text(&spelling(call.dialect, call.arg(0), call.type_of(0)))
}

/// Spells a value, without the zeros that only its type adds to a number or a time.
fn spelling(dialect: Dialect, value: Cell<'_>, data_type: DataType) -> String {
    match (value, data_type) {
        (Cell::Float(number), DataType::Float) if number.fract() != 0.0 => {
            (number as f32).to_string()
        }
        (Cell::Float(number), _) if number.abs() < i64::MAX as f64 && number.fract() == 0.0 => {
            (number as i64).to_string()
        }
        (Cell::Float(number), _) => number.to_string(),
        (Cell::Decimal(digits), DataType::Decimal(decimal)) if decimal.scale > 0 => {
            let printed = decimal::format(digits, decimal.scale);
            printed
                .trim_end_matches('0')
                .trim_end_matches('.')
                .to_owned()
        }
        (Cell::Int(reading), DataType::TimestampNtz(_) | DataType::Time(_)) => {
            spell_reading(reading)
        }
        (Cell::Int(instant), DataType::TimestampLtz(_)) => {
            // When the clocks go back, two different instants have the same reading.
            let reading = dialect.zone.reading(instant);
            let is_repeated_reading = dialect.zone.instant(reading) != instant;
            spell_reading(reading) + if is_repeated_reading { " again" } else { "" }
        }
        (Cell::Int(length), DataType::Interval(_)) => length.to_string(),
        (Cell::Text(bytes), _) => bytes.to_owned(),
        _ => dialect.print(value, data_type).unwrap_or_default(),
    }
}

/// Midnight is spelt as its date, which it equals.
fn spell_reading(reading: i64) -> String {
    let printed = datetime::format_timestamp(reading, 0);
    printed.trim_end_matches(" 00:00:00").to_owned()
}

/// How a sketch may have spelt a value that equals `probe`, whatever that value's type was.
fn spellings_of_equals(dialect: Dialect, probe: Cell<'_>, data_type: DataType) -> Vec<String> {
    let mut spellings = vec![spelling(dialect, probe, data_type)];
    match probe {
        // A FLOAT and the DOUBLE that it widens to have different shortest digits.
        Cell::Float(number) if f64::from(number as f32) == number => {
            spellings.push(spelling(dialect, probe, DataType::Float));
            spellings.push(spelling(dialect, probe, DataType::Double));
        }
        Cell::Text(text) => {
            for other_type in [
                DataType::Double,
                DataType::TimestampNtz(6),
                DataType::Boolean,
            ] {
                if let Some(value) = dialect.read(text, other_type) {
                    spellings.push(spelling(dialect, value.cell(), other_type));
                }
            }
        }
        _ => {}
    }
    // The sketch may also have counted the value as text.
    if let Some(printed) = dialect.print(probe, data_type) {
        spellings.push(printed);
    }
    spellings
}

/// The value keeps its own type, which its spelling depends on.
fn sketch_and_any_value(_: Dialect, mut args: Vec<Expr>) -> Option<TypedCall> {
    if !matches!(args[0].data_type, DataType::String | DataType::Null) {
        return None;
    }
    args[0] = args[0].clone().cast(DataType::String);
    uncast(args, DataType::BigInt)
}

/// The sketch in the first argument, and its cells.
fn read_sketch(call: &Invocation<'_>) -> Result<(Sketch, Vec<i64>)> {
    let message = "This is no sketch. `count_min`, `count_min_within` and `hyperloglog` give one.";
    Sketch::from_text(call.text(0)).ok_or_else(|| Class::InvalidParameterValue.error(message))
}

fn estimate(call: &Invocation<'_>) -> Result<Value> {
    let (sketch, cells) = read_sketch(call)?;
    match (sketch, call.optional(1)) {
        // Whichever spelling was counted, the greatest estimate is not too low.
        (Sketch::CountMin { .. }, Some(item)) => {
            let spellings = spellings_of_equals(call.dialect, item, call.type_of(1));
            let estimates = spellings
                .iter()
                .map(|spelling| sketch.estimate(&cells, spelling));
            Ok(Value::Int(estimates.max().unwrap_or(0)))
        }
        (Sketch::HyperLogLog { .. }, None) => Ok(Value::Int(sketch.estimate(&cells, ""))),
        (Sketch::CountMin { .. }, None) => {
            let message = "A count-min is asked about one value: `sketch_estimate(sketch, value)`.";
            Err(Class::InvalidParameterValue.error(message))
        }
        (Sketch::HyperLogLog { .. }, Some(_)) => {
            let message =
                "A HyperLogLog knows nothing of single values: `sketch_estimate(sketch)`.";
            Err(Class::InvalidParameterValue.error(message))
        }
    }
}

fn bound(call: &Invocation<'_>) -> Result<Value> {
    let (sketch, cells) = read_sketch(call)?;
    Ok(Value::Float(sketch.bound(&cells)))
}
