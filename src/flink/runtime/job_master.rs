//! Routes each event of a job to the part that handles it: Flink's `JobMaster`.
//!
//! A part may call those below it, as `Failover` calls the `CheckpointDriver` to abort checkpoints.
//! What has to go upwards, such as an expiry that fails the job, is returned, and passed on here.

use super::activity;
use super::cluster::Cluster;
use super::event::JobEvent;
use super::intervention::Intervention;
use super::job::JobStatus;
use super::task::TurnRules;
use super::termination::Termination;
use super::trace::{MissedAction, TraceEvent};
use crate::base::error::Result;
use crate::flink::checkpoint::{
    AbortReason, Acknowledgement, CheckpointDriver, CheckpointTrigger, JobProgress,
};
use crate::flink::connectors::source::Addition;
use crate::flink::failover::{Chaos, Failover, FailoverPhase, FaultEvent, Leadership, Outage};
use crate::flink::graph::JobPlan;
use crate::flink::network::TaskId;
use crate::protocol::{CheckpointId, VertexId};
use crate::sim::Time;

/// The state of everything that controls a job from outside its tasks.
#[derive(Clone)]
pub(super) struct JobManager {
    checkpoints: CheckpointDriver,
    failover: Failover,
    leadership: Leadership,
    termination: Termination,
    chaos: Chaos,
    /// The interventions that wait for the job to be back, in order.
    postponed: Vec<Intervention>,
}

impl JobManager {
    pub fn new(plan: &JobPlan) -> JobManager {
        JobManager {
            checkpoints: CheckpointDriver::default(),
            failover: Failover::new(plan),
            leadership: Leadership::default(),
            termination: Termination::default(),
            chaos: Chaos::new(plan),
            postponed: Vec::new(),
        }
    }

    pub fn status(&self) -> JobStatus {
        match (self.termination.final_status(), self.failover.down_until()) {
            (Some(status), _) => status,
            (None, Some(until)) => JobStatus::Down { until },
            (None, None) => JobStatus::Running,
        }
    }

    pub fn back_at(&self) -> Option<Time> {
        let new_leader_ready = self
            .leadership
            .failover()
            .map(|failover| failover.end_of(FailoverPhase::Deploying));
        self.failover.down_until().or(new_leader_ready)
    }

    pub fn is_winding_down(&self) -> bool {
        self.termination.is_winding_down()
    }

    pub fn checkpoints(&self) -> &CheckpointDriver {
        &self.checkpoints
    }

    pub fn failover(&self) -> &Failover {
        &self.failover
    }

    pub fn failover_mut(&mut self) -> &mut Failover {
        &mut self.failover
    }

    pub fn leadership(&self) -> &Leadership {
        &self.leadership
    }
}

/// The JobManager at work on its cluster, for the length of one event.
pub(super) struct JobMaster<'a> {
    manager: &'a mut JobManager,
    cluster: Cluster<'a>,
}

impl<'a> JobMaster<'a> {
    pub fn new(manager: &'a mut JobManager, cluster: Cluster<'a>) -> JobMaster<'a> {
        JobMaster { manager, cluster }
    }

    pub fn start(&mut self) {
        let cluster = &mut self.cluster;
        cluster.extension.on_start(cluster.graph, cluster.env);
        cluster.wake_all();
        self.manager.checkpoints.on_job_start(cluster);
    }

    pub fn handle(&mut self, event: JobEvent) -> Result<()> {
        let JobManager {
            checkpoints,
            failover,
            leadership,
            termination,
            ..
        } = self.manager;
        let cluster = &mut self.cluster;
        match event {
            JobEvent::Wake(task)
            | JobEvent::TimerAlarm(task)
            | JobEvent::HousekeepingAlarm(task) => self.wake(task)?,

            JobEvent::CheckpointDue => checkpoints.on_timer(cluster),
            JobEvent::TriggerCheckpoint(barrier) => {
                checkpoints.trigger_sources(barrier, cluster)?
            }
            JobEvent::AlignmentTimeout(barrier) => {
                checkpoints.on_alignment_timeout(barrier, cluster)
            }
            JobEvent::CheckpointExpired(id) => self.expire(id)?,
            JobEvent::Acknowledge(ack) => self.acknowledge(ack),
            JobEvent::Decline(id, task) => {
                checkpoints.abort(id, AbortReason::Declined(task), cluster)
            }
            JobEvent::NotifyComplete(id) => {
                let progress = checkpoints.notify_complete(id, cluster);
                self.finish_if(progress);
            }
            JobEvent::NotifyAborted(id) => checkpoints.notify_aborted(id, cluster)?,
            JobEvent::ReleaseSources(id) => checkpoints.release_sources(id, cluster),

            JobEvent::Restart(outage) => self.restart(&outage),
            JobEvent::LeaderFailover(phase) => {
                leadership.enter_phase(phase, failover, checkpoints, cluster)
            }
            JobEvent::HeartbeatMissed => {
                leadership.on_heartbeat_missed(failover, checkpoints, cluster)
            }

            JobEvent::Intervene(intervention) => self.intervene(intervention)?,
            JobEvent::Chaos => self.inject_failure()?,
            JobEvent::TimeUp => match failover.down_until() {
                Some(restart) => cluster.env.schedule(restart, JobEvent::TimeUp),
                None => termination.wind_down(cluster),
            },
        }
        Ok(())
    }

    fn wake(&mut self, task: TaskId) -> Result<()> {
        let rules = TurnRules {
            are_sources_paused: self.manager.checkpoints.source_pause().is_some(),
            is_winding_down: self.manager.is_winding_down(),
        };
        let was_drained = self.cluster.graph.task(task).is_drained();
        self.cluster.wake(task, rules)?;
        if !was_drained && self.cluster.graph.task(task).is_drained() {
            self.on_task_drained(task);
        }
        Ok(())
    }
}

