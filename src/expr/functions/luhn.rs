//! Luhn's check digit, which catches a mistyped digit in a card number.
//!
//! Every second digit from the right is doubled, and a double above 9 counts as the sum of its two
//! digits. The number passes if the total is a multiple of 10. For 1594, that is 2 + 5 + 9 + 4.

use super::definition::{Function, in_spark};
use super::invocation::Invocation;
use super::signature::takes;
use crate::base::error::Result;
use crate::data::Value;

pub static FUNCTIONS: &[Function] = &[in_spark("luhn_check", 1..=1)
    .help("Whether the digits pass the check of card numbers.")
    .strict(takes!(String => Boolean), luhn_check)];

fn luhn_check(call: &Invocation<'_>) -> Result<Value> {
    let number = call.text(0);
    let mut total = 0;
    for (from_right, character) in number.chars().rev().enumerate() {
        let Some(digit) = character.to_digit(10) else {
            return Ok(Value::Bool(false));
        };
        let weighted = if from_right % 2 == 1 {
            digit * 2
        } else {
            digit
        };
        total += weighted / 10 + weighted % 10;
    }
    Ok(Value::Bool(!number.is_empty() && total % 10 == 0))
}
