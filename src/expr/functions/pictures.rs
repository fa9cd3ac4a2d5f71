//! Numbers to text and back by a picture of them. `to_char` also writes times and bytes, as other
//! functions do.

use std::rc::Rc;

use super::Body::{self, Rewrite, Strict};
use super::call::Arguments;
use super::recent::Recent;
use super::rounding::exact_type;
use super::{Function, Typed, constant, encodings, fixed, resolve, text};
use crate::base::error::{Class, Result};
use crate::data::decimal::DecimalType;
use crate::data::number_picture::NumberPicture;
use crate::data::{DataType, Dialect, Value};
use crate::expr::Expr;

const READ: Body = Strict(text_and_picture, read);
const TRY_READ: Body = Strict(text_and_picture, |call| read(call).or(Ok(Value::Null)));

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "to_char",
        2..=2,
        "A number by a picture such as `9,999.00`, or a time by a pattern.",
        Rewrite(to_char),
    ),
    Function::spark(
        "to_number",
        2..=2,
        "Reads a decimal by a picture such as `S$9,999.00`.",
        READ,
    )
    .checked_by(check_picture),
    Function::spark(
        "to_varchar",
        2..=2,
        "The same as `to_char`.",
        Rewrite(to_char),
    ),
    Function::spark(
        "try_to_number",
        2..=2,
        "`to_number`, or NULL if the text does not fit.",
        TRY_READ,
    )
    .checked_by(check_picture)
    .making_nulls(),
];

/// `to_char` of a number.
static WRITE: Function = Function::spark("to_char", 2..=2, "", Strict(number_and_picture, write))
    .checked_by(check_picture);

thread_local! {
    static COMPILED: Recent<NumberPicture> = const { Recent::new() };
}

fn picture(source: &str) -> Result<Rc<NumberPicture>> {
    COMPILED.with(|compiled| compiled.get(source, NumberPicture::compile))
}

fn to_char(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    match args[0].data_type {
        DataType::Binary => encodings::WRITE.typed(dialect, args),
        time if time.is_datetime() => resolve(dialect, "date_format", args),
        _ => WRITE.typed(dialect, args),
    }
}

fn check_picture(dialect: Dialect, args: &[Expr]) -> Result<()> {
    match constant(dialect, &args[1].clone().cast(DataType::String)) {
        Some(Value::Text(source)) => picture(&source).map(drop),
        Some(_) => Ok(()),
        None => Err(Class::DatatypeMismatch
            .error("The format has to be a constant string, such as '999.99'.")),
    }
}

fn number_and_picture(_: Dialect, args: Vec<Expr>) -> Typed {
    let number = DataType::Decimal(exact_type(args[0].data_type));
    fixed(args, &[number, DataType::String], DataType::String)
}

fn text_and_picture(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let (args, _) = fixed(args, &[DataType::String], DataType::String)?;
    let result = match constant(dialect, &args[1])? {
        Value::Text(source) => picture(&source).ok()?.decimal_type(),
        _ => DecimalType {
            precision: 10,
            scale: 0,
        },
    };
    Some((args, DataType::Decimal(result)))
}

fn write(call: &Arguments<'_>) -> Result<Value> {
    text(&picture(call.text(1))?.format(call.arg(0).unscaled(), exact_type(call.type_of(0)).scale))
}

fn read(call: &Arguments<'_>) -> Result<Value> {
    let (written, source) = (call.text(0), call.text(1));
    let misfit =
        || Class::InvalidFormat.error(format!("'{written}' does not fit the format '{source}'."));
    picture(source)?
        .parse(written)
        .map(Value::Decimal)
        .ok_or_else(misfit)
}
