//! Reads dates and times in their standard form, `2024-03-07 10:11:12.5`, and in its abbreviations.
//! It also recognizes the text that the real engines read and Weir cannot hold.

use jiff::civil::{Date, DateTime};

use super::calendar::{
    ClockFields, MICRO_DIGITS, MICROS_PER_DAY, days_in_range, days_of, micros_in_range, micros_of,
};
use crate::base::error::Error;
use crate::data::DataType;

/// Reads `2024`, `2024-3-7`, `2024-03-07 10:11`, `2024-03-07T10:11:12.5` and the like, as
/// microseconds. Digits beyond the microsecond are dropped.
pub fn parse(text: &str) -> Option<i64> {
    // Nearly every date in a file has this shape, which can be read without searching.
    if let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text.as_bytes()
        && let Some(year) = short_number(&[y0, y1, y2, y3])
        && let Some(month) = short_number(&[m0, m1])
        && let Some(day) = short_number(&[d0, d1])
    {
        let days = days_of(Date::new(year, month as i8, day as i8).ok()?);
        return days_in_range(days).then_some(days * MICROS_PER_DAY);
    }

    let (date, time) = match text.split_once([' ', 'T']) {
        // A time of day may only follow a complete date.
        Some((date, _)) if date.matches('-').count() < 2 => return None,
        Some(date_and_time) => date_and_time,
        None => (text, "0"),
    };
    let year_digits = date.find('-').unwrap_or(date.len());
    if year_digits != 4 {
        return None;
    }
    let (clock, fraction) = time.split_once('.').unwrap_or((time, ""));
    let [year, month, day] = three_numbers(date, '-', Some(1))?;
    let [hour, minute, second] = three_numbers(clock, ':', Some(0))?;

    let small = |number: i64| i8::try_from(number).ok();
    let whole_seconds = DateTime::new(
        year as i16,
        small(month)?,
        small(day)?,
        small(hour)?,
        small(minute)?,
        small(second)?,
        0,
    );
    let micros = micros_of(whole_seconds.ok()?) + fraction_micros(fraction)?;
    micros_in_range(micros).then_some(micros)
}

/// Reads `10:11:12.5`, `10:11` or `10`, as microseconds since midnight.
pub fn parse_time(text: &str) -> Option<i64> {
    parse(&format!("1970-01-01 {text}"))
}

/// Reads a timestamp as Flink does: a complete date, and perhaps a space and a complete time of
/// day. Unlike [`parse`], it takes the 31st of a short month for that month's last day.
pub fn parse_sql_timestamp(text: &str) -> Option<i64> {
    let (date, time) = text.split_once(' ').unwrap_or((text, "0:0:0"));
    if date.find('-') != Some(4) {
        return None;
    }
    let (clock, fraction) = time.split_once('.').unwrap_or((time, ""));
    let [year, month, day] = three_numbers(date, '-', None)?;
    let [hour, minute, second] = three_numbers(clock, ':', None)?;
    let fields = ClockFields {
        year,
        month,
        day,
        hour,
        minute,
        second,
    };
    let micros = fields.resolve()? + fraction_micros(fraction)?;
    micros_in_range(micros).then_some(micros)
}

/// Replaces a year that Spark reads and [`parse`] does not, such as `0000`, `-0044` or `12345`, by
/// a year near 2000 that has the same days. Returns `None` if `text` starts with no such year.
/// Spark reads up to `most_digits` for a year.
///
/// If the new text is valid, then the year was all that was wrong, and the caller can refuse the
/// value rather than call it malformed.
pub fn with_near_year(text: &str, most_digits: usize) -> Option<String> {
    const LEAP_CYCLE_YEARS: i64 = 400;

    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let year_digits = unsigned.bytes().take_while(u8::is_ascii_digit).count();
    if !(4..=most_digits).contains(&year_digits) {
        return None;
    }
    let (year, rest) = unsigned.split_at(year_digits);
    let year = unsigned_number(year)?;
    let is_far = text.starts_with('-') || !(1..=9999).contains(&year);
    is_far.then(|| format!("{}{rest}", 2000 + year % LEAP_CYCLE_YEARS))
}

/// Whether a timestamp's text has a seventh, eighth or ninth digit after the second that is not
/// zero, and `data_type` has room for that digit. Flink keeps such digits, and Weir cannot.
pub fn loses_nanoseconds(text: &str, data_type: DataType) -> bool {
    let (DataType::TimestampNtz(digits @ 7..) | DataType::TimestampLtz(digits @ 7..)) = data_type
    else {
        return false;
    };
    let Some((_, fraction)) = text.rsplit_once('.') else {
        return false;
    };
    fraction
        .bytes()
        .take_while(u8::is_ascii_digit)
        .take(digits.into())
        .skip(MICRO_DIGITS)
        .any(|digit| digit != b'0')
}

/// The refusal of a timestamp that [loses nanoseconds](loses_nanoseconds).
pub fn nanoseconds_refusal() -> Error {
    let mut error = Error::unsupported("timestamps that are finer than a microsecond");
    error.message += " Use at most six digits after the second, as in TIMESTAMP(6).";
    error
}

/// Reads up to four ASCII digits.
#[inline(always)]
fn short_number(digits: &[u8]) -> Option<i16> {
    let mut number = 0;
    for digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        number = 10 * number + i16::from(digit - b'0');
    }
    Some(number)
}

/// Reads digits without a sign, up to the size of a Java `int`.
fn unsigned_number(text: &str) -> Option<i64> {
    if !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    text.parse::<i32>().ok().map(i64::from)
}

/// Reads the digits after the second, of which there may be none or many, as microseconds.
fn fraction_micros(fraction: &str) -> Option<i64> {
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    unsigned_number(&format!("{fraction:0<MICRO_DIGITS$}")[..MICRO_DIGITS])
}

/// Reads `2024-3-7` or `10:11:12`. If there is a `default`, it stands in for numbers that are left
/// out at the end.
fn three_numbers(text: &str, separator: char, default: Option<i64>) -> Option<[i64; 3]> {
    let mut parts = text.splitn(3, separator);
    let mut next = || parts.next().map_or(default, unsigned_number);
    Some([next()?, next()?, next()?])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::datetime::format_timestamp;

    fn reprinted(text: &str) -> String {
        format_timestamp(parse(text).unwrap(), 0)
    }

    #[test]
    fn short_forms_are_completed() {
        assert_eq!(reprinted("2024-3-7"), "2024-03-07 00:00:00");
        assert_eq!(reprinted("1969-12-31T23:59:59.5"), "1969-12-31 23:59:59.5");
    }

    #[test]
    fn both_ends_of_the_calendar_can_be_read() {
        assert_eq!(reprinted("0001-01-01"), "0001-01-01 00:00:00");
        assert_eq!(
            reprinted("9999-12-31 23:59:59.9999999"),
            "9999-12-31 23:59:59.999999"
        );
    }

    #[test]
    fn impossible_times_and_other_layouts_are_rejected() {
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
