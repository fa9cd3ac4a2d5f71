//! `to_char` and `to_number`: decimals to text and back, by a format such as `S$9,999.00`.
//!
//! The format is a picture of the number, which [`NumberPicture`] compiles, as Spark's
//! `ToNumberParser` does. It has to be constant, because it decides the type of `to_number`.
//!
//! `to_char` also takes a time or bytes, and is then rewritten to another function.

use std::rc::Rc;

use super::constants::constant;
use super::definition::{Function, in_spark};
use super::digits::spark_decimal_type;
use super::encodings;
use super::invocation::Invocation;
use super::pattern_cache::PatternCache;
use super::resolve::resolve;
use super::results::text;
use super::signature::{TypedCall, fixed, uncast};
use crate::base::error::{Class, Result};
use crate::data::decimal::DecimalType;
use crate::data::number_picture::NumberPicture;
use crate::data::{DataType, Dialect, Value};
use crate::expr::Expr;
use crate::expr::operand::scale_of;

pub static FUNCTIONS: &[Function] = &[
    in_spark("to_char", 2..=2)
        .help("A number by a picture such as `9,999.00`, or a time by a pattern.")
        .rewrite(to_char),
    in_spark("to_number", 2..=2)
        .help("Reads a decimal by a picture such as `S$9,999.00`.")
        .strict(text_and_format, to_number)
        .checked_by(check_format),
    in_spark("to_varchar", 2..=2)
        .help("The same as `to_char`.")
        .rewrite(to_char),
    in_spark("try_to_number", 2..=2)
        .help("`to_number`, or NULL if the text does not fit.")
        .strict(text_and_format, |call| to_number(call).or(Ok(Value::Null)))
        .checked_by(check_format)
        .nullable(),
];

static NUMBER_TO_CHAR: Function = in_spark("to_char", 2..=2)
    .strict(number_and_format, number_to_char)
    .checked_by(check_format);

thread_local! {
    static PICTURES: PatternCache<NumberPicture> = const { PatternCache::new() };
}

fn picture(format: &str) -> Result<Rc<NumberPicture>> {
    PICTURES.with(|cache| cache.get(format, NumberPicture::compile))
}

fn to_char(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    match args[0].data_type {
        DataType::Binary => encodings::BYTES_TO_CHAR.typed(dialect, args),
        time if time.is_datetime() => resolve(dialect, "date_format", args),
        _ => NUMBER_TO_CHAR.typed(dialect, args),
    }
}

/// The format has to be a constant that is valid or NULL.
fn check_format(dialect: Dialect, args: &[Expr]) -> Result<()> {
    let Some(format) = constant(dialect, &args[1].clone().cast(DataType::String)) else {
        let message = "The format has to be a constant string, such as '999.99'.";
        return Err(Class::DatatypeMismatch.error(message));
    };
    if let Value::Text(format) = format {
        picture(&format)?;
    }
    Ok(())
}

fn number_and_format(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let number = DataType::Decimal(spark_decimal_type(args[0].data_type));
    fixed(args, &[number, DataType::String], DataType::String)
}

/// The result has as many digits as the format shows.
fn text_and_format(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let args = fixed(args, &[DataType::String], DataType::String)?.args;
    let result = match constant(dialect, &args[1])? {
        Value::Text(format) => picture(&format).ok()?.decimal_type(),
        _ => DecimalType {
            precision: 10,
            scale: 0,
        },
    };
    uncast(args, DataType::Decimal(result))
}

fn number_to_char(call: &Invocation<'_>) -> Result<Value> {
    let picture = picture(call.text(1))?;
    text(&picture.format(call.arg(0).unscaled(), scale_of(call.type_of(0))))
}

fn to_number(call: &Invocation<'_>) -> Result<Value> {
    let written = call.text(0);
    let format = call.text(1);
    let Some(digits) = picture(format)?.parse(written) else {
        let message = format!("'{written}' does not fit the format '{format}'.");
        return Err(Class::InvalidFormat.error(message));
    };
    Ok(Value::Decimal(digits))
}
