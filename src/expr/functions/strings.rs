//! Functions that measure, cut and build strings. Positions and lengths count characters, from 1.
//!
//! A BINARY is held as a string with one character for each byte, so the same kernels measure and
//! cut bytes too. Where Flink's function of a name differs in more than a detail, it is in
//! `flink/strings.rs`.

use super::characters::{self, length, skip, split_after, substring_start, take};
use super::definition::{
    FlinkCoercion, Function, Notation, ResultLength, in_both, in_flink, in_spark,
};
use super::invocation::Invocation;
use super::results::{checked_text, text};
use super::signature::{Signature, takes, takes_text_or_bytes};
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{Batch, Cell, Column, DataType, Value, Values, words};

const STRINGS: Signature = takes!(String => String);

pub static FUNCTIONS: &[Function] = &[
    in_spark("ascii", 1..=1)
        .help("The code point of the first character.")
        .strict(takes!(String => Int), first_code_point),
    in_spark("bit_length", 1..=1)
        .help("The number of bits in UTF-8.")
        .strict(takes_text_or_bytes!(String => Int), bit_length),
    in_both("btrim", 1..=2)
        .help("`trim`, with the characters given second.")
        .strict(STRINGS, |call| trim_string_first(call, StringEnds::Both))
        .flink_coercion(FlinkCoercion::TypesBareNull),
    in_spark("char", 1..=1)
        .help("The same as `chr`.")
        .strict(takes!(BigInt => String), character),
    in_both("char_length", 1..=1)
        .help("The number of characters.")
        .strict(takes_text_or_bytes!(String => Int), char_length),
    in_both("character_length", 1..=1)
        .help("The same as `char_length`.")
        .strict(takes_text_or_bytes!(String => Int), char_length),
    in_both("chr", 1..=1)
        .help("The character with this code, modulo 256.")
        .strict(takes!(BigInt => String), character),
    in_both("concat", 1..=usize::MAX)
        .help("The strings end to end; in Spark also written `||`.")
        .strict(takes_text_or_bytes!(String => String), concat)
        .by_column(concat_columns),
    in_flink("||", 2..=2)
        .help("The strings end to end.")
        .strict(STRINGS, concat)
        .by_column(concat_columns)
        .written_as(Notation::Infix)
        .result_length(ResultLength::Concatenation),
    in_both("concat_ws", 1..=usize::MAX)
        .help("Joins by the first string, skipping NULLs.")
        .lenient(STRINGS, concat_with_separator),
    in_spark("elt", 2..=usize::MAX)
        .help("The nth of the strings that follow n.")
        .lenient(takes_text_or_bytes!(Int, String => String), elt)
        .nullable()
        .result_length(ResultLength::OneOfArguments { from: 1 }),
    in_spark("initcap", 1..=1)
        .help("With a capital after each space, and no other.")
        .strict(STRINGS, initcap)
        .result_length(ResultLength::SameAsFirst),
    in_spark("lcase", 1..=1)
        .help("The same as `lower`.")
        .strict(STRINGS, |call| text(&call.text(0).to_lowercase())),
    in_both("left", 2..=2)
        .help("The first n characters.")
        .strict(takes_text_or_bytes!(String, Int => String), left)
        .result_length(ResultLength::PartOfFirst),
    in_spark("len", 1..=1)
        .help("The same as `char_length`.")
        .strict(takes_text_or_bytes!(String => Int), char_length),
    in_spark("length", 1..=1)
        .help("The same as `char_length`.")
        .strict(takes_text_or_bytes!(String => Int), char_length),
    in_both("lower", 1..=1)
        .help("In lower case.")
        .strict(STRINGS, |call| text(&call.text(0).to_lowercase()))
        .result_length(ResultLength::SameAsFirst),
    in_spark("lpad", 2..=3)
        .help("Padded at the start, or cut, to a length.")
        .strict(takes!(String, Int, String => String), lpad),
    in_flink("lpad", 3..=3)
        .help("The same, but NULL for a negative length or no padding.")
        .strict(takes!(String, Int, String => String), lpad)
        .nullable(),
    in_spark("ltrim", 1..=2)
        .help("`trim` of the start alone.")
        .strict(STRINGS, |call| trim_string_last(call, StringEnds::Start))
        .result_length(ResultLength::PartOfFirst),
    in_flink("ltrim", 1..=2)
        .help("`btrim` of the start alone.")
        .strict(STRINGS, |call| trim_string_first(call, StringEnds::Start))
        .result_length(ResultLength::PartOfFirst),
    in_spark("octet_length", 1..=1)
        .help("The number of bytes in UTF-8.")
        .strict(takes_text_or_bytes!(String => Int), octet_length),
    in_spark("overlay", 3..=4)
        .help("Written `OVERLAY(s PLACING new FROM position [FOR length])`.")
        .strict(takes_text_or_bytes!(String, String, Int => String), overlay)
        .result_length(ResultLength::PartOfConcatenation),
    in_both("repeat", 2..=2)
        .help("The string n times.")
        .strict(takes!(String, Int => String), repeat),
    in_spark("replace", 2..=3)
        .help("Replaces every occurrence of the second string.")
        .strict(STRINGS, replace),
    in_flink("replace", 3..=3)
        .help("The same, but '' occurs between all characters.")
        .strict(STRINGS, replace),
    in_both("reverse", 1..=1)
        .help("The characters from last to first.")
        .strict(takes_text_or_bytes!(String => String), reverse),
    in_both("right", 2..=2)
        .help("The last n characters.")
        .strict(takes!(String, Int => String), right)
        .result_length(ResultLength::PartOfFirst),
    in_spark("rpad", 2..=3)
        .help("Padded at the end, or cut, to a length.")
        .strict(takes!(String, Int, String => String), rpad),
    in_flink("rpad", 3..=3)
        .help("The same, but NULL for a negative length or no padding.")
        .strict(takes!(String, Int, String => String), rpad)
        .nullable(),
    in_spark("rtrim", 1..=2)
        .help("`trim` of the end alone.")
        .strict(STRINGS, |call| trim_string_last(call, StringEnds::End))
        .result_length(ResultLength::PartOfFirst),
    in_flink("rtrim", 1..=2)
        .help("`btrim` of the end alone.")
        .strict(STRINGS, |call| trim_string_first(call, StringEnds::End))
        .result_length(ResultLength::PartOfFirst),
    in_spark("space", 1..=1)
        .help("n spaces.")
        .strict(takes!(Int => String), |call| repeated(" ", call.int(0))),
    in_spark("substr", 2..=3)
        .help("The same as `substring`.")
        .strict(takes_text_or_bytes!(String, Int => String), substring)
        .result_length(ResultLength::PartOfFirst),
    in_spark("substring", 2..=3)
        .help("From a position, which counts from the end if negative, for a length.")
        .strict(takes_text_or_bytes!(String, Int => String), substring)
        .result_length(ResultLength::PartOfFirst),
    in_spark("translate", 3..=3)
        .help("Maps one set of characters to another.")
        .strict(STRINGS, translate),
    in_both("trim", 1..=2)
        .help(
            "Without spaces, or the characters given first, at either end. Also `TRIM(LEADING 'x' \
             FROM s)` and the like.",
        )
        .strict(STRINGS, |call| trim_string_last(call, StringEnds::Both))
        .result_length(ResultLength::PartOfLast),
    in_spark("ucase", 1..=1)
        .help("The same as `upper`.")
        .strict(STRINGS, |call| text(&call.text(0).to_uppercase())),
    in_both("upper", 1..=1)
        .help("In upper case.")
        .strict(STRINGS, |call| text(&call.text(0).to_uppercase()))
        .result_length(ResultLength::SameAsFirst),
];

