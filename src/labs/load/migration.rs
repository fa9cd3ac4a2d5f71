//! Moving key groups between the subtasks of a running operator.
//!
//! | Strategy | What waits | For |
//! |---|---|---|
//! | Stop and restart | The whole job | A savepoint, a deployment, and all groups to cross the link |
//! | Partial pause | The operator | All groups to cross the link |
//! | Pro-active | The rows of the groups | A replica, which is there already, to replay what it has missed |
//! | Fluid | The rows of a few groups at a time | Just those to cross the link |
//!
//! The last three go in *legs*, each a [`Handover`]. A leg and a checkpoint never overlap, so a
//! snapshot has each group once. A crash needs no protocol of its own: the job comes back from a
//! checkpoint, under the new owners.

use std::ops::RangeInclusive;
use std::rc::Rc;

use super::{Handover, LoadEvent, LoadPolicy, PolicyObstacle};
use crate::base::error::Result;
use crate::base::settings;
pub use crate::base::settings::MigrationStrategy;
use crate::base::small_map::SmallMap;
use crate::base::units::counted;
use crate::flink::checkpoint::CheckpointTrigger;
use crate::flink::failover::{FailureCause, Outage};
use crate::flink::graph::{Exchange, Head, JobPlan, Placement};
use crate::flink::network::Payload;
use crate::flink::runtime::{ExecutionState, Job, JobEvent, Task, TaskId, TaskRole, cost};
use crate::flink::state::{KeyGroup, KeyGroupState, KeyedState, Ownership};
use crate::protocol::Subtask;
use crate::sim::{Duration, Rank, Time};

#[derive(Clone, Debug)]
pub struct KeyGroupMove {
    pub to: Subtask,
    pub groups: RangeInclusive<u32>,
}

#[derive(Clone)]
pub struct Migration {
    pub to: Subtask,
    /// Those that no leg has taken yet.
    pub left: Vec<KeyGroup>,
    pub leg: Option<Leg>,
    /// When the latest leg began, or else the move.
    pub since: Time,
}

#[derive(Clone)]
pub struct Leg {
    /// Each with its old owner.
    pub groups: Vec<(KeyGroup, u32)>,
    pub parcels: Vec<Parcel>,
    /// Channels, each with the rows that have to be read from it before the new owner may give any,
    /// lest a key's results overtake each other.
    fence: Vec<(usize, u64)>,
}

/// A group's state and timers, on their way.
#[derive(Clone)]
pub struct Parcel {
    pub group: KeyGroup,
    pub from: u32,
    pub leaves: Time,
    pub arrives: Time,
    state: KeyGroupState,
}

impl Parcel {
    /// From 0 to 1.
    pub fn progress(&self, now: Time) -> f64 {
        (now - self.leaves)
            .ratio(self.arrives - self.leaves)
            .min(1.0)
    }
}

impl Job {
    /// After each tick.
    pub(crate) fn drive_moves(&mut self) -> Result<()> {
        if self.planned.is_some() && !self.coordinator.is_under_way(CheckpointTrigger::Reshape) {
            self.planned = None;
            self.give_up_move(PolicyObstacle::NoSavepoint);
        }
        if self.end_leg() {
            // One that has waited for this leg goes before the next.
            self.start_checkpoint()?;
        }
        while self.migration.is_none()
            && self.planned.is_none()
            && let Some(plan) = self.moves.pop_front()
        {
            self.begin_move(plan);
        }
        self.begin_leg();
        Ok(())
    }

