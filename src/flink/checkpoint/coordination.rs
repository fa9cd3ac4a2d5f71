//! The coordinator's side of checkpoints: starts them, gives them up, completes them, and tells the
//! tasks.

use super::{
    AbortReason, Acknowledgement, Barrier, CheckpointTrigger, CompletedCheckpoint, Protocol,
    Refusal,
};
use crate::base::error::Result;
use crate::base::{limits, settings};
use crate::flink::failover::FailureCause;
use crate::flink::network::Payload;
use crate::flink::operators::event::OperatorEvent;
use crate::flink::runtime::{
    CheckpointEvent, ExecutionGraph, ExecutionState, Job, JobComponent, JobEvent, Slowdown, Task,
    TaskId, TaskRole, TraceEvent, cost,
};
use crate::protocol::CheckpointId;
use crate::sim::Time;

impl Job {
    /// Flink draws the first delay between the minimum pause and the interval. Weir always takes
    /// the interval.
    pub(crate) fn schedule_first_checkpoint(&mut self) {
        let settings = &self.blueprint.script.settings;
        let has_interval = settings
            .get(&settings::CHECKPOINT_INTERVAL)
            .unwrap_or_default()
            .unless_zero()
            .is_some();
        if has_interval && self.blueprint.is_batch {
            self.record(CheckpointEvent::OffInBatchMode);
        }
        self.schedule_checkpoint();
    }

    /// Starts the timer again once every task is up. After a failover the first checkpoint is due
    /// after the minimum pause, so that a job that keeps failing can still make progress. A job
    /// that is deployed anew waits an interval.
    pub(crate) fn resume_checkpoints(&mut self, cause: FailureCause) {
        self.stop_checkpoint_timer();
        let policy = &self.blueprint.checkpoints;
        if policy.interval.is_none() || self.deployment.tasks.iter().any(Task::is_down) {
            return;
        }
        if cause.is_failover() {
            self.schedule(self.now() + policy.min_pause, JobEvent::CheckpointDue);
        } else {
            self.schedule_checkpoint();
        }
    }

    pub(crate) fn schedule_checkpoint(&mut self) {
        if let Some(interval) = self.blueprint.checkpoints.interval {
            // Behind a pending checkpoint one request is as good as many, so skip those that fall
            // in a lull.
            let is_full = self.coordinator.pending().count()
                >= self.blueprint.checkpoints.most_pending as usize;
            let lull = self
                .next_time()
                .filter(|_| is_full)
                .map(|next| next - self.now());
            let intervals = lull
                .map_or(0, |lull| lull.ratio(interval) as u64)
                .saturating_sub(1)
                .max(1);
            self.schedule(self.now() + interval * intervals, JobEvent::CheckpointDue);
        }
    }

    pub(crate) fn stop_checkpoint_timer(&mut self) {
        self.scheduler
            .retain(|tick| !matches!(tick, JobEvent::CheckpointDue));
    }

    pub(crate) fn on_checkpoint_due(&mut self) {
        if self.deployment.is_drained() {
            return self.request_checkpoint(CheckpointTrigger::Final);
        }
        self.schedule_checkpoint();
        self.request_checkpoint(CheckpointTrigger::Periodic);
    }

    pub(crate) fn request_checkpoint(&mut self, occasion: CheckpointTrigger) {
        if self.coordinator.request(occasion)
            && let Some(
                why @ (Refusal::Pending(_)
                | Refusal::Stopping(_)
                | Refusal::Recovering
                | Refusal::Moving),
            ) = self.objection(occasion)
        {
            self.record(CheckpointEvent::Refused { occasion, why });
        }
    }

    fn objection(&self, occasion: CheckpointTrigger) -> Option<Refusal> {
        let (policy, tasks) = (&self.blueprint.checkpoints, &self.deployment.tasks);
        self.coordinator
            .objection(occasion, policy, self.now())
            .or_else(|| match () {
                () if self.takeover.is_some() || tasks.iter().any(Task::is_recovering) => {
                    Some(Refusal::Recovering)
                }
                () if self.migration.as_ref().is_some_and(|it| it.leg.is_some()) => {
                    Some(Refusal::Moving)
                }
                () if !policy.goes_on_after_tasks_finish
                    && tasks.iter().any(|it| it.is_drained) =>
                {
                    Some(Refusal::TaskFinished)
                }
                () => None,
            })
    }

