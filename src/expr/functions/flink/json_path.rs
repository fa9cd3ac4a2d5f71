//! Flink's JSON paths, such as `lax $.items[0].name`.

use crate::base::error::{Error, Result};
use crate::data::json::Json;

pub struct Path<'a> {
    /// Whether to find nothing is an empty result, and not an error.
    pub is_lax: bool,
    /// `None` if the path is malformed, so that it leads nowhere.
    steps: Option<Vec<Step<'a>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Step<'a> {
    /// `.name` or `['name']`.
    Key(&'a str),
    /// `[2]`, or `[-1]` for the last.
    Index(i64),
    /// `[*]` or `.*`.
    Each,
    /// `.length()`.
    Length,
}

impl<'a> Path<'a> {
    pub fn parse(text: &'a str) -> Result<Path<'a>> {
        let (is_lax, path) = match text.trim().split_once(' ') {
            Some((mode, path)) if mode.eq_ignore_ascii_case("lax") => (true, path.trim()),
            Some((mode, path)) if mode.eq_ignore_ascii_case("strict") => (false, path.trim()),
            _ => (false, text.trim()),
        };
        let steps = steps(path);
        if steps.is_none() && (path.contains("..") || path.contains(['(', ':', ','])) {
            return Err(Error::unsupported(format!(
                "searches, filters, slices and functions in the path '{text}'"
            )));
        }
        Ok(Path { is_lax, steps })
    }

    /// What it leads to, unless that is nothing or null. From a wildcard on, that is the array of
    /// all matches.
    pub fn find(&self, document: &str) -> Option<Json> {
        let steps = self.steps.as_deref()?;
        let (definite, rest) = steps.split_at(
            steps
                .iter()
                .position(|step| *step == Step::Each)
                .unwrap_or(steps.len()),
        );
        let follow = |from: Vec<Json>, step: &Step<'_>| {
            from.into_iter()
                .flat_map(|json| below(json, *step))
                .collect()
        };
        let found = definite
            .iter()
            .fold(vec![Json::parse_standard(document)?], follow)
            .pop()?;
        match found {
            Json::Null => None,
            _ if rest.is_empty() => Some(found),
            _ => Some(Json::Array(rest.iter().fold(vec![found], follow))),
        }
    }
}

fn steps(path: &str) -> Option<Vec<Step<'_>>> {
    let (mut steps, mut rest) = (Vec::new(), path.strip_prefix('$').unwrap_or(path));
    while !rest.is_empty() {
        let named = rest.strip_prefix('.').unwrap_or(rest);
        let (step, after) = match named.strip_prefix('[') {
            Some(inner) if let Some(quote @ ('\'' | '"')) = inner.chars().next() => {
                let (key, after) = inner[1..].split_once(quote)?;
                (Step::Key(key), after.strip_prefix(']')?)
            }
            Some(inner) => match inner.split_once(']')? {
                ("*", after) => (Step::Each, after),
                (index, after) => (Step::Index(index.trim().parse().ok()?), after),
            },
            None => match named.split_at(named.find(['.', '[']).unwrap_or(named.len())) {
                ("*", after) => (Step::Each, after),
                ("length()", "") if !steps.contains(&Step::Each) => (Step::Length, ""),
                (key, _) if key.is_empty() || key.contains([' ', '(']) => return None,
                (key, after) => (Step::Key(key), after),
            },
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// Of two members with one key, the later counts.
fn below(json: Json, step: Step<'_>) -> Vec<Json> {
    match (json, step) {
        (Json::Object(members), Step::Key(wanted)) => members
            .into_iter()
            .rfind(|(key, _)| key == wanted)
            .map(|(_, value)| value)
            .into_iter()
            .collect(),
        (Json::Object(members), Step::Each) => {
            members.into_iter().map(|(_, value)| value).collect()
        }
        (Json::Object(members), Step::Length) => vec![Json::Scalar(members.len().to_string())],
        (Json::Array(items), Step::Length) => vec![Json::Scalar(items.len().to_string())],
        (Json::Array(items), Step::Each) => items,
        (Json::Array(items), Step::Index(index)) => {
            let index = if index < 0 {
                index + items.len() as i64
            } else {
                index
            };
            usize::try_from(index)
                .ok()
                .and_then(|index| items.into_iter().nth(index))
                .into_iter()
                .collect()
        }
        _ => Vec::new(),
    }
}
