//! The three things that can be made to happen in a system. A run is a sequence of these moves,
//! each chosen by the user or by the seed.

use super::message::ProcessMessage;
use super::system::{ProcessValue, SystemPart};
use crate::protocol::ChannelId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProcessMove {
    /// The channel's sender sends this value, or else the first value that it has to offer.
    Send(ChannelId, Option<ProcessValue>),
    /// The channel's receiver takes the message at this position, where the oldest is at 0.
    Deliver(ChannelId, usize),
    /// A process starts the snapshot. With markers off, any part is simply saved as it stands.
    Record(SystemPart),
}

/// Why a move cannot be made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MoveObstacle {
    /// In this state, the sender holds too little or has no rule that sends the value.
    CannotSend(ProcessValue),
    /// The channel holds only this many messages.
    NoSuchMessage(usize),
    /// FIFO order puts this other message first.
    Behind(ProcessMessage),
    /// In this state, the receiver has no rule for this message.
    NoRule(ProcessValue, ProcessMessage),
    AlreadyRecorded,
    /// While markers are on, only they decide what is saved of a channel.
    LeftToMarkers,
}
