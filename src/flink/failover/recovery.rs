//! Stopping tasks and restoring them: the part of Flink's `DefaultScheduler` that handles failures.
//!
//! Every recovery has two halves. `stop_tasks` throws the tasks away, with their state and all that
//! is in their channels, and schedules a restart. `restore` then gives the fresh tasks their share
//! of the latest completed checkpoint. They get nothing else from the old ones.
//!
//! A crash stops its *failover region*: every task that channels link to the one that failed. A
//! task downstream has to go back because it has seen rows that will be sent again, and one
//! upstream because it has to send them. One hash exchange, or a sink that is a single task, makes
//! the region the whole job.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::event::{FaultEvent, Rewind};
use super::outage::{FailureCause, Outage, Recovery};
use super::restart_strategy::{RestartStrategy, RestartsExhausted};
use crate::base::error::{Class, Error, Result};
use crate::base::settings::{self, FailoverStrategy};
use crate::flink::checkpoint::{AbortReason, CheckpointDriver, CompletedCheckpoint};
use crate::flink::graph::{JobPlan, Placement};
use crate::flink::runtime::{
    Cluster, ExecutionGraph, ExecutionState, Intervention, JobEvent, MissedAction, cost,
};
use crate::protocol::Subtask;
use crate::sim::{Random, Time};

#[derive(Clone)]
pub struct Failover {
    strategy: RestartStrategy,
    /// Set while the whole job is down.
    down_until: Option<Time>,
    /// What the job will be once it has stopped at a savepoint.
    planned_placement: Option<Rc<Placement>>,
    /// What the job was before its latest change of placement, for the page to compare with.
    previous_placement: Option<Rc<Placement>>,
    recoveries: Vec<Recovery>,
    /// Picks the task for a crash that names none.
    victims: Random,
}

/// Which tasks go down, and how they come back.
pub(super) struct Shutdown {
    pub cause: FailureCause,
    /// `None` stands for the whole job.
    pub region: Option<Rc<[Subtask]>>,
    /// `None` to come back as they are.
    pub placement: Option<Rc<Placement>>,
    pub restart_at: Time,
}

/// The ways in which tasks go down.
impl Failover {
    pub fn new(plan: &JobPlan) -> Failover {
        Failover {
            strategy: RestartStrategy::new(plan),
            down_until: None,
            planned_placement: None,
            previous_placement: None,
            recoveries: Vec::new(),
            victims: Random::new(plan.seed, "crash victims"),
        }
    }

    /// Crashes `target`, or with `None`, a running task that the seed chooses.
    pub fn crash(
        &mut self,
        target: Option<Subtask>,
        checkpoints: &mut CheckpointDriver,
        cluster: &mut Cluster<'_>,
    ) -> Result<()> {
        let subtask = target.unwrap_or_else(|| self.choose_victim(cluster.graph));
        let Some(task) = cluster.graph.find(subtask) else {
            cluster
                .env
                .record_missed_action(MissedAction::NoSuchSubtask(subtask));
            return Ok(());
        };
        match task.execution_state() {
            ExecutionState::Running => {
                if !cluster
                    .extension
                    .replace_crashed_task(task.id(), cluster.graph, cluster.env)
                {
                    return self.fail(FailureCause::Crash(subtask), checkpoints, cluster);
                }
                checkpoints.abort_all(AbortReason::TasksStopped, cluster);
            }
            // The task is being deployed, so the crash hits it as soon as it is up.
            ExecutionState::Down { until, .. } => {
                cluster
                    .env
                    .schedule(until, JobEvent::Intervene(Intervention::Crash(target)));
            }
            ExecutionState::Exited => cluster
                .env
                .record_missed_action(MissedAction::TaskExited(subtask)),
        }
        Ok(())
    }

    /// Fails the job, or one region of it. Returns an error if the restart strategy lets it stay
    /// down.
    pub fn fail(
        &mut self,
        cause: FailureCause,
        checkpoints: &mut CheckpointDriver,
        cluster: &mut Cluster<'_>,
    ) -> Result<()> {
        let now = cluster.now();
        let settings = &cluster.plan.script.settings;
        let restart_in = self
            .strategy
            .on_failure(settings, now)
            .map(|delay| delay + cost::DEPLOY);
        let is_by_region =
            settings.get(&settings::FAILOVER) == FailoverStrategy::Region && restart_in.is_ok();
        let graph = &*cluster.graph;
        let region = match cause {
            FailureCause::Crash(task) if is_by_region => {
                graph.find(task).and_then(|task| graph.region_of(task.id()))
            }
            _ => None,
        };

        let lost = graph.tasks().iter().filter(|task| {
            region
                .as_ref()
                .is_none_or(|region| region.contains(&task.subtask()))
        });
        cluster.env.record(FaultEvent::Failed {
            cause,
            stopped: region
                .as_ref()
                .map(|region| (region.len(), graph.tasks().len())),
            rows_in_flight: lost.map(|task| graph.rows_bound_for(task)).sum(),
            restart_in,
        });
        let restart_at = restart_in.map_or(Time::NEVER, |delay| now + delay);
        self.stop_tasks(
            Shutdown {
                cause,
                region,
                placement: None,
                restart_at,
            },
            checkpoints,
            cluster,
        );
        match restart_in {
            Ok(_) => Ok(()),
            Err(exhausted) => Err(job_failure(cause, exhausted, cluster.plan)),
        }
    }

