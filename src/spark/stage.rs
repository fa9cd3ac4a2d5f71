//! A stage: the operators between two exchanges, run as one task per partition. It plays the parts
//! of both Spark's `QueryStageExec` and the `DAGScheduler`'s stage.
//!
//! Most stages run their tasks once. Some need work before or after that, for which Spark starts a
//! separate job or uses the driver. Here each is a further round of tasks, a [`StagePhase`]:
//!
//! ```text
//! range shuffle   Sample ─► Resample ─► Run ───────────► Done
//! broadcast                             Run ─► Build ──► Done
//! top-k result                          Run ─► Merge ──► Done
//! any other                             Run ───────────► Done
//! ```

use std::rc::Rc;

use super::physical::{PhysicalOp, PhysicalPlan};
use super::shuffle::{
    HashedRelation, MapOutput, Reservoir, SampleSize, StageStatistics, range_bounds,
};
use crate::base::error::Result;
use crate::base::limits;
use crate::base::units::Bytes;
use crate::data::{Batch, OwnedKey};
use crate::protocol::StageId;

/// A round of a stage's tasks. The next one begins when all of them have finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StagePhase {
    /// Before a range shuffle, the whole stage runs once just to sample its keys.
    Sample,
    /// The tasks that had too many rows for their first sample take a larger one.
    Resample,
    Run,
    /// After a broadcast's rows are in, one task builds the hash table that all will probe.
    Build,
    /// After each task has found its own first rows for a top-k, one task finds the first of those.
    Merge,
    Done,
    /// The stage was stopped, because a later plan has no use for it.
    Cancelled,
}

/// What a task leaves behind. It never changes again, so all copies of a run share it.
#[derive(Clone)]
pub enum TaskOutput {
    Sample(Rc<Reservoir>),
    Shuffle(Rc<MapOutput>),
    /// Rows for the driver: a part of the result, or of a broadcast.
    Rows(Rc<Vec<Batch>>),
    Relation(Rc<HashedRelation>),
}

/// A stage that has started: its plan, its progress, and the output of its finished tasks.
#[derive(Clone)]
pub struct Stage {
    pub id: StageId,
    /// The operators. An exchange is on top, unless this stage produces a query's result.
    pub plan: Rc<PhysicalPlan>,
    /// How many partitions the stage computes, which for a shuffle is its number of mappers.
    pub partitions: u32,
    /// The statistics of the tasks that have finished so far.
    pub stats: Rc<StageStatistics>,
    phase: StagePhase,
    /// How many tasks of the current phase have been launched, and how many have finished.
    tasks_launched: u32,
    tasks_done: u32,
    /// The rows that each operator has emitted, in the order of [`PhysicalPlan::nodes`].
    rows_out: Vec<u64>,
    /// The latest output for each partition. After `Build` or `Merge` there is only one.
    outputs: Vec<Option<TaskOutput>>,
    /// The tasks of [`StagePhase::Resample`].
    resamplings: Vec<Resampling>,
    range_bounds: Rc<Vec<OwnedKey>>,
}

/// A partition whose first sample was too small, and how many keys are due from it.
#[derive(Clone)]
struct Resampling {
    partition: u32,
    keys: usize,
}

// Progress.
impl Stage {
    /// A stage that is ready to launch its tasks. If it has none, it is done at once.
    pub(super) fn new(id: StageId, plan: Rc<PhysicalPlan>) -> Result<Stage> {
        let partitions = if plan.is_exchange() || matches!(plan.op, PhysicalOp::TopK { .. }) {
            plan.input().partitions()
        } else {
            plan.partitions()
        };
        limits::TASKS.check(partitions)?;

        let phase = if plan.is_range_exchange() {
            StagePhase::Sample
        } else {
            StagePhase::Run
        };
        let mut stage = Stage {
            id,
            partitions: partitions as u32,
            stats: Rc::default(),
            phase,
            tasks_launched: 0,
            tasks_done: 0,
            rows_out: vec![0; plan.nodes().count()],
            outputs: vec![None; partitions as usize],
            resamplings: Vec::new(),
            range_bounds: Rc::default(),
            plan,
        };
        stage.leave_finished_phases();
        Ok(stage)
    }

