//! Decides when a checkpoint may start, and counts its acknowledgements: Flink's
//! `CheckpointCoordinator`, with its `CheckpointRequestDecider` and `CheckpointFailureManager`.
//!
//! A checkpoint goes through these states:
//!
//! ```text
//!   requested ──start──► pending ──the last acknowledgement──► completed
//!                           └─────expired, declined, subsumed──► aborted
//! ```
//!
//! A checkpoint that fails does no harm by itself. The job keeps its last completed one, and only
//! has more to replay after a crash. So the coordinator throws a failed checkpoint away, and fails
//! the job only if too many expire in a row.
//!
//! The coordinator has no clock and calls no task. `driver.rs` does both for it.

use std::collections::{BTreeMap, BTreeSet};

use super::barrier::Barrier;
use super::config::CheckpointConfig;
use super::snapshot::SubtaskState;
use super::stats::{AbortReason, CheckpointStats, CheckpointStatus, CheckpointTrigger};
use super::storage::{Acknowledgement, CompletedCheckpoint};
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Duration, Log, Time};

/// Why a checkpoint that is due does not start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckpointRefusal {
    /// As many checkpoints are pending as may be, and this is the oldest of them.
    Pending(CheckpointId),
    /// The job is stopping at this savepoint.
    Stopping(CheckpointId),
    /// The minimum pause lasts until then.
    TooSoon(Time),
    /// Some task is down, or still works through the rows that it restored.
    Recovering,
    /// Some key groups are between two owners.
    StateInTransit,
    /// A task has finished, and the settings allow no checkpoint after that.
    TaskFinished,
}

impl CheckpointRefusal {
    /// Whether the request waits for its turn. If not, it is dropped.
    pub fn keeps_request(self) -> bool {
        !matches!(
            self,
            CheckpointRefusal::TooSoon(_) | CheckpointRefusal::TaskFinished
        )
    }
}

#[derive(Clone, Default)]
pub struct CheckpointCoordinator {
    requests: BTreeSet<CheckpointTrigger>,
    /// What has been acknowledged so far of each pending checkpoint.
    pending: BTreeMap<CheckpointId, Vec<SubtaskState>>,
    /// The last states of the tasks that have exited. Every later checkpoint takes them over.
    exited: Vec<SubtaskState>,
    /// Every checkpoint so far, in the order of their ids.
    history: Log<CheckpointStats>,
    last_completion: Option<Time>,
    newest_completed: Option<CheckpointId>,
    expired_in_a_row: u32,
}

/// The life of a checkpoint.
impl CheckpointCoordinator {
    /// Queues a request. Returns false if the same one was waiting already.
    pub fn request(&mut self, trigger: CheckpointTrigger) -> bool {
        if trigger.stops_job() {
            // Of two rescales that wait, only the later one matters.
            self.requests.retain(|waiting| !waiting.stops_job());
        }
        self.requests.insert(trigger)
    }

    pub fn withdraw(&mut self, trigger: CheckpointTrigger) {
        self.requests.remove(&trigger);
    }

    /// The most urgent of the requests that wait.
    pub fn next_request(&self) -> Option<CheckpointTrigger> {
        self.requests.last().copied()
    }

    /// What stands in the way of starting a checkpoint now, of the things that the coordinator
    /// knows by itself.
    pub fn objection(
        &self,
        trigger: CheckpointTrigger,
        config: &CheckpointConfig,
        now: Time,
    ) -> Option<CheckpointRefusal> {
        if let Some(last) = self.pending().find(|id| self.trigger_of(*id).stops_job()) {
            return Some(CheckpointRefusal::Stopping(last));
        }

        // Somebody is waiting for a savepoint, so it ignores the limit wherever the protocol can.
        let is_forced = trigger.is_savepoint() && config.protocol.allows_overlap();
        if self.pending.len() >= config.max_concurrent as usize && !is_forced {
            return self.pending().next().map(CheckpointRefusal::Pending);
        }

        let pause_ends = self.last_completion? + config.min_pause;
        let is_too_soon = trigger == CheckpointTrigger::Periodic && now < pause_ends;
        is_too_soon.then_some(CheckpointRefusal::TooSoon(pause_ends))
    }

    /// Starts a checkpoint that each of `running_tasks` has to acknowledge, and returns its
    /// barrier.
    pub fn start(
        &mut self,
        trigger: CheckpointTrigger,
        config: &CheckpointConfig,
        running_tasks: u32,
        now: Time,
    ) -> Barrier {
        let id = CheckpointId(self.history.len() as u32 + 1);
        let protocol = config.protocol_for(trigger);
        let mut stats = CheckpointStats::new(id, trigger, protocol, running_tasks, now);
        stats.size = self.exited.iter().map(SubtaskState::size).sum();

        self.withdraw(trigger);
        self.history.push(stats);
        self.pending.insert(id, self.exited.clone());
        Barrier {
            id,
            protocol,
            triggered: now,
            is_savepoint: trigger.is_savepoint(),
        }
    }

