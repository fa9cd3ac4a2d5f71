//! How a run ends, and what its tasks are still waiting for.
//!
//! With bounded sources the job finishes. With open ones it never does, so the run is stopped: at a
//! stated time, or once nothing is left to happen but checkpoints that would change nothing.

use super::event::{CheckpointEvent, FaultEvent, Miss, TraceEvent};
use super::execution_graph::TaskId;
use super::intervention::{JobComponent, Slowdown};
use super::job::{Job, JobEvent, JobStatus};
use super::task::{Task, TaskRole};
use crate::base::settings;
use crate::flink::checkpoint::CheckpointTrigger;
use crate::flink::connectors::SinkWriter;
use crate::flink::connectors::source::Addition;
use crate::flink::network::{Channel, Payload};
use crate::flink::state::{KeyNamespace, TimeDomain};
use crate::flink::time::{Clock, EventTime, Window};
use crate::protocol::Subtask;
use crate::sim::{Duration, Rank, Time};

/// A run is not kept going for longer than this just to show that some state, or a stuck
/// checkpoint, expires.
const EXPIRY_AWAITED: Duration = Duration::millis(60_000);
/// The same for a sink's file to be closed.
const ROLLING_AWAITED: Duration = Duration::millis(300_000);
/// How often the same thing has to go wrong for a run to be given up.
const TRIES: u32 = 3;
/// The same where the restart strategy may yet end the job by itself.
const TRIES_WITH_A_LIMIT: u32 = 100;

/// How often checkpoints have expired with nothing gained.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stalemate {
    /// Since the job last restarted from somewhere new: the sum of its offsets, and the rows that
    /// it restored.
    failovers: u32,
    restart_point: (u64, u64),
    /// In a row, while nothing else was going on.
    idle_expiries: u32,
    last_counted: Time,
    /// The fewest messages that the channels held at an expiry, since the job was last at work.
    least_backlog: Option<usize>,
}

impl Stalemate {
    pub fn on_completion(&mut self) {
        self.idle_expiries = 0;
    }

    /// A checkpoint that completes before any row has been read is no progress.
    pub fn on_restart(&mut self, point: (u64, u64)) {
        if std::mem::replace(&mut self.restart_point, point) != point {
            self.failovers = 0;
        }
    }
}

/// A task's earliest timer, and why its clock has not got there.
#[derive(Clone, Debug)]
pub struct PendingTimer {
    pub task: Subtask,
    pub needs: EventTime,
    pub window: Option<Window>,
    pub watermark: EventTime,
    pub holdup: Holdup,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holdup {
    ProcessingTime,
    /// The timer is for the end of the input.
    OpenInput,
    /// The head of a loop, which has rows going round.
    Loop(Subtask),
    Stalled(JobComponent),
    /// A newer watermark is on its way, or waits behind rows, in this channel.
    InChannel(Subtask, Subtask),
    NoWatermarkRule(Subtask),
    NoPartition(Subtask),
    /// The partition with the least watermark, and whether another is ahead of it.
    Partition {
        task: Subtask,
        partition: usize,
        watermark: EventTime,
        is_behind: bool,
    },
    /// The source has a newer watermark, and sends it at the end of the period.
    Period(Subtask),
}

impl Job {
    /// What `task` waits for, if it has a timer.
    pub fn wait_of(&self, task: &Task) -> Option<PendingTimer> {
        let TaskRole::Keyed(operator, state) = &task.role else {
            return None;
        };
        let gives_rows = |time: EventTime, scope: &KeyNamespace| {
            state
                .get(scope)
                .is_none_or(|maps| operator.logic().timer_emits(time, scope, &maps))
        };
        let timers = state.timers().iter().filter(|(purpose, time, scope)| {
            *purpose == TimeDomain::Operator && gives_rows(*time, scope)
        });
        let (_, needs, scope) = timers.min_by_key(|(_, time, _)| *time)?;
        let holdup = match operator.clock() {
            _ if needs == EventTime::END => Holdup::OpenInput,
            Some(Clock::Processing) => Holdup::ProcessingTime,
            _ => self.holdup(task)?,
        };
        Some(PendingTimer {
            task: task.subtask,
            needs,
            window: scope.window(),
            watermark: task.watermark.time,
            holdup,
        })
    }

