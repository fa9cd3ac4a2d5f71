//! Flink's own functions of strings.
//!
//! Two of them stand for casts. A length is not part of a [`DataType`], so the parser turns
//! `CAST(x AS CHAR(3))` into the call `cast_char(x, 3)`, and likewise for VARCHAR.

use base64::Engine as _;

use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{Cell, DataType, Dialect, Length, Value};
use crate::expr::functions::characters::{self, length, skip, split_after, substring_start, take};
use crate::expr::functions::constants::constant;
use crate::expr::functions::definition::{
    FlinkCoercion, Function, Notation, ResultLength, in_flink,
};
use crate::expr::functions::encodings::BASE64;
use crate::expr::functions::invocation::Invocation;
use crate::expr::functions::results::{checked_text, text, text_or_null};
use crate::expr::functions::signature::{
    Signature, TypedCall, fixed, never_resolved, takes, uncast,
};
use crate::expr::{CastMode, Expr, ExprOp, typing};

const STRINGS: Signature = takes!(String => String);

pub static FUNCTIONS: &[Function] = &[
    in_flink("ascii", 1..=1)
        .help("The first byte in UTF-8, as a signed number.")
        .strict(takes!(String => Int), first_byte),
    in_flink("cast_char", 2..=2)
        .help("Written `CAST(x AS CHAR(n))`: cut, or padded with spaces.")
        .rewrite(cast_to_char),
    in_flink("cast_varchar", 2..=2)
        .help("Written `CAST(x AS VARCHAR(n))`: cut.")
        .rewrite(cast_to_varchar),
    in_flink("elt", 2..=usize::MAX)
        .help("The nth of the strings that follow n, or NULL.")
        .lenient(takes!(Int, String => String), elt)
        .nullable()
        .result_length(ResultLength::OneOfArguments { from: 1 })
        .flink_coercion(FlinkCoercion::TypesBareNull),
    in_flink("from_base64", 1..=1)
        .help("Reads a string from Base64.")
        .strict(STRINGS, from_base64),
    in_flink("hash_code", 1..=1)
        .help("A 32-bit hash of a string or an integer.")
        .strict(text_or_integer, hash_code),
    in_flink("initcap", 1..=1)
        .help("A capital starts each run of ASCII letters and digits.")
        .strict(STRINGS, initcap)
        .result_length(ResultLength::SameAsFirst),
    in_flink("overlay", 3..=4)
        .help("Written `OVERLAY(s PLACING new FROM position [FOR length])`.")
        .strict(takes!(String, String, Int => String), overlay)
        .result_length(ResultLength::PartOfConcatenation)
        .flink_coercion(FlinkCoercion::NarrowsBigInt),
    in_flink("split_index", 3..=3)
        .help("The nth piece, from 0, or NULL.")
        .strict(text_separator_and_index, split_index)
        .nullable(),
    in_flink("substr", 2..=3)
        .help("The same as `substring`.")
        .strict(takes!(String, Int => String), substring)
        .nullable()
        .result_length(ResultLength::PartOfFirst),
    in_flink("substring", 2..=3)
        .help("From a position, for a length; NULL if that is negative.")
        .strict(takes!(String, Int => String), substring)
        .nullable()
        .result_length(ResultLength::PartOfFirst),
    in_flink("to_base64", 1..=1)
        .help("A string in Base64.")
        .strict(STRINGS, to_base64),
    in_flink("translate", 3..=3)
        .help("Maps one set of characters to another.")
        .lenient(STRINGS, translate)
        .flink_coercion(FlinkCoercion::TypesBareNull),
    in_flink("translate3", 3..=3)
        .help("The same as `translate`.")
        .lenient(STRINGS, translate),
    in_flink("typeof", 1..=1)
        .help("The name of the argument's type.")
        .rewrite(type_name),
];

