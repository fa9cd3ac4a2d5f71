//! How a shuffle partitions its rows, and which of its blocks a task reads.
//!
//! A shuffle is a grid of *blocks*. Each task that writes it, a *mapper*, writes one block for each
//! partition, or *reducer*. A task normally reads one column of the grid. The adaptive rules give
//! it another rectangle instead, a [`ShufflePartitionSpec`]:
//!
//! ```text
//!             reducer 0 1 2 3      0 1 2 3      0 1 2 3      0 1 2 3
//! mapper 0            . # # .      . # . .      . . . .      # # # #
//! mapper 1            . # # .      . # . .      # # . .      # # # #
//! mapper 2            . # # .      . . . .      . . . .      . . . .
//!                    Coalesced      Skew         Local    LocalCoalesced
//! ```

use std::ops::Range;

use crate::expr::Expr;
use crate::plan::SortKey;

/// The arguments of a shuffle, as in Spark's `ShuffleExchangeExec`.
#[derive(Clone, Debug, PartialEq)]
pub struct Partitioning {
    pub scheme: ShufflePartitioning,
    pub partitions: u32,
    pub origin: ShuffleOrigin,
}

/// The rule by which a row gets its partition.
#[derive(Clone, Debug, PartialEq)]
pub enum ShufflePartitioning {
    Single,
    RoundRobin,
    Hash(Vec<Expr>),
    Range(Vec<SortKey>),
}

/// Why there is a shuffle, which limits what the adaptive rules may do with it. Spark's
/// `ShuffleOrigin`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShuffleOrigin {
    /// An operator needs the shuffle: `ENSURE_REQUIREMENTS`.
    Requirement,
    /// A hint asked for it, and left the number of partitions open: `REPARTITION_BY_COL`.
    Hint,
    /// A hint asked for exactly this many partitions: `REPARTITION_BY_NUM`.
    HintWithNumber,
    /// A `REBALANCE` hint asked for partitions of even size.
    Rebalance,
}

/// The blocks of a shuffle that one task reads. Spark's `ShufflePartitionSpec`.
#[derive(Clone, Debug, PartialEq)]
pub enum ShufflePartitionSpec {
    /// Neighbouring partitions, from every mapper: a `CoalescedPartitionSpec`.
    Coalesced { reducers: Range<u32> },
    /// A piece of one partition: a `PartialReducerPartitionSpec`.
    Skew { reducer: u32, mappers: Range<u32> },
    /// A piece of one mapper's output, read on that mapper's machine: a
    /// `PartialMapperPartitionSpec`.
    Local { mapper: u32, reducers: Range<u32> },
    /// All the output of neighbouring mappers: a `CoalescedMapperPartitionSpec`.
    LocalCoalesced { mappers: Range<u32>, reducers: u32 },
}

impl ShufflePartitionSpec {
    /// What a task reads when no adaptive rule steps in.
    pub fn whole_partition(reducer: u32) -> ShufflePartitionSpec {
        ShufflePartitionSpec::Coalesced {
            reducers: reducer..reducer + 1,
        }
    }

    pub fn is_local(&self) -> bool {
        matches!(
            self,
            ShufflePartitionSpec::Local { .. } | ShufflePartitionSpec::LocalCoalesced { .. }
        )
    }

    /// The mappers whose blocks are read, in a shuffle that has `mapper_count` of them.
    pub fn mappers(&self, mapper_count: u32) -> Range<u32> {
        match self {
            ShufflePartitionSpec::Coalesced { .. } => 0..mapper_count,
            ShufflePartitionSpec::Local { mapper, .. } => *mapper..mapper + 1,
            ShufflePartitionSpec::Skew { mappers, .. }
            | ShufflePartitionSpec::LocalCoalesced { mappers, .. } => mappers.clone(),
        }
    }

    /// The reducers whose blocks are read.
    pub fn reducers(&self) -> Range<u32> {
        match self {
            ShufflePartitionSpec::Coalesced { reducers }
            | ShufflePartitionSpec::Local { reducers, .. } => reducers.clone(),
            ShufflePartitionSpec::Skew { reducer, .. } => *reducer..reducer + 1,
            ShufflePartitionSpec::LocalCoalesced { reducers, .. } => 0..*reducers,
        }
    }
}

/// How many of a shuffle's partitions hold rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occupancy {
    pub used: u32,
    pub partitions: u32,
}

impl Occupancy {
    /// The share of the partitions that hold rows, from 0 to 1.
    pub fn share(self) -> f64 {
        f64::from(self.used) / f64::from(self.partitions.max(1))
    }
}
