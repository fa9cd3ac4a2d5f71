//! Spark's datetime patterns, such as `dd/MM/yyyy HH:mm`: a part of Java's `DateTimeFormatter`, in
//! US English.

mod java;

pub use java::{JavaClass, JavaPattern};
use jiff::civil::{Date, DateTime};

use super::datetime::{self, MICROS_PER_SECOND, MONTH_NAMES, WEEKDAY_NAMES};
use crate::base::error::{Class, Error, Result};

const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
const QUARTER_NAMES: [&str; 4] = ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"];

pub struct TimePattern {
    source: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy)]
enum Piece {
    Plain(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
}

impl TimePattern {
    pub fn compile(source: &str) -> Result<TimePattern> {
        Ok(TimePattern {
            source: source.to_owned(),
            pieces: pieces(source, |letter, count| check_field(source, letter, count))?,
        })
    }

    /// Writes out the reading `local` of a clock that is `zone_micros` ahead of UTC.
    pub fn format(&self, local: i64, zone_micros: i64) -> String {
        let at = datetime::civil(local);
        let written = |piece: &Piece| match *piece {
            Piece::Plain(character) => character.to_string(),
            Piece::Field(letter @ ('X' | 'x' | 'Z'), count) => {
                format_offset(zone_micros, letter, count)
            }
            Piece::Field(letter, count) => format_field(at, letter, count),
        };
        self.pieces.iter().map(written).collect()
    }