/// Checkpoints and restarts.
impl JobMaster<'_> {
    pub fn request_checkpoint(&mut self, trigger: CheckpointTrigger) {
        self.manager.checkpoints.request(trigger, &mut self.cluster);
    }

    pub fn snapshot_stopped_world(&mut self) -> Result<()> {
        self.manager
            .checkpoints
            .snapshot_stopped_world(&mut self.cluster)
    }

    pub fn start_requested_checkpoint(&mut self) -> Result<()> {
        let progress = self
            .manager
            .checkpoints
            .start_requested(&mut self.cluster)?;
        self.finish_if(progress);
        Ok(())
    }

    fn acknowledge(&mut self, ack: Acknowledgement) {
        let JobManager {
            checkpoints,
            failover,
            termination,
            ..
        } = self.manager;
        let Some(trigger) = checkpoints.acknowledge(ack, &mut self.cluster) else {
            return;
        };
        termination.on_checkpoint_completed();
        match trigger {
            CheckpointTrigger::Rescale(parallelism) => {
                failover.rescale(parallelism, checkpoints, &mut self.cluster)
            }
            CheckpointTrigger::Redeploy => failover.redeploy(checkpoints, &mut self.cluster),
            _ => {}
        }
    }

    fn expire(&mut self, id: CheckpointId) -> Result<()> {
        let JobManager {
            checkpoints,
            failover,
            termination,
            ..
        } = self.manager;
        let cluster = &mut self.cluster;
        let failure = checkpoints.expire(id, cluster);
        if termination.give_up_if_hopeless(failure, failover, checkpoints, cluster) {
            return Ok(());
        }
        match failure {
            Some(cause) => failover.fail(cause, checkpoints, cluster),
            None => Ok(()),
        }
    }

    fn restart(&mut self, outage: &Outage) {
        let JobManager {
            checkpoints,
            failover,
            leadership,
            termination,
            postponed,
            ..
        } = self.manager;
        let cluster = &mut self.cluster;
        failover.restore(outage, cluster);
        termination.on_restart(outage, cluster.graph);
        leadership.on_restart();
        cluster
            .graph
            .apply_slowdowns(&cluster.env.external.slowdowns);
        cluster.wake_all();
        checkpoints.on_tasks_restarted(outage.cause, cluster);
        for intervention in postponed.drain(..) {
            cluster
                .env
                .schedule(cluster.now(), JobEvent::Intervene(intervention));
        }
    }
}

