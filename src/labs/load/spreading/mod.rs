//! Spreading the rows of a hot key over several subtasks.
//!
//! A hash exchange sends all the rows of a key to one subtask. If one key has a third of the rows,
//! no parallelism above three helps. But an aggregate can be computed in parts. So the planner
//! gives it a first phase, in which any subtask may get any key, and the aggregate itself merges
//! the partial results:
//!
//! ```text
//!   senders ──spread──► partial aggregates ──hash──► merge
//! ```
//!
//! `spreader.rs` has the ways to deal the rows out, and `lossy_counter.rs` finds the hot keys.

mod lossy_counter;
mod spreader;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use spreader::Spreader;

use super::policies::Policies;
use crate::flink::graph::{EdgeId, Exchange, JobPlan, Placement};
use crate::flink::network::Changes;
use crate::flink::runtime::{Environment, ExecutionGraph};
use crate::protocol::Subtask;

/// The spreaders of all the tasks of a job.
#[derive(Clone)]
pub struct Spreaders {
    plan: Rc<JobPlan>,
    policies: Policies,
    /// Only the tasks that spread rows are here.
    by_sender: BTreeMap<Subtask, Vec<Spreader>>,
}

impl Spreaders {
    pub fn new(plan: Rc<JobPlan>, policies: Policies) -> Spreaders {
        Spreaders {
            plan,
            policies,
            by_sender: BTreeMap::new(),
        }
    }

    /// Gives each fresh task spreaders that have counted nothing. They are in no snapshot, because
    /// any routing gives the right result.
    pub fn start(&mut self, graph: &ExecutionGraph, is_fresh: impl Fn(Subtask) -> bool) {
        self.by_sender.retain(|sender, _| !is_fresh(*sender));
        for (id, edge) in self.plan.graph.edge_ids().zip(&self.plan.graph.edges) {
            if !matches!(edge.exchange, Exchange::Custom(_)) {
                continue;
            }
            let receivers = graph.placement().parallelism_of(edge.to);
            for task in graph.subtasks(edge.from) {
                let sender = task.subtask();
                if is_fresh(sender) {
                    self.by_sender
                        .entry(sender)
                        .or_default()
                        .push(Spreader::new(id, receivers, sender.index));
                }
            }
        }
    }

    /// Picks the receiver of each row. `None` if the sender does not spread rows over that edge.
    pub fn partition_rows(
        &mut self,
        sender: Subtask,
        id: EdgeId,
        changes: &Changes,
        placement: &Placement,
    ) -> Option<Vec<u32>> {
        let edge = self.plan.graph.edge(id);
        let Exchange::Custom(key_types) = &edge.exchange else {
            return None;
        };
        let spreader = self
            .by_sender
            .get_mut(&sender)?
            .iter_mut()
            .find(|spreader| spreader.edge() == id)?;
        let key_groups = self.plan.key_groups(edge.to);
        let owners = placement.owners(edge.to);

        let mut receivers = Vec::with_capacity(changes.len());
        for row in 0..changes.len() {
            let key = changes
                .rows
                .cells(row)
                .take(key_types.len())
                .map(|cell| cell.to_value())
                .collect();
            let hash = key_groups.hash(changes.rows.cells(row), key_types);
            let owner = owners.of(key_groups.of_hash(hash));
            receivers.push(spreader.choose(key, hash, owner, &self.policies));
        }
        Some(receivers)
    }

    /// Logs the keys that a sender takes to be heavy, if those have changed.
    pub fn report_heavy_keys(&mut self, sender: Subtask, env: &mut Environment) {
        let Some(spreaders) = self.by_sender.get_mut(&sender) else {
            return;
        };
        for spreader in spreaders {
            if let Some(event) = spreader.take_news(sender) {
                env.record(event);
            }
        }
    }

    pub fn of(&self, sender: Subtask) -> &[Spreader] {
        self.by_sender.get(&sender).map_or(&[], Vec::as_slice)
    }
}
