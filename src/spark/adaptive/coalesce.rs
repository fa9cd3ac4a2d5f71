//! Lets one task read a run of small neighbouring partitions. Spark's `CoalesceShufflePartitions`.
//!
//! The number of partitions is fixed before a shuffle is written, and the default of 200 is far too
//! many for a small one: launching the tasks would take longer than their work. Once the sizes are
//! known, neighbours are merged up to a *target* size. Only neighbours are merged, because their
//! blocks lie next to each other in each mapper's file, and because that keeps ranges in order.
//!
//! ```text
//! sizes    110   30   170   15   35       target 128
//! tasks   [110] [30] [170] [15   35]
//! ```
//!
//! The shuffles under one shuffled join or aligned union form a *group*. Their sizes are added up
//! and they all get the same runs, so that equal keys still meet in one task.

use std::ops::Range;
use std::rc::Rc;

use crate::base::settings::{self, Settings};
use crate::base::units::Bytes;
use crate::protocol::StageId;
use crate::spark::physical::{
    JoinStrategy, PhysicalOp, PhysicalPlan, ShuffleOrigin, ShufflePartitionSpec,
    ShufflePartitioning,
};
use crate::spark::stage::Stage;

/// The decision about one group of shuffles.
#[derive(Clone, Debug)]
pub struct Coalescing {
    pub stages: Vec<StageId>,
    /// How many tasks there would be without coalescing.
    pub partitions: u32,
    /// Whether `partitions` counts the pieces of a skewed partition that was split.
    pub is_split: bool,
    /// The size of all the group's shuffles, as their mappers reported it.
    pub total: Bytes,
    pub outcome: CoalesceOutcome,
}

/// Whether partitions were merged, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CoalesceOutcome {
    Merged {
        tasks: u32,
        target: Bytes,
    },
    /// No two neighbours fit in the target together.
    LargeEnough {
        target: Bytes,
    },
    /// The rule is turned off.
    Off,
}

/// Coalesces each group of shuffles that the stage with this `body` reads.
pub fn coalesce_partitions(
    body: &Rc<PhysicalPlan>,
    stages: &[Stage],
    settings: &Settings,
) -> (Rc<PhysicalPlan>, Vec<Coalescing>) {
    let groups = find_groups(body, stages);
    let stage_total: Bytes = groups.iter().map(CoalesceGroup::total).sum();

    let mut swaps = Vec::new();
    let mut decisions = Vec::new();
    for group in groups.iter().filter(|group| group.sizes.len() > 1) {
        let limits = group.size_limits(stage_total, settings);
        let merged: Vec<Vec<ShufflePartitionSpec>> = group
            .members
            .iter()
            .map(|member| merge_reads(&group.current_reads(member), &group.sizes, limits))
            .collect();
        let partitions = group.current_reads(group.members[0]).len() as u32;
        let tasks = merged[0].len() as u32;

        let target = limits.target;
        let outcome = if !settings.get(&settings::COALESCE) {
            CoalesceOutcome::Off
        } else if tasks == partitions {
            CoalesceOutcome::LargeEnough { target }
        } else {
            for (&member, reads) in group.members.iter().zip(merged) {
                let shuffle = member.skip_shuffle_read();
                swaps.push((member, shuffle.wrap(PhysicalOp::ShuffleRead(reads), None)));
            }
            CoalesceOutcome::Merged { tasks, target }
        };
        decisions.push(Coalescing {
            stages: group.stages.clone(),
            partitions,
            is_split: partitions as usize > group.sizes.len(),
            total: group.total(),
            outcome,
        });
    }
    (body.replacing(&swaps), decisions)
}

/// Shuffles that have to be cut at the same places. Spark's `CoalesceGroup`.
struct CoalesceGroup<'a> {
    /// Each is a shuffle, or the read of one that a skew rule has made.
    members: Vec<&'a Rc<PhysicalPlan>>,
    stages: Vec<StageId>,
    /// The size of each partition, summed over the members.
    sizes: Vec<Bytes>,
    /// Whether a join without keys reads the group. Few bytes can then still mean much work.
    feeds_exploding_join: bool,
}

/// The sizes that a task's run of partitions should lie between.
#[derive(Clone, Copy)]
struct RunLimits {
    min: Bytes,
    target: Bytes,
}

