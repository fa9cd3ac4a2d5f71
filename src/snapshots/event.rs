//! Messages, the moves that can be made, and the events that come of them.

use super::check::SnapshotViolation;
use super::{ProcessValue, System, SystemPart};
use crate::base::error::comma_list;
use crate::protocol::{ChannelId, MessageId, ProcessId};
use crate::sim::Time;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProcessMessage {
    pub id: MessageId,
    pub channel: ChannelId,
    pub content: Content,
    pub sent: Time,
    /// When it reaches the far end, if the seed is in charge.
    pub due: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Value(ProcessValue),
    Marker,
}

impl ProcessMessage {
    /// `None` for a marker.
    pub fn value(&self) -> Option<ProcessValue> {
        if let Content::Value(value) = self.content {
            Some(value)
        } else {
            None
        }
    }
}

impl System {
    pub fn show_message(&self, message: &ProcessMessage) -> String {
        message
            .value()
            .map_or("marker".into(), |value| self.show(value))
    }

    /// "[M, M']", oldest first.
    pub fn show_messages<'a>(
        &self,
        messages: impl IntoIterator<Item = &'a ProcessMessage>,
    ) -> String {
        format!(
            "[{}]",
            comma_list(
                messages
                    .into_iter()
                    .map(|message| self.show_message(message))
            )
        )
    }
}

/// Something that the user, or the seed, makes happen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProcessMove {
    /// Without a value, the first that the sender offers.
    Send(ChannelId, Option<ProcessValue>),
    /// The message at this position in the channel, where the oldest is at 0.
    Deliver(ChannelId, usize),
    Record(SystemPart),
}

/// Why a move cannot be made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MoveObstacle {
    /// The sender, in this state, does not have it or has no rule for it.
    CannotSend(ProcessValue),
    /// The channel holds only this many.
    NoSuchMessage(usize),
    /// FIFO order puts this message first.
    Behind(ProcessMessage),
    /// The receiver, in this state, has no rule for the message.
    NoRule(ProcessValue, ProcessMessage),
    AlreadyRecorded,
    /// With markers on, it is they that say what a channel holds.
    LeftToMarkers,
}

/// Why a part was saved when it was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecordingCause {
    /// It is a starter.
    Started,
    /// The first marker to reach the process came on this channel.
    FirstMarker(ChannelId),
    /// The channel's marker came after its receiver had recorded.
    LaterMarker,
    /// With markers off, somebody simply looked.
    Looked,
}

/// Why a run ended without a complete snapshot.
#[derive(Clone, Debug, PartialEq)]
pub enum Shortfall {
    NotStarted,
    OutOfReach {
        starters: Vec<ProcessId>,
        unreached: Vec<ProcessId>,
    },
    /// A marker is behind this message, for which the receiver has no rule in this state.
    HeldUp(ProcessMessage, ProcessValue),
    /// Markers are still in these channels.
    Undelivered(Vec<ChannelId>),
    /// With markers off, nobody has looked at these.
    Unrecorded(Vec<SystemPart>),
}

#[derive(Clone, Debug)]
pub enum ProcessEvent {
    Sent {
        message: ProcessMessage,
        before: ProcessValue,
        after: ProcessValue,
    },
    Received {
        message: ProcessMessage,
        before: ProcessValue,
        after: ProcessValue,
        overtaken: Option<ProcessMessage>,
    },
    Recorded {
        process: ProcessId,
        state: ProcessValue,
        cause: RecordingCause,
    },
    Kept(ProcessMessage),
    ChannelSaved {
        channel: ChannelId,
        messages: Vec<ProcessMessage>,
        cause: RecordingCause,
    },
    /// A message has arrived, and its receiver has no rule for it in this state.
    Waiting(ProcessMessage, ProcessValue),
    Refused(ProcessMove, MoveObstacle),
    Violated(SnapshotViolation),
    /// `occurred` is the first moment so far at which the run was in the state that was saved.
    Completed {
        is_consistent: bool,
        total: u64,
        occurred: Option<Time>,
    },
    Ended(Option<Shortfall>),
}
