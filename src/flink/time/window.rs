//! A window of time: Flink's `TimeWindow`.
//!
//! A day's window starts at local midnight, so a window's bounds are *readings* of some zone's
//! clock. Watermarks are not, and so a window also knows the event time at which it ends.

use serde::{Deserialize, Serialize};

use super::event_time::EventTime;
use crate::base::error::{Class, Result};
use crate::base::zone::Zone;
use crate::data::{Value, datetime};
use crate::protocol::WindowId;

/// The times at which some zone's clock shows from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Window {
    pub start: EventTime,
    pub end: EventTime,
    /// How far the clock is ahead of event time when the window ends.
    ahead_ms: i32,
}

impl Window {
    /// The window between two readings of the clock of `zone`.
    ///
    /// If the clocks go back and show its end twice, it ends the second time. If they go forward
    /// and skip its end, it ends as they do so.
    pub fn between(start: EventTime, end: EventTime, zone: Zone) -> Window {
        if zone == Zone::UTC {
            return Window {
                start,
                end,
                ahead_ms: 0,
            };
        }
        let last_reading = end.plus(-1).micros();
        let ahead_micros = last_reading - zone.passes(last_reading);
        Window {
            start,
            end,
            ahead_ms: (ahead_micros / 1000) as i32,
        }
    }

    /// A bound for range scans: no window with this start sorts before it.
    pub fn first_from(start: EventTime) -> Window {
        Window {
            start,
            end: EventTime::NONE,
            ahead_ms: 0,
        }
    }

    /// The last event time that belongs to the window. It fires when the watermark gets here.
    pub fn last(self) -> EventTime {
        EventTime(self.end.0 - 1 - i64::from(self.ahead_ms))
    }

    /// The values of the columns `window_start`, `window_end` and `window_time`.
    pub fn columns(self, zone: Zone) -> Result<[Value; 3]> {
        let times = [self.start, self.end, self.end.plus(-1).instant(zone)];
        if !times
            .iter()
            .all(|time| datetime::micros_in_range(time.micros()))
        {
            return Err(
                Class::DatetimeOverflow.error("A window reaches outside the years 1 to 9999.")
            );
        }
        Ok(times.map(EventTime::value))
    }
}

impl From<Window> for WindowId {
    fn from(window: Window) -> WindowId {
        WindowId {
            start_ms: window.start.0,
            end_ms: window.end.0,
            last_ms: window.last().0,
        }
    }
}

impl From<WindowId> for Window {
    fn from(id: WindowId) -> Window {
        let ahead_ms = (id.end_ms - 1 - id.last_ms) as i32;
        Window {
            start: EventTime(id.start_ms),
            end: EventTime(id.end_ms),
            ahead_ms,
        }
    }
}