    /// Follows the least watermark upstream, to where it is stuck.
    pub fn holdup(&self, task: &Task) -> Option<Holdup> {
        self.trace_holdup(task, false)
    }

    fn trace_holdup(&self, task: &Task, is_behind: bool) -> Option<Holdup> {
        let (input, subtask) = (task.watermarks().slowest()?, task.subtask);
        let is_behind = is_behind || task.watermarks().held_by().is_some();
        if task.drag == Slowdown::Stalled {
            return Some(Holdup::Stalled(JobComponent::Task(subtask)));
        }
        if task.forward_inputs < task.inputs.len() && task.sent_watermark < task.watermark.time {
            // The subtasks of a head all go by the least of their watermarks.
            let heads = self
                .deployment
                .subtasks(subtask.vertex)
                .filter(|it| !it.valve.is_idle());
            return match heads.min_by_key(|head| head.watermark.time) {
                Some(slowest) if slowest.watermark.time <= task.sent_watermark => {
                    self.trace_holdup(slowest, true)
                }
                _ => Some(Holdup::Loop(subtask)),
            };
        }
        let TaskRole::Source(source, reader) = &task.role else {
            let channel = &self.deployment.channels[task.inputs[input]];
            let sender = &self.deployment.tasks[channel.from.0];
            return match channel.drag {
                Slowdown::Stalled => Some(Holdup::Stalled(JobComponent::Channel(
                    sender.subtask,
                    subtask,
                ))),
                _ if sender.sent_watermark > task.valve.input(input).time => {
                    Some(Holdup::InChannel(sender.subtask, subtask))
                }
                _ => self.trace_holdup(sender, is_behind),
            };
        };
        let watermark = reader.valve.input(input).time;
        Some(match reader.cursors.get(input) {
            _ if source.watermark.is_none() => Holdup::NoWatermarkRule(subtask),
            None => Holdup::NoPartition(subtask),
            Some(cursor) if cursor.drag == Slowdown::Stalled => {
                Holdup::Stalled(JobComponent::Partition(subtask.vertex, cursor.partition))
            }
            Some(_) if reader.valve.output().time > reader.announced.time => {
                Holdup::Period(subtask)
            }
            Some(cursor) => Holdup::Partition {
                task: subtask,
                partition: cursor.partition,
                watermark,
                is_behind,
            },
        })
    }

    /// A task has handled all its input. It stays to pass on barriers until a checkpoint has
    /// completed.
    pub(crate) fn drain(&mut self, id: TaskId) {
        let task = &mut self.deployment.tasks[id.0];
        task.is_drained = true;
        if !matches!(task.role, TaskRole::Sink(_)) {
            self.send(id, Some(Payload::End));
            let is_reading = |task: &Task| matches!(&task.role, TaskRole::Source(source, _) if !source.is_passive && !task.is_drained);
            if !self.deployment.tasks.iter().any(is_reading) {
                self.close_sources();
            }
        } else if !self.deployment.is_drained() || self.takeover.is_some() {
            // The sink's other subtasks are still at work, or there is no coordinator to tell.
        } else if self.blueprint.checkpoints.interval.is_some() {
            self.stop_checkpoint_timer();
            self.coordinator.withdraw(CheckpointTrigger::Periodic);
            self.request_checkpoint(CheckpointTrigger::Final);
        } else {
            let now = self.now();
            let rows = self
                .deployment
                .writers_mut()
                .map(|writer| writer.commit_all(&mut self.outside, now))
                .sum();
            self.publish_commits(None);
            self.note_commit(None, rows);
            self.finish();
        }
    }

    /// False if none was open.
    fn close_sources(&mut self) -> bool {
        let is_open = |task: &&Task| matches!(task.role, TaskRole::Source(..)) && !task.is_drained;
        let open: Vec<_> = self
            .deployment
            .tasks
            .iter()
            .filter(is_open)
            .map(|task| task.subtask.vertex)
            .collect();
        open.into_iter()
            .filter(|source| self.feed(*source, None, &Addition::Close))
            .count()
            > 0
    }

    pub(crate) fn is_quiet(&self) -> bool {
        let is_owed = || self.awaits_commit() || self.deployment.is_drained();
        let is_idle = |(at, tick): (Time, &JobEvent)| match tick {
            JobEvent::CheckpointDue => self.coordinator.pending().next().is_some() || !is_owed(),
            JobEvent::Alarm {
                is_expiry: true, ..
            }
            | JobEvent::Expire(_) => at - self.now() > EXPIRY_AWAITED,
            _ => false,
        };
        self.status == JobStatus::Running && self.scheduler.pending().all(is_idle)
    }

