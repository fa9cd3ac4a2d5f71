//! What the skew rules in `adaptive/skew.rs` found in one shuffle.
//!
//! A join carries its findings in the plan, because it is examined while the query is planned
//! again, and the findings are reported only when the join's stage starts.

use crate::base::units::Bytes;
use crate::protocol::StageId;

/// The sizes that were compared to look for skew in one shuffle, and what came of it.
#[derive(Clone, Debug)]
pub struct SkewFinding {
    pub stage: StageId,
    /// The size of the largest partition.
    pub largest: Bytes,
    /// The size of the median partition, but at least one byte.
    pub median: Bytes,
    /// A partition over this size is skewed.
    pub threshold: Bytes,
    pub outcome: SkewOutcome,
}

/// Whether a shuffle's skewed partitions were split, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SkewOutcome {
    /// This many `partitions` were cut into this many `pieces` in all, of about `target` bytes.
    Split {
        partitions: u32,
        pieces: u32,
        target: Bytes,
    },
    /// No partition is over the threshold.
    NotSkewed,
    /// The join needs this side whole to tell which rows of the other side have a match.
    ForbiddenByJoinType,
    /// A partition can be cut only between mappers, and nearly all its rows come from one.
    OnePiece { target: Bytes },
    /// An operator above counts on each key being in one task, so a split would cost a shuffle.
    NeedsShuffle,
    /// The rule is turned off.
    Off,
}

impl SkewFinding {
    pub fn is_split(&self) -> bool {
        matches!(self.outcome, SkewOutcome::Split { .. })
    }
}
