//! Builds the operators of one task from its stage's physical plan.
//!
//! Usually partition `n` of a node is computed from partition `n` of each input. The exceptions are
//! all here: a union, a coalesce, a cartesian product, and the operators that read every partition
//! of their input in one task.

use std::ops::Range;
use std::rc::Rc;

use super::aggregate::AggregateExec;
use super::group_limit::WindowGroupLimitExec;
use super::hash_join::HashJoinExec;
use super::join_cursor::JoinSpec;
use super::merge_join::SortMergeJoinExec;
use super::operator::{BatchOperator, BoxedOperator, Poll, TaskContext};
use super::row_wise::{ConcatExec, ExpandExec, FilterExec, LimitExec, ProjectExec, ReplicateExec};
use super::scan::build_scan;
use super::shuffle_reader::ShuffleReader;
use super::sort::SortExec;
use super::window::WindowExec;
use crate::base::error::Result;
use crate::base::limits;
use crate::plan::SortKey;
use crate::spark::physical::{
    JoinStrategy, LimitScope, PhysicalJoin, PhysicalOp, PhysicalPlan, ShufflePartitionSpec, Slice,
};

/// The operators that compute one `partition` of the stage that runs `plan`.
pub fn build_task(
    plan: &Rc<PhysicalPlan>,
    partition: u32,
    context: &TaskContext<'_>,
) -> BoxedOperator {
    let top = StageNode {
        node: plan.clone(),
        position: 0,
    };
    match &plan.op {
        PhysicalOp::Exchange(_) | PhysicalOp::BroadcastExchange(_) => {
            top.input(0).build(partition, context)
        }
        // Each task finds its own candidates. The offset applies only once they have been merged.
        PhysicalOp::TopK { keys, slice, .. } => {
            let input = top.input(0).build(partition, context);
            first_rows(
                input,
                plan,
                keys,
                Slice {
                    offset: 0,
                    ..*slice
                },
            )
        }
        _ => top.build(partition, context),
    }
}

/// The whole of a top-k, over all the rows that are `candidates` for it.
pub fn build_top_k(node: &PhysicalPlan, candidates: BoxedOperator) -> BoxedOperator {
    let PhysicalOp::TopK { keys, slice, items } = &node.op else {
        unreachable!("only a top-k is merged")
    };
    let input = first_rows(candidates, node, keys, *slice);
    Box::new(ProjectExec::new(
        input,
        node.input().output.clone(),
        items.clone(),
    ))
}

/// A `slice` of the rows of `input`, in the order of `keys`.
fn first_rows(
    input: BoxedOperator,
    top_k: &PhysicalPlan,
    keys: &[SortKey],
    slice: Slice,
) -> BoxedOperator {
    let layout = top_k.input().output.clone();
    let sort = SortExec::new(input, layout, keys.to_vec(), slice.limit);
    Box::new(LimitExec::new(Box::new(sort), slice))
}

/// A node of a stage's plan.
struct StageNode {
    node: Rc<PhysicalPlan>,
    /// The node's position in [`PhysicalPlan::nodes`] of that plan, under which its rows are
    /// counted.
    position: usize,
}

impl StageNode {
    fn input(&self, index: usize) -> StageNode {
        let earlier_inputs = self.node.inputs[..index].iter();
        let nodes_between: usize = earlier_inputs.map(|input| input.nodes().count()).sum();
        StageNode {
            node: self.node.inputs[index].clone(),
            position: self.position + 1 + nodes_between,
        }
    }

    /// The operators that compute one partition of this node.
    fn build(&self, partition: u32, context: &TaskContext<'_>) -> BoxedOperator {
        Box::new(RowCounter {
            input: self.build_uncounted(partition, context),
            position: self.position,
        })
    }

    /// An operator that computes all partitions of this node, one after another.
    fn build_all_partitions(self) -> BoxedOperator {
        let all = 0..self.node.partitions();
        Box::new(CoalesceExec::new(self, all))
    }

    fn build_uncounted(&self, partition: u32, context: &TaskContext<'_>) -> BoxedOperator {
        let input = || self.input(0).build(partition, context);
        let layout = || self.node.input().output.clone();
        match &self.node.op {
            PhysicalOp::Scan(scan) => build_scan(scan, partition),
            PhysicalOp::Stage { .. } => {
                self.build_reader(&ShufflePartitionSpec::whole_partition(partition), context)
            }
            PhysicalOp::ShuffleRead(reads) => {
                self.build_reader(&reads[partition as usize], context)
            }
            PhysicalOp::Project(items) => {
                Box::new(ProjectExec::new(input(), layout(), items.clone()))
            }
            PhysicalOp::Filter(test) => Box::new(FilterExec::new(input(), layout(), test.clone())),
            PhysicalOp::Aggregate(aggregate) => Box::new(AggregateExec::new(
                input(),
                layout(),
                aggregate.clone(),
                context.dialect,
            )),
            PhysicalOp::Sort { keys, .. } => {
                Box::new(SortExec::new(input(), layout(), keys.clone(), None))
            }
            PhysicalOp::TopK { .. } => {
                build_top_k(&self.node, self.input(0).build_all_partitions())
            }
            PhysicalOp::Limit(LimitScope::Collect, slice) => {
                Box::new(LimitExec::new(self.input(0).build_all_partitions(), *slice))
            }
            PhysicalOp::Limit(_, slice) => Box::new(LimitExec::new(input(), *slice)),
            PhysicalOp::GroupLimit { limit, .. } => {
                Box::new(WindowGroupLimitExec::new(input(), layout(), limit.clone()))
            }
            PhysicalOp::Replicate(count) => {
                Box::new(ReplicateExec::new(input(), count.position_in(&layout())))
            }
            PhysicalOp::ColumnarToRow => input(),
            PhysicalOp::Window(window) => {
                Box::new(WindowExec::new(input(), layout(), window.clone()))
            }
            PhysicalOp::Expand(copies) => {
                Box::new(ExpandExec::new(input(), layout(), copies.clone()))
            }
            PhysicalOp::Union { is_aligned: true } => self.build_aligned_union(partition, context),
            PhysicalOp::Union { is_aligned: false } => self.build_union(partition, context),
            PhysicalOp::Coalesce(_) => self.build_coalesce(partition),
            PhysicalOp::Join(join) => self.build_join(join, partition, context),
            PhysicalOp::Exchange(_) | PhysicalOp::BroadcastExchange(_) => {
                unreachable!("an exchange below a stage's top has become a stage")
            }
        }
    }

