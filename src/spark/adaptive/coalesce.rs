//! Lets one task read a run of small neighbouring partitions.
//!
//! The shuffles under one shuffled join or aligned union form a group and get the same runs, so
//! that equal keys still meet.

use std::ops::Range;
use std::rc::Rc;

use crate::base::settings::{self, Settings};
use crate::base::units::Bytes;
use crate::protocol::StageId;
use crate::spark::Stage;
use crate::spark::physical::{
    JoinStrategy, Physical, PhysicalOp, Read, ShuffleOrigin, ShufflePartitioning,
};

#[derive(Clone, Debug)]
pub struct Coalescing {
    pub stages: Vec<StageId>,
    pub partitions: u32,
    /// Whether those count the pieces of a skewed one.
    pub is_split: bool,
    pub total: Bytes,
    pub outcome: CoalesceOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CoalesceOutcome {
    Merged {
        tasks: u32,
        target: Bytes,
    },
    /// No two neighbours fit the target together.
    LargeEnough {
        target: Bytes,
    },
    Off,
}

struct Group<'a> {
    /// Each a shuffle, or the read of one that a skew rule has made.
    members: Vec<&'a Rc<Physical>>,
    /// Under a join without keys, few bytes can still mean much work.
    explodes: bool,
}

pub fn apply(
    body: &Rc<Physical>,
    stages: &[Stage],
    settings: &Settings,
) -> (Rc<Physical>, Vec<Coalescing>) {
    let stage_of = |member: &Rc<Physical>| {
        member
            .shuffle()
            .as_shuffle_stage()
            .map(|(id, _)| &stages[id.index()])
    };
    let sizes_of = |group: &Group<'_>| -> Vec<Bytes> {
        let shuffles: Vec<&[Bytes]> = group
            .members
            .iter()
            .filter_map(|member| stage_of(member))
            .map(Stage::partition_sizes)
            .collect();
        let partitions = shuffles.iter().map(|sizes| sizes.len()).max().unwrap_or(0);
        (0..partitions)
            .map(|reducer| {
                shuffles
                    .iter()
                    .filter_map(|sizes| sizes.get(reducer).copied())
                    .sum()
            })
            .collect()
    };
    let groups = groups(body, false);
    let all_bytes: Bytes = groups.iter().flat_map(sizes_of).sum();
    let slots = if settings.get(&settings::COALESCE_PARALLELISM_FIRST) {
        settings.get(&settings::DEFAULT_PARALLELISM)
    } else {
        1
    };
    let least = settings
        .get(&settings::COALESCE_MIN_SIZE)
        .0
        .unwrap_or_default();

    let (mut swaps, mut decisions) = (Vec::new(), Vec::new());
    for (group, sizes) in groups
        .iter()
        .map(|group| (group, sizes_of(group)))
        .filter(|(_, sizes)| sizes.len() > 1)
    {
        let total: Bytes = sizes.iter().copied().sum();
        let share_of_slots = (f64::from(slots) * total.0 as f64 / all_bytes.0.max(1) as f64)
            .round()
            .max(1.0) as u64;
        let advisory = if group.explodes {
            least
        } else {
            settings.get(&settings::ADVISORY_SIZE).0.unwrap_or_default()
        };
        let target = Bytes(total.0.div_ceil(share_of_slots))
            .min(advisory)
            .max(least);

        let reads_of = |member: &Rc<Physical>| match &member.op {
            PhysicalOp::ShuffleRead(reads) => reads.clone(),
            _ => (0..sizes.len() as u32)
                .map(|reducer| Read::Coalesced {
                    reducers: reducer..reducer + 1,
                })
                .collect(),
        };
        let merged: Vec<Vec<Read>> = group
            .members
            .iter()
            .map(|member| merge(&reads_of(member), &sizes, target, least))
            .collect();
        let (partitions, tasks) = (
            reads_of(group.members[0]).len() as u32,
            merged[0].len() as u32,
        );
        let outcome = if !settings.get(&settings::COALESCE) {
            CoalesceOutcome::Off
        } else if tasks == partitions {
            CoalesceOutcome::LargeEnough { target }
        } else {
            swaps.extend(group.members.iter().zip(merged).map(|(member, reads)| {
                (
                    *member,
                    member.shuffle().then(PhysicalOp::ShuffleRead(reads), None),
                )
            }));
            CoalesceOutcome::Merged { tasks, target }
        };
        let mut stages: Vec<StageId> = group
            .members
            .iter()
            .filter_map(|member| stage_of(member))
            .map(|stage| stage.id)
            .collect();
        stages.dedup();
        decisions.push(Coalescing {
            stages,
            partitions,
            is_split: partitions as usize > sizes.len(),
            total,
            outcome,
        });
    }
    (body.replacing(&swaps), decisions)
}

