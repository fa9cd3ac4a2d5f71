//! Carries out what the checkpoint coordinator decides.
//!
//! The coordinator only keeps the books. The driver gives it a timer, calls the tasks for it, and
//! puts what it completes into storage. A call to or from a task takes time, so each is an event in
//! the job's queue, and the methods below come in the order in which those events happen:
//!
//! 1. `on_timer` or `request`: a checkpoint is wanted.
//! 2. `start_requested`: nothing stands in its way, so it gets an id.
//! 3. `trigger_sources`: the call arrives, and the sources send barriers.
//! 4. `acknowledge`: a task's state is in storage. The last of these completes the checkpoint.
//! 5. `notify_complete`: the sinks hear of that, and commit.
//!
//! At any time before it completes, `abort` can end it.

use super::barrier::{Barrier, Protocol};
use super::coordinator::{CheckpointCoordinator, CheckpointRefusal};
use super::event::CheckpointEvent;
use super::snapshot::StoredFile;
use super::stats::{AbortReason, CheckpointTrigger};
use super::stop_the_world::SourcePause;
use super::storage::{Acknowledgement, CompletedCheckpoint};
use crate::base::error::Result;
use crate::base::{limits, settings};
use crate::flink::failover::{FailureCause, Outage};
use crate::flink::network::TaskId;
use crate::flink::operators::OperatorEvent;
use crate::flink::runtime::{Cluster, Environment, JobEvent, Task, TraceEvent, activity, cost};
use crate::protocol::CheckpointId;
use crate::sim::{Duration, Time};

#[derive(Clone, Default)]
pub struct CheckpointDriver {
    coordinator: CheckpointCoordinator,
    pause: Option<SourcePause>,
    /// True from the loss of the JobManager until its successor has restarted the job.
    is_leaderless: bool,
    /// Whether word of the next completed checkpoint will go astray, to show that no harm is done.
    loses_next_notice: bool,
}

/// Whether a step of checkpointing has ended the job.
#[must_use]
#[derive(Clone, Copy, PartialEq)]
pub enum JobProgress {
    Continues,
    /// The input has ended, and no checkpoint is left to wait for.
    Finished,
}

/// Starting a checkpoint.
impl CheckpointDriver {
    /// Flink draws the first delay between the minimum pause and the interval. Weir always takes
    /// the interval.
    pub fn on_job_start(&self, cluster: &mut Cluster<'_>) {
        let stated_interval = cluster
            .plan
            .script
            .settings
            .get(&settings::CHECKPOINT_INTERVAL);
        if cluster.plan.is_batch && stated_interval.and_then(Duration::unless_zero).is_some() {
            cluster.env.record(CheckpointEvent::OffInBatchMode);
        }
        self.set_timer(cluster);
    }

    /// The periodic timer has fired.
    pub fn on_timer(&mut self, cluster: &mut Cluster<'_>) {
        if cluster.graph.is_drained() {
            return self.request(CheckpointTrigger::Final, cluster);
        }
        self.set_timer(cluster);
        self.request(CheckpointTrigger::Periodic, cluster);
    }

    /// Queues a request, and says so in the log if it will have to wait.
    pub fn request(&mut self, trigger: CheckpointTrigger, cluster: &mut Cluster<'_>) {
        let is_new = self.coordinator.request(trigger);
        if is_new
            && let Some(why) = self.objection(trigger, cluster)
            && why.keeps_request()
        {
            cluster
                .env
                .record(CheckpointEvent::Refused { trigger, why });
        }
    }

    /// The input has come all the way through, so the periodic checkpoints give way to a last one.
    pub fn request_final(&mut self, cluster: &mut Cluster<'_>) {
        stop_timer(cluster.env);
        self.coordinator.withdraw(CheckpointTrigger::Periodic);
        self.request(CheckpointTrigger::Final, cluster);
    }

    /// Starts the most urgent of the requested checkpoints, if nothing stands in its way. This is
    /// called after every event, since almost any event can clear the way.
    pub fn start_requested(&mut self, cluster: &mut Cluster<'_>) -> Result<JobProgress> {
        let Some(trigger) = self.coordinator.next_request() else {
            return Ok(JobProgress::Continues);
        };
        match self.objection(trigger, cluster) {
            Some(why) if why.keeps_request() => {}
            Some(why) => return Ok(self.drop_request(trigger, why, cluster)),
            None if trigger == CheckpointTrigger::Periodic
                && activity::is_checkpoint_pointless(cluster.graph, cluster.env) =>
            {
                self.coordinator.withdraw(trigger);
            }
            None => self.start(trigger, cluster),
        }
        limits::CHECKPOINTS.check(self.coordinator.history().len() as u64)?;
        Ok(JobProgress::Continues)
    }

