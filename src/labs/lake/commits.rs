//! A lake table commits in two phases, as Flink's sinks for Iceberg and Paimon do.
//!
//! When a barrier reaches the writer, it puts the changes that it has gathered into new files.
//! Readers do not see those yet, because a crash would replay the same changes. The commit becomes
//! visible when that checkpoint has completed.
//!
//! The job's transactional sink holds the rows back in the meantime. This module has the writer
//! flush at the barrier, and logs each commit at the moment when readers can see it.

use crate::base::error::Result;
use crate::flink::failover::Outage;
use crate::flink::operators::event::OperatorEvent;
use crate::flink::runtime::{Job, PendingInput, Signal, StepOutput, TaskId, TraceEvent, cost};
use crate::labs::LabOperatorEvent;
use crate::labs::operator_event::Commit;
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::Time;

/// A commit whose files are written, and which readers cannot see yet.
#[derive(Clone, Copy)]
pub struct PreparedCommit {
    pub task: Subtask,
    pub commit: Commit,
    pub written: Time,
    /// The first checkpoint that holds the files. `None` until the task has saved one.
    pub checkpoint: Option<CheckpointId>,
}

impl PreparedCommit {
    /// The commit that an event says has been prepared, if it says so.
    pub(crate) fn of(event: &TraceEvent, now: Time) -> Option<PreparedCommit> {
        let TraceEvent::Remarked(task, remark) = event else {
            return None;
        };
        let OperatorEvent::Extension(LabOperatorEvent::FilesWritten(commit)) = **remark else {
            return None;
        };
        Some(PreparedCommit {
            task: *task,
            commit,
            written: now,
            checkpoint: None,
        })
    }

    fn is_in(&self, completed: CheckpointId) -> bool {
        self.checkpoint.is_some_and(|first| first <= completed)
    }
}

impl Job {
    /// Has a lake writer write its files, and send their changes ahead of the barrier. True if it
    /// had any changes.
    pub(crate) fn flush_lake_writer(&mut self, id: TaskId) -> Result<bool> {
        let now = self.now();
        let task = &mut self.deployment.tasks[id.0];
        // A standby that is replaying its log holds changes that the failed task had already
        // written.
        if task.buffered_changes() == 0 || task.replay().is_some() {
            return Ok(false);
        }
        let mut work = StepOutput {
            handled: task.standby.is_some().then(Vec::new),
            ..StepOutput::default()
        };
        let output = task.run_operator(
            PendingInput::Signal(Signal::Barrier),
            &self.blueprint,
            now,
            &mut work,
        )?;
        let readings = task.readings(&self.blueprint, now);
        task.pass_on(
            output,
            (&self.blueprint, &mut self.controls),
            readings,
            &mut work,
        )?;
        let handled = work.handled.take().unwrap_or_default();
        self.finish_step(id, work, cost::MESSAGE);
        self.keep_standby(id, handled)?;
        Ok(true)
    }

    /// A task has saved its state, and with it the files of the commits that it has prepared.
    pub(crate) fn attach_prepared_commits(&mut self, task: Subtask, checkpoint: CheckpointId) {
        for prepared in self
            .prepared_commits
            .iter_mut()
            .filter(|prepared| prepared.task == task)
        {
            prepared.checkpoint.get_or_insert(checkpoint);
        }
    }

    /// Logs the commits that a completed checkpoint holds. With `None`, at the end of a job without
    /// checkpoints, all.
    pub(crate) fn publish_commits(&mut self, completed: Option<CheckpointId>) {
        let is_due = |prepared: &mut PreparedCommit| completed.is_none_or(|id| prepared.is_in(id));
        let due: Vec<PreparedCommit> = self.prepared_commits.extract_if(.., is_due).collect();
        for PreparedCommit {
            task,
            mut commit,
            written,
            ..
        } in due
        {
            if !commit.is_compaction {
                commit.staleness += self.now() - written;
            }
            self.record(TraceEvent::Remarked(
                task,
                Box::new(OperatorEvent::Extension(LabOperatorEvent::Commit(
                    commit, completed,
                ))),
            ));
        }
    }

    /// A restore commits what its checkpoint holds. The files that were written after that are
    /// lost.
    pub(crate) fn restore_commits(&mut self, restored: Option<CheckpointId>, outage: &Outage) {
        if restored.is_some() {
            self.publish_commits(restored);
        }
        self.prepared_commits
            .retain(|prepared| !outage.includes(prepared.task));
    }
}
