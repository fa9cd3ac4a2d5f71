//! What finished tasks did, step by step, shared by all copies of a run. Spark has no counterpart.
//!
//! The page goes through a run many times: once to look ahead, once to show it, and again after
//! each jump back. A task is a pure function of finished stages, so only the first copy to finish
//! it has to work on the rows. The others read its steps from here, and share its output.
//!
//! This holds only while the copies have the same future: every action is scheduled before the
//! first copy is made, and a fork starts a new run.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::protocol::StageId;
use crate::sim::Duration;
use crate::spark::stage::{StagePhase, TaskOutput};

/// This many steps take about 30 MB, without the tasks' output. A task that does not fit is
/// computed again by each copy.
const STEPS_MAX: usize = 250_000;
/// A lower limit for each task keeps one endless task from holding all of that while it runs.
const TASK_STEPS_MAX: usize = 25_000;

/// Identifies a task within a run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskKey {
    pub stage: StageId,
    pub phase: StagePhase,
    pub partition: u32,
}

/// All that the rest of the run sees of one step of a task.
#[derive(Clone)]
pub struct TaskStep {
    pub cost: Duration,
    /// The rows that each operator of the stage emitted in this step.
    pub rows_out: Vec<u64>,
    /// Only the task's last step has an output.
    pub output: Option<TaskOutput>,
}

/// A handle to the cache. A clone refers to the same one.
#[derive(Clone, Default)]
pub struct StepCache(Rc<RefCell<CachedTasks>>);

#[derive(Default)]
struct CachedTasks {
    steps: BTreeMap<TaskKey, Vec<TaskStep>>,
    step_count: usize,
}

impl StepCache {
    /// Whether a task of this many steps is worth recording. A run that has no copy records
    /// nothing.
    pub fn would_keep(&self, steps: usize) -> bool {
        let has_copy = Rc::strong_count(&self.0) > 1;
        has_copy && steps <= TASK_STEPS_MAX.min(STEPS_MAX - self.0.borrow().step_count)
    }

    /// Keeps all the steps of a task that has finished.
    pub fn insert(&self, task: TaskKey, steps: Vec<TaskStep>) {
        let mut cached = self.0.borrow_mut();
        cached.step_count += steps.len();
        cached.steps.insert(task, steps);
    }

    pub fn contains(&self, task: TaskKey) -> bool {
        self.0.borrow().steps.contains_key(&task)
    }

    /// The task's step with this `number`, counted from 0.
    pub fn step(&self, task: TaskKey, number: usize) -> Option<TaskStep> {
        self.0.borrow().steps.get(&task)?.get(number).cloned()
    }
}
