//! The auditor's checks: at each completed checkpoint, at each restore, and at the end of the job.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::cut::{BarrierSpan, CheckpointCut, CutPoint, count_state};
use super::rollbacks::Rollbacks;
use super::traffic::Traffic;
use super::violation::{AuditViolation, Flaw, StateCount};
use crate::base::invariant::Invariant;
use crate::flink::checkpoint::{
    Alignment, CheckpointCoordinator, CheckpointStorage, CompletedCheckpoint,
};
use crate::flink::connectors::{ExternalSink, ExternalSinks, Sink};
use crate::flink::failover::Outage;
use crate::flink::graph::JobGraph;
use crate::flink::network::{Change, Network, TaskId};
use crate::flink::runtime::{ExecutionGraph, Task};
use crate::protocol::{CheckpointId, Subtask, VertexId};
use crate::sim::Time;

/// How many of the latest cuts are kept for the page, besides those that are pending or in storage.
const CUTS_KEPT: u32 = 6;

/// How many violations of each invariant are logged. The rest are only counted.
const VIOLATIONS_LOGGED: u32 = 10;

#[derive(Clone, Default)]
pub struct Audit {
    cuts: BTreeMap<CheckpointId, Rc<CheckpointCut>>,
    /// For each subtask of a sink, how many changes it had shown when it last started.
    shown_at_start: BTreeMap<Subtask, u64>,
    /// For each upsert sink without transactions.
    rollbacks: BTreeMap<VertexId, Rollbacks>,
    last_full_restore: Option<FullRestore>,
    inconsistent_cuts: u32,
    miscounts: u32,
}

/// What each task got when the whole job was restored.
#[derive(Clone)]
struct FullRestore {
    checkpoint: CheckpointId,
    shares: StateCounts,
}

type StateCounts = BTreeMap<Subtask, StateCount>;

/// Watching checkpoints.
impl Audit {
    /// A task has copied its state.
    pub fn on_snapshot(
        &mut self,
        alignment: &Alignment,
        task: &Task,
        network: &Network,
        sinks: &ExternalSinks,
        now: Time,
    ) {
        // The rows of a file in progress are saved with this checkpoint, and a later one commits
        // them.
        let prepared = task
            .sink_writer()
            .map(|writer| writer.rows_written() - writer.rows_in_progress());
        let due = prepared.map(|rows| (task.subtask(), self.shown_at_start(task.subtask()) + rows));
        let barriers = Some(BarrierSpan {
            first: alignment.began,
            last: None,
            handling: alignment.handling,
        });

        let cut = Rc::make_mut(self.cuts.entry(alignment.barrier.id).or_default());
        cut.points.insert(
            task.id(),
            CutPoint {
                barriers,
                ..CutPoint::of(task, network, sinks, now)
            },
        );
        cut.changes_due.extend(due);
    }

    /// A task has had the last barrier of a checkpoint.
    pub fn on_snapshot_finished(&mut self, checkpoint: CheckpointId, task: TaskId, now: Time) {
        if let Some(cut) = self.cuts.get_mut(&checkpoint)
            && let Some(point) = Rc::make_mut(cut).points.get_mut(&task)
            && let Some(barriers) = &mut point.barriers
        {
            barriers.last = Some(now);
        }
    }

    /// Checks whether a completed checkpoint is a consistent cut, and returns the record of that.
    pub fn check_cut(
        &mut self,
        checkpoint: &CompletedCheckpoint,
        graph: &ExecutionGraph,
        sinks: &ExternalSinks,
        traffic: &Traffic,
        now: Time,
    ) -> Rc<CheckpointCut> {
        let mut cut = Rc::unwrap_or_clone(self.cuts.remove(&checkpoint.id).unwrap_or_default());
        // A task that has exited, and a sink's subtask from before a rescale, are as they were
        // left.
        for task in graph.tasks() {
            cut.points
                .entry(task.id())
                .or_insert_with(|| CutPoint::of(task, graph.network(), sinks, now));
        }
        for (vertex, table) in sinks.iter() {
            for (index, shown) in table.rows_shown() {
                cut.changes_due
                    .entry(Subtask { vertex, index })
                    .or_insert(shown);
            }
        }
        cut.flaws = Some(cut.find_flaws(checkpoint, graph, traffic));

        let cut = Rc::new(cut);
        self.cuts.insert(checkpoint.id, cut.clone());
        cut
    }

    pub fn forget_old_cuts(
        &mut self,
        coordinator: &CheckpointCoordinator,
        storage: &CheckpointStorage,
    ) {
        let newest = coordinator.history().len() as u32;
        self.cuts.retain(|id, _| {
            id.0 + CUTS_KEPT > newest
                || storage.find(*id).is_some()
                || coordinator.pending_states(*id).is_some()
        });
    }
}