fn char_length(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Int(length(call.text(0))))
}

fn octet_length(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Int(call.bytes(0).len() as i64))
}

fn bit_length(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Int(call.bytes(0).len() as i64 * 8))
}

fn first_code_point(call: &Invocation<'_>) -> Result<Value> {
    let first = call.text(0).chars().next();
    Ok(Value::Int(first.map_or(0, |first| first as i64)))
}

fn character(call: &Invocation<'_>) -> Result<Value> {
    match call.int(0) {
        ..0 => text(""),
        code => text(&char::from(code as u8).to_string()),
    }
}

fn left(call: &Invocation<'_>) -> Result<Value> {
    text(take(call.text(0), call.int(1)))
}

fn right(call: &Invocation<'_>) -> Result<Value> {
    let whole = call.text(0);
    text(skip(whole, length(whole) - call.int(1)))
}

fn substring(call: &Invocation<'_>) -> Result<Value> {
    text(part_of(call.text(0), call.int(1), call.optional_int(2)))
}

/// Spark's SUBSTRING. A range that starts before the string still counts from there.
fn part_of(whole: &str, position: i64, count: Option<i64>) -> &str {
    let start = substring_start(whole, position);
    let end = start + count.unwrap_or(i32::MAX.into());
    skip(take(whole, end), start)
}

