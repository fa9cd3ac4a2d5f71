//! The first phase of reading a time: walking along the text, and collecting a value for each field
//! of the pattern. Each dialect then resolves those values in its own way.

use super::piece::{DigitCount, Piece};
use crate::data::datetime::{MICROS_PER_SECOND, MONTH_NAMES};

pub const HALF_DAY_NAMES: [&str; 2] = ["AM", "PM"];

/// Java's `ZoneOffset` reaches up to 18 hours.
const OFFSET_MINUTES_MAX: i64 = 18 * 60;
/// How many of the numeric fields that directly follow a number have digits reserved for them.
const ADJACENT_FIELDS_MAX: usize = 8;

/// A run of digits in the text.
pub struct DigitRun {
    pub value: i64,
    pub length: usize,
}

/// A cursor in the text. Its methods return `None` or `false` where the text does not match.
pub struct FieldScanner<'a> {
    /// The text that is still to be read.
    pub rest: &'a str,
    /// The values so far, each under its pattern letter. Any offset from UTC is under `X`, in
    /// microseconds.
    fields: Vec<(char, i64)>,
}

impl<'a> FieldScanner<'a> {
    pub fn new(text: &'a str) -> FieldScanner<'a> {
        FieldScanner {
            rest: text,
            fields: Vec::new(),
        }
    }

    /// The first value that was recorded under `letter`.
    pub fn field(&self, letter: char) -> Option<i64> {
        let (_, value) = self.fields.iter().find(|(known, _)| *known == letter)?;
        Some(*value)
    }

    pub fn record(&mut self, letter: char, value: i64) {
        self.fields.push((letter, value));
    }

    /// Consumes `wanted` if it comes next, in any letter case.
    pub fn eat(&mut self, wanted: &str) -> bool {
        match self.rest.split_at_checked(wanted.len()) {
            Some((start, rest)) if start.eq_ignore_ascii_case(wanted) => {
                self.rest = rest;
                true
            }
            _ => false,
        }
    }

    /// Consumes as many digits as `allowed`, but leaves `reserved` digits for the fields that
    /// follow without a separator. That is how `yMMdd` finds the end of the year in `20240307`.
    pub fn digits(&mut self, allowed: DigitCount, reserved: usize) -> Option<DigitRun> {
        let candidates = self.rest.bytes().take(allowed.max + reserved);
        let available = candidates.take_while(u8::is_ascii_digit).count();
        let length = available.saturating_sub(reserved).max(allowed.min);
        if length > available {
            return None;
        }
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        Some(DigitRun {
            value: digits.parse().ok()?,
            length,
        })
    }

    /// Reads one piece as Spark's `DateTimeFormatter` does. A field that occurs twice must have the
    /// same value both times.
    pub fn read_piece(&mut self, piece: Piece, following: &[Piece]) -> Option<()> {
        let (letter, value) = match piece {
            Piece::Literal(character) => {
                return self.eat(character.encode_utf8(&mut [0; 4])).then_some(());
            }
            Piece::Field('a', _) => ('a', self.eat_one_of(HALF_DAY_NAMES)?),
            Piece::Field('M', 3) => (
                'M',
                self.eat_one_of(MONTH_NAMES.map(|name| &name[..3]))? + 1,
            ),
            Piece::Field('M', 4..) => ('M', self.eat_one_of(MONTH_NAMES)? + 1),
            Piece::Field(letter @ ('X' | 'x' | 'Z'), count) => ('X', self.offset(letter, count)?),
            Piece::Field(letter, count) => {
                let run = self.digits(piece.digit_count()?, reserved_digits(following))?;
                normalize(letter, count, run)?
            }
        };
        match self.field(letter) {
            None => self.record(letter, value),
            Some(earlier) if earlier == value => {}
            Some(_) => return None,
        }
        Some(())
    }

    /// Reads an offset from UTC, in the form that `count` times `letter` asks for, as microseconds.
    pub fn offset(&mut self, letter: char, count: usize) -> Option<i64> {
        if letter == 'X' && self.eat("Z") {
            return Some(0);
        }
        let sign = if self.eat("-") {
            -1
        } else if self.eat("+") {
            1
        } else {
            return None;
        };
        let hours = self.two_digits()?;
        let minutes = match (letter, count) {
            ('X' | 'x', 1) => self.two_digits().unwrap_or(0),
            ('X' | 'x', 3) if !self.eat(":") => return None,
            _ => self.two_digits()?,
        };
        let total_minutes = hours * 60 + minutes;
        if minutes >= 60 || total_minutes > OFFSET_MINUTES_MAX {
            return None;
        }
        Some(sign * total_minutes * 60 * MICROS_PER_SECOND)
    }

    fn two_digits(&mut self) -> Option<i64> {
        Some(self.digits(DigitCount::exactly(2), 0)?.value)
    }

    /// Consumes the first of `names` that comes next, and returns its index.
    fn eat_one_of<const N: usize>(&mut self, names: [&str; N]) -> Option<i64> {
        for (index, name) in (0..).zip(names) {
            if self.eat(name) {
                return Some(index);
            }
        }
        None
    }
}

/// The fewest digits that the numeric fields at the start of `following` need.
fn reserved_digits(following: &[Piece]) -> usize {
    let adjacent = following.iter().take(ADJACENT_FIELDS_MAX);
    adjacent
        .map_while(|piece| piece.digit_count())
        .map(|count| count.min)
        .sum()
}

/// Returns the letter and the value under which a number is recorded, or `None` if it is out of
/// range. Hours come to count from 0, and a fraction of a second becomes microseconds.
fn normalize(letter: char, count: usize, run: DigitRun) -> Option<(char, i64)> {
    let value = run.value;
    match (letter, count) {
        ('S', _) => Some(('S', value * 10_i64.pow(9 - run.length as u32) / 1000)),
        ('y', 2) => Some(('y', 2000 + value)),
        ('k', _) => (1..=24).contains(&value).then_some(('H', value % 24)),
        ('h', _) => (1..=12).contains(&value).then_some(('K', value % 12)),
        ('K', _) if value > 11 => None,
        _ => Some((letter, value)),
    }
}
