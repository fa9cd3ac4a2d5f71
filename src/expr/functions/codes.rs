//! Functions that stand something else in for a string: its sound, its shape, its check digit or
//! its literal.

use super::Body::{self, Lenient, Strict};
use super::call::Arguments;
use super::{Function, Typed, constant, fixed, grown_text, text};
use crate::base::error::Result;
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::Expr;

const LUHN: Body = Strict(takes!(String => Boolean), passes_luhn);
const MASK: Body = Lenient(text_and_stand_ins, mask);
const QUOTE: Body = Strict(takes!(String => String), |call| {
    grown_text(&format!("'{}'", call.text(0).replace('\'', "\\'")))
});
const SOUNDEX: Body = Strict(takes!(String => String), soundex);

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "luhn_check",
        1..=1,
        "Whether the digits pass the check of card numbers.",
        LUHN,
    ),
    Function::spark(
        "mask",
        1..=5,
        "Replaces capitals, small letters, digits and the rest; NULL keeps a kind.",
        MASK,
    ),
    Function::spark(
        "quote",
        1..=1,
        "In single quotes, with those inside escaped.",
        QUOTE,
    ),
    Function::spark(
        "soundex",
        1..=1,
        "A letter and three digits, shared by names that sound alike.",
        SOUNDEX,
    ),
];

/// Every second digit from the right counts as the digit sum of its double.
fn passes_luhn(call: &Arguments<'_>) -> Result<Value> {
    let worth = |(position, digit): (usize, char)| {
        let weighted = digit.to_digit(10)? << (position % 2);
        Some(weighted / 10 + weighted % 10)
    };
    let sum: Option<u32> = call.text(0).chars().rev().enumerate().map(worth).sum();
    Ok(Value::Bool(
        !call.text(0).is_empty() && sum.is_some_and(|sum| sum % 10 == 0),
    ))
}

fn text_and_stand_ins(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let is_stand_in = |arg: &Expr| match constant(dialect, arg) {
        Some(Value::Text(character)) => character.chars().count() == 1,
        other => other == Some(Value::Null),
    };
    let fits = matches!(args[0].data_type, DataType::String | DataType::Null)
        && args[1..].iter().all(is_stand_in);
    fixed(args, &[DataType::String], DataType::String).filter(|_| fits)
}

fn mask(call: &Arguments<'_>) -> Result<Value> {
    let Cell::Text(plain) = call.arg(0) else {
        return Ok(Value::Null);
    };
    let masked = |character: char| {
        let (position, default) = match character {
            _ if is_decimal_digit(character) => (3, Cell::Text("n")),
            // Rust gives Roman numerals a case, and Java does not.
            _ if character.is_numeric() => (4, Cell::Null),
            _ if character.is_uppercase() => (1, Cell::Text("X")),
            _ if character.is_lowercase() => (2, Cell::Text("x")),
            _ => (4, Cell::Null),
        };
        match call.optional(position).unwrap_or(default) {
            Cell::Text(stand_in) => stand_in.chars().next().unwrap_or(character),
            _ => character,
        }
    };
    grown_text(&plain.chars().map(masked).collect::<String>())
}

/// The digits of any script, but not the fractions, superscripts and symbols that Rust also calls
/// numeric.
fn is_decimal_digit(character: char) -> bool {
    character.is_numeric() && !matches!(character, '\u{80}'..='\u{ff}' | '\u{2000}'..='\u{33ff}')
}

/// Consonants that sound alike. Each group's digit is its place here, from 1.
const SOUNDS: [&str; 6] = ["BFPV", "CGJKQSXZ", "DT", "L", "MN", "R"];

/// A run of one sound counts once. A vowel ends the run, but H and W do not.
fn soundex(call: &Arguments<'_>) -> Result<Value> {
    let name = call.text(0).to_ascii_uppercase();
    let Some(first) = name.chars().next().filter(char::is_ascii_alphabetic) else {
        return text(call.text(0));
    };
    let sound = |letter: char| SOUNDS.iter().position(|alike| alike.contains(letter));
    let mut sounds: Vec<Option<usize>> = name
        .chars()
        .skip(1)
        .filter(|letter| !"HW".contains(*letter))
        .map(sound)
        .collect();
    sounds.insert(0, sound(first));
    sounds.dedup();
    let digits: String = sounds[1..]
        .iter()
        .flatten()
        .take(3)
        .map(|group| (group + 1).to_string())
        .collect();
    text(&format!("{first}{digits:0<3}"))
}