    /// The reading that the whole of `text` spells, and its offset from UTC if it has one.
    pub fn parse(&self, text: &str) -> Result<(i64, Option<i64>)> {
        if self
            .pieces
            .iter()
            .any(|piece| matches!(piece, Piece::Field('E' | 'Q' | 'q', _)))
        {
            let message = format!("In '{}', E and Q can be written but not read.", self.source);
            return Err(Class::InconsistentBehaviorCrossVersion.error(message));
        }
        let mut reader = Reader {
            rest: text,
            fields: Vec::new(),
        };
        let read = (0..self.pieces.len())
            .try_for_each(|at| reader.piece(self.pieces[at], &self.pieces[at + 1..]));
        let reading = read
            .filter(|()| reader.rest.is_empty())
            .and_then(|()| reader.reading());
        if reading.is_some_and(|micros| !datetime::micros_in_range(micros)) {
            return Err(datetime::beyond_calendar());
        }
        reading
            .map(|reading| (reading, reader.field('X')))
            .ok_or_else(|| {
                Class::CannotParseTimestamp.error(format!(
                    "'{text}' is no time of the pattern '{}'.",
                    self.source
                ))
            })
    }
}

/// Takes a pattern apart. `check` refuses a letter, or the number of times that it is repeated.
fn pieces(source: &str, check: impl Fn(char, usize) -> Result<()>) -> Result<Vec<Piece>> {
    let (mut pieces, mut quoted, mut rest) = (Vec::new(), false, source.chars().peekable());
    while let Some(next) = rest.next() {
        match next {
            '\'' if rest.next_if_eq(&'\'').is_some() => pieces.push(Piece::Plain('\'')),
            '\'' => quoted = !quoted,
            _ if quoted => pieces.push(Piece::Plain(next)),
            '[' | ']' => return Err(Error::unsupported("optional parts in a datetime pattern")),
            _ if next.is_ascii_alphabetic() || "{}#".contains(next) => {
                let count = 1 + std::iter::from_fn(|| rest.next_if_eq(&next)).count();
                check(next, count)?;
                pieces.push(Piece::Field(if next == 'L' { 'M' } else { next }, count));
            }
            _ => pieces.push(Piece::Plain(next)),
        }
    }
    if quoted {
        return Err(Class::InvalidDatetimePattern
            .error(format!("The pattern {source} leaves a quote open.")));
    }
    Ok(pieces)
}

fn check_field(source: &str, letter: char, count: usize) -> Result<()> {
    let refusal = |class: Class, why: &str| {
        Err(class.error(format!("In the pattern '{source}', `{letter}` {why}.")))
    };
    let most = match letter {
        'a' => 1,
        'd' | 'H' | 'h' | 'K' | 'k' | 'm' | 's' => 2,
        'D' => 3,
        'M' | 'L' | 'E' | 'Q' | 'q' => 4,
        'X' | 'x' | 'Z' if count <= 3 => 3,
        'y' => 6,
        'S' => 9,
        'X' | 'x' | 'Z' | 'G' | 'F' | 'V' | 'z' | 'O' => {
            return Err(Error::unsupported(format!(
                "`{letter}` as in the datetime pattern '{source}'"
            )));
        }
        'Y' | 'W' | 'w' | 'u' => {
            return refusal(
                Class::InconsistentBehaviorCrossVersion,
                "counts by weeks, which Spark no longer allows",
            );
        }
        _ => {
            return refusal(
                Class::InvalidDatetimePattern,
                "means nothing. Put plain text in quotes",
            );
        }
    };
    if count > most {
        refusal(
            Class::InconsistentBehaviorCrossVersion,
            "is repeated too often",
        )
    } else {
        Ok(())
    }
}

fn format_field(at: DateTime, letter: char, count: usize) -> String {
    let name = |full: &str| {
        if count < 4 {
            full[..3].to_owned()
        } else {
            full.to_owned()
        }
    };
    let quarter = (at.month() + 2) / 3;
    let number: i16 = match (letter, count) {
        ('M', 3..) => return name(MONTH_NAMES[at.month() as usize - 1]),
        ('E', _) => return name(WEEKDAY_NAMES[at.weekday().to_monday_zero_offset() as usize]),
        ('Q' | 'q', 3) => return format!("Q{quarter}"),
        ('Q' | 'q', 4) => return QUARTER_NAMES[quarter as usize - 1].into(),
        ('a', _) => return if at.hour() < 12 { "AM" } else { "PM" }.into(),
        ('S', _) => return format!("{:09}", at.subsec_nanosecond())[..count].into(),
        ('y', 2) => at.year() % 100,
        ('y', _) => at.year(),
        ('D', _) => at.day_of_year(),
        ('Q' | 'q', _) => quarter.into(),
        ('M', _) => at.month().into(),
        ('d', _) => at.day().into(),
        ('H', _) => at.hour().into(),
        ('k', _) => ((at.hour() + 23) % 24 + 1).into(),
        ('K', _) => (at.hour() % 12).into(),
        ('h', _) => ((at.hour() + 11) % 12 + 1).into(),
        ('m', _) => at.minute().into(),
        ('s', _) => at.second().into(),
        _ => unreachable!("compiling refuses the letter {letter}"),
    };
    format!("{number:0count$}")
}

fn format_offset(micros: i64, letter: char, count: usize) -> String {
    let (sign, size) = (
        if micros < 0 { '-' } else { '+' },
        micros.abs() / MICROS_PER_MINUTE,
    );
    let (hours, minutes) = (size / 60, size % 60);
    match (letter, count) {
        ('X', _) if micros == 0 => "Z".into(),
        ('X' | 'x', 1) if minutes == 0 => format!("{sign}{hours:02}"),
        ('X' | 'x', 3) => format!("{sign}{hours:02}:{minutes:02}"),
        _ => format!("{sign}{hours:02}{minutes:02}"),
    }
}

/// The fewest and the most digits of a field that is a number.
fn digit_counts(piece: Piece) -> Option<(usize, usize)> {
    match piece {
        Piece::Plain(_) | Piece::Field('a' | 'X' | 'x' | 'Z', _) | Piece::Field('M', 3..) => None,
        Piece::Field('S', count) => Some((1, count)),
        Piece::Field('D', 2) => Some((2, 3)),
        Piece::Field(_, count @ 1) | Piece::Field('y', count @ 3) => Some((count, 9)),
        Piece::Field(_, count) => Some((count, count)),
    }
}

/// Takes a text apart into the values of its letters.
struct Reader<'a> {
    rest: &'a str,
    fields: Vec<(char, i64)>,
}