/// What a cast to CHAR(n) is rewritten to. It takes the text, n, and whether to enforce n.
static CAST_TO_CHAR: Function = in_flink("cast_char", 3..=3)
    .strict(never_resolved, |call| enforce_if_told(call, cut_or_pad))
    .written_as(Notation::Cast)
    .result_length(ResultLength::CastToChar);

/// The same for VARCHAR(n).
static CAST_TO_VARCHAR: Function = in_flink("cast_varchar", 3..=3)
    .strict(never_resolved, |call| enforce_if_told(call, cut))
    .written_as(Notation::Cast)
    .result_length(ResultLength::CastToVarchar);

fn cast_to_char(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    cast_to_length(dialect, &args, Length::Exactly, &CAST_TO_CHAR)
}

fn cast_to_varchar(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    cast_to_length(dialect, &args, Length::at_most, &CAST_TO_VARCHAR)
}

/// Flink trusts a declared length, and leaves a string alone if its type says that it fits.
fn cast_to_length(
    dialect: Dialect,
    args: &[Expr],
    target_of: fn(u32) -> Length,
    function: &'static Function,
) -> Result<Expr> {
    const LENGTH_MAX: i64 = i32::MAX as i64;
    let Some(Value::Int(characters @ 0..=LENGTH_MAX)) = constant(dialect, &args[1]) else {
        return Err(typing::mismatch(
            dialect,
            "A cast to text of a length",
            args,
        ));
    };
    let value = &args[0];
    let from = value.length();
    let to = target_of(characters as u32);

    let is_varchar = to == to.as_varying();
    let fits = from == to || (is_varchar && from.max_chars() <= to.max_chars());
    // The planner itself pads a literal, even under the legacy casts.
    let is_short_literal = value.as_literal().is_some() && from.max_chars() < to.max_chars();
    let is_enforced = !fits && (!dialect.legacy_casts || is_short_literal);

    let args = vec![
        value.clone().cast(DataType::String),
        Expr::literal(Value::Int(characters), DataType::Int),
        Expr::literal(Value::Bool(is_enforced), DataType::Boolean),
    ];
    Ok(Expr::new(
        ExprOp::Function(function),
        args,
        DataType::String,
    ))
}

fn enforce_if_told(
    call: &Invocation<'_>,
    enforce: fn(&str, i64) -> Result<Value>,
) -> Result<Value> {
    if call.arg(2).is_true() {
        enforce(call.text(0), call.int(1))
    } else {
        text(call.text(0))
    }
}

/// Makes `value` fit a VARCHAR of this many characters.
pub fn cut(value: &str, characters: i64) -> Result<Value> {
    text(take(value, characters))
}

/// Makes `value` fit a CHAR of this many characters.
pub fn cut_or_pad(value: &str, characters: i64) -> Result<Value> {
    let kept = take(value, characters);
    let lacking = (characters - length(kept)) as usize;
    limits::STRING_BYTES.check(lacking as u64)?;
    text(&[kept, &" ".repeat(lacking)].concat())
}

/// The cast makes the result a STRING, where the bare literal would be a CHAR(n).
fn type_name(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    let mut name = dialect.column_type(args[0].data_type, args[0].length());
    if !args[0].is_nullable(&|_| true) {
        name += " NOT NULL";
    }
    let name = Expr::literal(Value::Text(name.into()), DataType::String);
    typing::explicit_cast(dialect, name, DataType::String, CastMode::Explicit)
}

fn first_byte(call: &Invocation<'_>) -> Result<Value> {
    let first = call.text(0).bytes().next().unwrap_or(0);
    Ok(Value::Int(first.cast_signed().into()))
}

fn elt(call: &Invocation<'_>) -> Result<Value> {
    let Cell::Int(place @ 1..) = call.arg(0) else {
        return Ok(Value::Null);
    };
    let chosen = call.optional(place as usize);
    Ok(chosen.map_or(Value::Null, Cell::to_value))
}

fn to_base64(call: &Invocation<'_>) -> Result<Value> {
    checked_text(&BASE64.encode(call.text(0)))
}

