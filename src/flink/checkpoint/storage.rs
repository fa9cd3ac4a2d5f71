//! Durable storage: the completed checkpoints, which outlive every task and the coordinator too.

use std::rc::Rc;

use super::{Occasion, Part, StoredFile};
use crate::protocol::CheckpointId;

/// One file from each task.
#[derive(Clone)]
pub struct Checkpoint {
    pub id: CheckpointId,
    pub occasion: Occasion,
    pub parts: Rc<[Part]>,
}

#[derive(Clone, Default)]
pub struct Storage {
    /// In the order in which they completed.
    pub held: Vec<Checkpoint>,
}

impl Checkpoint {
    pub fn files(&self) -> impl Iterator<Item = &StoredFile> {
        self.parts.iter().flat_map(|part| part.files.iter())
    }
}

impl Storage {
    /// How many of the checkpoints refer to a file. It is deleted when that falls to 0.
    pub fn references(&self, file: &StoredFile) -> usize {
        self.held.iter().filter(|held| held.files().any(|other| other.is(file))).count()
    }

    /// Keeps the newest `retained` checkpoints. Savepoints belong to the user, and are never deleted.
    /// Gives the one that has to go.
    pub fn add(&mut self, checkpoint: Checkpoint, retained: u32) -> Option<Checkpoint> {
        self.held.push(checkpoint);
        let is_checkpoint = |held: &Checkpoint| !held.occasion.is_savepoint();
        let is_full = self.held.iter().filter(|held| is_checkpoint(held)).count() > retained as usize;
        self.held.iter().position(is_checkpoint).filter(|_| is_full).map(|oldest| self.held.remove(oldest))
    }

    /// What a restart goes back to. The user may have moved a savepoint, so that counts only if the job stopped at it.
    pub fn latest(&self) -> Option<&Checkpoint> {
        self.held.iter().rfind(|held| held.occasion != Occasion::Savepoint)
    }

    pub fn find(&self, id: CheckpointId) -> Option<&Checkpoint> {
        self.held.iter().find(|held| held.id == id)
    }
}