    /// Takes in one task's state, and returns the checkpoint if that was the last. The
    /// acknowledgement of a checkpoint that has been aborted is ignored.
    pub fn acknowledge(&mut self, ack: Acknowledgement, now: Time) -> Option<CompletedCheckpoint> {
        let id = ack.id;
        let states = self.pending.get_mut(&id)?;
        let task = ack.state.subtask();
        debug_assert!(
            states.iter().all(|state| state.subtask() != task),
            "{task:?} acknowledges checkpoint {id} twice"
        );
        states.push(ack.state.clone());

        let stats = self.stats_mut(id);
        stats.acknowledged += 1;
        stats.size += ack.state.size();
        stats.in_flight_rows += ack.state.in_flight_rows();
        stats.in_flight_size += ack.state.in_flight_size();
        stats.overtaken_rows += ack.overtaken_rows;
        stats.start_delay = stats.start_delay.max(ack.first_barrier - stats.triggered);
        stats.alignment = stats.alignment.max(ack.alignment);
        stats.blocked = stats.blocked.max(ack.blocked);
        if stats.acknowledged < stats.needed {
            return None;
        }

        stats.status = CheckpointStatus::Completed(now);
        self.last_completion = Some(now);
        if Some(id) > self.newest_completed {
            self.newest_completed = Some(id);
            self.expired_in_a_row = 0;
        }
        let states = self.pending.remove(&id)?.into();
        Some(CompletedCheckpoint {
            id,
            trigger: self.trigger_of(id),
            states,
        })
    }

    /// The pending checkpoints that a completed one makes needless, because no restart would go
    /// back to them. Somebody is waiting for each savepoint, so those go on.
    pub fn subsumed_by(&self, completed: CheckpointId) -> Vec<CheckpointId> {
        // A restart does not go back to a savepoint, so a savepoint replaces nothing.
        if self.trigger_of(completed).is_savepoint() {
            return Vec::new();
        }
        let is_subsumed =
            |id: &CheckpointId| *id < completed && !self.trigger_of(*id).is_savepoint();
        self.pending().filter(is_subsumed).collect()
    }

    /// Gives a checkpoint up, if it is pending. The states that it has so far are no consistent
    /// cut, and are thrown away.
    pub fn abort(
        &mut self,
        id: CheckpointId,
        reason: AbortReason,
        rows_queued: u64,
        now: Time,
    ) -> Option<CheckpointStats> {
        self.pending.remove(&id)?;
        let stats = self.stats_mut(id);
        stats.status = CheckpointStatus::Aborted(now, reason);
        stats.rows_queued = rows_queued;
        Some(stats.clone())
    }

    /// Counts an expired checkpoint. If more have now expired in a row than are tolerated, returns
    /// their number and starts the count again. A crash does not reset the count.
    ///
    /// An abort for any other reason is no failure. Nor is the expiry of a savepoint, or of a
    /// checkpoint that is older than a completed one.
    pub fn count_expiry(&mut self, id: CheckpointId, config: &CheckpointConfig) -> Option<u32> {
        if self.trigger_of(id).is_savepoint() || Some(id) < self.newest_completed {
            return None;
        }
        self.expired_in_a_row += 1;
        if self.expired_in_a_row <= config.tolerable_failures {
            return None;
        }
        Some(std::mem::take(&mut self.expired_in_a_row))
    }
}

/// Changes in the job.
impl CheckpointCoordinator {
    /// A task has exited, and will acknowledge no more checkpoints. This is its last state.
    pub fn on_task_exited(&mut self, last_state: SubtaskState) {
        self.exited.push(last_state);
    }

    /// The tasks that `restarts` picks out will run again, and so write states of their own.
    pub fn on_failover(&mut self, restarts: impl Fn(Subtask) -> bool) {
        self.exited.retain(|state| !restarts(state.subtask()));
        self.requests.retain(|request| !request.is_automatic());
    }

    /// A rescaled job has a new coordinator, which has seen no checkpoint expire.
    pub fn on_rescale(&mut self) {
        self.expired_in_a_row = 0;
    }

    /// The coordinator of the next leader, which knows nothing but the next id. The history is kept
    /// for the report.
    pub fn successor(&self) -> CheckpointCoordinator {
        CheckpointCoordinator {
            history: self.history.clone(),
            ..CheckpointCoordinator::default()
        }
    }

    pub(super) fn note_sources_paused(&mut self, id: CheckpointId, halted: Duration) {
        self.stats_mut(id).halted = halted;
    }
}

/// Looking in.
impl CheckpointCoordinator {
    /// Oldest first.
    pub fn pending(&self) -> impl DoubleEndedIterator<Item = CheckpointId> {
        self.pending.keys().copied()
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// What has been acknowledged so far of a checkpoint. `None` if it is not pending.
    pub fn pending_states(&self, id: CheckpointId) -> Option<&[SubtaskState]> {
        self.pending.get(&id).map(Vec::as_slice)
    }

    /// Whether a checkpoint with this trigger waits or is pending.
    pub fn is_under_way(&self, trigger: CheckpointTrigger) -> bool {
        self.requests.contains(&trigger) || self.pending().any(|id| self.trigger_of(id) == trigger)
    }

    pub fn history(&self) -> &Log<CheckpointStats> {
        &self.history
    }

    /// `None` if no checkpoint with this id has been started.
    pub fn stats(&self, id: CheckpointId) -> Option<&CheckpointStats> {
        let position = (id.0 as usize).checked_sub(1)?;
        self.history.since(position).next()
    }

    pub fn trigger_of(&self, id: CheckpointId) -> CheckpointTrigger {
        self.stats(id)
            .expect("the checkpoint has been started")
            .trigger
    }

    fn stats_mut(&mut self, id: CheckpointId) -> &mut CheckpointStats {
        self.history
            .get_mut(id.0 as usize - 1)
            .expect("the checkpoint has been started")
    }
}
