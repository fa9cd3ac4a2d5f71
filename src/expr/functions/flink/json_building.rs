//! Values as JSON text. JSON_OBJECT and JSON_ARRAY get from the parser, first, whether they keep
//! NULLs.

use std::collections::BTreeMap;

use crate::base::error::{Class, Result};
use crate::data::json::{self, Json};
use crate::data::{Cell, DataType, Dialect, Value, datetime};
use crate::expr::functions::Body::{self, Lenient, Strict};
use crate::expr::functions::call::Arguments;
use crate::expr::functions::{Function, Signature, Typed, grown_text, text};
use crate::expr::{Expr, ExprOp};

const TEXT: Signature =
    |_, args| (args[0].data_type == DataType::String).then_some((args, DataType::String));
const ARRAY: Body = Lenient(|dialect, args| with_json_values(dialect, args, 1), array);
const OBJECT: Body = Lenient(|dialect, args| with_json_values(dialect, args, 2), object);
const WRITE: Body = Strict(writable, write);

pub static FUNCTIONS: &[Function] = &[
    Function::flink(
        "json",
        1..=1,
        "JSON text, for `json_object` or `json_array` to take as it is.",
        Strict(TEXT, read),
    ),
    Function::flink(
        "json_array",
        1..=usize::MAX,
        "Written `JSON_ARRAY(a, b [NULL ON NULL])`.",
        ARRAY,
    ),
    Function::flink(
        "json_object",
        1..=usize::MAX,
        "Written `JSON_OBJECT('k' VALUE v [ABSENT ON NULL])`.",
        OBJECT,
    ),
    Function::flink(
        "json_quote",
        1..=1,
        "A string as JSON, in ASCII.",
        Strict(TEXT, quote),
    ),
    Function::flink("json_string", 1..=1, "A value as JSON.", WRITE),
    Function::flink(
        "json_unquote",
        1..=1,
        "Undoes `json_quote`, and leaves other text alone.",
        Strict(TEXT, unquote),
    ),
];

static AS_JSON: Function = Function::flink("json_string", 1..=1, "", WRITE);

fn writable(_: Dialect, args: Vec<Expr>) -> Typed {
    let given = args[0].data_type;
    let fits = given.is_numeric()
        || given.is_timestamp()
        || matches!(given, DataType::String | DataType::Boolean);
    fits.then_some((args, DataType::String))
}

/// Turns every `step`th argument after the first into JSON text, unless it is that already. The
/// others are keys.
fn with_json_values(dialect: Dialect, args: Vec<Expr>, step: usize) -> Typed {
    let converted = |(position, arg): (usize, Expr)| match &arg.op {
        _ if position == 0 => Some(arg),
        _ if position % step != 0 => (arg.data_type == DataType::String).then_some(arg),
        ExprOp::Function(made) if ["json", "json_array", "json_object"].contains(&made.name) => {
            Some(arg)
        }
        _ => AS_JSON.typed(dialect, vec![arg]).ok(),
    };
    Some((
        args.into_iter()
            .enumerate()
            .map(converted)
            .collect::<Option<_>>()?,
        DataType::String,
    ))
}

fn write(call: &Arguments<'_>) -> Result<Value> {
    let iso = || datetime::format_timestamp(call.int(0), 0).replace(' ', "T");
    let number = |cell: Cell<'_>, data_type: DataType| {
        let printed = call.dialect.print(cell, data_type).unwrap_or_default();
        json::big_decimal(&printed)
            .ok_or_else(|| Class::CastInvalidInput.error(format!("JSON has no {printed}.")))
    };
    let json = match (call.arg(0), call.type_of(0)) {
        (Cell::Text(text), _) => Json::Text(text.into()),
        (Cell::Bool(flag), _) => Json::Scalar(flag.to_string()),
        (_, DataType::Timestamp(_)) => Json::Text(iso()),
        (_, DataType::Instant(_)) => Json::Text(iso() + "Z"),
        (real @ Cell::Float(_), _) => Json::Scalar(number(real, DataType::Double)?),
        (exact, data_type) => Json::Scalar(number(exact, data_type)?),
    };
    grown_text(&json.to_sorted_text())
}

fn read(call: &Arguments<'_>) -> Result<Value> {
    match Json::parse_standard(call.text(0)) {
        Some(json) => grown_text(&json.to_sorted_text()),
        None if call.text(0).trim().is_empty() => Ok(Value::Null),
        None => Err(Class::InvalidParameterValue.error(format!("'{}' is no JSON.", call.text(0)))),
    }
}

/// The JSON text of a value, or `None` if it is to be left out.
fn member<'a>(call: &Arguments<'a>, position: usize) -> Option<&'a str> {
    if let Cell::Text(json) = call.arg(position) {
        Some(json)
    } else {
        call.arg(0).is_true().then_some("null")
    }
}

fn array(call: &Arguments<'_>) -> Result<Value> {
    let items: Vec<&str> = (1..call.args.columns().len())
        .filter_map(|position| member(call, position))
        .collect();
    grown_text(&format!("[{}]", items.join(",")))
}

fn object(call: &Arguments<'_>) -> Result<Value> {
    let mut members = BTreeMap::new();
    for position in (2..call.args.columns().len()).step_by(2) {
        let Cell::Text(key) = call.arg(position - 1) else {
            return Err(Class::InvalidParameterValue.error("A key of JSON_OBJECT cannot be NULL."));
        };
        members.extend(member(call, position).map(|json| (key, Json::Scalar(json.into()))));
    }
    grown_text(
        &Json::Object(
            members
                .into_iter()
                .map(|(key, json)| (key.into(), json))
                .collect(),
        )
        .to_sorted_text(),
    )
}

fn quote(call: &Arguments<'_>) -> Result<Value> {
    let in_ascii = |unit: u16| match u8::try_from(unit) {
        Ok(b'/') => "\\/".into(),
        Ok(byte @ ..0x80) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    grown_text(
        &Json::Text(call.text(0).into())
            .to_sorted_text()
            .encode_utf16()
            .map(in_ascii)
            .collect::<String>(),
    )
}

fn unquote(call: &Arguments<'_>) -> Result<Value> {
    match Json::parse_standard(call.text(0)) {
        Some(Json::Text(inner)) if call.text(0).starts_with('"') && call.text(0).ends_with('"') => {
            text(&inner)
        }
        _ => text(call.text(0)),
    }
}
