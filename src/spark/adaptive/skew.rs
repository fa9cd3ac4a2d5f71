//! Splits a partition that is far larger than the others between several tasks.
//!
//! A partition can be cut only between the blocks of different mappers. In a join, each piece has
//! to meet all of the other side's partition, which is therefore read once for every piece. So a
//! side may be split only if the other side's unmatched rows are not kept: each task would think
//! them unmatched.

use std::rc::Rc;

use crate::base::settings::{self, Settings};
use crate::base::sorting::Sorting;
use crate::base::units::Bytes;
use crate::plan::Side;
use crate::protocol::StageId;
use crate::spark::Stage;
use crate::spark::physical::{
    JoinStrategy, Physical, PhysicalJoin, PhysicalOp, Read, ShuffleOrigin,
};
use crate::spark::planner::is_satisfied;

/// Two pieces are merged if together they pass the target by less than this, or if one is under
/// `SMALL_PIECE` of it.
const MERGED_PIECES: f64 = 1.2;
const SMALL_PIECE: f64 = 0.2;

/// What was found in one shuffle.
#[derive(Clone, Debug)]
pub struct Skew {
    pub stage: StageId,
    pub largest: Bytes,
    pub median: Bytes,
    /// A partition over this is skewed.
    pub threshold: Bytes,
    pub outcome: SkewOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SkewOutcome {
    Split {
        partitions: u32,
        pieces: u32,
        target: Bytes,
    },
    NotSkewed,
    /// The other side's unmatched rows are kept.
    JoinType,
    /// The skewed rows come from one mapper, or nearly.
    OnePiece {
        target: Bytes,
    },
    /// An operator above counts on each key being in one task.
    NeedsShuffle,
    Off,
}

impl Skew {
    pub fn is_split(&self) -> bool {
        matches!(self.outcome, SkewOutcome::Split { .. })
    }
}

/// Splits the skewed partitions of every join whose shuffles have finished, and notes on each join
/// what was found. If that would need another shuffle it is given up, unless `forced`.
pub fn split_joins(
    plan: &Rc<Physical>,
    stages: &[Stage],
    settings: &Settings,
    forced: bool,
) -> Rc<Physical> {
    let attempt = |refusal: Option<SkewOutcome>| {
        plan.bottom_up(&mut |node| {
            node.as_join()
                .and_then(|join| split_join(&node, join, stages, settings, refusal))
                .unwrap_or(node)
        })
    };
    let split = attempt((!settings.get(&settings::SKEW_JOIN)).then_some(SkewOutcome::Off));
    if forced || is_satisfied(&split) {
        split
    } else {
        attempt(Some(SkewOutcome::NeedsShuffle))
    }
}

fn split_join(
    node: &Physical,
    join: &PhysicalJoin,
    stages: &[Stage],
    settings: &Settings,
    refusal: Option<SkewOutcome>,
) -> Option<Rc<Physical>> {
    let sides = match join.strategy() {
        JoinStrategy::SortMerge | JoinStrategy::ShuffledHash(_) => Side::BOTH.into(),
        // A local read would spread the rows evenly anyway.
        JoinStrategy::BroadcastHash(built) if !settings.get(&settings::LOCAL_READS) => {
            vec![built.other()]
        }
        _ => return None,
    };
    let shuffle = |side: &Side| {
        let input = &node.inputs[side.index()];
        let leaf = if let PhysicalOp::Sort { .. } = input.op {
            input.input()
        } else {
            input
        };
        let (id, _) = leaf
            .as_shuffle_stage()
            .filter(|(_, by)| by.cause == ShuffleOrigin::Requirement)?;
        Some((leaf, &stages[id.index()]))
            .filter(|(_, stage)| stage.is_done() && stage.stats.partition_bytes.len() > 1)
    };
    let shuffles: Vec<(&Rc<Physical>, &Stage)> =
        sides.iter().map(shuffle).collect::<Option<_>>()?;
    let examine_side = |(side, (_, stage)): (&Side, &(&Rc<Physical>, &Stage))| {
        let illegal = join.kind.keeps_unmatched(side.other())
            || (join.kind.only_tests() && *side == Side::Right);
        let (threshold, target) = join_limits(stage, settings);
        examine(
            stage,
            threshold,
            target,
            illegal.then_some(SkewOutcome::JoinType).or(refusal),
        )
    };
    let (findings, pieces): (Vec<Skew>, Vec<Vec<Vec<Read>>>) =
        sides.iter().zip(&shuffles).map(examine_side).unzip();

    let noted = Rc::new(Physical {
        op: PhysicalOp::Join(PhysicalJoin {
            skew: findings.clone(),
            ..join.clone()
        }),
        ..node.clone()
    });
    if !findings.iter().any(Skew::is_split) {
        return Some(noted);
    }
    // Each piece of one side meets each piece of the other, the left varying slowest.
    let reads_of = |position: usize| -> Vec<Read> {
        let of_reducer = |(reducer, own): (usize, &Vec<Read>)| -> Vec<Read> {
            let others = pieces
                .get(1 - position)
                .map_or(1, |other| other[reducer].len());
            (0..own.len() * others)
                .map(|task| {
                    own[if position == 0 {
                        task / others
                    } else {
                        task % own.len()
                    }]
                    .clone()
                })
                .collect()
        };
        pieces[position]
            .iter()
            .enumerate()
            .flat_map(of_reducer)
            .collect()
    };
    let reads = shuffles.iter().enumerate().map(|(position, (leaf, _))| {
        (
            *leaf,
            leaf.then(PhysicalOp::ShuffleRead(reads_of(position)), None),
        )
    });
    Some(noted.replacing(&reads.collect::<Vec<_>>()))
}

/// The size over which a partition is skewed, and the size to cut it to: that of an ordinary
/// partition.
fn join_limits(stage: &Stage, settings: &Settings) -> (Bytes, Bytes) {
    let sizes = &stage.stats.partition_bytes;
    let by_median = Bytes((median(sizes).0 as f64 * settings.get(&settings::SKEW_FACTOR)) as u64);
    let threshold = by_median.max(
        settings
            .get(&settings::SKEW_THRESHOLD)
            .0
            .unwrap_or_default(),
    );
    let ordinary: Vec<u64> = sizes
        .iter()
        .filter(|size| **size <= threshold)
        .map(|size| size.0)
        .collect();
    let mean = Bytes(
        ordinary
            .iter()
            .sum::<u64>()
            .checked_div(ordinary.len() as u64)
            .unwrap_or(0),
    );
    (
        threshold,
        mean.max(settings.get(&settings::ADVISORY_SIZE).0.unwrap_or_default()),
    )
}

fn median(sizes: &[Bytes]) -> Bytes {
    let mut sorted: Vec<u64> = sizes.iter().map(|size| size.0).collect();
    sorted.order();
    Bytes(u64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2]).max(1))
}

