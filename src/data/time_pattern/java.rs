//! Flink's datetime patterns, which are Java's own.
//!
//! Java has two classes for patterns, and Flink uses the old one in some functions and the new one
//! in others. They read the same text differently. With `yyyy-MM-dd`, `2024-02-31` is the 29th of
//! February to `DateTimeFormatter`, and the 2nd of March to `SimpleDateFormat`.

use jiff::ToSpan;
use jiff::civil::{Date, DateTime};

use super::piece::{self, DigitCount, Piece};
use super::reading::{FieldScanner, HALF_DAY_NAMES};
use super::writing::{format_field, format_offset};
use crate::base::error::{Class, Error, Result};
use crate::data::datetime::{
    self, ClockFields, MICROS_PER_DAY, MICROS_PER_SECOND, MONTH_NAMES, WEEKDAY_NAMES,
};

/// The Java class whose rules a pattern follows.
#[derive(Clone, Copy, PartialEq)]
pub enum JavaClass {
    /// `DateTimeFormatter`, which wants each field at its width, and no text left over.
    DateTimeFormatter,
    /// `SimpleDateFormat`, which takes any width, carries a field that is too large into the next,
    /// and ignores text that is left over.
    SimpleDateFormat,
}

impl JavaClass {
    /// The letters of this class that Weir implements.
    fn supported_letters(self) -> &'static str {
        match self {
            JavaClass::DateTimeFormatter => "yuYMLdDEewWQqaHhKkmsSnXxZ",
            JavaClass::SimpleDateFormat => "yuYMLdDEwWaHhKkmsSXZ",
        }
    }

    /// The letters of this class that Weir refuses.
    fn unsupported_letters(self) -> &'static str {
        match self {
            JavaClass::DateTimeFormatter => "GcFVvzOBANpg",
            JavaClass::SimpleDateFormat => "GFz",
        }
    }

    fn check_field(self, source: &str, letter: char, count: usize) -> Result<()> {
        if self.unsupported_letters().contains(letter) {
            return Err(piece::unsupported_letter(source, letter));
        }
        if !self.supported_letters().contains(letter) {
            return Err(piece::unknown_letter(source, letter));
        }
        let count_max = match letter {
            'y' | 'S' => 9,
            'e' => 2,
            'X' | 'x' | 'Z' => 3,
            _ => 4,
        };
        if count > count_max {
            return Err(piece::unsupported_letter(source, letter));
        }
        Ok(())
    }
}

/// A compiled pattern of either Java class.
pub struct JavaPattern {
    class: JavaClass,
    pieces: Vec<Piece>,
}

impl JavaPattern {
    pub fn compile(source: &str, class: JavaClass) -> Result<JavaPattern> {
        let check_field = |letter, count| class.check_field(source, letter, count);
        let mut pieces = piece::split(source, check_field)?;
        // `u` is the year to `DateTimeFormatter`, but the day of the week to `SimpleDateFormat`.
        if class == JavaClass::DateTimeFormatter {
            for piece in &mut pieces {
                if let Piece::Field(letter @ 'u', _) = piece {
                    *letter = 'y';
                }
            }
        }
        Ok(JavaPattern { class, pieces })
    }

    /// How many digits after the second the pattern has room for.
    pub fn fraction_digits(&self) -> u8 {
        for piece in &self.pieces {
            if let Piece::Field('S', count) = piece {
                return *count as u8;
            }
        }
        0
    }

    /// Writes a local time. Fails if the pattern asks for an offset from UTC and there is none.
    pub fn format(&self, local: i64, offset_micros: Option<i64>) -> Result<String> {
        let at = datetime::civil(local);
        let mut text = String::new();
        for piece in &self.pieces {
            match *piece {
                Piece::Literal(character) => text.push(character),
                Piece::Field(letter @ ('X' | 'x' | 'Z'), count) => {
                    let Some(offset_micros) = offset_micros else {
                        let message = "DATE_FORMAT of a timestamp has no time zone to write.";
                        return Err(Class::InvalidDatetimePattern.error(message));
                    };
                    text += &format_offset(offset_micros, letter, count);
                }
                Piece::Field(letter, count) => match self.java_only_field(at, letter, count) {
                    Some(number) => text += &format!("{number:0count$}"),
                    None => text += &format_field(at, letter, count),
                },
            }
        }
        Ok(text)
    }

