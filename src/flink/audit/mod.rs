//! Checks what the checkpoint protocols promise, without knowing how any of them works.
//!
//! The auditor counts rows. Whenever a task saves its state, it notes how many the task has written
//! to each channel and handled from each. The cut is consistent if, for every channel,
//!
//! ```text
//! written by the sender = handled by the receiver + found in the checkpoint's files
//! ```
//!
//! Each row counts once if the job only ever goes back to such a cut, gets back all the state that
//! it had there, and has shown the outside just what its sink had been given by then.

pub mod rollbacks;
pub mod row_trace;
pub mod traffic;

use std::rc::Rc;

use rollbacks::{Remnant, Rollbacks};
use traffic::Cargo;

use super::checkpoint::{Alignment, CompletedCheckpoint, Handling};
use super::connectors::ExternalSink;
use super::failover::Outage;
use super::graph::Loop;
use super::network::Change;
use super::operators::StateDistribution;
use super::operators::event::OperatorEvent;
use super::runtime::{ExecutionGraph, ExecutionState, Job, Task, TaskId, TaskRole, TraceEvent};
use super::state::{KeyGroup, KeyNamespace};
use crate::base::invariant::Invariant;
use crate::base::small_map::SmallMap;
use crate::base::sorting;
use crate::labs::LabOperatorEvent;
use crate::protocol::{CheckpointId, RowId, Subtask, VertexId};
use crate::sim::Time;

/// Besides those that are pending or in storage.
const CUTS_KEPT: u32 = 6;
/// Of each invariant. The rest are only counted.
const VIOLATIONS_LOGGED: u32 = 10;

/// One task, at the moment when it saved its state.
#[derive(Clone)]
pub struct CutPoint {
    pub task: Subtask,
    pub at: Time,
    /// From its first barrier to its last, and what it did meanwhile.
    pub round: Option<(Time, Option<Time>, Handling)>,
    written: Vec<u64>,
    handled: Vec<u64>,
    holdings: Holdings,
    /// The length of the changelog.
    shown: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Holdings {
    pub entries: u64,
    pub timers: u64,
}

/// A channel whose rows do not add up.
#[derive(Clone, Copy, Debug)]
pub struct Flaw {
    pub from: Subtask,
    pub to: Subtask,
    /// Whether rows are both before the cut and after it. If not, they are on neither side.
    pub is_surplus: bool,
    pub rows: u64,
    pub first: Option<RowId>,
}

#[derive(Clone, Default)]
pub struct CheckpointCut {
    pub points: SmallMap<TaskId, CutPoint>,
    /// `None` until its checkpoint is complete.
    pub flaws: Option<Vec<Flaw>>,
    /// By subtask of the sink: the changes that belong to the outside once this checkpoint is
    /// committed.
    due: SmallMap<u32, u64>,
    /// What a restore from it starts each loop's counts at.
    crossings: Crossings,
}

/// The rows that have entered and left a loop by one of its tasks, since the job first started.
#[derive(Clone, Copy, Default)]
struct Crossed {
    entered: u64,
    exited: u64,
}

/// By the head of a loop and a task in that loop.
type Crossings = SmallMap<(VertexId, Subtask), Crossed>;

#[derive(Clone, Debug)]
pub enum AuditViolation {
    Inconsistent {
        id: CheckpointId,
        flaw: Flaw,
    },
    /// The job has gone back to a cut with this flaw.
    Miscounted {
        id: CheckpointId,
        flaw: Flaw,
    },
    StateLost {
        id: CheckpointId,
        vertex: VertexId,
        saved: Holdings,
        restored: Holdings,
    },
    /// The outside has more changes than the job, as it now is, has written.
    Repeated {
        checkpoint: Option<CheckpointId>,
        rows: u64,
        first: Option<Change>,
    },
    NeverShown {
        rows: u64,
    },
    /// An upsert sink ends with a trace of changes that a restart disowned.
    LeftBehind(Remnant),
}

#[derive(Clone, Default)]
pub struct Audit {
    pub cuts: SmallMap<CheckpointId, Rc<CheckpointCut>>,
    /// By subtask of the sink: what it had shown when it last started.
    shown_at_start: SmallMap<u32, u64>,
    /// Those from before each task last started.
    crossings_at_start: Crossings,
    rollbacks: Rollbacks,
    pub inconsistent_cuts: u32,
    pub miscounts: u32,
}

impl AuditViolation {
    pub fn invariant(&self) -> Invariant {
        if let AuditViolation::Inconsistent { .. } = self {
            Invariant::ConsistentCut
        } else {
            Invariant::ExactlyOnce
        }
    }
}

impl Holdings {
    /// Broadcast state is left out, since a rescale copies it, and so are the timers of a task that
    /// has exited.
    fn of(task: &Task) -> Holdings {
        match &task.role {
            TaskRole::Keyed(operator, state)
                if operator.layout().distributions[0] != StateDistribution::Broadcast =>
            {
                let copied = state
                    .get(&KeyNamespace::of_group(KeyGroup::BROADCAST_STATE))
                    .map_or(0, |maps| maps.len());
                let timers = if task.life == ExecutionState::Exited {
                    0
                } else {
                    state.timers().count() as u64
                };
                Holdings {
                    entries: (state.entry_count() - copied) as u64,
                    timers,
                }
            }
            _ => Holdings::default(),
        }
    }