impl<'a> CoalesceGroup<'a> {
    /// The group of all shuffles below `top`, or `None` if there is any that may not be coalesced.
    fn below(top: &'a Rc<PhysicalPlan>, stages: &[Stage]) -> Option<CoalesceGroup<'a>> {
        let mut members = leaves(top);
        members.retain(|member| !member.is_broadcast_stage());
        let partitions = members.first()?.partitions();

        let mut ids = Vec::new();
        let mut sizes = Vec::new();
        for member in &members {
            let (id, partitioning) = member.skip_shuffle_read().as_shuffle_stage()?;
            let has_fixed_count = partitioning.scheme == ShufflePartitioning::Single
                || partitioning.origin == ShuffleOrigin::HintWithNumber;
            // A split join lower down has more tasks than partitions, and so cannot share its cuts
            // with the other members.
            if has_fixed_count || member.partitions() != partitions {
                return None;
            }
            ids.push(id);
            let own_sizes = stages[id.index()].partition_sizes();
            sizes.resize(sizes.len().max(own_sizes.len()), Bytes(0));
            for (total, size) in sizes.iter_mut().zip(own_sizes) {
                *total += *size;
            }
        }
        // Both sides of a self-join can read the same stage.
        ids.dedup();
        Some(CoalesceGroup {
            members,
            stages: ids,
            sizes,
            feeds_exploding_join: false,
        })
    }

    fn total(&self) -> Bytes {
        self.sizes.iter().copied().sum()
    }

    /// The target is the advisory size, or less if that would leave slots idle. The groups of one
    /// stage share the slots by their sizes, which add up to `stage_total`.
    fn size_limits(&self, stage_total: Bytes, settings: &Settings) -> RunLimits {
        let slots = if settings.get(&settings::COALESCE_PARALLELISM_FIRST) {
            settings.get(&settings::DEFAULT_PARALLELISM)
        } else {
            1
        };
        let total = self.total();
        let share_of_slots = f64::from(slots) * total.0 as f64 / stage_total.0.max(1) as f64;
        let tasks_wanted = share_of_slots.round().max(1.0) as u64;
        let even_size = Bytes(total.0.div_ceil(tasks_wanted));

        let min = settings
            .get(&settings::COALESCE_MIN_SIZE)
            .0
            .unwrap_or_default();
        let advisory = if self.feeds_exploding_join {
            min
        } else {
            settings.get(&settings::ADVISORY_SIZE).0.unwrap_or_default()
        };
        RunLimits {
            min,
            target: even_size.min(advisory).max(min),
        }
    }

    /// What each task would read of `member` without coalescing.
    fn current_reads(&self, member: &PhysicalPlan) -> Vec<ShufflePartitionSpec> {
        match &member.op {
            PhysicalOp::ShuffleRead(reads) => reads.clone(),
            _ => (0..self.sizes.len() as u32)
                .map(ShufflePartitionSpec::whole_partition)
                .collect(),
        }
    }
}

/// The groups at or below `node`. The inputs of a plain union, a broadcast join or a cartesian
/// product need not be partitioned alike, so each is searched by itself.
fn find_groups<'a>(node: &'a Rc<PhysicalPlan>, stages: &[Stage]) -> Vec<CoalesceGroup<'a>> {
    let strategy = node.join_strategy();
    let needs_same_cuts = strategy.is_some_and(JoinStrategy::is_shuffled)
        || matches!(node.op, PhysicalOp::Union { is_aligned: true });
    if needs_same_cuts || is_leaf(node) {
        return Vec::from_iter(CoalesceGroup::below(node, stages));
    }
    let mut groups: Vec<_> = node
        .inputs
        .iter()
        .flat_map(|input| find_groups(input, stages))
        .collect();
    if strategy.is_some_and(|strategy| !strategy.uses_keys()) {
        for group in &mut groups {
            group.feeds_exploding_join = true;
        }
    }
    groups
}

/// Whether rows enter the stage here: at a scan, at an earlier stage, or at the read of one.
fn is_leaf(node: &PhysicalPlan) -> bool {
    node.inputs.is_empty() || matches!(node.op, PhysicalOp::ShuffleRead(_))
}

