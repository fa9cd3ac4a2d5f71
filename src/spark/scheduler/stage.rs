//! A stage: the operators between two exchanges, run as one task per partition.

use std::rc::Rc;

use crate::base::error::Result;
use crate::base::limits;
use crate::base::units::Bytes;
use crate::data::{Batch, OwnedKey, unsafe_row};
use crate::protocol::StageId;
use crate::spark::operators::BuildTable;
use crate::spark::physical::{Physical, PhysicalOp};
use crate::spark::shuffle::{MapOutput, Reservoir, SampleSize, Stats, range_partitioner};

/// A stage's tasks run in rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StagePhase {
    /// Before a range shuffle, the whole stage runs once just to find the bounds.
    Sample,
    /// The tasks that had too many rows for their first sample take a larger one.
    Resample,
    Run,
    /// After a broadcast's rows are in, one task builds the table that all will probe.
    Build,
    /// After each task has found its own first rows for a top-k, one task finds the first of those.
    Merge,
    Done,
    /// Stopped, because a later plan has no use for it.
    Cancelled,
}

/// What a task leaves behind. It never changes again, so keyframes share it.
#[derive(Clone)]
pub enum TaskOutput {
    Sample(Rc<Reservoir>),
    Shuffle(Rc<MapOutput>),
    Rows(Rc<Vec<Batch>>),
    Table(Rc<BuildTable>),
}

#[derive(Clone)]
pub struct Stage {
    pub id: StageId,
    /// Topped by its exchange, unless this is the stage that gives the result.
    pub plan: Rc<Physical>,
    pub partitions: u32,
    pub phase: StagePhase,
    /// Of the current phase.
    pub tasks_launched: u32,
    pub tasks_done: u32,
    /// The rows that each operator has produced, in the order of [`Physical::nodes`].
    pub rows_out: Vec<u64>,

    /// Of the tasks done so far.
    pub stats: Rc<Stats>,
    pub(crate) bounds: Rc<Vec<OwnedKey>>,
    /// The partitions of [`StagePhase::Resample`], each with the number of keys that is due from
    /// it.
    undersampled: Vec<(u32, usize)>,
    pub(crate) outputs: Vec<Option<TaskOutput>>,
}

impl Stage {
    pub(crate) fn new(id: StageId, plan: Rc<Physical>) -> Result<Stage> {
        let partitions = if plan.is_exchange() || matches!(plan.op, PhysicalOp::TopK { .. }) {
            plan.input().partitions()
        } else {
            plan.partitions()
        };
        limits::TASKS.check(partitions)?;

        let mut stage = Stage {
            id,
            partitions: partitions as u32,
            phase: if plan.is_by_range() {
                StagePhase::Sample
            } else {
                StagePhase::Run
            },
            tasks_launched: 0,
            tasks_done: 0,
            rows_out: vec![0; plan.nodes().count()],
            stats: Rc::default(),
            bounds: Rc::default(),
            undersampled: Vec::new(),
            outputs: vec![None; partitions as usize],
            plan,
        };
        stage.leave_finished_phases();
        Ok(stage)
    }

    pub fn is_broadcast(&self) -> bool {
        matches!(self.plan.op, PhysicalOp::BroadcastExchange(_))
    }

    pub fn is_done(&self) -> bool {
        self.phase == StagePhase::Done
    }

    /// The final figures, once there are any.
    pub fn measured(&self) -> Option<&Stats> {
        self.is_done().then_some(&self.stats)
    }

    /// How many tasks the current phase has.
    pub fn tasks(&self) -> u32 {
        match self.phase {
            StagePhase::Sample | StagePhase::Run => self.partitions,
            StagePhase::Resample => self.undersampled.len() as u32,
            StagePhase::Build | StagePhase::Merge => 1,
            StagePhase::Done | StagePhase::Cancelled => 0,
        }
    }

    /// Launches the next task of the current phase, and gives the partition that it works on.
    pub(crate) fn launch_task(&mut self) -> u32 {
        let task = self.tasks_launched;
        self.tasks_launched += 1;
        if self.phase == StagePhase::Resample {
            self.undersampled[task as usize].0
        } else {
            task
        }
    }

    /// How many partitions the stage's shuffle has. By range, that is known only after the
    /// sampling.
    pub(crate) fn reducers(&self) -> usize {
        if self.plan.is_by_range() {
            self.bounds.len() + 1
        } else {
            self.plan.partitions() as usize
        }
    }