    fn build_reader(
        &self,
        read: &ShufflePartitionSpec,
        context: &TaskContext<'_>,
    ) -> BoxedOperator {
        let shuffle = self.node.skip_shuffle_read();
        let id = shuffle.stage_id().expect("a shuffle read sits on a stage");
        Box::new(ShuffleReader::new(&context.stages[id.index()], read))
    }

    fn build_aligned_union(&self, partition: u32, context: &TaskContext<'_>) -> BoxedOperator {
        let inputs =
            (0..self.node.inputs.len()).map(|index| self.input(index).build(partition, context));
        Box::new(ConcatExec::new(inputs))
    }

    /// A union numbers its partitions through its first input, then on through the second, and so
    /// on.
    fn build_union(&self, mut partition: u32, context: &TaskContext<'_>) -> BoxedOperator {
        for (index, input) in self.node.inputs.iter().enumerate() {
            let partitions = input.partitions() as u32;
            if partition < partitions {
                return self.input(index).build(partition, context);
            }
            partition -= partitions;
        }
        unreachable!("a union has as many partitions as its inputs together")
    }

    /// Each task takes an even share of the input's partitions.
    fn build_coalesce(&self, partition: u32) -> BoxedOperator {
        let input_partitions = self.node.input().partitions();
        let tasks = self.node.partitions();
        let start = |task: u32| input_partitions.saturating_mul(task.into()) / tasks;
        let share = start(partition)..start(partition + 1);
        Box::new(CoalesceExec::new(self.input(0), share))
    }

    fn build_join(
        &self,
        join: &PhysicalJoin,
        partition: u32,
        context: &TaskContext<'_>,
    ) -> BoxedOperator {
        let spec = JoinSpec::new(join, &self.node);
        let probe_side = self.input(join.probe_side().index());
        let build_side = self.input(join.build_side().index());
        match join.strategy() {
            JoinStrategy::SortMerge => {
                let probe = probe_side.build(partition, context);
                let build = build_side.build(partition, context);
                Box::new(SortMergeJoinExec::new(spec, probe, build))
            }
            JoinStrategy::ShuffledHash(_) => {
                let probe = probe_side.build(partition, context);
                let build = build_side.build(partition, context);
                Box::new(HashJoinExec::building(spec, probe, build))
            }
            // There is a task for each pair of partitions, and the build side's varies fastest.
            JoinStrategy::Cartesian => {
                let build_partitions = build_side.node.partitions() as u32;
                let probe = probe_side.build(partition / build_partitions, context);
                let build = build_side.build(partition % build_partitions, context);
                Box::new(HashJoinExec::building(spec, probe, build))
            }
            JoinStrategy::BroadcastHash(_) | JoinStrategy::BroadcastNestedLoop(_) => {
                let broadcast = build_side
                    .node
                    .stage_id()
                    .expect("a broadcast join runs after its broadcast stage");
                let relation = context.stages[broadcast.index()].broadcast_relation();
                let probe = if join.needs_one_task() {
                    probe_side.build_all_partitions()
                } else {
                    probe_side.build(partition, context)
                };
                Box::new(HashJoinExec::probing(spec, probe, relation.clone()))
            }
        }
    }
}

/// Runs several partitions of a node in one task, like Spark's `CoalesceExec`. A partition's
/// operators are built only when its turn comes, so a limit above may spare the later ones.
struct CoalesceExec {
    source: StageNode,
    remaining: Range<u64>,
    current: Option<BoxedOperator>,
}

impl CoalesceExec {
    fn new(source: StageNode, partitions: Range<u64>) -> CoalesceExec {
        CoalesceExec {
            source,
            remaining: partitions,
            current: None,
        }
    }
}

impl BatchOperator for CoalesceExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        if let Some(current) = &mut self.current {
            let polled = current.poll(context)?;
            if !matches!(polled, Poll::Done) {
                return Ok(polled);
            }
        }
        let Some(partition) = self.remaining.next() else {
            return Ok(Poll::Done);
        };
        // These partitions are not tasks, so the stage has not checked their number.
        limits::TASKS.check(self.source.node.partitions())?;
        self.current = Some(self.source.build(partition as u32, context));
        Ok(Poll::Busy)
    }
}

/// Counts the rows of the operator that it wraps: the "number of output rows" in the Spark UI.
struct RowCounter {
    input: BoxedOperator,
    position: usize,
}

impl BatchOperator for RowCounter {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let polled = self.input.poll(context)?;
        if let Poll::Rows(batch) = &polled {
            context.rows_out[self.position] += batch.rows() as u64;
        }
        Ok(polled)
    }
}
