//! Points in event time, and the watermarks that say how far event time has got.
//!
//! As in Flink, a time is a count of milliseconds, and the least and the greatest count stand for
//! "before everything" and "after everything".

use serde::{Deserialize, Serialize};

use crate::base::zone::{At, Zone};
use crate::data::Value;
use crate::protocol::RowId;

/// The time written in a row, in milliseconds since 1970. It has nothing to do with when the row
/// arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EventTime(pub i64);

impl EventTime {
    /// The watermark before any has arrived.
    pub const NONE: EventTime = EventTime(i64::MIN);
    /// The watermark that ends a stream, and so fires every window.
    pub const END: EventTime = EventTime(i64::MAX);

    /// Whether it is a moment, and neither `NONE` nor `END`.
    pub fn is_finite(self) -> bool {
        self != EventTime::NONE && self != EventTime::END
    }

    pub fn from_micros(micros: i64) -> EventTime {
        EventTime(micros.div_euclid(1000))
    }

    /// The time in the unit of a TIMESTAMP column. One that does not fit saturates.
    pub fn micros(self) -> i64 {
        // A saturating multiplication takes 128 bits, which wasm does by a call.
        const MILLIS_MAX: u64 = i64::MAX as u64 / 1000;
        if self.0.unsigned_abs() <= MILLIS_MAX {
            self.0 * 1000
        } else if self.0 < 0 {
            i64::MIN
        } else {
            i64::MAX
        }
    }

    /// The time that a timestamp holds.
    pub fn of(value: &Value) -> EventTime {
        EventTime::from_micros(value.cell().int())
    }

    /// The timestamp that holds this time.
    pub fn value(self) -> Value {
        Value::Int(self.micros())
    }

    /// What the clocks of `zone` show at this time.
    pub fn reading(self, zone: Zone) -> EventTime {
        self.plus(zone.offset(At::Instant(self.micros())) / 1000)
    }

    /// The time at which the clocks of `zone` first show this reading.
    pub fn instant(self, zone: Zone) -> EventTime {
        self.plus(-zone.offset(At::Reading(self.micros())) / 1000)
    }

    /// The first multiple of `period_ms` after this time.
    pub fn next_multiple_of(self, period_ms: i64) -> EventTime {
        self.plus(period_ms - self.0.rem_euclid(period_ms))
    }

    /// Moves a finite time. `NONE` and `END` stay what they are.
    pub fn plus(self, millis: i64) -> EventTime {
        if self.is_finite() {
            EventTime(self.0.saturating_add(millis))
        } else {
            self
        }
    }
}

/// Which time an operator goes by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clock {
    /// The times in the rows, and the watermark.
    Event,
    /// The machine's own clock.
    Processing,
}

/// A promise that no row with a time up to `time` is still to come. A row that breaks it is *late*.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Watermark {
    pub time: EventTime,
    /// The row whose time made the source emit it, for the page to point at.
    pub set_by: Option<RowId>,
}

impl Watermark {
    pub const NONE: Watermark = Watermark {
        time: EventTime::NONE,
        set_by: None,
    };
    pub const END: Watermark = Watermark {
        time: EventTime::END,
        set_by: None,
    };
}