    fn obstacle(&self, to: Subtask) -> Option<PolicyObstacle> {
        let (graph, is_live) = (
            &self.blueprint.graph,
            self.blueprint.policies.strategy != MigrationStrategy::StopAndRestart,
        );
        let tied = graph.tied_to(to.vertex);
        let is_entangled = |vertex: &_| {
            let is_committing = matches!(&graph.vertex(*vertex).head, Head::Sink(sink) if sink.is_transactional && is_live);
            is_committing
                || graph.edges.iter().any(|edge| {
                    edge.to == *vertex
                        && edge.has_updates
                        && edge.exchange == Exchange::Forward
                        && !graph.is_tie(edge)
                })
                || (*vertex != to.vertex && !graph.edges_to(*vertex).any(|edge| graph.is_tie(edge)))
        };
        let has_keys = graph
            .operator(to.vertex)
            .is_some_and(|operator| operator.layout().has_keys());
        Some(match () {
            () if !has_keys || !matches!(self.blueprint.ownership, Ownership::KeyGroups(_)) => {
                PolicyObstacle::NoKeyGroups
            }
            () if to.index >= self.deployment.layout.width(to.vertex) => {
                PolicyObstacle::NoSuchSubtask
            }
            () if is_live && !self.blueprint.policies.is_plain => PolicyObstacle::NotPlain,
            () if tied.iter().any(is_entangled) => PolicyObstacle::Entangled,
            () if self
                .deployment
                .tasks_of(to.vertex)
                .any(|(_, task)| task.is_drained) =>
            {
                PolicyObstacle::InputEnded
            }
            () => return None,
        })
    }

    /// The first and last of a few key groups that could move to a task, from the longest run of
    /// another's.
    pub fn groups_to_offer(&self, to: Subtask) -> Option<(u32, u32)> {
        let others = self
            .deployment
            .layout
            .owners(to.vertex)
            .runs()
            .into_iter()
            .filter(|(_, owner)| *owner != to.index);
        let (first, last) = others
            .map(|(run, _)| run.into_inner())
            .max_by_key(|(first, last)| last - first)?;
        self.obstacle(to)
            .is_none()
            .then_some((first, first.midpoint(last).min(first + 7)))
    }

    fn begin_move(&mut self, plan: KeyGroupMove) {
        let (to, layout) = (plan.to, self.deployment.layout.clone());
        let is_elsewhere = |group: &KeyGroup| layout.owners(to.vertex).of(*group) != to.index;
        let left: Vec<KeyGroup> = plan
            .groups
            .clone()
            .map(KeyGroup)
            .filter(is_elsewhere)
            .collect();
        if let Some(why) = self
            .obstacle(to)
            .or(left.is_empty().then_some(PolicyObstacle::AlreadyOwned))
        {
            return self.record(LoadEvent::Declined {
                rule: LoadPolicy::Migration,
                subject: self.blueprint.task_name(to).into(),
                why,
            });
        }
        self.record(LoadEvent::MoveBegan {
            plan,
            groups: left.len(),
        });
        if self.blueprint.policies.strategy == MigrationStrategy::StopAndRestart {
            self.plan(layout.giving(&self.blueprint.graph, &left, to));
        }
        (self.former, self.migration) = (
            Some(layout),
            Some(Migration {
                to,
                left,
                leg: None,
                since: self.now(),
            }),
        );
    }

    pub(crate) fn give_up_move(&mut self, why: PolicyObstacle) {
        if let Some(Migration { to, left, .. }) = self.migration.take() {
            let subject = format!(
                "{}, with {} still to go,",
                self.blueprint.task_name(to),
                counted(left.len() as u64, "key group")
            );
            self.record(LoadEvent::Declined {
                rule: LoadPolicy::Migration,
                subject: subject.into(),
                why,
            });
        }
    }

    pub(crate) fn give_up_moves(&mut self) {
        self.give_up_move(PolicyObstacle::RunOver);
        for KeyGroupMove { to, .. } in std::mem::take(&mut self.moves) {
            self.decline(
                LoadPolicy::Migration,
                &self.blueprint.task_name(to),
                PolicyObstacle::RunOver,
            );
        }
    }

