//! Replacing one task, and leaving the others running (Hwang and others, 2005).
//!
//! Each stateful task has a *secondary* state, and its senders keep a log of what that has not
//! seen. The secondary takes over by replaying the log. The three schemes differ only in how they
//! keep the log short:
//!
//! | Scheme | The secondary | The log loses a row when |
//! |---|---|---|
//! | Passive | is sent a copy now and then | a copy covers it |
//! | Active | handles every row too | at once |
//! | Upstream backup | is empty | no state depends on it, and what it gave has been read |

use super::journal::{Handled, Liveness};
use super::{LoadEvent, LoadPolicy, MigrationStrategy, PolicyObstacle};
use crate::base::error::Result;
use crate::base::units::Bytes;
use crate::base::{limits, settings};
use crate::flink::checkpoint::AbortReason;
use crate::flink::network::Changes;
use crate::flink::runtime::{
    ExecutionState, Job, JobEvent, PendingInput, StepOutput, Task, TaskId, TaskRole, cost,
};
use crate::flink::state::{KeyedState, size};
use crate::flink::time::EventTime;
use crate::protocol::Subtask;
use crate::sim::{Duration, Log, Time};

/// A longer log is looked through only when it has grown by a quarter.
const SHORT_LOG: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StandbyScheme {
    Passive,
    Active,
    UpstreamBackup,
}

#[derive(Clone, Default)]
pub struct Standby {
    pub secondary: KeyedState,
    pub(super) log: Log<Handled>,
    pub logged_rows: u64,
    next_look: usize,
    pub replay: Option<StandbyReplay>,
    /// What it has cost so far: the longest log, the bytes sent to the secondary, and the work on
    /// either side.
    pub most_logged_rows: u64,
    pub sent: Bytes,
    pub worked: Duration,
}

#[derive(Clone, Copy)]
pub struct StandbyReplay {
    pub crashed: Time,
    pub begins: Time,
    pub rows_done: u64,
    next: usize,
}

impl Standby {
    /// Gives the secondary this state, which leaves nothing to replay.
    pub(super) fn catch_up(&mut self, state: &KeyedState) {
        (self.secondary, self.log, self.logged_rows, self.next_look) =
            (state.clone(), Log::default(), 0, 0);
    }

    /// The rows in the log, newest first.
    pub fn logged(&self) -> impl Iterator<Item = &Changes> {
        self.log
            .iter()
            .rev()
            .filter_map(|entry| Some(entry.rows()?.1))
    }

    /// Marks the rows that no state depends on, and forgets those that were marked before
    /// `acknowledged`.
    fn trim(&mut self, liveness: Option<&Liveness<'_>>, acknowledged: Time, now: Time) {
        let mut kept = Log::default();
        for entry in self.log.iter() {
            let spent_at = entry
                .spent_at
                .or(liveness.filter(|it| it.is_spent(entry)).map(|_| now));
            // A clock that moves over no state does nothing.
            let is_idle = kept.len() == 0
                && matches!(entry.cause, PendingInput::Timers { .. })
                && entry.watermark.time != EventTime::END;
            if !is_idle && spent_at.is_none_or(|at| at >= acknowledged) {
                kept.push(Handled {
                    spent_at,
                    ..entry.clone()
                });
            }
        }
        (self.logged_rows, self.next_look) = (
            kept.iter().map(Handled::row_count).sum(),
            kept.len() + kept.len() / 4,
        );
        self.log = kept;
    }
}

impl Task {
    pub fn replay(&self) -> Option<StandbyReplay> {
        self.standby.as_ref()?.replay
    }
}

impl Job {
    /// A pro-active move has a replica ready, which is a passive standby in all but name.
    fn scheme(&self) -> Option<StandbyScheme> {
        let policies = &self.blueprint.policies;
        policies
            .scheme
            .or((policies.strategy == MigrationStrategy::ProActive)
                .then_some(StandbyScheme::Passive))
            .filter(|_| policies.is_plain)
    }

    pub(crate) fn start_standbys(&mut self) {
        let is_wanted = self.scheme().is_some();
        for task in self.deployment.tasks.iter_mut().filter(|task| {
            is_wanted && task.life == ExecutionState::Running && task.standby.is_none()
        }) {
            task.standby = task.state().map(|state| {
                Box::new(Standby {
                    secondary: state.clone(),
                    ..Standby::default()
                })
            });
        }
    }

    /// All that a task wrote before this moment has been read.
    fn acknowledged(&self, id: TaskId) -> Time {
        let outputs = self.deployment.tasks[id.0]
            .outputs
            .iter()
            .map(|channel| &self.deployment.channels[*channel]);
        outputs
            .filter_map(|channel| channel.unread().find(|(payload, _)| payload.rows() > 0))
            .map(|(_, written)| written)
            .min()
            .unwrap_or(Time::NEVER)
    }

