//! Splits a pattern into its pieces. The syntax is the same in every dialect: runs of a letter are
//! fields, text in single quotes is literal, and `''` is one quote.

use crate::base::error::{Class, Error, Result};

#[derive(Clone, Copy)]
pub enum Piece {
    Literal(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
}

/// How many digits a numeric field takes when it is read.
#[derive(Clone, Copy)]
pub struct DigitCount {
    pub min: usize,
    pub max: usize,
}

impl DigitCount {
    /// The limit for a field whose width is open.
    const OPEN_MAX: usize = 9;

    pub const fn exactly(count: usize) -> DigitCount {
        DigitCount {
            min: count,
            max: count,
        }
    }

    pub fn at_least(min: usize) -> DigitCount {
        DigitCount {
            min,
            max: DigitCount::OPEN_MAX,
        }
    }

    pub fn at_most(max: usize) -> DigitCount {
        DigitCount { min: 1, max }
    }
}

impl Piece {
    /// How many digits this piece takes, or `None` if it is not a number.
    pub fn digit_count(self) -> Option<DigitCount> {
        match self {
            Piece::Literal(_) | Piece::Field('a' | 'X' | 'x' | 'Z', _) | Piece::Field('M', 3..) => {
                None
            }
            Piece::Field('S', count) => Some(DigitCount::at_most(count)),
            Piece::Field('D', 2) => Some(DigitCount { min: 2, max: 3 }),
            Piece::Field(_, count @ 1) | Piece::Field('y', count @ 3) => {
                Some(DigitCount::at_least(count))
            }
            Piece::Field(_, count) => Some(DigitCount::exactly(count)),
        }
    }
}

/// Splits `source` into pieces. `check_field` is asked about each letter and its count, and fails
/// if the dialect does not allow them.
pub fn split(source: &str, check_field: impl Fn(char, usize) -> Result<()>) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut is_quoted = false;
    let mut rest = source.chars().peekable();
    while let Some(next) = rest.next() {
        match next {
            '\'' if rest.next_if_eq(&'\'').is_some() => pieces.push(Piece::Literal('\'')),
            '\'' => is_quoted = !is_quoted,
            _ if is_quoted => pieces.push(Piece::Literal(next)),
            '[' | ']' => return Err(Error::unsupported("optional parts in a datetime pattern")),
            // Java reserves all letters, and these three characters.
            'a'..='z' | 'A'..='Z' | '{' | '}' | '#' => {
                let mut count = 1;
                while rest.next_if_eq(&next).is_some() {
                    count += 1;
                }
                check_field(next, count)?;
                // `L` is a month that stands alone, which in English is the same as `M`.
                let letter = if next == 'L' { 'M' } else { next };
                pieces.push(Piece::Field(letter, count));
            }
            _ => pieces.push(Piece::Literal(next)),
        }
    }
    if is_quoted {
        let message = format!("The pattern {source} leaves a quote open.");
        return Err(Class::InvalidDatetimePattern.error(message));
    }
    Ok(pieces)
}

/// The refusal of a letter, or a count of it, that the real engine has and Weir lacks.
pub fn unsupported_letter(source: &str, letter: char) -> Error {
    Error::unsupported(format!("`{letter}` as in the datetime pattern '{source}'"))
}

/// The error for a letter that the real engine does not have either.
pub fn unknown_letter(source: &str, letter: char) -> Error {
    Class::InvalidDatetimePattern.error(format!(
        "In the pattern '{source}', `{letter}` means nothing. Put plain text in quotes."
    ))
}