    fn begin_leg(&mut self) {
        let Some(&Migration { to, leg: None, .. }) =
            self.migration.as_ref().filter(|_| self.planned.is_none())
        else {
            return;
        };
        let is_unsettled = |task: &Task| task.is_recovering() || task.gate.round().is_some();
        if self.coordinator.pending().next().is_some()
            || self.takeover.is_some()
            || self.deployment.tasks.iter().any(is_unsettled)
        {
            return;
        }
        if let Some(why) = self.obstacle(to) {
            return self.give_up_move(why);
        }
        let (now, blueprint, Some(migration)) =
            (self.now(), self.blueprint.clone(), &mut self.migration)
        else {
            return;
        };
        let (strategy, step) = (
            blueprint.policies.strategy,
            blueprint.script.settings.get(&settings::GROUPS_PER_STEP) as usize,
        );
        let taken: Vec<KeyGroup> = migration
            .left
            .drain(
                ..if strategy == MigrationStrategy::Fluid {
                    step.min(migration.left.len())
                } else {
                    migration.left.len()
                },
            )
            .collect();
        let groups: Vec<(KeyGroup, u32)> = taken
            .iter()
            .map(|group| (*group, self.deployment.layout.owners(to.vertex).of(*group)))
            .collect();
        let pauses = strategy == MigrationStrategy::PartialPause;
        let takes_part = |task: &Task| {
            pauses
                || task.subtask == to
                || groups.iter().any(|(_, from)| *from == task.subtask.index)
        };
        let tasks: Vec<TaskId> = self
            .deployment
            .tasks_of(to.vertex)
            .filter(|(_, task)| takes_part(task))
            .map(|(id, _)| id)
            .collect();
        (migration.since, migration.leg) = (
            now,
            Some(Leg {
                groups,
                parcels: Vec::new(),
                fence: Vec::new(),
            }),
        );
        self.deployment.layout =
            Rc::new(self.deployment.layout.giving(&blueprint.graph, &taken, to));
        for TaskId(id) in tasks {
            let task = &mut self.deployment.tasks[id];
            let incoming = if task.subtask == to {
                taken.clone()
            } else {
                Vec::new()
            };
            task.handover = Some(Handover {
                awaits: vec![true; task.inputs.len()],
                pauses,
                incoming,
                held: Default::default(),
            });
            for channel in task.inputs.clone() {
                self.deployment.channels[channel].write(Payload::Switch, now);
                self.flush(channel, now);
            }
        }
    }

    /// A task has read a marker. At its last, an old owner lets its groups go.
    pub(crate) fn on_switch(&mut self, id: TaskId, input: usize) -> Result<()> {
        let (now, blueprint, deployment) =
            (self.scheduler.now(), &*self.blueprint, &mut self.deployment);
        let Task {
            role: TaskRole::Keyed(operator, state),
            handover: Some(handover),
            standby,
            subtask,
            outputs,
            ..
        } = &mut deployment.tasks[id.0]
        else {
            return Ok(());
        };
        let Some(leg) = self
            .migration
            .as_mut()
            .and_then(|migration| migration.leg.as_mut())
        else {
            return Ok(());
        };
        handover.awaits[input] = false;
        let own: Vec<KeyGroup> = leg
            .groups
            .iter()
            .filter(|(_, from)| *from == subtask.index)
            .map(|(group, _)| *group)
            .collect();
        if !handover.is_aligned() || own.is_empty() {
            return Ok(());
        }
        let (mut states, mut replaying) = (state.remove_groups(&own), None);
        if let Some(standby) = standby
            .as_ref()
            .filter(|_| blueprint.policies.strategy == MigrationStrategy::ProActive)
        {
            // Nothing of the old owner's crosses the link. The replica comes to the same state by
            // itself.
            let (mut replica, mut spent) = (KeyedState::new(None), cost::CALL);
            let is_needed =
                |group: &KeyGroup| own.contains(group) || *group == KeyGroup::BROADCAST_STATE;
            standby
                .secondary
                .export()
                .into_iter()
                .filter(|(group, _)| is_needed(group))
                .for_each(|(group, state)| replica.import(group, state));
            for entry in standby.log.iter() {
                let group = |row: u32| {
                    entry.rows().map(|(port, it)| {
                        operator
                            .layout()
                            .key(
                                port,
                                &it.rows,
                                row as usize,
                                blueprint.grouping(subtask.vertex),
                            )
                            .group()
                    })
                };
                let rows: Vec<u32> = (0..entry.row_count() as u32)
                    .filter(|row| group(*row).is_some_and(|it| is_needed(&it)))
                    .collect();
                if !rows.is_empty() || entry.rows().is_none() {
                    spent += entry
                        .with_rows(&rows)
                        .redo(*subtask, &mut replica, blueprint)?;
                }
            }
            (states, replaying) = (replica.remove_groups(&own), Some(spent));
        }
        standby
            .iter_mut()
            .for_each(|standby| standby.catch_up(state));
        for (group, state) in own.into_iter().zip(states) {
            let link_is_free = leg.parcels.last().map_or(now, |last| last.arrives.max(now));
            let (leaves, arrives) = replaying.map_or(
                (link_is_free, link_is_free + blueprint.shipping_time(&state)),
                |spent| (now, now + spent),
            );
            leg.parcels.push(Parcel {
                group,
                from: subtask.index,
                leaves,
                arrives,
                state,
            });
            self.scheduler
                .schedule(arrives, Rank::FIRST, JobEvent::Wake(id));
        }
        leg.fence.extend(
            outputs
                .iter()
                .map(|channel| (*channel, deployment.channels[*channel].rows_written)),
        );
        deployment.tasks[id.0]
            .handover
            .take_if(|handover| !handover.pauses);
        Ok(())
    }

