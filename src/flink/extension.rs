//! The one way in which code from outside changes how a job runs.
//!
//! The runtime knows what Flink knows: tasks, channels, checkpoints and failover. Anything more,
//! such as an autoscaler or a hot standby, implements [`Extension`], keeps its own state, and is
//! called at the moments listed here. Every method has a default that changes nothing, so a reader
//! of the runtime can pass over each `extension.` call and lose none of the story.
//!
//! An extension adds operators of its own by implementing `StreamOperator`, like any other. The
//! types of the data that it passes through the runtime are in `extension_types.rs`.

use std::rc::Rc;

use super::audit::CheckpointCut;
use super::checkpoint::CompletedCheckpoint;
use super::extension_types::{ExtensionAction, ExtensionOperatorEvent};
use super::failover::Outage;
use super::graph::{EdgeId, Placement};
use super::network::{Changes, Network, Payload, TaskId};
use super::operators::ExtensionFilterId;
use super::runtime::{Environment, ExecutionGraph, JobControl, JournalEntry, Task};
use crate::base::error::Result;
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Duration, Time};

#[allow(
    unused_variables,
    reason = "the defaults ignore their arguments, whose names are the docs"
)]
pub trait Extension {
    // Around each event of the job.

    /// The job has been deployed for the first time, and no task has run yet.
    fn on_start(&mut self, graph: &ExecutionGraph, env: &mut Environment) {}

    /// The clock has moved to the next event, which has not been handled yet.
    fn before_event(&mut self, job: &mut JobControl<'_>) {}

    /// An event has been handled, and a checkpoint that was requested is about to be started.
    fn before_checkpoint_start(&mut self, job: &mut JobControl<'_>) -> Result<()> {
        Ok(())
    }

    /// Everything that follows from an event has been done.
    fn after_event(&mut self, job: &mut JobControl<'_>) -> Result<()> {
        Ok(())
    }

    /// The time has come for one of the extension's own actions.
    fn on_action(&mut self, action: ExtensionAction) {}

    /// The run is over.
    fn on_end(&mut self, env: &mut Environment) {}

    // Inside a task.

    /// A task is free to take a turn.
    fn before_turn(
        &mut self,
        task: TaskId,
        graph: &mut ExecutionGraph,
        env: &mut Environment,
    ) -> Result<TurnDecision> {
        Ok(TurnDecision::Proceed)
    }

    /// A task has read a buffer, and put its elements in its mailbox.
    fn on_buffer(&mut self, task: &mut Task, buffer: &Payload, now: Time) {}

    /// A task has read a [`Payload::Marker`] from one of its inputs.
    fn on_marker(
        &mut self,
        task: &mut Task,
        input: usize,
        network: &Network,
        env: &mut Environment,
    ) -> Result<()> {
        Ok(())
    }

    /// Whether to keep a journal of each step of a task, for `after_step`.
    fn wants_journal(&self, task: &Task) -> bool {
        false
    }

    /// A task has taken a step, in which its stateful operator handled what `journal` says.
    fn after_step(
        &mut self,
        task: &mut Task,
        journal: Vec<JournalEntry>,
        network: &Network,
        env: &mut Environment,
    ) -> Result<()> {
        Ok(())
    }

    /// One of the extension's operators has reported an event.
    fn on_operator_event(&mut self, task: Subtask, event: &ExtensionOperatorEvent, now: Time) {}

    /// Rows have reached a filter that the extension put in an operator chain. `None` passes all.
    fn filter_rows(
        &mut self,
        filter: ExtensionFilterId,
        changes: &Changes,
    ) -> Option<FilteredRows> {
        None
    }

    /// Picks the receiving subtask of each row on an edge that has a custom partitioner. With
    /// `None` they go to each receiver in turn.
    fn partition_rows(
        &mut self,
        sender: Subtask,
        edge: EdgeId,
        changes: &Changes,
        placement: &Placement,
    ) -> Option<Vec<u32>> {
        None
    }

    /// A task has written some output to its channels.
    fn after_output(&mut self, task: Subtask, env: &mut Environment) {}

    // Checkpoints.

    /// Whether a task is redoing work that it has done before, and so must not take part in one.
    fn is_replaying(&self, task: Subtask) -> bool {
        false
    }

    /// Whether some state is on its way between two tasks, so that a checkpoint has to wait.
    fn has_state_in_transit(&self) -> bool {
        false
    }

    /// A task has copied its state for a checkpoint.
    fn on_snapshot(&mut self, task: Subtask, checkpoint: CheckpointId) {}

    /// A checkpoint is complete. `cut` has the auditor's counts for it.
    fn on_checkpoint_completed(
        &mut self,
        checkpoint: &CompletedCheckpoint,
        cut: &CheckpointCut,
        graph: &ExecutionGraph,
        env: &mut Environment,
    ) {
    }

    /// The sinks have committed what a checkpoint holds. With `None`, the input of a job without
    /// checkpoints has ended, and they have committed everything.
    fn on_commit(&mut self, checkpoint: Option<CheckpointId>, env: &mut Environment) {}

    // Failures and restarts.

    /// A task has crashed. Returns true if the extension has replaced it, so that nothing restarts.
    fn replace_crashed_task(
        &mut self,
        task: TaskId,
        graph: &mut ExecutionGraph,
        env: &mut Environment,
    ) -> bool {
        false
    }

    /// The job is about to restart at another parallelism, which a user has asked for.
    fn before_rescale(&mut self, env: &mut Environment) {}

    /// The placement that the extension is working towards, if the tasks of an outage are to
    /// restart straight into it.
    fn target_placement(&self, outage: &Outage, graph: &ExecutionGraph) -> Option<Rc<Placement>> {
        None
    }

    /// What the extension adds to the time of a redeployment that it has asked for.
    fn redeployment_time(&self, graph: &ExecutionGraph) -> Duration {
        Duration::ZERO
    }

    /// The tasks of an outage have been lost, and empty ones wait in their place.
    fn on_tasks_stopped(&mut self, outage: &Outage, graph: &ExecutionGraph) {}

    /// The tasks of an outage have their state back, and are about to run.
    fn on_tasks_restored(
        &mut self,
        outage: &Outage,
        checkpoint: Option<&CompletedCheckpoint>,
        graph: &mut ExecutionGraph,
        env: &mut Environment,
    ) {
    }
}

/// What becomes of a task's turn.
#[derive(Clone, Copy, PartialEq)]
pub enum TurnDecision {
    /// The task takes its turn as usual.
    Proceed,
    /// The extension has used the turn, or put it off, and will have the task woken again.
    Skip,
    /// The task only sends what waits in its outputs, and is then woken again.
    FlushOnly,
}

/// What an extension's filter did with a batch.
pub struct FilteredRows {
    /// The positions of the rows that go on, in order.
    pub kept: Vec<u32>,
    /// Why the others were dropped.
    pub reason: ExtensionOperatorEvent,
    /// True if the filter is switched off, and so costs no time.
    pub is_free: bool,
}
