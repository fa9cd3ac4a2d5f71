//! The events in a run's trace. The checker, the reordering, the log and the diagrams are all
//! computed from these.

use super::message::ProcessMessage;
use super::moves::{MoveObstacle, ProcessMove};
use super::snapshot::RecordingCause;
use super::system::{ProcessValue, SystemPart};
use super::violation::SnapshotViolation;
use crate::protocol::{ChannelId, ProcessId};
use crate::sim::Time;

#[derive(Clone, Debug)]
pub enum ProcessEvent {
    /// A message or marker was sent, which took the sender from one state to another.
    Sent {
        message: ProcessMessage,
        before: ProcessValue,
        after: ProcessValue,
    },
    /// A message or marker was received, which took the receiver from one state to another.
    Received {
        message: ProcessMessage,
        before: ProcessValue,
        after: ProcessValue,
        /// The oldest message that this one passed, which takes a channel that is not FIFO.
        overtaken: Option<ProcessMessage>,
    },
    /// A process saved its state. This event is where the cut crosses that process.
    Recorded {
        process: ProcessId,
        state: ProcessValue,
        cause: RecordingCause,
    },
    /// A receiver kept a copy of a message for its channel's state.
    Kept(ProcessMessage),
    ChannelSaved {
        channel: ChannelId,
        messages: Vec<ProcessMessage>,
        cause: RecordingCause,
    },
    /// A message has arrived, and its receiver has no rule for it in this state.
    Waiting(ProcessMessage, ProcessValue),
    /// One of the scenario's moves could not be made.
    Refused(ProcessMove, MoveObstacle),
    Violated(SnapshotViolation),
    /// The last part was saved.
    Completed {
        is_consistent: bool,
        /// The tokens or dollars in the snapshot.
        total: u64,
        /// The first moment so far at which the run was in the saved state, if it ever was.
        occurred: Option<Time>,
    },
    /// Nothing more will happen. If the snapshot is incomplete, this says why.
    Ended(Option<Shortfall>),
}

/// Why a snapshot is not complete.
#[derive(Clone, Debug, PartialEq)]
pub enum Shortfall {
    NotStarted,
    /// No path of channels leads from the starters to these processes, so no marker ever will.
    OutOfReach {
        starters: Vec<ProcessId>,
        unreached: Vec<ProcessId>,
    },
    /// A marker is behind this message, for which the receiver has no rule in this state.
    HeldUp(ProcessMessage, ProcessValue),
    /// Markers are still in these channels.
    Undelivered(Vec<ChannelId>),
    /// Markers are off, and nobody has saved these parts.
    Unrecorded(Vec<SystemPart>),
}