impl Reader<'_> {
    fn field(&self, letter: char) -> Option<i64> {
        self.fields
            .iter()
            .find(|(known, _)| *known == letter)
            .map(|(_, value)| *value)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        let found = self
            .rest
            .split_at_checked(wanted.len())
            .filter(|(start, _)| start.eq_ignore_ascii_case(wanted));
        found.map(|(_, rest)| self.rest = rest).is_some()
    }

    /// Gives the number and its count of digits, and leaves `spared` digits for the fields that
    /// follow at once.
    fn number(&mut self, (fewest, most): (usize, usize), spared: usize) -> Option<(i64, usize)> {
        let available = self
            .rest
            .bytes()
            .take(most + spared)
            .take_while(u8::is_ascii_digit)
            .count();
        let count = available.saturating_sub(spared).max(fewest);
        let (digits, rest) = self
            .rest
            .split_at_checked(count)
            .filter(|_| count <= available)?;
        self.rest = rest;
        Some((digits.parse().ok()?, count))
    }

    fn piece(&mut self, piece: Piece, following: &[Piece]) -> Option<()> {
        let (letter, value) = match piece {
            Piece::Plain(character) => {
                return self.eat(character.encode_utf8(&mut [0; 4])).then_some(());
            }
            Piece::Field('a', _) => (
                'a',
                ["AM", "PM"].iter().position(|half| self.eat(half))? as i64,
            ),
            Piece::Field('M', count @ 3..) => {
                let month = MONTH_NAMES
                    .iter()
                    .position(|name| self.eat(if count == 3 { &name[..3] } else { name }))?;
                ('M', month as i64 + 1)
            }
            Piece::Field(letter @ ('X' | 'x' | 'Z'), count) => ('X', self.offset(letter, count)?),
            Piece::Field(letter, count) => {
                let adjacent = following
                    .iter()
                    .take(8)
                    .map_while(|piece| digit_counts(*piece));
                let (value, digits) = self.number(
                    digit_counts(piece)?,
                    adjacent.map(|(fewest, _)| fewest).sum(),
                )?;
                match (letter, count) {
                    ('S', _) => ('S', value * 10_i64.pow(9 - digits as u32) / 1000),
                    ('y', 2) => ('y', 2000 + value),
                    ('k', _) => ('H', (1..=24).contains(&value).then_some(value % 24)?),
                    ('h', _) => ('K', (1..=12).contains(&value).then_some(value % 12)?),
                    ('K', _) if value > 11 => return None,
                    _ => (letter, value),
                }
            }
        };
        match self.field(letter) {
            Some(earlier) => (earlier == value).then_some(()),
            None => {
                self.fields.push((letter, value));
                Some(())
            }
        }
    }

    fn offset(&mut self, letter: char, count: usize) -> Option<i64> {
        if letter == 'X' && self.eat("Z") {
            return Some(0);
        }
        let sign = if self.eat("-") {
            -1
        } else {
            self.eat("+").then_some(1)?
        };
        let (hours, _) = self.number((2, 2), 0)?;
        let (minutes, _) = match (letter, count) {
            ('X' | 'x', 1) => self.number((2, 2), 0).unwrap_or_default(),
            ('X' | 'x', 3) if !self.eat(":") => return None,
            _ => self.number((2, 2), 0)?,
        };
        (minutes < 60 && hours * 60 + minutes <= 18 * 60)
            .then_some(sign * (hours * 60 + minutes) * MICROS_PER_MINUTE)
    }

    /// What is not given comes from the start of 1970. Fields that say the same thing have to
    /// agree.
    fn reading(&self) -> Option<i64> {
        let small = |letter: char, missing: i8| {
            self.field(letter)
                .map_or(Some(missing), |value| value.try_into().ok())
        };
        let year = self.field('y').unwrap_or(1970).try_into().ok()?;
        let default = Date::new(year, 1, 1)
            .ok()?
            .with()
            .day_of_year(self.field('D').unwrap_or(1).try_into().ok()?);
        let default = default.build().ok()?;
        let date = Date::new(
            year,
            small('M', default.month())?,
            small('d', default.day())?,
        )
        .ok()?;
        let hour = small('H', small('K', 0)? + 12 * small('a', 0)?)?;
        let agrees = (self.field('D').is_none() || date == default)
            && self
                .field('a')
                .is_none_or(|half| half == i64::from(hour / 12));
        let time = jiff::civil::Time::new(hour, small('m', 0)?, small('s', 0)?, 0).ok()?;
        let micros = datetime::micros_of(date.to_datetime(time)) + self.field('S').unwrap_or(0);
        agrees.then_some(micros)
    }
}