    pub fn phase(&self) -> StagePhase {
        self.phase
    }

    pub fn is_done(&self) -> bool {
        self.phase == StagePhase::Done
    }

    pub fn is_broadcast(&self) -> bool {
        self.plan.is_broadcast_exchange()
    }

    /// How many tasks the current phase has. It is 0 only once the stage is done or cancelled.
    pub fn tasks_in_phase(&self) -> u32 {
        match self.phase {
            StagePhase::Sample | StagePhase::Run => self.partitions,
            StagePhase::Resample => self.resamplings.len() as u32,
            StagePhase::Build | StagePhase::Merge => 1,
            StagePhase::Done | StagePhase::Cancelled => 0,
        }
    }

    pub(super) fn tasks_launched(&self) -> u32 {
        self.tasks_launched
    }

    pub(super) fn tasks_done(&self) -> u32 {
        self.tasks_done
    }

    /// Whether the stage is neither done nor cancelled.
    pub(super) fn is_active(&self) -> bool {
        self.tasks_in_phase() > 0
    }

    pub(super) fn has_waiting_task(&self) -> bool {
        self.tasks_launched < self.tasks_in_phase()
    }

    pub(super) fn has_running_task(&self) -> bool {
        self.is_active() && self.tasks_launched > self.tasks_done
    }

    /// The rows that each operator has emitted so far, in the order of [`PhysicalPlan::nodes`].
    pub(super) fn rows_out(&self) -> &[u64] {
        &self.rows_out
    }

    /// Launches the next task of the current phase, and returns the partition that it works on.
    pub(super) fn launch_task(&mut self) -> u32 {
        let task = self.tasks_launched;
        self.tasks_launched += 1;
        match self.phase {
            StagePhase::Resample => self.resamplings[task as usize].partition,
            _ => task,
        }
    }

    /// Adds the rows that each operator emitted in one step of a task. Fails if the stage's output
    /// has grown past what Weir will hold in memory.
    pub(super) fn count_rows(&mut self, rows_out: &[u64]) -> Result<()> {
        // The other phases see the same rows a second time.
        if self.phase != StagePhase::Run {
            return Ok(());
        }
        for (total, rows) in self.rows_out.iter_mut().zip(rows_out) {
            *total += rows;
        }
        // An exchange is no operator, so its rows are counted at the node below it.
        let top_operator = if self.plan.is_exchange() { 1 } else { 0 };
        let limit = if self.plan.is_shuffle_exchange() {
            limits::SHUFFLE_ROWS
        } else {
            limits::RESULT_ROWS
        };
        limit.check(self.rows_out[top_operator])
    }

    /// Keeps the output of a task, and moves on to the next phase if it was the last.
    pub(super) fn finish_task(&mut self, partition: u32, output: TaskOutput) {
        // The one task of these phases has consumed the outputs of all the others.
        if matches!(self.phase, StagePhase::Build | StagePhase::Merge) {
            self.outputs = vec![None];
        }
        // The candidates of a top-k are not a part of its result.
        if self.phase == StagePhase::Merge {
            self.stats = Rc::default();
        }
        match &output {
            TaskOutput::Shuffle(written) => Rc::make_mut(&mut self.stats).add_map_output(written),
            TaskOutput::Rows(batches) => Rc::make_mut(&mut self.stats).add_collected(batches),
            TaskOutput::Sample(_) | TaskOutput::Relation(_) => {}
        }
        self.outputs[partition as usize] = Some(output);
        self.tasks_done += 1;
        self.leave_finished_phases();
    }

    pub(super) fn cancel(&mut self) {
        self.phase = StagePhase::Cancelled;
    }

