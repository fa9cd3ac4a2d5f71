//! What an extension adds to the pictures and sentences of a job.
//!
//! An [`Extension`](crate::flink::extension::Extension) keeps its own state and logs its own
//! events, so the view cannot tell what it is doing. The view asks at the few places listed here.
//! A picture that only an extension has needs no hook: the extension draws that one itself.

use super::shapes::Caption;
use crate::flink::extension_types::{ExtensionEvent, ExtensionOperatorEvent};
use crate::flink::graph::JobPlan;
use crate::flink::runtime::Job;
use crate::protocol::{Note, Shape, Subtask, VertexId};
use crate::sim::Time;

pub trait ViewExtension {
    // Sentences.

    /// Explains an event that the extension has written in the job's log.
    fn event_note(&self, event: &ExtensionEvent, plan: &JobPlan) -> Note;

    /// Explains what one of the extension's operators has said of its work, or of one row. The view
    /// makes `task` the subject of the note.
    fn operator_note(&self, event: &ExtensionOperatorEvent, task: Subtask, plan: &JobPlan) -> Note;

    // The picture of the dataflow.

    /// Whether the extension shows a picture of its own below the dataflow, which then has less
    /// room.
    fn has_own_picture(&self, job: &Job) -> bool;

    /// The tasks of a loop that wait for each other for ever. Empty unless there is a deadlock.
    fn deadlocked_tasks(&self) -> Vec<Subtask>;

    /// What the extension is doing with a task, if that keeps the task from its usual work.
    fn task_activity(&self, task: Subtask, now: Time) -> Option<TaskActivity>;

    /// The state that is on its way from one task to another, if any is.
    fn state_in_transit(&self, now: Time) -> Option<StateInTransit>;

    /// A strip to stand first below the cards. It is `width` wide and
    /// [`STRIP_HEIGHT`](super::dataflow::strips::STRIP_HEIGHT) high.
    fn strip(&self, job: &Job, width: f64) -> Option<Shape>;

    // The picture of event time.

    /// Whether the operator at `vertex` uses event time for a purpose of the extension's, so that
    /// its watermark says nothing about its rows.
    fn hides_event_time(&self, vertex: VertexId) -> bool;
}

/// How a task's card shows what an extension is doing with the task.
pub struct TaskActivity {
    /// The class of the whole card, such as `"task outlined trouble"`.
    pub card_class: &'static str,
    /// The last line of the card.
    pub status: Caption,
}

/// Some state, drawn as a pill that moves between two cards of one vertex.
pub struct StateInTransit {
    pub from: Subtask,
    pub to: Subtask,
    /// How much of the way it has come, from 0 to 1.
    pub progress: f64,
    pub label: String,
}
