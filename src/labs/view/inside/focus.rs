//! The part of a job that a picture is about: one vertex, or one of its subtasks, at one moment.

use crate::flink::graph::JobPlan;
use crate::flink::operators::OperatorEvent;
use crate::flink::runtime::{Job, Task, TraceEvent};
use crate::flink::state::KeyedState;
use crate::flink::view::Names;
use crate::labs::{LabOperatorEvent, Labs};
use crate::protocol::{Subtask, VertexId};
use crate::sim::Time;

#[derive(Clone, Copy)]
pub(super) struct OperatorFocus<'a> {
    pub job: &'a Job,
    pub labs: &'a Labs,
    pub vertex: VertexId,
    /// The one subtask to show. With `None`, all of the vertex's are shown together.
    pub only: Option<Subtask>,
    pub now: Time,
    /// The end of the run, as far as it is known. An axis that reaches there keeps still.
    pub horizon: Time,
}

/// An operator's entry in the job's log.
#[derive(Clone, Copy)]
pub(super) struct LoggedEvent<'a> {
    pub at: Time,
    pub task: Subtask,
    pub event: &'a OperatorEvent,
}

impl<'a> LoggedEvent<'a> {
    pub fn lab_event(self) -> Option<&'a LabOperatorEvent> {
        match self.event {
            OperatorEvent::Extension(event) => Some(event),
            _ => None,
        }
    }
}

impl<'a> OperatorFocus<'a> {
    pub fn plan(self) -> &'a JobPlan {
        self.job.plan()
    }

    pub fn names(self) -> Names<'a> {
        Names(self.plan())
    }

    /// The focus on all the subtasks of a vertex, at the same moment.
    pub fn on_all_of(self, vertex: VertexId) -> OperatorFocus<'a> {
        OperatorFocus {
            vertex,
            only: None,
            ..self
        }
    }

    pub fn includes(self, task: Subtask) -> bool {
        task.vertex == self.vertex && self.only.is_none_or(|only| only == task)
    }

    pub fn tasks(self) -> impl Iterator<Item = &'a Task> {
        let subtasks = self.job.execution_graph().subtasks(self.vertex);
        subtasks
            .iter()
            .filter(move |task| self.includes(task.subtask()))
    }

    pub fn states(self) -> impl Iterator<Item = &'a KeyedState> {
        self.tasks().filter_map(Task::keyed_state)
    }

    /// What the operators of the whole job have logged, newest first.
    pub fn events_of_job(self) -> impl Iterator<Item = LoggedEvent<'a>> {
        self.job
            .log()
            .iter()
            .rev()
            .filter_map(|timed| match &timed.event {
                TraceEvent::Operator(task, event) => Some(LoggedEvent {
                    at: timed.at,
                    task: *task,
                    event,
                }),
                _ => None,
            })
    }

    /// What the tasks in focus have logged, newest first.
    pub fn events(self) -> impl Iterator<Item = LoggedEvent<'a>> {
        self.events_of_job()
            .filter(move |logged| self.includes(logged.task))
    }

    /// Those of these events that only the labs have.
    pub fn lab_events(self) -> impl Iterator<Item = &'a LabOperatorEvent> {
        self.events().filter_map(LoggedEvent::lab_event)
    }
}
