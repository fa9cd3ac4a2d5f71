//! The operator graph of a job, before it is spread over subtasks.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::base::error::Span;
use crate::data::DataType;
use crate::flink::connectors::{Sink, Source};
use crate::flink::operators::{KeyedOperator, LocalAggregateBundle, StatelessOperator};
use crate::flink::state::Hashing;
use crate::flink::time::Clock;
use crate::labs::LabOperator;
use crate::labs::load::{DropPlace, LoadEvent};
use crate::protocol::{Subtask, VertexId};
use crate::sim::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct EdgeId(pub usize);

/// Only a feedback edge leads to an earlier vertex, and the sink is last.
#[derive(Default)]
pub struct JobGraph {
    pub vertices: Vec<JobVertex>,
    pub edges: Vec<JobEdge>,
    pub loops: Vec<Loop>,
    /// The head of each vertex, then each edge, and then the chained operators.
    pub stations: Vec<OperatorInfo>,
    pub drop_places: Vec<DropPlace>,
    /// What the policies made of it, for the log.
    pub advice: Vec<LoadEvent>,
    /// The operators that the labs drive or draw.
    pub lab_operators: BTreeMap<VertexId, LabOperator>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OperatorId(pub usize);

/// A place at which rows and time are counted.
pub struct OperatorInfo {
    /// As the settings name it. Empty for one that only passes rows on.
    pub name: Rc<str>,
    pub vertex: VertexId,
    pub row_time: Duration,
    /// What the results that pass it are worth.
    pub weight: f64,
}

/// A stateless operator in a chain. One that only arranges columns for the next has no name, and no
/// station.
#[derive(Clone)]
pub struct ChainedOperator {
    pub step: StatelessOperator,
    pub name: Option<Rc<str>>,
    pub station: Option<OperatorId>,
}

pub struct Loop {
    pub head: VertexId,
    /// Every vertex that a row can pass on its way round, the head included.
    pub members: Vec<VertexId>,
    pub span: Span,
}

/// Operators that are chained into one task, and so pass rows to each other without a channel.
pub struct JobVertex {
    /// Unique in the graph. An action names a task as `name.subtask`.
    pub name: String,
    pub title: String,
    pub head: Head,
    pub chain: Vec<ChainedOperator>,
    /// The first phase of the aggregate that it feeds, before it has any rows.
    pub combiner: Option<LocalAggregateBundle>,
    /// Its edges, if they do not all get the same rows.
    pub branches: Vec<EdgeId>,
    pub hashing: Hashing,
    pub width: Parallelism,
    /// That of the box at its head, by which the settings know it too.
    pub box_name: Option<Rc<str>>,
    /// In place of the job's parallelism.
    pub stated_width: Option<u32>,
    pub slot: Option<u32>,
    /// Whether the settings say what its rows cost.
    pub is_priced: bool,
}

pub enum Head {
    Source(Rc<Source>),
    Keyed(Rc<KeyedOperator>),
    /// Nothing but the chain.
    Relay,
    /// A relay that rows come back to.
    Loop,
    Sink(Rc<Sink>),
}

/// How many subtasks a vertex has.
#[derive(Clone, Copy, PartialEq)]
pub enum Parallelism {
    /// The job's parallelism.
    Job,
    Fixed(u32),
}

/// Watermarks and barriers go down all of an edge's channels. The exchange says where rows go.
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
    pub is_feedback: bool,
    /// Whether it carries retractions, which have to stay in order with their rows.
    pub has_updates: bool,
}

#[derive(Clone, PartialEq)]
pub enum Exchange {
    /// To the subtask that owns the key: a row's first columns, which have these types. With none,
    /// to the first.
    Hash(Vec<DataType>),
    /// By the job's partitioner, to subtasks that add rows up in part. The key is as for `Hash`.
    Spread(Vec<DataType>),
    /// To the subtask with the sender's own number. Between vertices of different widths it is a
    /// rebalance.
    Forward,
    /// To each subtask in turn.
    Rebalance,
    /// To every subtask.
    Broadcast,
}

impl Exchange {
    pub fn name(&self) -> &'static str {
        match self {
            Exchange::Hash(key) if key.is_empty() => "global",
            Exchange::Hash(_) => "hash",
            Exchange::Spread(_) => "spread",
            Exchange::Forward => "forward",
            Exchange::Rebalance => "rebalance",
            Exchange::Broadcast => "broadcast",
        }
    }
}

impl JobGraph {
    pub fn vertex(&self, id: VertexId) -> &JobVertex {
        &self.vertices[id.0]
    }

    pub fn edge(&self, id: EdgeId) -> &JobEdge {
        &self.edges[id.0]
    }

    pub fn edges_from(&self, vertex: VertexId) -> impl Iterator<Item = (EdgeId, &JobEdge)> {
        (0..)
            .map(EdgeId)
            .zip(&self.edges)
            .filter(move |(_, edge)| edge.from == vertex)
    }

