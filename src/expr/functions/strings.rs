//! Functions that measure, cut and build strings. Positions and lengths count characters, from 1.

use super::Body::{self, Lenient, Strict};
use super::call::Arguments;
use super::{Function, Signature, grown_text, text, text_or_bytes};
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{Batch, Cell, Column, DataType, Value, Values, words};

const STRINGS: Signature = takes!(String => String);
const COUNTED: Signature = takes!(String, Int => String);
const MEASURE: Signature = |_, args| text_or_bytes(args, &[DataType::String], DataType::Int);
const WHOLES: Signature = |_, args| text_or_bytes(args, &[DataType::String], DataType::String);
const PART: Signature =
    |_, args| text_or_bytes(args, &[DataType::String, DataType::Int], DataType::String);

const LENGTH: Body = Strict(MEASURE, |call| Ok(Value::Int(length(call.text(0)))));
const BYTES: Body = Strict(MEASURE, |call| Ok(Value::Int(call.bytes(0).len() as i64)));
const BITS: Body = Strict(MEASURE, |call| {
    Ok(Value::Int(call.bytes(0).len() as i64 * 8))
});
const CODE: Body = Strict(takes!(String => Int), |call| {
    Ok(Value::Int(
        call.text(0).chars().next().map_or(0, |first| first as i64),
    ))
});
const CHARACTER: Body = Strict(takes!(BigInt => String), character);
const LOWER: Body = Strict(STRINGS, |call| text(&call.text(0).to_lowercase()));
const UPPER: Body = Strict(STRINGS, |call| text(&call.text(0).to_uppercase()));
const SUBSTRING: Body = Strict(PART, |call| {
    text(cut(call.text(0), call.int(1), call.optional_int(2)))
});
const LEFT: Body = Strict(PART, |call| text(split_after(call.text(0), call.int(1)).0));
const RIGHT: Body = Strict(COUNTED, |call| {
    text(split_after(call.text(0), length(call.text(0)) - call.int(1)).1)
});
const PAD_LEFT: Body = Strict(takes!(String, Int, String => String), |call| {
    pad(call, Side::Start)
});
const PAD_RIGHT: Body = Strict(takes!(String, Int, String => String), |call| {
    pad(call, Side::End)
});
const OVERLAY: Body = Strict(
    |_, args| {
        text_or_bytes(
            args,
            &[DataType::String, DataType::String, DataType::Int],
            DataType::String,
        )
    },
    overlay,
);
const NTH: Body = Lenient(
    |_, args| text_or_bytes(args, &[DataType::Int, DataType::String], DataType::String),
    nth,
);
const REVERSE: Body = Strict(WHOLES, |call| {
    text(&call.text(0).chars().rev().collect::<String>())
});