/// What there is to say about a shuffle, and for each of its reducers the reads that cover it.
fn examine(
    stage: &Stage,
    threshold: Bytes,
    target: Bytes,
    refusal: Option<SkewOutcome>,
) -> (Skew, Vec<Vec<Read>>) {
    let sizes = &stage.stats.partition_bytes;
    let cut = |(reducer, size): (u32, &Bytes)| {
        if *size > threshold {
            pieces(&stage.reported_blocks(reducer), target)
        } else {
            Vec::new()
        }
    };
    let cuts: Vec<Vec<std::ops::Range<u32>>> = (0..).zip(sizes).map(cut).collect();
    let split = || cuts.iter().filter(|pieces| pieces.len() > 1);
    let largest = sizes.iter().copied().max().unwrap_or_default();
    let outcome = match (refusal, split().count() as u32) {
        _ if largest <= threshold => SkewOutcome::NotSkewed,
        (Some(refusal @ (SkewOutcome::JoinType | SkewOutcome::Off)), _) | (Some(refusal), 1..) => {
            refusal
        }
        (_, 0) => SkewOutcome::OnePiece { target },
        (None, partitions) => SkewOutcome::Split {
            partitions,
            pieces: split().map(|pieces| pieces.len() as u32).sum(),
            target,
        },
    };
    let skew = Skew {
        stage: stage.id,
        largest,
        median: median(sizes),
        threshold,
        outcome,
    };
    let reads = (0..).zip(cuts).map(|(reducer, pieces)| match pieces.len() {
        2.. if skew.is_split() => pieces
            .into_iter()
            .map(|mappers| Read::Skew { reducer, mappers })
            .collect(),
        _ => vec![Read::Coalesced {
            reducers: reducer..reducer + 1,
        }],
    });
    let reads = reads.collect();
    (skew, reads)
}