/// Watching restores, and the end.
impl Audit {
    /// Checks that the tasks of an outage are back where their checkpoint says, and that the
    /// outside has been shown no more and no less.
    pub fn check_restore(
        &mut self,
        checkpoint: Option<CheckpointId>,
        outage: &Outage,
        job_graph: &JobGraph,
        graph: &ExecutionGraph,
        sinks: &ExternalSinks,
    ) -> Vec<AuditViolation> {
        let cut = checkpoint
            .and_then(|id| self.cuts.get(&id))
            .cloned()
            .unwrap_or_default();
        let restore = Restore {
            checkpoint,
            cut: &cut,
            outage,
        };
        let mut violations = Vec::new();
        violations.extend(restore.harmful_flaw(job_graph));
        violations.extend(self.check_state(&restore, graph));
        for (vertex, sink) in job_graph.sinks() {
            let table = sinks.get(vertex);
            violations.extend(restore.miscounted_output(vertex, sink, table));
            for (writer, shown) in restore.restarted_writers(vertex, table) {
                self.shown_at_start.insert(writer, shown);
                if sink.upsert_key.is_some() && !sink.is_transactional {
                    let since_cut = restore.shown_before_rollback(writer)..table.changelog().len();
                    self.rollbacks
                        .entry(vertex)
                        .or_default()
                        .disown(writer.index, since_cut);
                }
            }
        }
        violations
    }

    /// Checks that the restarted tasks have all their state back.
    ///
    /// A rescale deals a checkpoint's state out anew. If one region then fails before the next
    /// checkpoint, it is owed its new share, and not what the old tasks of those names had saved.
    fn check_state(
        &mut self,
        restore: &Restore<'_>,
        graph: &ExecutionGraph,
    ) -> Option<AuditViolation> {
        let checkpoint = restore.checkpoint?;
        let is_regional = restore.outage.region.is_some();
        let tasks = graph.tasks().iter();
        let restored: StateCounts = tasks
            .map(|task| (task.subtask(), count_state(task)))
            .collect();
        let points = restore.cut.points.values();
        let saved: StateCounts = points.map(|point| (point.task, point.state)).collect();
        let owed = match &self.last_full_restore {
            Some(full) if is_regional && full.checkpoint == checkpoint => &full.shares,
            _ => &saved,
        };
        let violation = restore.lost_state(owed, &restored);
        if !is_regional {
            self.last_full_restore = Some(FullRestore {
                checkpoint,
                shares: restored,
            });
        }
        violation
    }

    /// The job has replayed all that it ever will, so no upsert sink may have a trace of a restart.
    pub fn check_upserts(
        &self,
        job_graph: &JobGraph,
        sinks: &ExternalSinks,
    ) -> Vec<AuditViolation> {
        let check = |(&sink, rollbacks): (&VertexId, &Rollbacks)| {
            let remnant = rollbacks.remnant(job_graph.sink(sink), sinks.get(sink))?;
            Some(AuditViolation::LeftBehind { sink, remnant })
        };
        self.rollbacks.iter().filter_map(check).collect()
    }

    /// The job has finished, so each sink must have shown every change that it was given.
    pub fn check_all_shown(
        &self,
        graph: &ExecutionGraph,
        sinks: &ExternalSinks,
    ) -> Vec<AuditViolation> {
        let mut violations = Vec::new();
        for (sink, table) in sinks.iter() {
            let shown_by: BTreeMap<u32, u64> = table.rows_shown().collect();
            let writers = || graph.subtasks(sink).iter().filter_map(Task::sink_writer);
            let shown: u64 = writers()
                .filter_map(|writer| shown_by.get(&writer.subtask().index))
                .sum();
            let due: u64 = writers()
                .map(|writer| self.shown_at_start(writer.subtask()) + writer.rows_written())
                .sum();
            match shown.cmp(&due) {
                Ordering::Greater => violations.push(AuditViolation::Repeated {
                    sink,
                    checkpoint: None,
                    rows: shown - due,
                    first: None,
                }),
                Ordering::Less => violations.push(AuditViolation::NeverShown {
                    sink,
                    rows: due - shown,
                }),
                Ordering::Equal => {}
            }
        }
        violations
    }

    /// Counts a violation. Returns true if it is among the first few, which go into the log.
    pub fn count(&mut self, violation: &AuditViolation) -> bool {
        let count = match violation.invariant() {
            Invariant::ConsistentCut => &mut self.inconsistent_cuts,
            _ => &mut self.miscounts,
        };
        *count += 1;
        *count <= VIOLATIONS_LOGGED
    }

    fn shown_at_start(&self, writer: Subtask) -> u64 {
        self.shown_at_start.get(&writer).copied().unwrap_or(0)
    }
}

/// Looking in.
impl Audit {
    /// The cuts that are remembered, by their checkpoints.
    pub fn cuts(&self) -> &BTreeMap<CheckpointId, Rc<CheckpointCut>> {
        &self.cuts
    }

