//! Flink's datetime patterns, which are Java's own in US English. Java has two classes for them,
//! and Flink uses both.

use jiff::ToSpan;
use jiff::civil::{Date, DateTime};

use super::{Piece, Reader, digit_counts, format_field, format_offset, pieces};
use crate::base::error::{Class, Error, Result};
use crate::data::datetime::{self, MICROS_PER_DAY, MICROS_PER_SECOND, MONTH_NAMES, WEEKDAY_NAMES};

#[derive(Clone, Copy, PartialEq)]
pub enum JavaClass {
    /// `DateTimeFormatter`, which wants each field at its width, and nothing left over.
    Formatter,
    /// `SimpleDateFormat`, which takes any width, carries what is too large, and ignores what is
    /// left over.
    Simple,
}

pub struct JavaPattern {
    class: JavaClass,
    pieces: Vec<Piece>,
}

impl JavaPattern {
    pub fn compile(source: &str, class: JavaClass) -> Result<JavaPattern> {
        let (known, lacking) = match class {
            JavaClass::Formatter => ("yuYMLdDEewWQqaHhKkmsSnXxZ", "GcFVvzOBANpg"),
            JavaClass::Simple => ("yuYMLdDEwWaHhKkmsSXZ", "GFz"),
        };
        let check = |letter: char, count: usize| {
            let most = match letter {
                'y' | 'S' => 9,
                'e' => 2,
                'X' | 'x' | 'Z' => 3,
                _ => 4,
            };
            if lacking.contains(letter) || (known.contains(letter) && count > most) {
                return Err(Error::unsupported(format!(
                    "`{letter}` as in the datetime pattern '{source}'"
                )));
            }
            let message = format!(
                "In the pattern '{source}', `{letter}` means nothing. Put plain text in quotes."
            );
            if known.contains(letter) {
                Ok(())
            } else {
                Err(Class::InvalidDatetimePattern.error(message))
            }
        };
        let spelled = |piece: Piece| match piece {
            Piece::Field('u', count) if class == JavaClass::Formatter => Piece::Field('y', count),
            other => other,
        };
        Ok(JavaPattern {
            class,
            pieces: pieces(source, check)?.into_iter().map(spelled).collect(),
        })
    }

    /// How many digits after the second it has room for.
    pub fn fraction_digits(&self) -> u8 {
        let digits = |piece: &Piece| {
            if let Piece::Field('S', count) = piece {
                Some(*count as u8)
            } else {
                None
            }
        };
        self.pieces.iter().find_map(digits).unwrap_or(0)
    }

    /// Writes out a reading of the clock. Fails if the pattern asks for an offset from UTC and
    /// there is none.
    pub fn format(&self, local: i64, zone_micros: Option<i64>) -> Result<String> {
        let at = datetime::civil(local);
        let no_zone = || {
            Class::InvalidDatetimePattern
                .error("DATE_FORMAT of a timestamp has no time zone to write.")
        };
        let written = |piece: &Piece| {
            Ok(match *piece {
                Piece::Plain(character) => character.to_string(),
                Piece::Field(letter @ ('X' | 'x' | 'Z'), count) => {
                    format_offset(zone_micros.ok_or_else(no_zone)?, letter, count)
                }
                Piece::Field(letter, count) => match self.number(at, letter, count) {
                    Some(number) => format!("{number:0count$}"),
                    None => format_field(at, letter, count),
                },
            })
        };
        self.pieces.iter().map(written).collect()
    }

    /// The fields that Spark lacks. A week starts on Sunday, and belongs to the year that it ends
    /// in.
    fn number(&self, at: DateTime, letter: char, count: usize) -> Option<i32> {
        let since_sunday = |date: Date| date.weekday().to_sunday_zero_offset();
        let saturday = at
            .date()
            .saturating_add((6 - since_sunday(at.date())).days());
        Some(match letter {
            'Y' if count == 2 => (saturday.year() % 100).into(),
            'Y' => saturday.year().into(),
            'w' => ((saturday.day_of_year() + 6) / 7).into(),
            'W' => ((at.day() + since_sunday(at.date().first_of_month()) + 6) / 7).into(),
            'e' => at.weekday().to_sunday_one_offset().into(),
            'u' => at.weekday().to_monday_one_offset().into(),
            'n' => at.subsec_nanosecond(),
            'S' if self.class == JavaClass::Simple => at.millisecond().into(),
            _ => return None,
        })
    }

