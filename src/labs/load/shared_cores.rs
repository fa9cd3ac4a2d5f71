//! Makes the tasks that are placed on one core take turns.
//!
//! A task usually has a core to itself. When the settings put several vertices in one slot, their
//! subtasks of the same index share a core. Rows between them then need no network, but only one of
//! them can work at a time. That is the trade that operator *placement* makes.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::flink::failover::Outage;
use crate::flink::graph::JobPlan;
use crate::flink::runtime::{Environment, ExecutionGraph, Task};
use crate::protocol::Subtask;
use crate::sim::Time;

#[derive(Clone)]
pub struct SharedCores {
    plan: Rc<JobPlan>,
    /// When each task that has had to wait was last told to try again.
    retries: BTreeMap<Subtask, Time>,
}

impl SharedCores {
    pub fn new(plan: Rc<JobPlan>) -> SharedCores {
        SharedCores {
            plan,
            retries: BTreeMap::new(),
        }
    }

    /// Whether a task has to leave its core to another for now. If so, it is woken again when that
    /// one is done.
    pub fn must_wait(
        &mut self,
        task: &Task,
        graph: &ExecutionGraph,
        env: &mut Environment,
    ) -> bool {
        let Some(core) = self.plan.graph.core_of(task.subtask()) else {
            return false;
        };
        let now = env.now();
        let has_waited = |task: &Task| self.retries.get(&task.subtask()) == Some(&now);
        let mut neighbours = graph
            .tasks()
            .iter()
            .filter(|other| self.plan.graph.core_of(other.subtask()) == Some(core));
        let busy_until = neighbours
            .clone()
            .map(|other| other.work_clock().busy_until());
        let free_at = busy_until.fold(now, Time::max);
        // Those that have waited go first, or a task with endless work would keep the core for
        // ever.
        let gives_way = !has_waited(task) && neighbours.any(has_waited);
        if free_at == now && !gives_way {
            return false;
        }

        let is_wake_scheduled = self.retries.insert(task.subtask(), free_at) == Some(free_at);
        if !is_wake_scheduled {
            env.wake(task.id(), free_at);
        }
        true
    }

    pub fn on_tasks_stopped(&mut self, outage: &Outage) {
        self.retries.retain(|task, _| !outage.includes(*task));
    }
}
