//! Functions that look for one string in another, or split it there.

use super::Body::{self, Lenient, Strict};
use super::call::Arguments;
use super::strings::{length, split_after};
use super::{Function, Signature, text, text_or_bytes};
use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Value};

const TEST: Signature = |_, args| text_or_bytes(args, &[DataType::String], DataType::Boolean);
const SPLIT: Signature = takes!(String, String, Int => String);

const CONTAINS: Body = Strict(TEST, |call| {
    Ok(Value::Bool(call.text(0).contains(call.text(1))))
});
const STARTS: Body = Strict(TEST, |call| {
    Ok(Value::Bool(call.text(0).starts_with(call.text(1))))
});
const ENDS: Body = Strict(TEST, |call| {
    Ok(Value::Bool(call.text(0).ends_with(call.text(1))))
});
const INSTR: Body = Strict(takes!(String, String, Int => Int), occurrence);
const LOCATE: Body = Lenient(takes!(String, String, Int => Int), locate);
const IN_SET: Body = Strict(takes!(String => Int), find_in_set);
const DISTANCE: Body = Strict(takes!(String, String, Int => Int), edit_distance);

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "contains",
        2..=2,
        "Whether the first string holds the second.",
        CONTAINS,
    ),
    Function::new(
        "endswith",
        2..=2,
        "Whether the first string ends with the second.",
        ENDS,
    ),
    Function::spark(
        "find_in_set",
        2..=2,
        "The place of a string in a list with commas, or 0.",
        IN_SET,
    ),
    Function::new(
        "instr",
        2..=4,
        "Where the second string stands in the first, or 0; also from a position, and for the nth \
         time.",
        INSTR,
    ),
    Function::spark(
        "levenshtein",
        2..=3,
        "The edit distance, or -1 if above a threshold.",
        DISTANCE,
    ),
    Function::new(
        "locate",
        2..=3,
        "Where the first string stands in the second, from a position on, or 0.",
        LOCATE,
    ),
    Function::new(
        "position",
        2..=3,
        "The same as `locate`; also written `POSITION(part IN s)`.",
        LOCATE,
    ),
    Function::spark(
        "split_part",
        3..=3,
        "The nth piece, from 1 or back from -1.",
        Strict(SPLIT, split_part),
    ),
    Function::new(
        "startswith",
        2..=2,
        "Whether the first string starts with the second.",
        STARTS,
    ),
    Function::spark(
        "substring_index",
        3..=3,
        "Up to the nth delimiter, from either end.",
        Strict(SPLIT, up_to),
    ),
];

/// The work of an edit distance grows with the product of the lengths, and is done in one step.
const MOST_CHARACTER_PAIRS: i64 = 100_000_000;

fn find(whole: &str, part: &str, from: i64) -> i64 {
    let rest = split_after(whole, from - 1).1;
    match rest.find(part) {
        _ if from < 1 => 0,
        _ if part.is_empty() => 1,
        found => found.map_or(0, |offset| from + length(&rest[..offset])),
    }
}

/// A negative position counts from the end, and searches backwards from there. Occurrences may
/// overlap.
fn occurrence(call: &Arguments<'_>) -> Result<Value> {
    let (whole, part, from) = (
        call.text(0),
        call.text(1),
        call.optional_int(2).unwrap_or(1),
    );
    let Ok(skipped) = usize::try_from(call.optional_int(3).unwrap_or(1) - 1) else {
        return Err(Class::InvalidParameterValue.error("Occurrences are counted from 1."));
    };
    let starts = whole
        .char_indices()
        .zip(1..)
        .filter(|((at, _), _)| whole[*at..].starts_with(part));
    let positions = starts.map(|(_, position)| position);
    let found = match from {
        0 => None,
        _ if part.is_empty() => Some(1),
        1.. => positions.filter(|position| *position >= from).nth(skipped),
        _ => {
            // Flink wants the match to end by that position, and Spark only to start by it.
            let last = length(whole) + from + 1
                - if call.dialect.is_spark() {
                    0
                } else {
                    length(part) - 1
                };
            positions
                .take_while(|position| *position <= last)
                .collect::<Vec<_>>()
                .into_iter()
                .nth_back(skipped)
        }
    };
    Ok(Value::Int(found.unwrap_or(0)))
}

fn locate(call: &Arguments<'_>) -> Result<Value> {
    Ok(
        match (
            call.arg(0),
            call.arg(1),
            call.optional(2).unwrap_or(Cell::Int(1)),
            call.dialect.is_spark(),
        ) {
            // Spark finds nothing from a position of NULL, whatever the strings are.
            (_, _, Cell::Null, true) => Value::Int(0),
            (Cell::Text(part), Cell::Text(whole), Cell::Int(from), true) => {
                Value::Int(find(whole, part, from))
            }
            (Cell::Text(part), Cell::Text(whole), Cell::Int(from), false) => {
                Value::Int(find(whole, part, from.max(1)))
            }
            _ => Value::Null,
        },
    )
}

fn find_in_set(call: &Arguments<'_>) -> Result<Value> {
    let place = call
        .text(1)
        .split(',')
        .position(|item| item == call.text(0));
    Ok(Value::Int(place.map_or(0, |place| place as i64 + 1)))
}

fn edit_distance(call: &Arguments<'_>) -> Result<Value> {
    if length(call.text(0)) * length(call.text(1)) > MOST_CHARACTER_PAIRS {
        return Err(Class::WeirLimit
            .error("These strings are too long for Weir to find their edit distance."));
    }
    let distance = strsim::levenshtein(call.text(0), call.text(1)) as i64;
    Ok(Value::Int(
        if call.optional_int(2).is_some_and(|most| distance > most) {
            -1
        } else {
            distance
        },
    ))
}

fn pieces<'a>(call: &Arguments<'a>) -> Vec<&'a str> {
    if call.text(1).is_empty() {
        vec![call.text(0)]
    } else {
        call.text(0).split(call.text(1)).collect()
    }
}

fn piece<'a>(pieces: &[&'a str], index: i64) -> Option<&'a str> {
    pieces.get(usize::try_from(index).ok()?).copied()
}

fn split_part(call: &Arguments<'_>) -> Result<Value> {
    let pieces = pieces(call);
    let index = match call.int(2) {
        0 => {
            return Err(Class::InvalidIndexOfZero
                .error("There is no piece 0: the first is 1, and the last -1."));
        }
        from_end @ ..0 => pieces.len() as i64 + from_end,
        place => place - 1,
    };
    text(piece(&pieces, index).unwrap_or_default())
}

/// Occurrences of the delimiter may overlap.
fn up_to(call: &Arguments<'_>) -> Result<Value> {
    let (whole, delimiter, count) = (call.text(0), call.text(1), call.int(2));
    let mut starts = whole
        .char_indices()
        .map(|(at, _)| at)
        .filter(|&at| whole[at..].starts_with(delimiter));
    text(match count {
        _ if count == 0 || delimiter.is_empty() => "",
        1.. => starts
            .nth(count as usize - 1)
            .map_or(whole, |at| &whole[..at]),
        _ => starts
            .nth_back((-count - 1) as usize)
            .map_or(whole, |at| &whole[at + delimiter.len()..]),
    })
}