    /// Moves on to the next phase that has any tasks, if the current one has finished.
    fn leave_finished_phases(&mut self) {
        while !self.is_done() && self.tasks_done == self.tasks_in_phase() {
            self.tasks_launched = 0;
            self.tasks_done = 0;
            self.phase = match self.phase {
                StagePhase::Sample => {
                    self.resamplings = self.find_resamplings();
                    StagePhase::Resample
                }
                StagePhase::Resample => {
                    let bounds = range_bounds(self.samples(), self.plan.partitions());
                    self.range_bounds = Rc::new(bounds);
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

// Sampling for a range shuffle. See `shuffle/range_partitioner.rs`.
impl Stage {
    /// The empty sample that the task for `partition` fills in the current phase.
    pub(super) fn new_reservoir(&self, partition: u32) -> Reservoir {
        let mut resamplings = self.resamplings.iter();
        let capacity = match resamplings.find(|resampling| resampling.partition == partition) {
            Some(resampling) => resampling.keys,
            None => self.sample_size().even_share(self.partitions),
        };
        Reservoir::new(capacity, self.id, partition)
    }

    /// The highest key of each range but the last. It is empty until the sampling has ended.
    pub(super) fn range_bounds(&self) -> &[OwnedKey] {
        &self.range_bounds
    }

    fn sample_size(&self) -> SampleSize {
        SampleSize::for_ranges(self.plan.partitions())
    }

    fn samples(&self) -> impl Iterator<Item = &Reservoir> {
        self.outputs.iter().filter_map(|output| match output {
            Some(TaskOutput::Sample(sample)) => Some(sample.as_ref()),
            _ => None,
        })
    }

    /// The partitions from which more keys are due than their first reservoir could hold.
    fn find_resamplings(&self) -> Vec<Resampling> {
        let size = self.sample_size();
        let total_rows = self.samples().map(Reservoir::rows).sum();
        let mut resamplings = Vec::new();
        for (partition, sample) in (0..).zip(self.samples()) {
            let keys = size.fair_share(sample.rows(), total_rows);
            if keys > size.even_share(self.partitions) {
                resamplings.push(Resampling { partition, keys });
            }
        }
        resamplings
    }
}

// Output.
impl Stage {
    /// The final statistics, once the stage is done.
    pub fn measured(&self) -> Option<&StageStatistics> {
        self.is_done().then_some(&self.stats)
    }

    /// How many partitions the stage's shuffle has. A range shuffle with few distinct keys has
    /// fewer than were planned, which is known only after the sampling.
    pub(super) fn reducers(&self) -> usize {
        if self.plan.is_range_exchange() {
            self.range_bounds.len() + 1
        } else {
            self.plan.partitions() as usize
        }
    }

    /// The reported size of each partition that the shuffle really has.
    pub fn partition_sizes(&self) -> &[Bytes] {
        let sizes = &self.stats.partition_bytes;
        &sizes[..sizes.len().min(self.reducers())]
    }

    /// The size that each mapper reported for its block of one partition.
    pub(super) fn reported_blocks(&self, reducer: u32) -> Vec<Bytes> {
        (0..self.partitions)
            .map(|mapper| self.map_output(mapper).reported_size(reducer as usize))
            .collect()
    }

    pub(super) fn map_output(&self, mapper: u32) -> &Rc<MapOutput> {
        let Some(TaskOutput::Shuffle(output)) = &self.outputs[mapper as usize] else {
            unreachable!("read an unfinished shuffle")
        };
        output
    }

    pub(super) fn broadcast_relation(&self) -> &Rc<HashedRelation> {
        let [Some(TaskOutput::Relation(relation))] = self.outputs.as_slice() else {
            unreachable!("read an unfinished broadcast")
        };
        relation
    }

    /// The rows that the tasks handed to the driver, in order of partition.
    pub fn collected(&self) -> impl Iterator<Item = &Batch> {
        self.collected_by_task().flatten()
    }

    /// The same rows, as one batch for each task that had any.
    pub(super) fn rows_by_task(&self) -> Vec<Batch> {
        let concatenate = |batches: &[Batch]| {
            let (first, rest) = batches.split_first()?;
            let mut rows = first.clone();
            for batch in rest {
                rows.extend(batch);
            }
            Some(rows)
        };
        self.collected_by_task().filter_map(concatenate).collect()
    }

    fn collected_by_task(&self) -> impl Iterator<Item = &[Batch]> {
        self.outputs.iter().filter_map(|output| match output {
            Some(TaskOutput::Rows(batches)) => Some(batches.as_slice()),
            _ => None,
        })
    }
}