    /// Starts the most urgent of the requested checkpoints, if nothing stands in its way.
    pub(crate) fn start_checkpoint(&mut self) -> Result<()> {
        let Some(occasion) = self.coordinator.next_request() else {
            return Ok(());
        };
        match self.objection(occasion) {
            Some(
                Refusal::Pending(_) | Refusal::Stopping(_) | Refusal::Recovering | Refusal::Moving,
            ) => {}
            Some(why) => self.drop_request(occasion, why),
            None if occasion == CheckpointTrigger::Periodic && self.is_at_rest() => {
                self.coordinator.withdraw(occasion)
            }
            None => {
                let (now, policy) = (self.now(), &self.blueprint.checkpoints);
                let running = self
                    .deployment
                    .tasks
                    .iter()
                    .filter(|task| task.life == ExecutionState::Running)
                    .count();
                let id = self
                    .coordinator
                    .start(occasion, policy, running as u32, now);
                let barrier = Barrier {
                    id,
                    protocol: policy.protocol_for(occasion),
                    triggered: now,
                };
                let expiry = policy.timeout.map(|timeout| now + timeout);
                self.forget_old_cuts();
                self.schedule(now + cost::CALL, JobEvent::Trigger { barrier, occasion });
                expiry
                    .into_iter()
                    .for_each(|at| self.schedule(at, JobEvent::Expire(id)));
                if (now + cost::CALL..Time::NEVER).contains(&barrier.overtakes_from()) {
                    self.schedule(barrier.overtakes_from(), JobEvent::Overdue(barrier));
                }
            }
        }
        limits::CHECKPOINTS.check(self.coordinator.history.len() as u64)
    }

    fn drop_request(&mut self, occasion: CheckpointTrigger, why: Refusal) {
        self.coordinator.withdraw(occasion);
        self.stop_checkpoint_timer();
        if let Refusal::TooSoon(until) = why {
            self.schedule(until, JobEvent::CheckpointDue);
        }
        // A stopped world always waits an interval, which is no news.
        if why == Refusal::TaskFinished
            || self.blueprint.checkpoints.protocol != Protocol::StopTheWorld
        {
            self.record(CheckpointEvent::Refused { occasion, why });
        }
        if occasion == CheckpointTrigger::Final {
            self.finish();
        }
    }

    /// The coordinator's call reaches the sources, or where those have exited, the first tasks that
    /// still run.
    pub(crate) fn trigger(&mut self, barrier: Barrier, occasion: CheckpointTrigger) -> Result<()> {
        self.record(CheckpointEvent::Started {
            barrier,
            occasion,
            offsets: self.deployment.offsets(),
        });
        if barrier.protocol == Protocol::StopTheWorld || occasion.stops_job() {
            self.halt_sources(barrier);
        }
        for task in self
            .deployment
            .running()
            .filter(|_| barrier.protocol != Protocol::StopTheWorld)
        {
            if !self.deployment.has_running_sender(task) {
                self.on_barrier(task, None, barrier, Vec::new())?;
            }
        }
        Ok(())
    }

    /// An unaligned checkpoint has been aligned for as long as it may. Each task knows that from
    /// its own clock.
    pub(crate) fn on_overdue(&mut self, barrier: Barrier) {
        (0..self.deployment.channels.len()).for_each(|channel| self.hurry(channel, barrier));
        self.wake_all();
    }

    /// Puts a task's part in storage, and then tells the coordinator.
    pub(crate) fn write(&mut self, word: Acknowledgement) {
        match self.drag_of(JobComponent::Storage) {
            Slowdown::Stalled => self.stalled_writes.push(word),
            drag => {
                let written = self.now()
                    + drag.stretch(self.blueprint.checkpoints.storage_time(word.part.size()));
                self.schedule(written + cost::CALL, JobEvent::Acknowledge(word));
            }
        }
    }

    pub(crate) fn acknowledge(&mut self, word: Acknowledgement) {
        let now = self.now();
        let Some(checkpoint) = self.coordinator.acknowledge(word, now) else {
            return;
        };
        let (id, occasion) = (checkpoint.id, checkpoint.occasion);
        self.forget_deadlines(id);
        self.stalemate.on_completion();
        let dropped = self
            .storage
            .add(checkpoint.clone(), self.blueprint.checkpoints.retained);
        let record = self.coordinator.record_mut(id).clone();
        self.record(CheckpointEvent::Completed(Box::new(record)));
        self.note_files(&checkpoint, dropped.as_ref());
        self.audit_checkpoint(&checkpoint);
        match occasion {
            CheckpointTrigger::Rescale(parallelism) => return self.rescale(parallelism),
            CheckpointTrigger::Reshape => return self.reshape(),
            _ => self.release_sources(id),
        }
        // A restart never goes back to a savepoint, so it must neither commit nor replace anything.
        if occasion == CheckpointTrigger::Savepoint {
            return;
        }
        let is_older = |older: &CheckpointId| {
            *older < id
                && self
                    .coordinator
                    .record(*older)
                    .is_some_and(|it| !it.occasion.is_savepoint())
        };
        for older in self
            .coordinator
            .pending()
            .filter(is_older)
            .collect::<Vec<_>>()
        {
            self.abort(older, AbortReason::Subsumed(id));
        }
        if std::mem::take(&mut self.loses_notice) {
            self.record(CheckpointEvent::NoticeLost(id));
            self.retry_final(occasion);
        } else {
            self.schedule(
                now + cost::CALL,
                JobEvent::Notify {
                    id,
                    is_final: occasion == CheckpointTrigger::Final,
                },
            );
        }
        self.let_tasks_exit(&checkpoint);
    }

