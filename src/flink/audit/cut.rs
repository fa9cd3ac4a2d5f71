//! The auditor's own record of a checkpoint: where each task stood when it saved its state.

use std::collections::BTreeMap;

use super::traffic::Traffic;
use super::violation::{AuditViolation, Flaw, StateCount};
use crate::flink::checkpoint::{CompletedCheckpoint, Handling};
use crate::flink::connectors::ExternalSinks;
use crate::flink::graph::EdgeId;
use crate::flink::network::{ChannelIndex, Network, TaskId};
use crate::flink::operators::StateDistribution;
use crate::flink::runtime::task::HeadOperator;
use crate::flink::runtime::{ExecutionGraph, ExecutionState, Task};
use crate::flink::state::{KeyGroup, KeyNamespace};
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::Time;

#[derive(Clone, Default)]
pub struct CheckpointCut {
    pub(super) points: BTreeMap<TaskId, CutPoint>,
    /// `None` until the checkpoint is complete.
    pub(super) flaws: Option<Vec<Flaw>>,
    /// For each subtask of a sink, how many changes it has to have shown once this checkpoint is
    /// committed.
    pub(super) changes_due: BTreeMap<Subtask, u64>,
}

/// One task, at the moment when it saved its state.
#[derive(Clone)]
pub struct CutPoint {
    pub task: Subtask,
    pub at: Time,
    /// `None` for a task that had exited, and so took no part.
    pub barriers: Option<BarrierSpan>,
    /// The rows written so far to each of its outputs.
    pub written: Vec<u64>,
    /// The rows handled so far from each of its inputs.
    pub handled: Vec<u64>,
    pub(super) state: StateCount,
    /// For a sink, the length of its table's changelog.
    pub(super) changes_shown: usize,
}

/// From a task's first barrier to its last, and what it did meanwhile.
#[derive(Clone, Copy)]
pub struct BarrierSpan {
    pub first: Time,
    /// `None` while some barrier is still to come.
    pub last: Option<Time>,
    pub handling: Handling,
}

impl CutPoint {
    pub(super) fn of(task: &Task, network: &Network, sinks: &ExternalSinks, now: Time) -> CutPoint {
        let mut handled: Vec<u64> = task
            .inputs()
            .iter()
            .map(|&input| network[input].rows_read())
            .collect();
        for (input, changes) in task.mailbox().unhandled_rows() {
            handled[input] -= changes.len() as u64;
        }
        let table = task
            .sink_writer()
            .map(|writer| sinks.get(writer.subtask().vertex));
        CutPoint {
            task: task.subtask(),
            at: now,
            barriers: None,
            written: task
                .outputs()
                .iter()
                .map(|&output| network[output].rows_written())
                .collect(),
            handled,
            state: count_state(task),
            changes_shown: table.map_or(0, |table| table.changelog().len()),
        }
    }
}

/// Broadcast state is left out, since a rescale copies it. So are the timers of a task that has
/// exited, which no restore brings back.
pub(super) fn count_state(task: &Task) -> StateCount {
    let HeadOperator::Keyed { operator, state } = task.head() else {
        return StateCount::default();
    };
    if operator.layout().distributions[0] == StateDistribution::Broadcast {
        return StateCount::default();
    }
    let broadcast = state.get(&KeyNamespace::of_group(KeyGroup::BROADCAST_STATE));
    let has_exited = task.execution_state() == ExecutionState::Exited;
    StateCount {
        entries: (state.entry_count() - broadcast.map_or(0, |entries| entries.len())) as u64,
        timers: if has_exited {
            0
        } else {
            state.timers().count() as u64
        },
    }
}

impl CheckpointCut {
    /// The tasks that have saved their state so far.
    pub fn points(&self) -> &BTreeMap<TaskId, CutPoint> {
        &self.points
    }

    /// The channels whose rows do not add up. `None` until the checkpoint is complete.
    pub fn flaws(&self) -> Option<&[Flaw]> {
        self.flaws.as_deref()
    }

    /// What to report if the cut is not consistent.
    pub fn violation(&self, id: CheckpointId) -> Option<AuditViolation> {
        let flaw = *self.flaws()?.first()?;
        Some(AuditViolation::Inconsistent { id, flaw })
    }

    /// Holds what each sender had written against what its receiver had handled or stored.
    pub(super) fn find_flaws(
        &self,
        checkpoint: &CompletedCheckpoint,
        graph: &ExecutionGraph,
        traffic: &Traffic,
    ) -> Vec<Flaw> {
        let mut written: BTreeMap<ChannelIndex, u64> = BTreeMap::new();
        for (id, point) in &self.points {
            written.extend(
                graph
                    .task(*id)
                    .outputs()
                    .iter()
                    .copied()
                    .zip(point.written.iter().copied()),
            );
        }
        // By receiver, edge and sender.
        let mut stored: BTreeMap<(Subtask, EdgeId, u32), u64> = BTreeMap::new();
        for state in checkpoint.states.iter() {
            for rows in state.read_in_flight() {
                *stored
                    .entry((state.subtask(), rows.edge, rows.sender))
                    .or_default() += rows.changes.len() as u64;
            }
        }

        let mut flaws = Vec::new();
        for (id, point) in &self.points {
            let receiver = graph.task(*id);
            for (input, handled) in receiver.inputs().iter().zip(&point.handled) {
                let channel = &graph.network()[*input];
                let from = channel.sender().subtask;
                let to = receiver.subtask();
                let sent = written[input];
                let saved = handled + stored.get(&(to, channel.edge(), from.index)).unwrap_or(&0);
                if saved != sent {
                    let first =
                        traffic.origin_of_row(channel, saved.min(sent), receiver.up_since());
                    flaws.push(Flaw {
                        from,
                        to,
                        is_surplus: saved > sent,
                        rows: saved.abs_diff(sent),
                        first,
                    });
                }
            }
        }
        flaws
    }
}
