//! Functions that look for one string in another, or split it there. Positions count characters
//! from 1, which leaves 0 to mean "not found".

use super::characters::{length, skip};
use super::definition::{FlinkCoercion, Function, in_both, in_spark};
use super::invocation::Invocation;
use super::results::text;
use super::signature::{takes, takes_text_or_bytes};
use crate::base::error::{Class, Result};
use crate::data::{Cell, Value};

pub static FUNCTIONS: &[Function] = &[
    in_spark("contains", 2..=2)
        .help("Whether the first string holds the second.")
        .strict(takes_text_or_bytes!(String => Boolean), contains),
    in_both("endswith", 2..=2)
        .help("Whether the first string ends with the second.")
        .strict(takes_text_or_bytes!(String => Boolean), ends_with)
        .flink_coercion(FlinkCoercion::TypesBareNull),
    in_spark("find_in_set", 2..=2)
        .help("The place of a string in a list with commas, or 0.")
        .strict(takes!(String => Int), find_in_set),
    in_both("instr", 2..=4)
        .help(
            "Where the second string stands in the first, or 0; also from a position, and for the \
             nth time.",
        )
        .strict(takes!(String, String, Int => Int), instr),
    in_spark("levenshtein", 2..=3)
        .help("The edit distance, or -1 if above a threshold.")
        .strict(takes!(String, String, Int => Int), levenshtein),
    in_both("locate", 2..=3)
        .help("Where the first string stands in the second, from a position on, or 0.")
        .lenient(takes!(String, String, Int => Int), locate),
    in_both("position", 2..=3)
        .help("The same as `locate`; also written `POSITION(part IN s)`.")
        .lenient(takes!(String, String, Int => Int), locate),
    in_spark("split_part", 3..=3)
        .help("The nth piece, from 1 or back from -1.")
        .strict(takes!(String, String, Int => String), split_part),
    in_both("startswith", 2..=2)
        .help("Whether the first string starts with the second.")
        .strict(takes_text_or_bytes!(String => Boolean), starts_with)
        .flink_coercion(FlinkCoercion::TypesBareNull),
    in_spark("substring_index", 3..=3)
        .help("Up to the nth delimiter, from either end.")
        .strict(takes!(String, String, Int => String), substring_index),
];

/// The work of an edit distance grows with the product of the lengths, and cannot be interrupted.
const CHARACTER_PAIRS_MAX: i64 = 100_000_000;

fn contains(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Bool(call.text(0).contains(call.text(1))))
}

fn starts_with(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Bool(call.text(0).starts_with(call.text(1))))
}

fn ends_with(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Bool(call.text(0).ends_with(call.text(1))))
}

/// `instr(whole, part [, from [, occurrence]])`. A negative `from` counts from the end, and
/// searches backwards from there. Occurrences may overlap.
fn instr(call: &Invocation<'_>) -> Result<Value> {
    let whole = call.text(0);
    let part = call.text(1);
    let from = call.optional_int(2).unwrap_or(1);
    let occurrence = call.optional_int(3).unwrap_or(1);
    let Ok(skipped) = usize::try_from(occurrence - 1) else {
        return Err(Class::InvalidParameterValue.error("Occurrences are counted from 1."));
    };

    let positions = whole
        .char_indices()
        .zip(1..)
        .filter_map(|((offset, _), position)| {
            whole[offset..].starts_with(part).then_some(position)
        });
    let found = match from {
        0 => None,
        _ if part.is_empty() => Some(1),
        1.. => positions.filter(|position| *position >= from).nth(skipped),
        _ => {
            // Spark wants the match only to start by that position, and Flink to end by it.
            let mut last = length(whole) + from + 1;
            if !call.dialect.is_spark() {
                last -= length(part) - 1;
            }
            let earlier: Vec<i64> = positions.take_while(|position| *position <= last).collect();
            earlier.into_iter().nth_back(skipped)
        }
    };
    Ok(Value::Int(found.unwrap_or(0)))
}

/// `locate(part, whole [, from])`.
fn locate(call: &Invocation<'_>) -> Result<Value> {
    let is_spark = call.dialect.is_spark();
    let from = match call.optional(2) {
        None => 1,
        Some(Cell::Int(from)) if is_spark => from,
        Some(Cell::Int(from)) => from.max(1),
        // Spark finds nothing from a position of NULL, whatever the strings are.
        Some(_) if is_spark => return Ok(Value::Int(0)),
        Some(_) => return Ok(Value::Null),
    };
    let (Cell::Text(part), Cell::Text(whole)) = (call.arg(0), call.arg(1)) else {
        return Ok(Value::Null);
    };
    Ok(Value::Int(position_from(whole, part, from)))
}

fn position_from(whole: &str, part: &str, from: i64) -> i64 {
    if from < 1 {
        return 0;
    }
    if part.is_empty() {
        return 1;
    }
    let searched = skip(whole, from - 1);
    match searched.find(part) {
        Some(offset) => from + length(&searched[..offset]),
        None => 0,
    }
}

fn find_in_set(call: &Invocation<'_>) -> Result<Value> {
    let wanted = call.text(0);
    let index = call.text(1).split(',').position(|item| item == wanted);
    Ok(Value::Int(index.map_or(0, |index| index as i64 + 1)))
}

/// The fewest insertions, deletions and replacements of a character that turn one string into the
/// other.
fn levenshtein(call: &Invocation<'_>) -> Result<Value> {
    let first = call.text(0);
    let second = call.text(1);
    if length(first) * length(second) > CHARACTER_PAIRS_MAX {
        let message = "These strings are too long for Weir to find their edit distance.";
        return Err(Class::WeirLimit.error(message));
    }
    let distance = strsim::levenshtein(first, second) as i64;
    Ok(Value::Int(match call.optional_int(2) {
        Some(threshold) if distance > threshold => -1,
        _ => distance,
    }))
}

/// A piece that does not exist is the empty string.
fn split_part(call: &Invocation<'_>) -> Result<Value> {
    let whole = call.text(0);
    let pieces: Vec<&str> = match call.text(1) {
        "" => vec![whole],
        delimiter => whole.split(delimiter).collect(),
    };
    let index = match call.int(2) {
        0 => {
            let message = "There is no piece 0: the first is 1, and the last -1.";
            return Err(Class::InvalidIndexOfZero.error(message));
        }
        from_end @ ..0 => pieces.len() as i64 + from_end,
        place => place - 1,
    };
    let piece = usize::try_from(index)
        .ok()
        .and_then(|index| pieces.get(index));
    text(piece.unwrap_or(&""))
}

/// What comes before the nth delimiter, or for a negative n, after the nth from the end.
/// Occurrences of the delimiter may overlap.
fn substring_index(call: &Invocation<'_>) -> Result<Value> {
    let whole = call.text(0);
    let delimiter = call.text(1);
    let count = call.int(2);
    if count == 0 || delimiter.is_empty() {
        return text("");
    }
    let offsets = whole.char_indices().map(|(offset, _)| offset);
    let mut starts = offsets.filter(|&offset| whole[offset..].starts_with(delimiter));
    let skipped = (count.abs() - 1) as usize;
    let part = if count > 0 {
        starts.nth(skipped).map(|start| &whole[..start])
    } else {
        starts
            .nth_back(skipped)
            .map(|start| &whole[start + delimiter.len()..])
    };
    text(part.unwrap_or(whole))
}