/// Trims some sides. `$last` says whether the string comes after the characters to take off.
macro_rules! trim {
    ($($side:ident),+; string_last: $last:literal) => {
        Strict(STRINGS, |call| trim(call, &[$(Side::$side),+], $last))
    };
}

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "ascii",
        1..=1,
        "The code point of the first character.",
        CODE,
    ),
    Function::spark("bit_length", 1..=1, "The number of bits in UTF-8.", BITS),
    Function::new(
        "btrim",
        1..=2,
        "`trim`, with the characters given second.",
        trim!(Start, End; string_last: false),
    ),
    Function::spark("char", 1..=1, "The same as `chr`.", CHARACTER),
    Function::new("char_length", 1..=1, "The number of characters.", LENGTH),
    Function::new(
        "character_length",
        1..=1,
        "The same as `char_length`.",
        LENGTH,
    ),
    Function::new(
        "chr",
        1..=1,
        "The character with this code, modulo 256.",
        CHARACTER,
    ),
    Function::new(
        "concat",
        1..=usize::MAX,
        "The strings end to end; in Spark also written `||`.",
        Strict(WHOLES, concat),
    )
    .by_column(concat_columns),
    Function::flink(
        "||",
        2..=2,
        "The strings end to end.",
        Strict(STRINGS, concat),
    )
    .by_column(concat_columns),
    Function::new(
        "concat_ws",
        1..=usize::MAX,
        "Joins by the first string, skipping NULLs.",
        Lenient(STRINGS, join),
    ),
    Function::spark(
        "elt",
        2..=usize::MAX,
        "The nth of the strings that follow n.",
        NTH,
    )
    .making_nulls(),
    Function::spark(
        "initcap",
        1..=1,
        "With a capital after each space, and no other.",
        Strict(STRINGS, capitalise),
    ),
    Function::spark("lcase", 1..=1, "The same as `lower`.", LOWER),
    Function::new("left", 2..=2, "The first n characters.", LEFT),
    Function::spark("len", 1..=1, "The same as `char_length`.", LENGTH),
    Function::spark("length", 1..=1, "The same as `char_length`.", LENGTH),
    Function::new("lower", 1..=1, "In lower case.", LOWER),
    Function::spark(
        "lpad",
        2..=3,
        "Padded at the start, or cut, to a length.",
        PAD_LEFT,
    ),
    Function::flink(
        "lpad",
        3..=3,
        "The same, but NULL for a negative length or no padding.",
        PAD_LEFT,
    )
    .making_nulls(),
    Function::spark(
        "ltrim",
        1..=2,
        "`trim` of the start alone.",
        trim!(Start; string_last: true),
    ),
    Function::flink(
        "ltrim",
        1..=2,
        "`btrim` of the start alone.",
        trim!(Start; string_last: false),
    ),
    Function::spark(
        "octet_length",
        1..=1,
        "The number of bytes in UTF-8.",
        BYTES,
    ),
    Function::spark(
        "overlay",
        3..=4,
        "Written `OVERLAY(s PLACING new FROM position [FOR length])`.",
        OVERLAY,
    ),
    Function::new(
        "repeat",
        2..=2,
        "The string n times.",
        Strict(COUNTED, |call| repeat(call.text(0), call.int(1))),
    ),
    Function::spark(
        "replace",
        2..=3,
        "Replaces every occurrence of the second string.",
        Strict(STRINGS, replace),
    ),
    Function::flink(
        "replace",
        3..=3,
        "The same, but '' occurs between all characters.",
        Strict(STRINGS, replace),
    ),
    Function::new(
        "reverse",
        1..=1,
        "The characters from last to first.",
        REVERSE,
    ),
    Function::new("right", 2..=2, "The last n characters.", RIGHT),
    Function::spark(
        "rpad",
        2..=3,
        "Padded at the end, or cut, to a length.",
        PAD_RIGHT,
    ),
    Function::flink(
        "rpad",
        3..=3,
        "The same, but NULL for a negative length or no padding.",
        PAD_RIGHT,
    )
    .making_nulls(),
    Function::spark(
        "rtrim",
        1..=2,
        "`trim` of the end alone.",
        trim!(End; string_last: true),
    ),
    Function::flink(
        "rtrim",
        1..=2,
        "`btrim` of the end alone.",
        trim!(End; string_last: false),
    ),
    Function::spark(
        "space",
        1..=1,
        "n spaces.",
        Strict(takes!(Int => String), |call| repeat(" ", call.int(0))),
    ),
    Function::spark("substr", 2..=3, "The same as `substring`.", SUBSTRING),
    Function::spark(
        "substring",
        2..=3,
        "From a position, which counts from the end if negative, for a length.",
        SUBSTRING,
    ),
    Function::spark(
        "translate",
        3..=3,
        "Maps one set of characters to another.",
        Strict(STRINGS, translate),
    ),
    Function::new(
        "trim",
        1..=2,
        "Without spaces, or the characters given first, at either end. Also `TRIM(LEADING 'x' \
         FROM s)` and the like.",
        trim!(Start, End; string_last: true),
    ),
    Function::spark("ucase", 1..=1, "The same as `upper`.", UPPER),
    Function::new("upper", 1..=1, "In upper case.", UPPER),
];

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Start,
    End,
}

pub fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

/// The first `count` characters, or as many as there are, and the rest.
pub fn split_after(text: &str, count: i64) -> (&str, &str) {
    let boundary = text
        .char_indices()
        .nth(count.clamp(0, text.len() as i64) as usize);
    text.split_at(boundary.map_or(text.len(), |(offset, _)| offset))
}

fn cut(whole: &str, position: i64, count: Option<i64>) -> &str {
    let start = if position < 0 {
        length(whole) + position
    } else {
        (position - 1).max(0)
    };
    let end = start + count.unwrap_or(i32::MAX.into());
    split_after(split_after(whole, end).0, start).1
}

fn character(call: &Arguments<'_>) -> Result<Value> {
    if call.int(0) < 0 {
        text("")
    } else {
        text(&char::from(call.int(0) as u8).to_string())
    }
}

fn concat(call: &Arguments<'_>) -> Result<Value> {
    limits::STRING_BYTES.check(
        call.args
            .cells(call.row)
            .map(|part| part.text().len() as u64)
            .sum(),
    )?;
    text(
        &call
            .args
            .cells(call.row)
            .map(Cell::text)
            .collect::<String>(),
    )
}

fn concat_columns(args: &Batch, result: DataType) -> Option<Column> {
    let texts = args.columns().iter().map(|column| match column.values() {
        Values::Text { text, offsets } => Some((text.as_str(), offsets.as_slice())),
        _ => None,
    });
    let parts: Vec<(&str, &[usize])> = texts.collect::<Option<_>>()?;
    let bytes = parts.iter().map(|(text, _)| text.len() as u64).sum::<u64>();
    limits::STRING_BYTES.check(bytes).ok()?;
    let (mut text, mut offsets) = (
        words::WordWriter::with_capacity(bytes as usize),
        vec![0; args.rows() + 1],
    );
    for (row, end) in offsets[1..].iter_mut().enumerate() {
        for (part, ends) in &parts {
            text.copy(part.as_bytes(), ends[row]..ends[row + 1]);
        }
        *end = text.written();
    }
    let inputs: Vec<&Column> = args.columns().iter().map(|column| &**column).collect();
    Some(Column::computed(
        result,
        Values::of_strings(text, offsets),
        &inputs,
    ))
}