    /// A file of the checkpoint that is `dropped` is deleted, unless another still refers to it.
    fn note_files(
        &mut self,
        checkpoint: &CompletedCheckpoint,
        dropped: Option<&CompletedCheckpoint>,
    ) {
        for part in checkpoint.parts.iter() {
            let names = |is_shared: bool| {
                part.files
                    .iter()
                    .filter(|it| it.is_shared == is_shared)
                    .map(|it| it.name)
                    .collect()
            };
            let before = dropped
                .iter()
                .flat_map(|it| it.parts.iter())
                .filter(|it| it.task == part.task)
                .flat_map(|it| it.files.iter());
            let deleted: Vec<_> = before
                .filter(|file| self.storage.references(file) == 0)
                .map(|file| file.name)
                .collect();
            if !part.files.is_empty() {
                let remark = OperatorEvent::Stored {
                    id: checkpoint.id,
                    uploaded: names(false),
                    shared: names(true),
                    deleted,
                };
                self.record(TraceEvent::Remarked(part.task, Box::new(remark)));
            }
        }
    }

    pub(crate) fn notify(&mut self, id: CheckpointId, is_final: bool) {
        let now = self.now();
        let rows = self
            .deployment
            .writers_mut()
            .map(|writer| writer.commit(id, &mut self.outside, now))
            .sum();
        self.publish_commits(Some(id));
        self.note_commit(Some(id), rows);
        if is_final && self.deployment.is_drained() {
            self.finish();
        }
    }

    pub(crate) fn note_commit(&mut self, id: Option<CheckpointId>, rows: u64) {
        if rows > 0 {
            self.record(CheckpointEvent::Committed { id, rows });
        }
    }

    /// Gives up a checkpoint, if it is still pending, and tells the tasks.
    pub(crate) fn abort(&mut self, id: CheckpointId, why: AbortReason) {
        let now = self.now();
        let Some(record) = self
            .coordinator
            .abort(id, why, self.deployment.rows_in_flight(), now)
        else {
            return;
        };
        self.forget_deadlines(id);
        if why != AbortReason::CoordinatorLost {
            self.schedule(now + cost::CALL, JobEvent::Aborted(id));
            self.release_sources(id);
            self.retry_final(record.occasion);
        }
        self.record(CheckpointEvent::Aborted(Box::new(record)));
    }

    pub(crate) fn abort_all(&mut self, why: AbortReason) {
        self.coordinator
            .pending()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| self.abort(id, why));
    }

    /// Word of an abort reaches the tasks.
    pub(crate) fn on_aborted(&mut self, id: CheckpointId) -> Result<()> {
        for task in self.deployment.running() {
            self.drive_gate(task, None, |gate| gate.on_abort(id))?;
        }
        self.wake_all();
        Ok(())
    }

    fn forget_deadlines(&mut self, id: CheckpointId) {
        self.scheduler.retain(|tick| match tick {
            JobEvent::Expire(of)
            | JobEvent::Overdue(Barrier { id: of, .. })
            | JobEvent::Acknowledge(Acknowledgement { id: of, .. }) => *of != id,
            _ => true,
        });
    }

    /// The job cannot end until its sink has heard of a final checkpoint.
    fn retry_final(&mut self, failed: CheckpointTrigger) {
        if failed == CheckpointTrigger::Final {
            self.schedule_checkpoint();
        }
    }

    /// A task that had handled all its input when it saved this checkpoint has no more to do, once
    /// its consumers have processed all its rows. Until then it stays to send barriers, which can
    /// overtake those rows if they are unaligned. The sink stays for the final checkpoint, and so
    /// do the others once that is at hand.
    fn let_tasks_exit(&mut self, checkpoint: &CompletedCheckpoint) {
        if self.coordinator.pending().next().is_some() || self.deployment.is_drained() {
            return;
        }
        let mut exited = Vec::new();
        for TaskId(id) in self.deployment.running() {
            let task = &self.deployment.tasks[id];
            let is_done = task
                .drained_before
                .is_some_and(|first| first <= checkpoint.id)
                && !matches!(task.role, TaskRole::Sink(_));
            let is_consumed = task
                .outputs
                .iter()
                .all(|&channel| !self.deployment.channels[channel].holds_end());
            if is_done && is_consumed && !self.deployment.has_running_sender(TaskId(id)) {
                exited.push(id);
                checkpoint
                    .parts
                    .iter()
                    .filter(|part| part.task == task.subtask)
                    .for_each(|part| self.coordinator.carry(part.without_timers()));
                self.deployment.tasks[id].life = ExecutionState::Exited;
            }
        }
        for &id in &exited {
            let ExecutionGraph {
                tasks, channels, ..
            } = &self.deployment;
            if tasks[id]
                .outputs
                .iter()
                .any(|&channel| tasks[channels[channel].to.0].life == ExecutionState::Running)
            {
                self.send(TaskId(id), Some(Payload::Closed));
            }
        }
        if !exited.is_empty() {
            let tasks = exited
                .into_iter()
                .map(|id| self.deployment.tasks[id].subtask)
                .collect();
            self.record(CheckpointEvent::Exited {
                tasks,
                id: checkpoint.id,
            });
        }
    }
}
