//! One task's standby: a secondary state, and the log that leads from it to the task's own.
//!
//! Replaying the log on the secondary always gives the task's present state, in all that the
//! operator can still act on. Each scheme shortens the log in its own way, and has to keep that
//! true.

use super::liveness::Liveness;
use super::log::{self, InputLog};
use crate::base::error::Result;
use crate::base::units::Bytes;
use crate::base::{limits, settings};
use crate::flink::extension::TurnDecision;
use crate::flink::graph::JobPlan;
use crate::flink::network::Changes;
use crate::flink::runtime::task::replay;
use crate::flink::runtime::{Environment, JournalEntry, Task, cost};
use crate::flink::state::{KeyGroup, KeyGroupState, KeyedState, size};
use crate::labs::load::event::LoadEvent;
use crate::labs::load::row_key::key_groups_of;
use crate::protocol::Subtask;
use crate::sim::{Duration, Time};

const IS_STATEFUL: &str = "only a stateful task has a standby";

#[derive(Clone)]
pub struct Standby {
    secondary: KeyedState,
    log: InputLog,
    replay: Option<StandbyReplay>,
    most_logged_rows: u64,
    sent: Bytes,
    worked: Duration,
}

/// How far a secondary has got in taking over.
#[derive(Clone, Copy)]
pub struct StandbyReplay {
    pub crashed: Time,
    pub begins: Time,
    pub rows_done: u64,
    /// The position of the next entry in the log.
    next_entry: usize,
}

/// Keeping up with the task.
impl Standby {
    pub(super) fn new(state: &KeyedState) -> Standby {
        Standby {
            secondary: state.clone(),
            log: InputLog::default(),
            replay: None,
            most_logged_rows: 0,
            sent: Bytes(0),
            worked: Duration::ZERO,
        }
    }

    /// Gives the secondary this state, which leaves nothing to replay.
    pub(super) fn catch_up(&mut self, state: &KeyedState) {
        self.secondary = state.clone();
        self.log = InputLog::default();
    }

    /// An active standby is sent every row, and does all the work a second time.
    pub(super) fn mirror(
        &mut self,
        journal: &[JournalEntry],
        task: Subtask,
        plan: &JobPlan,
    ) -> Result<()> {
        for entry in journal {
            if let Some((_, changes)) = log::rows_of(entry) {
                self.sent += (0..changes.len())
                    .map(|row| size::of_row(&changes.rows.row(row)))
                    .sum();
            }
            self.worked += replay(entry, task, &mut self.secondary, plan)?;
        }
        Ok(())
    }

    pub(super) fn append_to_log(
        &mut self,
        entries: impl IntoIterator<Item = JournalEntry>,
    ) -> Result<()> {
        for entry in entries {
            self.log.push(entry);
        }
        self.most_logged_rows = self.most_logged_rows.max(self.log.rows());
        limits::STANDBY_LOG.check(self.log.len() as u64)
    }

    /// A passive standby is sent the whole state once the log is long enough. The task stands still
    /// for that, after the step that it is taking.
    pub(super) fn copy_if_due(&mut self, task: &mut Task, plan: &JobPlan, env: &mut Environment) {
        if self.log.rows() < plan.script.settings.get(&settings::COPY_ROWS).into() {
            return;
        }
        let state = task.keyed_state().expect(IS_STATEFUL);
        let size: Bytes = state.export().values().map(KeyGroupState::size).sum();
        let pause = cost::CALL + plan.checkpoints.transfer_time(size);
        self.catch_up(state);
        self.sent += size;
        self.worked += pause;

        let rest_of_step = task.work_clock().busy_until() - env.now();
        task.keep_busy(rest_of_step, pause, env);
        env.record(LoadEvent::Copied {
            task: task.subtask(),
            size,
        });
    }

    /// Upstream backup forgets the rows that no longer matter. All that the task wrote before
    /// `acknowledged` has been read.
    pub(super) fn trim_log(&mut self, task: &Task, acknowledged: Time, now: Time) {
        // Timers that are half fired have to meet the same state in a replay.
        if task.mailbox().is_firing_timers() {
            return;
        }
        let state = task.keyed_state().expect(IS_STATEFUL);
        if !self.secondary.is_empty() {
            // A restore or a move has given the task state that came by no row of the log. So every
            // row since is needed, until that state is gone.
            if state.is_empty() {
                self.catch_up(state);
            }
        } else if self.log.is_worth_trimming() {
            let liveness = Liveness::of(task.head().keyed_operator().expect(IS_STATEFUL), state);
            self.log
                .trim(|entry| liveness.is_spent(entry), acknowledged, now);
        }
    }

