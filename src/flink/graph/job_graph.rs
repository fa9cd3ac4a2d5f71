//! The vertices and edges of a job: Flink's `JobGraph`.
//!
//! The planner fills the graph in, and after that nothing changes it. Vertices come in the order in
//! which rows reach them, so only a feedback edge leads to an earlier one.

use std::rc::Rc;

use super::chained::OperatorId;
use super::edge::{EdgeId, Exchange, JobEdge};
use super::vertex::{Head, JobVertex, Parallelism};
use crate::flink::connectors::Sink;
use crate::flink::connectors::source::Source;
use crate::flink::operators::KeyedOperator;
use crate::flink::state::Hashing;
use crate::flink::time::Clock;
use crate::protocol::{Subtask, VertexId};
use crate::sim::Duration;

#[derive(Default)]
pub struct JobGraph {
    pub vertices: Vec<JobVertex>,
    pub edges: Vec<JobEdge>,
    /// By [`OperatorId`]: the head of each vertex, then each edge, and then the chained operators.
    pub operators: Vec<OperatorInfo>,
    /// Set if the job emits nothing without checkpoints. It then takes them at this interval,
    /// unless the settings name another.
    pub required_checkpoint_interval: Option<Duration>,
}

/// What is known of a place at which rows and time are counted.
pub struct OperatorInfo {
    /// As the settings name it. Empty for one that only passes rows on.
    pub name: Rc<str>,
    pub vertex: VertexId,
    /// What the settings say that each of its rows costs.
    pub row_time: Duration,
}

/// Building.
impl JobGraph {
    /// Adds a vertex, with a number after its name if that is taken.
    pub fn add(
        &mut self,
        name: &str,
        title: String,
        head: Head,
        parallelism: Parallelism,
    ) -> VertexId {
        let name = free_name(name, &|name| {
            self.vertices.iter().any(|vertex| vertex.name == name)
        });
        self.vertices.push(JobVertex {
            name,
            title,
            given_name: None,
            head,
            chain: Vec::new(),
            local_aggregate: None,
            branches: Vec::new(),
            hashing: Hashing::default(),
            parallelism,
            stated_parallelism: None,
            slot: None,
            has_stated_cost: false,
        });
        VertexId(self.vertices.len() - 1)
    }

    /// Gives every operator its id, once all the vertices and edges are there.
    pub fn number_operators(&mut self) {
        let info = |name: Rc<str>, vertex: VertexId| OperatorInfo {
            name,
            vertex,
            row_time: Duration::ZERO,
        };
        let heads = self
            .ids()
            .map(|vertex| info(self.head_name(vertex).into(), vertex));
        let edges = self.edges.iter().map(|edge| info("".into(), edge.from));
        self.operators = heads.chain(edges).collect();

        let vertex_chains = self
            .ids()
            .zip(&mut self.vertices)
            .map(|(id, vertex)| (id, &mut vertex.chain));
        let edge_chains = self
            .edges
            .iter_mut()
            .map(|edge| (edge.from, &mut edge.chain));
        for (vertex, chain) in vertex_chains.chain(edge_chains) {
            for chained in chain {
                if let Some(name) = &chained.name {
                    chained.id = Some(OperatorId(self.operators.len()));
                    self.operators.push(info(name.clone(), vertex));
                }
            }
        }
    }

    fn head_name(&self, id: VertexId) -> &str {
        // A vertex behind a custom exchange does part of the work of the one that it feeds.
        let is_first_phase = self
            .edges_to(id)
            .any(|edge| matches!(edge.exchange, Exchange::Custom(_)));
        let named = match self.edges_from(id).next() {
            Some((_, onward)) if is_first_phase => onward.to,
            _ => id,
        };
        match self.vertex(named).head {
            Head::Relay => "",
            _ => self.operator_name(named),
        }
    }
}

/// Vertices, edges and operators.
impl JobGraph {
    pub fn ids(&self) -> impl Iterator<Item = VertexId> + use<> {
        (0..self.vertices.len()).map(VertexId)
    }

    pub fn vertex(&self, id: VertexId) -> &JobVertex {
        &self.vertices[id.0]
    }

    pub fn edge_ids(&self) -> impl Iterator<Item = EdgeId> + use<> {
        (0..self.edges.len()).map(EdgeId)
    }

    pub fn edge(&self, id: EdgeId) -> &JobEdge {
        &self.edges[id.0]
    }

    pub fn edges_from(&self, vertex: VertexId) -> impl Iterator<Item = (EdgeId, &JobEdge)> {
        self.edge_ids()
            .zip(&self.edges)
            .filter(move |(_, edge)| edge.from == vertex)
    }

