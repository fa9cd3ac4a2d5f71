//! JSON_VALUE, JSON_QUERY, JSON_EXISTS and IS JSON.
//!
//! The first three take a document and a path, and then clauses that say what to do if the path
//! leads nowhere. If a call has any clause, the parser adds three arguments for them:
//!
//! ```text
//! JSON_VALUE(doc, '$.a' RETURNING INT DEFAULT 0 ON EMPTY ERROR ON ERROR)
//!
//! 2    the result ON EMPTY, in the type that is returned    0
//! 3    the result ON ERROR                                  NULL
//! 4    the words of the other clauses                       ERROR ON ERROR
//! ```

use super::json_path::{JsonPath, JsonPathMode};
use crate::base::error::{Class, Result};
use crate::data::json::Json;
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::Expr;
use crate::expr::functions::definition::{FlinkCoercion, Function, in_flink};
use crate::expr::functions::invocation::Invocation;
use crate::expr::functions::results::{checked_text, text};
use crate::expr::functions::signature::{TypedCall, fixed, takes};

pub static FUNCTIONS: &[Function] = &[
    in_flink("is_json", 2..=2)
        .help("Written `s IS JSON [VALUE | OBJECT | ARRAY | SCALAR]`.")
        .lenient(takes!(String => Boolean), is_json),
    in_flink("json_exists", 2..=5)
        .help("Whether a path leads to a value. Takes `ON ERROR`.")
        .lenient(path_to_boolean, |call| look_up(call, exists))
        .nullable()
        .flink_coercion(FlinkCoercion::Unchecked),
    in_flink("json_query", 2..=5)
        .help("The object or array at a path. Takes `WRAPPER`, `ON EMPTY`, `ON ERROR`.")
        .lenient(path_to_string, |call| look_up(call, object_or_array))
        .nullable()
        .flink_coercion(FlinkCoercion::Unchecked),
    in_flink("json_value", 2..=5)
        .help("The scalar at a path. Takes `RETURNING`, `ON EMPTY`, `ON ERROR`.")
        .lenient(path_to_string, |call| look_up(call, scalar))
        .nullable()
        .flink_coercion(FlinkCoercion::Unchecked),
];

/// The positions of the arguments that the parser adds.
const ON_EMPTY: usize = 2;
const ON_ERROR: usize = 3;
const OTHER_CLAUSES: usize = 4;

fn path_to_string(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    path_and_clauses(args, DataType::String)
}

fn path_to_boolean(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    path_and_clauses(args, DataType::Boolean)
}

/// The result has the `usual` type, unless the clauses say otherwise.
fn path_and_clauses(args: Vec<Expr>, usual: DataType) -> Option<TypedCall> {
    use DataType::{Boolean, Double, Int, String};
    let result = args
        .get(ON_EMPTY)
        .map_or(usual, |on_empty| on_empty.data_type);
    let takes_text = args[0].data_type == String && args[1].data_type == String;
    if !takes_text || !matches!(result, String | Boolean | Int | Double) {
        return None;
    }
    fixed(args, &[String, String, result, result, String], result)
}

fn has_clause(call: &Invocation<'_>, words: &str) -> bool {
    matches!(call.optional(OTHER_CLAUSES), Some(Cell::Text(clauses)) if clauses.contains(words))
}

/// Makes a function's result of the JSON that its path led to. `None` is for JSON of the wrong
/// kind, which counts as if nothing were there.
type JsonConversion = fn(&Invocation<'_>, Json) -> Result<Option<Value>>;

fn look_up(call: &Invocation<'_>, convert: JsonConversion) -> Result<Value> {
    let (Cell::Text(document), Cell::Text(written_path)) = (call.arg(0), call.arg(1)) else {
        return Ok(Value::Null);
    };
    let path = JsonPath::parse(written_path)?;
    if let Some(found) = path.find(document)
        && let Some(value) = convert(call, found)?
    {
        return Ok(value);
    }

    let (fallback, failing_clause) = match path.mode {
        JsonPathMode::Lax => (ON_EMPTY, "ERROR ON EMPTY"),
        JsonPathMode::Strict => (ON_ERROR, "ERROR ON ERROR"),
    };
    if has_clause(call, failing_clause) {
        let message = format!(
            "The JSON has nothing of the wanted kind at '{written_path}', and the call says \
             {failing_clause}."
        );
        return Err(Class::InvalidParameterValue.error(message));
    }
    Ok(match call.optional(fallback) {
        Some(fallback) => fallback.to_value(),
        None if call.result == DataType::Boolean => Value::Bool(false),
        None => Value::Null,
    })
}

/// Only JSON_VALUE converts what it finds. The other functions have a result of their `own` type,
/// which a RETURNING clause cannot change.
fn check_returns(call: &Invocation<'_>, function: &str, own: DataType) -> Result<()> {
    if call.result == own {
        return Ok(());
    }
    let own = call.dialect.sql_type(own);
    let wanted = call.dialect.sql_type(call.result);
    let message = format!("{function} returns {own}, and cannot return {wanted}.");
    Err(Class::DatatypeMismatch.error(message))
}

fn exists(call: &Invocation<'_>, _: Json) -> Result<Option<Value>> {
    check_returns(call, "JSON_EXISTS", DataType::Boolean)?;
    Ok(Some(Value::Bool(true)))
}

/// Flink converts a scalar only to text. Any other type has to be the one that the JSON has.
fn scalar(call: &Invocation<'_>, found: Json) -> Result<Option<Value>> {
    let value = match (&found, call.result) {
        (Json::Array(_) | Json::Object(_), _) => return Ok(None),
        (Json::Scalar(written) | Json::Text(written), DataType::String) => Some(text(written)?),
        (Json::Scalar(written), DataType::Boolean) => written.parse().ok().map(Value::Bool),
        (Json::Scalar(written), DataType::Int) => {
            let whole: Option<i32> = written.parse().ok();
            whole.map(|whole| Value::Int(whole.into()))
        }
        (Json::Scalar(written), _) if written.contains(['.', 'E']) => {
            written.parse().ok().map(Value::Float)
        }
        _ => None,
    };
    if value.is_none() {
        let wanted = call.dialect.sql_type(call.result);
        let message = format!(
            "JSON_VALUE cannot return {found} as {wanted}. Return a STRING, and CAST that."
        );
        return Err(Class::CastInvalidInput.error(message));
    }
    Ok(value)
}

/// A WRAPPER clause puts what was found in an array: always, or only if it is not one already.
fn object_or_array(call: &Invocation<'_>, mut found: Json) -> Result<Option<Value>> {
    let is_array = matches!(found, Json::Array(_));
    if has_clause(call, "UNCONDITIONAL") || (has_clause(call, "CONDITIONAL") && !is_array) {
        found = Json::Array(vec![found]);
    }
    match found {
        Json::Array(_) | Json::Object(_) => {
            check_returns(call, "JSON_QUERY", DataType::String)?;
            checked_text(&found.to_sorted_text()).map(Some)
        }
        _ => Ok(None),
    }
}

/// The second argument is the keyword that follows IS JSON.
fn is_json(call: &Invocation<'_>) -> Result<Value> {
    let (Cell::Text(document), Cell::Text(kind)) = (call.arg(0), call.arg(1)) else {
        return Ok(Value::Bool(false));
    };
    Ok(Value::Bool(match Json::parse_as_flink(document) {
        None => false,
        Some(_) if kind == "VALUE" => true,
        Some(Json::Object(_)) => kind == "OBJECT",
        Some(Json::Array(_)) => kind == "ARRAY",
        Some(_) => kind == "SCALAR",
    }))
}