    fn by_vertex(all: impl Iterator<Item = (Subtask, Holdings)>) -> SmallMap<VertexId, Holdings> {
        let mut totals: SmallMap<VertexId, Holdings> = SmallMap::default();
        for (task, Holdings { entries, timers }) in all {
            let total = totals.get_or(task.vertex, Default::default);
            *total = Holdings {
                entries: total.entries + entries,
                timers: total.timers + timers,
            };
        }
        totals
    }
}

impl CutPoint {
    fn of(id: TaskId, deployment: &ExecutionGraph, outside: &ExternalSink, now: Time) -> CutPoint {
        let (task, channels) = (&deployment.tasks[id.0], &deployment.channels);
        let mut handled: Vec<u64> = task
            .inputs
            .iter()
            .map(|&channel| channels[channel].rows_read)
            .collect();
        task.unread_rows()
            .for_each(|(input, changes)| handled[input] -= changes.len() as u64);
        let written = task
            .outputs
            .iter()
            .map(|&channel| channels[channel].rows_written)
            .collect();
        let (holdings, shown) = (Holdings::of(task), outside.changelog.len());
        CutPoint {
            task: task.subtask,
            at: now,
            round: None,
            written,
            handled,
            holdings,
            shown,
        }
    }
}

impl Audit {
    pub(crate) fn saw_snapshot(
        &mut self,
        round: &Alignment,
        id: TaskId,
        deployment: &ExecutionGraph,
        outside: &ExternalSink,
        now: Time,
    ) {
        // The rows of a file that is still in progress are saved with the checkpoint, and a later
        // one commits them.
        let writer = deployment.tasks[id.0].writer();
        let due = writer.map(|it| {
            (
                it.index,
                self.due(it.index, it.rows_written - it.rows_in_progress()),
            )
        });
        let cut = Rc::make_mut(self.cuts.get_or(round.barrier.id, Default::default));
        let round = Some((round.began, None, round.handling));
        cut.points.insert(
            id,
            CutPoint {
                round,
                ..CutPoint::of(id, deployment, outside, now)
            },
        );
        cut.due.extend(due);
    }

    pub(crate) fn saw_seal(&mut self, checkpoint: CheckpointId, id: TaskId, now: Time) {
        let point = self
            .cuts
            .get_mut(&checkpoint)
            .and_then(|cut| Rc::make_mut(cut).points.get_mut(&id));
        point
            .and_then(|point| point.round.as_mut())
            .into_iter()
            .for_each(|(_, sealed, _)| *sealed = Some(now));
    }

