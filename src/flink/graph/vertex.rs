//! A vertex of the job graph: operators that are chained into one task, and so pass rows to each
//! other without a channel. This is Flink's `JobVertex`.

use std::rc::Rc;

use super::chained::ChainedOperator;
use super::edge::EdgeId;
use crate::flink::connectors::Sink;
use crate::flink::connectors::source::Source;
use crate::flink::operators::{KeyedOperator, LocalAggregateBundle};
use crate::flink::state::Hashing;

pub struct JobVertex {
    /// Unique in the graph. An action names a task as `name.subtask`.
    pub name: String,
    /// What the page calls it.
    pub title: String,
    /// The name that the script gives its head, by which the settings know it too.
    pub given_name: Option<Rc<str>>,
    pub head: Head,
    /// What runs on the head's output, for all its edges.
    pub chain: Vec<ChainedOperator>,
    /// The first phase of the aggregate that the vertex feeds, as it is before any rows.
    pub local_aggregate: Option<LocalAggregateBundle>,
    /// Its outgoing edges, if they do not all get the same rows.
    pub branches: Vec<EdgeId>,
    /// How the keys of the rows that come to it are hashed.
    pub hashing: Hashing,
    pub parallelism: Parallelism,
    /// What the settings say in place of the job's parallelism.
    pub stated_parallelism: Option<u32>,
    /// Vertices in one slot share a core for each index of their subtasks.
    pub slot: Option<u32>,
    /// Whether the settings say what its rows cost.
    pub has_stated_cost: bool,
}

impl JobVertex {
    /// How many subtasks it has in a job of this parallelism.
    pub fn subtasks(&self, job_parallelism: u32) -> u32 {
        match self.parallelism {
            Parallelism::Job => self.stated_parallelism.unwrap_or(job_parallelism),
            Parallelism::Fixed(subtasks) => subtasks,
        }
    }
}

/// The first operator of a vertex.
pub enum Head {
    Source(Rc<Source>),
    Keyed(Rc<KeyedOperator>),
    /// Nothing but the chain.
    Relay,
    /// A relay that rows come back to, by a feedback edge.
    Loop,
    Sink(Rc<Sink>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Parallelism {
    /// That of the job, so a rescale changes it.
    Job,
    /// Always this many subtasks. An operator without a key, for example, has to be a single one.
    Fixed(u32),
}