    pub fn edges_to(&self, vertex: VertexId) -> impl Iterator<Item = &JobEdge> {
        self.edges.iter().filter(move |edge| edge.to == vertex)
    }

    pub fn station(&self, id: OperatorId) -> &OperatorInfo {
        &self.stations[id.0]
    }

    pub fn edge_station(&self, edge: EdgeId) -> OperatorId {
        OperatorId(self.vertices.len() + edge.0)
    }

    /// The slot and the number of the core that a task shares, if it has been placed.
    pub fn core_of(&self, task: Subtask) -> Option<(u32, u32)> {
        Some((self.vertex(task.vertex).slot?, task.index))
    }

    /// What the settings call a vertex.
    pub fn operator_name(&self, vertex: VertexId) -> &str {
        self.vertex(vertex)
            .box_name
            .as_deref()
            .unwrap_or(&self.vertex(vertex).name)
    }

    /// Whether rows have to stay with the subtask of their number, so that none overtakes the one
    /// that it takes back.
    pub fn is_tie(&self, edge: &JobEdge) -> bool {
        let is_wide = |end: VertexId| self.vertex(end).width == Parallelism::Job;
        edge.has_updates
            && edge.exchange == Exchange::Forward
            && is_wide(edge.from)
            && is_wide(edge.to)
    }

    /// The vertices that have to be as wide as this one, itself first.
    pub fn tied_to(&self, vertex: VertexId) -> Vec<VertexId> {
        let mut tied = vec![vertex];
        while let Some(edge) = self
            .edges
            .iter()
            .find(|edge| self.is_tie(edge) && tied.contains(&edge.from) != tied.contains(&edge.to))
        {
            tied.push(if tied.contains(&edge.from) {
                edge.to
            } else {
                edge.from
            });
        }
        tied
    }

    pub fn ids(&self) -> impl Iterator<Item = VertexId> + use<> {
        (0..self.vertices.len()).map(VertexId)
    }

    pub fn source(&self, id: VertexId) -> Option<&Rc<Source>> {
        if let Head::Source(source) = &self.vertex(id).head {
            Some(source)
        } else {
            None
        }
    }

    pub fn sources(&self) -> impl Iterator<Item = (VertexId, &Rc<Source>)> {
        self.ids().filter_map(|id| Some((id, self.source(id)?)))
    }

    pub fn operator(&self, id: VertexId) -> Option<&Rc<KeyedOperator>> {
        if let Head::Keyed(operator) = &self.vertex(id).head {
            Some(operator)
        } else {
            None
        }
    }

    pub fn writes_lake_table(&self) -> bool {
        self.lab_operators
            .values()
            .any(|operator| matches!(operator, LabOperator::LakeWriter))
    }

    /// Only for a graph that has just been lowered, whose sink no task shares yet.
    pub(crate) fn make_sink_transactional(&mut self) {
        let Some(Head::Sink(sink)) = self.vertices.last_mut().map(|vertex| &mut vertex.head) else {
            unreachable!("the sink is last")
        };
        Rc::get_mut(sink)
            .expect("no task shares the sink yet")
            .is_transactional = true;
    }

    pub fn operators(&self) -> impl Iterator<Item = (VertexId, &Rc<KeyedOperator>)> {
        self.ids().filter_map(|id| Some((id, self.operator(id)?)))
    }

    /// The clock that the operator at a vertex goes by, if there is one that does.
    pub fn clock(&self, id: VertexId) -> Option<Clock> {
        self.operator(id)?.clock()
    }

    pub fn sink(&self) -> &Rc<Sink> {
        let Some(JobVertex {
            head: Head::Sink(sink),
            ..
        }) = self.vertices.last()
        else {
            unreachable!("the sink is last")
        };
        sink
    }

    /// Adds a vertex, with a number after its name if that is taken.
    pub fn add(&mut self, name: &str, title: String, head: Head, width: Parallelism) -> VertexId {
        let name = free_name(name, &|name| {
            self.vertices.iter().any(|vertex| vertex.name == name)
        });
        let (chain, combiner, branches, hashing, box_name, stated_width, slot, is_priced) =
            Default::default();
        self.vertices.push(JobVertex {
            name,
            title,
            head,
            chain,
            combiner,
            branches,
            hashing,
            width,
            box_name,
            stated_width,
            slot,
            is_priced,
        });
        VertexId(self.vertices.len() - 1)
    }
}

impl JobVertex {
    pub fn subtasks(&self, parallelism: u32) -> u32 {
        match self.width {
            Parallelism::Job => self.stated_width.unwrap_or(parallelism),
            Parallelism::Fixed(subtasks) => subtasks,
        }
    }
}

/// The stem, with the least number after it that makes it new.
pub fn free_name(stem: &str, is_taken: &dyn Fn(&str) -> bool) -> String {
    let mut names =
        std::iter::once(stem.to_owned()).chain((2_u64..).map(|number| format!("{stem}{number}")));
    names
        .find(|name| !is_taken(name))
        .expect("the numbers do not run out")
}
