//! Looking into JSON text. Text that is no JSON, and a path that is none, give NULL.

use super::Body::{self, Strict};
use super::call::Arguments;
use super::{Function, grown_text};
use crate::base::error::Result;
use crate::data::Value;
use crate::data::json::Json;

const GET: Body = Strict(takes!(String => String), get);
const LENGTH: Body = Strict(takes!(String => Int), array_length);

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "get_json_object",
        2..=2,
        "The JSON at a path, such as `$.items[0].name`.",
        GET,
    )
    .making_nulls(),
    Function::spark(
        "json_array_length",
        1..=1,
        "The number of items in a JSON array.",
        LENGTH,
    )
    .making_nulls(),
];

#[derive(Clone, Copy, PartialEq)]
enum Step<'a> {
    /// `.name` or `['name']`.
    Key(&'a str),
    /// `[2]`.
    Index(usize),
    /// `[*]`.
    Each,
}

/// How the steps so far want the next matches written.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// There can be only one, so a string needs no quotes.
    Alone,
    /// They are items of an array.
    Listed,
    /// They are items of an array, into which arrays are emptied.
    Flattened,
}

fn steps(path: &str) -> Option<Vec<Step<'_>>> {
    let (mut steps, mut rest) = (Vec::new(), path.strip_prefix('$')?);
    while !rest.is_empty() {
        let (step, after) = if let Some(named) = rest.strip_prefix('.') {
            let (key, after) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
            (Step::Key(Some(key).filter(|key| !key.is_empty())?), after)
        } else if let Some(quoted) = rest.strip_prefix("['") {
            quoted
                .split_once("']")
                .map(|(key, after)| (Step::Key(key), after))?
        } else {
            let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
            (
                if index == "*" {
                    Step::Each
                } else {
                    Step::Index(index.parse().ok()?)
                },
                after,
            )
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// The text of each value that `path` leads to.
fn matches(json: &Json, path: &[Step<'_>], style: Style) -> Vec<String> {
    let of_each = |items: &[Json], rest: &[Step<'_>], style: Style| -> Vec<String> {
        items
            .iter()
            .flat_map(|item| matches(item, rest, style))
            .collect()
    };
    let as_array = |found: Vec<String>| {
        if found.is_empty() {
            found
        } else {
            vec![format!("[{}]", found.join(","))]
        }
    };
    match (json, path) {
        (Json::Text(text), []) if style == Style::Alone => vec![text.clone()],
        (Json::Array(items), []) if style == Style::Flattened => of_each(items, path, style),
        (_, []) => vec![json.to_string()],
        (Json::Object(members), [Step::Key(wanted), rest @ ..]) => {
            let values = members
                .iter()
                .filter(|(key, value)| key == wanted && !matches!(value, Json::Null));
            values
                .map(|(_, value)| matches(value, rest, style))
                .find(|found| !found.is_empty())
                .unwrap_or_default()
        }
        (Json::Array(items), [Step::Each, Step::Each, rest @ ..]) => {
            as_array(of_each(items, rest, Style::Flattened))
        }
        (Json::Array(items), [Step::Each, rest @ ..]) => {
            let found = of_each(
                items,
                rest,
                if style == Style::Alone {
                    Style::Listed
                } else {
                    style
                },
            );
            // The outermost wildcard does not wrap a single match.
            if found.len() == 1 && style != Style::Listed {
                found
            } else {
                as_array(found)
            }
        }
        (Json::Array(items), [Step::Index(index), rest @ ..]) => {
            let style = if rest.first() == Some(&Step::Each) {
                Style::Listed
            } else {
                style
            };
            items
                .get(*index)
                .map_or(Vec::new(), |item| matches(item, rest, style))
        }
        _ => Vec::new(),
    }
}

fn get(call: &Arguments<'_>) -> Result<Value> {
    let (Some(json), Some(path)) = (Json::parse(call.text(0)), steps(call.text(1))) else {
        return Ok(Value::Null);
    };
    matches(&json, &path, Style::Alone)
        .first()
        .map_or(Ok(Value::Null), |found| grown_text(found))
}

fn array_length(call: &Arguments<'_>) -> Result<Value> {
    Ok(
        if let Some(Json::Array(items)) = Json::parse(call.text(0)) {
            Value::Int(items.len() as i64)
        } else {
            Value::Null
        },
    )
}
