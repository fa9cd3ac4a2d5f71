//! Soundex, a code that is shared by English names that sound alike.
//!
//! The code is the name's first letter, and a digit for each of its next three consonant sounds,
//! filled up with zeros. Robert and Rupert are both R163.

use super::definition::{Function, in_spark};
use super::invocation::Invocation;
use super::results::text;
use super::signature::takes;
use crate::base::error::Result;
use crate::data::Value;

pub static FUNCTIONS: &[Function] = &[in_spark("soundex", 1..=1)
    .help("A letter and three digits, shared by names that sound alike.")
    .strict(takes!(String => String), soundex)];

const CODE_LENGTH: usize = 4;

/// The digit of a consonant's group of like sounds. A vowel, or anything else, has none.
fn sound_of(letter: char) -> Option<char> {
    match letter {
        'B' | 'F' | 'P' | 'V' => Some('1'),
        'C' | 'G' | 'J' | 'K' | 'Q' | 'S' | 'X' | 'Z' => Some('2'),
        'D' | 'T' => Some('3'),
        'L' => Some('4'),
        'M' | 'N' => Some('5'),
        'R' => Some('6'),
        _ => None,
    }
}

/// Text that does not start with an ASCII letter is returned as it is.
fn soundex(call: &Invocation<'_>) -> Result<Value> {
    let name = call.text(0).to_ascii_uppercase();
    let mut letters = name.chars();
    let Some(first) = letters.next().filter(char::is_ascii_alphabetic) else {
        return text(call.text(0));
    };
    let mut code = String::from(first);
    // A run of one sound counts once. A vowel ends the run, but H and W do not.
    let mut previous = sound_of(first);
    for letter in letters.filter(|letter| !matches!(letter, 'H' | 'W')) {
        let sound = sound_of(letter);
        if let Some(digit) = sound
            && sound != previous
            && code.len() < CODE_LENGTH
        {
            code.push(digit);
        }
        previous = sound;
    }
    text(&format!("{code:0<CODE_LENGTH$}"))
}
