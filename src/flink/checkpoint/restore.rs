//! What a restore reads, and which new task gets what: Flink's `StateAssignmentOperation`.
//!
//! A restore reads the latest completed checkpoint and nothing else. For each vertex it reads what
//! all the old subtasks saved, and deals that out to the new ones, of which there may be more or
//! fewer:
//!
//! | Saved | Goes to |
//! |---|---|
//! | A partition's position | the subtask that now reads that partition |
//! | A key group's entries and timers | the subtask that now owns that key group |
//! | Broadcast state | every subtask, from any one of the old copies |
//! | A list of operator state | its own subtask again; after a rescale, an even share to each |
//! | A row in flight | the subtask that the next rows of its key will go to |
//! | A sink's file in progress | one subtask, which goes on writing it |
//!
//! A sink's prepared transactions go to no task. They are committed at once, because their
//! checkpoint is complete.

use std::rc::Rc;

use super::snapshot::{InFlightRows, OperatorSnapshot, SubtaskState};
use super::storage::CompletedCheckpoint;
use crate::base::settings::LeftOutStep;
use crate::base::sorting::Sorting;
use crate::data::Row;
use crate::flink::connectors::OpenFile;
use crate::flink::connectors::source::SplitPosition;
use crate::flink::graph::{Exchange, JobPlan};
use crate::flink::network::{Changes, Lane};
use crate::flink::state::lsm::SstFile;
use crate::flink::state::{KeyGroup, KeyGroupState, Owners, StateId};
use crate::flink::time::EventTime;
use crate::protocol::VertexId;

/// One new task's share of a checkpoint: Flink's `JobManagerTaskRestore`.
#[derive(Default)]
pub struct RestoredState {
    /// Of every partition of the source. The task looks up its own.
    pub split_positions: Vec<(u32, SplitPosition)>,
    pub key_groups: Vec<(KeyGroup, KeyGroupState)>,
    /// The elements of its lists of operator state, each with the handle of its list.
    pub operator_lists: Vec<(StateId, Row)>,
    /// The files that this same subtask saved, if no key has changed owner. An LSM tree can then
    /// keep them, and its next checkpoint need not upload them again.
    pub own_files: Option<Vec<Rc<SstFile>>>,
    /// The least that any subtask of the vertex had.
    pub watermark: Option<EventTime>,
    pub late_rows: u64,
    pub open_files: Vec<OpenFile>,
    /// Each with the input of the operator that it was going to.
    pub in_flight: Vec<(usize, Changes)>,
}

/// What one old subtask left, read back from storage.
struct OldSubtask<'a> {
    index: u32,
    stored: &'a SubtaskState,
    snapshot: OperatorSnapshot,
    in_flight: Vec<InFlightRows>,
}

impl OldSubtask<'_> {
    fn key_groups(&self) -> impl Iterator<Item = (KeyGroup, &KeyGroupState)> {
        let groups = match &self.snapshot {
            OperatorSnapshot::Keyed { groups, .. } => Some(groups),
            _ => None,
        };
        groups
            .into_iter()
            .flatten()
            .map(|(group, state)| (*group, state))
    }
}

/// The saved state of one vertex, ready to be dealt out.
pub struct StateAssignment<'a> {
    plan: &'a JobPlan,
    vertex: VertexId,
    /// Which of the new subtasks owns each key group.
    owners: &'a Owners,
    old_subtasks: Vec<OldSubtask<'a>>,
}

