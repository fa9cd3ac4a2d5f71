//! Faults, and coming back from them.
//!
//! A crash stops its *failover region*: every task that channels link to the one that failed. One
//! hash edge, or a sink that is a single task, makes that the whole job. The new tasks get nothing
//! from the old ones but what the latest completed checkpoint put in storage.

use std::rc::Rc;

use super::restart_strategy::Exhausted;
use crate::base::error::{Class, Result};
use crate::base::settings::FailoverStrategy;
use crate::base::{settings, sorting};
use crate::flink::checkpoint::{AbortReason, CheckpointTrigger};
use crate::flink::graph::Placement;
use crate::flink::runtime::{
    ExecutionGraph, ExecutionState, FaultEvent, Intervention, Job, JobEvent, JobStatus, Miss, Task,
    TaskId, TraceEvent, cost,
};
use crate::labs::load::PolicyObstacle;
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::Time;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureCause {
    Crash(Subtask),
    /// This many checkpoints in a row expired, which is more than are tolerated.
    Expiries(u32),
    /// The savepoint at which the job was stopping expired.
    StopFailed(CheckpointId),
    Rescale,
    CoordinatorLost,
}

/// A time in which some tasks, or all, are down.
#[derive(Clone, Debug)]
pub struct Outage {
    pub since: Time,
    pub cause: FailureCause,
    /// `None` for the whole job.
    pub region: Option<Rc<[Subtask]>>,
}

#[derive(Clone, Debug)]
pub struct Recovery {
    pub outage: Outage,
    pub at: Time,
    pub checkpoint: Option<CheckpointId>,
    pub parallelism: u32,
}

impl Outage {
    pub fn includes(&self, task: Subtask) -> bool {
        self.region
            .as_ref()
            .is_none_or(|region| region.contains(&task))
    }
}

impl FailureCause {
    /// Whether the restart strategy brings the tasks back. Otherwise the job is deployed anew.
    pub(crate) fn is_failover(self) -> bool {
        matches!(
            self,
            FailureCause::Crash(_) | FailureCause::Expiries(_) | FailureCause::StopFailed(_)
        )
    }

    pub fn name(self) -> &'static str {
        match self {
            FailureCause::Crash(_) => "crash",
            FailureCause::Expiries(_) | FailureCause::StopFailed(_) => "checkpoint-expired",
            FailureCause::Rescale => "rescale",
            FailureCause::CoordinatorLost => "coordinator-lost",
        }
    }
}

impl Job {
    /// The outages that have not ended.
    pub fn outages(&self) -> impl Iterator<Item = &Outage> {
        self.scheduler.pending().filter_map(|(_, tick)| {
            if let JobEvent::Restart(outage) = tick {
                Some(outage)
            } else {
                None
            }
        })
    }

    pub fn would_restart(&self) -> bool {
        self.restarts
            .clone()
            .on_failure(&self.blueprint.script.settings, self.now())
            .is_ok()
    }

    pub(crate) fn rescale(&mut self, parallelism: u32) {
        let layout = Placement::new(&self.blueprint, parallelism)
            .expect("a rescale is checked before it is asked for");
        let from = self.deployment.layout.parallelism;
        let moved = self
            .deployment
            .layout
            .groups_moved_in(&layout, &self.blueprint.graph);
        self.record(FaultEvent::Rescaling {
            from,
            to: parallelism,
            moved,
        });
        self.give_up_move(PolicyObstacle::Rescaled);
        self.go_down(
            FailureCause::Rescale,
            None,
            Some(Rc::new(layout)),
            self.now() + cost::DEPLOY,
        );
    }

    /// Has the job stop at a savepoint, and start again in this layout.
    pub(crate) fn plan(&mut self, layout: Placement) {
        self.planned = Some(Rc::new(layout));
        self.request_checkpoint(CheckpointTrigger::Reshape);
    }

    /// That savepoint is complete.
    pub(crate) fn reshape(&mut self) {
        let (layout, until) = (
            self.planned.take(),
            self.now() + cost::DEPLOY + self.time_to_ship_all(),
        );
        self.go_down(FailureCause::Rescale, None, layout, until);
    }

    /// When the tasks that a crash of `target` would hit restart, if they have already failed and
    /// are still waiting out the restart strategy's delay. Such a crash finds nothing running, and
    /// so is no new attempt.
    pub(crate) fn pending_restart(&self, target: Option<Subtask>) -> Option<Time> {
        let is_hit = |outage: &Outage| match target {
            Some(task) => outage.includes(task) && self.deployment.find(task).is_some(),
            None => self.deployment.running().next().is_none(),
        };
        self.scheduler.pending().find_map(|(at, tick)| {
            let JobEvent::Restart(outage) = tick else {
                return None;
            };
            let is_deploying = at < self.now() + cost::DEPLOY;
            (outage.cause.is_failover() && is_hit(outage) && !is_deploying).then_some(at)
        })
    }

