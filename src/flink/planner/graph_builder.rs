//! Assembles the job graph: adds vertices, appends operators to their chains, and connects them.
//!
//! An edge is added only when its receiver is, so until then a [`Stream`] stands for its loose end.

use std::rc::Rc;

use super::stream::{BranchId, Stream};
use crate::flink::graph::{
    ChainedOperator, EdgeId, Exchange, Head, JobEdge, JobGraph, JobVertex, Parallelism, free_name,
};
use crate::flink::operators::StatelessOperator;
use crate::flink::state::Hashing;
use crate::protocol::VertexId;

/// The title of a vertex that was made only to hold a chain.
pub const UNTITLED: &str = "Calc";

#[derive(Default)]
pub struct GraphBuilder {
    graph: JobGraph,
    /// By [`BranchId`].
    branches: Vec<Branch>,
    scope: OperatorScope,
    /// The names that operators have been given so far.
    operator_names: Vec<Rc<str>>,
}

/// What a vertex does for just one of its readers. It moves onto the edge when that is added.
#[derive(Clone, Default)]
struct Branch {
    /// Which of the vertex's outputs the reader gets. The main one is 0.
    side: usize,
    chain: Vec<ChainedOperator>,
}

/// How the operators that are being added are named and keyed. The default is that of a SQL query.
#[derive(Default)]
pub struct OperatorScope {
    /// The name that the script gives them, as `name()` does in Flink's DataStream API.
    pub given_name: Option<Rc<str>>,
    pub hashing: Hashing,
}

/// How many subtasks an operator has, and how rows get to them.
pub struct Route {
    pub parallelism: Parallelism,
    pub exchange: Exchange,
}

impl GraphBuilder {
    pub fn graph(&self) -> &JobGraph {
        &self.graph
    }

    pub fn vertex_mut(&mut self, vertex: VertexId) -> &mut JobVertex {
        &mut self.graph.vertices[vertex.0]
    }

    pub fn edge_mut(&mut self, edge: EdgeId) -> &mut JobEdge {
        &mut self.graph.edges[edge.0]
    }

    pub(super) fn finish(self) -> JobGraph {
        self.graph
    }

    /// Returns the scope that was in force, for the caller to put back.
    pub fn replace_scope(&mut self, scope: OperatorScope) -> OperatorScope {
        std::mem::replace(&mut self.scope, scope)
    }

    pub(super) fn has_given_name(&self) -> bool {
        self.scope.given_name.is_some()
    }

    /// A new name for an operator, if the script gives it one.
    pub(super) fn next_given_name(&mut self) -> Option<Rc<str>> {
        let stem = self.scope.given_name.clone()?;
        Some(self.next_name(&stem))
    }

    /// The stem as it is for its first operator, with a 2 for its second, and so on.
    pub(super) fn next_name(&mut self, stem: &str) -> Rc<str> {
        let is_taken = |name: &str| self.operator_names.iter().any(|taken| **taken == *name);
        let name: Rc<str> = free_name(stem, &is_taken).into();
        self.operator_names.push(name.clone());
        name
    }

    pub fn add_vertex(
        &mut self,
        name: &str,
        title: String,
        head: Head,
        parallelism: Parallelism,
    ) -> VertexId {
        self.graph.add(name, title, head, parallelism)
    }

    /// Adds a vertex whose rows come to it by their key, which is hashed as the scope says.
    pub fn add_keyed_vertex(
        &mut self,
        name: &str,
        title: String,
        head: Head,
        parallelism: Parallelism,
    ) -> VertexId {
        let vertex = self.add_vertex(name, title, head, parallelism);
        self.vertex_mut(vertex).hashing = self.scope.hashing;
        vertex
    }

    /// Has the stream's senders run an operator that only arranges columns, and so has no name.
    pub fn chain(&mut self, stream: &Stream, operator: StatelessOperator) {
        self.chain_named(stream, operator, None);
    }

    /// Has the stream's senders run an operator. After a union, each of them gets a copy.
    pub fn chain_named(
        &mut self,
        stream: &Stream,
        operator: StatelessOperator,
        name: Option<Rc<str>>,
    ) {
        let chained = ChainedOperator {
            operator,
            name,
            id: None,
        };
        for tap in &stream.taps {
            let chain = match tap.branch {
                Some(branch) => &mut self.branches[branch.0].chain,
                None => &mut self.graph.vertices[tap.vertex.0].chain,
            };
            chain.push(chained.clone());
        }
    }

    /// Adds an edge from each of the stream's senders to one input of a vertex.
    pub fn connect(&mut self, stream: &Stream, to: VertexId, port: usize, exchange: &Exchange) {
        for tap in &stream.taps {
            let mut branch = Branch::default();
            if let Some(id) = tap.branch {
                branch = std::mem::take(&mut self.branches[id.0]);
                let edge = EdgeId(self.graph.edges.len());
                self.vertex_mut(tap.vertex).branches.push(edge);
            }
            self.graph.edges.push(JobEdge {
                from: tap.vertex,
                to,
                port,
                exchange: exchange.clone(),
                side: branch.side,
                chain: branch.chain,
                is_feedback: false,
                has_updates: stream.has_updates(),
            });
        }
    }

    /// The same rows for one of several readers, who can chain operators that the others do not
    /// see.
    pub fn fork(&mut self, mut stream: Stream) -> Stream {
        for tap in &mut stream.taps {
            let so_far = tap.branch.map(|branch| self.branches[branch.0].clone());
            tap.branch = Some(BranchId(self.branches.len()));
            self.branches.push(so_far.unwrap_or_default());
        }
        stream
    }

    /// A fork that carries one of the outputs of the stream's vertex. The main output is 0.
    pub fn fork_output(&mut self, stream: Stream, side: usize) -> Stream {
        let stream = self.fork(stream);
        for branch in stream.taps.iter().filter_map(|tap| tap.branch) {
            self.branches[branch.0].side = side;
        }
        stream
    }

    pub fn senders(&self, stream: &Stream) -> impl Iterator<Item = &JobVertex> {
        stream.taps.iter().map(|tap| self.graph.vertex(tap.vertex))
    }

    /// Whether every sender of the stream has the job's parallelism.
    pub fn has_job_parallelism(&self, stream: &Stream) -> bool {
        self.senders(stream)
            .all(|sender| sender.parallelism == Parallelism::Job)
    }

    /// The route to an operator that needs no key. A stream with updates must not be rebalanced,
    /// since a row and its retraction could then overtake each other.
    pub fn route_without_key(&self, stream: &Stream) -> Route {
        let is_single_task = |sender: &JobVertex| {
            sender.parallelism != Parallelism::Job && !matches!(sender.head, Head::Source(_))
        };
        if self.senders(stream).all(is_single_task) {
            return Route {
                parallelism: Parallelism::Fixed(1),
                exchange: Exchange::Forward,
            };
        }
        if !stream.has_updates() || self.has_job_parallelism(stream) {
            return Route {
                parallelism: Parallelism::Job,
                exchange: Exchange::Forward,
            };
        }
        Route {
            parallelism: Parallelism::Fixed(1),
            exchange: Exchange::Hash(Vec::new()),
        }
    }
}
