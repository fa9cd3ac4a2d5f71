//! What an operator, or its state backend, tells the job's log about its own work.

use crate::data::Row;
use crate::flink::extension_types::ExtensionOperatorEvent;
use crate::flink::state::{FileName, LsmEvent};
use crate::flink::time::{EventTime, Window};
use crate::plan::dataflow::Cadence;
use crate::plan::program::Block;
use crate::protocol::CheckpointId;

#[derive(Clone, Debug)]
pub enum OperatorEvent {
    /// A trigger has fired a window.
    Pane(Box<Pane>),
    /// A row has been added to the global window, which has had this many since it last fired.
    Folded {
        rows: u64,
    },
    /// A block of a program has run, and has emitted this many rows.
    Ran {
        key: Row,
        block: Block,
        emitted: u64,
    },
    Lsm(LsmEvent),
    /// What a completed checkpoint did to one task's SST files in storage.
    Stored {
        id: CheckpointId,
        uploaded: Vec<FileName>,
        /// The files that an earlier checkpoint had uploaded.
        shared: Vec<FileName>,
        deleted: Vec<FileName>,
    },
    Extension(ExtensionOperatorEvent),
}

impl From<LsmEvent> for OperatorEvent {
    fn from(event: LsmEvent) -> OperatorEvent {
        OperatorEvent::Lsm(event)
    }
}

/// What one firing of a window emitted.
#[derive(Clone, Debug)]
pub struct Pane {
    pub key: Row,
    /// `None` for the global window.
    pub window: Option<Window>,
    pub timing: Timing,
    /// What fired it. `None` if the watermark did, at the window's end or at its closing.
    pub cadence: Option<Cadence>,
    /// How far the operator's clock had got.
    pub progress: EventTime,
    /// The rows of earlier panes that it retracts.
    pub retracted: Vec<Row>,
    pub emitted: Vec<Row>,
    /// How many input rows it sums up.
    pub rows: u64,
    /// How many entries of state those rows took.
    pub entries: u64,
}

/// When a pane was emitted, relative to the watermark's passing the end of its window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    Early,
    OnTime,
    Late,
}

impl Timing {
    pub fn name(self) -> &'static str {
        match self {
            Timing::Early => "early",
            Timing::OnTime => "on time",
            Timing::Late => "late",
        }
    }
}