    /// The coordinator's call reaches the sources, or where those have exited, the first tasks that
    /// still run.
    pub fn trigger_sources(&mut self, barrier: Barrier, cluster: &mut Cluster<'_>) -> Result<()> {
        let trigger = self.coordinator.trigger_of(barrier.id);
        let offsets = cluster.graph.offsets();
        cluster.env.record(CheckpointEvent::Started {
            barrier,
            trigger,
            offsets,
        });

        let stops_world = barrier.protocol == Protocol::StopTheWorld;
        let is_still_pending = self.coordinator.pending_states(barrier.id).is_some();
        if (stops_world || trigger.stops_job()) && is_still_pending {
            self.pause = Some(SourcePause::new(barrier, cluster.now()));
        }
        if stops_world {
            return Ok(());
        }
        for task in cluster.graph.running() {
            if !cluster.graph.has_running_sender(task) {
                cluster.barriers(task).on_trigger(barrier)?;
            }
        }
        Ok(())
    }

    /// A checkpoint has been aligned for as long as it may, so its barriers start to overtake. In
    /// Flink each task knows that from its own clock, and no call is needed.
    pub fn on_alignment_timeout(&self, barrier: Barrier, cluster: &mut Cluster<'_>) {
        let now = cluster.now();
        let network = cluster.graph.network_mut();
        for channel in network.indexes() {
            cluster
                .env
                .wake_for(network.overtake(channel, barrier.id, now));
        }
        cluster.wake_all();
    }

    /// Lets a world that is being stopped take its snapshot, once it has come to rest.
    pub fn snapshot_stopped_world(&mut self, cluster: &mut Cluster<'_>) -> Result<()> {
        match &mut self.pause {
            Some(pause) => pause.snapshot_if_drained(cluster),
            None => Ok(()),
        }
    }

    fn set_timer(&self, cluster: &mut Cluster<'_>) {
        let config = &cluster.plan.checkpoints;
        let Some(interval) = config.interval else {
            return;
        };
        let intervals = self.intervals_to_wait(interval, cluster);
        cluster
            .env
            .schedule_in(interval * intervals, JobEvent::CheckpointDue);
    }

    /// Usually one. But while no further checkpoint may start, one request is as good as many. So
    /// if nothing else happens for a long time, the timer skips the intervals in between.
    fn intervals_to_wait(&self, interval: Duration, cluster: &Cluster<'_>) -> u64 {
        let most_pending = cluster.plan.checkpoints.max_concurrent as usize;
        let is_full = self.coordinator.pending().count() >= most_pending;
        match cluster.env.next_event_time() {
            Some(next_event) if is_full => {
                let empty_intervals = (next_event - cluster.now()).ratio(interval) as u64;
                empty_intervals.saturating_sub(1).max(1)
            }
            _ => 1,
        }
    }

    fn objection(
        &self,
        trigger: CheckpointTrigger,
        cluster: &Cluster<'_>,
    ) -> Option<CheckpointRefusal> {
        let config = &cluster.plan.checkpoints;
        if let Some(refusal) = self.coordinator.objection(trigger, config, cluster.now()) {
            return Some(refusal);
        }
        let tasks = cluster.graph.tasks();
        let is_recovering =
            |task: &Task| task.is_recovering() || cluster.extension.is_replaying(task.subtask());
        if self.is_leaderless || tasks.iter().any(is_recovering) {
            Some(CheckpointRefusal::Recovering)
        } else if cluster.extension.has_state_in_transit() {
            Some(CheckpointRefusal::StateInTransit)
        } else if !config.continues_after_tasks_finish && tasks.iter().any(Task::is_drained) {
            Some(CheckpointRefusal::TaskFinished)
        } else {
            None
        }
    }

