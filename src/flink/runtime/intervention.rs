//! What a user can do to a running job.

use super::cost;
use super::event::{CheckpointEvent, FaultEvent, Miss, TraceEvent};
use super::job::{Job, JobEvent, JobStatus};
use super::task::TaskRole;
use crate::base::error::Result;
use crate::flink::checkpoint::{AbortReason, CheckpointTrigger};
use crate::flink::connectors::source::Addition;
use crate::flink::failover::FailoverPhase;
use crate::flink::time::EventTime;
use crate::labs::load::KeyGroupMove;
use crate::protocol::{Subtask, VertexId};
use crate::sim::{Duration, Rank, Time};

#[derive(Clone, Debug)]
pub enum Intervention {
    /// Of this task, or of one that the seed chooses.
    Crash(Option<Subtask>),
    CrashCoordinator,
    /// Restarts the job at this parallelism.
    Rescale(u32),
    Move(KeyGroupMove),
    Checkpoint(CheckpointTrigger),
    /// Of the newest that is pending.
    AbortCheckpoint,
    /// Of the next checkpoint that completes.
    LoseNotice,
    /// Puts something in one partition, or in all, of each source that reads a table.
    Feed {
        sources: Vec<VertexId>,
        partition: Option<usize>,
        additions: Vec<Addition>,
    },
    Drag(Vec<JobComponent>, Slowdown),
}

/// Something that can be slowed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobComponent {
    Task(Subtask),
    Channel(Subtask, Subtask),
    Partition(VertexId, usize),
    Storage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slowdown {
    /// Everything takes this many times as long.
    Slowed(u32),
    Stalled,
}

impl Slowdown {
    pub const NONE: Slowdown = Slowdown::Slowed(1);

    pub fn stretch(self, duration: Duration) -> Duration {
        if let Slowdown::Slowed(factor) = self {
            duration * factor.into()
        } else {
            duration
        }
    }
}

impl Job {
    /// Plans an intervention. It comes after everything else that happens at that moment.
    pub fn inject(&mut self, at: Time, intervention: Intervention) {
        if let Intervention::Move(planned) = &intervention {
            self.meter.watched.push(planned.clone());
        }
        self.scheduler
            .schedule(at, Rank::LAST, JobEvent::Intervene(intervention));
    }

    /// When the job is up again, if all of it is down or it has no coordinator.
    pub fn back_at(&self) -> Option<Time> {
        match (self.status, self.takeover) {
            (JobStatus::Down { until }, _) => Some(until),
            (_, takeover) => takeover.map(|takeover| takeover.end_of(FailoverPhase::Deploying)),
        }
    }

    pub(crate) fn intervene(&mut self, intervention: Intervention) -> Result<()> {
        let needs_coordinator = !matches!(
            intervention,
            Intervention::Feed { .. } | Intervention::Drag(..)
        );
        match (
            self.back_at()
                .filter(|_| needs_coordinator || self.status != JobStatus::Running),
            intervention,
        ) {
            (_, Intervention::CrashCoordinator) => return self.crash_coordinator(),
            (_, Intervention::Crash(task)) if let Some(restart) = self.pending_restart(task) => {
                self.record(FaultEvent::AlreadyDown {
                    task,
                    restart_in: restart - self.now(),
                })
            }
            (_, Intervention::Checkpoint(occasion)) if self.blueprint.is_batch => {
                self.record(TraceEvent::ActionMissed {
                    at_ms: self.now().millis(),
                    why: Miss::BatchMode(occasion),
                })
            }
            // There is nothing to act on until the job is back.
            (Some(_), intervention) => self.postponed.push(intervention),
            (_, Intervention::Crash(target)) => return self.crash(target),
            (_, Intervention::Rescale(parallelism)) => self.rescale(parallelism),
            (_, Intervention::Move(planned)) => self.moves.push_back(planned),
            (_, Intervention::Checkpoint(occasion)) => self.request_checkpoint(occasion),
            (_, Intervention::AbortCheckpoint) => match self.coordinator.pending().last() {
                Some(id) => self.abort(id, AbortReason::Requested),
                None => self.record(TraceEvent::ActionMissed {
                    at_ms: self.now().millis(),
                    why: Miss::NothingPending,
                }),
            },
            (_, Intervention::LoseNotice) => {
                self.loses_notice = true;
                self.record(CheckpointEvent::NoticeDoomed);
            }
            (
                _,
                Intervention::Feed {
                    sources,
                    partition,
                    additions,
                },
            ) => {
                for addition in additions {
                    let taken = sources
                        .iter()
                        .filter(|source| self.feed(**source, partition, &addition))
                        .count();
                    self.record(match taken {
                        0 => TraceEvent::ActionMissed {
                            at_ms: self.now().millis(),
                            why: Miss::SourceEnded(sources[0]),
                        },
                        _ => TraceEvent::Fed {
                            source: sources[0],
                            partition,
                            addition,
                        },
                    });
                }
            }
            (_, Intervention::Drag(parts, drag)) => {
                for part in parts {
                    self.record(TraceEvent::Dragged { part, drag });
                    self.drags.retain(|(other, _)| *other != part);
                    self.drags.push((part, drag));
                }
                self.apply_drags();
                self.wake_all();
                std::mem::take(&mut self.stalled_writes)
                    .into_iter()
                    .for_each(|word| self.write(word));
            }
        }
        Ok(())
    }

