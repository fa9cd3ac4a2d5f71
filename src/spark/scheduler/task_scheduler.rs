//! Puts waiting tasks on free slots, and steps them until they finish.
//!
//! As with Spark's FIFO scheduling, the oldest stage goes first. A broadcast overtakes the others,
//! because it is small and a join is waiting for it.

use super::queue::WorkQueue;
use super::step_cache::{StepCache, TaskKey};
use super::task::{BatchTask, TaskProgress};
use crate::base::error::Result;
use crate::base::small_map::SmallMap;
use crate::data::Dialect;
use crate::protocol::StageId;
use crate::sim::{Duration, Log, Time};
use crate::spark::cost;
use crate::spark::stage::{Stage, StagePhase, TaskOutput};

/// One task's stay on a slot. Spark's `TaskInfo`.
#[derive(Clone)]
pub struct TaskRun {
    pub stage: StageId,
    pub phase: StagePhase,
    pub partition: u32,
    pub slot: usize,
    pub started: Time,
    /// When the task finished or was killed.
    pub ended: Option<Time>,
}

/// The cluster's slots, and the tasks that are running on them.
#[derive(Clone)]
pub struct TaskScheduler {
    dialect: Dialect,
    slots: Vec<Option<RunningTask>>,
    /// For each stage that the user has slowed, how many times as long its work takes.
    slowdowns: SmallMap<StageId, u32>,
    step_cache: StepCache,
}

#[derive(Clone)]
struct RunningTask {
    task: BatchTask,
    /// The position of the task's [`TaskRun`] in the log of runs.
    run: usize,
}

impl TaskScheduler {
    pub fn new(slots: usize, dialect: Dialect) -> TaskScheduler {
        TaskScheduler {
            dialect,
            slots: vec![None; slots],
            slowdowns: SmallMap::default(),
            step_cache: StepCache::default(),
        }
    }

    pub fn slots(&self) -> usize {
        self.slots.len()
    }

    /// Launches waiting tasks until no slot is free or no task is waiting.
    pub fn launch_tasks(
        &mut self,
        stages: &mut [Stage],
        runs: &mut Log<TaskRun>,
        queue: &mut WorkQueue,
    ) {
        while let Some(slot) = self.slots.iter().position(Option::is_none) {
            let Some(stage) = next_stage(stages) else {
                return;
            };
            let key = TaskKey {
                stage: stage.id,
                phase: stage.phase(),
                partition: stage.launch_task(),
            };
            self.slots[slot] = Some(RunningTask {
                task: BatchTask::new(key),
                run: runs.len(),
            });
            runs.push(TaskRun {
                stage: key.stage,
                phase: key.phase,
                partition: key.partition,
                slot,
                started: queue.now(),
                ended: None,
            });
            queue.schedule_step(slot, cost::TASK_LAUNCH);
        }
    }

    /// Lets the task on `slot` take one step, and queues what follows once that step's cost has
    /// passed.
    pub fn step_task(
        &mut self,
        slot: usize,
        stages: &mut [Stage],
        queue: &mut WorkQueue,
    ) -> Result<()> {
        let running = self.slots[slot]
            .as_mut()
            .expect("only busy slots are stepped");
        let stage = running.task.key().stage;
        let step = match running.task.step(stages, self.dialect, &self.step_cache)? {
            TaskProgress::Worked(step) => step,
            TaskProgress::CatchingUp => {
                queue.schedule_step(slot, Duration::ZERO);
                return Ok(());
            }
        };
        stages[stage.index()].count_rows(&step.rows_out)?;
        let cost = step.cost * u64::from(self.slowed_by(stage));
        match step.output {
            Some(output) => queue.schedule_finish(slot, cost, output),
            None => queue.schedule_step(slot, cost),
        }
        Ok(())
    }

    /// Frees `slot`, and gives the `output` of its task to the task's stage, whose id it returns.
    pub fn finish_task(
        &mut self,
        slot: usize,
        output: TaskOutput,
        stages: &mut [Stage],
        runs: &mut Log<TaskRun>,
        now: Time,
    ) -> StageId {
        let task = self.vacate(slot, runs, now);
        stages[task.stage.index()].finish_task(task.partition, output);
        task.stage
    }

    /// Kills the running tasks of a stage that has been cancelled.
    pub fn kill_tasks(&mut self, stage: StageId, runs: &mut Log<TaskRun>, queue: &mut WorkQueue) {
        for slot in 0..self.slots.len() {
            let running = self.slots[slot].as_ref();
            if running.is_some_and(|running| running.task.key().stage == stage) {
                self.vacate(slot, runs, queue.now());
                queue.cancel_work_on(slot);
            }
        }
    }

    fn vacate(&mut self, slot: usize, runs: &mut Log<TaskRun>, now: Time) -> TaskKey {
        let running = self.slots[slot]
            .take()
            .expect("only busy slots are vacated");
        let run = runs.get_mut(running.run).expect("every task has a run");
        run.ended = Some(now);
        running.task.key()
    }

    /// Makes the stage's steps take `factor` times as long from now on. The stage need not exist
    /// yet.
    pub fn slow(&mut self, stage: StageId, factor: u32) {
        self.slowdowns.insert(stage, factor);
    }

    pub fn slowed_by(&self, stage: StageId) -> u32 {
        self.slowdowns.get(&stage).copied().unwrap_or(1)
    }

    pub fn slowed_stages(&self) -> impl Iterator<Item = StageId> {
        self.slowdowns.keys().copied()
    }

    /// Whether a copy of the run would have to repeat some of a running task's work before it could
    /// go on.
    pub fn is_costly_to_copy(&self) -> bool {
        let mut running_tasks = self.slots.iter().flatten();
        running_tasks.any(|running| running.task.is_costly_to_copy(&self.step_cache))
    }
}

/// The stage whose task gets the next free slot.
fn next_stage(stages: &mut [Stage]) -> Option<&mut Stage> {
    let waiting = stages.iter_mut().filter(|stage| stage.has_waiting_task());
    // Of equal keys, `min_by_key` takes the first, which is the oldest stage.
    waiting.min_by_key(|stage| if stage.is_broadcast() { 0 } else { 1 })
}
