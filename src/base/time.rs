//! Simulated time, which Flink would call processing time. It starts at zero in every run, and only
//! the scheduler moves it. Event time, the time that is written in a row, is a different type.
//!
//! Times are whole nanoseconds, so sums are exact and the same on every machine. Arithmetic
//! saturates: [`Time::NEVER`] plus anything is still never, and a difference is never negative.

use std::fmt;
use std::ops::{Add, AddAssign, Mul, Sub};

const NANOS_PER_MILLI: u64 = 1_000_000;
/// Every run begins at 2025-01-01 00:00:00 UTC.
const WALL_CLOCK_START_MS: i64 = 1_735_689_600_000;

/// A moment of a run, in nanoseconds since the run began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(u64);

/// A length of simulated time, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration(u64);

impl Time {
    pub const START: Time = Time(0);
    pub const NEVER: Time = Time(u64::MAX);

    pub fn from_millis(millis: u64) -> Time {
        Time::START + Duration::millis(millis)
    }

    /// The first whole millisecond by which this moment has happened. Reports, links and the
    /// playhead use these.
    pub fn millis(self) -> u64 {
        self.0.div_ceil(NANOS_PER_MILLI)
    }

    /// What the simulated machines' clocks show, in milliseconds since 1970.
    pub fn wall_clock_ms(self) -> i64 {
        WALL_CLOCK_START_MS + (self.0 / NANOS_PER_MILLI) as i64
    }

    /// The first moment at which the simulated machines' clocks show `millis`.
    pub fn at_wall_clock(millis: i64) -> Time {
        Time::from_millis(millis.saturating_sub(WALL_CLOCK_START_MS).max(0) as u64)
    }

    /// The first multiple of `period` after this moment.
    pub fn next_multiple_of(self, period: Duration) -> Time {
        Time::START + period * (self.0 / period.0 + 1)
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

impl Duration {
    pub const ZERO: Duration = Duration(0);

    /// Returns `None` for zero, which turns many settings off.
    pub fn unless_zero(self) -> Option<Duration> {
        (self > Duration::ZERO).then_some(self)
    }

    pub const fn nanos(nanos: u64) -> Duration {
        Duration(nanos)
    }

    pub const fn micros(micros: u64) -> Duration {
        Duration(micros * 1000)
    }

    pub const fn millis(millis: u64) -> Duration {
        Duration(millis.saturating_mul(NANOS_PER_MILLI))
    }

    pub fn seconds(self) -> f64 {
        Time(self.0).seconds()
    }

    pub fn whole_millis(self) -> u64 {
        self.0 / NANOS_PER_MILLI
    }

    pub fn scaled(self, factor: f64) -> Duration {
        Duration((self.0 as f64 * factor) as u64)
    }

    /// How many times `other` fits into this length. Zero counts as one nanosecond, so the result
    /// is always finite.
    pub fn ratio(self, other: Duration) -> f64 {
        self.0 as f64 / other.0.max(1) as f64
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, duration: Duration) -> Time {
        Time(self.0.saturating_add(duration.0))
    }
}

impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Time) -> Duration {
        Duration(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Duration {
    type Output = Duration;

    fn add(self, other: Duration) -> Duration {
        Duration(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Duration {
    fn add_assign(&mut self, other: Duration) {
        *self = *self + other;
    }
}

impl Mul<u64> for Duration {
    type Output = Duration;

    fn mul(self, times: u64) -> Duration {
        Duration(self.0.saturating_mul(times))
    }
}

/// Writes seconds with two decimals, as in `1.50 s`.
impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.2} s", self.seconds())
    }
}

/// Writes `250 ms` below one second, and otherwise `1.50 s`.
impl fmt::Display for Duration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.whole_millis() {
            millis @ ..1000 => write!(formatter, "{millis} ms"),
            _ => Time(self.0).fmt(formatter),
        }
    }
}
