//! Runs the stages' tasks on the cluster's slots.

use super::{Execution, TaskRun, Tick};
use crate::base::error::Result;
use crate::base::limits;
use crate::protocol::StageId;
use crate::sim::{Rank, Time};
use crate::spark::physical::PhysicalOp;
use crate::spark::scheduler::cost;
use crate::spark::scheduler::reruns::{TaskKey, TaskStep};
use crate::spark::scheduler::stage::{StagePhase, TaskOutput};
use crate::spark::scheduler::task::{BatchTask, TaskProgress};

impl Execution {
    /// From `at` on, the stage's work takes `factor` times as long.
    pub fn slow(&mut self, at: Time, stage: StageId, factor: u32) {
        self.scheduler
            .schedule(at, Rank::LAST, Tick::Slow { stage, factor });
    }

    pub fn slowed_by(&self, stage: StageId) -> u32 {
        self.slowed.get(&stage).copied().unwrap_or(1)
    }

    /// Gives each free slot a waiting task: of a broadcast first, and otherwise of the oldest
    /// stage.
    pub(crate) fn fill_slots(&mut self) {
        while let Some(slot) = self.slots.iter().position(Option::is_none) {
            let waiting = self
                .stages
                .iter_mut()
                .filter(|stage| stage.tasks_launched < stage.tasks());
            let Some(stage) = waiting.min_by_key(|stage| !stage.is_broadcast()) else {
                return;
            };
            let started = self.scheduler.now();
            let partition = stage.launch_task();
            self.slots[slot] = Some((
                BatchTask::new(TaskKey {
                    stage: stage.id,
                    phase: stage.phase,
                    partition,
                }),
                self.task_runs.len(),
            ));
            self.task_runs.push(TaskRun {
                stage: stage.id,
                phase: stage.phase,
                partition,
                slot,
                started,
                ended: None,
            });
            self.schedule(slot, started + cost::TASK_LAUNCH, Tick::Step { slot });
        }
    }

    /// Whether a copy of the run would have to repeat some of a running task's work before it could
    /// go on.
    pub fn is_costly_to_copy(&self) -> bool {
        self.slots
            .iter()
            .flatten()
            .any(|(task, _)| task.is_costly_to_copy(&self.reruns))
    }

    /// Ties go by slot, so that the order of finishing does not depend on how many steps the work
    /// took.
    fn schedule(&mut self, slot: usize, at: Time, tick: Tick) {
        self.scheduler.schedule(at, Rank(slot as u32), tick);
    }

    pub(crate) fn step_task(&mut self, slot: usize) -> Result<()> {
        let (task, _) = self.slots[slot]
            .as_mut()
            .expect("only busy slots are stepped");
        let id = task.key.stage;
        match task.step(&self.stages, self.script.dialect, &self.reruns)? {
            TaskProgress::CaughtUp => self.schedule(slot, self.now(), Tick::Step { slot }),
            TaskProgress::Worked(TaskStep {
                cost,
                rows_out,
                output,
            }) => {
                let cost = cost * u64::from(self.slowed_by(id));
                let stage = &mut self.stages[id.index()];
                if stage.phase == StagePhase::Run {
                    stage
                        .rows_out
                        .iter_mut()
                        .zip(rows_out)
                        .for_each(|(total, rows)| *total += rows);
                    let limit = if let PhysicalOp::Exchange(_) = stage.plan.op {
                        limits::SHUFFLE_ROWS
                    } else {
                        limits::RESULT_ROWS
                    };
                    // An exchange's rows are counted at the node below it.
                    limit.check(stage.rows_out[usize::from(stage.plan.is_exchange())])?;
                }
                self.schedule(
                    slot,
                    self.now() + cost,
                    output.map_or(Tick::Step { slot }, |output| Tick::Finish { slot, output }),
                );
            }
        }
        Ok(())
    }

    pub(crate) fn vacate(&mut self, slot: usize) -> BatchTask {
        let (task, run) = self.slots[slot]
            .take()
            .expect("only busy slots are vacated");
        self.task_runs
            .get_mut(run)
            .expect("every task has a run")
            .ended = Some(self.scheduler.now());
        task
    }

    pub(crate) fn finish_task(&mut self, slot: usize, output: TaskOutput) -> Result<()> {
        let task = self.vacate(slot);
        self.stages[task.key.stage.index()].finish_task(task.key.partition, output);
        self.notice_if_done(task.key.stage)
    }
}
