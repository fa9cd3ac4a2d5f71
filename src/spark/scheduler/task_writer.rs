//! The end of a task's pipeline, which turns the operators' rows into the task's output.
//!
//! The exchange on top of a stage is not an operator. It only says which writer the tasks use.

use std::rc::Rc;

use crate::base::error::Result;
use crate::data::Batch;
use crate::expr::types_of;
use crate::spark::cost;
use crate::spark::operators::TaskContext;
use crate::spark::physical::{PhysicalOp, ShufflePartitioning};
use crate::spark::shuffle::{HashedRelation, MapOutput, Partitioner, Reservoir, pack_sort_keys};
use crate::spark::stage::{Stage, StagePhase, TaskOutput};

/// A task's output, while it is being written.
pub enum TaskWriter {
    /// Samples the keys of a range shuffle.
    Sample(Reservoir),
    Shuffle {
        output: MapOutput,
        mapper: u32,
    },
    /// Keeps the rows for the driver.
    Collect(Vec<Batch>),
    /// Builds the hash table of a broadcast.
    Build(HashedRelation),
}

impl TaskWriter {
    /// The writer for a task of the stage's current phase.
    pub fn new(stage: &Stage, partition: u32) -> TaskWriter {
        match (stage.phase(), &stage.plan.op) {
            (StagePhase::Sample | StagePhase::Resample, _) => {
                TaskWriter::Sample(stage.new_reservoir(partition))
            }
            (StagePhase::Build, _) => {
                TaskWriter::Build(HashedRelation::new(types_of(&stage.plan.output)))
            }
            (_, PhysicalOp::Exchange(partitioning)) => TaskWriter::Shuffle {
                output: MapOutput::new(partitioning.partitions),
                mapper: partition,
            },
            _ => TaskWriter::Collect(Vec::new()),
        }
    }

    pub fn write(
        &mut self,
        batch: &Batch,
        stage: &Stage,
        context: &mut TaskContext<'_>,
    ) -> Result<()> {
        let evaluator = context.evaluator(&stage.plan.output);
        match (self, &stage.plan.op) {
            (TaskWriter::Sample(sample), PhysicalOp::Exchange(partitioning))
                if let ShufflePartitioning::Range(keys) = &partitioning.scheme =>
            {
                sample.add(&pack_sort_keys(keys, evaluator, batch)?);
            }
            (TaskWriter::Shuffle { output, mapper }, PhysicalOp::Exchange(partitioning)) => {
                let partitioner = Partitioner {
                    partitioning,
                    range_bounds: stage.range_bounds(),
                    mapper: *mapper,
                    rows_written: output.rows(),
                };
                let written = output.write(batch, &partitioner.reducers(batch, evaluator)?);
                context.cost += cost::SHUFFLE_WRITE_BYTE * written.0;
            }
            (TaskWriter::Build(relation), PhysicalOp::BroadcastExchange(keys)) => {
                context.charge(cost::HASH_ROW, batch.rows());
                relation.add(batch, &evaluator.batch(keys, batch)?);
            }
            (TaskWriter::Collect(batches), _) => batches.push(batch.clone()),
            _ => unreachable!("the writer was chosen by the stage's exchange"),
        }
        Ok(())
    }

    pub fn finish(self, stage: &Stage) -> TaskOutput {
        match self {
            TaskWriter::Sample(sample) => TaskOutput::Sample(Rc::new(sample)),
            TaskWriter::Shuffle { output, .. } => {
                TaskOutput::Shuffle(Rc::new(output.finish(stage.reducers())))
            }
            TaskWriter::Collect(batches) => TaskOutput::Rows(Rc::new(batches)),
            TaskWriter::Build(relation) => TaskOutput::Relation(Rc::new(relation)),
        }
    }
}