/// Without a length, or with a negative one, as many characters are replaced as are put in.
fn overlay(call: &Invocation<'_>) -> Result<Value> {
    let whole = call.text(0);
    let inserted = call.text(1);
    let position = call.int(2);
    let replaced = match call.optional_int(3) {
        Some(count @ 0..) => count,
        _ => length(inserted),
    };
    let before = part_of(whole, 1, Some(position - 1));
    let after = part_of(whole, position + replaced, None);
    checked_text(&[before, inserted, after].concat())
}

fn concat(call: &Invocation<'_>) -> Result<Value> {
    let bytes = call.cells().map(|part| part.text().len() as u64).sum();
    limits::STRING_BYTES.check(bytes)?;
    text(&call.cells().map(Cell::text).collect::<String>())
}

/// Copies the parts of every row straight into the result's one buffer. It declines if the whole
/// batch is over the limit for a string, since some row might then be too.
fn concat_columns(args: &Batch, result: DataType) -> Option<Column> {
    let mut parts = Vec::with_capacity(args.columns().len());
    let mut bytes = 0;
    for column in args.columns() {
        let Values::Text { text, offsets } = column.values() else {
            return None;
        };
        parts.push((text.as_bytes(), offsets.as_slice()));
        bytes += text.len() as u64;
    }
    limits::STRING_BYTES.check(bytes).ok()?;

    let mut joined = words::WordWriter::with_capacity(bytes as usize);
    let mut joined_offsets = vec![0; args.rows() + 1];
    for (row, end) in joined_offsets[1..].iter_mut().enumerate() {
        for (text, offsets) in &parts {
            joined.push_range(text, offsets[row]..offsets[row + 1]);
        }
        *end = joined.written();
    }
    let values = Values::from_strings(joined, joined_offsets);
    let inputs: Vec<&Column> = args.columns().iter().map(|column| &**column).collect();
    Some(Column::from_kernel(result, values, &inputs))
}

fn concat_with_separator(call: &Invocation<'_>) -> Result<Value> {
    let Cell::Text(separator) = call.arg(0) else {
        return Ok(Value::Null);
    };
    let parts = call.cells().skip(1).filter(|part| !part.is_null());
    let parts: Vec<&str> = parts.map(Cell::text).collect();
    let part_bytes: u64 = parts.iter().map(|part| part.len() as u64).sum();
    let separator_bytes = parts.len().saturating_sub(1) as u64 * separator.len() as u64;
    limits::STRING_BYTES.check(part_bytes + separator_bytes)?;
    text(&parts.join(separator))
}

fn elt(call: &Invocation<'_>) -> Result<Value> {
    let Cell::Int(place) = call.arg(0) else {
        return Ok(Value::Null);
    };
    if place > 0
        && let Some(chosen) = call.optional(place as usize)
    {
        return Ok(chosen.to_value());
    }
    Err(Class::InvalidArrayIndex.error(format!("`elt` has no string {place}.")))
}