    /// The same at a crash, when the state is lost and no further row can be found to be spent.
    pub(super) fn forget_acknowledged(&mut self, acknowledged: Time, now: Time) {
        if self.secondary.is_empty() {
            self.log.trim(|_| false, acknowledged, now);
        }
    }
}

/// Replaying the log.
impl Standby {
    pub(super) fn begin_replay(&mut self, task: &mut Task, crashed: Time, begins: Time) {
        *task.keyed_state_mut().expect(IS_STATEFUL) = self.secondary.clone();
        self.replay = Some(StandbyReplay {
            crashed,
            begins,
            rows_done: 0,
            next_entry: 0,
        });
    }

    /// Replays one entry in each turn. After the last, the task sends what waits in its outputs.
    pub(super) fn replay_next(
        &mut self,
        task: &mut Task,
        plan: &JobPlan,
        env: &mut Environment,
    ) -> Result<TurnDecision> {
        let Some(progress) = &mut self.replay else {
            return Ok(TurnDecision::Proceed);
        };
        let subtask = task.subtask();
        let Some(entry) = self.log.get(progress.next_entry) else {
            env.record(LoadEvent::TookOver {
                task: subtask,
                rows: progress.rows_done,
                took: env.now() - progress.crashed,
            });
            self.replay = None;
            return Ok(TurnDecision::FlushOnly);
        };
        progress.next_entry += 1;
        progress.rows_done += log::row_count(entry);
        let work = replay(
            entry,
            subtask,
            task.keyed_state_mut().expect(IS_STATEFUL),
            plan,
        )?;
        task.keep_busy(
            Duration::ZERO,
            task.work_clock().slowdown().stretch(work),
            env,
        );
        Ok(TurnDecision::Skip)
    }

    /// Brings a replica of just some key groups up to date, as a pro-active move does. Returns
    /// their states, and the time that this takes.
    pub(in crate::labs::load) fn rebuild_groups(
        &self,
        groups: &[KeyGroup],
        task: Subtask,
        plan: &JobPlan,
    ) -> Result<(Vec<KeyGroupState>, Duration)> {
        let is_needed =
            |group: KeyGroup| groups.contains(&group) || group == KeyGroup::BROADCAST_STATE;
        let mut replica = KeyedState::new(None);
        for (group, state) in self.secondary.export() {
            if is_needed(group) {
                replica.import(group, state);
            }
        }

        let mut spent = cost::CALL;
        for entry in self.log.entries() {
            let Some((port, changes)) = log::rows_of(entry) else {
                spent += replay(entry, task, &mut replica, plan)?;
                continue;
            };
            let rows = (0..).zip(key_groups_of(changes, port, task.vertex, plan));
            let needed: Vec<u32> = rows
                .filter(|(_, group)| is_needed(*group))
                .map(|(row, _)| row)
                .collect();
            if !needed.is_empty() {
                spent += replay(&log::with_rows(entry, &needed), task, &mut replica, plan)?;
            }
        }
        Ok((replica.remove_groups(groups), spent))
    }
}

/// Looking in.
impl Standby {
    pub fn secondary(&self) -> &KeyedState {
        &self.secondary
    }

    /// Set from a crash until the standby has taken over.
    pub fn replay(&self) -> Option<StandbyReplay> {
        self.replay
    }

    /// The rows in the log, newest first.
    pub fn logged(&self) -> impl Iterator<Item = &Changes> {
        self.log
            .entries()
            .rev()
            .filter_map(log::rows_of)
            .map(|(_, changes)| changes)
    }

    pub fn logged_rows(&self) -> u64 {
        self.log.rows()
    }

    /// The longest that the log has been.
    pub fn most_logged_rows(&self) -> u64 {
        self.most_logged_rows
    }

    /// What the secondary has been sent so far.
    pub fn sent(&self) -> Bytes {
        self.sent
    }

    /// The work that keeping the standby has cost, on either side.
    pub fn worked(&self) -> Duration {
        self.worked
    }
}