/// The end of the run.
impl JobMaster<'_> {
    pub fn drain_if_finished(&mut self, task: TaskId) {
        if self.cluster.stream_task(task).drain_if_finished() {
            self.on_task_drained(task);
        }
    }

    pub fn stop_if_quiet(&mut self) {
        let cluster = &mut self.cluster;
        let checkpoints = &self.manager.checkpoints;
        if self.manager.status() == JobStatus::Running
            && activity::has_nothing_to_wait_for(
                cluster.graph,
                cluster.env,
                checkpoints.coordinator(),
            )
        {
            self.manager.termination.stop(checkpoints, cluster);
        }
    }

    /// A task has handled all its input.
    fn on_task_drained(&mut self, id: TaskId) {
        let cluster = &mut self.cluster;
        if cluster.graph.task(id).sink_writer().is_none() {
            // A table that is only looked up in stays open for as long as any other is being read.
            if !activity::is_reading(cluster.graph) {
                cluster.close_sources();
            }
            return;
        }
        let has_leader = self.manager.leadership.failover().is_none();
        if !cluster.graph.is_drained() || !has_leader {
            return;
        }
        if cluster.plan.checkpoints.interval.is_some() {
            self.manager.checkpoints.request_final(cluster);
        } else {
            cluster.commit_sinks(None);
            self.finish_if(JobProgress::Finished);
        }
    }

    fn finish_if(&mut self, progress: JobProgress) {
        if progress == JobProgress::Finished {
            self.manager.checkpoints.end_pause(self.cluster.now());
            self.manager.termination.finish(&mut self.cluster);
        }
    }
}

/// What the user and the seed do to the job.
impl JobMaster<'_> {
    /// The time to the next fault counts from when the job is up, so that it can get somewhere.
    pub fn schedule_chaos(&mut self) {
        let up_at = self.manager.back_at().unwrap_or(self.cluster.now());
        if let Some(delay) = self.manager.chaos.next_delay(self.cluster.plan) {
            self.cluster.env.schedule(up_at + delay, JobEvent::Chaos);
        }
    }

    fn inject_failure(&mut self) -> Result<()> {
        let JobManager {
            chaos,
            failover,
            checkpoints,
            ..
        } = self.manager;
        let fault = chaos.choose_fault(failover, checkpoints.coordinator(), &mut self.cluster);
        self.intervene(fault)?;
        self.schedule_chaos();
        Ok(())
    }

    fn intervene(&mut self, intervention: Intervention) -> Result<()> {
        let is_down = self.manager.failover.down_until().is_some();
        let has_to_wait =
            is_down || (intervention.needs_job_manager() && self.manager.back_at().is_some());
        let JobManager {
            checkpoints,
            failover,
            leadership,
            postponed,
            ..
        } = self.manager;
        let cluster = &mut self.cluster;
        match intervention {
            // These three get their answer at once, even while the job is down.
            Intervention::CrashCoordinator => {
                return leadership.crash_leader(failover, checkpoints, cluster);
            }
            Intervention::Crash(task)
                if let Some(restart) = Failover::pending_restart(task, cluster) =>
            {
                let restart_in = restart - cluster.now();
                cluster
                    .env
                    .record(FaultEvent::AlreadyDown { task, restart_in });
            }
            Intervention::Checkpoint(trigger) if cluster.plan.is_batch => {
                cluster
                    .env
                    .record_missed_action(MissedAction::BatchMode(trigger));
            }

            _ if has_to_wait => postponed.push(intervention),

            Intervention::Crash(task) => return failover.crash(task, checkpoints, cluster),
            Intervention::Rescale(parallelism) => {
                failover.rescale(parallelism, checkpoints, cluster)
            }
            Intervention::Checkpoint(trigger) => checkpoints.request(trigger, cluster),
            Intervention::AbortCheckpoint => match checkpoints.coordinator().pending().last() {
                Some(newest) => checkpoints.abort(newest, AbortReason::Requested, cluster),
                None => cluster
                    .env
                    .record_missed_action(MissedAction::NothingPending),
            },
            Intervention::LoseNotice => checkpoints.lose_next_notice(cluster.env),
            Intervention::Feed {
                sources,
                partition,
                additions,
            } => {
                for addition in additions {
                    feed(&sources, partition, addition, cluster);
                }
            }
            Intervention::SlowDown(components, slowdown) => {
                for component in components {
                    cluster.env.record(TraceEvent::SlowedDown {
                        component,
                        slowdown,
                    });
                    cluster.env.external.slowdowns.set(component, slowdown);
                }
                cluster.apply_slowdowns();
            }
            Intervention::Extension(action) => cluster.extension.on_action(action),
        }
        Ok(())
    }
}

/// Adds one thing to a table, which each of `sources` reads.
fn feed(
    sources: &[VertexId],
    partition: Option<usize>,
    addition: Addition,
    cluster: &mut Cluster<'_>,
) {
    let mut is_taken = false;
    for &source in sources {
        is_taken |= cluster.feed(source, partition, &addition);
    }
    let source = sources[0];
    if is_taken {
        cluster.env.record(TraceEvent::Fed {
            source,
            partition,
            addition,
        });
    } else {
        cluster
            .env
            .record_missed_action(MissedAction::SourceEnded(source));
    }
}
