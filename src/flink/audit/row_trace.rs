//! What became of a row at each operator that it met, and the comparison that decided it.
//!
//! This is how the page answers "why was my row dropped?". Each operator returns an outcome for
//! every row, and the runtime keeps those of the rows that the page follows.

use std::rc::Rc;

use crate::data::{DataType, Row, RowKind, Value};
use crate::expr::{Attribute, Expr};
use crate::flink::operators::event::OperatorEvent;
use crate::flink::time::{EventTime, Watermark, Window};
use crate::protocol::{RowId, Subtask};
use crate::sim::Duration;

/// What one operator did with one row.
#[derive(Clone, Debug)]
pub struct RowTrace {
    pub task: Subtask,
    pub origin: Option<RowId>,
    pub is_replay: bool,
    /// The row's key at this operator. At a source or a sink it is the whole row.
    pub key: Row,
    /// The time by which the operator judged the row.
    pub time: Option<EventTime>,
    /// The task's watermark when the row came.
    pub watermark: Watermark,
    /// The value that the operator's aggregate takes from the row, unless that is the same for all
    /// rows.
    pub operand: Option<(Value, DataType)>,
    pub outcome: RowOutcome,
}

#[derive(Clone, Debug)]
pub enum RowOutcome {
    /// A source read the row.
    Read(RowKind),
    /// The row failed this part of a filter, with these values.
    Filtered(Rc<(Expr, Vec<(Attribute, Value)>)>),
    /// The row was dropped for being late.
    Late(Lateness),
    /// The row falls between two hopping windows.
    InNoWindow,
    /// The row went into this window, which is the first of its windows that is still open.
    InWindow(Window),
    /// The row corrected a window that has fired, and that is kept until this time.
    Refired(Window, EventTime),
    /// The row was too late for this window, and went to the side output.
    SetAside(Window),
    /// The operator has its own words for what it did.
    Reported(Rc<OperatorEvent>),
    /// The row waits until the operator's clock gets here, so that rows can be handled in order.
    HeldUntil(EventTime),
    /// The row was handled as it came, with nothing to decide.
    Passed,
    /// The row was added to its group. `changes` says whether that changed the group's result.
    Aggregated { changes: bool },
    /// The row met this many partners, and is kept for any that come later.
    Joined { partners: u64, kept: Retention },
    /// The row became the table's version of its key.
    Version,
    /// The row entered the top rows, at this rank if that is known.
    Ranked(Option<u64>),
    /// The row is left out, because this many rows sort before it.
    Outranked(u64),
    /// The row retracted an earlier one.
    Retracted,
    /// The row is now the one row of its key.
    Kept,
    /// The row that its key already has stays. That one has this time, if the choice is by event
    /// time.
    Duplicate(Option<EventTime>),
    /// The row reached a sink.
    Written(RowKind),
}

impl RowOutcome {
    pub fn reported(event: OperatorEvent) -> RowOutcome {
        RowOutcome::Reported(Rc::new(event))
    }

    pub fn is_late(&self) -> bool {
        matches!(self, RowOutcome::Late(_))
    }
}

/// What a late row came too late for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lateness {
    /// The last window that would have held it has fired.
    WindowFired(Window),
    BehindWatermark,
    /// Rows up to this time have been emitted in order.
    BehindEmitted(EventTime),
}

/// How long a join keeps a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retention {
    No,
    /// Until the last time that a partner can have.
    Until(EventTime),
    /// For its time to live.
    Expiring(Duration),
    ForEver,
}

/// What a task with a clock has lately seen, for the picture of event time against arrival.
#[derive(Clone, Debug)]
pub enum TimeSample {
    Row(Rc<RowTrace>),
    Watermark(EventTime),
}
