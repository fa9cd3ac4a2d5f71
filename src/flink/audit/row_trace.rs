//! What became of a row at each operator that it met, and the comparison that decided it.

use std::rc::Rc;

use crate::data::{DataType, Row, RowKind, Value};
use crate::expr::{Attribute, Expr};
use crate::flink::operators::event::OperatorEvent;
use crate::flink::time::{EventTime, Watermark, Window};
use crate::labs::load::PlaceId;
use crate::protocol::{RowId, Subtask};
use crate::sim::Duration;

/// One operator's dealings with one row.
#[derive(Clone, Debug)]
pub struct RowTrace {
    pub task: Subtask,
    pub origin: Option<RowId>,
    pub is_replay: bool,
    pub key: Row,
    /// The time by which the operator judged it.
    pub time: Option<EventTime>,
    /// The task's, when the row came.
    pub watermark: Watermark,
    /// What its aggregate takes from it, if that is not the same for all rows.
    pub operand: Option<(Value, DataType)>,
    pub verdict: RowOutcome,
}

#[derive(Clone, Debug)]
pub enum RowOutcome {
    Read(RowKind),
    /// It failed this part of a filter, with these values.
    Filtered(Rc<(Expr, Vec<(Attribute, Value)>)>),
    Late(Lateness),
    Shed(PlaceId),
    /// It falls between two hopping windows.
    InNoWindow,
    /// The first of its windows that is still open.
    InWindow(Window),
    /// It corrected a window that has fired, and is kept until this time.
    Refired(Window, EventTime),
    /// Too late for this window, it went to the side output.
    SetAside(Window),
    Remarked(Rc<OperatorEvent>),
    /// Kept back until the operator's clock gets here, so that rows can be handled in order.
    HeldUntil(EventTime),
    /// Handled as it came, with nothing to decide.
    Passed,
    /// Whether it changed its group's result.
    Aggregated {
        changes: bool,
    },
    Joined {
        partners: u64,
        kept: Retention,
    },
    /// It became the table's version of its key.
    Version,
    /// It entered the top rows, at this rank if that is known.
    Ranked(Option<u64>),
    /// This many rows sort before it.
    Outranked(u64),
    /// It took an earlier row back.
    Retracted,
    /// It is now the one row of its key.
    Kept,
    /// Its key's row stays, and has this time if the choice is by event time.
    Duplicate(Option<EventTime>),
    /// It reached the sink. The key is the whole row, here and for `Read`.
    Written(RowKind),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lateness {
    /// The last window that would have held it.
    WindowFired(Window),
    BehindWatermark,
    /// Rows up to this time have gone out in order.
    BehindEmitted(EventTime),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retention {
    No,
    /// The last time that a partner can have.
    Until(EventTime),
    /// For its time to live.
    Expiring(Duration),
    ForEver,
}

impl RowOutcome {
    pub fn remarked(remark: OperatorEvent) -> RowOutcome {
        RowOutcome::Remarked(Rc::new(remark))
    }

    pub fn is_late(&self) -> bool {
        matches!(self, RowOutcome::Late(_))
    }
}

/// What a task with a clock has lately seen, for the picture of event time against arrival.
#[derive(Clone, Debug)]
pub enum TimeSample {
    Row(Rc<RowTrace>),
    Watermark(EventTime),
}
