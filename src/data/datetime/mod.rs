//! Dates and times as numbers and as text, much like `DateTimeUtils` in Spark and in Flink.
//!
//! A date is a count of days since 1970-01-01, and a timestamp a count of microseconds. Nothing
//! here knows about time zones. Every function works on *local* time, which is what a calendar and
//! a clock show, and [`Zone`](crate::base::zone::Zone) converts a TIMESTAMP_LTZ to and from that.
//!
//! Weir's calendar has the years 1 to 9999 and stops at microseconds. The real engines go further,
//! so a value beyond those limits is refused as unsupported, and never mistaken for a bad value.
//!
//! `calendar.rs` has the arithmetic, and is the place to start. `parsing.rs` and `printing.rs` have
//! the standard text forms. Patterns such as `dd/MM/yyyy` are in
//! [`time_pattern`](super::time_pattern).

mod calendar;
mod parsing;
mod printing;

pub(super) use calendar::ClockFields;
pub use calendar::{
    MICROS_PER_DAY, MICROS_PER_SECOND, MONTH_NAMES, WEEKDAY_NAMES, add_months, civil,
    days_in_range, micros_in_range, micros_of, truncate, year_out_of_range_refusal,
};
pub(super) use parsing::parse_time;
pub use parsing::{
    loses_nanoseconds, nanoseconds_refusal, parse, parse_sql_timestamp, with_near_year,
};
pub(super) use printing::format_time;
pub use printing::{format_date, format_timestamp, fraction};
