//! The names of the things that a viewer can point at: a stage, a task, a row, a checkpoint or a
//! process.
//!
//! The engines use these ids too. They are defined here so that the page can remember a selection
//! without knowing anything about the engine that the selection belongs to.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A node of the optimized plan. Physical operators keep the id, so that a join is recognised when
/// it is planned again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub u32);

/// A stage of a batch query, numbered from 0 in the order in which the driver creates them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StageId(pub u32);

impl StageId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for StageId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A vertex of a streaming job's graph: Flink's `JobVertexID`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VertexId(pub usize);

/// One parallel instance of a vertex: Flink's `ExecutionVertexID`. It keeps its meaning after a
/// restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subtask {
    pub vertex: VertexId,
    pub index: u32,
}

/// A checkpoint or a savepoint, numbered from 1 in the order in which the coordinator triggers
/// them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CheckpointId(pub u32);

impl fmt::Display for CheckpointId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A row of a stream, named by where its source read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowId {
    pub source: VertexId,
    pub partition: u32,
    pub place: Place,
}

/// Where a row stands in its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// Among the rows that the scenario gives the table.
    Offset(u64),
    /// Among the rows that were added to the partition while the job ran.
    Added(u32),
}

/// A window of time, in milliseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WindowId {
    /// The bounds, as the clocks of the job's time zone show them.
    pub start_ms: i64,
    pub end_ms: i64,
    /// The last event time that belongs to the window.
    pub last_ms: i64,
}

/// A process of a Chandy-Lamport system, by its position in the scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProcessId(pub usize);

/// A channel between two processes, by its position in the scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChannelId(pub usize);

/// A message or a marker. Both are numbered together, from 0, as they are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MessageId(pub usize);
