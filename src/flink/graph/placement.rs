//! How a graph is spread out: the subtasks of each vertex, and which of them owns each key.

use std::rc::Rc;

use super::job_graph::{EdgeId, Exchange, JobGraph};
use super::job_plan::JobPlan;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::flink::state::{KeyGroup, Owners};
use crate::protocol::{Subtask, VertexId};

#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    /// The job's, which a vertex has unless it is told otherwise.
    pub parallelism: u32,
    owners: Vec<Rc<Owners>>,
}

impl Placement {
    pub fn new(blueprint: &JobPlan, parallelism: u32) -> Result<Placement> {
        blueprint.check_width(parallelism)?;
        let widths: Vec<u32> = blueprint
            .graph
            .vertices
            .iter()
            .map(|vertex| vertex.subtasks(parallelism))
            .collect();
        Placement {
            parallelism,
            owners: Vec::new(),
        }
        .resized(blueprint, &widths)
    }

    /// With these widths, by vertex. One that keeps its width keeps its owners.
    pub fn resized(&self, blueprint: &JobPlan, widths: &[u32]) -> Result<Placement> {
        let owners = |(vertex, &width): (usize, &u32)| {
            let kept = self
                .owners
                .get(vertex)
                .filter(|owners| owners.subtasks == width);
            kept.cloned()
                .unwrap_or_else(|| Rc::new(Owners::new(blueprint.ownership, width)))
        };
        let layout = Placement {
            parallelism: self.parallelism,
            owners: widths.iter().enumerate().map(owners).collect(),
        };
        let channels = blueprint
            .graph
            .edges
            .iter()
            .enumerate()
            .map(|(number, edge)| {
                let [from, to] = [edge.from, edge.to].map(|end| u64::from(layout.width(end)));
                if *layout.exchange(&blueprint.graph, EdgeId(number)) == Exchange::Forward {
                    from
                } else {
                    from * to
                }
            });
        limits::CHANNELS.check(channels.sum())?;
        Ok(layout)
    }

    /// With some key groups given to one subtask. The vertices that are tied to it pass on the same
    /// keys.
    pub fn giving(&self, graph: &JobGraph, groups: &[KeyGroup], to: Subtask) -> Placement {
        let mut layout = self.clone();
        for vertex in graph.tied_to(to.vertex) {
            Rc::make_mut(&mut layout.owners[vertex.0]).give(groups, to.index);
        }
        layout
    }

    /// How many key groups have another owner in `other`, at the keyed operator where most do.
    /// `None` if some keys move that are not owned by group.
    pub fn groups_moved_in(&self, other: &Placement, graph: &JobGraph) -> Option<u32> {
        let mut most = 0;
        for (vertex, operator) in graph.operators() {
            if operator.layout().has_keys() && self.owners(vertex) != other.owners(vertex) {
                most = most.max(self.owners(vertex).moved_in(other.owners(vertex))?);
            }
        }
        Some(most)
    }

    pub fn owners(&self, vertex: VertexId) -> &Owners {
        &self.owners[vertex.0]
    }

    pub fn width(&self, vertex: VertexId) -> u32 {
        self.owners(vertex).subtasks
    }

    /// How an edge deals out rows between vertices of these widths.
    pub fn exchange<'a>(&self, graph: &'a JobGraph, id: EdgeId) -> &'a Exchange {
        let edge = graph.edge(id);
        let is_uneven = self.width(edge.from) != self.width(edge.to);
        if edge.exchange == Exchange::Forward && is_uneven {
            &Exchange::Rebalance
        } else {
            &edge.exchange
        }
    }
}

impl JobPlan {
    pub(crate) fn check_width(&self, subtasks: u32) -> Result<()> {
        limits::PARALLELISM.check(subtasks.into())?;
        let groups = self.ownership.groups();
        if !(1..=groups).contains(&subtasks) {
            let message = format!(
                "The parallelism is {subtasks}, and has to be from 1 to {groups}, the number of \
                 key groups."
            );
            return Err(Class::InvalidConfValue.error(message));
        }
        Ok(())
    }

    pub fn check_parallelism(&self, parallelism: u32) -> Result<()> {
        Placement::new(self, parallelism).map(drop)
    }
}
