//! The layout of the rows that reach a stateful operator.
//!
//! The planner has each sender compute everything that the operator needs, and lay it out in a
//! fixed order. The key comes first, so that the exchange can hash it without knowing the operator:
//!
//! ```text
//! | key columns | time, or a window's bounds | the input's own columns | operands |
//! ```
//!
//! The *operands* are values computed from the row, such as the arguments of aggregate calls and
//! sort keys. An operator that stores no rows gets none of the input's own columns.

use std::rc::Rc;

use crate::base::zone::Zone;
use crate::data::{Batch, Column, DataType, Row};
use crate::expr::Attribute;
use crate::flink::state::{Key, KeyGroup, KeyGroupAssignment};
use crate::flink::time::{Clock, EventTime, Window};
use crate::sim::Duration;

/// What an operator knows about all its inputs.
pub struct InputLayout {
    pub key_types: Vec<DataType>,
    pub stamp: Stamp,
    /// For each input, the columns that the operator gets whole.
    pub columns: Vec<Vec<Attribute>>,
    /// For each input, where the state of its rows lives.
    pub distributions: Vec<StateDistribution>,
    /// For each input, how long what it writes is kept, if not for ever.
    pub ttls: Vec<Option<Duration>>,
}

/// Flink's three kinds of state.
#[derive(Clone, Copy, PartialEq)]
pub enum StateDistribution {
    /// With the one subtask that owns the key.
    Keyed,
    /// With every subtask, which all get the same rows.
    Broadcast,
    /// With whichever subtask the row came to.
    Operator,
}

/// How a row is placed in time.
#[derive(Clone, Copy, PartialEq)]
pub enum Stamp {
    None,
    /// By one column.
    EventTime,
    /// By its arrival.
    ProcessingTime,
    /// By two columns: the start and the end of a window, on the clock of `zone`. The row's state
    /// goes in that window, and the timer for its end is set for the operator.
    Window {
        clock: Clock,
        zone: Zone,
    },
}

impl Stamp {
    pub fn by(clock: Clock) -> Stamp {
        match clock {
            Clock::Event => Stamp::EventTime,
            Clock::Processing => Stamp::ProcessingTime,
        }
    }

    /// The clock that an operator with such rows goes by.
    pub fn clock(self) -> Option<Clock> {
        match self {
            Stamp::None => None,
            Stamp::EventTime => Some(Clock::Event),
            Stamp::ProcessingTime => Some(Clock::Processing),
            Stamp::Window { clock, .. } => Some(clock),
        }
    }

    fn column_count(self) -> usize {
        match self {
            Stamp::None | Stamp::ProcessingTime => 0,
            Stamp::EventTime => 1,
            Stamp::Window { .. } => 2,
        }
    }
}

impl InputLayout {
    /// Whether state is filed by key, and so can be shared out between subtasks.
    pub fn has_keys(&self) -> bool {
        !self.key_types.is_empty() && self.distributions[0] == StateDistribution::Keyed
    }

    pub fn key_values(&self, rows: &Batch, row: usize) -> Row {
        values_at(self.key_columns(rows), row)
    }

    pub fn key(&self, port: usize, rows: &Batch, row: usize, groups: KeyGroupAssignment) -> Key {
        let columns = self.key_columns(rows);
        let cells = || columns.iter().map(|column| column.get(row));
        let group = match self.distributions[port] {
            StateDistribution::Keyed => groups.of(cells(), &self.key_types),
            StateDistribution::Broadcast => KeyGroup::BROADCAST_STATE,
            StateDistribution::Operator => KeyGroup::OPERATOR_STATE,
        };
        Key::new(group, Rc::from_iter(cells().map(|cell| cell.to_value())))
    }

    /// The time of a row that arrives `now`. A row that brings its window has that window's last.
    pub fn time(&self, rows: &Batch, row: usize, now: EventTime) -> Option<EventTime> {
        match self.stamp {
            Stamp::None => None,
            Stamp::EventTime => Some(self.stamp_at(rows, 0, row)),
            Stamp::ProcessingTime => Some(now),
            Stamp::Window { .. } => self.window(rows, row).map(Window::last),
        }
    }

    /// The window that a row brings with it, if rows do.
    pub(super) fn window(&self, rows: &Batch, row: usize) -> Option<Window> {
        let Stamp::Window { zone, .. } = self.stamp else {
            return None;
        };
        let start = self.stamp_at(rows, 0, row);
        let end = self.stamp_at(rows, 1, row);
        Some(Window::between(start, end, zone))
    }

    pub(super) fn key_columns<'a>(&self, rows: &'a Batch) -> &'a [Rc<Column>] {
        &rows.columns()[..self.key_types.len()]
    }

    pub(super) fn own_columns<'a>(&self, port: usize, rows: &'a Batch) -> &'a [Rc<Column>] {
        &rows.columns()[self.first_own_column()..][..self.columns[port].len()]
    }

    pub(super) fn operand_columns<'a>(&self, port: usize, rows: &'a Batch) -> &'a [Rc<Column>] {
        &rows.columns()[self.first_own_column() + self.columns[port].len()..]
    }

    fn first_own_column(&self) -> usize {
        self.key_types.len() + self.stamp.column_count()
    }

    fn stamp_at(&self, rows: &Batch, stamp_column: usize, row: usize) -> EventTime {
        let times = &rows.columns()[self.key_types.len() + stamp_column];
        // An outer join pads a time with NULL, and Flink then reads 1970.
        if times.is_null(row) {
            return EventTime(0);
        }
        EventTime::from_micros(times.get(row).int())
    }
}

pub(super) fn values_at(columns: &[Rc<Column>], row: usize) -> Row {
    columns
        .iter()
        .map(|column| column.get(row).to_value())
        .collect()
}
