//! What finished tasks did, step by step, shared by all copies of a run.
//!
//! The page goes through a run many times: once to look ahead, once to show it, and again after
//! each jump back. A task is a pure function of finished stages, so only the first copy to finish
//! it has to work on the rows. The others read its steps from here, and share its output. This
//! holds only while the copies have the same future: every action is scheduled before the first
//! copy is made, and a fork starts a new run.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::stage::{StagePhase, TaskOutput};
use crate::protocol::StageId;
use crate::sim::Duration;

/// About 30 MB, without the tasks' output. A task that does not fit is worked out again by each
/// copy.
const STEPS_KEPT_MAX: usize = 250_000;
/// So that one endless task cannot hold on to all of that while it runs.
const TASK_STEPS_KEPT_MAX: usize = 25_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskKey {
    pub stage: StageId,
    pub phase: StagePhase,
    pub partition: u32,
}

#[derive(Clone)]
pub struct TaskStep {
    pub cost: Duration,
    /// By each operator of the stage.
    pub rows_out: Vec<u64>,
    /// Only the last step has one.
    pub output: Option<TaskOutput>,
}

#[derive(Clone, Default)]
pub struct Reruns(Rc<RefCell<Kept>>);

#[derive(Default)]
struct Kept {
    tasks: BTreeMap<TaskKey, Vec<TaskStep>>,
    steps: usize,
}

impl Reruns {
    /// Whether a task of this many steps would be kept. A run that has no copy keeps nothing.
    pub fn wants(&self, steps: usize) -> bool {
        Rc::strong_count(&self.0) > 1
            && steps <= TASK_STEPS_KEPT_MAX.min(STEPS_KEPT_MAX - self.0.borrow().steps)
    }

    pub fn keep(&self, task: TaskKey, steps: Vec<TaskStep>) {
        let mut kept = self.0.borrow_mut();
        kept.steps += steps.len();
        kept.tasks.insert(task, steps);
    }

    pub fn has(&self, task: TaskKey) -> bool {
        self.0.borrow().tasks.contains_key(&task)
    }

    pub fn step(&self, task: TaskKey, number: usize) -> Option<TaskStep> {
        self.0.borrow().tasks.get(&task)?.get(number).cloned()
    }
}