    /// The value of a field that Spark's patterns lack, or `None` for any other field. As in the
    /// US, a week starts on Sunday and belongs to the year in which it ends.
    fn java_only_field(&self, at: DateTime, letter: char, count: usize) -> Option<i32> {
        let since_sunday = |date: Date| date.weekday().to_sunday_zero_offset();
        let date = at.date();
        let saturday = date.saturating_add((6 - since_sunday(date)).days());
        let value = match letter {
            // The year of the week, the week of the year, and the week of the month.
            'Y' if count == 2 => (saturday.year() % 100).into(),
            'Y' => saturday.year().into(),
            'w' => ((saturday.day_of_year() + 6) / 7).into(),
            'W' => ((date.day() + since_sunday(date.first_of_month()) + 6) / 7).into(),
            'e' => at.weekday().to_sunday_one_offset().into(),
            'u' => at.weekday().to_monday_one_offset().into(),
            'n' => at.subsec_nanosecond(),
            // To `SimpleDateFormat`, `S` is a count of milliseconds and not a fraction.
            'S' if self.class == JavaClass::SimpleDateFormat => at.millisecond().into(),
            _ => return None,
        };
        Some(value)
    }

    /// Reads `text`, or returns `None` if it does not match. The result is the local time, and the
    /// offset from UTC if the text has one, both in microseconds.
    pub fn parse(&self, text: &str) -> Result<Option<(i64, Option<i64>)>> {
        let is_unsupported =
            |piece: &Piece| matches!(piece, Piece::Field('Y' | 'w' | 'W' | 'Q' | 'q' | 'n', _));
        if self.pieces.iter().any(is_unsupported) {
            return Err(Error::unsupported(
                "reading a time by its week, its quarter or its nanosecond",
            ));
        }
        let Some(scanner) = self.scan(text) else {
            return Ok(None);
        };
        let local = match self.class {
            JavaClass::DateTimeFormatter if !scanner.rest.is_empty() => None,
            JavaClass::DateTimeFormatter => resolve_within_bounds(&scanner),
            JavaClass::SimpleDateFormat => resolve_with_carries(&scanner),
        };
        let local = local.filter(|&micros| datetime::micros_in_range(micros));
        Ok(local.map(|local| (local, scanner.field('X'))))
    }

    /// Whether `text` follows the pattern, with a fraction of a second that is not a whole number
    /// of microseconds. Flink keeps such a fraction, and Weir cannot.
    pub fn reads_nanoseconds(&self, text: &str) -> bool {
        if self.fraction_digits() <= 6 {
            return false;
        }
        let nanos = self.scan(text).and_then(|scanner| scanner.field('n'));
        nanos.is_some_and(|nanos| nanos % 1000 != 0)
    }

    /// Collects the fields, if the pattern matches the start of `text`.
    fn scan<'t>(&self, text: &'t str) -> Option<FieldScanner<'t>> {
        let mut scanner = FieldScanner::new(text);
        for (index, &piece) in self.pieces.iter().enumerate() {
            self.read_piece(&mut scanner, piece, &self.pieces[index + 1..])?;
        }
        Some(scanner)
    }

    fn read_piece(
        &self,
        scanner: &mut FieldScanner<'_>,
        piece: Piece,
        following: &[Piece],
    ) -> Option<()> {
        let (letter, value) = match piece {
            Piece::Literal(character) => {
                scanner.rest = scanner.rest.strip_prefix(character)?;
                return Some(());
            }
            Piece::Field('a', count) => ('a', self.read_name(scanner, &HALF_DAY_NAMES, count)?),
            Piece::Field('E', count) => ('E', self.read_name(scanner, &WEEKDAY_NAMES, count)?),
            Piece::Field('M', count @ 3..) => {
                ('M', self.read_name(scanner, &MONTH_NAMES, count)? + 1)
            }
            Piece::Field(letter @ ('X' | 'x' | 'Z'), count) => {
                ('X', scanner.offset(letter, count)?)
            }
            Piece::Field(letter, count) if self.class == JavaClass::SimpleDateFormat => (
                letter,
                read_lenient_number(scanner, letter, count, following)?,
            ),
            Piece::Field('S', count) => {
                let fraction = scanner.digits(DigitCount::exactly(count), 0)?;
                let nanos = fraction.value * 10_i64.pow(9 - count as u32);
                scanner.record('n', nanos);
                ('S', nanos / 1000)
            }
            // `DateTimeFormatter` reads the other numbers just as it does for Spark.
            Piece::Field(..) => return scanner.read_piece(piece, following),
        };
        scanner.record(letter, value);
        Some(())
    }

    /// Consumes one of `names`, and returns its index. `DateTimeFormatter` wants the form that
    /// `count` asks for, in the right letter case. `SimpleDateFormat` takes either form in any
    /// case.
    fn read_name(
        &self,
        scanner: &mut FieldScanner<'_>,
        names: &[&str],
        count: usize,
    ) -> Option<i64> {
        for (index, &full) in (0..).zip(names) {
            let short = full.get(..3).unwrap_or(full);
            let wanted = if count < 4 { short } else { full };
            let is_match = match self.class {
                JavaClass::DateTimeFormatter => {
                    scanner.rest.starts_with(wanted) && scanner.eat(wanted)
                }
                JavaClass::SimpleDateFormat => scanner.eat(full) || scanner.eat(short),
            };
            if is_match {
                return Some(index);
            }
        }
        None
    }
}