    fn drop_request(
        &mut self,
        trigger: CheckpointTrigger,
        why: CheckpointRefusal,
        cluster: &mut Cluster<'_>,
    ) -> JobProgress {
        self.coordinator.withdraw(trigger);
        stop_timer(cluster.env);
        if let CheckpointRefusal::TooSoon(pause_ends) = why {
            cluster.env.schedule(pause_ends, JobEvent::CheckpointDue);
        }
        // A stopped world always waits out an interval, so that refusal is not worth logging.
        let is_worth_logging = why == CheckpointRefusal::TaskFinished
            || cluster.plan.checkpoints.protocol != Protocol::StopTheWorld;
        if is_worth_logging {
            cluster
                .env
                .record(CheckpointEvent::Refused { trigger, why });
        }
        match trigger {
            CheckpointTrigger::Final => JobProgress::Finished,
            _ => JobProgress::Continues,
        }
    }

    fn start(&mut self, trigger: CheckpointTrigger, cluster: &mut Cluster<'_>) {
        let config = &cluster.plan.checkpoints;
        let env = &mut *cluster.env;
        let running_tasks = cluster.graph.running().len() as u32;
        let barrier = self
            .coordinator
            .start(trigger, config, running_tasks, env.now());
        env.observers
            .audit
            .forget_old_cuts(&self.coordinator, &env.external.storage);

        let call_arrives = env.now() + cost::CALL;
        env.schedule(call_arrives, JobEvent::TriggerCheckpoint(barrier));
        if let Some(timeout) = config.timeout {
            env.schedule_in(timeout, JobEvent::CheckpointExpired(barrier.id));
        }
        // A barrier that overtakes from the start, or never, needs no timer for it.
        if (call_arrives..Time::NEVER).contains(&barrier.overtakes_from()) {
            env.schedule(
                barrier.overtakes_from(),
                JobEvent::AlignmentTimeout(barrier),
            );
        }
    }
}

/// Completing a checkpoint.
impl CheckpointDriver {
    /// Takes in a task's acknowledgement. If that completes the checkpoint, returns its trigger.
    /// The caller then has to stop the job if the trigger says so.
    pub fn acknowledge(
        &mut self,
        ack: Acknowledgement,
        cluster: &mut Cluster<'_>,
    ) -> Option<CheckpointTrigger> {
        let checkpoint = self.coordinator.acknowledge(ack, cluster.now())?;
        cancel_events_of(checkpoint.id, cluster.env);
        self.store(&checkpoint, cluster);
        cluster.audit_checkpoint(&checkpoint);
        if checkpoint.trigger.stops_job() {
            return Some(checkpoint.trigger);
        }

        self.schedule_release(checkpoint.id, cluster.env);
        for older in self.coordinator.subsumed_by(checkpoint.id) {
            self.abort(older, AbortReason::Subsumed(checkpoint.id), cluster);
        }
        // A restart never goes back to a savepoint, so the rows before one may still be replayed,
        // and no sink must commit them.
        if checkpoint.trigger != CheckpointTrigger::Savepoint {
            self.send_notice(&checkpoint, cluster);
            self.let_finished_tasks_exit(&checkpoint, cluster);
        }
        Some(checkpoint.trigger)
    }

    /// Word of a completed checkpoint reaches the sinks. This is the second phase of their commit.
    pub fn notify_complete(&self, id: CheckpointId, cluster: &mut Cluster<'_>) -> JobProgress {
        cluster.commit_sinks(Some(id));
        let is_final = self.coordinator.trigger_of(id) == CheckpointTrigger::Final;
        if is_final && cluster.graph.is_drained() {
            JobProgress::Finished
        } else {
            JobProgress::Continues
        }
    }

    pub fn lose_next_notice(&mut self, env: &mut Environment) {
        self.loses_next_notice = true;
        env.record(CheckpointEvent::NoticeWillBeLost);
    }

    fn store(&self, checkpoint: &CompletedCheckpoint, cluster: &mut Cluster<'_>) {
        let env = &mut *cluster.env;
        let dropped = env
            .external
            .storage
            .add(checkpoint.clone(), cluster.plan.checkpoints.retained);
        if let Some(stats) = self.coordinator.stats(checkpoint.id) {
            env.record(CheckpointEvent::Completed(Box::new(stats.clone())));
        }
        log_file_changes(checkpoint, dropped.as_ref(), env);
    }

