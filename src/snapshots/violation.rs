//! The ways in which a snapshot can be wrong. Each names a message, so that the page can point at
//! it.

use super::message::ProcessMessage;
use crate::base::invariant::Invariant;

/// How a snapshot gets one message wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MessageFault {
    /// The message was sent after the cut, and yet received before it.
    Orphan,
    /// The message was sent after the cut, and yet is saved in its channel.
    SavedUnsent,
    /// The message was received before the cut, and is saved in its channel as well.
    SavedReceived,
    /// The message was in flight across the cut, and is not saved in its channel.
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SnapshotViolation {
    Cut(ProcessMessage, MessageFault),
    /// The snapshot holds more or fewer tokens, or dollars, than the system has.
    Total {
        found: u64,
        expected: u64,
        /// The first message whose fault moves the total in that direction.
        culprit: Option<ProcessMessage>,
    },
}

impl SnapshotViolation {
    pub fn invariant(&self) -> Invariant {
        match self {
            SnapshotViolation::Cut(..) => Invariant::ConsistentCut,
            SnapshotViolation::Total { .. } => Invariant::TokensConserved,
        }
    }
}