    /// After each step of a task.
    pub(crate) fn keep_standby(&mut self, id: TaskId, handled: Vec<Handled>) -> Result<()> {
        let Some(scheme) = self.scheme() else {
            return Ok(());
        };
        let (now, acknowledged, blueprint) = (self.now(), self.acknowledged(id), &*self.blueprint);
        let Task {
            role: TaskRole::Keyed(operator, state),
            standby: Some(standby),
            subtask,
            unread,
            ..
        } = &mut self.deployment.tasks[id.0]
        else {
            return Ok(());
        };
        for entry in handled {
            if scheme == StandbyScheme::Active {
                let rows = entry
                    .rows()
                    .into_iter()
                    .flat_map(|(_, changes)| (0..changes.len()).map(|row| changes.rows.row(row)));
                standby.sent += rows.map(|row| size::of_row(&row)).sum();
                standby.worked += entry.redo(*subtask, &mut standby.secondary, blueprint)?;
                continue;
            }
            standby.logged_rows += entry.row_count();
            match entry.row_count() as u32 {
                rows @ 2.. if scheme == StandbyScheme::UpstreamBackup => {
                    (0..rows).for_each(|row| standby.log.push(entry.with_rows(&[row])))
                }
                _ => standby.log.push(entry),
            }
        }
        standby.most_logged_rows = standby.most_logged_rows.max(standby.logged_rows);
        limits::STANDBY_LOG.check(standby.log.len() as u64)?;
        match scheme {
            StandbyScheme::Passive
                if standby.logged_rows
                    >= blueprint.script.settings.get(&settings::COPY_ROWS).into() =>
            {
                let size: Bytes = state.export().values().map(|group| group.size()).sum();
                let (task, pause) = (
                    *subtask,
                    cost::CALL + blueprint.checkpoints.transfer_time(size),
                );
                standby.catch_up(state);
                (standby.sent, standby.worked) = (standby.sent + size, standby.worked + pause);
                let rest = self.deployment.tasks[id.0].busy_until - now;
                self.keep_busy(id, rest, pause);
                self.record(LoadEvent::Copied { task, size });
            }
            // Half-fired timers have to meet the same state in a replay.
            StandbyScheme::UpstreamBackup
                if matches!(unread.front(), Some(PendingInput::Timers { .. })) => {}
            // What a restore or a move gave it came by no row of the log.
            StandbyScheme::UpstreamBackup if !standby.secondary.is_empty() && state.is_empty() => {
                standby.catch_up(state)
            }
            StandbyScheme::UpstreamBackup
                if standby.secondary.is_empty()
                    && !(SHORT_LOG..standby.next_look).contains(&standby.log.len()) =>
            {
                standby.trim(Some(&Liveness::of(operator, state)), acknowledged, now)
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives a task work that starts in a while.
    pub(super) fn keep_busy(&mut self, id: TaskId, wait: Duration, work: Duration) {
        let (until, task) = (self.now() + wait + work, &mut self.deployment.tasks[id.0]);
        (task.busy_until, task.works_until, task.load.busy) = (until, until, task.load.busy + work);
        self.schedule(until, JobEvent::Wake(id));
    }

    /// False if the job has to go back to a checkpoint after all.
    pub(crate) fn fail_over_to_standby(&mut self, subtask: Subtask) -> bool {
        let Some(scheme) = self.blueprint.policies.scheme.and(self.scheme()) else {
            return false;
        };
        let Some(id) = self.deployment.id_of(subtask) else {
            return false;
        };
        let (now, acknowledged, is_moving) = (
            self.now(),
            self.acknowledged(id),
            self.migration.as_ref().is_some_and(|it| it.leg.is_some()),
        );
        let slowest = self.deployment.tasks[id.0]
            .inputs
            .iter()
            .map(|channel| self.deployment.channels[*channel].latency)
            .max();
        let Task {
            role: TaskRole::Keyed(_, state),
            standby: Some(standby),
            ..
        } = &mut self.deployment.tasks[id.0]
        else {
            self.decline(
                LoadPolicy::Standby,
                &self.blueprint.task_name(subtask),
                PolicyObstacle::Stateless,
            );
            return false;
        };
        if is_moving {
            self.decline(
                LoadPolicy::Standby,
                &self.blueprint.task_name(subtask),
                PolicyObstacle::MidMove,
            );
            return false;
        }
        if scheme == StandbyScheme::UpstreamBackup && standby.secondary.is_empty() {
            standby.trim(None, acknowledged, now);
        }
        // An empty replacement has first to be started, and a log to cross the channels.
        let starting = if scheme == StandbyScheme::UpstreamBackup {
            cost::DEPLOY
        } else {
            Duration::ZERO
        };
        let resending = slowest
            .filter(|_| standby.logged_rows > 0)
            .unwrap_or_default();
        let wait = self
            .blueprint
            .script
            .settings
            .get(&settings::DETECTION_TIME)
            + starting
            + resending;
        (*state, standby.replay) = (
            standby.secondary.clone(),
            Some(StandbyReplay {
                crashed: now,
                begins: now + wait,
                rows_done: 0,
                next: 0,
            }),
        );
        let rows = standby.logged_rows;
        self.keep_busy(id, wait, Duration::ZERO);
        self.record(LoadEvent::FailedOver {
            task: subtask,
            rows,
        });
        self.abort_all(AbortReason::TasksStopped);
        true
    }

    /// True if the task is replaying its log, and has taken a step of that.
    pub(crate) fn replay_next(&mut self, id: TaskId) -> Result<bool> {
        let now = self.now();
        let Task {
            role: TaskRole::Keyed(_, state),
            standby: Some(standby),
            subtask,
            drag,
            ..
        } = &mut self.deployment.tasks[id.0]
        else {
            return Ok(false);
        };
        let Standby {
            replay: Some(replay),
            log,
            ..
        } = &mut **standby
        else {
            return Ok(false);
        };
        let Some(entry) = log.since(replay.next).next() else {
            let event = LoadEvent::TookOver {
                task: *subtask,
                rows: replay.rows_done,
                took: now - replay.crashed,
            };
            standby.replay = None;
            self.record(event);
            self.finish_step(id, StepOutput::default(), Duration::ZERO);
            return Ok(true);
        };
        (replay.next, replay.rows_done) = (replay.next + 1, replay.rows_done + entry.row_count());
        let spent = drag.stretch(entry.redo(*subtask, state, &self.blueprint)?);
        self.keep_busy(id, Duration::ZERO, spent);
        Ok(true)
    }
}
