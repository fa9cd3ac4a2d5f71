//! How a run ends.
//!
//! With bounded sources the job *finishes*, as it does in Flink. With open sources it never would,
//! so the run is *stopped* with the job still up: at a stated time, once nothing is left to happen,
//! or when its checkpoints would go on expiring for ever. The log then says what was left waiting,
//! since that is often the very thing that a user wants explained.

use super::cluster::Cluster;
use super::environment::Environment;
use super::event::JobEvent;
use super::execution_graph::ExecutionGraph;
use super::job::JobStatus;
use super::task::Task;
use super::trace::{MissedAction, TraceEvent};
use super::{activity, waiting};
use crate::base::settings;
use crate::flink::checkpoint::{CheckpointDriver, CheckpointEvent};
use crate::flink::failover::{Failover, FailureCause, FaultEvent, Outage};
use crate::flink::slowdown::JobComponent;
use crate::sim::Time;

/// How often the same thing has to go wrong for a run to be given up.
const TRIES: u32 = 3;

/// The same where the restart strategy has a limit, and so may yet end the job by itself.
const TRIES_WITH_RESTART_LIMIT: u32 = 100;

/// A task that is busy for more than this share of its time is called the bottleneck.
const BOTTLENECK_SHARE: f64 = 0.9;

#[derive(Clone, Default)]
pub(super) struct Termination {
    /// `None` until the run is over.
    final_status: Option<JobStatus>,
    /// Whether the time is up. No more is read, and what is on its way is delivered.
    is_winding_down: bool,
    stalemate: Stalemate,
}

impl Termination {
    pub fn final_status(&self) -> Option<JobStatus> {
        self.final_status
    }

    pub fn is_winding_down(&self) -> bool {
        self.is_winding_down
    }

    /// The job has handled all its input, and its sinks have committed.
    pub fn finish(&mut self, cluster: &mut Cluster<'_>) {
        log_pending_timers(cluster);
        cluster.extension.on_end(cluster.env);
        cluster.audit_end();
        let rows = cluster.env.external.sinks.change_count();
        cluster.env.record(TraceEvent::Finished {
            rows,
            late_rows: cluster.graph.late_rows(),
        });
        self.end(JobStatus::Finished, cluster.env);
    }

    /// The time is up. Stopping at once could part the two halves of an update, so the sources
    /// stop, and the rows that they have read flow on.
    pub fn wind_down(&mut self, cluster: &mut Cluster<'_>) {
        log_time_up(cluster);
        // A batch job emits nothing until its input ends.
        if cluster.plan.is_batch {
            cluster.close_sources();
            return;
        }
        self.is_winding_down = true;
        cancel_events(cluster.env, |event| {
            matches!(
                event,
                JobEvent::Intervene(_)
                    | JobEvent::Chaos
                    | JobEvent::TimerAlarm(_)
                    | JobEvent::HousekeepingAlarm(_)
            )
        });
    }

    /// Nothing is left to happen.
    pub fn stop(&mut self, checkpoints: &CheckpointDriver, cluster: &mut Cluster<'_>) {
        if cluster.plan.is_batch && cluster.close_sources() {
            return;
        }
        log_pending_timers(cluster);
        // A run that is cut short or stalled may be in the middle of its replay.
        let is_stalled = cluster.env.external.slowdowns.stalled().next().is_some();
        if !self.is_winding_down && !is_stalled {
            cluster.audit_upserts();
        }
        self.end_with_job_up(checkpoints, cluster);
    }

    /// A checkpoint has expired, and `failure` is what that will do to the job. Stops the run, and
    /// returns true, if its checkpoints would go on expiring for ever.
    pub fn give_up_if_hopeless(
        &mut self,
        failure: Option<FailureCause>,
        failover: &Failover,
        checkpoints: &CheckpointDriver,
        cluster: &mut Cluster<'_>,
    ) -> bool {
        self.stalemate.on_expiry(cluster);
        let fails_over = failure.is_some();
        let failed_tries = if fails_over {
            self.stalemate.count_failover()
        } else {
            self.stalemate.idle_expiries
        };
        let tries = if fails_over && failover.has_restart_limit(cluster.plan) {
            TRIES_WITH_RESTART_LIMIT
        } else {
            TRIES
        };
        if failed_tries < tries || activity::has_actions_ahead(cluster.env) {
            return false;
        }
        cluster.env.record(FaultEvent::GaveUp { tries, fails_over });
        self.end_with_job_up(checkpoints, cluster);
        true
    }

    pub fn on_checkpoint_completed(&mut self) {
        self.stalemate.idle_expiries = 0;
    }

    pub fn on_restart(&mut self, outage: &Outage, graph: &ExecutionGraph) {
        let restarted = graph
            .tasks()
            .iter()
            .filter(|task| outage.includes(task.subtask()));
        self.stalemate.on_restart(RestartPoint {
            rows_read: graph.offsets().into_iter().sum(),
            rows_restored: restarted.map(|task| task.mailbox().restored_rows()).sum(),
        });
    }

    fn end_with_job_up(&mut self, checkpoints: &CheckpointDriver, cluster: &mut Cluster<'_>) {
        let env = &mut *cluster.env;
        cluster.extension.on_end(env);
        let stalled = env.external.slowdowns.stalled().next();
        if let Some(component) = stalled {
            env.record(TraceEvent::LeftStalled(component));
        }
        if let Some(id) = checkpoints.coordinator().pending().next() {
            env.record(CheckpointEvent::LeftPending(id));
        }
        let uncommitted = cluster.graph.uncommitted_rows();
        if uncommitted > 0 {
            env.record(TraceEvent::LeftUncommitted(uncommitted));
        }
        env.record(TraceEvent::Stopped {
            rows: env.external.sinks.change_count(),
        });
        self.end(JobStatus::Stopped, env);
    }

