//! Replacing one crashed task, and leaving the others running (Hwang and others, 2005).
//!
//! Flink answers a crash by taking a whole region back to a checkpoint. The alternative is to keep,
//! for each stateful task, a *secondary* copy of its state, while its senders keep a *log* of the
//! input that this copy has not seen. The secondary takes over by replaying the log. What it emits
//! meanwhile has been sent before, and is dropped.
//!
//! The three schemes differ only in how they keep the log short. The more a scheme costs while all
//! is well, the sooner it recovers:
//!
//! | Scheme | The secondary | The log loses a row when |
//! |---|---|---|
//! | Active | Handles every row too | At once |
//! | Passive | Is sent a copy of the state now and then | A copy covers the row |
//! | Upstream backup | Is empty | No state depends on the row, and its results have been read |
//!
//! `secondary.rs` has one task's standby, and `log.rs` its log. `liveness.rs` tells upstream backup
//! which rows it can forget.

mod liveness;
mod log;
mod secondary;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use secondary::Standby;

use super::event::LoadEvent;
use super::policies::{Policies, StandbyScheme};
use crate::base::error::Result;
use crate::base::settings;
use crate::flink::extension::TurnDecision;
use crate::flink::failover::Outage;
use crate::flink::graph::JobPlan;
use crate::flink::network::{Network, TaskId};
use crate::flink::runtime::{Environment, ExecutionGraph, JournalEntry, Task, cost};
use crate::flink::state::KeyedState;
use crate::protocol::Subtask;
use crate::sim::{Duration, Time};

/// The standbys of all the tasks of a job.
#[derive(Clone)]
pub struct Standbys {
    plan: Rc<JobPlan>,
    scheme: Option<StandbyScheme>,
    by_task: BTreeMap<Subtask, Standby>,
}

/// While all is well.
impl Standbys {
    pub fn new(plan: Rc<JobPlan>, policies: Policies) -> Standbys {
        Standbys {
            plan,
            scheme: policies.replication_scheme(),
            by_task: BTreeMap::new(),
        }
    }

    /// Gives a standby to each running, stateful task that has none.
    pub fn start(&mut self, graph: &ExecutionGraph) {
        if self.scheme.is_none() {
            return;
        }
        for task in graph.tasks().iter().filter(|task| task.is_running()) {
            if let Some(state) = task.keyed_state() {
                self.by_task
                    .entry(task.subtask())
                    .or_insert_with(|| Standby::new(state));
            }
        }
    }

    /// Tells a task's standby of the step that the task has just taken.
    pub fn after_step(
        &mut self,
        task: &mut Task,
        journal: Vec<JournalEntry>,
        network: &Network,
        env: &mut Environment,
    ) -> Result<()> {
        let Some(standby) = self.by_task.get_mut(&task.subtask()) else {
            return Ok(());
        };
        match self.scheme.expect("only a scheme starts standbys") {
            StandbyScheme::Active => standby.mirror(&journal, task.subtask(), &self.plan)?,
            StandbyScheme::Passive => {
                standby.append_to_log(journal)?;
                standby.copy_if_due(task, &self.plan, env);
            }
            StandbyScheme::UpstreamBackup => {
                // Each row is forgotten on its own, so each needs an entry of its own.
                standby.append_to_log(journal.into_iter().flat_map(log::split_into_rows))?;
                standby.trim_log(task, acknowledged(task, network), env.now());
            }
        }
        Ok(())
    }

    /// A task's state has changed by something other than its input, so no replay would lead to it.
    pub fn catch_up(&mut self, task: Subtask, state: &KeyedState) {
        if let Some(standby) = self.by_task.get_mut(&task) {
            standby.catch_up(state);
        }
    }
}

/// After a crash.
impl Standbys {
    /// Puts the secondary of a crashed task in its place. Its replay begins once the crash has been
    /// noticed.
    pub fn take_over(&mut self, id: TaskId, graph: &mut ExecutionGraph, env: &mut Environment) {
        let now = env.now();
        let task = graph.task(id);
        let network = graph.network();
        let standby = self
            .by_task
            .get_mut(&task.subtask())
            .expect("the task has a standby");

        let mut wait = self.plan.script.settings.get(&settings::DETECTION_TIME);
        if self.scheme == Some(StandbyScheme::UpstreamBackup) {
            standby.forget_acknowledged(acknowledged(task, network), now);
            // No replacement is running yet.
            wait += cost::DEPLOY;
        }
        if standby.logged_rows() > 0 {
            // The senders have to send their logs again.
            wait += task
                .inputs()
                .iter()
                .map(|&input| network[input].latency())
                .max()
                .unwrap_or_default();
        }

        let task = graph.task_mut(id);
        standby.begin_replay(task, now, now + wait);
        task.keep_busy(wait, Duration::ZERO, env);
        env.record(LoadEvent::FailedOver {
            task: task.subtask(),
            rows: standby.logged_rows(),
        });
    }

    /// Uses a task's turn for the next step of its replay, if it is replaying.
    pub fn replay_next(&mut self, task: &mut Task, env: &mut Environment) -> Result<TurnDecision> {
        match self.by_task.get_mut(&task.subtask()) {
            Some(standby) => standby.replay_next(task, &self.plan, env),
            None => Ok(TurnDecision::Proceed),
        }
    }

    /// The job goes back to a checkpoint, which these tasks' standbys are ahead of.
    pub fn on_tasks_stopped(&mut self, outage: &Outage) {
        self.by_task.retain(|task, _| !outage.includes(*task));
    }
}

/// Looking in.
impl Standbys {
    pub fn of(&self, task: Subtask) -> Option<&Standby> {
        self.by_task.get(&task)
    }

    pub fn is_replaying(&self, task: Subtask) -> bool {
        self.of(task)
            .is_some_and(|standby| standby.replay().is_some())
    }

    pub fn logged_rows(&self) -> u64 {
        self.by_task.values().map(Standby::logged_rows).sum()
    }
}

/// The moment before which every row that a task has written has been read.
fn acknowledged(task: &Task, network: &Network) -> Time {
    let oldest_unread = task.outputs().iter().filter_map(|&output| {
        network[output]
            .unread()
            .find(|(payload, _)| payload.rows() > 0)
    });
    oldest_unread
        .map(|(_, written)| written)
        .min()
        .unwrap_or(Time::NEVER)
}
