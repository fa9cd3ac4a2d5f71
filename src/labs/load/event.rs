//! What the policies decide, with the figures that they decided by.

use std::rc::Rc;

use super::{FlowCount, KeyGroupMove, Rereading, RoadRow, Sizing};
use crate::base::units::Bytes;
use crate::data::Row;
use crate::flink::graph::{EdgeId, OperatorId};
use crate::protocol::{Subtask, VertexId};
use crate::sim::Duration;

#[derive(Clone, Debug)]
pub enum LoadEvent {
    Declined {
        rule: LoadPolicy,
        subject: Rc<str>,
        why: PolicyObstacle,
    },
    Fused(Vec<OperatorId>),
    Split {
        station: OperatorId,
        subtasks: u32,
    },
    /// These share a slot.
    Placed(Vec<VertexId>),
    /// A merge is run by its senders, whose rows then go straight on, or else by a shuffle.
    Dissolved {
        station: OperatorId,
        is_direct: bool,
    },
    /// The first now runs before the second.
    Reordered([(OperatorId, FlowCount); 2]),
    /// An aggregate has been given a first phase.
    Spread,
    /// The keys that a sender now takes to be heavy, each with its count among so many rows.
    HeavyKeys {
        task: Subtask,
        edge: EdgeId,
        keys: Vec<(Row, u64)>,
        rows: u64,
    },
    /// Another row of the road map is in force. `load` is that of the busiest core, were nothing
    /// dropped.
    Shedding {
        number: usize,
        row: RoadRow,
        load: f64,
    },
    Scaled(Vec<Sizing>),
    Reread(Rc<Rereading>),
    MoveBegan {
        plan: KeyGroupMove,
        groups: usize,
    },
    /// Some groups are with their new owner.
    Moved {
        to: Subtask,
        groups: usize,
        left: usize,
        pause: Duration,
        held_rows: u64,
        by_crash: bool,
    },
    Copied {
        task: Subtask,
        size: Bytes,
    },
    /// A task has crashed, and so many rows will be replayed to its standby.
    FailedOver {
        task: Subtask,
        rows: u64,
    },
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
    Updates,
    Broadcast,
    Loop,
    /// The job has loops or micro-batches.
    NotPlain,
    NoWindows,
    NoValue,
    NoAggregate,
    NoMerge,
    ComputedColumn,
    MayFail,
    OtherTask,
    FixedWidth,
    TooManyChannels,
    Skew,
    NoCoreIsBusy,
    NoKeyGroups,
    NoSuchSubtask,
    AlreadyOwned,
    /// Its updates go on, in order, to something that a second operator feeds or that commits by
    /// subtask.
    Entangled,
    InputEnded,
    Rescaled,
    NoSavepoint,
    RunOver,
    Stateless,
    MidMove,
}