    fn end(&mut self, status: JobStatus, env: &mut Environment) {
        self.final_status = Some(status);
        cancel_events(env, |_| true);
    }
}

/// Counts how often checkpoints have expired with nothing gained.
#[derive(Clone, Copy, Default)]
struct Stalemate {
    restart_point: RestartPoint,
    /// The failovers for an expiry since the job last restarted from somewhere new.
    failovers: u32,
    /// The expiries in a row of checkpoints that had the job to themselves.
    idle_expiries: u32,
    last_idle_expiry: Time,
    /// The fewest messages that the channels held at an expiry, since the job was last at work.
    least_backlog: Option<usize>,
}

/// How far a job has got when it restarts. A new checkpoint id alone would not show progress,
/// because a checkpoint can complete before any row has been read.
#[derive(Clone, Copy, Default, PartialEq)]
struct RestartPoint {
    rows_read: u64,
    rows_restored: u64,
}

impl Stalemate {
    fn on_restart(&mut self, point: RestartPoint) {
        if point != self.restart_point {
            self.restart_point = point;
            self.failovers = 0;
        }
    }

    fn count_failover(&mut self) -> u32 {
        self.failovers += 1;
        self.failovers
    }

    /// Counts an expiry if nothing explains it, so that the next checkpoint would fare no better.
    fn on_expiry(&mut self, cluster: &Cluster<'_>) {
        if are_rows_moving(cluster) {
            self.idle_expiries = 0;
            self.least_backlog = None;
            return;
        }
        if !self.was_idle_for_whole_timeout(cluster) {
            return;
        }

        // Even then, a slow task may be working off the barriers of older checkpoints.
        let channels = cluster.graph.network().channels();
        let backlog: usize = channels.iter().map(|channel| channel.sent().len()).sum();
        let least_before = self.least_backlog.unwrap_or(backlog);
        if backlog < least_before {
            self.idle_expiries = 0;
        } else {
            self.idle_expiries += 1;
        }
        self.least_backlog = Some(least_before.min(backlog));
        self.last_idle_expiry = cluster.now();
    }

    /// Whether the checkpoint that has just expired had the job to itself from its start.
    fn was_idle_for_whole_timeout(&self, cluster: &Cluster<'_>) -> bool {
        let tasks = cluster.graph.tasks().iter();
        let last_work = tasks.map(|task| task.work_clock().works_until());
        let idle_since = last_work.fold(self.last_idle_expiry, Time::max);
        let timeout = cluster.plan.checkpoints.timeout;
        timeout.is_some_and(|timeout| idle_since + timeout <= cluster.now())
    }
}

/// Rows in a channel count as moving, unless a stall may be holding them there.
fn are_rows_moving(cluster: &Cluster<'_>) -> bool {
    let mut stalled = cluster.env.external.slowdowns.stalled();
    let can_rows_move = stalled.all(|component| component == JobComponent::Storage);
    let has_rows_in_flight = cluster.graph.network().rows_in_flight() > 0;
    activity::is_handling_data(cluster.graph, cluster.env) || (can_rows_move && has_rows_in_flight)
}

/// Logs, for each operator, the earliest thing that it waits for and that never came.
fn log_pending_timers(cluster: &mut Cluster<'_>) {
    let graph = &*cluster.graph;
    for vertex in cluster.plan.graph.ids() {
        let timers = graph
            .subtasks(vertex)
            .iter()
            .filter_map(|task| waiting::pending_timer(graph, task));
        if let Some(earliest) = timers.min_by_key(|timer| timer.needs) {
            cluster.env.record(TraceEvent::LeftWaiting(earliest));
        }
    }
}

fn log_time_up(cluster: &mut Cluster<'_>) {
    let now = cluster.now();
    let graph = &*cluster.graph;
    let backpressured_share = |task: &Task| {
        graph
            .network()
            .backpressured_time(task.id(), now)
            .ratio(now - task.up_since())
    };
    let busy_share = |task: &Task| {
        task.work_clock()
            .busy_time(now)
            .ratio(now - task.up_since())
    };

    let sources = graph.tasks().iter().filter(|task| task.inputs().is_empty());
    let most_backpressured = sources.map(backpressured_share).fold(0.0, f64::max);
    let bottleneck = graph
        .tasks()
        .iter()
        .find(|task| busy_share(task) > BOTTLENECK_SHARE);
    cluster.env.record(TraceEvent::TimeUp {
        is_stated: cluster
            .plan
            .script
            .settings
            .get(&settings::RUN_DURATION)
            .is_some(),
        backpressured_percent: (most_backpressured * 100.0) as u32,
        bottleneck: bottleneck.map(Task::subtask),
    });
}

/// Takes events out of the queue, and logs each of the user's actions among them as missed.
fn cancel_events(env: &mut Environment, is_cancelled: impl Fn(&JobEvent) -> bool) {
    let missed = env
        .pending_events()
        .filter(|(_, event)| is_cancelled(event) && matches!(event, JobEvent::Intervene(_)));
    let times: Vec<Time> = missed.map(|(at, _)| at).collect();
    for at in times {
        env.record(TraceEvent::ActionMissed {
            at_ms: at.millis(),
            why: MissedAction::JobOver,
        });
    }
    env.cancel(is_cancelled);
}