    fn due(&self, writer: u32, written: u64) -> u64 {
        self.shown_at_start.get(&writer).unwrap_or(&0) + written
    }
}

impl Job {
    fn report_violation(&mut self, violation: AuditViolation) {
        let is_of_cut = violation.invariant() == Invariant::ConsistentCut;
        let count = if is_of_cut {
            &mut self.audit.inconsistent_cuts
        } else {
            &mut self.audit.miscounts
        };
        *count += 1;
        if *count <= VIOLATIONS_LOGGED {
            self.record(TraceEvent::Violated(Box::new(violation)));
        }
    }

    pub(crate) fn forget_old_cuts(&mut self) {
        let (
            newest,
            Job {
                audit,
                storage,
                coordinator,
                ..
            },
        ) = (self.coordinator.history.len() as u32, self);
        audit.cuts.retain(|id, _| {
            id.0 + CUTS_KEPT > newest
                || storage.find(*id).is_some()
                || coordinator.parts(*id).is_some()
        });
    }

    pub(crate) fn audit_checkpoint(&mut self, checkpoint: &CompletedCheckpoint) {
        let (deployment, id) = (&self.deployment, checkpoint.id);
        let mut cut = Rc::unwrap_or_clone(self.audit.cuts.remove(&id).unwrap_or_default());
        // A task that has exited, and a subtask of the sink from before a rescale, are as they were
        // left.
        for task in deployment.ids() {
            cut.points.get_or(task, || {
                CutPoint::of(task, deployment, &self.outside, self.now())
            });
        }
        self.outside
            .rows_shown()
            .for_each(|(writer, shown)| _ = cut.due.get_or(writer, || shown));

        let mut stored: SmallMap<(Subtask, usize, u32), u64> = SmallMap::default();
        for (part, run) in checkpoint.parts.iter().flat_map(|part| {
            part.read_in_flight()
                .into_iter()
                .map(move |run| (part, run))
        }) {
            *stored.get_or((part.task, run.edge.0, run.sender), Default::default) +=
                run.changes.len() as u64;
        }
        let mut written = vec![0; deployment.channels.len()];
        for (task, point) in cut.points.iter() {
            deployment.tasks[task.0]
                .outputs
                .iter()
                .zip(&point.written)
                .for_each(|(&channel, rows)| written[channel] = *rows);
        }
        let inputs = cut
            .points
            .iter()
            .flat_map(|(task, point)| deployment.tasks[task.0].inputs.iter().zip(&point.handled));
        let flaw = |(&number, handled): (&usize, &u64)| {
            let (channel, written) = (&deployment.channels[number], written[number]);
            let (from, to) = deployment.ends(channel);
            let saved = handled + stored.get(&(to, channel.edge.0, from.index)).unwrap_or(&0);
            let (is_surplus, rows) = (saved > written, saved.abs_diff(written));
            (rows > 0).then(|| Flaw {
                from,
                to,
                is_surplus,
                rows,
                first: self.origin_of(number, saved.min(written)),
            })
        };
        let flaws: Vec<Flaw> = inputs.filter_map(flaw).collect();
        let first = flaws.first().copied();
        cut.crossings = self.audit.crossings_at_start.clone();
        let tallies: Vec<TraceEvent> = self
            .blueprint
            .graph
            .loops
            .iter()
            .map(|it| self.tally(it, &mut cut, checkpoint))
            .collect();
        tallies.into_iter().for_each(|tally| self.record(tally));
        self.audit.cuts.insert(
            id,
            Rc::new(CheckpointCut {
                flaws: Some(flaws),
                ..cut
            }),
        );
        first
            .into_iter()
            .for_each(|flaw| self.report_violation(AuditViolation::Inconsistent { id, flaw }));
    }

