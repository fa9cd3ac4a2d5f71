//! One task: a stage's operators over one partition, and the writer that takes their rows. Spark's
//! `ShuffleMapTask` and `ResultTask`.
//!
//! The page copies a run often, to be able to go back to it. A task's operators may hold large hash
//! tables and buffers, so they are never copied. A task is a pure function of finished stages, and
//! its copy keeps only the number of steps taken. To go on, the copy reads its next step from the
//! [`StepCache`], or else silently takes the earlier steps again.

use super::step_cache::{StepCache, TaskKey, TaskStep};
use super::task_writer::TaskWriter;
use crate::base::error::Result;
use crate::data::Dialect;
use crate::spark::operators::{self, BoxedOperator, Poll, TaskContext};
use crate::spark::stage::{Stage, StagePhase};

/// A task that is running on a slot.
pub struct BatchTask {
    key: TaskKey,
    /// The steps that the run has counted.
    steps_taken: usize,
    /// The operators. They are built when the first step needs them, and are missing from a copy.
    pipeline: Option<TaskPipeline>,
}

impl Clone for BatchTask {
    fn clone(&self) -> BatchTask {
        BatchTask {
            pipeline: None,
            ..*self
        }
    }
}

/// What came of asking a task to take a step.
pub enum TaskProgress {
    Worked(TaskStep),
    /// A copied task repeated a step that the run had already counted, so no time passes.
    CatchingUp,
}

impl BatchTask {
    pub fn new(key: TaskKey) -> BatchTask {
        BatchTask {
            key,
            steps_taken: 0,
            pipeline: None,
        }
    }

    pub fn key(&self) -> TaskKey {
        self.key
    }

    /// Whether a copy of the task would have to take its steps again.
    pub fn is_costly_to_copy(&self, cache: &StepCache) -> bool {
        self.steps_taken > 0 && !cache.contains(self.key)
    }

    pub fn step(
        &mut self,
        stages: &[Stage],
        dialect: Dialect,
        cache: &StepCache,
    ) -> Result<TaskProgress> {
        if let Some(step) = cache.step(self.key, self.steps_taken) {
            self.steps_taken += 1;
            self.pipeline = None;
            return Ok(TaskProgress::Worked(step));
        }

        let stage = &stages[self.key.stage.index()];
        let context = TaskContext::new(dialect, stages, stage.rows_out().len());
        let pipeline = self
            .pipeline
            .get_or_insert_with(|| TaskPipeline::new(stage, self.key.partition, &context));
        let step = pipeline.step(stage, context)?;
        pipeline.record(&step, self.key, cache);
        if pipeline.steps_taken <= self.steps_taken {
            return Ok(TaskProgress::CatchingUp);
        }
        self.steps_taken += 1;
        Ok(TaskProgress::Worked(step))
    }
}

/// The live state of a task.
struct TaskPipeline {
    root: BoxedOperator,
    /// `None` once the task has handed in its output.
    writer: Option<TaskWriter>,
    steps_taken: usize,
    /// All the steps so far, for as long as the cache would keep them.
    recording: Option<Vec<TaskStep>>,
}

impl TaskPipeline {
    fn new(stage: &Stage, partition: u32, context: &TaskContext<'_>) -> TaskPipeline {
        let collected_rows = || operators::replay(stage.collected().cloned().collect());
        let root = match stage.phase() {
            StagePhase::Build => collected_rows(),
            StagePhase::Merge => operators::build_top_k(&stage.plan, collected_rows()),
            _ => operators::build_task(&stage.plan, partition, context),
        };
        TaskPipeline {
            root,
            writer: Some(TaskWriter::new(stage, partition)),
            steps_taken: 0,
            recording: Some(Vec::new()),
        }
    }

    /// Polls the operators once, and writes the rows that they emit.
    fn step(&mut self, stage: &Stage, mut context: TaskContext<'_>) -> Result<TaskStep> {
        self.steps_taken += 1;
        let mut output = None;
        match self.root.poll(&mut context)? {
            Poll::Rows(batch) => {
                if let Some(writer) = &mut self.writer {
                    writer.write(&batch, stage, &mut context)?;
                }
            }
            Poll::Busy => {}
            Poll::Done => output = self.writer.take().map(|writer| writer.finish(stage)),
        }
        Ok(TaskStep {
            cost: context.cost,
            rows_out: context.rows_out,
            output,
        })
    }

    /// Adds `step` to the recording, which goes to the cache with the task's last step.
    fn record(&mut self, step: &TaskStep, task: TaskKey, cache: &StepCache) {
        let Some(mut steps) = self.recording.take() else {
            return;
        };
        if !cache.would_keep(self.steps_taken) {
            return;
        }
        steps.push(step.clone());
        if step.output.is_some() {
            cache.insert(task, steps);
        } else {
            self.recording = Some(steps);
        }
    }
}
