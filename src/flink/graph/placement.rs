//! How a job graph is spread out: how many subtasks each vertex has, and which of them owns each
//! key.
//!
//! Senders route rows by the placement, and a restore deals state out by it. Because both go by the
//! same table, a row always finds the state of its key.

use std::rc::Rc;

use super::edge::{EdgeId, Exchange};
use super::job_graph::JobGraph;
use super::job_plan::JobPlan;
use crate::base::error::Result;
use crate::base::limits;
use crate::flink::state::{KeyGroup, Owners};
use crate::protocol::{Subtask, VertexId};

#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    job_parallelism: u32,
    /// By vertex.
    owners: Vec<Rc<Owners>>,
}

impl Placement {
    /// Returns an error if the job cannot run at this parallelism.
    pub fn new(plan: &JobPlan, job_parallelism: u32) -> Result<Placement> {
        plan.check_parallelism(job_parallelism)?;
        let subtasks: Vec<u32> = plan
            .graph
            .vertices
            .iter()
            .map(|vertex| vertex.subtasks(job_parallelism))
            .collect();
        Placement {
            job_parallelism,
            owners: Vec::new(),
        }
        .resized(plan, &subtasks)
    }

    /// The same job with these numbers of subtasks, by vertex. A vertex that keeps its number keeps
    /// its owners.
    pub fn resized(&self, plan: &JobPlan, subtasks: &[u32]) -> Result<Placement> {
        let owners_of = |(vertex, &count): (usize, &u32)| match self.owners.get(vertex) {
            Some(owners) if owners.subtasks == count => owners.clone(),
            _ => Rc::new(Owners::new(plan.ownership, count)),
        };
        let owners = subtasks.iter().enumerate().map(owners_of).collect();
        let resized = Placement {
            job_parallelism: self.job_parallelism,
            owners,
        };
        limits::CHANNELS.check(resized.channel_count(&plan.graph))?;
        Ok(resized)
    }

    /// The same, with some key groups given to one subtask. The vertices that are tied to its own
    /// pass on the same keys, so their groups move too.
    pub fn with_groups_moved(
        &self,
        graph: &JobGraph,
        groups: &[KeyGroup],
        to: Subtask,
    ) -> Placement {
        let mut placement = self.clone();
        for vertex in graph.tied_to(to.vertex) {
            Rc::make_mut(&mut placement.owners[vertex.0]).give(groups, to.index);
        }
        placement
    }

    /// How many key groups have another owner in `other`, at the keyed operator where most do.
    /// `None` if some keys move that are not owned by group.
    pub fn groups_moved_in(&self, other: &Placement, graph: &JobGraph) -> Option<u32> {
        let mut most = 0;
        for (vertex, operator) in graph.keyed_operators() {
            if operator.layout().has_keys() && self.owners(vertex) != other.owners(vertex) {
                most = most.max(self.owners(vertex).moved_in(other.owners(vertex))?);
            }
        }
        Some(most)
    }

    /// The parallelism that a vertex has unless it is told otherwise.
    pub fn job_parallelism(&self) -> u32 {
        self.job_parallelism
    }

    pub fn parallelism_of(&self, vertex: VertexId) -> u32 {
        self.owners(vertex).subtasks
    }

    pub fn owners(&self, vertex: VertexId) -> &Owners {
        &self.owners[vertex.0]
    }

    /// How an edge deals out its rows in this placement.
    pub fn exchange<'a>(&self, graph: &'a JobGraph, id: EdgeId) -> &'a Exchange {
        let edge = graph.edge(id);
        let is_uneven = self.parallelism_of(edge.from) != self.parallelism_of(edge.to);
        if edge.exchange == Exchange::Forward && is_uneven {
            &Exchange::Rebalance
        } else {
            &edge.exchange
        }
    }

    fn channel_count(&self, graph: &JobGraph) -> u64 {
        let channels_of = |id: EdgeId| {
            let senders = u64::from(self.parallelism_of(graph.edge(id).from));
            let receivers = u64::from(self.parallelism_of(graph.edge(id).to));
            match self.exchange(graph, id) {
                Exchange::Forward => senders,
                _ => senders * receivers,
            }
        };
        graph.edge_ids().map(channels_of).sum()
    }
}
