//! Spark's functions that look into JSON text. Malformed text or a malformed path makes NULL.
//!
//! A path is a list of steps from the root `$`. In `{"a": [{"b": "x"}, {"b": "y"}]}`:
//!
//! ```text
//! $.a[0].b    x             one match, so a string loses its quotes
//! $.a[*].b    ["x","y"]     a wildcard collects its matches in an array
//! ```
//!
//! The counterpart is Spark's `GetJsonObjectEvaluator`. Flink's paths follow other rules, which are
//! in `flink/json_path.rs`.

use super::definition::{Function, in_spark};
use super::invocation::Invocation;
use super::results::checked_text;
use super::signature::takes;
use crate::base::error::Result;
use crate::data::Value;
use crate::data::json::Json;

pub static FUNCTIONS: &[Function] = &[
    in_spark("get_json_object", 2..=2)
        .help("The JSON at a path, such as `$.items[0].name`.")
        .strict(takes!(String => String), get_json_object)
        .nullable(),
    in_spark("json_array_length", 1..=1)
        .help("The number of items in a JSON array.")
        .strict(takes!(String => Int), array_length)
        .nullable(),
];

fn get_json_object(call: &Invocation<'_>) -> Result<Value> {
    let (Some(json), Some(path)) = (Json::parse_as_spark(call.text(0)), parse_path(call.text(1)))
    else {
        return Ok(Value::Null);
    };
    match find(&json, &path, MatchStyle::Alone).first() {
        Some(found) => checked_text(found),
        None => Ok(Value::Null),
    }
}

fn array_length(call: &Invocation<'_>) -> Result<Value> {
    Ok(match Json::parse_as_spark(call.text(0)) {
        Some(Json::Array(items)) => Value::Int(items.len() as i64),
        _ => Value::Null,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum SparkPathStep<'a> {
    /// `.name` or `['name']`.
    Key(&'a str),
    /// `[2]`.
    Index(usize),
    /// `[*]`.
    Wildcard,
}

fn parse_path(path: &str) -> Option<Vec<SparkPathStep<'_>>> {
    let mut steps = Vec::new();
    let mut rest = path.strip_prefix('$')?;
    while !rest.is_empty() {
        let (step, after) = parse_step(rest)?;
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// The first step of `path`, and the rest.
fn parse_step(path: &str) -> Option<(SparkPathStep<'_>, &str)> {
    if let Some(named) = path.strip_prefix('.') {
        let (key, after) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
        return (!key.is_empty()).then_some((SparkPathStep::Key(key), after));
    }
    if let Some(quoted) = path.strip_prefix("['") {
        let (key, after) = quoted.split_once("']")?;
        return Some((SparkPathStep::Key(key), after));
    }
    match path.strip_prefix('[')?.split_once(']')? {
        ("*", after) => Some((SparkPathStep::Wildcard, after)),
        (index, after) => Some((SparkPathStep::Index(index.parse().ok()?), after)),
    }
}

/// How the steps so far want the next matches written. Spark calls this a `WriteStyle`.
#[derive(Clone, Copy, PartialEq)]
enum MatchStyle {
    /// There can be only one, so a string needs no quotes.
    Alone,
    /// They are items of an array.
    Listed,
    /// They are items of an array, into which any arrays among them are emptied.
    Flattened,
}

/// The text of each value that `path` leads to.
fn find(json: &Json, path: &[SparkPathStep<'_>], style: MatchStyle) -> Vec<String> {
    use SparkPathStep::{Index, Key, Wildcard};
    match (json, path) {
        (Json::Text(text), []) if style == MatchStyle::Alone => vec![text.clone()],
        (Json::Array(items), []) if style == MatchStyle::Flattened => {
            find_in_each(items, path, style)
        }
        (_, []) => vec![json.to_string()],

        // A key may occur twice, and the first member that leads somewhere counts.
        (Json::Object(members), [Key(wanted), rest @ ..]) => members
            .iter()
            .filter(|(key, value)| key == wanted && !matches!(value, Json::Null))
            .map(|(_, value)| find(value, rest, style))
            .find(|found| !found.is_empty())
            .unwrap_or_default(),

        (Json::Array(items), [Wildcard, Wildcard, rest @ ..]) => {
            as_array(find_in_each(items, rest, MatchStyle::Flattened))
        }
        (Json::Array(items), [Wildcard, rest @ ..]) => {
            let item_style = match style {
                MatchStyle::Alone => MatchStyle::Listed,
                other => other,
            };
            let found = find_in_each(items, rest, item_style);
            // The outermost wildcard does not wrap a single match.
            if found.len() == 1 && style != MatchStyle::Listed {
                found
            } else {
                as_array(found)
            }
        }
        (Json::Array(items), [Index(index), rest @ ..]) if let Some(item) = items.get(*index) => {
            match rest {
                [Wildcard, ..] => find(item, rest, MatchStyle::Listed),
                _ => find(item, rest, style),
            }
        }
        _ => Vec::new(),
    }
}

fn find_in_each(items: &[Json], path: &[SparkPathStep<'_>], style: MatchStyle) -> Vec<String> {
    items
        .iter()
        .flat_map(|item| find(item, path, style))
        .collect()
}

/// Turns any matches into one match, which is the array of them.
fn as_array(found: Vec<String>) -> Vec<String> {
    if found.is_empty() {
        return found;
    }
    vec![format!("[{}]", found.join(","))]
}
