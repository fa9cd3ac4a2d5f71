//! Spark's datetime patterns: the part of Java's `DateTimeFormatter` that Spark's
//! `DateTimeFormatterHelper` allows.
//!
//! Spark 3 replaced `SimpleDateFormat` with that class. Where the change would silently alter a
//! result, Spark raises INCONSISTENT_BEHAVIOR_CROSS_VERSION. Reading is strict: the whole text has
//! to match, and the 30th of February is an error.

use jiff::civil::{Date, Time};

use super::piece::{self, Piece};
use super::reading::FieldScanner;
use super::writing::{format_field, format_offset};
use crate::base::error::{Class, Result};
use crate::data::datetime;

/// A compiled pattern, like Spark's `Iso8601TimestampFormatter`.
pub struct TimePattern {
    source: String,
    pieces: Vec<Piece>,
}

impl TimePattern {
    pub fn compile(source: &str) -> Result<TimePattern> {
        let pieces = piece::split(source, |letter, count| check_field(source, letter, count))?;
        Ok(TimePattern {
            source: source.to_owned(),
            pieces,
        })
    }

    /// Writes the local time of a zone that is `offset_micros` ahead of UTC.
    pub fn format(&self, local: i64, offset_micros: i64) -> String {
        let at = datetime::civil(local);
        let mut text = String::new();
        for piece in &self.pieces {
            match *piece {
                Piece::Literal(character) => text.push(character),
                Piece::Field(letter @ ('X' | 'x' | 'Z'), count) => {
                    text += &format_offset(offset_micros, letter, count);
                }
                Piece::Field(letter, count) => text += &format_field(at, letter, count),
            }
        }
        text
    }

    /// Reads the whole of `text`. Returns the local time, and the offset from UTC if the text has
    /// one, both in microseconds.
    pub fn parse(&self, text: &str) -> Result<(i64, Option<i64>)> {
        let is_write_only = |piece: &Piece| matches!(piece, Piece::Field('E' | 'Q' | 'q', _));
        if self.pieces.iter().any(is_write_only) {
            let message = format!("In '{}', E and Q can be written but not read.", self.source);
            return Err(Class::InconsistentBehaviorCrossVersion.error(message));
        }
        let mismatch = || {
            let message = format!("'{text}' is no time of the pattern '{}'.", self.source);
            Class::CannotParseTimestamp.error(message)
        };
        let fields = self.scan(text).ok_or_else(mismatch)?;
        let local = resolve(&fields).ok_or_else(mismatch)?;
        if !datetime::micros_in_range(local) {
            return Err(datetime::year_out_of_range_refusal());
        }
        Ok((local, fields.field('X')))
    }

    /// Collects the fields, if the pattern matches all of `text`.
    fn scan<'t>(&self, text: &'t str) -> Option<FieldScanner<'t>> {
        let mut scanner = FieldScanner::new(text);
        for (index, &piece) in self.pieces.iter().enumerate() {
            scanner.read_piece(piece, &self.pieces[index + 1..])?;
        }
        scanner.rest.is_empty().then_some(scanner)
    }
}

/// Fails unless both Spark and Weir allow `letter` to be repeated `count` times.
fn check_field(source: &str, letter: char, count: usize) -> Result<()> {
    let changed_in_spark_3 = |reason: &str| {
        let message = format!("In the pattern '{source}', `{letter}` {reason}.");
        Class::InconsistentBehaviorCrossVersion.error(message)
    };
    let count_max = match letter {
        'a' => 1,
        'd' | 'H' | 'h' | 'K' | 'k' | 'm' | 's' => 2,
        'D' => 3,
        'M' | 'L' | 'E' | 'Q' | 'q' => 4,
        'y' => 6,
        'S' => 9,
        'X' | 'x' | 'Z' if count <= 3 => return Ok(()),
        'X' | 'x' | 'Z' | 'G' | 'F' | 'V' | 'z' | 'O' => {
            return Err(piece::unsupported_letter(source, letter));
        }
        'Y' | 'W' | 'w' | 'u' => {
            return Err(changed_in_spark_3(
                "counts by weeks, which Spark no longer allows",
            ));
        }
        _ => return Err(piece::unknown_letter(source, letter)),
    };
    if count > count_max {
        return Err(changed_in_spark_3("is repeated too often"));
    }
    Ok(())
}

/// Combines the fields into a local time. Missing fields are taken from the start of 1970, and
/// fields that say the same thing must agree.
fn resolve(fields: &FieldScanner<'_>) -> Option<i64> {
    let field_or = |letter: char, default: i8| match fields.field(letter) {
        Some(value) => i8::try_from(value).ok(),
        None => Some(default),
    };

    let year = i16::try_from(fields.field('y').unwrap_or(1970)).ok()?;
    let day_of_year = i16::try_from(fields.field('D').unwrap_or(1)).ok()?;
    let new_year = Date::new(year, 1, 1).ok()?;
    let by_day_of_year = new_year.with().day_of_year(day_of_year).build().ok()?;
    let month = field_or('M', by_day_of_year.month())?;
    let day = field_or('d', by_day_of_year.day())?;
    let date = Date::new(year, month, day).ok()?;
    if fields.field('D').is_some() && date != by_day_of_year {
        return None;
    }

    let hour = field_or('H', field_or('K', 0)? + 12 * field_or('a', 0)?)?;
    if fields
        .field('a')
        .is_some_and(|half| half != i64::from(hour / 12))
    {
        return None;
    }
    let time = Time::new(hour, field_or('m', 0)?, field_or('s', 0)?, 0).ok()?;
    Some(datetime::micros_of(date.to_datetime(time)) + fields.field('S').unwrap_or(0))
}
