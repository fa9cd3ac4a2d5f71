//! The barrier that marks a checkpoint's cut in each channel: Flink's `CheckpointBarrier`.

use crate::protocol::CheckpointId;
use crate::sim::{Duration, Time};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Barrier {
    pub id: CheckpointId,
    pub protocol: Protocol,
    /// When the coordinator started the checkpoint.
    pub triggered: Time,
    /// A savepoint has to stand alone, so it shares no files with earlier checkpoints.
    pub is_savepoint: bool,
}

impl Barrier {
    /// From when on it overtakes rows, in the channels that allow that.
    pub fn overtakes_from(self) -> Time {
        match self.protocol {
            Protocol::Unaligned { after } => self.triggered + after,
            _ => Time::NEVER,
        }
    }
}

/// How a checkpoint finds its cut. The table in `mod.rs` compares these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Aligned,
    AtLeastOnce,
    /// The checkpoint is aligned until it has been under way for `after`.
    Unaligned {
        after: Duration,
    },
    ChandyLamport,
    StopTheWorld,
}

impl Protocol {
    /// As the report spells it.
    pub fn name(self) -> &'static str {
        match self {
            Protocol::Aligned => "aligned",
            Protocol::AtLeastOnce => "at-least-once",
            Protocol::Unaligned { .. } => "unaligned",
            Protocol::ChandyLamport => "chandy-lamport",
            Protocol::StopTheWorld => "stop-the-world",
        }
    }

    /// Whether several checkpoints can be under way at once. A task records its inputs for one
    /// checkpoint at a time, and the world can stop for only one.
    pub fn allows_overlap(self) -> bool {
        matches!(self, Protocol::Aligned | Protocol::AtLeastOnce)
    }
}