fn leaves(node: &Rc<PhysicalPlan>) -> Vec<&Rc<PhysicalPlan>> {
    if is_leaf(node) {
        return vec![node];
    }
    node.inputs.iter().flat_map(leaves).collect()
}

/// Merges each stretch of whole partitions in `reads`. A partition that several tasks read, because
/// the skew rule has split it on either side of a join, is left as it is and ends the stretch.
fn merge_reads(
    reads: &[ShufflePartitionSpec],
    sizes: &[Bytes],
    limits: RunLimits,
) -> Vec<ShufflePartitionSpec> {
    let reducer = |read: &ShufflePartitionSpec| read.reducers().start;
    let by_partition: Vec<&[ShufflePartitionSpec]> =
        reads.chunk_by(|a, b| reducer(a) == reducer(b)).collect();
    let is_whole = |partition: &[ShufflePartitionSpec]| partition.len() == 1;

    let mut merged = Vec::new();
    for stretch in by_partition.chunk_by(|a, b| is_whole(a) && is_whole(b)) {
        if !is_whole(stretch[0]) {
            merged.extend_from_slice(stretch[0]);
            continue;
        }
        let first = reducer(&stretch[0][0]);
        let sizes = &sizes[first as usize..][..stretch.len()];
        // An empty stretch needs no task, unless that would leave the stage without any.
        let is_only_stretch = stretch.len() == by_partition.len();
        if !is_only_stretch && sizes.iter().all(|size| size.0 == 0) {
            continue;
        }
        for run in cut_into_runs(sizes, limits) {
            merged.push(ShufflePartitionSpec::Coalesced {
                reducers: first + run.start..first + run.end,
            });
        }
    }
    merged
}

/// Neighbouring partitions that one task will read.
struct PartitionRun {
    reducers: Range<u32>,
    size: Bytes,
}

/// Cuts partitions with these `sizes` into runs, in one pass from left to right. A run is closed
/// before it would pass the target, but a run under the minimum joins its smaller neighbour
/// instead. Spark's `ShufflePartitionsUtil.coalescePartitions`.
fn cut_into_runs(sizes: &[Bytes], limits: RunLimits) -> Vec<Range<u32>> {
    let starting_at = |reducer: u32| PartitionRun {
        reducers: reducer..reducer,
        size: Bytes(0),
    };
    let mut closed: Vec<PartitionRun> = Vec::new();
    let mut open = starting_at(0);

    for (reducer, &size) in (0..).zip(sizes) {
        if !open.reducers.is_empty() && open.size + size > limits.target {
            if open.size >= limits.min {
                // A run without any bytes needs no task.
                if open.size.0 > 0 {
                    closed.push(open);
                }
                open = starting_at(reducer);
            } else if let Some(previous) = closed.last_mut()
                && previous.size < size
            {
                previous.reducers.end = reducer;
                previous.size += open.size;
                open = starting_at(reducer);
            }
            // Otherwise this partition is the smaller neighbour, and the run passes the target.
        }
        open.reducers.end = reducer + 1;
        open.size += size;
    }

    match closed.last_mut() {
        Some(previous) if open.size < limits.min => previous.reducers.end = open.reducers.end,
        Some(_) if open.size.0 == 0 => {}
        _ => closed.push(open),
    }
    closed.into_iter().map(|run| run.reducers).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_closes_before_it_would_pass_the_target() {
        let limits = RunLimits {
            min: Bytes(1),
            target: Bytes(128),
        };
        let sizes = [110, 30, 170, 15, 35].map(Bytes);
        assert_eq!(cut_into_runs(&sizes, limits), [0..1, 1..2, 2..3, 3..5]);
    }

    #[test]
    fn a_run_under_the_minimum_joins_its_smaller_neighbour() {
        let limits = RunLimits {
            min: Bytes(50),
            target: Bytes(128),
        };
        let smaller_before = [100, 30, 120, 110, 30].map(Bytes);
        assert_eq!(cut_into_runs(&smaller_before, limits), [0..2, 2..3, 3..5]);
        let smaller_after = [120, 30, 100].map(Bytes);
        assert_eq!(cut_into_runs(&smaller_after, limits), [0..1, 1..3]);
    }
}