fn join(call: &Arguments<'_>) -> Result<Value> {
    let Cell::Text(separator) = call.arg(0) else {
        return Ok(Value::Null);
    };
    let parts: Vec<&str> = call
        .args
        .cells(call.row)
        .skip(1)
        .filter(|part| !part.is_null())
        .map(Cell::text)
        .collect();
    let separators = parts.len().saturating_sub(1) as u64 * separator.len() as u64;
    limits::STRING_BYTES
        .check(separators + parts.iter().map(|part| part.len() as u64).sum::<u64>())?;
    text(&parts.join(separator))
}

fn nth(call: &Arguments<'_>) -> Result<Value> {
    let Cell::Int(place) = call.arg(0) else {
        return Ok(Value::Null);
    };
    let chosen = if place > 0 {
        call.optional(place as usize)
    } else {
        None
    };
    chosen
        .map(Cell::to_value)
        .ok_or_else(|| Class::InvalidArrayIndex.error(format!("`elt` has no string {place}.")))
}

fn capitalise(call: &Arguments<'_>) -> Result<Value> {
    let capitalised = |word: &str| {
        let (first, rest) = split_after(word, 1);
        // A capital of several letters, as that of ß, keeps only the first of them large.
        let capital = first.to_uppercase();
        let (large, small) = split_after(&capital, 1);
        [large, &small.to_lowercase(), rest].concat()
    };
    text(
        &call
            .text(0)
            .to_lowercase()
            .split_inclusive(' ')
            .map(capitalised)
            .collect::<String>(),
    )
}

fn pad(call: &Arguments<'_>, side: Side) -> Result<Value> {
    let (wanted, padding) = (call.int(1), call.optional(2).map_or(" ", Cell::text));
    if !call.dialect.is_spark() && (wanted < 0 || padding.is_empty()) {
        return Ok(Value::Null);
    }
    let kept = split_after(call.text(0), wanted).0;
    let lacking = if padding.is_empty() {
        0
    } else {
        (wanted - length(kept)).max(0)
    };
    limits::STRING_BYTES.check(lacking as u64)?;
    let filler: String = padding.chars().cycle().take(lacking as usize).collect();
    grown_text(
        &if side == Side::Start {
            [&filler, kept]
        } else {
            [kept, &filler]
        }
        .concat(),
    )
}

fn trim(call: &Arguments<'_>, sides: &[Side], string_last: bool) -> Result<Value> {
    let (whole, unwanted) = match call.optional(1) {
        None => (call.text(0), " "),
        Some(second) if string_last => (second.text(), call.text(0)),
        Some(second) => (call.text(0), second.text()),
    };
    let is_unwanted = |character: char| unwanted.contains(character);
    text(sides.iter().fold(whole, |rest, side| match side {
        Side::Start => rest.trim_start_matches(is_unwanted),
        Side::End => rest.trim_end_matches(is_unwanted),
    }))
}

fn overlay(call: &Arguments<'_>) -> Result<Value> {
    let (whole, new, position) = (call.text(0), call.text(1), call.int(2));
    let replaced = call
        .optional_int(3)
        .filter(|count| *count >= 0)
        .unwrap_or_else(|| length(new));
    grown_text(
        &[
            cut(whole, 1, Some(position - 1)),
            new,
            cut(whole, position + replaced, None),
        ]
        .concat(),
    )
}

fn repeat(part: &str, times: i64) -> Result<Value> {
    limits::STRING_BYTES.check(part.len() as u64 * times.max(0) as u64)?;
    text(&part.repeat(times.max(0) as usize))
}

fn replace(call: &Arguments<'_>) -> Result<Value> {
    let (whole, from, to) = (
        call.text(0),
        call.text(1),
        call.optional(2).map_or("", Cell::text),
    );
    if from.is_empty() && call.dialect.is_spark() {
        return text(whole);
    }
    limits::STRING_BYTES.check(whole.matches(from).count() as u64 * to.len() as u64)?;
    text(&whole.replace(from, to))
}

fn translate(call: &Arguments<'_>) -> Result<Value> {
    text(&translated(call.text(0), call.text(1), call.text(2)))
}

/// A character with no counterpart is dropped.
pub fn translated(whole: &str, from: &str, to: &str) -> String {
    let counterpart = |character: char| match from.chars().position(|listed| listed == character) {
        Some(position) => to.chars().nth(position),
        None => Some(character),
    };
    whole.chars().filter_map(counterpart).collect()
}
