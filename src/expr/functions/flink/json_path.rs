//! Flink's JSON paths, such as `lax $.items[0].name`.
//!
//! A path is a mode and a list of steps. Following it keeps a list of the values reached so far,
//! which starts as the whole document. Each step replaces every value by those below it that the
//! step selects. The counterpart is Flink's `SqlJsonUtils`, which uses the library JsonPath.

use crate::base::error::{Error, Result};
use crate::data::json::Json;

pub struct JsonPath<'a> {
    pub mode: JsonPathMode,
    /// `None` if the path is malformed, so that it leads nowhere.
    steps: Option<Vec<FlinkPathStep<'a>>>,
}

/// What it means if a path leads nowhere.
#[derive(Clone, Copy)]
pub enum JsonPathMode {
    /// The result is empty.
    Lax,
    /// It is an error. This is the default.
    Strict,
}

#[derive(Clone, Copy, PartialEq)]
enum FlinkPathStep<'a> {
    /// `.name` or `['name']`.
    Key(&'a str),
    /// `[2]`, or `[-1]` for the last.
    Index(i64),
    /// `[*]` or `.*`.
    Wildcard,
    /// `.length()`.
    Length,
}

impl<'a> JsonPath<'a> {
    /// Fails only for a path that may be valid in Flink and that Weir cannot follow.
    pub fn parse(text: &'a str) -> Result<JsonPath<'a>> {
        let (mode, path) = match text.trim().split_once(' ') {
            Some((mode, path)) if mode.eq_ignore_ascii_case("lax") => (JsonPathMode::Lax, path),
            Some((mode, path)) if mode.eq_ignore_ascii_case("strict") => {
                (JsonPathMode::Strict, path)
            }
            _ => (JsonPathMode::Strict, text),
        };
        let steps = parse_steps(path.trim());
        if steps.is_none() && (path.contains("..") || path.contains(['(', ':', ','])) {
            let feature = format!("searches, filters, slices and functions in the path '{text}'");
            return Err(Error::unsupported(feature));
        }
        Ok(JsonPath { mode, steps })
    }

    /// What the path leads to, unless that is nothing or null. With a wildcard it is the array of
    /// all matches, which may be empty.
    pub fn find(&self, document: &str) -> Option<Json> {
        let steps = self.steps.as_deref()?;
        let first_wildcard = steps
            .iter()
            .position(|step| *step == FlinkPathStep::Wildcard);
        let (definite, indefinite) = steps.split_at(first_wildcard.unwrap_or(steps.len()));

        // The steps before the first wildcard lead to one value at most.
        match follow(Json::parse_as_flink(document)?, definite).pop()? {
            Json::Null => None,
            found if indefinite.is_empty() => Some(found),
            found => Some(Json::Array(follow(found, indefinite))),
        }
    }
}

fn parse_steps(path: &str) -> Option<Vec<FlinkPathStep<'_>>> {
    let mut steps = Vec::new();
    let mut rest = path.strip_prefix('$').unwrap_or(path);
    while !rest.is_empty() {
        let text = rest.strip_prefix('.').unwrap_or(rest);
        let (step, after) = match text.strip_prefix('[') {
            Some(inside) => parse_bracketed_step(inside)?,
            None => parse_named_step(text)?,
        };
        if step == FlinkPathStep::Length && steps.contains(&FlinkPathStep::Wildcard) {
            return None;
        }
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// Reads what follows a `[`. Returns the step, and the rest of the path.
fn parse_bracketed_step(inside: &str) -> Option<(FlinkPathStep<'_>, &str)> {
    if let Some(quote @ ('\'' | '"')) = inside.chars().next() {
        let (key, after) = inside[1..].split_once(quote)?;
        return Some((FlinkPathStep::Key(key), after.strip_prefix(']')?));
    }
    match inside.split_once(']')? {
        ("*", after) => Some((FlinkPathStep::Wildcard, after)),
        (index, after) => Some((FlinkPathStep::Index(index.trim().parse().ok()?), after)),
    }
}

/// Reads what follows a dot. Returns the step, and the rest of the path.
fn parse_named_step(text: &str) -> Option<(FlinkPathStep<'_>, &str)> {
    let (name, after) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    let step = match name {
        "*" => FlinkPathStep::Wildcard,
        "length()" if after.is_empty() => FlinkPathStep::Length,
        _ if name.is_empty() || name.contains([' ', '(']) => return None,
        key => FlinkPathStep::Key(key),
    };
    Some((step, after))
}

/// All the values that `steps` lead to from `start`.
fn follow(start: Json, steps: &[FlinkPathStep<'_>]) -> Vec<Json> {
    let mut reached = vec![start];
    for &step in steps {
        reached = reached
            .into_iter()
            .flat_map(|json| select(json, step))
            .collect();
    }
    reached
}

/// The values that one step selects in `json`.
fn select(json: Json, step: FlinkPathStep<'_>) -> Vec<Json> {
    match (json, step) {
        // Of two members with one key, the later counts.
        (Json::Object(members), FlinkPathStep::Key(wanted)) => {
            match members.into_iter().rfind(|(key, _)| key == wanted) {
                Some((_, value)) => vec![value],
                None => Vec::new(),
            }
        }
        (Json::Array(mut items), FlinkPathStep::Index(index)) => {
            let count = items.len() as i64;
            let index = if index < 0 { index + count } else { index };
            if (0..count).contains(&index) {
                vec![items.swap_remove(index as usize)]
            } else {
                Vec::new()
            }
        }
        (Json::Object(members), FlinkPathStep::Wildcard) => {
            members.into_iter().map(|(_, value)| value).collect()
        }
        (Json::Array(items), FlinkPathStep::Wildcard) => items,
        (Json::Object(members), FlinkPathStep::Length) => {
            vec![Json::Scalar(members.len().to_string())]
        }
        (Json::Array(items), FlinkPathStep::Length) => vec![Json::Scalar(items.len().to_string())],
        _ => Vec::new(),
    }
}