    /// Flink does not promise that this notice arrives. A sink that misses one commits at the next.
    fn send_notice(&mut self, checkpoint: &CompletedCheckpoint, cluster: &mut Cluster<'_>) {
        if std::mem::take(&mut self.loses_next_notice) {
            cluster
                .env
                .record(CheckpointEvent::NoticeLost(checkpoint.id));
            self.retry_if_final(checkpoint.trigger, cluster);
        } else {
            cluster
                .env
                .schedule_in(cost::CALL, JobEvent::NotifyComplete(checkpoint.id));
        }
    }

    /// The job cannot end until its sinks have heard of a final checkpoint.
    fn retry_if_final(&self, failed: CheckpointTrigger, cluster: &mut Cluster<'_>) {
        if failed == CheckpointTrigger::Final {
            self.set_timer(cluster);
        }
    }

    /// Lets the tasks exit whose whole work is in this checkpoint, as Flink has done since
    /// FLIP-147.
    fn let_finished_tasks_exit(
        &mut self,
        checkpoint: &CompletedCheckpoint,
        cluster: &mut Cluster<'_>,
    ) {
        // A pending checkpoint counts on every task, and the final one takes them all along.
        if self.coordinator.has_pending() || cluster.graph.is_drained() {
            return;
        }
        let exited: Vec<TaskId> = cluster.graph.exit_finished_tasks(checkpoint.id);
        if exited.is_empty() {
            return;
        }
        let mut tasks = Vec::new();
        for id in exited {
            let subtask = cluster.graph.task(id).subtask();
            if let Some(state) = checkpoint
                .states
                .iter()
                .find(|state| state.subtask() == subtask)
            {
                self.coordinator.on_task_exited(state.without_timers());
            }
            if cluster.graph.has_running_receiver(id) {
                cluster.stream_task(id).close_outputs();
            }
            tasks.push(subtask);
        }
        cluster.env.record(CheckpointEvent::Exited {
            tasks,
            id: checkpoint.id,
        });
    }
}

/// Giving a checkpoint up.
impl CheckpointDriver {
    /// Aborts a checkpoint, if it is still pending, and tells the tasks.
    pub fn abort(&mut self, id: CheckpointId, reason: AbortReason, cluster: &mut Cluster<'_>) {
        let rows_queued = cluster.graph.network().rows_in_flight();
        let Some(stats) = self
            .coordinator
            .abort(id, reason, rows_queued, cluster.now())
        else {
            return;
        };
        cancel_events_of(id, cluster.env);
        // A coordinator that is lost can tell nobody.
        if reason != AbortReason::CoordinatorLost {
            cluster
                .env
                .schedule_in(cost::CALL, JobEvent::NotifyAborted(id));
            self.schedule_release(id, cluster.env);
            self.retry_if_final(stats.trigger, cluster);
        }
        cluster
            .env
            .record(CheckpointEvent::Aborted(Box::new(stats)));
    }

    pub fn abort_all(&mut self, reason: AbortReason, cluster: &mut Cluster<'_>) {
        for id in Vec::from_iter(self.coordinator.pending()) {
            self.abort(id, reason, cluster);
        }
    }

    /// Word of an abort reaches the tasks, which may unblock their inputs.
    pub fn notify_aborted(&self, id: CheckpointId, cluster: &mut Cluster<'_>) -> Result<()> {
        for task in cluster.graph.running() {
            cluster.barriers(task).on_abort(id)?;
        }
        cluster.wake_all();
        Ok(())
    }

    /// A checkpoint has run out of time. Returns the cause, if the job has to fail over for it.
    pub fn expire(&mut self, id: CheckpointId, cluster: &mut Cluster<'_>) -> Option<FailureCause> {
        self.abort(id, AbortReason::Expired, cluster);
        if self.coordinator.trigger_of(id).stops_job() {
            return Some(FailureCause::StopFailed(id));
        }
        let expiries = self
            .coordinator
            .count_expiry(id, &cluster.plan.checkpoints)?;
        Some(FailureCause::Expiries(expiries))
    }
}

/// Paused sources, failures and restarts.
impl CheckpointDriver {
    /// Word that their checkpoint is over reaches the paused sources.
    pub fn release_sources(&mut self, id: CheckpointId, cluster: &mut Cluster<'_>) {
        if self.pause.is_some_and(|pause| pause.checkpoint() == id) {
            let halted = self.end_pause(cluster.now());
            cluster.env.record(CheckpointEvent::Released { id, halted });
            cluster.wake_all();
        }
    }