    /// Restarts the job from its latest checkpoint, at another parallelism.
    pub fn rescale(
        &mut self,
        parallelism: u32,
        checkpoints: &mut CheckpointDriver,
        cluster: &mut Cluster<'_>,
    ) {
        let placement = Placement::new(cluster.plan, parallelism)
            .expect("a rescale is checked before it is asked for");
        let current = cluster.graph.placement();
        cluster.env.record(FaultEvent::Rescaling {
            from: current.job_parallelism(),
            to: parallelism,
            moved: current.groups_moved_in(&placement, &cluster.plan.graph),
        });
        cluster.extension.before_rescale(cluster.env);
        let shutdown = Shutdown {
            cause: FailureCause::Rescale,
            region: None,
            placement: Some(Rc::new(placement)),
            restart_at: cluster.now() + cost::DEPLOY,
        };
        self.stop_tasks(shutdown, checkpoints, cluster);
    }

    /// Restarts the job in the placement that was planned, now that its savepoint is complete.
    pub fn redeploy(&mut self, checkpoints: &mut CheckpointDriver, cluster: &mut Cluster<'_>) {
        let shutdown = Shutdown {
            cause: FailureCause::Rescale,
            region: None,
            placement: self.planned_placement.take(),
            restart_at: cluster.now()
                + cost::DEPLOY
                + cluster.extension.redeployment_time(cluster.graph),
        };
        self.stop_tasks(shutdown, checkpoints, cluster);
    }

    /// When the tasks that a crash of `target` would hit restart, if they have already failed and
    /// are waiting out the restart strategy's delay. Such a crash finds nothing running, and so
    /// does not count as another failure.
    pub fn pending_restart(target: Option<Subtask>, cluster: &Cluster<'_>) -> Option<Time> {
        let is_hit = |outage: &Outage| match target {
            Some(task) => outage.includes(task) && cluster.graph.find(task).is_some(),
            None => cluster.graph.running().is_empty(),
        };
        cluster.env.pending_events().find_map(|(at, event)| {
            let JobEvent::Restart(outage) = event else {
                return None;
            };
            let is_deploying = at < cluster.now() + cost::DEPLOY;
            (outage.cause.is_failover() && is_hit(outage) && !is_deploying).then_some(at)
        })
    }

    fn choose_victim(&mut self, graph: &ExecutionGraph) -> Subtask {
        let running = graph.running();
        let chosen = running.get(self.victims.below(running.len() as u32) as usize);
        // With every region down, the crash waits for the last task.
        let task = chosen.map(|id| graph.task(*id)).or(graph.tasks().last());
        task.expect("a job has tasks").subtask()
    }
}

/// The two halves of a recovery.
impl Failover {
    /// Loses the tasks of a region, the messages between them, and every pending checkpoint.
    pub(super) fn stop_tasks(
        &mut self,
        shutdown: Shutdown,
        checkpoints: &mut CheckpointDriver,
        cluster: &mut Cluster<'_>,
    ) {
        let Shutdown {
            cause,
            region,
            placement,
            restart_at,
        } = shutdown;
        let outage = Outage {
            since: cluster.now(),
            cause,
            region,
        };
        let placement = self.next_placement(placement, &outage, cluster);
        checkpoints.on_tasks_stopping(&outage, cluster);
        note_what_is_lost(&outage, cluster);

        // The first row is read a moment after the restart, so that the restored offsets can be
        // seen.
        let first_row = restart_at + cluster.plan.slowest_row_interval();
        let mut fresh = ExecutionGraph::new(cluster.plan, placement, restart_at, first_row);
        fresh.mark_down(restart_at, cause);
        if outage.region.is_some() {
            cluster.graph.replace_region(fresh, &outage);
        } else {
            *cluster.graph = fresh;
            self.down_until = Some(restart_at);
            // Every call and timer of the old tasks is lost with them.
            cluster.env.cancel(|event| {
                !event.is_external() && !matches!(event, JobEvent::LeaderFailover(_))
            });
            checkpoints.end_pause(cluster.now());
        }
        cluster.extension.on_tasks_stopped(&outage, cluster.graph);
        cluster.env.schedule(restart_at, JobEvent::Restart(outage));
    }

    /// Gives the tasks of an outage their state back, from the latest completed checkpoint.
    pub fn restore(&mut self, outage: &Outage, cluster: &mut Cluster<'_>) {
        let checkpoint = cluster.env.external.storage.latest().cloned();
        let checkpoint = checkpoint.as_ref();
        cluster.graph.restore(outage, checkpoint, cluster.plan);
        self.down_until = None;
        self.log_recovery(outage, checkpoint, cluster);

        if let Some(checkpoint) = checkpoint {
            cluster.commit_restored_transactions(checkpoint, outage);
        }
        cluster.audit_restore(checkpoint.map(|checkpoint| checkpoint.id), outage);
        cluster
            .extension
            .on_tasks_restored(outage, checkpoint, cluster.graph, cluster.env);
    }

