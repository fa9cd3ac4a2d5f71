//! The units by which both engines shift, measure and truncate times.
//!
//! A month has no fixed length, so there are two kinds of unit: multiples of a month, and multiples
//! of a microsecond. All times here are readings of a clock, in microseconds since 1970.

use crate::data::datetime::{self, MICROS_PER_DAY, MICROS_PER_SECOND, add_months};

#[derive(Clone, Copy, PartialEq)]
pub enum CalendarUnit {
    Months(i64),
    Micros(i64),
}

pub const MONTH: CalendarUnit = CalendarUnit::Months(1);
pub const WEEK: CalendarUnit = CalendarUnit::Micros(7 * MICROS_PER_DAY);
pub const DAY: CalendarUnit = CalendarUnit::Micros(MICROS_PER_DAY);
pub const MILLISECOND: CalendarUnit = CalendarUnit::Micros(1000);
pub const MICROSECOND: CalendarUnit = CalendarUnit::Micros(1);

/// Each unit's full name, followed by any short names that Spark has for it.
const UNITS: [(&[&str], CalendarUnit); 10] = [
    (&["YEAR", "YYYY", "YY"], CalendarUnit::Months(12)),
    (&["QUARTER"], CalendarUnit::Months(3)),
    (&["MONTH", "MON", "MM"], MONTH),
    (&["WEEK"], WEEK),
    (&["DAY", "DD"], DAY),
    (&["HOUR"], CalendarUnit::Micros(3600 * MICROS_PER_SECOND)),
    (&["MINUTE"], CalendarUnit::Micros(60 * MICROS_PER_SECOND)),
    (&["SECOND"], CalendarUnit::Micros(MICROS_PER_SECOND)),
    (&["MILLISECOND"], MILLISECOND),
    (&["MICROSECOND"], MICROSECOND),
];

impl CalendarUnit {
    /// The unit with any of Spark's names, in any letter case.
    pub fn named(name: &str) -> Option<CalendarUnit> {
        let is_name = |known: &&str| known.eq_ignore_ascii_case(name);
        let (_, unit) = UNITS.iter().find(|(names, _)| names.iter().any(is_name))?;
        Some(*unit)
    }

    /// The unit with this full name, in capitals.
    pub fn named_in_full(name: &str) -> Option<CalendarUnit> {
        let (_, unit) = UNITS.iter().find(|(names, _)| names[0] == name)?;
        Some(*unit)
    }

    pub fn is_shorter_than_day(self) -> bool {
        matches!(self, CalendarUnit::Micros(..MICROS_PER_DAY))
    }

    pub fn is_longer_than_day(self) -> bool {
        self != DAY && !self.is_shorter_than_day()
    }

    /// The time `count` of these units after `time`.
    pub fn add_to(self, time: i64, count: i64) -> i64 {
        match self {
            CalendarUnit::Months(months) => add_months(time, count.saturating_mul(months)),
            CalendarUnit::Micros(length) => time.saturating_add(count.saturating_mul(length)),
        }
    }

    /// The start of the unit that `time` lies in. Weeks start on Monday.
    pub fn floor(self, time: i64) -> i64 {
        match self {
            CalendarUnit::Months(months) => {
                let time = datetime::civil(time);
                let start_of_month = datetime::micros_of(time.first_of_month().start_of_day());
                let months_into_unit = i64::from(time.month() - 1) % months;
                add_months(start_of_month, -months_into_unit)
            }
            // 1970 began three days after a Monday. Every smaller unit divides three days.
            CalendarUnit::Micros(length) => time - (time + 3 * MICROS_PER_DAY).rem_euclid(length),
        }
    }
}

/// How many times a month begins between `start` and `end`. It is negative if `end` comes first.
pub fn month_starts_between(start: i64, end: i64) -> i64 {
    let month_number = |time: i64| {
        let time = datetime::civil(time);
        i64::from(time.year()) * 12 + i64::from(time.month())
    };
    month_number(end) - month_number(start)
}