    pub fn inconsistent_cuts(&self) -> u32 {
        self.inconsistent_cuts
    }

    /// How often exactly-once has been broken.
    pub fn miscounts(&self) -> u32 {
        self.miscounts
    }
}

/// One restore, to be held against the cut that it went back to. Without a checkpoint, that is
/// empty.
struct Restore<'a> {
    checkpoint: Option<CheckpointId>,
    cut: &'a CheckpointCut,
    outage: &'a Outage,
}

impl Restore<'_> {
    fn harmful_flaw(&self, job_graph: &JobGraph) -> Option<AuditViolation> {
        // Writing a row of an upsert table again leaves the table as it was.
        let is_harmless_repeat = |flaw: &Flaw| {
            flaw.is_surplus
                && job_graph
                    .sink_at(flaw.to.vertex)
                    .is_some_and(|sink| sink.upsert_key.is_some())
        };
        let flaw = self
            .cut
            .flaws()?
            .iter()
            .find(|flaw| self.outage.includes(flaw.to) && !is_harmless_repeat(flaw))?;
        Some(AuditViolation::Miscounted {
            id: self.checkpoint?,
            flaw: *flaw,
        })
    }

    fn lost_state(&self, owed: &StateCounts, restored: &StateCounts) -> Option<AuditViolation> {
        let id = self.checkpoint?;
        let saved = self.totals_by_vertex(owed);
        let restored = self.totals_by_vertex(restored);
        let (vertex, saved) = saved
            .into_iter()
            .find(|(vertex, saved)| restored[vertex] != *saved)?;
        Some(AuditViolation::StateLost {
            id,
            vertex,
            saved,
            restored: restored[&vertex],
        })
    }

    /// Leaves out the tasks of other regions, which have gone on and hold what they have come to
    /// since.
    fn totals_by_vertex(&self, counts: &StateCounts) -> BTreeMap<VertexId, StateCount> {
        let mut totals: BTreeMap<VertexId, StateCount> = BTreeMap::new();
        for (task, count) in counts
            .iter()
            .filter(|(task, _)| self.outage.includes(**task))
        {
            let total = totals.entry(task.vertex).or_default();
            total.entries += count.entries;
            total.timers += count.timers;
        }
        totals
    }

    fn miscounted_output(
        &self,
        vertex: VertexId,
        sink: &Sink,
        table: &ExternalSink,
    ) -> Option<AuditViolation> {
        let shown: u64 = self
            .restarted_writers(vertex, table)
            .map(|(_, shown)| shown)
            .sum();
        let of_this_sink = self
            .cut
            .changes_due
            .iter()
            .filter(|(writer, _)| writer.vertex == vertex && self.outage.includes(**writer));
        let due: u64 = of_this_sink.map(|(_, due)| due).sum();
        match shown.cmp(&due) {
            Ordering::Greater if sink.upsert_key.is_none() => Some(AuditViolation::Repeated {
                sink: vertex,
                checkpoint: self.checkpoint,
                rows: shown - due,
                first: self.first_change_after_cut(vertex, table).cloned(),
            }),
            Ordering::Less => Some(AuditViolation::NeverShown {
                sink: vertex,
                rows: due - shown,
            }),
            Ordering::Greater | Ordering::Equal => None,
        }
    }

    /// Each subtask of a sink that has ever written and that restarts, with the changes it has
    /// shown.
    fn restarted_writers(
        &self,
        vertex: VertexId,
        table: &ExternalSink,
    ) -> impl Iterator<Item = (Subtask, u64)> {
        let writers = table
            .rows_shown()
            .map(move |(index, shown)| (Subtask { vertex, index }, shown));
        writers.filter(|(writer, _)| self.outage.includes(*writer))
    }

    fn first_change_after_cut<'t>(
        &self,
        vertex: VertexId,
        table: &'t ExternalSink,
    ) -> Option<&'t Change> {
        table
            .changes_by_writer()
            .enumerate()
            .find_map(|(position, (index, change))| {
                let writer = Subtask { vertex, index };
                let shown_at_cut = self.point_of(writer).map_or(0, |point| point.changes_shown);
                (self.outage.includes(writer) && position >= shown_at_cut).then_some(change)
            })
    }

    /// The position in its table's changelog after which a writer's changes are disowned.
    fn shown_before_rollback(&self, writer: Subtask) -> usize {
        // A subtask that the checkpoint does not have wrote either before all of its own, or after.
        let any_of_the_sink = || {
            self.cut
                .points
                .values()
                .find(|point| point.task.vertex == writer.vertex)
        };
        self.point_of(writer)
            .or_else(any_of_the_sink)
            .map_or(0, |point| point.changes_shown)
    }

    fn point_of(&self, task: Subtask) -> Option<&CutPoint> {
        self.cut.points.values().find(|point| point.task == task)
    }
}