    /// Gives the new owner its state, if all of that has come. True if so.
    fn end_leg(&mut self) -> bool {
        let (now, graph, deployment) = (
            self.scheduler.now(),
            &self.blueprint.graph,
            &mut self.deployment,
        );
        let Some(Migration {
            to,
            left,
            leg: Some(leg),
            since,
        }) = &mut self.migration
        else {
            return false;
        };
        // Behind a tie, rows are still on a way of their own, so the fence moves on with them.
        let is_cleared = |&(channel, rows): &(usize, u64)| {
            let channel = &deployment.channels[channel];
            channel.rows_read >= rows
                && deployment.tasks[channel.to.0]
                    .unread_rows()
                    .next()
                    .is_none()
        };
        while let Some(at) = leg.fence.iter().position(is_cleared) {
            let channel = &deployment.channels[leg.fence.remove(at).0];
            let onward = deployment.tasks[channel.to.0]
                .outputs
                .iter()
                .filter(|_| graph.is_tie(graph.edge(channel.edge)));
            leg.fence
                .extend(onward.map(|next| (*next, deployment.channels[*next].rows_written)));
        }
        let have_arrived = leg.parcels.len() == leg.groups.len()
            && leg.parcels.iter().all(|parcel| parcel.arrives <= now);
        if !have_arrived
            || !leg.fence.is_empty()
            || deployment
                .tasks
                .iter()
                .flat_map(|task| &task.handover)
                .any(|it| !it.is_aligned())
        {
            return false;
        }
        let (to, groups, left, since, parcels) = (
            *to,
            leg.groups.len(),
            left.len(),
            *since,
            std::mem::take(&mut leg.parcels),
        );
        let (mut held_rows, mut freed) = (0, Vec::new());
        for (id, task) in (0..).map(TaskId).zip(&mut deployment.tasks) {
            let (Some(handover), TaskRole::Keyed(_, state)) =
                (task.handover.take(), &mut task.role)
            else {
                continue;
            };
            if task.subtask == to {
                parcels
                    .iter()
                    .for_each(|parcel| state.import(parcel.group, parcel.state.clone()));
                task.standby
                    .iter_mut()
                    .for_each(|standby| standby.catch_up(state));
            }
            held_rows += handover.held_rows()
                + task
                    .inputs
                    .iter()
                    .filter(|_| handover.pauses)
                    .map(|it| {
                        deployment.channels[*it]
                            .unread()
                            .map(|(payload, _)| payload.rows() as u64)
                            .sum::<u64>()
                    })
                    .sum::<u64>();
            task.unread.extend(handover.held);
            freed.push(id);
        }
        self.migration = self
            .migration
            .take()
            .filter(|_| left > 0)
            .map(|migration| Migration {
                leg: None,
                ..migration
            });
        self.record(LoadEvent::Moved {
            to,
            groups,
            left,
            pause: now - since,
            held_rows,
            by_crash: false,
        });
        for id in freed {
            self.schedule(now, JobEvent::Wake(id));
            if self.deployment.tasks[id.0].life == ExecutionState::Running {
                self.drain_if_spent(id);
            }
        }
        true
    }

