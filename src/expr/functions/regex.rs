//! Regular expressions. Like Java's, those of `regex-lite` take `\w`, `\d`, `\s` and letter case to
//! mean ASCII.
//!
//! What only Java's have, such as look-around and back-references, is refused as unsupported.

use std::rc::Rc;

use regex_lite::{Captures, Regex};

use super::Body::{self, Strict};
use super::call::Arguments;
use super::recent::Recent;
use super::strings::{length, split_after};
use super::{Function, text};
use crate::base::error::{Class, Error, Result};
use crate::base::limits;
use crate::data::Value;

const FINDS: Body = Strict(takes!(String => Boolean), finds);
const COUNT: Body = Strict(takes!(String => Int), count);
const EXTRACT: Body = Strict(takes!(String, String, Int => String), extract);
const POSITION: Body = Strict(takes!(String, String, Int => Int), position);
const REPLACE: Body = Strict(takes!(String, String, String, Int => String), replace);
const FIRST: Body = Strict(takes!(String => String), first);

pub static FUNCTIONS: &[Function] = &[
    Function::new(
        "regexp",
        2..=2,
        "Whether the regular expression matches anywhere in the string.",
        FINDS,
    ),
    Function::new("regexp_count", 2..=2, "The number of matches.", COUNT),
    Function::spark(
        "regexp_extract",
        2..=3,
        "A group, by default 1, of the first match, or ''.",
        EXTRACT,
    ),
    Function::flink(
        "regexp_extract",
        2..=3,
        "A group, by default 0, of the first match, or NULL.",
        EXTRACT,
    )
    .making_nulls(),
    Function::new(
        "regexp_instr",
        2..=3,
        "Where the first match starts, or 0.",
        POSITION,
    ),
    Function::spark("regexp_like", 2..=2, "The same as `regexp`.", FINDS),
    Function::spark(
        "regexp_replace",
        3..=4,
        "Replaces every match from a position on; `$1` is a group.",
        REPLACE,
    ),
    Function::flink(
        "regexp_replace",
        3..=3,
        "Replaces every match by plain text.",
        REPLACE,
    )
    .making_nulls(),
    Function::new("regexp_substr", 2..=2, "The first match, or NULL.", FIRST).making_nulls(),
    Function::spark(
        "rlike",
        2..=2,
        "The same as `regexp`; also written `s RLIKE pattern`.",
        FINDS,
    ),
];

thread_local! {
    static COMPILED: Recent<Regex> = const { Recent::new() };
}

fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(&from_java(pattern)?).map_err(|error| {
        let reason = error.to_string();
        let is_plain_mistake = [
            "unclosed",
            "closing",
            "unmatched",
            "unopened",
            "must be applied",
            "invalid range",
        ];
        match is_plain_mistake.iter().any(|words| reason.contains(words)) {
            true => Class::InvalidParameterValue
                .error(format!("'{pattern}' is no regular expression: {reason}.")),
            false => Error::unsupported(format!("the regular expression '{pattern}' ({reason})")),
        }
    })
}

/// Rewrites what `regex-lite` spells in another way, and refuses what it would silently take for
/// something else.
fn from_java(pattern: &str) -> Result<String> {
    let (mut rewritten, mut rest, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(character) = rest.next() {
        match character {
            '\\' if let Some((class, after)) = ascii_class(rest.as_str()) => {
                rewritten += &if in_class {
                    class
                } else {
                    format!("[{class}]")
                };
                rest = after.chars();
                continue;
            }
            '[' if in_class => {
                return Err(Error::unsupported(
                    "classes within classes in a regular expression",
                ));
            }
            '[' | ']' => in_class = character == '[',
            // `a*+` would be read as `(a*)+`, which matches more.
            '*' | '+' | '?' | '}' if !in_class && rest.as_str().starts_with('+') => {
                return Err(Error::unsupported(
                    "possessive quantifiers in a regular expression",
                ));
            }
            _ => {}
        }
        rewritten.push(character);
        if character == '\\' {
            rewritten.extend(rest.next());
        }
    }
    Ok(rewritten)
}

/// Reads the `p{Alpha}` after a backslash as `[:alpha:]`, and gives the rest.
fn ascii_class(escaped: &str) -> Option<(String, &str)> {
    const NAMES: &str =
        "ASCII Alnum Alpha Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit";
    let (name, after) = escaped
        .strip_prefix(['p', 'P'])?
        .strip_prefix('{')?
        .split_once('}')?;
    let negation = if escaped.starts_with('P') { "^" } else { "" };
    NAMES
        .split(' ')
        .any(|known| known == name)
        .then(|| (format!("[:{negation}{}:]", name.to_lowercase()), after))
}

/// Runs `kernel` with the call's pattern. Flink answers a malformed one with `in_flink`, where
/// Spark fails.
fn with_regex(
    call: &Arguments<'_>,
    in_flink: Value,
    kernel: impl FnOnce(Rc<Regex>) -> Result<Value>,
) -> Result<Value> {
    match COMPILED.with(|compiled| compiled.get(call.text(1), compile)) {
        Err(error) if error.class == Class::InvalidParameterValue && !call.dialect.is_spark() => {
            Ok(in_flink)
        }
        regex => kernel(regex?),
    }
}

/// Every match, with where it lies. As in Java, an empty one may directly follow another.
fn matches<'t>(
    regex: &Regex,
    text: &'t str,
) -> impl Iterator<Item = (std::ops::Range<usize>, Captures<'t>)> {
    let mut from = Some(0);
    std::iter::from_fn(move || {
        let groups = regex.captures_at(text, from?)?;
        let found = groups.get(0)?.range();
        from = match found.is_empty() {
            true => text[found.end..]
                .chars()
                .next()
                .map(|skipped| found.end + skipped.len_utf8()),
            false => Some(found.end),
        };
        Some((found, groups))
    })
}

