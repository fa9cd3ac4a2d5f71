//! Carries out the moves that a scenario asks for, one at a time, and leg by leg.
//!
//! After every event the migrator tries, in this order, to end the present leg, to begin the next
//! move, and to begin the next leg. Each of those does nothing until its time has come.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use super::handover::{Handover, HeldInput};
use super::leg::{Leg, Transport, shipping_time};
use super::obstacles;
use crate::base::error::Result;
use crate::base::settings::{self, MigrationStrategy};
use crate::base::units::counted;
use crate::flink::failover::{FailureCause, Outage};
use crate::flink::graph::{JobPlan, Placement};
use crate::flink::network::{Network, Payload, TaskId};
use crate::flink::runtime::{Environment, ExecutionGraph, Job, JobControl, Task};
use crate::flink::state::{KeyGroup, KeyedState};
use crate::labs::load::declines::Declines;
use crate::labs::load::event::{KeyGroupMove, LoadEvent, LoadPolicy, PolicyObstacle};
use crate::labs::load::policies::Policies;
use crate::labs::load::standby::Standbys;
use crate::protocol::Subtask;
use crate::sim::{Duration, Time};

/// The page offers to move at most this many key groups.
const GROUPS_OFFERED: u32 = 8;

#[derive(Clone)]
pub struct Migrator {
    plan: Rc<JobPlan>,
    policies: Policies,
    /// The moves that are due, and wait for the one before them.
    queue: VecDeque<KeyGroupMove>,
    migration: Option<Migration>,
    /// The tasks that take part in the present leg.
    handovers: BTreeMap<Subtask, Handover>,
}

/// A move that has begun.
#[derive(Clone)]
pub struct Migration {
    to: Subtask,
    left: Vec<KeyGroup>,
    leg: Option<Leg>,
    /// When the latest leg began, or else the move.
    since: Time,
}

impl Migration {
    pub fn to(&self) -> Subtask {
        self.to
    }

    /// The groups that no leg has taken yet.
    pub fn left(&self) -> &[KeyGroup] {
        &self.left
    }

    pub fn leg(&self) -> Option<&Leg> {
        self.leg.as_ref()
    }
}

/// Beginning a move.
impl Migrator {
    pub fn new(plan: Rc<JobPlan>, policies: Policies) -> Migrator {
        Migrator {
            plan,
            policies,
            queue: VecDeque::new(),
            migration: None,
            handovers: BTreeMap::new(),
        }
    }

    pub fn enqueue(&mut self, planned: KeyGroupMove) {
        self.queue.push_back(planned);
    }

    /// Begins the first move in the queue that is possible, unless the placement is changing
    /// already. If the strategy is to stop the job, returns the placement in which that has to
    /// restart.
    pub fn begin_next_move(&mut self, control: &mut JobControl<'_>) -> Option<Placement> {
        if self.migration.is_some() || control.job().failover().is_redeployment_planned() {
            return None;
        }
        while let Some(planned) = self.queue.pop_front() {
            let to = planned.to;
            let (graph, env) = control.graph_and_env();
            let left = match self.groups_to_move(&planned, graph) {
                Ok(groups) => groups,
                Err(why) => {
                    let subject = self.plan.task_name(to).into();
                    env.record(LoadEvent::Declined {
                        rule: LoadPolicy::Migration,
                        subject,
                        why,
                    });
                    continue;
                }
            };
            env.record(LoadEvent::MoveBegan {
                plan: planned,
                groups: left.len(),
            });
            self.migration = Some(Migration {
                to,
                left,
                leg: None,
                since: env.now(),
            });
            control.remember_placement();
            if self.policies.strategy == MigrationStrategy::StopAndRestart {
                return self.final_placement(control.job().execution_graph().placement());
            }
            break;
        }
        None
    }

    /// Those of a move's groups that are not with their new owner yet.
    fn groups_to_move(
        &self,
        planned: &KeyGroupMove,
        graph: &ExecutionGraph,
    ) -> Result<Vec<KeyGroup>, PolicyObstacle> {
        let to = planned.to;
        if let Some(why) = obstacles::find(to, &self.plan, &self.policies, graph) {
            return Err(why);
        }
        let owners = graph.placement().owners(to.vertex);
        let all = planned.groups.clone().map(KeyGroup);
        let elsewhere: Vec<KeyGroup> = all.filter(|group| owners.of(*group) != to.index).collect();
        if elsewhere.is_empty() {
            Err(PolicyObstacle::AlreadyOwned)
        } else {
            Ok(elsewhere)
        }
    }
}