    pub(crate) fn layout_once_moved(&self) -> Rc<Placement> {
        let moved = |Migration { to, left, .. }: &Migration| {
            Rc::new(
                self.deployment
                    .layout
                    .giving(&self.blueprint.graph, left, *to),
            )
        };
        self.migration
            .as_ref()
            .map_or_else(|| self.deployment.layout.clone(), moved)
    }

    /// What a move that stops the job adds to its restart.
    pub(crate) fn time_to_ship_all(&self) -> Duration {
        let Some(Migration { to, left, .. }) = &self.migration else {
            return Duration::ZERO;
        };
        let mut states = SmallMap::default();
        states.extend(
            self.deployment
                .tasks_of(to.vertex)
                .filter_map(|(_, task)| task.state())
                .flat_map(KeyedState::export),
        );
        left.iter()
            .map(|group| {
                self.blueprint
                    .shipping_time(&states.remove(group).unwrap_or_default())
            })
            .fold(Duration::ZERO, |sum, next| sum + next)
    }

    pub(crate) fn end_move_by_restart(&mut self, outage: &Outage) {
        let Some(Migration {
            to,
            left,
            leg,
            since,
        }) = self.migration.take()
        else {
            return;
        };
        let (groups, by_crash) = (
            left.len() + leg.map_or(0, |leg| leg.groups.len()),
            outage.cause != FailureCause::Rescale,
        );
        self.record(LoadEvent::Moved {
            to,
            groups,
            left: 0,
            pause: self.now() - since,
            held_rows: 0,
            by_crash,
        });
    }
}

impl JobPlan {
    fn shipping_time(&self, state: &KeyGroupState) -> Duration {
        self.script.settings.get(&settings::GROUP_TIME)
            + self.checkpoints.transfer_time(state.size())
    }
}

#[cfg(test)]
mod tests {
    use crate::base::settings::MIGRATION;
    use crate::run::{Run, World};
    use crate::scenario::lessons;

    #[test]
    fn no_group_ever_has_state_in_two_subtasks() {
        for strategy in ["stop-and-restart", "partial-pause", "pro-active", "fluid"] {
            let mut scenario = lessons::find("state-migration").unwrap();
            scenario
                .settings
                .insert(MIGRATION.key.into(), strategy.into());
            let (mut run, mut holders) = (Run::start(&scenario).unwrap(), Vec::new());
            while !run.is_over() {
                run.step();
                let World::Stream(job) = &run.world else {
                    unreachable!()
                };
                let states = job
                    .deployment
                    .tasks
                    .iter()
                    .filter_map(|task| Some((task.subtask.index, task.state()?)));
                holders = states
                    .flat_map(|(index, state)| {
                        state
                            .export()
                            .into_iter()
                            .map(move |(group, _)| (group.0, index))
                    })
                    .collect();
                holders.sort();
                assert!(
                    holders.is_sorted_by(|a, b| a.0 < b.0),
                    "{strategy} at {}",
                    run.now()
                );
            }
            assert!(
                holders
                    .iter()
                    .all(|(group, index)| *index == u32::from(*group >= 8)),
                "{strategy}"
            );
        }
    }
}