/// The sets of shuffles that have to be cut at the same places.
fn groups(node: &Rc<Physical>, explodes: bool) -> Vec<Group<'_>> {
    let strategy = node.as_join().map(|join| join.strategy());
    let is_aligned = matches!(node.op, PhysicalOp::Union { is_aligned: true });
    if strategy.is_some_and(JoinStrategy::is_shuffled) || is_aligned || is_input(node) {
        let is_broadcast = |input: &&Rc<Physical>| {
            matches!(input.op, PhysicalOp::Stage { .. }) && input.as_shuffle_stage().is_none()
        };
        let members: Vec<&Rc<Physical>> = inputs(node)
            .into_iter()
            .filter(|input| !is_broadcast(input))
            .collect();
        let may_merge = |member: &&Rc<Physical>| {
            // A split join lower down has more tasks than partitions, and so cannot share cuts with
            // the others.
            member.partitions() == members[0].partitions()
                && member.shuffle().as_shuffle_stage().is_some_and(|(_, by)| {
                    by.scheme != ShufflePartitioning::Single
                        && by.cause != ShuffleOrigin::HintWithNumber
                })
        };
        let is_group = !members.is_empty() && members.iter().all(may_merge);
        return is_group
            .then_some(Group { members, explodes })
            .into_iter()
            .collect();
    }
    let explodes = explodes
        || matches!(
            strategy,
            Some(JoinStrategy::Cartesian | JoinStrategy::BroadcastNestedLoop(_))
        );
    node.inputs
        .iter()
        .flat_map(|input| groups(input, explodes))
        .collect()
}

fn is_input(node: &Physical) -> bool {
    node.inputs.is_empty() || matches!(node.op, PhysicalOp::ShuffleRead(_))
}

fn inputs(node: &Rc<Physical>) -> Vec<&Rc<Physical>> {
    if is_input(node) {
        vec![node]
    } else {
        node.inputs.iter().flat_map(inputs).collect()
    }
}

/// Merges the stretches of whole partitions in `reads`, and leaves alone each partition that
/// several tasks read.
fn merge(reads: &[Read], sizes: &[Bytes], target: Bytes, least: Bytes) -> Vec<Read> {
    let reducer = |read: &Read| read.blocks(0).1.start;
    let by_partition: Vec<&[Read]> = reads.chunk_by(|a, b| reducer(a) == reducer(b)).collect();
    let stretch = |partitions: &[&[Read]]| -> Vec<Read> {
        let (first, count) = (reducer(&partitions[0][0]), partitions.len());
        let sizes = &sizes[first as usize..][..count];
        match partitions {
            [split @ [_, _, ..]] => split.to_vec(),
            _ if count < by_partition.len() && sizes.iter().all(|size| size.0 == 0) => Vec::new(),
            _ => runs(sizes, target, least)
                .into_iter()
                .map(|run| Read::Coalesced {
                    reducers: first + run.start..first + run.end,
                })
                .collect(),
        }
    };
    by_partition
        .chunk_by(|a, b| a.len() == 1 && b.len() == 1)
        .flat_map(stretch)
        .collect()
}

/// Cuts the reducers into runs of about `target` bytes. A run under `least` joins its smaller
/// neighbour.
fn runs(sizes: &[Bytes], target: Bytes, least: Bytes) -> Vec<Range<u32>> {
    let mut closed: Vec<(Range<u32>, Bytes)> = Vec::new();
    let (mut start, mut open) = (0, Bytes(0));
    for (reducer, &size) in (0..).zip(sizes) {
        if reducer > start && open + size > target {
            match closed.last_mut() {
                _ if open >= least => closed.extend((open.0 > 0).then_some((start..reducer, open))),
                Some((run, bytes)) if *bytes < size => (run.end, *bytes) = (reducer, *bytes + open),
                _ => {
                    open += size;
                    continue;
                }
            }
            (start, open) = (reducer, Bytes(0));
        }
        open += size;
    }
    let end = sizes.len() as u32;
    match closed.last_mut() {
        Some((run, _)) if open < least => run.end = end,
        Some(_) if open.0 == 0 => {}
        _ => closed.push((start..end, open)),
    }
    closed.into_iter().map(|(run, _)| run).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_closes_before_it_would_pass_the_target() {
        let sizes = [110, 30, 170, 15, 35].map(Bytes);
        assert_eq!(runs(&sizes, Bytes(128), Bytes(1)), [0..1, 1..2, 2..3, 3..5]);
    }

    #[test]
    fn a_run_under_the_minimum_joins_its_smaller_neighbour() {
        assert_eq!(
            runs(&[100, 30, 120, 110, 30].map(Bytes), Bytes(128), Bytes(50)),
            [0..2, 2..3, 3..5]
        );
        assert_eq!(
            runs(&[120, 30, 100].map(Bytes), Bytes(128), Bytes(50)),
            [0..1, 1..3]
        );
    }
}