fn finds(call: &Arguments<'_>) -> Result<Value> {
    with_regex(call, Value::Bool(false), |regex| {
        Ok(Value::Bool(regex.is_match(call.text(0))))
    })
}

fn count(call: &Arguments<'_>) -> Result<Value> {
    with_regex(call, Value::Null, |regex| {
        Ok(Value::Int(matches(&regex, call.text(0)).count() as i64))
    })
}

fn position(call: &Arguments<'_>) -> Result<Value> {
    let whole = call.text(0);
    with_regex(call, Value::Null, |regex| {
        Ok(Value::Int(
            regex
                .find(whole)
                .map_or(0, |found| length(&whole[..found.start()]) + 1),
        ))
    })
}

fn first(call: &Arguments<'_>) -> Result<Value> {
    with_regex(call, Value::Null, |regex| {
        let found = regex
            .find(call.text(0))
            .filter(|found| !found.is_empty() || !call.dialect.is_spark());
        found.map_or(Ok(Value::Null), |found| text(found.as_str()))
    })
}

fn extract(call: &Arguments<'_>) -> Result<Value> {
    let spark = call.dialect.is_spark();
    let index = call.optional_int(2).unwrap_or(spark.into());
    with_regex(call, Value::Null, |regex| {
        let groups = regex.captures(call.text(0));
        if spark && groups.is_some() && !(0..regex.captures_len() as i64).contains(&index) {
            return Err(Class::InvalidParameterValue
                .error(format!("'{}' has no group {index}.", call.text(1))));
        }
        let group = groups.and_then(|groups| groups.get(usize::try_from(index).ok()?));
        group
            .map(|group| group.as_str())
            .or(spark.then_some(""))
            .map_or(Ok(Value::Null), text)
    })
}

fn replace(call: &Arguments<'_>) -> Result<Value> {
    let start = call.optional_int(3).unwrap_or(1);
    if start < 1 {
        return Err(Class::DatatypeMismatch
            .error(format!("A position counts from 1, and this is {start}.")));
    }
    let (before, searched) = split_after(call.text(0), start - 1);
    with_regex(call, Value::Null, |regex| {
        let (mut replaced, mut copied) = (before.to_owned(), 0);
        for (found, groups) in
            matches(&regex, searched).take_while(|_| start == 1 || !searched.is_empty())
        {
            replaced.push_str(&searched[copied..found.start]);
            match call.dialect.is_spark() {
                true => expand(call.text(2), &groups, &mut replaced)?,
                false => replaced.push_str(call.text(2)),
            }
            limits::STRING_BYTES.check(replaced.len() as u64)?;
            copied = found.end;
        }
        text(&(replaced + &searched[copied..]))
    })
}

/// Java's replacements: `$1` and `${name}` are groups, and a backslash makes the next character
/// plain.
fn expand(replacement: &str, groups: &Captures<'_>, into: &mut String) -> Result<()> {
    let invalid = || {
        Class::InvalidRegexpReplace.error(format!(
            "'{replacement}' has a stray `\\`, or names no group."
        ))
    };
    let mut rest = replacement.chars();
    while let Some(character) = rest.next() {
        match character {
            '\\' => into.push(rest.next().ok_or_else(invalid)?),
            '$' => {
                let (group, after) = group_reference(rest.as_str(), groups).ok_or_else(invalid)?;
                into.push_str(group);
                limits::STRING_BYTES.check(into.len() as u64)?;
                rest = after.chars();
            }
            plain => into.push(plain),
        }
    }
    Ok(())
}

/// The group named at the start of `reference`, and what follows. A number takes as many digits as
/// still name one.
fn group_reference<'t, 'r>(
    reference: &'r str,
    groups: &Captures<'t>,
) -> Option<(&'t str, &'r str)> {
    let (group, after) = match reference.strip_prefix('{') {
        Some(named) => named
            .split_once('}')
            .map(|(name, after)| (groups.name(name), after))?,
        None => {
            let number = |digits: usize| {
                reference
                    .get(..digits)?
                    .parse()
                    .ok()
                    .filter(|index| *index < groups.len())
            };
            let (digits, index) = (1..)
                .map_while(|digits| Some((digits, number(digits)?)))
                .last()?;
            (groups.get(index), &reference[digits..])
        }
    };
    Some((group.map_or("", |group| group.as_str()), after))
}