    /// Of `target`, or of a running task that the seed chooses.
    pub(crate) fn crash(&mut self, target: Option<Subtask>) -> Result<()> {
        let running: Vec<TaskId> = self.deployment.running().collect();
        let task = target.unwrap_or_else(|| {
            // With every region down, the crash waits for the sink.
            let chosen = running.get(self.victims.below(running.len() as u32) as usize);
            self.deployment.tasks[chosen.map_or(self.deployment.tasks.len() - 1, |id| id.0)].subtask
        });
        let why = match self.deployment.find(task).map(|task| task.life) {
            Some(ExecutionState::Running) if self.fail_over_to_standby(task) => return Ok(()),
            Some(ExecutionState::Running) => return self.fail(FailureCause::Crash(task)),
            Some(ExecutionState::Down { until, .. }) => {
                self.inject(until, Intervention::Crash(target));
                return Ok(());
            }
            Some(ExecutionState::Exited) => Miss::TaskExited(task),
            None => Miss::NoSuchSubtask(task),
        };
        self.record(TraceEvent::ActionMissed {
            at_ms: self.now().millis(),
            why,
        });
        Ok(())
    }

    /// A checkpoint has had its time.
    pub(crate) fn expire(&mut self, id: CheckpointId) -> Result<()> {
        self.abort(id, AbortReason::Expired);
        let failure = if self
            .coordinator
            .record(id)
            .is_some_and(|record| record.occasion.stops_job())
        {
            Some(FailureCause::StopFailed(id))
        } else {
            self.coordinator
                .count_expiry(id, &self.blueprint.checkpoints)
                .map(FailureCause::Expiries)
        };
        if self.gives_up(failure.is_some()) {
            return Ok(());
        }
        failure.map_or(Ok(()), |cause| self.fail(cause))
    }

    fn fail(&mut self, cause: FailureCause) -> Result<()> {
        let (now, settings) = (self.now(), &self.blueprint.script.settings);
        let region = match cause {
            FailureCause::Crash(task)
                if settings.get(&settings::FAILOVER) == FailoverStrategy::Region =>
            {
                self.deployment.region_of(task)
            }
            _ => None,
        };
        let restart_in = self
            .restarts
            .on_failure(settings, now)
            .map(|delay| delay + cost::DEPLOY);
        let region = region.filter(|_| restart_in.is_ok());
        let is_lost = |task: &&Task| {
            region
                .as_ref()
                .is_none_or(|region| region.contains(&task.subtask))
        };
        let rows_in_flight = self
            .deployment
            .tasks
            .iter()
            .filter(is_lost)
            .map(|task| self.deployment.rows_bound_for(task))
            .sum();
        let stopped = region
            .as_ref()
            .map(|region| (region.len(), self.deployment.tasks.len()));
        self.record(FaultEvent::Failed {
            cause,
            stopped,
            rows_in_flight,
            restart_in,
        });
        self.go_down(
            cause,
            region,
            None,
            restart_in.map_or(Time::NEVER, |delay| now + delay),
        );
        restart_in.map(drop).map_err(|exhausted| {
            let what = match cause {
                FailureCause::Crash(task) => {
                    format!("The task {} crashed", self.blueprint.task_name(task))
                }
                FailureCause::StopFailed(_) => {
                    "The savepoint at which the job was stopping expired".into()
                }
                _ => "A checkpoint expired".into(),
            };
            Class::WeirJobFailed.error(match exhausted {
                Exhausted::NoStrategy if self.blueprint.is_batch => format!(
                    "{what}, and the job has no restart strategy. In batch mode Flink has one \
                     only when `{}` is set.",
                    settings::RESTART_STRATEGY.key
                ),
                Exhausted::NoStrategy => format!(
                    "{what}, and the job has no restart strategy. Flink has one by default only \
                     when `{}` is set.",
                    settings::CHECKPOINT_INTERVAL.key
                ),
                Exhausted::Attempts(setting, most) => {
                    format!(
                        "{what}, and the job has no restart left: `{}` is {most}.",
                        setting.key
                    )
                }
            })
        })
    }

