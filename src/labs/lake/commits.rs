//! A lake table commits in two phases, as Flink's sinks for Iceberg and Paimon do.
//!
//! When a barrier reaches the writer, it puts the changes that it has gathered into new files.
//! Readers do not see those yet, because a crash would replay the same changes. The commit becomes
//! visible when that checkpoint has completed.
//!
//! The job's transactional sink holds the rows back in the meantime. This module follows each
//! commit through that time, and logs it at the moment when readers can see it.

use crate::flink::failover::Outage;
use crate::flink::runtime::{Environment, TraceEvent};
use crate::labs::operator_event::{Commit, LabOperatorEvent};
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::Time;

/// The commits of all a job's lake writers that are between their two phases.
#[derive(Clone, Default)]
pub struct LakeCommits {
    prepared: Vec<PreparedCommit>,
}

/// A commit whose files are written, and which readers cannot see yet.
#[derive(Clone, Copy)]
pub struct PreparedCommit {
    pub task: Subtask,
    pub commit: Commit,
    pub written: Time,
    /// The first checkpoint that holds the files. `None` until the task has saved one.
    pub checkpoint: Option<CheckpointId>,
}

impl LakeCommits {
    /// A writer has written the files of a commit.
    pub fn prepare(&mut self, task: Subtask, commit: Commit, now: Time) {
        self.prepared.push(PreparedCommit {
            task,
            commit,
            written: now,
            checkpoint: None,
        });
    }

    /// A task has saved its state, and with it the files of the commits that it has prepared.
    pub fn on_snapshot(&mut self, task: Subtask, checkpoint: CheckpointId) {
        for prepared in self
            .prepared
            .iter_mut()
            .filter(|prepared| prepared.task == task)
        {
            prepared.checkpoint.get_or_insert(checkpoint);
        }
    }

    /// Logs the commits that a completed checkpoint holds. With `None`, at the end of a job without
    /// checkpoints, it logs them all.
    pub fn publish(&mut self, completed: Option<CheckpointId>, env: &mut Environment) {
        let is_due = |prepared: &mut PreparedCommit| completed.is_none_or(|id| prepared.is_in(id));
        for PreparedCommit {
            task,
            mut commit,
            written,
            ..
        } in self.prepared.extract_if(.., is_due)
        {
            if !commit.is_compaction {
                commit.staleness += env.now() - written;
            }
            let event = LabOperatorEvent::Commit(commit, completed);
            env.record(TraceEvent::Operator(task, Box::new(event.into())));
        }
    }

    /// The restore has committed what its checkpoint holds. The files that were written after that
    /// are lost.
    pub fn on_tasks_restored(&mut self, outage: &Outage) {
        self.prepared
            .retain(|prepared| !outage.includes(prepared.task));
    }

    /// Oldest first.
    pub fn prepared(&self) -> &[PreparedCommit] {
        &self.prepared
    }
}

impl PreparedCommit {
    fn is_in(&self, completed: CheckpointId) -> bool {
        self.checkpoint.is_some_and(|first| first <= completed)
    }
}
