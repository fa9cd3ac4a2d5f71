//! How fast a partition is read, if its rows do not say when they arrive.

use crate::base::settings::{self, Settings};
use crate::flink::runtime::cost;
use crate::sim::Duration;

#[derive(Clone, Copy)]
pub struct Pace {
    /// The time from one row to the next.
    pub row: Duration,
    /// A buffer's worth, unless gathering that many would take longer than the buffer timeout.
    pub(super) rows_per_read: u64,
    pub(super) buffer_rows: u64,
}

impl Pace {
    /// A table's own `rows_per_second` wins over the setting.
    pub(super) fn new(rows_per_second: Option<u32>, settings: &Settings) -> Pace {
        const NANOS_PER_SECOND: u64 = 1_000_000_000;
        let rate = rows_per_second.unwrap_or(settings.get(&settings::SOURCE_RATE));
        let row = Duration::nanos(NANOS_PER_SECOND / u64::from(rate));
        let buffer_rows = u64::from(settings.get(&settings::BUFFER_ROWS));
        let rows_per_timeout = cost::BUFFER_TIMEOUT.ratio(row) as u64;
        Pace {
            row,
            rows_per_read: rows_per_timeout.clamp(1, buffer_rows),
            buffer_rows,
        }
    }
}