fn initcap(call: &Invocation<'_>) -> Result<Value> {
    let mut capitalised = String::new();
    for word in call.text(0).to_lowercase().split_inclusive(' ') {
        let (first, rest) = split_after(word, 1);
        // A capital of several letters, as that of ß, keeps only the first of them large.
        let capital = first.to_uppercase();
        let (large, small) = split_after(&capital, 1);
        capitalised.extend([large, &small.to_lowercase(), rest]);
    }
    text(&capitalised)
}

fn lpad(call: &Invocation<'_>) -> Result<Value> {
    pad(call, |kept, filler| [filler, kept].concat())
}

fn rpad(call: &Invocation<'_>) -> Result<Value> {
    pad(call, |kept, filler| [kept, filler].concat())
}

/// Cuts the string to the wanted length, and has `join` add the filler for what it still lacks.
fn pad(call: &Invocation<'_>, join: fn(&str, &str) -> String) -> Result<Value> {
    let wanted = call.int(1);
    let padding = call.optional_text(2).unwrap_or(" ");
    if !call.dialect.is_spark() && (wanted < 0 || padding.is_empty()) {
        return Ok(Value::Null);
    }
    let kept = take(call.text(0), wanted);
    let lacking = if padding.is_empty() {
        0
    } else {
        (wanted - length(kept)).max(0)
    };
    limits::STRING_BYTES.check(lacking as u64)?;
    let filler: String = padding.chars().cycle().take(lacking as usize).collect();
    checked_text(&join(kept, &filler))
}

/// Where a string is trimmed.
#[derive(Clone, Copy)]
enum StringEnds {
    Start,
    End,
    Both,
}

/// Trims for a call written `(string [, characters])`.
fn trim_string_first(call: &Invocation<'_>, ends: StringEnds) -> Result<Value> {
    trim(call.text(0), call.optional_text(1).unwrap_or(" "), ends)
}

/// Trims for a call written `([characters,] string)`.
fn trim_string_last(call: &Invocation<'_>, ends: StringEnds) -> Result<Value> {
    match call.optional_text(1) {
        Some(whole) => trim(whole, call.text(0), ends),
        None => trim(call.text(0), " ", ends),
    }
}

/// `unwanted` is a set of characters, and not a prefix or a suffix.
fn trim(whole: &str, unwanted: &str, ends: StringEnds) -> Result<Value> {
    let is_unwanted = |character: char| unwanted.contains(character);
    text(match ends {
        StringEnds::Start => whole.trim_start_matches(is_unwanted),
        StringEnds::End => whole.trim_end_matches(is_unwanted),
        StringEnds::Both => whole.trim_matches(is_unwanted),
    })
}

fn repeat(call: &Invocation<'_>) -> Result<Value> {
    repeated(call.text(0), call.int(1))
}

fn repeated(part: &str, times: i64) -> Result<Value> {
    let times = times.max(0);
    limits::STRING_BYTES.check(part.len() as u64 * times as u64)?;
    text(&part.repeat(times as usize))
}

fn replace(call: &Invocation<'_>) -> Result<Value> {
    let whole = call.text(0);
    let from = call.text(1);
    let to = call.optional_text(2).unwrap_or("");
    if from.is_empty() && call.dialect.is_spark() {
        return text(whole);
    }
    let occurrences = whole.matches(from).count() as u64;
    limits::STRING_BYTES.check(occurrences * to.len() as u64)?;
    text(&whole.replace(from, to))
}

fn reverse(call: &Invocation<'_>) -> Result<Value> {
    text(&call.text(0).chars().rev().collect::<String>())
}

fn translate(call: &Invocation<'_>) -> Result<Value> {
    text(&characters::translate(
        call.text(0),
        call.text(1),
        call.text(2),
    ))
}
