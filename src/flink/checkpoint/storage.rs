//! Durable storage: the completed checkpoints, which outlive every task and the coordinator too.

use std::rc::Rc;

use super::{CheckpointTrigger, StoredFile, SubtaskState};
use crate::protocol::CheckpointId;

/// One file from each task.
#[derive(Clone)]
pub struct CompletedCheckpoint {
    pub id: CheckpointId,
    pub occasion: CheckpointTrigger,
    pub parts: Rc<[SubtaskState]>,
}

#[derive(Clone, Default)]
pub struct CheckpointStorage {
    /// In the order in which they completed.
    pub held: Vec<CompletedCheckpoint>,
}

impl CompletedCheckpoint {
    pub fn files(&self) -> impl Iterator<Item = &StoredFile> {
        self.parts.iter().flat_map(|part| part.files.iter())
    }
}

impl CheckpointStorage {
    /// How many of the checkpoints refer to a file. It is deleted when that falls to 0.
    pub fn references(&self, file: &StoredFile) -> usize {
        self.held
            .iter()
            .filter(|held| held.files().any(|other| other.is(file)))
            .count()
    }

    /// Keeps the newest `retained` checkpoints. Savepoints belong to the user, and are never
    /// deleted. Gives the one that has to go.
    pub fn add(
        &mut self,
        checkpoint: CompletedCheckpoint,
        retained: u32,
    ) -> Option<CompletedCheckpoint> {
        self.held.push(checkpoint);
        let is_checkpoint = |held: &CompletedCheckpoint| !held.occasion.is_savepoint();
        let is_full =
            self.held.iter().filter(|held| is_checkpoint(held)).count() > retained as usize;
        self.held
            .iter()
            .position(is_checkpoint)
            .filter(|_| is_full)
            .map(|oldest| self.held.remove(oldest))
    }

    /// What a restart goes back to. The user may have moved a savepoint, so that counts only if the
    /// job stopped at it.
    pub fn latest(&self) -> Option<&CompletedCheckpoint> {
        self.held
            .iter()
            .rfind(|held| held.occasion != CheckpointTrigger::Savepoint)
    }

    pub fn find(&self, id: CheckpointId) -> Option<&CompletedCheckpoint> {
        self.held.iter().find(|held| held.id == id)
    }
}
