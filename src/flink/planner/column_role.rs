//! What the planner knows about a column, beyond its type.
//!
//! A role holds only while the column is passed on untouched: `ts` may be a time attribute, but
//! `ts + INTERVAL '1' HOUR` is an ordinary timestamp, since no watermark speaks for it.

use crate::expr::Attribute;
use crate::flink::time::{Clock, WindowAssigner};

#[derive(Clone, Copy, PartialEq)]
pub enum ColumnRole {
    /// A time attribute, which Flink marks with a `TimeIndicatorRelDataType`.
    Time(Clock),
    /// One of the columns that a window function adds. Flink tracks them in `RelWindowProperties`.
    Window(WindowPart, AssignedWindows),
    /// From one version of a row to the next, the value never falls. Flink derives this and
    /// `Falling` in `FlinkRelMdModifiedMonotonicity`.
    Rising,
    /// From one version of a row to the next, the value never rises.
    Falling,
    /// A filter has removed the negative values, so a sum of the column only rises.
    NeverNegative,
}

/// `window_start`, `window_end` or `window_time`, in the order in which they are added to a row.
#[derive(Clone, Copy, PartialEq)]
pub enum WindowPart {
    Start,
    End,
    Time,
}

/// The windows that a stream's rows have been put in.
#[derive(Clone, Copy, PartialEq)]
pub struct AssignedWindows {
    pub assigner: WindowAssigner,
    pub clock: Clock,
}

impl ColumnRole {
    /// Whether it is about time. Only those roles outlast an operator that reorders or corrects
    /// rows.
    pub(super) fn is_temporal(self) -> bool {
        matches!(self, ColumnRole::Time(_) | ColumnRole::Window(..))
    }
}

impl AssignedWindows {
    /// The roles of a window's three columns. `window_time` is a time attribute too, which is what
    /// lets one window follow another.
    pub(super) fn roles(self, columns: &[Attribute; 3]) -> Vec<(Attribute, ColumnRole)> {
        let [start, end, time] = columns;
        vec![
            (start.clone(), ColumnRole::Window(WindowPart::Start, self)),
            (end.clone(), ColumnRole::Window(WindowPart::End, self)),
            (time.clone(), ColumnRole::Window(WindowPart::Time, self)),
            (time.clone(), ColumnRole::Time(self.clock)),
        ]
    }
}
