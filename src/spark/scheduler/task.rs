//! One task: a stage's operators over one partition, and the writer that takes their rows.

use std::rc::Rc;

use super::cost;
use super::reruns::{Reruns, TaskKey, TaskStep};
use super::stage::{Stage, StagePhase, TaskOutput};
use crate::base::error::Result;
use crate::data::{Batch, Dialect};
use crate::expr::{Evaluator, types_of};
use crate::sim::Duration;
use crate::spark::operators::{self, BatchOperator, BuildTable, Poll, TaskContext};
use crate::spark::physical::{Partitioning, PhysicalOp, ShufflePartitioning};
use crate::spark::shuffle::{MapOutput, Reservoir, writer};

/// A task is a pure function of finished stages. So a keyframe need not copy its operators: it
/// keeps the number of steps taken. After a restore the task goes on from its [`Reruns`], or else
/// silently takes those steps again.
pub struct BatchTask {
    pub key: TaskKey,
    steps_taken: usize,
    pipeline: Option<Pipeline>,
}

impl Clone for BatchTask {
    fn clone(&self) -> BatchTask {
        BatchTask {
            pipeline: None,
            ..*self
        }
    }
}

pub enum TaskProgress {
    /// It repeated a step that the run had already counted.
    CaughtUp,
    Worked(TaskStep),
}

struct Pipeline {
    root: Box<dyn BatchOperator>,
    writer: Option<Writer>,
    steps_taken: usize,
    /// All its steps so far, for as long as they are wanted.
    steps: Option<Vec<TaskStep>>,
}

enum Writer {
    Sample(Reservoir),
    /// With the mapper's number.
    Shuffle(MapOutput, u32),
    Collect(Vec<Batch>),
    Build(BuildTable),
}

impl BatchTask {
    pub fn new(key: TaskKey) -> BatchTask {
        BatchTask {
            key,
            steps_taken: 0,
            pipeline: None,
        }
    }

    /// Whether a copy of it would have to take its steps again.
    pub fn is_costly_to_copy(&self, reruns: &Reruns) -> bool {
        self.steps_taken > 0 && !reruns.has(self.key)
    }

    pub fn step(
        &mut self,
        stages: &[Stage],
        dialect: Dialect,
        reruns: &Reruns,
    ) -> Result<TaskProgress> {
        if let Some(step) = reruns.step(self.key, self.steps_taken) {
            (self.steps_taken, self.pipeline) = (self.steps_taken + 1, None);
            return Ok(TaskProgress::Worked(step));
        }
        let stage = &stages[self.key.stage.index()];
        let pipeline = self
            .pipeline
            .get_or_insert_with(|| Pipeline::new(stage, self.key.partition, stages, dialect));
        let mut context = TaskContext {
            dialect,
            stages,
            cost: Duration::ZERO,
            rows_out: vec![0; stage.rows_out.len()],
        };
        let output = pipeline.step(stage, &mut context)?;
        let step = TaskStep {
            cost: context.cost,
            rows_out: context.rows_out,
            output,
        };
        pipeline.remember(&step, self.key, reruns);
        if pipeline.steps_taken <= self.steps_taken {
            return Ok(TaskProgress::CaughtUp);
        }
        self.steps_taken += 1;
        Ok(TaskProgress::Worked(step))
    }
}

impl Pipeline {
    fn new(stage: &Stage, partition: u32, stages: &[Stage], dialect: Dialect) -> Pipeline {
        let writer = match (stage.phase, &stage.plan.op) {
            (StagePhase::Sample | StagePhase::Resample, _) => {
                Writer::Sample(stage.reservoir(partition))
            }
            (StagePhase::Build, _) => Writer::Build(BuildTable::new(types_of(&stage.plan.output))),
            (_, PhysicalOp::Exchange(partitioning)) => {
                Writer::Shuffle(MapOutput::new(partitioning), partition)
            }
            _ => Writer::Collect(Vec::new()),
        };
        let root = match stage.phase {
            StagePhase::Build => operators::replay(stage.collected().cloned().collect()),
            StagePhase::Merge => operators::top_k(
                &stage.plan,
                operators::replay(stage.collected().cloned().collect()),
            ),
            _ => operators::for_task(&stage.plan, partition, stages, dialect),
        };
        Pipeline {
            root,
            writer: Some(writer),
            steps_taken: 0,
            steps: Some(Vec::new()),
        }
    }

    fn remember(&mut self, step: &TaskStep, task: TaskKey, reruns: &Reruns) {
        let Some(mut steps) = self.steps.take().filter(|_| reruns.wants(self.steps_taken)) else {
            return;
        };
        steps.push(step.clone());
        match step.output {
            Some(_) => reruns.keep(task, steps),
            None => self.steps = Some(steps),
        }
    }

    fn step(&mut self, stage: &Stage, context: &mut TaskContext<'_>) -> Result<Option<TaskOutput>> {
        self.steps_taken += 1;
        match (self.root.poll(context)?, &mut self.writer) {
            (Poll::Rows(batch), Some(writer)) => {
                writer.write(&batch, stage, context).map(|()| None)
            }
            (Poll::Done, writer) => Ok(writer.take().map(|writer| writer.finish(stage))),
            _ => Ok(None),
        }
    }
}

impl Writer {
    fn write(&mut self, batch: &Batch, stage: &Stage, context: &mut TaskContext<'_>) -> Result<()> {
        let evaluator = Evaluator {
            dialect: context.dialect,
            layout: &stage.plan.output,
        };
        match (self, &stage.plan.op) {
            (
                Writer::Sample(sample),
                PhysicalOp::Exchange(Partitioning {
                    scheme: ShufflePartitioning::Range(keys),
                    ..
                }),
            ) => {
                sample.add(&writer::sort_keys(keys, evaluator, batch)?);
            }
            (Writer::Shuffle(output, mapper), PhysicalOp::Exchange(partitioning)) => {
                let turn = writer::first_turn(*mapper, partitioning.partitions) + output.rows;
                let written = output.write(
                    batch,
                    &writer::reducers(partitioning, &stage.bounds, turn, evaluator, batch)?,
                );
                context.cost += cost::SHUFFLE_WRITE_BYTE * written.0;
            }
            (Writer::Build(table), PhysicalOp::BroadcastExchange(keys)) => {
                context.charge(cost::HASH_ROW, batch.rows());
                table.add(batch, &evaluator.batch(keys, batch)?);
            }
            (Writer::Collect(batches), _) => batches.push(batch.clone()),
            _ => unreachable!("the writer was chosen by the stage's exchange"),
        }
        Ok(())
    }

    fn finish(self, stage: &Stage) -> TaskOutput {
        match self {
            Writer::Sample(sample) => TaskOutput::Sample(Rc::new(sample)),
            Writer::Shuffle(output, _) => {
                TaskOutput::Shuffle(Rc::new(output.finish(stage.reducers())))
            }
            Writer::Collect(batches) => TaskOutput::Rows(Rc::new(batches)),
            Writer::Build(table) => TaskOutput::Table(Rc::new(table)),
        }
    }
}