    /// Ends the sources' pause, if there is one, and returns how long it lasted.
    pub fn end_pause(&mut self, now: Time) -> Duration {
        let Some(pause) = self.pause.take() else {
            return Duration::ZERO;
        };
        let halted = now - pause.since();
        self.coordinator
            .note_sources_paused(pause.checkpoint(), halted);
        halted
    }

    /// Some tasks are going down, so no pending checkpoint can complete.
    pub fn on_tasks_stopping(&mut self, outage: &Outage, cluster: &mut Cluster<'_>) {
        self.coordinator.withdraw(CheckpointTrigger::Redeploy);
        self.abort_all(AbortReason::TasksStopped, cluster);
        self.coordinator.on_failover(|task| outage.includes(task));
        if outage.cause == FailureCause::Rescale {
            self.coordinator.on_rescale();
        }
        stop_timer(cluster.env);
        cluster.env.external.storage.take_stalled_writes();
    }

    /// Starts the timer again once every task is up. After a failover the first checkpoint is due
    /// after the minimum pause, so that a job that keeps failing can still make progress. A job
    /// that is deployed anew waits for an interval.
    pub fn on_tasks_restarted(&mut self, cause: FailureCause, cluster: &mut Cluster<'_>) {
        self.is_leaderless = false;
        stop_timer(cluster.env);
        let config = &cluster.plan.checkpoints;
        if config.interval.is_none() || cluster.graph.tasks().iter().any(Task::is_down) {
            return;
        }
        if cause.is_failover() {
            cluster
                .env
                .schedule_in(config.min_pause, JobEvent::CheckpointDue);
        } else {
            self.set_timer(cluster);
        }
    }

    /// The coordinator is lost with its JobManager. Returns the request that a user had waiting.
    pub fn on_leader_lost(&mut self, cluster: &mut Cluster<'_>) -> Option<CheckpointTrigger> {
        self.abort_all(AbortReason::CoordinatorLost, cluster);
        let lost_request = self
            .coordinator
            .next_request()
            .filter(|trigger| !trigger.is_automatic());
        self.coordinator = self.coordinator.successor();
        self.is_leaderless = true;
        stop_timer(cluster.env);
        lost_request
    }

    fn schedule_release(&mut self, id: CheckpointId, env: &mut Environment) {
        if let Some(pause) = self.pause.as_mut().filter(|pause| pause.checkpoint() == id) {
            pause.stop_draining();
            env.schedule_in(cost::CALL, JobEvent::ReleaseSources(id));
        }
    }

    pub fn coordinator(&self) -> &CheckpointCoordinator {
        &self.coordinator
    }

    pub fn source_pause(&self) -> Option<SourcePause> {
        self.pause
    }

    pub fn loses_next_notice(&self) -> bool {
        self.loses_next_notice
    }
}

fn stop_timer(env: &mut Environment) {
    env.cancel(|event| matches!(event, JobEvent::CheckpointDue));
}

/// Cancels the timeouts and the outstanding writes of a checkpoint that is over.
fn cancel_events_of(id: CheckpointId, env: &mut Environment) {
    env.cancel(|event| match event {
        JobEvent::CheckpointExpired(expiring) => *expiring == id,
        JobEvent::AlignmentTimeout(barrier) => barrier.id == id,
        JobEvent::Acknowledge(ack) => ack.id == id,
        _ => false,
    });
}

/// Logs which files each LSM tree uploaded and shared, and which went with the `dropped`
/// checkpoint.
fn log_file_changes(
    checkpoint: &CompletedCheckpoint,
    dropped: Option<&CompletedCheckpoint>,
    env: &mut Environment,
) {
    for state in checkpoint
        .states
        .iter()
        .filter(|state| !state.files().is_empty())
    {
        let (shared, uploaded) = state.files().iter().partition(|file| file.is_shared);
        let dropped_states = dropped.iter().flat_map(|dropped| dropped.states.iter());
        let deleted = dropped_states
            .filter(|old| old.subtask() == state.subtask())
            .flat_map(|old| old.files())
            .filter(|file| env.external.storage.references(file) == 0);
        let names = |files: Vec<&StoredFile>| files.iter().map(|file| file.name).collect();
        let event = OperatorEvent::Stored {
            id: checkpoint.id,
            uploaded: names(uploaded),
            shared: names(shared),
            deleted: names(deleted.collect()),
        };
        env.record(TraceEvent::Operator(state.subtask(), Box::new(event)));
    }
}
