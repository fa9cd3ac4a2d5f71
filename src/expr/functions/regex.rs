//! Functions of regular expressions. Each takes the string first and the pattern second.
//!
//! The engines share most of the names, and differ in what they do when something is amiss. For a
//! malformed pattern or a missing group, Spark fails and Flink returns NULL. `java_regex.rs` has
//! the patterns themselves.

use std::rc::Rc;

use regex_lite::Regex;

use super::characters::{length, split_after};
use super::definition::{FlinkCoercion, Function, in_both, in_flink, in_spark};
use super::invocation::Invocation;
use super::java_regex;
use super::pattern_cache::PatternCache;
use super::results::{text, text_or_null};
use super::signature::takes;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::Value;

pub static FUNCTIONS: &[Function] = &[
    in_both("regexp", 2..=2)
        .help("Whether the regular expression matches anywhere in the string.")
        .strict(takes!(String => Boolean), is_match),
    in_both("regexp_count", 2..=2)
        .help("The number of matches.")
        .strict(takes!(String => Int), count_matches),
    in_spark("regexp_extract", 2..=3)
        .help("A group, by default 1, of the first match, or ''.")
        .strict(takes!(String, String, Int => String), extract_in_spark),
    in_flink("regexp_extract", 2..=3)
        .help("A group, by default 0, of the first match, or NULL.")
        .strict(takes!(String, String, Int => String), extract_in_flink)
        .nullable()
        .flink_coercion(FlinkCoercion::NarrowsBigInt),
    in_both("regexp_instr", 2..=3)
        .help("Where the first match starts, or 0.")
        .strict(takes!(String, String, Int => Int), first_position),
    in_spark("regexp_like", 2..=2)
        .help("The same as `regexp`.")
        .strict(takes!(String => Boolean), is_match),
    in_spark("regexp_replace", 3..=4)
        .help("Replaces every match from a position on; `$1` is a group.")
        .strict(takes!(String, String, String, Int => String), replace),
    in_flink("regexp_replace", 3..=3)
        .help("Replaces every match by plain text.")
        .strict(takes!(String, String, String, Int => String), replace)
        .nullable(),
    in_both("regexp_substr", 2..=2)
        .help("The first match, or NULL.")
        .strict(takes!(String => String), first_match)
        .nullable(),
    in_spark("rlike", 2..=2)
        .help("The same as `regexp`; also written `s RLIKE pattern`.")
        .strict(takes!(String => Boolean), is_match),
];

thread_local! {
    static REGEXES: PatternCache<Regex> = const { PatternCache::new() };
}

/// The call's pattern. `None` stands for a malformed one in Flink, where that is no error.
fn regex_of(call: &Invocation<'_>) -> Result<Option<Rc<Regex>>> {
    match REGEXES.with(|cache| cache.get(call.text(1), java_regex::compile)) {
        Ok(regex) => Ok(Some(regex)),
        Err(error) if error.class == Class::InvalidParameterValue && !call.dialect.is_spark() => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

fn is_match(call: &Invocation<'_>) -> Result<Value> {
    let regex = regex_of(call)?;
    Ok(Value::Bool(
        regex.is_some_and(|regex| regex.is_match(call.text(0))),
    ))
}

fn count_matches(call: &Invocation<'_>) -> Result<Value> {
    let Some(regex) = regex_of(call)? else {
        return Ok(Value::Null);
    };
    let count = java_regex::matches(&regex, call.text(0)).count();
    Ok(Value::Int(count as i64))
}

fn first_position(call: &Invocation<'_>) -> Result<Value> {
    let Some(regex) = regex_of(call)? else {
        return Ok(Value::Null);
    };
    let whole = call.text(0);
    Ok(Value::Int(match regex.find(whole) {
        Some(found) => length(&whole[..found.start()]) + 1,
        None => 0,
    }))
}

fn first_match(call: &Invocation<'_>) -> Result<Value> {
    let Some(regex) = regex_of(call)? else {
        return Ok(Value::Null);
    };
    match regex.find(call.text(0)) {
        // Spark takes an empty match for none.
        Some(found) if !found.is_empty() || !call.dialect.is_spark() => text(found.as_str()),
        _ => Ok(Value::Null),
    }
}

/// Spark notices that a group does not exist only if the pattern matches.
fn extract_in_spark(call: &Invocation<'_>) -> Result<Value> {
    let Some(groups) = regex_of(call)?.and_then(|regex| regex.captures(call.text(0))) else {
        return text("");
    };
    let index = call.optional_int(2).unwrap_or(1);
    if !(0..groups.len() as i64).contains(&index) {
        let message = format!("'{}' has no group {index}.", call.text(1));
        return Err(Class::InvalidParameterValue.error(message));
    }
    let group = groups.get(index as usize);
    text(group.map_or("", |group| group.as_str()))
}

fn extract_in_flink(call: &Invocation<'_>) -> Result<Value> {
    let Some(groups) = regex_of(call)?.and_then(|regex| regex.captures(call.text(0))) else {
        return Ok(Value::Null);
    };
    let Ok(index) = usize::try_from(call.optional_int(2).unwrap_or(0)) else {
        return Ok(Value::Null);
    };
    text_or_null(groups.get(index).map(|group| group.as_str()))
}

/// `regexp_replace(string, pattern, replacement [, from])`.
fn replace(call: &Invocation<'_>) -> Result<Value> {
    let from = call.optional_int(3).unwrap_or(1);
    if from < 1 {
        let message = format!("A position counts from 1, and this is {from}.");
        return Err(Class::DatatypeMismatch.error(message));
    }
    let Some(regex) = regex_of(call)? else {
        return Ok(Value::Null);
    };
    let (before, searched) = split_after(call.text(0), from - 1);
    // Beyond the end of the string, not even an empty match is found.
    if from > 1 && searched.is_empty() {
        return text(before);
    }

    let replacement = call.text(2);
    let mut output = before.to_owned();
    let mut copied = 0;
    for found in java_regex::matches(&regex, searched) {
        output.push_str(&searched[copied..found.range.start]);
        if call.dialect.is_spark() {
            java_regex::expand(replacement, &found.groups, &mut output)?;
        } else {
            output.push_str(replacement);
        }
        limits::STRING_BYTES.check(output.len() as u64)?;
        copied = found.range.end;
    }
    output.push_str(&searched[copied..]);
    text(&output)
}
