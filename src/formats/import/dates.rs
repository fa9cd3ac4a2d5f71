//! Dates and times as people write them: `3/7/24`, `7 March 2024`, `07.03.2024 2:30 PM`.
//!
//! A cell is split into a date and a time of day, and each part is tried against a list of layouts.
//! Whether the day or the month comes first cannot be told from one cell, so the caller says which
//! order to try.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime;
use jiff::tz::Offset;

use super::choices::DateOrder;
use crate::base::zone::Zone;
use crate::data::datetime::{self, MICROS_PER_SECOND};

/// The layouts that have one meaning everywhere. Nobody puts the month first between dots.
const UNAMBIGUOUS_LAYOUTS: [&str; 10] = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%B-%Y",
    "%b %d %Y", "%B %d %Y",
];
const CLOCK_LAYOUTS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];

/// The first of the hundred years that a two-digit year means, to POSIX and to spreadsheets.
pub const POSIX_FIRST_YEAR: i16 = 1969;
pub const SPREADSHEET_FIRST_YEAR: i16 = 1930;

/// How a date that leaves room for doubt is read.
#[derive(Clone, Copy)]
pub struct DateStyle {
    pub order: DateOrder,
    /// Whether the user chose the order, which is otherwise just being tried.
    pub is_chosen: bool,
    /// Whether the user said that the column holds dates, so that `1.2.24` is not a version.
    pub is_surely_date: bool,
    /// The first of the hundred years that a two-digit year can mean.
    pub first_year: i16,
}

impl DateStyle {
    fn trying(order: DateOrder) -> DateStyle {
        DateStyle {
            order,
            is_chosen: false,
            is_surely_date: false,
            first_year: POSIX_FIRST_YEAR,
        }
    }
}

/// What a cell says as a date or a timestamp.
#[derive(Clone, Copy, PartialEq)]
pub struct ParsedDateTime {
    /// The local time in the run's time zone.
    pub micros: i64,
    /// Whether the cell has a time of day.
    pub has_time: bool,
    /// The year as it was written, if that was with two digits.
    pub short_year: Option<i16>,
}

impl ParsedDateTime {
    /// The date as nobody can misread it: `1 Feb 2024`.
    pub fn in_words(self) -> String {
        datetime::civil(self.micros)
            .strftime("%-d %b %Y")
            .to_string()
    }
}

/// Reads a date, perhaps with a time of day. A time with an offset from UTC is converted to `zone`.
pub fn parse(text: &str, style: DateStyle, zone: Zone) -> Option<ParsedDateTime> {
    let (date, time) = split_time(text)?;
    let (date, short_year) = match parse_date(date, style.order) {
        Some(date) => (date, None),
        None => {
            let date = parse_short_date(date, style)?;
            (date, Some(date.year() % 100))
        }
    };
    let (clock, offset_micros) = match time {
        Some(time) => parse_time(time)?,
        None => (Time::midnight(), None),
    };
    let written = Offset::UTC
        .to_timestamp(date.to_datetime(clock))
        .ok()?
        .as_microsecond();
    let micros = offset_micros.map_or(written, |offset| zone.reading(written - offset));
    datetime::micros_in_range(micros).then_some(ParsedDateTime {
        micros,
        has_time: time.is_some(),
        short_year,
    })
}

/// Reads digits as a time, by how many there are: five are a spreadsheet's day number, eight are a
/// date such as `20240317`, and more are seconds or milliseconds since 1970. Such cells are
/// numbers, unless their column is said to hold times.
pub fn of_digits(text: &str, zone: Zone) -> Option<ParsedDateTime> {
    if text.split('.').next().is_some_and(|days| days.len() == 5) {
        return of_day_number(text.parse().ok()?);
    }
    let count = i64::try_from(text.parse::<u64>().ok()?).ok()?;
    let micros = match text.len() {
        8 => {
            let dashed = format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..]);
            return parse(&dashed, DateStyle::trying(DateOrder::YearFirst), zone);
        }
        9 | 10 => count * MICROS_PER_SECOND,
        12 | 13 => count * 1000,
        _ => return None,
    };
    Some(ParsedDateTime {
        micros: zone.reading(micros),
        has_time: true,
        short_year: None,
    })
}

/// Reads a spreadsheet's day number, which a cell shows if it lacks a date's format. It counts the
/// days since 30 December 1899, with the time of day as their fraction.
fn of_day_number(days: f64) -> Option<ParsedDateTime> {
    const DAYS_BEFORE_1970: f64 = 25_569.0;
    const SECONDS_PER_DAY: f64 = 86_400.0;

    if !(10_000.0..100_000.0).contains(&days) {
        return None;
    }
    let seconds = ((days - DAYS_BEFORE_1970) * SECONDS_PER_DAY).round() as i64;
    Some(ParsedDateTime {
        micros: seconds * MICROS_PER_SECOND,
        has_time: days.fract() != 0.0,
        short_year: None,
    })
}

/// Whether `text` is a date in any order.
pub fn is_date(text: &str) -> bool {
    let reads = |order| parse(text, DateStyle::trying(order), Zone::UTC).is_some();
    DateOrder::ALL.into_iter().any(reads)
}