    fn next_placement(
        &mut self,
        wanted: Option<Rc<Placement>>,
        outage: &Outage,
        cluster: &Cluster<'_>,
    ) -> Rc<Placement> {
        let current = cluster.graph.placement();
        self.planned_placement = None;
        // An extension that is changing the placement has noted where it began.
        if let Some(target) = cluster.extension.target_placement(outage, cluster.graph) {
            return wanted.unwrap_or(target);
        }
        let next = wanted.unwrap_or_else(|| current.clone());
        if next != *current {
            self.remember_placement(current.clone());
        }
        next
    }

    fn log_recovery(
        &mut self,
        outage: &Outage,
        checkpoint: Option<&CompletedCheckpoint>,
        cluster: &mut Cluster<'_>,
    ) {
        let mut rewinds = BTreeMap::new();
        let mut stored_rows = 0;
        for task in cluster
            .graph
            .tasks()
            .iter()
            .filter(|task| outage.includes(task.subtask()))
        {
            stored_rows += task.mailbox().restored_rows();
            let source = task.subtask().vertex;
            for split in task.splits() {
                let from = cluster
                    .env
                    .external
                    .inbox
                    .stopped_at(source, split.partition());
                rewinds.insert(
                    (source, split.partition()),
                    Rewind {
                        from,
                        to: split.position().offset,
                    },
                );
            }
        }
        let recovery = Recovery {
            outage: outage.clone(),
            at: cluster.now(),
            checkpoint: checkpoint.map(|checkpoint| checkpoint.id),
            parallelism: cluster.graph.placement().job_parallelism(),
        };
        self.recoveries.push(recovery.clone());
        cluster.env.record(FaultEvent::Restored {
            recovery,
            trigger: checkpoint.map(|checkpoint| checkpoint.trigger),
            rewinds: rewinds.into_values().collect(),
            stored_rows,
        });
    }
}

/// Plans, and looking in.
impl Failover {
    /// Sets the placement in which the job comes back from its next redeploying savepoint.
    pub fn plan_redeployment(&mut self, placement: Option<Rc<Placement>>) {
        self.planned_placement = placement;
    }

    pub fn is_redeployment_planned(&self) -> bool {
        self.planned_placement.is_some()
    }

    pub fn remember_placement(&mut self, placement: Rc<Placement>) {
        self.previous_placement = Some(placement);
    }

    pub fn previous_placement(&self) -> Option<&Rc<Placement>> {
        self.previous_placement.as_ref()
    }

    /// A new JobManager has counted no failures.
    pub(super) fn forget_failures(&mut self, plan: &JobPlan) {
        self.strategy = RestartStrategy::new(plan);
    }

    /// When the job restarts, if all of it is down.
    pub fn down_until(&self) -> Option<Time> {
        self.down_until
    }

    pub fn recoveries(&self) -> &[Recovery] {
        &self.recoveries
    }

    /// Whether the job would come back from a failure at `now`.
    pub fn would_restart(&self, plan: &JobPlan, now: Time) -> bool {
        self.strategy
            .clone()
            .on_failure(&plan.script.settings, now)
            .is_ok()
    }

    pub fn has_restart_limit(&self, plan: &JobPlan) -> bool {
        self.strategy.has_limit(&plan.script.settings)
    }
}

/// Notes how far each partition had been read and what was in the channels, for the page to show.
fn note_what_is_lost(outage: &Outage, cluster: &mut Cluster<'_>) {
    let now = cluster.now();
    for task in cluster.graph.tasks() {
        if outage.includes(task.subtask()) && !task.is_down() {
            for split in task.splits() {
                cluster.env.external.inbox.note_stopped(
                    task.subtask().vertex,
                    split.partition(),
                    split.position(),
                );
            }
        }
    }
    let channels = cluster.graph.network().channels().iter();
    let lost = channels.filter(|channel| outage.includes(channel.receiver().subtask));
    cluster.env.observers.traffic.note_lost(lost, now);
}

fn job_failure(cause: FailureCause, exhausted: RestartsExhausted, plan: &JobPlan) -> Error {
    let what = match cause {
        FailureCause::Crash(task) => format!("The task {} crashed", plan.task_name(task)),
        FailureCause::StopFailed(_) => "The savepoint at which the job was stopping expired".into(),
        _ => "A checkpoint expired".into(),
    };
    Class::WeirJobFailed.error(match exhausted {
        RestartsExhausted::NoStrategy if plan.is_batch => format!(
            "{what}, and the job has no restart strategy. In batch mode Flink has one only when \
             `{}` is set.",
            settings::RESTART_STRATEGY.key
        ),
        RestartsExhausted::NoStrategy => format!(
            "{what}, and the job has no restart strategy. Flink has one by default only when `{}` \
             is set.",
            settings::CHECKPOINT_INTERVAL.key
        ),
        RestartsExhausted::Attempts(setting, most) => {
            format!(
                "{what}, and the job has no restart left: `{}` is {most}.",
                setting.key
            )
        }
    })
}
