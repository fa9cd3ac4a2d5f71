//! Dates and timestamps as numbers and as text, for the years 1 to 9999.

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};

use super::DataType;
use crate::base::error::Error;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

pub const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAY_NAMES: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
const DAYS: std::ops::RangeInclusive<i64> = -719_162..=2_932_896;

pub fn days_in_range(days: i64) -> bool {
    DAYS.contains(&days)
}

pub fn micros_in_range(micros: i64) -> bool {
    days_in_range(micros.div_euclid(MICROS_PER_DAY))
}

/// The real engines have longer calendars, so a time outside Weir's is refused, and never taken for
/// a bad value.
pub fn beyond_calendar() -> Error {
    Error::unsupported("dates and times outside the years 1 to 9999")
}

/// If `text` starts with a year that Spark reads and [`parse`] does not, such as `0000`, `-0044` or
/// `12345`, the same text with a year that has the same days and that both read. Spark takes up to
/// `most_digits` for a year.
pub fn with_near_year(text: &str, most_digits: usize) -> Option<String> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (year, rest) = unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
    let year = digits(year).filter(|_| (4..=most_digits).contains(&year.len()))?;
    let is_far = text.starts_with('-') || !(1..=9999).contains(&year);
    // Leap years repeat every 400 years.
    is_far.then(|| format!("{}{rest}", 2000 + year % 400))
}

/// The calendar reading `micros` after 1970 began.
pub fn civil(micros: i64) -> DateTime {
    EPOCH.saturating_add(SignedDuration::from_micros(micros))
}

/// The inverse of [`civil()`].
pub fn micros_of(reading: DateTime) -> i64 {
    reading.duration_since(EPOCH).as_micros() as i64
}

/// The same day `months` later, or that month's last. Beyond the calendar it gives a time that is
/// not in range.
pub fn add_months(micros: i64, months: i64) -> i64 {
    let later = jiff::Span::new()
        .try_months(months)
        .and_then(|span| civil(micros).checked_add(span));
    later.map_or(i64::MAX, micros_of)
}

/// Drops what lies beyond `digits` places after the second.
pub fn truncate(micros: i64, digits: u8) -> i64 {
    micros - micros.rem_euclid(10_i64.pow(6_u32.saturating_sub(digits.into())))
}

/// Whether a timestamp's text has a seventh, eighth or ninth digit after the second that is not
/// zero, and `data_type` has room for that digit. Flink keeps such digits, and Weir cannot.
pub fn loses_nanoseconds(text: &str, data_type: DataType) -> bool {
    let (DataType::Timestamp(digits @ 7..) | DataType::Instant(digits @ 7..)) = data_type else {
        return false;
    };
    let fraction = text.rsplit_once('.').map_or("", |(_, fraction)| fraction);
    fraction
        .bytes()
        .take_while(u8::is_ascii_digit)
        .take(digits.into())
        .skip(6)
        .any(|digit| digit != b'0')
}

pub fn too_fine() -> Error {
    let mut error = Error::unsupported("timestamps that are finer than a microsecond");
    error.message += " Use at most six digits after the second, as in TIMESTAMP(6).";
    error
}

/// Reads `2024-3-7`, `2024-03-07 10:11`, `2024-03-07T10:11:12.5` and the like, as microseconds.
pub fn parse(text: &str) -> Option<i64> {
    if let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text.as_bytes() {
        let number = |digits: &[u8]| {
            digits.iter().try_fold(0, |number, digit| {
                digit
                    .is_ascii_digit()
                    .then(|| 10 * number + i16::from(digit - b'0'))
            })
        };
        if let (Some(year), Some(month), Some(day)) = (
            number(&[y0, y1, y2, y3]),
            number(&[m0, m1]),
            number(&[d0, d1]),
        ) {
            let days = civil::Date::new(year, month as i8, day as i8)
                .ok()?
                .duration_since(EPOCH.date())
                .as_hours()
                / 24;
            return days_in_range(days).then_some(days * MICROS_PER_DAY);
        }
    }

    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "0"));
    if date.len() < text.len() && date.matches('-').count() < 2 {
        return None;
    }
    let (clock, fraction) = time.split_once('.').unwrap_or((time, ""));
    let [year, month, day] =
        three_numbers(date, '-', 1).filter(|_| date.find('-').unwrap_or(date.len()) == 4)?;
    let [hour, minute, second] = three_numbers(clock, ':', 0)?;
    let micros = digits(format!("{fraction:0<6}").get(..6)?)
        .filter(|_| fraction.bytes().all(|b| b.is_ascii_digit()))?;
    let small = |number: i32| i8::try_from(number).ok();
    let reading = DateTime::new(
        year as i16,
        small(month)?,
        small(day)?,
        small(hour)?,
        small(minute)?,
        small(second)?,
        0,
    )
    .ok()?;
    Some(micros_of(reading) + i64::from(micros)).filter(|at| micros_in_range(*at))
}