/// One leg, from its start to its end.
impl Migrator {
    /// Switches the senders to the new owner of the next few groups, if the job is ready for that.
    pub fn begin_leg(&mut self, standbys: &Standbys, control: &mut JobControl<'_>) {
        let Some(migration) = &mut self.migration else {
            return;
        };
        if migration.leg.is_some() || !is_settled(control.job(), standbys) {
            return;
        }
        let (graph, env) = control.graph_and_env();
        let to = migration.to;
        if let Some(why) = obstacles::find(to, &self.plan, &self.policies, graph) {
            return self.give_up(why, env);
        }

        let strategy = self.policies.strategy;
        let mut count = migration.left.len();
        if strategy == MigrationStrategy::Fluid {
            count = count.min(self.plan.script.settings.get(&settings::GROUPS_PER_STEP) as usize);
        }
        let groups: Vec<KeyGroup> = migration.left.drain(..count).collect();
        let leg = migration
            .leg
            .insert(Leg::new(&groups, graph.placement().owners(to.vertex)));
        migration.since = env.now();
        graph.set_placement(Rc::new(graph.placement().with_groups_moved(
            &self.plan.graph,
            &groups,
            to,
        )));

        let waiting = if strategy == MigrationStrategy::PartialPause {
            HeldInput::All
        } else {
            HeldInput::MovedRows
        };
        let tasks: Vec<TaskId> = graph.subtasks(to.vertex).iter().map(Task::id).collect();
        for id in tasks {
            let subtask = graph.task(id).subtask();
            let is_old_owner = !leg.groups_leaving(subtask.index).is_empty();
            if subtask == to || is_old_owner || waiting == HeldInput::All {
                let incoming = if subtask == to {
                    groups.clone()
                } else {
                    Vec::new()
                };
                self.handovers.insert(
                    subtask,
                    Handover::begin(graph.task_mut(id), waiting, incoming),
                );
                send_markers_to(id, graph, env);
            }
        }
    }

    /// A task has read a buffer.
    pub fn hold_back(&mut self, task: &mut Task) {
        if let Some(handover) = self.handovers.get_mut(&task.subtask()) {
            handover.hold_back(task, &self.plan);
        }
    }

    /// A task has read a marker. At its last one, an old owner lets its groups go.
    pub fn on_marker(
        &mut self,
        task: &mut Task,
        input: usize,
        standbys: &mut Standbys,
        network: &Network,
        env: &mut Environment,
    ) -> Result<()> {
        let subtask = task.subtask();
        let Some(Migration { leg: Some(leg), .. }) = &mut self.migration else {
            return Ok(());
        };
        let Some(handover) = self.handovers.get_mut(&subtask) else {
            return Ok(());
        };
        handover.on_marker(task, input);
        let leaving = leg.groups_leaving(subtask.index);
        if !handover.is_aligned() || leaving.is_empty() {
            return Ok(());
        }

        let state = keyed_state_of(task);
        let mut states = state.remove_groups(&leaving);
        let mut transport = Transport::Link;
        if self.policies.strategy == MigrationStrategy::ProActive
            && let Some(standby) = standbys.of(subtask)
        {
            // Nothing of the old owner's crosses the link. The replica comes to the same state by
            // itself.
            let (rebuilt, replaying) = standby.rebuild_groups(&leaving, subtask, &self.plan)?;
            states = rebuilt;
            transport = Transport::Replay(replaying);
        }
        standbys.catch_up(subtask, state);
        leg.ship(task, states, transport, &self.plan, env);
        leg.fence_outputs(task, network);

        if !handover.pauses() {
            self.handovers.remove(&subtask);
            task.set_hold(None);
        }
        Ok(())
    }

    /// Gives the new owner its state, if all of that has come. Returns the tasks that may then go
    /// on.
    pub fn end_leg(
        &mut self,
        standbys: &mut Standbys,
        control: &mut JobControl<'_>,
    ) -> Option<Vec<TaskId>> {
        let (graph, env) = control.graph_and_env();
        let migration = self.migration.as_mut()?;
        migration
            .leg
            .as_mut()?
            .advance_fence(&self.plan.graph, graph);
        let are_aligned = self.handovers.values().all(Handover::is_aligned);
        let leg = migration
            .leg
            .take_if(|leg| are_aligned && leg.is_delivered(env.now()))?;

        let to = migration.to;
        let groups = leg.group_count();
        // Without a handover, the new owner has crashed, and will get the groups from a checkpoint.
        if self.handovers.contains_key(&to) {
            let state = keyed_state_of(graph.task_mut(id_of(to, graph)));
            leg.unpack_into(state);
            standbys.catch_up(to, state);
        }

        let mut held_rows = 0;
        let mut freed = Vec::new();
        for (subtask, handover) in std::mem::take(&mut self.handovers) {
            let id = id_of(subtask, graph);
            if handover.pauses() {
                held_rows += graph.rows_bound_for(graph.task(id));
            }
            held_rows += handover.held_rows();
            handover.end(graph.task_mut(id));
            freed.push(id);
        }

        let left = migration.left.len();
        env.record(LoadEvent::Moved {
            to,
            groups,
            left,
            pause: env.now() - migration.since,
            held_rows,
            by_crash: false,
        });
        if left == 0 {
            self.migration = None;
        }
        Some(freed)
    }
}

/// Restarts, and giving up.
impl Migrator {
    /// What the placement will be once the move that has begun is over.
    pub fn final_placement(&self, present: &Placement) -> Option<Placement> {
        let Migration { to, left, .. } = self.migration.as_ref()?;
        Some(present.with_groups_moved(&self.plan.graph, left, *to))
    }