    /// Whether the sink holds rows that a checkpoint will commit before long.
    fn awaits_commit(&self) -> bool {
        let stays_open = |writer: &&SinkWriter| {
            writer
                .file_closes_at()
                .is_some_and(|time| time - self.now() > ROLLING_AWAITED)
        };
        let put_off: u64 = self
            .deployment
            .writers()
            .filter(stays_open)
            .map(SinkWriter::rows_in_progress)
            .sum();
        self.deployment.uncommitted_rows() > put_off
    }

    fn has_actions_ahead(&self) -> bool {
        self.scheduler.pending().any(|(_, tick)| {
            matches!(
                tick,
                JobEvent::Intervene(_) | JobEvent::Chaos | JobEvent::Stop
            )
        })
    }

    /// Whether anything is going on but checkpoints.
    fn is_at_work(&self) -> bool {
        let now = self.now();
        let is_awaited = |(at, tick): (Time, &JobEvent)| matches!(tick, JobEvent::Alarm { is_expiry, .. } if !is_expiry || at - now <= EXPIRY_AWAITED);
        let is_moving = |channel: &Channel| {
            channel.sent.iter().any(|it| {
                it.arrives >= now
                    && matches!(
                        it.payload,
                        Payload::Buffer(_) | Payload::End | Payload::Switch
                    )
            })
        };
        self.scheduler.pending().any(is_awaited)
            || self
                .deployment
                .tasks
                .iter()
                .any(|task| task.merges_at.is_some())
            || self
                .deployment
                .tasks
                .iter()
                .any(|task| task.works_until >= now)
            || self.deployment.channels.iter().any(is_moving)
    }

    /// Whether another checkpoint would change nothing. Taken back to back, such would keep a run
    /// going for ever.
    pub(crate) fn is_at_rest(&self) -> bool {
        !self.is_at_work()
            && !self.has_actions_ahead()
            && !self.awaits_commit()
            && self.deployment.rows_in_flight() == 0
    }

    /// Called when a checkpoint has expired. Stops the run if its checkpoints would go on expiring
    /// for ever.
    pub(crate) fn gives_up(&mut self, fails_over: bool) -> bool {
        let is_stalled = self
            .drags
            .iter()
            .any(|(part, drag)| *drag == Slowdown::Stalled && *part != JobComponent::Storage);
        let is_at_work = self.is_at_work() || (self.deployment.rows_in_flight() > 0 && !is_stalled);
        let is_limited = self.restarts.has_limit(&self.blueprint.script.settings);
        let (can_change, tries) = (
            self.has_actions_ahead(),
            if fails_over && is_limited {
                TRIES_WITH_A_LIMIT
            } else {
                TRIES
            },
        );
        let backlog: usize = self
            .deployment
            .channels
            .iter()
            .map(|channel| channel.sent.len())
            .sum();
        let (
            now,
            Stalemate {
                failovers,
                idle_expiries,
                last_counted,
                least_backlog,
                ..
            },
        ) = (self.now(), &mut self.stalemate);
        *failovers += u32::from(fails_over);
        let quiet_since = self
            .deployment
            .tasks
            .iter()
            .map(|task| task.works_until)
            .fold(*last_counted, Time::max);
        if is_at_work {
            (*idle_expiries, *least_backlog) = (0, None);
        } else if self
            .blueprint
            .checkpoints
            .timeout
            .is_some_and(|timeout| quiet_since + timeout <= now)
        {
            // This checkpoint had the job to itself. But a slow task may still be working off older
            // barriers.
            let is_catching_up = least_backlog.is_some_and(|least| backlog < least);
            *least_backlog = Some(backlog.min(least_backlog.unwrap_or(backlog)));
            (*idle_expiries, *last_counted) = (
                if is_catching_up {
                    0
                } else {
                    *idle_expiries + 1
                },
                now,
            );
        }
        let is_hopeless =
            !can_change && *if fails_over { failovers } else { idle_expiries } >= tries;
        if is_hopeless {
            self.record(FaultEvent::GaveUp { tries, fails_over });
            self.end_with_job_up();
        }
        is_hopeless
    }

