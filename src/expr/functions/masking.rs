//! Functions that make a string safe to pass on. `mask` hides its content and keeps its shape, so
//! that `Ab-12` becomes `Xx-nn`, and `quote` makes it a literal for a query.

use super::constants::constant;
use super::definition::{Function, in_spark};
use super::invocation::Invocation;
use super::results::checked_text;
use super::signature::{TypedCall, fixed, takes};
use crate::base::error::Result;
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::Expr;

pub static FUNCTIONS: &[Function] = &[
    in_spark("mask", 1..=5)
        .help("Replaces capitals, small letters, digits and the rest; NULL keeps a kind.")
        .lenient(text_and_replacements, mask),
    in_spark("quote", 1..=1)
        .help("In single quotes, with those inside escaped.")
        .strict(takes!(String => String), quote),
];

/// Each replacement has to be a constant: one character, or NULL.
fn text_and_replacements(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let is_replacement = |arg: &Expr| match constant(dialect, arg) {
        Some(Value::Text(character)) => character.chars().count() == 1,
        Some(Value::Null) => true,
        _ => false,
    };
    let is_text = matches!(args[0].data_type, DataType::String | DataType::Null);
    if !is_text || !args[1..].iter().all(is_replacement) {
        return None;
    }
    fixed(args, &[DataType::String], DataType::String)
}

/// `mask(text [, for_upper [, for_lower [, for_digit [, for_other]]]])`.
fn mask(call: &Invocation<'_>) -> Result<Value> {
    let Cell::Text(plain) = call.arg(0) else {
        return Ok(Value::Null);
    };
    let replacement = |position: usize, default: Option<char>| match call.optional(position) {
        None => default,
        Some(Cell::Text(given)) => given.chars().next(),
        Some(_) => None,
    };
    let for_upper = replacement(1, Some('X'));
    let for_lower = replacement(2, Some('x'));
    let for_digit = replacement(3, Some('n'));
    let for_other = replacement(4, None);

    let masked = |character: char| {
        let replacement = match character {
            _ if is_decimal_digit(character) => for_digit,
            // Rust gives Roman numerals a case, and Java does not.
            _ if character.is_numeric() => for_other,
            _ if character.is_uppercase() => for_upper,
            _ if character.is_lowercase() => for_lower,
            _ => for_other,
        };
        replacement.unwrap_or(character)
    };
    checked_text(&plain.chars().map(masked).collect::<String>())
}

/// The digits of any script, but not the fractions, superscripts and symbols that Rust also calls
/// numeric.
fn is_decimal_digit(character: char) -> bool {
    character.is_numeric() && !matches!(character, '\u{80}'..='\u{ff}' | '\u{2000}'..='\u{33ff}')
}

fn quote(call: &Invocation<'_>) -> Result<Value> {
    let escaped = call.text(0).replace('\'', "\\'");
    checked_text(&format!("'{escaped}'"))
}
