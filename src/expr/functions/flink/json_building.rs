//! Flink's functions that write values as JSON text.
//!
//! There is no JSON type, so a string argument is ambiguous: is `'[1]'` an array, or a string to
//! put in quotes? Flink decides by the call's shape. An argument that is itself a call of JSON,
//! JSON_ARRAY or JSON_OBJECT is taken as JSON, and any other is wrapped in JSON_STRING during
//! analysis. The kernels of JSON_ARRAY and JSON_OBJECT then only join pieces of JSON text.
//!
//! The parser gives those two an extra first argument, which says whether they keep NULLs.

use std::collections::BTreeMap;

use crate::base::error::{Class, Result};
use crate::data::json::{self, Json};
use crate::data::{Cell, DataType, Dialect, Value, datetime};
use crate::expr::functions::definition::{FlinkCoercion, Function, in_flink};
use crate::expr::functions::invocation::Invocation;
use crate::expr::functions::results::{checked_text, text};
use crate::expr::functions::signature::{TypedCall, uncast};
use crate::expr::{Expr, ExprOp};

pub static FUNCTIONS: &[Function] = &[
    in_flink("json", 1..=1)
        .help("JSON text, for `json_object` or `json_array` to take as it is.")
        .strict(only_string, normalize),
    in_flink("json_array", 1..=usize::MAX)
        .help("Written `JSON_ARRAY(a, b [NULL ON NULL])`.")
        .lenient(flag_and_items, array)
        .flink_coercion(FlinkCoercion::Unchecked),
    in_flink("json_object", 1..=usize::MAX)
        .help("Written `JSON_OBJECT('k' VALUE v [ABSENT ON NULL])`.")
        .lenient(flag_and_members, object)
        .flink_coercion(FlinkCoercion::Unchecked),
    in_flink("json_quote", 1..=1)
        .help("A string as JSON, in ASCII.")
        .strict(only_string, quote)
        .flink_coercion(FlinkCoercion::Unchecked),
    in_flink("json_string", 1..=1)
        .help("A value as JSON.")
        .strict(writable_value, write_value)
        .flink_coercion(FlinkCoercion::Unchecked),
    in_flink("json_unquote", 1..=1)
        .help("Undoes `json_quote`, and leaves other text alone.")
        .strict(only_string, unquote)
        .flink_coercion(FlinkCoercion::Unchecked),
];

/// The functions whose result is taken as JSON, and not as a string.
const RETURNING_JSON: [&str; 3] = ["json", "json_array", "json_object"];

/// What the other values of an array or an object are wrapped in.
static JSON_STRING: Function = in_flink("json_string", 1..=1)
    .strict(writable_value, write_value)
    .flink_coercion(FlinkCoercion::Unchecked);

fn only_string(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    if args[0].data_type != DataType::String {
        return None;
    }
    uncast(args, DataType::String)
}

fn writable_value(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let given = args[0].data_type;
    let is_writable = given.is_numeric()
        || given.is_timestamp()
        || matches!(given, DataType::String | DataType::Boolean);
    if !is_writable {
        return None;
    }
    uncast(args, DataType::String)
}

fn flag_and_items(dialect: Dialect, mut args: Vec<Expr>) -> Option<TypedCall> {
    for item in &mut args[1..] {
        *item = as_json(dialect, item.clone())?;
    }
    uncast(args, DataType::String)
}

/// After the flag, keys and values alternate.
fn flag_and_members(dialect: Dialect, mut args: Vec<Expr>) -> Option<TypedCall> {
    for member in args[1..].chunks_mut(2) {
        if member[0].data_type != DataType::String {
            return None;
        }
        if let Some(value) = member.get_mut(1) {
            *value = as_json(dialect, value.clone())?;
        }
    }
    uncast(args, DataType::String)
}

/// The expression for the JSON text of `value`.
fn as_json(dialect: Dialect, value: Expr) -> Option<Expr> {
    match value.op {
        ExprOp::Function(function) if RETURNING_JSON.contains(&function.name) => Some(value),
        _ => JSON_STRING.typed(dialect, vec![value]).ok(),
    }
}