    /// Stopping at once could part the halves of an update.
    pub(crate) fn wind_down(&mut self) {
        if let JobStatus::Down { until } = self.status {
            return self.scheduler.schedule(until, Rank::LAST, JobEvent::Stop);
        }
        let (now, sources) = (
            self.now(),
            self.deployment
                .tasks
                .iter()
                .filter(|task| task.inputs.is_empty()),
        );
        let held_up = sources
            .map(|task| task.load(now).backpressured.ratio(now - task.up_since))
            .fold(0.0, f64::max);
        let is_stated = self
            .blueprint
            .script
            .settings
            .get(&settings::RUN_DURATION)
            .is_some();
        let is_full = |task: &&Task| task.load(now).busy.ratio(now - task.up_since) > 0.9;
        let bottleneck = self
            .deployment
            .tasks
            .iter()
            .find(is_full)
            .map(|task| task.subtask);
        self.record(TraceEvent::TimeUp {
            is_stated,
            backpressured_percent: (held_up * 100.0) as u32,
            bottleneck,
        });
        // A batch has to end to give anything.
        if self.blueprint.is_batch {
            self.close_sources();
        } else {
            self.is_winding_down = true;
            self.forgo(|tick| {
                matches!(
                    tick,
                    JobEvent::Intervene(_) | JobEvent::Chaos | JobEvent::Alarm { .. }
                )
            });
        }
    }

    pub(crate) fn stop(&mut self) {
        if self.blueprint.is_batch && self.close_sources() {
            return;
        }
        self.note_waits();
        // A run that is cut short or stalled may be in the middle of its replay.
        if !self.is_winding_down
            && self
                .drags
                .iter()
                .all(|(_, drag)| *drag != Slowdown::Stalled)
        {
            self.audit_upserts();
        }
        self.end_with_job_up();
    }

    fn end_with_job_up(&mut self) {
        self.give_up_moves();
        let stalled = self
            .drags
            .iter()
            .filter(|(_, drag)| *drag == Slowdown::Stalled)
            .map(|(part, _)| TraceEvent::LeftStalled(*part))
            .next();
        let rows = self.outside.changelog.len() as u64;
        let uncommitted = Some(self.deployment.uncommitted_rows())
            .filter(|rows| *rows > 0)
            .map(TraceEvent::LeftUncommitted);
        self.status = JobStatus::Stopped;
        let pending = self
            .coordinator
            .pending()
            .next()
            .map(|id| CheckpointEvent::LeftPending(id).into());
        stalled
            .into_iter()
            .chain(pending)
            .chain(uncommitted)
            .chain([TraceEvent::Stopped { rows }])
            .for_each(|event| self.record(event));
        self.forgo(|_| true);
    }

    pub(crate) fn finish(&mut self) {
        self.note_waits();
        self.give_up_moves();
        self.audit_end();
        self.end_halt();
        self.status = JobStatus::Finished;
        self.record(TraceEvent::Finished {
            rows: self.outside.changelog.len() as u64,
            late_rows: self.deployment.late_rows(),
        });
        self.forgo(|_| true);
    }

    /// For each operator, the earliest thing that never came.
    fn note_waits(&mut self) {
        let earliest = |subtasks: &[Task]| {
            subtasks
                .iter()
                .filter_map(|task| self.wait_of(task))
                .min_by_key(|wait| wait.needs)
        };
        let waits: Vec<PendingTimer> = self
            .deployment
            .tasks
            .chunk_by(|a, b| a.subtask.vertex == b.subtask.vertex)
            .filter_map(earliest)
            .collect();
        waits
            .into_iter()
            .for_each(|wait| self.record(TraceEvent::LeftWaiting(wait)));
    }

    /// Takes ticks out of the queue, noting each action among them.
    fn forgo(&mut self, is_dropped: impl Fn(&JobEvent) -> bool) {
        let missed = self
            .scheduler
            .pending()
            .filter(|(_, tick)| is_dropped(tick) && matches!(tick, JobEvent::Intervene(_)));
        for at in missed.map(|(at, _)| at).collect::<Vec<_>>() {
            self.record(TraceEvent::ActionMissed {
                at_ms: at.millis(),
                why: Miss::JobOver,
            });
        }
        self.scheduler.retain(|tick| !is_dropped(tick));
    }
}