    /// The reading that `text` spells, if any, and its offset from UTC if it has one.
    pub fn parse(&self, text: &str) -> Result<Option<(i64, Option<i64>)>> {
        if self
            .pieces
            .iter()
            .any(|piece| matches!(piece, Piece::Field('Y' | 'w' | 'W' | 'Q' | 'q' | 'n', _)))
        {
            return Err(Error::unsupported(
                "reading a time by its week, its quarter or its nanosecond",
            ));
        }
        let mut reader = Reader {
            rest: text,
            fields: Vec::new(),
        };
        let read = (0..self.pieces.len()).try_for_each(|at| self.read_piece(&mut reader, at));
        let reading = read.and_then(|()| match self.class {
            JavaClass::Formatter => within_bounds(&reader).filter(|_| reader.rest.is_empty()),
            JavaClass::Simple => carried(&reader),
        });
        Ok(reading
            .filter(|micros| datetime::micros_in_range(*micros))
            .map(|micros| (micros, reader.field('X'))))
    }

    /// Whether `text` follows the pattern, with a fraction of a second that is no whole number of
    /// microseconds.
    pub fn reads_nanoseconds(&self, text: &str) -> bool {
        let mut reader = Reader {
            rest: text,
            fields: Vec::new(),
        };
        self.fraction_digits() > 6
            && (0..self.pieces.len()).all(|at| self.read_piece(&mut reader, at).is_some())
            && reader
                .field('n')
                .is_some_and(|nanoseconds| nanoseconds % 1000 != 0)
    }

    fn read_piece(&self, reader: &mut Reader<'_>, at: usize) -> Option<()> {
        let (piece, following) = (self.pieces[at], &self.pieces[at + 1..]);
        let field = match piece {
            Piece::Plain(character) => {
                return reader
                    .rest
                    .strip_prefix(character)
                    .map(|rest| reader.rest = rest);
            }
            Piece::Field('a', _) => ('a', self.name(reader, &["AM", "PM"], 4)?),
            Piece::Field('E', count) => ('E', self.name(reader, &WEEKDAY_NAMES, count)?),
            Piece::Field('M', count @ 3..) => ('M', self.name(reader, &MONTH_NAMES, count)? + 1),
            Piece::Field(letter @ ('X' | 'x' | 'Z'), count) => ('X', reader.offset(letter, count)?),
            Piece::Field(letter, count) if self.class == JavaClass::Simple => {
                reader.rest = reader.rest.trim_start_matches([' ', '\t']);
                let abuts = following
                    .first()
                    .is_some_and(|next| digit_counts(*next).is_some());
                match reader.number((1, if abuts { count } else { 9 }), 0)? {
                    // Java goes by the date of the run, which would keep a scenario from repeating.
                    (year, 2) if letter == 'y' && count <= 2 => {
                        ('y', year + if year < 50 { 2000 } else { 1900 })
                    }
                    (value, _) => (letter, value),
                }
            }
            Piece::Field('S', count) => {
                let nanoseconds =
                    reader.number((count, count), 0)?.0 * 10_i64.pow(9 - count as u32);
                reader.fields.push(('n', nanoseconds));
                ('S', nanoseconds / 1000)
            }
            Piece::Field(..) => return reader.piece(piece, following),
        };
        reader.fields.push(field);
        Some(())
    }

    /// The place among `names` of the one that comes next, in full or by three letters.
    fn name(&self, reader: &mut Reader<'_>, names: &[&str], count: usize) -> Option<i64> {
        let place = names.iter().position(|full| {
            let short = full.get(..3).unwrap_or(full);
            let wanted = if count < 4 { short } else { full };
            match self.class {
                JavaClass::Formatter => reader.rest.starts_with(wanted) && reader.eat(wanted),
                JavaClass::Simple => reader.eat(full) || reader.eat(short),
            }
        });
        place.map(|place| place as i64)
    }
}

/// An hour of 1 to 12 is ignored unless AM or PM goes with it.
fn within_bounds(read: &Reader<'_>) -> Option<i64> {
    let field = |letter: char, missing: i64| read.field(letter).unwrap_or(missing);
    let hour = field(
        'H',
        read.field('a').map_or(0, |half| half * 12 + field('K', 0)),
    );
    let fields = [
        field('y', 1970),
        field('M', 1),
        field('d', 1),
        hour,
        field('m', 0),
        field('s', 0),
    ];
    Some(datetime::nearest_reading(fields)? + (field('D', 1) - 1) * MICROS_PER_DAY + field('S', 0))
}

fn carried(read: &Reader<'_>) -> Option<i64> {
    let field = |letter: char, missing: i64| read.field(letter).unwrap_or(missing);
    let from_zero = |letter: char, last: i64| {
        read.field(letter)
            .map(|hour| if hour == last { 0 } else { hour })
    };
    let hour = field(
        'H',
        from_zero('k', 24)
            .unwrap_or(from_zero('h', 12).unwrap_or(field('K', 0)) + 12 * field('a', 0)),
    );
    let month = datetime::add_months(0, (field('y', 1970) - 1970) * 12 + field('M', 1) - 1);
    let seconds =
        (((field('d', field('D', 1)) - 1) * 24 + hour) * 60 + field('m', 0)) * 60 + field('s', 0);
    month
        .checked_add(seconds.checked_mul(MICROS_PER_SECOND)?)?
        .checked_add(field('S', 0) * 1000)
}
