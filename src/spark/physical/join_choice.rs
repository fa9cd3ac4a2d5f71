//! The join algorithms, and the record of why one of them was chosen.
//!
//! Spark's planner keeps only the winner. Weir's, in `planner/join_selection.rs`, also keeps the
//! numbers that it compared, so that the page can say why every other algorithm lost.

use std::mem::discriminant;
use std::ops::Index;

use super::partitioning::Occupancy;
use crate::base::units::Bytes;
use crate::plan::{JoinHint, Side};
use crate::protocol::NodeId;

/// A join algorithm, with the side that it holds in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinStrategy {
    /// Shuffles both sides by key, sorts each partition, and walks the two sides together. It needs
    /// no side to fit in memory.
    SortMerge,
    /// Shuffles both sides by key, and builds a hash table of this side's partition in each task.
    ShuffledHash(Side),
    /// Sends a hash table of this whole side to every task, so the other side is not shuffled.
    BroadcastHash(Side),
    /// Sends this whole side to every task, which tests every pair of rows. It needs no keys.
    BroadcastNestedLoop(Side),
    /// Runs a task for every pair of partitions, which tests every pair of rows.
    Cartesian,
}

impl JoinStrategy {
    pub fn broadcast_side(self) -> Option<Side> {
        match self {
            JoinStrategy::BroadcastHash(side) | JoinStrategy::BroadcastNestedLoop(side) => {
                Some(side)
            }
            JoinStrategy::SortMerge | JoinStrategy::ShuffledHash(_) | JoinStrategy::Cartesian => {
                None
            }
        }
    }

    /// The side that Spark's plan names as `BuildLeft` or `BuildRight`.
    pub fn build_side(self) -> Option<Side> {
        match self {
            JoinStrategy::ShuffledHash(side) => Some(side),
            _ => self.broadcast_side(),
        }
    }

    /// Whether both sides are partitioned by key, and each task joins one partition of each.
    pub fn is_shuffled(self) -> bool {
        matches!(
            self,
            JoinStrategy::SortMerge | JoinStrategy::ShuffledHash(_)
        )
    }

    /// Whether the algorithm finds matches by key. The others test every pair of rows.
    pub fn uses_keys(self) -> bool {
        !matches!(
            self,
            JoinStrategy::BroadcastNestedLoop(_) | JoinStrategy::Cartesian
        )
    }

    /// Whether the two differ at most in their build side.
    pub fn is_same_algorithm(self, other: JoinStrategy) -> bool {
        discriminant(&self) == discriminant(&other)
    }
}

/// The algorithm that was chosen for a join, and why.
#[derive(Clone, Debug, PartialEq)]
pub struct JoinChoice {
    /// The logical join.
    pub join: NodeId,
    pub strategy: JoinStrategy,
    pub basis: ChoiceBasis,
    pub sides: PerSide<SideFacts>,
    /// Every algorithm, in the order in which they are tried.
    pub considered: Vec<ConsideredStrategy>,
}

/// What settled a [`JoinChoice`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChoiceBasis {
    /// The sides' broadcast verdicts decided. A hint, if there was one, is not legal for this join.
    Sizes {
        ignored_hint: Option<JoinHint>,
    },
    Hint(JoinHint),
    /// The join is a `NOT IN`, which only a task that sees the whole right side can decide.
    NullAware,
    /// Sort-merge is not preferred, and the build side is at least `factor` times smaller than the
    /// other.
    MuchSmaller {
        factor: u32,
    },
    /// Every measured partition of the build side fits in a hash table.
    PartitionsFit {
        largest: Bytes,
        threshold: Bytes,
    },
}

/// What the planner knew about one side of a join.
#[derive(Clone, Debug, PartialEq)]
pub struct SideFacts {
    /// The tables that the side reads.
    pub name: String,
    /// The size that the side was thought to have before anything ran.
    pub estimate: Bytes,
    /// The size that the choice went by.
    pub size: Bytes,
    /// Whether `size` is that of a finished stage, and not an estimate.
    pub is_measured: bool,
    /// How many partitions hold rows, if the side is a finished shuffle.
    pub occupancy: Option<Occupancy>,
    pub verdict: BroadcastVerdict,
}

/// Whether one side of a join may be broadcast, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BroadcastVerdict {
    /// Yes: the side is within the threshold.
    Fits { threshold: Bytes },
    /// Yes: its broadcast has started, so there is no going back.
    AlreadyBroadcast,
    /// No: every task would hold the whole side, and each would emit rows of it that the join has
    /// to emit only once, such as the unmatched rows of an outer join.
    ForbiddenByJoinType,
    /// No: the threshold is negative.
    BroadcastsOff,
    /// No: the side is over the threshold.
    TooLarge { threshold: Bytes },
    /// No, although the side is small enough. So few partitions of `sparse_side` hold rows that
    /// most tasks of a shuffled join have nothing to do, and end at once.
    Sparse {
        sparse_side: Side,
        occupancy: Occupancy,
        share_min: f64,
    },
}

/// One algorithm that the planner looked at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ConsideredStrategy {
    pub strategy: JoinStrategy,
    /// `None` for the algorithm that won.
    pub rejection: Option<StrategyRejection>,
}

/// Why an algorithm was not chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StrategyRejection {
    /// The condition has no equality to hash or sort by.
    NoEquality,
    /// A cartesian product can only be an inner join.
    NotInner,
    /// A hint, or an algorithm that is tried earlier, settled the choice.
    Outranked,
    /// Each side's [`BroadcastVerdict`] says why.
    NoSideToBroadcast,
    /// No side is known to fit in hash tables, by its size or by its measured partitions.
    NoSideToHash {
        prefers_sort_merge: bool,
        partitions: PartitionObstacle,
    },
}

/// Why the measured partitions of a join's sides did not lead to a shuffled hash join.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PartitionObstacle {
    /// The threshold is 0, which turns the rule off.
    Off,
    /// Coalescing could merge partitions beyond the threshold, so their sizes are not looked at.
    BelowAdvisorySize {
        threshold: Bytes,
        advisory_size: Bytes,
    },
    /// No side that could be hashed is known to have all its partitions within the threshold.
    NoSideFits { threshold: Bytes },
}

/// One value for each side of a join, indexed by [`Side`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PerSide<T> {
    pub left: T,
    pub right: T,
}

impl<T> PerSide<T> {
    pub fn from_fn(mut value_for: impl FnMut(Side) -> T) -> PerSide<T> {
        PerSide {
            left: value_for(Side::Left),
            right: value_for(Side::Right),
        }
    }

    /// The left value, and then the right.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.left, &self.right].into_iter()
    }
}

impl<T> From<[T; 2]> for PerSide<T> {
    fn from([left, right]: [T; 2]) -> PerSide<T> {
        PerSide { left, right }
    }
}

impl<T> Index<Side> for PerSide<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Left => &self.left,
            Side::Right => &self.right,
        }
    }
}