/// Cuts one reducer's blocks into runs of mappers, each of about `target` bytes.
fn pieces(blocks: &[Bytes], target: Bytes) -> Vec<std::ops::Range<u32>> {
    let mut closed: Vec<(std::ops::Range<u32>, Bytes)> = Vec::new();
    let (mut start, mut open) = (0, Bytes(0));
    for (mapper, &block) in (0..).zip(blocks) {
        open += block;
        if blocks
            .get(mapper as usize + 1)
            .is_some_and(|next| open + *next <= target)
        {
            continue;
        }
        let share = |size: Bytes| size.0 as f64 / target.0 as f64;
        match closed.last_mut() {
            Some((run, size))
                if share(*size + open) < MERGED_PIECES || share(open.min(*size)) < SMALL_PIECE =>
            {
                (run.end, *size) = (mapper + 1, *size + open);
            }
            _ => closed.push((start..mapper + 1, open)),
        }
        (start, open) = (mapper + 1, Bytes(0));
    }
    closed.into_iter().map(|(run, _)| run).collect()
}

/// After a REBALANCE hint, any partition over the advisory size is cut to it.
pub fn split_rebalances(
    body: &Rc<Physical>,
    stages: &[Stage],
    settings: &Settings,
) -> (Rc<Physical>, Vec<Skew>) {
    let advisory = settings.get(&settings::ADVISORY_SIZE).0.unwrap_or_default();
    let attempt = |refusal: Option<SkewOutcome>| {
        let mut findings = Vec::new();
        let plan = body.bottom_up(&mut |node| {
            let stage = node
                .as_shuffle_stage()
                .filter(|(_, by)| by.cause == ShuffleOrigin::Rebalance)
                .map(|(id, _)| &stages[id.index()]);
            let Some(stage) = stage.filter(|stage| !stage.stats.partition_bytes.is_empty()) else {
                return node;
            };
            let (skew, reads) = examine(stage, advisory, advisory, refusal);
            let read = if skew.is_split() {
                node.then(PhysicalOp::ShuffleRead(reads.concat()), None)
            } else {
                node
            };
            findings.push(skew);
            read
        });
        (plan, findings)
    };
    let split = attempt((!settings.get(&settings::SKEW_REBALANCE)).then_some(SkewOutcome::Off));
    if is_satisfied(&split.0) {
        split
    } else {
        attempt(Some(SkewOutcome::NeedsShuffle))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_gathered_up_to_the_target_and_crumbs_join_a_neighbour() {
        assert_eq!(
            pieces(&[40, 50, 60, 70, 100].map(Bytes), Bytes(100)),
            [0..2, 2..3, 3..4, 4..5]
        );
        assert_eq!(
            pieces(&[10, 300, 5, 90].map(Bytes), Bytes(100)),
            [0..2, 2..4]
        );
        assert_eq!(pieces(&[0, 900, 0].map(Bytes), Bytes(100)).len(), 1);
    }
}