/// Reads `10:11:12.5`, `10:11` or `10`, as microseconds since midnight.
pub fn parse_time(text: &str) -> Option<i64> {
    parse(&format!("1970-01-01 {text}"))
}

/// Reads a timestamp as Flink does: a whole date, and after a space perhaps a whole time of day.
pub fn parse_sql_timestamp(text: &str) -> Option<i64> {
    let (date, time) = text.split_once(' ').unwrap_or((text, "0:0:0"));
    let (clock, fraction) = time.split_once('.').unwrap_or((time, "0"));
    let [year, month, day] = three_numbers(date, '-', -1).filter(|_| date.find('-') == Some(4))?;
    let [hour, minute, second] = three_numbers(clock, ':', -1)?;
    let whole = nearest_reading([year, month, day, hour, minute, second].map(i64::from))?;
    Some(whole + parse_time(&format!("0:0:0.{fraction}"))?).filter(|at| micros_in_range(*at))
}

/// The reading of six fields, from year to second. As in Java, the 31st of a short month is its
/// last day, and 24:00:00 is the next midnight.
pub fn nearest_reading([year, month, day, hour, minute, second]: [i64; 6]) -> Option<i64> {
    let first = DateTime::new(year.try_into().ok()?, month.try_into().ok()?, 1, 0, 0, 0, 0).ok()?;
    let is_clock =
        (0..24).contains(&hour) && (0..60).contains(&minute) && (0..60).contains(&second);
    ((1..=31).contains(&day) && (is_clock || [hour, minute, second] == [24, 0, 0])).then(|| {
        let days = day.min(first.days_in_month().into()) - 1;
        micros_of(first) + (((days * 24 + hour) * 60 + minute) * 60 + second) * MICROS_PER_SECOND
    })
}

fn digits(text: &str) -> Option<i32> {
    text.parse()
        .ok()
        .filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

fn three_numbers(text: &str, separator: char, missing: i32) -> Option<[i32; 3]> {
    let mut parts = text.splitn(3, separator).map(digits);
    Some([
        parts.next()??,
        parts.next().unwrap_or(Some(missing))?,
        parts.next().unwrap_or(Some(missing))?,
    ])
}

pub fn format_date(days: i64) -> String {
    civil(days * MICROS_PER_DAY).date().to_string()
}

/// Flink shows one place after the second if the type has any, and more only where they are not
/// zero.
pub fn format_time(micros: i64, digits: u8) -> String {
    let at = civil(micros);
    format!(
        "{:02}:{:02}:{:02}{}",
        at.hour(),
        at.minute(),
        at.second(),
        fraction(truncate(micros, digits), digits.min(1))
    )
}

/// With at least `digits` places after the second, and more only where they are not zero.
pub fn format_timestamp(micros: i64, digits: u8) -> String {
    let at = civil(micros);
    format!(
        "{} {:02}:{:02}:{:02}{}",
        at.date(),
        at.hour(),
        at.minute(),
        at.second(),
        fraction(micros, digits)
    )
}

/// `.25` for a quarter past the second, padded to `digits` places; nothing if there is nothing to
/// show.
pub fn fraction(micros: i64, digits: u8) -> String {
    let all = format!("{:06}", micros.rem_euclid(MICROS_PER_SECOND));
    let shown = format!("{:0<1$}", all.trim_end_matches('0'), usize::from(digits));
    if shown.is_empty() {
        shown
    } else {
        format!(".{shown}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_forms_are_completed_and_impossible_ones_refused() {
        let shown = |text| parse(text).map(|micros| format_timestamp(micros, 0));
        assert_eq!(shown("2024-3-7").unwrap(), "2024-03-07 00:00:00");
        assert_eq!(
            shown("1969-12-31T23:59:59.5").unwrap(),
            "1969-12-31 23:59:59.5"
        );
        assert_eq!(shown("0001-01-01").unwrap(), "0001-01-01 00:00:00");
        assert_eq!(
            shown("9999-12-31 23:59:59.9999999").unwrap(),
            "9999-12-31 23:59:59.999999"
        );
        for text in [
            "2023-02-29",
            "07/03/2024",
            "24-01-01",
            "2024-01-01 25:00",
            "2024-01-01 1:2:3.é",
            "",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