    /// False if every partition that it is meant for has ended.
    pub(crate) fn feed(
        &mut self,
        source: VertexId,
        partition: Option<usize>,
        addition: &Addition,
    ) -> bool {
        let mut is_taken = false;
        for task in self.deployment.subtasks(source) {
            for (input, cursor) in task.cursors().iter().enumerate() {
                let is_open = task.watermarks().input(input).time != EventTime::END
                    && !self.inbox.is_closed(source, cursor.partition);
                if is_open && partition.is_none_or(|wanted| wanted == cursor.partition) {
                    self.inbox.add(
                        source,
                        cursor.partition,
                        cursor.position.offset,
                        addition.clone(),
                    );
                    is_taken = true;
                }
            }
        }
        self.wake_all();
        is_taken
    }

    /// How many times slower a task has to be to need about two of a source's rows for each one
    /// that it handles.
    pub fn slowing_to_fall_behind(&self) -> u32 {
        let ratio = (self.blueprint.beat() * 2).ratio(cost::MESSAGE + cost::ROW);
        [10, 100, 1_000, 2_000, 5_000, 10_000, 20_000]
            .into_iter()
            .find(|round| f64::from(*round) >= ratio)
            .unwrap_or(50_000)
    }

    /// Has this job, which has not started, read just the rows that `other` has. Both have the same
    /// sources.
    pub fn read_as_far_as(&mut self, other: &Job) {
        self.inbox = other.inbox.clone();
        for task in &other.deployment.tasks {
            for cursor in task.cursors() {
                self.inbox.add(
                    task.subtask.vertex,
                    cursor.partition,
                    cursor.position.offset,
                    Addition::Close,
                );
            }
        }
    }

    pub fn drag_of(&self, part: JobComponent) -> Slowdown {
        drag_of(&self.drags, part)
    }

    /// What has been slowed stays so through a restart, as a slow machine would.
    pub(crate) fn apply_drags(&mut self) {
        let drag_of = |part: JobComponent| drag_of(&self.drags, part);
        let tasks = &mut self.deployment.tasks;
        for channel in &mut self.deployment.channels {
            channel.drag = drag_of(JobComponent::Channel(
                tasks[channel.from.0].subtask,
                tasks[channel.to.0].subtask,
            ));
        }
        for task in tasks {
            task.drag = drag_of(JobComponent::Task(task.subtask));
            if let TaskRole::Source(_, reader) = &mut task.role {
                reader.cursors.iter_mut().for_each(|it| {
                    it.drag = drag_of(JobComponent::Partition(task.subtask.vertex, it.partition))
                });
            }
        }
    }
}

fn drag_of(drags: &[(JobComponent, Slowdown)], part: JobComponent) -> Slowdown {
    drags
        .iter()
        .find(|(known, _)| *known == part)
        .map_or(Slowdown::NONE, |(_, drag)| *drag)
}