    /// What a move that stops the job adds to its restart.
    pub fn time_to_ship_all(&self, graph: &ExecutionGraph) -> Duration {
        let Some(Migration { to, left, .. }) = &self.migration else {
            return Duration::ZERO;
        };
        let owners = graph
            .subtasks(to.vertex)
            .iter()
            .filter_map(Task::keyed_state);
        let mut states: BTreeMap<_, _> = owners.flat_map(KeyedState::export).collect();
        let mut total = Duration::ZERO;
        for group in left {
            total += shipping_time(&states.remove(group).unwrap_or_default(), &self.plan);
        }
        total
    }

    pub fn on_tasks_stopped(&mut self, outage: &Outage) {
        self.handovers.retain(|task, _| !outage.includes(*task));
    }

    /// A restart of the moved operator goes straight to the final placement, and so completes the
    /// move. The restart of another region leaves the move alone.
    pub fn is_completed_by(&self, outage: &Outage) -> bool {
        self.migration
            .as_ref()
            .is_some_and(|migration| outage.includes(migration.to))
    }

    pub fn on_tasks_restored(&mut self, outage: &Outage, env: &mut Environment) {
        if !self.is_completed_by(outage) {
            return;
        }
        let Migration {
            to,
            left,
            leg,
            since,
        } = self.migration.take().expect("a move has begun");
        env.record(LoadEvent::Moved {
            to,
            groups: left.len() + leg.as_ref().map_or(0, Leg::group_count),
            left: 0,
            pause: env.now() - since,
            held_rows: 0,
            by_crash: outage.cause != FailureCause::Rescale,
        });
    }

    /// Abandons the move that has begun, if one has.
    pub fn give_up(&mut self, why: PolicyObstacle, env: &mut Environment) {
        if let Some(Migration { to, left, .. }) = self.migration.take() {
            let groups = counted(left.len() as u64, "key group");
            let subject = format!("{}, with {groups} still to go,", self.plan.task_name(to));
            env.record(LoadEvent::Declined {
                rule: LoadPolicy::Migration,
                subject: subject.into(),
                why,
            });
        }
    }

    /// The run is over.
    pub fn give_up_all(&mut self, declines: &mut Declines, env: &mut Environment) {
        self.give_up(PolicyObstacle::RunOver, env);
        for planned in self.queue.drain(..) {
            declines.say(
                LoadPolicy::Migration,
                &self.plan.task_name(planned.to),
                PolicyObstacle::RunOver,
                env,
            );
        }
    }
}

/// Looking in.
impl Migrator {
    pub fn has_work(&self) -> bool {
        self.migration.is_some() || !self.queue.is_empty()
    }

    pub fn is_in_leg(&self) -> bool {
        self.migration
            .as_ref()
            .is_some_and(|migration| migration.leg.is_some())
    }

    pub fn migration(&self) -> Option<&Migration> {
        self.migration.as_ref()
    }

    pub fn handover(&self, task: Subtask) -> Option<&Handover> {
        self.handovers.get(&task)
    }

    /// The first and the last of a few key groups that could move to a task. They are from the
    /// first half of the longest run that another subtask owns.
    pub fn groups_to_offer(&self, to: Subtask, graph: &ExecutionGraph) -> Option<(u32, u32)> {
        if obstacles::find(to, &self.plan, &self.policies, graph).is_some() {
            return None;
        }
        let runs = graph.placement().owners(to.vertex).runs().into_iter();
        let of_others = runs
            .filter(|(_, owner)| *owner != to.index)
            .map(|(run, _)| run);
        let (first, last) = of_others
            .max_by_key(|run| run.end() - run.start())?
            .into_inner();
        Some((first, first.midpoint(last).min(first + GROUPS_OFFERED - 1)))
    }
}

/// Whether no checkpoint, recovery or redeployment is going on, which a leg must not overlap.
fn is_settled(job: &Job, standbys: &Standbys) -> bool {
    let is_unsettled = |task: &Task| {
        task.is_recovering()
            || standbys.is_replaying(task.subtask())
            || task.checkpointer().handler().alignment().is_some()
    };
    !job.failover().is_redeployment_planned()
        && !job.checkpoints().coordinator().has_pending()
        && job.leadership().failover().is_none()
        && !job.execution_graph().tasks().iter().any(is_unsettled)
}

/// Puts a marker in each channel to a task, behind all the rows that were routed by the old owners.
fn send_markers_to(task: TaskId, graph: &mut ExecutionGraph, env: &mut Environment) {
    let now = env.now();
    for channel in graph.task(task).inputs().to_vec() {
        let network = graph.network_mut();
        network.write(channel, Payload::Marker, now);
        env.wake_for(network.flush(channel, now));
    }
}

fn id_of(subtask: Subtask, graph: &ExecutionGraph) -> TaskId {
    graph
        .find(subtask)
        .expect("a handover ends with its task")
        .id()
}

fn keyed_state_of(task: &mut Task) -> &mut KeyedState {
    task.keyed_state_mut()
        .expect("only a stateful task takes part in a move")
}
