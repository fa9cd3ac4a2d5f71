//! Event time and watermarks.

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

    pub fn micros(self) -> i64 {
        // A saturating multiplication takes 128 bits, which wasm does by a call.
        const MOST: u64 = i64::MAX as u64 / 1000;
        if self.0.unsigned_abs() <= MOST {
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

    pub fn value(self) -> Value {
        Value::Int(self.micros())
    }

    /// What the clocks of `zone` show at this time.
    pub fn reading(self, zone: Zone) -> EventTime {
        self.plus(zone.offset(At::Instant(self.micros())) / 1000)
    }

    /// When they first show this.
    pub fn instant(self, zone: Zone) -> EventTime {
        self.plus(-zone.offset(At::Reading(self.micros())) / 1000)
    }

    /// The first multiple of `period_ms` after it.
    pub fn next_multiple_of(self, period_ms: i64) -> EventTime {
        self.plus(period_ms - self.0.rem_euclid(period_ms))
    }

    /// `NONE` and `END` stay what they are.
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
    /// The machine's own.
    Processing,
}

/// A promise that no later row is older than `time`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Watermark {
    pub time: EventTime,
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
