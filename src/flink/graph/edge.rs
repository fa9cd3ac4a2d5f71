//! An edge of the job graph, and how it deals rows out to subtasks: Flink's `JobEdge`.

use serde::{Deserialize, Serialize};

use super::chained::ChainedOperator;
use crate::data::DataType;
use crate::protocol::VertexId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EdgeId(pub usize);

/// Watermarks and barriers go down all of an edge's channels. Its exchange says where rows go.
pub struct JobEdge {
    pub from: VertexId,
    pub to: VertexId,
    /// Which input of a two-input operator this feeds.
    pub port: usize,
    pub exchange: Exchange,
    /// Which of the sender's outputs it carries. The main one is 0.
    pub side: usize,
    /// What the sender does for this edge alone, after its own chain.
    pub chain: Vec<ChainedOperator>,
    /// Whether it leads back to the head of a loop.
    pub is_feedback: bool,
    /// Whether it carries retractions, which have to stay in order with the rows that they retract.
    pub has_updates: bool,
}

/// Flink's `StreamPartitioner`.
#[derive(Clone, PartialEq)]
pub enum Exchange {
    /// To the subtask that owns the key. The key is a row's first columns, which have these types.
    /// With no key, every row goes to the first subtask.
    Hash(Vec<DataType>),
    /// To the subtask that the extension picks. The key is as for `Hash`.
    Custom(Vec<DataType>),
    /// To the subtask with the sender's own index. Between vertices of different parallelism this
    /// becomes a rebalance.
    Forward,
    /// To each subtask in turn.
    Rebalance,
    /// To every subtask.
    Broadcast,
}

impl Exchange {
    /// As the page and the report name it.
    pub fn name(&self) -> &'static str {
        match self {
            Exchange::Hash(key) if key.is_empty() => "global",
            Exchange::Hash(_) => "hash",
            Exchange::Custom(_) => "spread",
            Exchange::Forward => "forward",
            Exchange::Rebalance => "rebalance",
            Exchange::Broadcast => "broadcast",
        }
    }
}