    /// Loses the tasks of a region, the messages between them, and every pending checkpoint. They
    /// come back in `layout`, or else as they were, with any move of state seen through.
    pub(crate) fn go_down(
        &mut self,
        cause: FailureCause,
        region: Option<Rc<[Subtask]>>,
        layout: Option<Rc<Placement>>,
        until: Time,
    ) {
        let (outage, layout) = (
            Outage {
                since: self.now(),
                cause,
                region,
            },
            layout.unwrap_or_else(|| self.layout_once_moved()),
        );
        if layout != self.deployment.layout && self.migration.is_none() {
            self.former = Some(self.deployment.layout.clone());
        }
        self.planned = None;
        self.coordinator.withdraw(CheckpointTrigger::Reshape);
        self.abort_all(AbortReason::TasksStopped);
        self.coordinator
            .on_failover(|part| outage.includes(part.task));
        if cause == FailureCause::Rescale {
            self.coordinator.on_rescale();
        }
        self.stop_checkpoint_timer();
        self.stalled_writes.clear();
        self.deadlock = None;
        for task in self
            .deployment
            .tasks
            .iter()
            .filter(|task| outage.includes(task.subtask) && !task.is_down())
        {
            task.cursors().iter().for_each(|at| {
                self.inbox
                    .note_stopped(task.subtask.vertex, at.partition, at.position)
            });
        }
        let unread = self
            .deployment
            .channels
            .iter()
            .flat_map(|channel| self.deployment.passages(channel));
        self.traffic.note_losses(
            unread.filter(|passage| outage.includes(passage.to)),
            self.scheduler.now(),
        );
        // The first row is read a beat after the restart, so that the restored offsets can be seen.
        let mut fresh = ExecutionGraph::new(
            &self.blueprint,
            layout,
            until,
            until + self.blueprint.beat(),
        );
        fresh.tasks.iter_mut().for_each(|it| {
            it.life = ExecutionState::Down {
                until,
                has_crashed: cause == FailureCause::Crash(it.subtask),
            }
        });
        if outage.region.is_some() {
            self.deployment.replace(fresh, |task| outage.includes(task));
        } else {
            self.scheduler.retain(|tick| {
                matches!(
                    tick,
                    JobEvent::Intervene(_)
                        | JobEvent::Chaos
                        | JobEvent::Takeover(_)
                        | JobEvent::Stop
                )
            });
            (self.deployment, self.status) = (fresh, JobStatus::Down { until });
            self.end_halt();
        }
        self.schedule(until, JobEvent::Restart(outage));
    }

    pub(crate) fn restart(&mut self, outage: Outage) {
        let (now, latest) = (self.now(), self.storage.latest().cloned());
        let checkpoint = latest.as_ref().map(|latest| latest.id);
        self.deployment
            .bring_up(&outage, latest.as_ref(), &self.blueprint);

        let restarted = || {
            self.deployment
                .tasks
                .iter()
                .filter(|task| outage.includes(task.subtask))
        };
        let cursors = restarted().flat_map(|task| {
            task.cursors()
                .iter()
                .map(|at| (task.subtask.vertex, at.partition, at.position.offset))
        });
        let rewinds = sorting::distinct(cursors)
            .into_iter()
            .map(|(source, partition, offset)| (self.inbox.stopped_at(source, partition), offset))
            .collect();
        let stored_rows = restarted().map(Task::stored_rows).sum();
        let recovery = Recovery {
            outage: outage.clone(),
            at: now,
            checkpoint,
            parallelism: self.deployment.layout.parallelism,
        };
        self.recoveries.push(recovery.clone());
        self.stalemate
            .on_restart((self.deployment.offsets().into_iter().sum(), stored_rows));
        let noun = latest.as_ref().map_or("", |latest| latest.occasion.noun());
        self.record(FaultEvent::Restored {
            recovery,
            noun,
            rewinds,
            stored_rows,
        });

        // The fault may have come between the checkpoint's completion and the sink's hearing of it.
        let rows = latest
            .as_ref()
            .map_or(0, |latest| self.outside.commit_again(latest, &outage, now));
        self.restore_commits(checkpoint, &outage);
        self.note_commit(checkpoint, rows);
        self.audit_restore(checkpoint, &outage);
        latest
            .iter()
            .for_each(|latest| self.pay_for_reading(latest, &outage));
        self.end_move_by_restart(&outage);
        self.takeover = None;
        self.start_tasks();
        self.resume_checkpoints(outage.cause);
        std::mem::take(&mut self.postponed)
            .into_iter()
            .for_each(|intervention| self.inject(now, intervention));
    }
}
