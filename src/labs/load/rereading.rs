//! What a restart has to read of a checkpoint, and which keys get another owner by it.
//!
//! Each subtask has saved one file, in the order of its key groups. What a new subtask reads of
//! those files depends on how keys are owned:
//!
//! | Ownership | A subtask reads, of each file that has any of its keys |
//! |---|---|
//! | Ranges of key groups, as in Flink | Just its range, with one seek |
//! | Key by key | The whole file |
//! | Key by key, with an index | The whole index, and then each run of its keys, with a seek for each |
//!
//! This is why Flink has key groups. A restart usually takes a fixed time here, and only if the
//! settings name an ownership are the restored tasks also charged for their reads.

use std::rc::Rc;

use super::event::{LoadEvent, Rereading, SampledKey, StateRead};
use crate::base::settings;
use crate::base::units::Bytes;
use crate::flink::checkpoint::{CompletedCheckpoint, OperatorSnapshot};
use crate::flink::failover::Outage;
use crate::flink::graph::JobPlan;
use crate::flink::runtime::{Environment, ExecutionGraph, Task};
use crate::flink::state::{KeyGroup, KeyGroupState, Owners, Ownership, size};
use crate::protocol::VertexId;
use crate::sim::Duration;

/// About this many keys are drawn on the page.
const KEYS_SAMPLED: usize = 48;

/// What an entry of an index takes besides its key.
const OFFSET_SIZE: Bytes = Bytes(4);

/// How a subtask finds its keys in a file.
#[derive(Clone, Copy, PartialEq)]
enum KeyLookup {
    Range,
    Index,
    Scan,
}

/// One old subtask's file.
struct StateFile {
    old_owner: u32,
    groups: Vec<(KeyGroup, KeyGroupState)>,
}

/// Keeps each restored task busy for as long as its reads take, and logs what they were.
pub fn pay_for_reads(
    checkpoint: &CompletedCheckpoint,
    outage: &Outage,
    plan: &JobPlan,
    graph: &mut ExecutionGraph,
    env: &mut Environment,
) {
    let is_asked_for = plan.script.settings.get(&settings::OWNERSHIP).is_some();
    if !is_asked_for || outage.region.is_some() {
        return;
    }
    let seek_time = plan.checkpoints.storage_time(Bytes(0));
    for (vertex, operator) in plan.graph.keyed_operators() {
        if !operator.layout().has_keys() {
            continue;
        }
        let rereading = count_reads(
            checkpoint,
            vertex,
            graph.placement().owners(vertex),
            KeyLookup::of(plan),
        );
        let tasks: Vec<_> = graph.subtasks(vertex).iter().map(Task::id).collect();
        for (task, read) in tasks.into_iter().zip(&rereading.reads) {
            let reading = seek_time * read.seeks + plan.checkpoints.transfer_time(read.bytes);
            graph.task_mut(task).keep_busy(Duration::ZERO, reading, env);
        }
        env.record(LoadEvent::Reread(Rc::new(rereading)));
    }
}

fn count_reads(
    checkpoint: &CompletedCheckpoint,
    vertex: VertexId,
    owners: &Owners,
    lookup: KeyLookup,
) -> Rereading {
    let mut rereading = Rereading {
        vertex,
        keys: 0,
        moved: 0,
        to_newcomers: 0,
        stored: Bytes(0),
        reads: vec![StateRead::default(); owners.subtasks as usize],
        named: Vec::new(),
    };
    let old_parallelism = checkpoint.states_of(vertex).count() as u32;
    for saved in checkpoint.states_of(vertex) {
        if let OperatorSnapshot::Keyed { groups, .. } = saved.read() {
            let groups = groups
                .into_iter()
                .filter(|(group, _)| group.is_keyed())
                .collect();
            let file = StateFile {
                old_owner: saved.subtask().index,
                groups,
            };
            file.count_keys(owners, old_parallelism, &mut rereading);
            file.count_reads(owners, lookup, &mut rereading);
        }
    }
    rereading
}

impl KeyLookup {
    fn of(plan: &JobPlan) -> KeyLookup {
        if matches!(plan.ownership, Ownership::KeyGroups(_)) {
            KeyLookup::Range
        } else if plan.script.settings.get(&settings::OWNERSHIP_INDEX) {
            KeyLookup::Index
        } else {
            KeyLookup::Scan
        }
    }
}

impl StateFile {
    /// Counts the keys that change their owner, and picks a few to draw.
    fn count_keys(&self, owners: &Owners, old_parallelism: u32, total: &mut Rereading) {
        let spacing = (self.groups.len() * old_parallelism as usize).div_ceil(KEYS_SAMPLED);
        for (position, (group, state)) in self.groups.iter().enumerate() {
            let new_owner = owners.of(*group);
            let keys = state.keys().count() as u64;
            total.keys += keys;
            if new_owner != self.old_owner {
                total.moved += keys;
            }
            if new_owner >= old_parallelism {
                total.to_newcomers += keys;
            }
            if position % spacing == 0 && keys > 0 {
                total.named.push(SampledKey {
                    group: *group,
                    old_owner: self.old_owner,
                    new_owner,
                });
            }
        }
    }

    fn count_reads(&self, owners: &Owners, lookup: KeyLookup, total: &mut Rereading) {
        let shares = self.shares(owners);
        let data_size: Bytes = shares.iter().map(|share| share.bytes).sum();
        let index_size = if lookup == KeyLookup::Index {
            self.index_size()
        } else {
            Bytes(0)
        };
        total.stored += data_size + index_size;

        for (subtask, share) in total.reads.iter_mut().zip(shares) {
            if share.seeks == 0 {
                continue;
            }
            let read = match lookup {
                KeyLookup::Range => share,
                KeyLookup::Index => StateRead {
                    bytes: index_size + share.bytes,
                    seeks: 1 + share.seeks,
                },
                KeyLookup::Scan => StateRead {
                    bytes: data_size,
                    seeks: 1,
                },
            };
            subtask.bytes += read.bytes;
            subtask.seeks += read.seeks;
        }
    }

    /// For each new subtask, the bytes of the file that are its own, with a seek for each run of
    /// them.
    fn shares(&self, owners: &Owners) -> Vec<StateRead> {
        let mut shares = vec![StateRead::default(); owners.subtasks as usize];
        let mut previous_owner = None;
        for (group, state) in &self.groups {
            let owner = owners.of(*group);
            let share = &mut shares[owner as usize];
            share.bytes += state.size();
            if previous_owner != Some(owner) {
                share.seeks += 1;
            }
            previous_owner = Some(owner);
        }
        shares
    }

    fn index_size(&self) -> Bytes {
        let keys = self.groups.iter().flat_map(|(_, state)| state.keys());
        keys.map(|key| size::of_row(key.values()) + OFFSET_SIZE)
            .sum()
    }
}