impl<'a> StateAssignment<'a> {
    /// Reads from storage all that a vertex saved.
    pub fn read(
        checkpoint: &'a CompletedCheckpoint,
        vertex: VertexId,
        owners: &'a Owners,
        plan: &'a JobPlan,
    ) -> StateAssignment<'a> {
        let read = |stored: &'a SubtaskState| OldSubtask {
            index: stored.subtask().index,
            stored,
            snapshot: stored.read(),
            in_flight: stored.read_in_flight(),
        };
        let old_subtasks = checkpoint.states_of(vertex).map(read).collect();
        StateAssignment {
            plan,
            vertex,
            owners,
            old_subtasks,
        }
    }

    /// What the new subtask with this index starts from.
    pub fn share_of(&self, index: u32) -> RestoredState {
        let mut share = RestoredState {
            operator_lists: self.operator_lists(index),
            own_files: self.own_files(index),
            ..RestoredState::default()
        };
        for old in &self.old_subtasks {
            share.key_groups.extend(self.key_groups(old, index));
            share.in_flight.extend(self.in_flight(old, index));
            match &old.snapshot {
                OperatorSnapshot::Source(positions) => share.split_positions.extend(positions),
                OperatorSnapshot::Keyed {
                    watermark,
                    late_rows,
                    ..
                } => {
                    share.watermark = Some(share.watermark.unwrap_or(*watermark).min(*watermark));
                    // Only the job's total matters, so the first subtask carries it.
                    if index == 0 {
                        share.late_rows += late_rows;
                    }
                }
                OperatorSnapshot::Sink(sink) if old.index % self.parallelism() == index => {
                    share.open_files.extend(sink.open_file.clone());
                }
                OperatorSnapshot::Sink(_) | OperatorSnapshot::Stateless => {}
            }
        }
        share
    }

    fn parallelism(&self) -> u32 {
        self.owners.subtasks
    }

    fn is_rescaled(&self) -> bool {
        self.old_subtasks.len() as u32 != self.parallelism()
    }

    /// The new subtask that the rows of a lane go to.
    fn owner_of(&self, lane: Lane) -> u32 {
        match lane {
            _ if self.parallelism() == 1 => 0,
            Lane::KeyGroup(group) => self.owners.of(group),
            Lane::Partition(partition) => partition % self.parallelism(),
        }
    }

    /// All the old subtasks have the same copy of what was broadcast, and a new one needs just one.
    fn copies_broadcast_from(&self, old: &OldSubtask<'_>, index: u32) -> bool {
        old.index == index % self.old_subtasks.len() as u32
    }

    fn key_groups(&self, old: &OldSubtask<'_>, index: u32) -> Vec<(KeyGroup, KeyGroupState)> {
        let mut groups = Vec::new();
        for (group, state) in old.key_groups() {
            let is_own = match group {
                KeyGroup::BROADCAST_STATE => self.copies_broadcast_from(old, index),
                KeyGroup::OPERATOR_STATE => false,
                _ => self.owner_of(Lane::KeyGroup(group)) == index,
            };
            if !is_own {
                continue;
            }
            match self.plan.checkpoints.left_out {
                LeftOutStep::Timers => groups.push((group, state.without_timers())),
                _ => groups.push((group, state.clone())),
            }
        }
        groups
    }

    /// After a rescale, all the subtasks' lists of one name are put end to end and cut evenly.
    /// Flink calls this *even-split redistribution*.
    fn operator_lists(&self, index: u32) -> Vec<(StateId, Row)> {
        struct ListElement<'a> {
            list: StateId,
            old_index: u32,
            row: &'a Row,
        }
        let mut elements = Vec::new();
        for old in &self.old_subtasks {
            for (list, row) in old
                .key_groups()
                .flat_map(|(_, state)| state.operator_list_elements())
            {
                elements.push(ListElement {
                    list,
                    old_index: old.index,
                    row,
                });
            }
        }
        elements.order_by_key(|element| (element.list, element.old_index));

        let mut own = Vec::new();
        for list in elements.chunk_by(|a, b| a.list == b.list) {
            for (position, element) in (0_u64..).zip(list) {
                let new_index = if self.is_rescaled() {
                    (position * u64::from(self.parallelism()) / list.len() as u64) as u32
                } else {
                    element.old_index
                };
                if new_index == index {
                    own.push((element.list, element.row.clone()));
                }
            }
        }
        own
    }

    fn own_files(&self, index: u32) -> Option<Vec<Rc<SstFile>>> {
        let has_kept_its_keys = |old: &OldSubtask<'_>| {
            let mut groups = old.key_groups().filter(|(group, _)| group.is_keyed());
            groups.all(|(group, _)| self.owner_of(Lane::KeyGroup(group)) == old.index)
        };
        if self.is_rescaled() || !self.old_subtasks.iter().all(has_kept_its_keys) {
            return None;
        }
        let same_subtask = self.old_subtasks.iter().find(|old| old.index == index)?;
        Some(same_subtask.stored.read_files())
    }

    /// A row in flight goes where the next rows of its key will, and so stays ahead of them.
    fn in_flight(&self, old: &OldSubtask<'_>, index: u32) -> Vec<(usize, Changes)> {
        let key_groups = self.plan.key_groups(self.vertex);
        let mut shares = Vec::new();
        for InFlightRows { edge, changes, .. } in &old.in_flight {
            let edge = self.plan.graph.edge(*edge);
            let is_own = |row: &u32| match &edge.exchange {
                Exchange::Broadcast => self.copies_broadcast_from(old, index),
                Exchange::Hash(key_types) => {
                    let group = key_groups.of(changes.rows.cells(*row as usize), key_types);
                    self.owner_of(Lane::KeyGroup(group)) == index
                }
                Exchange::Forward | Exchange::Rebalance | Exchange::Custom(_) => {
                    self.owner_of(changes.meta[*row as usize].lane) == index
                }
            };
            let own_rows: Vec<u32> = (0..changes.len() as u32).filter(is_own).collect();
            if own_rows.is_empty() {
                continue;
            }
            let mut share = changes.take(&own_rows);
            for meta in &mut share.meta {
                meta.is_replay = true;
            }
            shares.push((edge.port, share));
        }
        shares
    }
}
