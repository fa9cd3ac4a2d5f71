//! Time zones: fixed offsets from UTC, and regions such as Europe/Paris with their whole history.
//!
//! An *instant* is a point in time, in microseconds since 1970 began in UTC. A *reading* is what a
//! zone's clocks show, in microseconds since they showed the start of 1970. Each instant has one
//! reading, but not the other way round. When the clocks go forward they skip readings (a *gap*),
//! and when they go back they show some twice (an *overlap*). So code that has an instant must not
//! turn it into a reading and back, which would lose the overlap's second hour.
//!
//! Spark and Flink both leave these choices to Java, and so does this module. The rules of the
//! regions come from the IANA tz database that is compiled into Weir, so every machine gives the
//! same answers.

mod names;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

const MICROS_PER_SECOND: i64 = 1_000_000;

/// The instant at which the year 1900 began. Java's old `TimeZone` class knows no history before
/// it.
const START_OF_1900: i64 = -2_208_988_800 * MICROS_PER_SECOND;

/// What a number of microseconds counts from: 1970 in UTC, or 1970 on the zone's own clock.
#[derive(Clone, Copy)]
pub enum At {
    Instant(i64),
    Reading(i64),
}

/// A time zone, like Java's `ZoneId`.
#[derive(Clone, Copy, Debug)]
pub enum Zone {
    /// This many microseconds ahead of UTC.
    Fixed(i64),
    Region(&'static TimeZone),
}

/// Each region is loaded once, so comparing addresses is enough.
impl PartialEq for Zone {
    fn eq(&self, other: &Zone) -> bool {
        match (*self, *other) {
            (Zone::Fixed(ours), Zone::Fixed(theirs)) => ours == theirs,
            (Zone::Region(ours), Zone::Region(theirs)) => std::ptr::eq(ours, theirs),
            _ => false,
        }
    }
}

impl Zone {
    pub const UTC: Zone = Zone::Fixed(0);

    /// How far the zone is ahead of UTC, in microseconds. A reading in a gap or an overlap goes by
    /// the offset from before the change, as in `java.time`.
    pub fn offset(self, at: At) -> i64 {
        match (self, at) {
            (Zone::Fixed(offset), _) => offset,
            (Zone::Region(rules), At::Instant(instant)) => {
                micros(rules.to_offset(timestamp(instant)))
            }
            (Zone::Region(rules), At::Reading(reading)) => match offsets_of(rules, reading) {
                AmbiguousOffset::Unambiguous { offset } => micros(offset),
                AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => {
                    micros(before)
                }
            },
        }
    }

    /// What the zone's clocks show at an instant.
    pub fn reading(self, instant: i64) -> i64 {
        instant.saturating_add(self.offset(At::Instant(instant)))
    }

    /// The first instant at which the clocks show a reading. A reading in a gap moves later by the
    /// gap's length.
    pub fn instant(self, reading: i64) -> i64 {
        reading.saturating_sub(self.offset(At::Reading(reading)))
    }

    /// The instant of a reading that was computed from the instant `origin`, such as the same time
    /// a day later. In an overlap it keeps the offset of `origin` if it can, as Java's
    /// `ZonedDateTime` does.
    pub fn instant_from(self, origin: i64, reading: i64) -> i64 {
        let by_same_offset = reading.saturating_sub(self.offset(At::Instant(origin)));
        if self.reading(by_same_offset) == reading {
            by_same_offset
        } else {
            self.instant(reading)
        }
    }

    /// The last instant at which the clocks show a reading. For a reading in a gap, the instant at
    /// which they skip it.
    pub fn passes(self, reading: i64) -> i64 {
        let Zone::Region(rules) = self else {
            return self.instant(reading);
        };
        let by = |offset: Offset| reading.saturating_sub(micros(offset));
        match offsets_of(rules, reading) {
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Fold { after: offset, .. } => by(offset),
            AmbiguousOffset::Gap { after, .. } => rules
                .following(timestamp(by(after)))
                .next()
                .map_or(by(after), |change| change.timestamp().as_microsecond()),
        }
    }

    /// The offset by Java's old `TimeZone` and `Calendar` classes, which some of Flink's functions
    /// still use. They take the second instant of an overlap, and give times before 1900 the zone's
    /// present standard offset.
    pub fn legacy_offset(self, at: At) -> i64 {
        let Zone::Region(rules) = self else {
            return self.offset(at);
        };
        match at {
            At::Instant(time) | At::Reading(time) if time < START_OF_1900 => standard_offset(rules),
            At::Instant(_) => self.offset(at),
            At::Reading(reading) => match offsets_of(rules, reading) {
                AmbiguousOffset::Fold { after, .. } => micros(after),
                _ => self.offset(at),
            },
        }
    }
}

/// The offset outside summer time, by the region's latest rules. The last winter of the calendar is
/// in January or in July, depending on the hemisphere.
fn standard_offset(rules: &TimeZone) -> i64 {
    let in_month = |month: i8| {
        let reading = jiff::civil::date(9999, month, 1).at(0, 0, 0, 0);
        rules.to_offset(Offset::UTC.to_timestamp(reading).unwrap_or(Timestamp::MAX))
    };
    micros(in_month(1).min(in_month(7)))
}

fn offsets_of(rules: &TimeZone, reading: i64) -> AmbiguousOffset {
    rules
        .to_ambiguous_timestamp(Offset::UTC.to_datetime(timestamp(reading)))
        .offset()
}

fn micros(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * MICROS_PER_SECOND
}

/// Rounds down to a whole second, on which clocks change. Rounding towards zero instead would carry
/// a time before 1970 across a change that comes just after it.
fn timestamp(micros: i64) -> Timestamp {
    let nearest = if micros < 0 {
        Timestamp::MIN
    } else {
        Timestamp::MAX
    };
    Timestamp::from_second(micros.div_euclid(MICROS_PER_SECOND)).unwrap_or(nearest)
}

/// Cuts `2024-03-07 10:00:00+02:00` into the reading of the clock and the zone, if it names one.
pub fn split_off(timestamp: &str) -> (&str, Option<&str>) {
    let Some((before_seconds, _)) = timestamp.match_indices(':').nth(1) else {
        return (timestamp, None);
    };
    let is_of_clock = |next: char| next.is_ascii_digit() || matches!(next, ':' | '.');
    let Some(seconds_length) = timestamp[before_seconds..].find(|next| !is_of_clock(next)) else {
        return (timestamp, None);
    };
    let (reading, zone) = timestamp.split_at(before_seconds + seconds_length);
    (reading, Some(zone.trim()))
}