    /// Counts a loop's rows on each side of a cut, and adds them to the cut's crossings.
    fn tally(
        &self,
        circuit: &Loop,
        cut: &mut CheckpointCut,
        checkpoint: &CompletedCheckpoint,
    ) -> TraceEvent {
        let (
            graph,
            ExecutionGraph {
                tasks, channels, ..
            },
        ) = (&self.blueprint.graph, &self.deployment);
        let is_inside = |vertex: VertexId| circuit.members.contains(&vertex);
        for (task, point) in cut
            .points
            .iter()
            .filter(|(_, point)| is_inside(point.task.vertex))
        {
            let (task, edge) = (&tasks[task.0], |channel: &usize| {
                graph.edge(channels[*channel].edge)
            });
            let inward = task
                .inputs
                .iter()
                .zip(&point.handled)
                .filter(|(channel, _)| !is_inside(edge(channel).from));
            let outward = task
                .outputs
                .iter()
                .zip(&point.written)
                .filter(|(channel, _)| !is_inside(edge(channel).to));
            let crossed = cut
                .crossings
                .get_or((circuit.head, task.subtask), Crossed::default);
            crossed.entered += inward.map(|(_, rows)| rows).sum::<u64>();
            crossed.exited += outward.map(|(_, rows)| rows).sum::<u64>();
        }
        let crossings = || {
            cut.crossings
                .iter()
                .filter(|((head, _), _)| *head == circuit.head)
        };
        let entered = crossings().map(|(_, crossed)| crossed.entered).sum();
        let exited = crossings().map(|(_, crossed)| crossed.exited).sum();

        let mut logged = 0;
        for part in checkpoint
            .parts
            .iter()
            .filter(|part| is_inside(part.task.vertex))
        {
            for run in part.read_in_flight() {
                let rows = run.changes.len() as u64;
                if is_inside(graph.edge(run.edge).from) {
                    logged += rows;
                } else {
                    // These are on their way in. After a restore they enter from storage, and no
                    // channel counts them.
                    cut.crossings
                        .get_or((circuit.head, part.task), Crossed::default)
                        .entered += rows;
                }
            }
        }
        let remark = OperatorEvent::Extension(LabOperatorEvent::LoopSaved {
            id: checkpoint.id,
            entered,
            exited,
            logged,
        });
        TraceEvent::Remarked(
            Subtask {
                vertex: circuit.head,
                index: 0,
            },
            Box::new(remark),
        )
    }

    /// Of the row with this number in a channel, if that began a buffer and is still remembered.
    fn origin_of(&self, channel: usize, number: u64) -> Option<RowId> {
        let channel = &self.deployment.channels[channel];
        let (ends, started) = (
            self.deployment.ends(channel),
            self.deployment.tasks[channel.to.0].up_since,
        );
        let read = self
            .traffic
            .newest_first()
            .take_while(|it| it.read >= Some(started))
            .filter(|it| (it.from, it.to) == ends);
        self.deployment
            .passages(channel)
            .chain(read)
            .find_map(|passage| match passage.cargo {
                Cargo::Rows { first, origin, .. } if first == number => origin,
                _ => None,
            })
    }

