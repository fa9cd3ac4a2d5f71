//! JSON_VALUE, JSON_QUERY, JSON_EXISTS and IS JSON.
//!
//! The first three take the document and the path. If the call has clauses, the parser adds the
//! result ON EMPTY, in the type that is returned, the result ON ERROR, and the words of the other
//! clauses.

use super::json_path::Path;
use crate::base::error::{Class, Result};
use crate::data::json::Json;
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::Expr;
use crate::expr::functions::Body::{self, Lenient};
use crate::expr::functions::call::Arguments;
use crate::expr::functions::{Function, Typed, fixed, grown_text, text};

const VALUE: Body = Lenient(
    |_, args| with_clauses(args, DataType::String),
    |call| look_up(call, scalar),
);
const QUERY: Body = Lenient(
    |_, args| with_clauses(args, DataType::String),
    |call| look_up(call, fragment),
);
const EXISTS: Body = Lenient(
    |_, args| with_clauses(args, DataType::Boolean),
    |call| look_up(call, |_, _| Ok(Some(Value::Bool(true)))),
);
const IS_JSON: Body = Lenient(text_and_kind, is_json);

pub static FUNCTIONS: &[Function] = &[
    Function::flink(
        "is_json",
        2..=2,
        "Written `s IS JSON [VALUE | OBJECT | ARRAY | SCALAR]`.",
        IS_JSON,
    ),
    Function::flink(
        "json_exists",
        2..=5,
        "Whether a path leads to a value. Takes `ON ERROR`.",
        EXISTS,
    )
    .making_nulls(),
    Function::flink(
        "json_query",
        2..=5,
        "The object or array at a path. Takes `WRAPPER`, `ON EMPTY`, `ON ERROR`.",
        QUERY,
    )
    .making_nulls(),
    Function::flink(
        "json_value",
        2..=5,
        "The scalar at a path. Takes `RETURNING`, `ON EMPTY`, `ON ERROR`.",
        VALUE,
    )
    .making_nulls(),
];

fn with_clauses(args: Vec<Expr>, usual: DataType) -> Typed {
    use DataType::{Boolean, Double, Int, String};
    let result = args.get(2).map_or(usual, |on_empty| on_empty.data_type);
    let fits = args[..2].iter().all(|arg| arg.data_type == String)
        && matches!(result, String | Boolean | Int | Double);
    fixed(args, &[String, String, result, result, String], result).filter(|_| fits)
}

fn text_and_kind(_: Dialect, args: Vec<Expr>) -> Typed {
    fixed(args, &[DataType::String], DataType::Boolean)
}

fn has_clause(call: &Arguments<'_>, words: &str) -> bool {
    matches!(call.optional(4), Some(Cell::Text(clauses)) if clauses.contains(words))
}

/// `convert` gives `None` for JSON of the wrong kind, which counts as if nothing were there.
fn look_up(
    call: &Arguments<'_>,
    convert: fn(&Arguments<'_>, Json) -> Result<Option<Value>>,
) -> Result<Value> {
    let (Cell::Text(document), Cell::Text(written)) = (call.arg(0), call.arg(1)) else {
        return Ok(Value::Null);
    };
    let path = Path::parse(written)?;
    if let Some(value) = path
        .find(document)
        .map(|found| convert(call, found))
        .transpose()?
        .flatten()
    {
        return Ok(value);
    }
    let (position, failing) = if path.is_lax {
        (2, "ERROR ON EMPTY")
    } else {
        (3, "ERROR ON ERROR")
    };
    if has_clause(call, failing) {
        let message = format!(
            "The JSON has nothing of the wanted kind at '{written}', and the call says {failing}."
        );
        return Err(Class::InvalidParameterValue.error(message));
    }
    let usual = if call.result == DataType::Boolean {
        Value::Bool(false)
    } else {
        Value::Null
    };
    Ok(call.optional(position).map_or(usual, Cell::to_value))
}

/// Flink converts a scalar only to text. Any other type has to be the one that the JSON has.
fn scalar(call: &Arguments<'_>, found: Json) -> Result<Option<Value>> {
    let value = match (&found, call.result) {
        (Json::Array(_) | Json::Object(_), _) => return Ok(None),
        (Json::Scalar(written) | Json::Text(written), DataType::String) => {
            return text(written).map(Some);
        }
        (Json::Scalar(written), DataType::Boolean) => written.parse().ok().map(Value::Bool),
        (Json::Scalar(written), DataType::Int) => written
            .parse::<i32>()
            .ok()
            .map(|whole| Value::Int(whole.into())),
        (Json::Scalar(written), _) if written.contains(['.', 'E']) => {
            written.parse().ok().map(Value::Float)
        }
        _ => None,
    };
    let wanted = call.dialect.sql_type(call.result);
    let message =
        || format!("JSON_VALUE cannot return {found} as {wanted}. Return a STRING, and CAST that.");
    value
        .map(Some)
        .ok_or_else(|| Class::CastInvalidInput.error(message()))
}

fn fragment(call: &Arguments<'_>, found: Json) -> Result<Option<Value>> {
    let is_array = matches!(found, Json::Array(_));
    let wraps = has_clause(call, "UNCONDITIONAL") || (has_clause(call, "CONDITIONAL") && !is_array);
    match if wraps {
        Json::Array(vec![found])
    } else {
        found
    } {
        json @ (Json::Array(_) | Json::Object(_)) => grown_text(&json.to_sorted_text()).map(Some),
        _ => Ok(None),
    }
}

fn is_json(call: &Arguments<'_>) -> Result<Value> {
    let (Cell::Text(document), Cell::Text(kind)) = (call.arg(0), call.arg(1)) else {
        return Ok(Value::Bool(false));
    };
    Ok(Value::Bool(Json::parse_standard(document).is_some_and(
        |json| match json {
            _ if kind == "VALUE" => true,
            Json::Object(_) => kind == "OBJECT",
            Json::Array(_) => kind == "ARRAY",
            _ => kind == "SCALAR",
        },
    )))
}