fn write_value(call: &Invocation<'_>) -> Result<Value> {
    let iso_time = || datetime::format_timestamp(call.int(0), 0).replace(' ', "T");
    let json = match (call.arg(0), call.type_of(0)) {
        (Cell::Text(text), _) => Json::Text(text.into()),
        (Cell::Bool(flag), _) => Json::Scalar(flag.to_string()),
        (_, DataType::TimestampNtz(_)) => Json::Text(iso_time()),
        (_, DataType::TimestampLtz(_)) => Json::Text(iso_time() + "Z"),
        // A FLOAT is widened first.
        (real @ Cell::Float(_), _) => json_number(call.dialect, real, DataType::Double)?,
        (exact, data_type) => json_number(call.dialect, exact, data_type)?,
    };
    checked_text(&json.to_sorted_text())
}

/// Fails for NaN and the infinities.
fn json_number(dialect: Dialect, number: Cell<'_>, data_type: DataType) -> Result<Json> {
    let printed = dialect.print(number, data_type).unwrap_or_default();
    match json::big_decimal(&printed) {
        Some(digits) => Ok(Json::Scalar(digits)),
        None => Err(Class::CastInvalidInput.error(format!("JSON has no {printed}."))),
    }
}

/// Checks JSON text, and writes it again in Flink's own form. Blank text is NULL.
fn normalize(call: &Invocation<'_>) -> Result<Value> {
    let written = call.text(0);
    match Json::parse_as_flink(written) {
        Some(json) => checked_text(&json.to_sorted_text()),
        None if written.trim().is_empty() => Ok(Value::Null),
        None => Err(Class::InvalidParameterValue.error(format!("'{written}' is no JSON."))),
    }
}

/// The JSON text of the value at `position`, or `None` for a NULL that is to be left out.
fn json_at<'a>(call: &Invocation<'a>, position: usize) -> Option<&'a str> {
    let keeps_nulls = call.arg(0).is_true();
    match call.arg(position) {
        Cell::Text(json) => Some(json),
        _ if keeps_nulls => Some("null"),
        _ => None,
    }
}

fn array(call: &Invocation<'_>) -> Result<Value> {
    let items = (1..call.arg_count()).filter_map(|position| json_at(call, position));
    let items: Vec<&str> = items.collect();
    checked_text(&format!("[{}]", items.join(",")))
}

/// Of two members with one key, the later counts.
fn object(call: &Invocation<'_>) -> Result<Value> {
    let mut members = BTreeMap::new();
    for value_position in (2..call.arg_count()).step_by(2) {
        let Cell::Text(key) = call.arg(value_position - 1) else {
            return Err(Class::InvalidParameterValue.error("A key of JSON_OBJECT cannot be NULL."));
        };
        // The value is JSON text already, and a `Scalar` is written as it is.
        if let Some(json) = json_at(call, value_position) {
            members.insert(key.to_owned(), Json::Scalar(json.into()));
        }
    }
    checked_text(&Json::Object(members.into_iter().collect()).to_sorted_text())
}

/// Beyond what JSON requires, this escapes the slash and everything outside ASCII.
fn quote(call: &Invocation<'_>) -> Result<Value> {
    let quoted = Json::Text(call.text(0).into()).to_sorted_text();
    let mut escaped = String::new();
    for unit in quoted.encode_utf16() {
        match u8::try_from(unit) {
            Ok(b'/') => escaped += "\\/",
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            _ => escaped += &format!("\\u{unit:04x}"),
        }
    }
    checked_text(&escaped)
}

fn unquote(call: &Invocation<'_>) -> Result<Value> {
    let written = call.text(0);
    let is_quoted = written.starts_with('"') && written.ends_with('"');
    match Json::parse_as_flink(written) {
        Some(Json::Text(inner)) if is_quoted => text(&inner),
        _ => text(written),
    }
}