    pub(crate) fn audit_restore(&mut self, checkpoint: Option<CheckpointId>, outage: &Outage) {
        let cut = checkpoint
            .and_then(|id| self.audit.cuts.get(&id))
            .cloned()
            .unwrap_or_default();
        let (graph, mut found) = (&self.blueprint.graph, Vec::new());
        // Writing a row of an upsert table again leaves the table as it was.
        let (sink, is_idempotent) = (
            VertexId(graph.vertices.len() - 1),
            graph.sink().upsert_key.is_some(),
        );
        if let Some(id) = checkpoint {
            let matters = |flaw: &&Flaw| {
                outage.includes(flaw.to)
                    && !(flaw.is_surplus && flaw.to.vertex == sink && is_idempotent)
            };
            found.extend(
                cut.flaws
                    .iter()
                    .flatten()
                    .find(matters)
                    .map(|&flaw| AuditViolation::Miscounted { id, flaw }),
            );

            // The tasks of other regions have gone on, and hold what they have come to since.
            let points = cut
                .points
                .values()
                .filter(|point| outage.includes(point.task));
            let saved = Holdings::by_vertex(points.map(|point| (point.task, point.holdings)));
            let tasks = self
                .deployment
                .tasks
                .iter()
                .filter(|task| outage.includes(task.subtask));
            let restored =
                Holdings::by_vertex(tasks.map(|task| (task.subtask, Holdings::of(task))));
            let changed = saved
                .into_iter()
                .find(|(vertex, saved)| restored[vertex] != *saved);
            found.extend(changed.map(|(vertex, saved)| AuditViolation::StateLost {
                id,
                vertex,
                saved,
                restored: restored[&vertex],
            }));
        }

        let has_restarted = |writer: u32| {
            outage.includes(Subtask {
                vertex: sink,
                index: writer,
            })
        };
        let shown: SmallMap<u32, u64> = sorting::tree(
            self.outside
                .rows_shown()
                .filter(|(writer, _)| has_restarted(*writer)),
        );
        let due: u64 = cut
            .due
            .iter()
            .filter(|(writer, _)| has_restarted(**writer))
            .map(|(_, due)| due)
            .sum();
        let first = || {
            let shown_by = |writer: u32| {
                cut.points.values().find(|it| {
                    it.task
                        == Subtask {
                            vertex: sink,
                            index: writer,
                        }
                })
            };
            let mut changes = self
                .outside
                .changelog
                .iter()
                .zip(self.outside.writers.iter())
                .enumerate();
            let is_after_cut =
                |at: usize, writer: u32| at >= shown_by(writer).map_or(0, |point| point.shown);
            changes
                .find(|(at, (_, writer))| has_restarted(**writer) && is_after_cut(*at, **writer))
                .map(|(_, (it, _))| it.event.clone())
        };
        found.extend(match shown.values().sum::<u64>() {
            all if all > due && !is_idempotent => Some(AuditViolation::Repeated {
                checkpoint,
                rows: all - due,
                first: first(),
            }),
            all if all < due => Some(AuditViolation::NeverShown { rows: due - all }),
            _ => None,
        });
        if is_idempotent && !graph.sink().is_transactional {
            let points = || {
                cut.points
                    .values()
                    .filter(|point| point.task.vertex == sink)
            };
            for (writer, _) in shown.iter() {
                // A subtask that the checkpoint does not have was at work either before all of its
                // own, or after.
                let own = points()
                    .find(|point| point.task.index == *writer)
                    .or(points().next());
                self.audit.rollbacks.disown(
                    *writer,
                    own.map_or(0, |point| point.shown)..self.outside.changelog.len(),
                );
            }
        }
        self.audit.shown_at_start.extend(shown);
        let restored = cut
            .crossings
            .iter()
            .filter(|((_, task), _)| outage.includes(*task));
        self.audit
            .crossings_at_start
            .extend(restored.map(|(place, crossed)| (*place, *crossed)));
        found
            .into_iter()
            .for_each(|violation| self.report_violation(violation));
    }

    /// The job has replayed all that it ever will, so an upsert sink's table must have no trace of
    /// a restart.
    pub(crate) fn audit_upserts(&mut self) {
        if let Some(remnant) = self
            .audit
            .rollbacks
            .remnant(self.blueprint.graph.sink(), &self.outside)
        {
            self.report_violation(AuditViolation::LeftBehind(remnant));
        }
    }

    /// The job has finished, so the outside must have each change that the sink was given.
    pub(crate) fn audit_end(&mut self) {
        self.audit_upserts();
        let shown: SmallMap<u32, u64> = sorting::tree(self.outside.rows_shown());
        let totals = self.deployment.writers().map(|it| {
            (
                shown.get(&it.index).unwrap_or(&0),
                self.audit.due(it.index, it.rows_written),
            )
        });
        match totals.fold((0, 0), |(all, owed), (shown, due)| {
            (all + shown, owed + due)
        }) {
            (all, due) if all > due => self.report_violation(AuditViolation::Repeated {
                checkpoint: None,
                rows: all - due,
                first: None,
            }),
            (all, due) if all < due => {
                self.report_violation(AuditViolation::NeverShown { rows: due - all })
            }
            _ => {}
        }
    }
}