fn from_base64(call: &Invocation<'_>) -> Result<Value> {
    let encoded = call.text(0);
    let Ok(bytes) = BASE64.decode(encoded) else {
        return Err(Class::ConversionInvalidInput.error(format!("'{encoded}' is not Base64.")));
    };
    checked_text(&String::from_utf8_lossy(&bytes))
}

fn text_or_integer(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let given = args[0].data_type;
    if given != DataType::String && !given.is_integer() {
        return None;
    }
    uncast(args, DataType::Int)
}

/// Java's `hashCode`. Flink takes the absolute value of a string's.
fn hash_code(call: &Invocation<'_>) -> Result<Value> {
    let hash = match (call.arg(0), call.type_of(0)) {
        (Cell::Text(text), _) => {
            let mut hash: i32 = 0;
            for unit in text.encode_utf16() {
                hash = hash.wrapping_mul(31).wrapping_add(unit.into());
            }
            hash.wrapping_abs()
        }
        (Cell::Int(long), DataType::BigInt) => (long ^ (long >> 32)) as i32,
        (number, _) => number.int() as i32,
    };
    Ok(Value::Int(hash.into()))
}

fn initcap(call: &Invocation<'_>) -> Result<Value> {
    let mut capitalised = String::new();
    let mut is_in_word = false;
    for character in call.text(0).chars() {
        if is_in_word {
            capitalised.push(character.to_ascii_lowercase());
        } else {
            capitalised.push(character.to_ascii_uppercase());
        }
        is_in_word = character.is_ascii_alphanumeric();
    }
    text(&capitalised)
}

/// A position outside the string changes nothing, and a length of zero or less replaces all the
/// rest.
fn overlay(call: &Invocation<'_>) -> Result<Value> {
    let whole = call.text(0);
    let inserted = call.text(1);
    let position = call.int(2);
    if !(1..=length(whole)).contains(&position) {
        return text(whole);
    }
    let (before, rest) = split_after(whole, position - 1);
    let replaced = call.optional_int(3).unwrap_or_else(|| length(inserted));
    let after = if replaced > 0 {
        skip(rest, replaced)
    } else {
        ""
    };
    checked_text(&[before, inserted, after].concat())
}

/// Unlike in Spark, a position before the start makes the empty string, whatever the length.
fn substring(call: &Invocation<'_>) -> Result<Value> {
    let whole = call.text(0);
    let start = substring_start(whole, call.int(1));
    match call.optional_int(2).unwrap_or(i64::MAX) {
        ..0 => Ok(Value::Null),
        _ if start < 0 => text(""),
        count => text(take(skip(whole, start), count)),
    }
}

fn text_separator_and_index(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let separator = if args[1].data_type.is_integer() {
        DataType::Int
    } else {
        DataType::String
    };
    let parameters = [DataType::String, separator, DataType::Int];
    fixed(args, &parameters, DataType::String)
}

/// A separator that is a number stands for the character with that code, and an empty one for any
/// white space.
fn split_index(call: &Invocation<'_>) -> Result<Value> {
    let whole = call.text(0);
    let Ok(index) = usize::try_from(call.int(2)) else {
        return Ok(Value::Null);
    };
    text_or_null(match call.arg(1) {
        _ if whole.is_empty() => None,
        Cell::Int(code @ 1..=255) => whole.split(char::from(code as u8)).nth(index),
        Cell::Text("") => whole.split(char::is_whitespace).nth(index),
        Cell::Text(separator) => whole.split(separator).nth(index),
        _ => None,
    })
}

/// NULL is an empty set of characters.
fn translate(call: &Invocation<'_>) -> Result<Value> {
    let Cell::Text(whole) = call.arg(0) else {
        return Ok(Value::Null);
    };
    let set_at = |position: usize| match call.arg(position) {
        Cell::Text(listed) => listed,
        _ => "",
    };
    checked_text(&characters::translate(whole, set_at(1), set_at(2)))
}