/// Reads a number as `SimpleDateFormat` does. It skips blanks, and heeds the field's width only if
/// another number follows directly.
fn read_lenient_number(
    scanner: &mut FieldScanner<'_>,
    letter: char,
    count: usize,
    following: &[Piece],
) -> Option<i64> {
    scanner.rest = scanner.rest.trim_start_matches([' ', '\t']);
    let allowed = match following.first() {
        Some(next) if next.digit_count().is_some() => DigitCount::at_most(count),
        _ => DigitCount::at_least(1),
    };
    let run = scanner.digits(allowed, 0)?;
    if letter == 'y' && count <= 2 && run.length == 2 {
        // Java picks the century by the current date, which would keep a scenario from repeating.
        let century = if run.value < 50 { 2000 } else { 1900 };
        return Some(century + run.value);
    }
    Some(run.value)
}

/// Combines the fields into a local time as `DateTimeFormatter` does.
fn resolve_within_bounds(fields: &FieldScanner<'_>) -> Option<i64> {
    let field_or = |letter: char, default: i64| fields.field(letter).unwrap_or(default);
    // An hour of the half day is ignored unless AM or PM goes with it.
    let hour_by_half_day = match fields.field('a') {
        Some(half) => 12 * half + field_or('K', 0),
        None => 0,
    };
    let clock = ClockFields {
        year: field_or('y', 1970),
        month: field_or('M', 1),
        day: field_or('d', 1),
        hour: field_or('H', hour_by_half_day),
        minute: field_or('m', 0),
        second: field_or('s', 0),
    };
    let days_into_year = field_or('D', 1) - 1;
    Some(clock.resolve()? + days_into_year * MICROS_PER_DAY + field_or('S', 0))
}

/// Combines the fields into a local time as `SimpleDateFormat` does, by adding them all up. So
/// month 13 is January of the next year.
fn resolve_with_carries(fields: &FieldScanner<'_>) -> Option<i64> {
    let field_or = |letter: char, default: i64| fields.field(letter).unwrap_or(default);
    // `k` writes midnight as 24, and `h` writes it as 12.
    let counted_from_zero = |letter: char, midnight: i64| {
        let hour = fields.field(letter)?;
        Some(if hour == midnight { 0 } else { hour })
    };
    let hour_of_half_day = counted_from_zero('h', 12).unwrap_or(field_or('K', 0));
    let hour = fields
        .field('H')
        .or(counted_from_zero('k', 24))
        .unwrap_or(12 * field_or('a', 0) + hour_of_half_day);

    let months = (field_or('y', 1970) - 1970) * 12 + field_or('M', 1) - 1;
    let days = field_or('d', field_or('D', 1)) - 1;
    let seconds = ((days * 24 + hour) * 60 + field_or('m', 0)) * 60 + field_or('s', 0);
    datetime::add_months(0, months)
        .checked_add(seconds.checked_mul(MICROS_PER_SECOND)?)?
        .checked_add(field_or('S', 0) * 1000)
}
