//! A window of time.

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
    /// An end that the clocks show twice comes the second time, and one that they skip comes as
    /// they do so.
    pub fn between(start: EventTime, end: EventTime, zone: Zone) -> Window {
        if zone == Zone::UTC {
            return Window {
                start,
                end,
                ahead_ms: 0,
            };
        }
        let last = end.plus(-1);

        Window {
            start,
            end,
            ahead_ms: ((last.micros() - zone.passes(last.micros())) / 1000) as i32,
        }
    }

    /// No window with this start sorts before it.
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

    /// `window_start`, `window_end` and `window_time`.
    pub fn columns(self, zone: Zone) -> Result<[Value; 3]> {
        let times = [self.start, self.end, self.end.plus(-1).instant(zone)];
        match times
            .iter()
            .all(|time| datetime::micros_in_range(time.micros()))
        {
            true => Ok(times.map(EventTime::value)),
            false => {
                Err(Class::DatetimeOverflow.error("A window reaches outside the years 1 to 9999."))
            }
        }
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
