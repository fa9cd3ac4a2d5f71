//! Durable storage: the completed checkpoints, which outlive every task and the coordinator too.
//!
//! In Flink this is a distributed file system, with the `CompletedCheckpointStore` that lists what
//! is in it.

use std::rc::Rc;

use super::snapshot::{StoredFile, SubtaskState};
use super::stats::CheckpointTrigger;
use crate::protocol::{CheckpointId, VertexId};
use crate::sim::{Duration, Time};

/// A task's word to the coordinator that its state is in storage: Flink's `AcknowledgeCheckpoint`.
#[derive(Clone)]
pub struct Acknowledgement {
    pub id: CheckpointId,
    pub state: SubtaskState,
    /// When the task got its first barrier.
    pub first_barrier: Time,
    /// From its first barrier to its last.
    pub alignment: Duration,
    /// How long it kept an input blocked.
    pub blocked: Duration,
    pub overtaken_rows: u64,
}

/// A checkpoint that every task has acknowledged.
#[derive(Clone)]
pub struct CompletedCheckpoint {
    pub id: CheckpointId,
    pub trigger: CheckpointTrigger,
    /// One for each task.
    pub states: Rc<[SubtaskState]>,
}

impl CompletedCheckpoint {
    /// What the subtasks of one vertex saved.
    pub fn states_of(&self, vertex: VertexId) -> impl Iterator<Item = &SubtaskState> + Clone {
        self.states
            .iter()
            .filter(move |state| state.subtask().vertex == vertex)
    }

    /// The files of the LSM trees of all its tasks.
    pub fn files(&self) -> impl Iterator<Item = &StoredFile> {
        self.states.iter().flat_map(SubtaskState::files)
    }
}

#[derive(Clone, Default)]
pub struct CheckpointStorage {
    /// In the order in which they completed.
    checkpoints: Vec<CompletedCheckpoint>,
    /// The writes that wait because storage has been stalled.
    stalled_writes: Vec<Acknowledgement>,
}

impl CheckpointStorage {
    /// Adds a checkpoint, and returns the oldest if more than `retained` are then kept. Savepoints
    /// belong to the user, so they are never deleted, and do not count.
    pub fn add(
        &mut self,
        checkpoint: CompletedCheckpoint,
        retained: u32,
    ) -> Option<CompletedCheckpoint> {
        self.checkpoints.push(checkpoint);
        let is_deletable = |checkpoint: &CompletedCheckpoint| !checkpoint.trigger.is_savepoint();
        let deletable = self
            .checkpoints
            .iter()
            .filter(|kept| is_deletable(kept))
            .count();
        if deletable <= retained as usize {
            return None;
        }
        let oldest = self.checkpoints.iter().position(is_deletable)?;
        Some(self.checkpoints.remove(oldest))
    }

    /// What a restart goes back to. The user may have moved or deleted a savepoint, so one of those
    /// counts only if the job stopped at it.
    pub fn latest(&self) -> Option<&CompletedCheckpoint> {
        self.checkpoints
            .iter()
            .rfind(|checkpoint| checkpoint.trigger != CheckpointTrigger::Savepoint)
    }

    pub fn find(&self, id: CheckpointId) -> Option<&CompletedCheckpoint> {
        self.checkpoints
            .iter()
            .find(|checkpoint| checkpoint.id == id)
    }

    /// In the order in which they completed.
    pub fn checkpoints(&self) -> &[CompletedCheckpoint] {
        &self.checkpoints
    }

    /// How many checkpoints refer to a file. Incremental checkpoints share files, so one is deleted
    /// only when this falls to 0. Flink's `SharedStateRegistry` has the same job, and does it by
    /// noting the last checkpoint that used each file.
    pub fn references(&self, file: &StoredFile) -> usize {
        let refers_to_it = |checkpoint: &&CompletedCheckpoint| {
            checkpoint.files().any(|other| other.is_same_file(file))
        };
        self.checkpoints.iter().filter(refers_to_it).count()
    }

    pub fn stall_write(&mut self, write: Acknowledgement) {
        self.stalled_writes.push(write);
    }

    pub fn take_stalled_writes(&mut self) -> Vec<Acknowledgement> {
        std::mem::take(&mut self.stalled_writes)
    }
}
