//! What the policies decide, with the figures that they decided by.

use std::ops::RangeInclusive;
use std::rc::Rc;

use super::flow_count::FlowCount;
use crate::base::units::Bytes;
use crate::data::Row;
use crate::flink::graph::{EdgeId, OperatorId};
use crate::flink::state::KeyGroup;
use crate::protocol::{Subtask, VertexId};
use crate::sim::Duration;

#[derive(Clone, Debug)]
pub enum LoadEvent {
    /// A policy leaves `subject` alone.
    Declined {
        rule: LoadPolicy,
        subject: Rc<str>,
        why: PolicyObstacle,
    },

    /// These operators have been chained into one task.
    Fused(Vec<OperatorId>),
    /// An operator has been given a parallelism of its own.
    Split {
        station: OperatorId,
        subtasks: u32,
    },
    /// These vertices share a slot.
    Placed(Vec<VertexId>),
    /// A merge is run by its senders. Their rows then go straight on, or else by a shuffle.
    Dissolved {
        station: OperatorId,
        is_direct: bool,
    },
    /// An aggregate has been given a first phase.
    Spread,

    /// The first operator has moved in front of the second.
    Reordered([(OperatorId, FlowCount); 2]),
    /// The keys that a sender takes to be heavy have changed. Each has its count among `rows` rows.
    HeavyKeys {
        task: Subtask,
        edge: EdgeId,
        keys: Vec<(Row, u64)>,
        rows: u64,
    },
    /// Another row of the road map is in force. `load` is what the busiest core would have if
    /// nothing were dropped.
    Shedding {
        number: usize,
        row: RoadRow,
        load: f64,
    },
    /// The autoscaler changes the parallelism of these vertices.
    Scaled(Vec<Sizing>),
    Reread(Rc<Rereading>),

    /// A move has begun. It concerns `groups` key groups, as the others are in place already.
    MoveBegan {
        plan: KeyGroupMove,
        groups: usize,
    },
    /// Some key groups have reached their new owner, and `left` are still to go.
    Moved {
        to: Subtask,
        groups: usize,
        left: usize,
        pause: Duration,
        held_rows: u64,
        by_crash: bool,
    },

    /// A task has copied its state to its passive standby.
    Copied {
        task: Subtask,
        size: Bytes,
    },
    /// A task has crashed, and this many rows will be replayed to its standby.
    FailedOver {
        task: Subtask,
        rows: u64,
    },
    /// The standby has replayed those rows, and reads new ones.
    TookOver {
        task: Subtask,
        rows: u64,
        took: Duration,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoadPolicy {
    Model,
    Reorder,
    Partitioner,
    Shedding,
    Autoscaler,
    Migration,
    Standby,
}

/// Why a policy would not be sound, or cannot act.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PolicyObstacle {
    /// The rows include retractions, each of which has to follow the row that it retracts.
    Updates,
    Broadcast,
    Loop,
    /// The job has loops or micro-batches.
    NotPlain,
    NoWindows,
    /// No operator reads the column that gives a row its value.
    NoValue,
    NoAggregate,
    /// The aggregate has partial results that cannot be merged.
    NoMerge,
    /// A filter reads a column that the operator before it computes.
    ComputedColumn,
    /// A filter may fail on rows that the filter before it removes.
    MayFail,
    /// The operator that a filter should pass runs in another task.
    OtherTask,
    /// A vertex cannot have any more subtasks.
    FixedParallelism,
    TooManyChannels,
    /// One subtask has far more than its share of the work.
    Skew,
    /// The job falls behind although every core has time to spare.
    NoCoreIsBusy,
    NoKeyGroups,
    NoSuchSubtask,
    AlreadyOwned,
    /// The operator's updates go on, in order, to something that a second operator feeds, or that
    /// commits by subtask.
    Entangled,
    InputEnded,
    Rescaled,
    /// The savepoint at which the job was to stop has failed.
    NoSavepoint,
    RunOver,
    Stateless,
    /// Some state is on its way between two tasks.
    MidMove,
}

/// A request to give a range of key groups to one subtask.
#[derive(Clone, Debug)]
pub struct KeyGroupMove {
    pub to: Subtask,
    pub groups: RangeInclusive<u32>,
}

/// One row of the road map for load shedding: what to drop, and what comes of that.
#[derive(Clone, Debug, Default)]
pub struct RoadRow {
    /// The share of the rows that is dropped, by place.
    pub shares: Vec<f64>,
    /// The load of the busiest core, in seconds of work per second.
    pub load: f64,
    /// What the results are worth, as a share of their worth with nothing dropped.
    pub utility: f64,
}

/// How many subtasks a vertex should have, and why. Rates are in rows per second.
#[derive(Clone, Copy, Debug)]
pub struct Sizing {
    pub vertex: VertexId,
    /// The rate that would reach the vertex if nothing held the sources back.
    pub demand: f64,
    /// The rate that one subtask handles while it is at work.
    pub true_rate: f64,
    /// The share of the last period for which its subtasks were busy, on average.
    pub busy: f64,
    pub from: u32,
    pub to: u32,
}

/// What the subtasks of one operator have read of a checkpoint at a restart.
#[derive(Debug)]
pub struct Rereading {
    pub vertex: VertexId,
    pub keys: u64,
    /// How many of the keys have another owner than before.
    pub moved: u64,
    /// How many of those go to a subtask that is new.
    pub to_newcomers: u64,
    /// The size of the operator's files.
    pub stored: Bytes,
    /// By subtask.
    pub reads: Vec<StateRead>,
    /// A few keys from all over the key space, for the page to draw.
    pub named: Vec<SampledKey>,
}

impl Rereading {
    /// What all the subtasks have read together.
    pub fn total(&self) -> StateRead {
        StateRead {
            bytes: self.reads.iter().map(|read| read.bytes).sum(),
            seeks: self.reads.iter().map(|read| read.seeks).sum(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct StateRead {
    pub bytes: Bytes,
    pub seeks: u64,
}

/// A key, by its group, with its owners before and after a restart.
#[derive(Debug)]
pub struct SampledKey {
    pub group: KeyGroup,
    pub old_owner: u32,
    pub new_owner: u32,
}
