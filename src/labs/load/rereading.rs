//! What a restart reads of a checkpoint, and which keys have another owner by it.
//!
//! A file is in the order of its groups. With key groups, a subtask knows where its range lies and
//! reads just that. Where keys are owned one by one, it has to read all of each file that holds any
//! of its own; or, if the file has an index, all of that, and then seek to each run of its keys.

use std::rc::Rc;

use super::LoadEvent;
use crate::base::settings;
use crate::base::units::Bytes;
use crate::data::Row;
use crate::flink::checkpoint::{CompletedCheckpoint, OperatorSnapshot};
use crate::flink::failover::Outage;
use crate::flink::runtime::{Job, TaskId};
use crate::flink::state::{KeyGroup, Ownership, size};
use crate::protocol::{Subtask, VertexId};
use crate::sim::Duration;

const KEYS_NAMED: usize = 48;
/// Besides the key itself.
const OFFSET_BYTES: u64 = 4;

#[derive(Debug)]
pub struct Rereading {
    pub vertex: VertexId,
    pub keys: u64,
    pub moved: u64,
    /// Of those, the ones that go to a subtask that is new.
    pub to_newcomers: u64,
    pub stored: Bytes,
    /// By subtask: the bytes, and the seeks.
    pub reads: Vec<(Bytes, u64)>,
    /// Some keys, each with its group and its owners before and after.
    pub named: Vec<(Row, KeyGroup, [u32; 2])>,
}

impl Rereading {
    /// The bytes and the seeks of all subtasks.
    pub fn total(&self) -> (Bytes, u64) {
        (
            self.reads.iter().map(|read| read.0).sum(),
            self.reads.iter().map(|read| read.1).sum(),
        )
    }
}

impl Job {
    /// Where the settings ask about ownership, each restored task is kept busy for the time of its
    /// reads.
    pub(crate) fn pay_for_reading(&mut self, checkpoint: &CompletedCheckpoint, outage: &Outage) {
        let blueprint = self.blueprint.clone();
        let is_asked = blueprint
            .script
            .settings
            .get(&settings::OWNERSHIP)
            .is_some()
            && outage.region.is_none();
        for (vertex, _) in blueprint
            .graph
            .operators()
            .filter(|(_, operator)| is_asked && operator.layout().has_keys())
        {
            let rereading = self.rereading(checkpoint, vertex);
            let ids: Vec<TaskId> = self.deployment.tasks_of(vertex).map(|(id, _)| id).collect();
            for (id, &(bytes, seeks)) in ids.into_iter().zip(&rereading.reads) {
                let policy = &blueprint.checkpoints;
                let spent = policy.storage_time(Bytes(0)) * seeks + policy.transfer_time(bytes);
                self.keep_busy(id, Duration::ZERO, spent);
            }
            self.record(LoadEvent::Reread(Rc::new(rereading)));
        }
    }

    fn rereading(&self, checkpoint: &CompletedCheckpoint, vertex: VertexId) -> Rereading {
        let (owners, files) = (
            self.deployment.layout.owners(vertex),
            checkpoint
                .parts
                .iter()
                .filter(|part| part.task.vertex == vertex),
        );
        let is_by_range = matches!(self.blueprint.ownership, Ownership::KeyGroups(_));
        let has_index = !is_by_range
            && self
                .blueprint
                .script
                .settings
                .get(&settings::OWNERSHIP_INDEX);
        let (subtasks_before, reads) = (
            files.clone().count() as u32,
            vec![(Bytes(0), 0); owners.subtasks as usize],
        );
        let mut found = Rereading {
            vertex,
            keys: 0,
            moved: 0,
            to_newcomers: 0,
            stored: Bytes(0),
            reads,
            named: Vec::new(),
        };
        for (Subtask { index: old, .. }, file) in files.map(|part| (part.task, part.read())) {
            let OperatorSnapshot::Keyed { groups, .. } = file else {
                continue;
            };
            let (mut own, mut index, mut previous) =
                (vec![(Bytes(0), 0); found.reads.len()], Bytes(0), None);
            let groups: Vec<_> = groups
                .into_iter()
                .filter(|(group, _)| *group < KeyGroup::OPERATOR_STATE)
                .collect();
            let spacing = (groups.len() * subtasks_before as usize).div_ceil(KEYS_NAMED);
            for (place, (group, state)) in groups.iter().enumerate() {
                let (new, keys) = (
                    owners.of(*group),
                    Vec::from_iter(state.keys().map(|key| key.values().to_vec())),
                );
                own[new as usize].0 += state.size();
                own[new as usize].1 += u64::from(previous.replace(new) != Some(new));
                index += keys
                    .iter()
                    .map(|key| size::of_row(key) + Bytes(OFFSET_BYTES))
                    .sum();
                found.keys += keys.len() as u64;
                found.moved += if new == old { 0 } else { keys.len() as u64 };
                found.to_newcomers += if new < subtasks_before {
                    0
                } else {
                    keys.len() as u64
                };
                found.named.extend(
                    keys.first()
                        .filter(|_| place % spacing == 0)
                        .map(|key| (key.clone(), *group, [old, new])),
                );
            }
            let whole: Bytes = own.iter().map(|(bytes, _)| *bytes).sum();
            found.stored += if has_index { whole + index } else { whole };
            for (total, (bytes, runs)) in found
                .reads
                .iter_mut()
                .zip(own)
                .filter(|(_, (_, runs))| *runs > 0)
            {
                let (bytes, seeks) = match () {
                    () if is_by_range => (bytes, runs),
                    () if has_index => (index + bytes, 1 + runs),
                    () => (whole, 1),
                };
                *total = (total.0 + bytes, total.1 + seeks);
            }
        }
        found
    }
}