    pub fn edges_to(&self, vertex: VertexId) -> impl Iterator<Item = &JobEdge> {
        self.edges.iter().filter(move |edge| edge.to == vertex)
    }

    pub fn has_loop(&self) -> bool {
        self.edges.iter().any(|edge| edge.is_feedback)
    }

    pub fn operator_info(&self, id: OperatorId) -> &OperatorInfo {
        &self.operators[id.0]
    }

    pub fn operator_of_head(&self, vertex: VertexId) -> OperatorId {
        OperatorId(vertex.0)
    }

    pub fn operator_of_edge(&self, edge: EdgeId) -> OperatorId {
        OperatorId(self.vertices.len() + edge.0)
    }

    /// What the settings call a vertex.
    pub fn operator_name(&self, vertex: VertexId) -> &str {
        let vertex = self.vertex(vertex);
        vertex.given_name.as_deref().unwrap_or(&vertex.name)
    }

    /// The slot and the index of the core that a task shares, if it has been placed in a slot.
    pub fn core_of(&self, task: Subtask) -> Option<(u32, u32)> {
        Some((self.vertex(task.vertex).slot?, task.index))
    }

    /// Whether an edge *ties* its two ends to the same parallelism. Its rows have to stay with the
    /// subtask of their index, or a retraction could overtake the row that it retracts.
    pub fn is_tie(&self, edge: &JobEdge) -> bool {
        let can_rescale = |end: VertexId| self.vertex(end).parallelism == Parallelism::Job;
        edge.has_updates
            && edge.exchange == Exchange::Forward
            && can_rescale(edge.from)
            && can_rescale(edge.to)
    }

    /// The vertices that have to have the same parallelism as this one, itself first.
    pub fn tied_to(&self, vertex: VertexId) -> Vec<VertexId> {
        let mut tied = vec![vertex];
        let leads_out = |edge: &JobEdge, tied: &[VertexId]| {
            tied.contains(&edge.from) != tied.contains(&edge.to)
        };
        while let Some(edge) = self
            .edges
            .iter()
            .find(|edge| self.is_tie(edge) && leads_out(edge, &tied))
        {
            tied.push(if tied.contains(&edge.from) {
                edge.to
            } else {
                edge.from
            });
        }
        tied
    }
}

/// Heads of each kind.
impl JobGraph {
    pub fn source(&self, id: VertexId) -> Option<&Rc<Source>> {
        match &self.vertex(id).head {
            Head::Source(source) => Some(source),
            _ => None,
        }
    }

    pub fn sources(&self) -> impl Iterator<Item = (VertexId, &Rc<Source>)> {
        self.ids().filter_map(|id| Some((id, self.source(id)?)))
    }

    pub fn keyed_operator(&self, id: VertexId) -> Option<&Rc<KeyedOperator>> {
        match &self.vertex(id).head {
            Head::Keyed(operator) => Some(operator),
            _ => None,
        }
    }

    pub fn keyed_operators(&self) -> impl Iterator<Item = (VertexId, &Rc<KeyedOperator>)> {
        self.ids()
            .filter_map(|id| Some((id, self.keyed_operator(id)?)))
    }

    /// The clock that the operator at a vertex goes by, if it goes by any.
    pub fn clock(&self, id: VertexId) -> Option<Clock> {
        self.keyed_operator(id)?.clock()
    }

    pub fn sink_at(&self, id: VertexId) -> Option<&Rc<Sink>> {
        match &self.vertex(id).head {
            Head::Sink(sink) => Some(sink),
            _ => None,
        }
    }

    /// For a vertex that is known to be a sink.
    pub fn sink(&self, id: VertexId) -> &Rc<Sink> {
        self.sink_at(id).expect("the vertex is a sink")
    }

    pub fn sinks(&self) -> impl Iterator<Item = (VertexId, &Rc<Sink>)> {
        self.ids().filter_map(|id| Some((id, self.sink_at(id)?)))
    }

    /// The sink whose table the page and the report show as the result: that of the last statement.
    pub fn result_sink(&self) -> VertexId {
        self.sinks().last().expect("a job has a sink").0
    }
}

/// The stem, with the least number after it that makes it a new name.
pub fn free_name(stem: &str, is_taken: &dyn Fn(&str) -> bool) -> String {
    let numbered = (2_u64..).map(|number| format!("{stem}{number}"));
    let mut names = std::iter::once(stem.to_owned()).chain(numbered);
    names
        .find(|name| !is_taken(name))
        .expect("the numbers do not run out")
}