    /// The empty sample that the task for `partition` fills in the current phase.
    pub(crate) fn reservoir(&self, partition: u32) -> Reservoir {
        let capacity = match self
            .undersampled
            .iter()
            .find(|(undersampled, _)| *undersampled == partition)
        {
            Some((_, due)) => *due,
            None => SampleSize::for_ranges(self.plan.partitions()).even_share(self.partitions),
        };
        Reservoir::new(capacity, self.id, partition)
    }

    fn samples(&self) -> impl Iterator<Item = &Reservoir> {
        self.outputs.iter().filter_map(|output| match output {
            Some(TaskOutput::Sample(sample)) => Some(&**sample),
            _ => None,
        })
    }

    fn find_undersampled(&self) -> Vec<(u32, usize)> {
        let size = SampleSize::for_ranges(self.plan.partitions());
        let total = self.samples().map(Reservoir::rows).sum();
        let due = self
            .samples()
            .map(|sample| size.fair_share(sample.rows(), total));
        (0..)
            .zip(due)
            .filter(|(_, due)| *due > size.even_share(self.partitions))
            .collect()
    }

    /// The reported size of each partition. A range shuffle with few distinct keys has fewer than
    /// were planned.
    pub fn partition_sizes(&self) -> &[Bytes] {
        let sizes = &self.stats.partition_bytes;
        if self.plan.is_by_range() {
            &sizes[..sizes.len().min(self.bounds.len() + 1)]
        } else {
            sizes
        }
    }

    /// What each mapper reported for one reducer.
    pub fn reported_blocks(&self, reducer: u32) -> Vec<Bytes> {
        (0..self.partitions)
            .map(|mapper| self.map_output(mapper).reported(reducer as usize))
            .collect()
    }

    /// The rows that the tasks handed to the driver, in order of partition.
    pub fn collected(&self) -> impl Iterator<Item = &Batch> {
        self.outputs.iter().flat_map(|output| {
            if let Some(TaskOutput::Rows(rows)) = output {
                rows.as_slice()
            } else {
                &[]
            }
        })
    }

    /// Each task's rows as one batch.
    pub fn rows_by_task(&self) -> Vec<Batch> {
        let joined = |output: &Option<TaskOutput>| {
            let Some(TaskOutput::Rows(batches)) = output else {
                return None;
            };
            batches.iter().cloned().reduce(|mut rows, more| {
                rows.extend(&more);
                rows
            })
        };
        self.outputs.iter().filter_map(joined).collect()
    }

    pub(crate) fn map_output(&self, mapper: u32) -> Rc<MapOutput> {
        let Some(TaskOutput::Shuffle(output)) = &self.outputs[mapper as usize] else {
            unreachable!("read an unfinished shuffle")
        };
        output.clone()
    }

    pub(crate) fn broadcast_table(&self) -> Rc<BuildTable> {
        let [Some(TaskOutput::Table(table))] = self.outputs.as_slice() else {
            unreachable!("read an unfinished broadcast")
        };
        table.clone()
    }

    pub(crate) fn finish_task(&mut self, partition: u32, output: TaskOutput) {
        if self.phase == StagePhase::Merge {
            (self.outputs, self.stats) = (vec![None], Rc::default());
        }
        match &output {
            TaskOutput::Shuffle(written) => self.stats.add(written),
            TaskOutput::Rows(batches) => {
                let stats = Rc::make_mut(&mut self.stats);
                stats.rows += batches.iter().map(|batch| batch.rows() as u64).sum::<u64>();
                stats.data_size += batches.iter().flat_map(unsafe_row::sizes).map(Bytes).sum();
            }
            TaskOutput::Table(_) => self.outputs = vec![None],
            TaskOutput::Sample(_) => {}
        }
        self.outputs[partition as usize] = Some(output);
        self.tasks_done += 1;
        self.leave_finished_phases();
    }

    fn leave_finished_phases(&mut self) {
        while !self.is_done() && self.tasks_done == self.tasks() {
            (self.tasks_launched, self.tasks_done) = (0, 0);
            self.phase = match self.phase {
                StagePhase::Sample => {
                    self.undersampled = self.find_undersampled();
                    StagePhase::Resample
                }
                StagePhase::Resample => {
                    self.bounds = Rc::new(range_partitioner::bounds(
                        self.samples(),
                        self.plan.partitions(),
                    ));
                    StagePhase::Run
                }
                StagePhase::Run if self.is_broadcast() => StagePhase::Build,
                StagePhase::Run if matches!(self.plan.op, PhysicalOp::TopK { .. }) => {
                    StagePhase::Merge
                }
                _ => StagePhase::Done,
            };
        }
    }
}
