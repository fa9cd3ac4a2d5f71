//! Conversions between counts of microseconds and the fields of a calendar, and the limits of that
//! calendar. The `jiff` crate knows the leap years.

use std::ops::RangeInclusive;

use jiff::SignedDuration;
use jiff::civil::{self, Date, DateTime};

use crate::base::error::Error;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

/// How many digits after the second a count of microseconds holds.
pub(super) const MICRO_DIGITS: usize = 6;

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

/// 0001-01-01 to 9999-12-31, in days since the epoch.
const CALENDAR_DAYS: RangeInclusive<i64> = -719_162..=2_932_896;

/// Whether a date lies in the years 1 to 9999.
pub fn days_in_range(days: i64) -> bool {
    CALENDAR_DAYS.contains(&days)
}

/// Whether a timestamp lies in the years 1 to 9999.
pub fn micros_in_range(micros: i64) -> bool {
    days_in_range(micros.div_euclid(MICROS_PER_DAY))
}

/// The refusal of a time that the real engines can hold and Weir cannot.
pub fn year_out_of_range_refusal() -> Error {
    Error::unsupported("dates and times outside the years 1 to 9999")
}

/// The date and the time of day that lie `micros` after the start of 1970.
pub fn civil(micros: i64) -> DateTime {
    EPOCH.saturating_add(SignedDuration::from_micros(micros))
}

/// The inverse of [`civil()`].
pub fn micros_of(local: DateTime) -> i64 {
    local.duration_since(EPOCH).as_micros() as i64
}

/// The days from 1970-01-01 to `date`.
#[inline(always)]
pub(super) fn days_of(date: Date) -> i64 {
    date.duration_since(EPOCH.date()).as_hours() / 24
}

/// The same day `months` later, or that month's last day if it is shorter. On overflow, the result
/// is a time that [`micros_in_range`] rejects.
pub fn add_months(micros: i64, months: i64) -> i64 {
    let later = jiff::Span::new()
        .try_months(months)
        .and_then(|span| civil(micros).checked_add(span));
    later.map_or(i64::MAX, micros_of)
}

/// Rounds down to `digits` places after the second.
pub fn truncate(micros: i64, digits: u8) -> i64 {
    let dropped_digits = (MICRO_DIGITS as u32).saturating_sub(digits.into());
    micros - micros.rem_euclid(10_i64.pow(dropped_digits))
}

/// The fields of a date and time as some text gave them, which may be out of range.
pub struct ClockFields {
    pub year: i64,
    pub month: i64,
    pub day: i64,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
}

impl ClockFields {
    /// Converts the fields to microseconds as Java's `ResolverStyle.SMART` does. The 31st of a
    /// short month is its last day, and 24:00:00 is the next midnight. Any other field that is out
    /// of range makes the result `None`.
    pub fn resolve(self) -> Option<i64> {
        let ClockFields {
            year,
            month,
            day,
            hour,
            minute,
            second,
        } = self;
        let first_of_month = Date::new(year.try_into().ok()?, month.try_into().ok()?, 1).ok()?;
        let is_time_of_day =
            (0..24).contains(&hour) && (0..60).contains(&minute) && (0..60).contains(&second);
        let is_end_of_day = hour == 24 && minute == 0 && second == 0;
        if !(1..=31).contains(&day) || !(is_time_of_day || is_end_of_day) {
            return None;
        }
        let day = day.min(first_of_month.days_in_month().into());
        let days = days_of(first_of_month) + day - 1;
        let seconds = (hour * 60 + minute) * 60 + second;
        Some(days * MICROS_PER_DAY + seconds * MICROS_PER_SECOND)
    }
}