/// Splits a cell into its date and its time of day, which begins with the digits before the first
/// colon.
fn split_time(text: &str) -> Option<(&str, Option<&str>)> {
    let Some(colon) = text.find(':') else {
        return Some((text, None));
    };
    let before_time = text[..colon].trim_end_matches(|next: char| next.is_ascii_digit());
    let time = &text[before_time.len()..];
    let date = before_time
        .strip_suffix([' ', 'T'])?
        .trim_end_matches([' ', ',']);
    Some((date, Some(time)))
}

/// Reads a date with a four-digit year.
fn parse_date(text: &str, order: DateOrder) -> Option<Date> {
    let ordered: &[&str] = match order {
        DateOrder::DayFirst => &["%d/%m/%Y", "%d-%m-%Y"],
        DateOrder::MonthFirst => &["%m/%d/%Y", "%m-%d-%Y"],
        DateOrder::YearFirst => &[],
    };
    // `%Y` takes fewer than four digits too, which would make a date of the version 1.2.3.
    let year: i16 = text
        .split(|next: char| !next.is_ascii_digit())
        .find(|digits| digits.len() == 4)?
        .parse()
        .ok()?;
    let text = text.replace(", ", " ");
    let read = |pattern: &&str| {
        Date::strptime(pattern, &text)
            .ok()
            .filter(|date| date.year() == year)
    };
    UNAMBIGUOUS_LAYOUTS.iter().chain(ordered).find_map(read)
}

/// Reads a date with a two-digit year, such as `1/15/24`, `15.01.24` or `15-Jan-24`, by writing the
/// year out in full.
fn parse_short_date(text: &str, style: DateStyle) -> Option<Date> {
    let separator = text.chars().find(|next| "/-. ".contains(*next))?;
    let mut parts: Vec<String> = text.split(separator).map(str::to_owned).collect();
    if parts.len() != 3 {
        return None;
    }
    let looks_like_version = separator == '.' && parts.iter().any(|part| part.len() != 2);
    if looks_like_version && !style.is_surely_date {
        return None;
    }
    // With dots or with a month's name, the year is last unless the user says otherwise.
    let is_order_open = separator != '.' && !text.contains(char::is_alphabetic);
    let is_year_first = style.order == DateOrder::YearFirst && (is_order_open || style.is_chosen);
    let year = &mut parts[if is_year_first { 0 } else { 2 }];
    if year.len() != 2 {
        return None;
    }
    let short_year = i16::from(year.parse::<u8>().ok()?);
    let years_after_first = (short_year - style.first_year).rem_euclid(100);
    *year = (style.first_year + years_after_first).to_string();
    parse_date(&parts.join(&separator.to_string()), style.order)
}

/// Reads a time of day, and its offset from UTC in microseconds if it has one.
fn parse_time(text: &str) -> Option<(Time, Option<i64>)> {
    let zone_start = text.find(['+', '-', 'Z', 'U', 'G']).unwrap_or(text.len());
    let (clock, zone) = text.split_at(zone_start);
    let clock = CLOCK_LAYOUTS
        .iter()
        .find_map(|pattern| Time::strptime(pattern, clock.trim_end()).ok())?;
    let offset_seconds = match zone {
        "" => return Some((clock, None)),
        "Z" | "UTC" | "GMT" => 0,
        _ => ["%:z", "%z", "%:::z"]
            .iter()
            .find_map(|pattern| strtime::parse(pattern, zone).ok()?.offset())?
            .seconds(),
    };
    Some((clock, Some(i64::from(offset_seconds) * MICROS_PER_SECOND)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        let an_hour_ahead = 3600 * MICROS_PER_SECOND;
        let style = DateStyle::trying(DateOrder::MonthFirst);
        let time = parse(text, style, Zone::Fixed(an_hour_ahead))?;
        Some(datetime::format_timestamp(time.micros, 0))
    }

    #[test]
    fn spellings_of_one_day_agree() {
        for text in [
            "2024-3-7",
            "2024/03/07",
            "7.3.2024",
            "3/7/2024",
            "07-MAR-2024",
            "7 March 2024",
            "Mar 7, 2024",
        ] {
            assert_eq!(read(text).as_deref(), Some("2024-03-07 00:00:00"), "{text}");
        }
        for text in ["3/7/24", "03-07-24", "07.03.24", "7-Mar-24", "Mar 7, 24"] {
            assert_eq!(read(text).as_deref(), Some("2024-03-07 00:00:00"), "{text}");
        }
    }

    #[test]
    fn versions_fragments_and_impossible_dates_are_not_dates() {
        for text in [
            "1.2.3",
            "1.2.24",
            "1/2/3",
            "3 7 24",
            "2024",
            "2023-02-29",
            "10:30",
            "2024-03-07 25:00",
            "é:",
            "2024-03-07 10:30 PST",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn offsets_move_a_time_to_the_zone_of_the_run() {
        for time in [
            " 14:30",
            ", 2:30:00 PM",
            "T13:30:00.000Z",
            " 13:30 UTC",
            "T19:00+05:30",
            " 08:30 -0500",
            " 15:30+02",
        ] {
            assert_eq!(
                read(&format!("2024-03-07{time}")).as_deref(),
                Some("2024-03-07 14:30:00"),
                "{time}"
            );
        }
    }
}
