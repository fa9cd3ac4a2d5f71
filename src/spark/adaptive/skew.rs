//! Splits a partition that is far larger than the others between several tasks. Spark's
//! `OptimizeSkewedJoin` and `OptimizeSkewInRebalancePartitions`.
//!
//! A stage takes as long as its slowest task, and all rows of a hot key land in one partition. That
//! partition can be cut into *pieces*, but only between the blocks of different mappers. In a join,
//! each piece has to meet all of the other side's partition, which is therefore read once for every
//! piece:
//!
//! ```text
//!            left reads                     right reads
//! task 0     partition 0                    partition 0
//! task 1     partition 1, mappers 0..2      partition 1
//! task 2     partition 1, mappers 2..4      partition 1
//! ```
//!
//! Two things can forbid a split. A right row that matches nothing in one piece may have a match in
//! another, so the left side cannot be split if unmatched right rows are kept, and the other way
//! round. And after a split, one key is in several tasks, which an operator above may not allow.

use std::ops::Range;
use std::rc::Rc;

use crate::base::settings::{self, Settings};
use crate::base::sorting::Sorting;
use crate::base::units::Bytes;
use crate::plan::{JoinKind, Side};
use crate::spark::physical::{
    JoinStrategy, PhysicalJoin, PhysicalOp, PhysicalPlan, ShuffleOrigin, ShufflePartitionSpec,
    SkewFinding, SkewOutcome,
};
use crate::spark::planner::requirements_are_met;
use crate::spark::stage::Stage;

/// Two neighbouring pieces are merged if together they are under this many times the target.
const MERGED_PIECE_FACTOR: f64 = 1.2;
/// They are also merged if either is under this many times the target.
const SMALL_PIECE_FACTOR: f64 = 0.2;

/// Splits the skewed partitions of every join whose shuffles have finished, and notes on each of
/// those joins what was found.
pub fn split_skewed_joins(
    plan: &Rc<PhysicalPlan>,
    stages: &[Stage],
    settings: &Settings,
) -> Rc<PhysicalPlan> {
    let mut rule = SkewRule {
        stages,
        settings,
        veto: (!settings.get(&settings::SKEW_JOIN)).then_some(SkewOutcome::Off),
    };
    let split = rule.split_joins(plan);
    if settings.get(&settings::SKEW_FORCED) || requirements_are_met(&split) {
        return split;
    }
    // The splits would cost another shuffle. A second pass makes none, and notes that reason.
    rule.veto = Some(SkewOutcome::NeedsShuffle);
    rule.split_joins(plan)
}

/// Cuts each partition that is over the advisory size down to that size, in the shuffles of
/// `REBALANCE` hints that the stage with this `body` reads.
pub fn split_skewed_rebalances(
    body: &Rc<PhysicalPlan>,
    stages: &[Stage],
    settings: &Settings,
) -> (Rc<PhysicalPlan>, Vec<SkewFinding>) {
    let mut rule = SkewRule {
        stages,
        settings,
        veto: (!settings.get(&settings::SKEW_REBALANCE)).then_some(SkewOutcome::Off),
    };
    let (split, findings) = rule.split_rebalances(body);
    if requirements_are_met(&split) {
        return (split, findings);
    }
    rule.veto = Some(SkewOutcome::NeedsShuffle);
    rule.split_rebalances(body)
}

/// One pass over a plan.
struct SkewRule<'a> {
    stages: &'a [Stage],
    settings: &'a Settings,
    /// A reason to split nothing. The pass then only reports what it finds.
    veto: Option<SkewOutcome>,
}

impl SkewRule<'_> {
    fn split_joins(&self, plan: &PhysicalPlan) -> Rc<PhysicalPlan> {
        plan.transform_up(&mut |node| self.split_join(&node).unwrap_or(node))
    }

    /// The join with its findings and its splits, or `None` if `node` is not a join to examine.
    fn split_join(&self, node: &PhysicalPlan) -> Option<Rc<PhysicalPlan>> {
        let join = node.as_join()?;
        let sides = match join.strategy() {
            JoinStrategy::SortMerge | JoinStrategy::ShuffledHash(_) => Side::BOTH.to_vec(),
            // With a local read, the probe side's rows are spread evenly anyway.
            JoinStrategy::BroadcastHash(_) if !self.settings.get(&settings::LOCAL_READS) => {
                vec![join.probe_side()]
            }
            _ => return None,
        };

        let mut shuffles = Vec::new();
        let mut examined = Vec::new();
        for side in sides {
            let (shuffle, stage) = self.finished_shuffle(node.side(side))?;
            let veto = if can_split(join.kind, side) {
                self.veto
            } else {
                Some(SkewOutcome::ForbiddenByJoinType)
            };
            shuffles.push(shuffle);
            examined.push(examine(stage, self.join_limits(stage), veto));
        }

        let skew_findings = examined.iter().map(|side| side.finding.clone()).collect();
        let join = PhysicalJoin {
            skew_findings,
            ..join.clone()
        };
        let is_skewed = join.is_skewed();
        let node = node.with_op(PhysicalOp::Join(join));
        if !is_skewed {
            return Some(node);
        }

        let reads = match examined.as_slice() {
            [left, right] => pair_up(&left.pieces, &right.pieces),
            _ => vec![examined[0].pieces.concat()],
        };
        let mut swaps = Vec::new();
        for (shuffle, reads) in shuffles.into_iter().zip(reads) {
            swaps.push((shuffle, shuffle.wrap(PhysicalOp::ShuffleRead(reads), None)));
        }
        Some(node.replacing(&swaps))
    }

    /// The node and the stage of a finished shuffle that feeds a join directly, or through a sort.
    fn finished_shuffle<'p>(
        &self,
        input: &'p Rc<PhysicalPlan>,
    ) -> Option<(&'p Rc<PhysicalPlan>, &Stage)> {
        let shuffle = if input.is_sort() {
            input.input()
        } else {
            input
        };
        let (id, partitioning) = shuffle.as_shuffle_stage()?;
        let stage = &self.stages[id.index()];
        let qualifies = partitioning.origin == ShuffleOrigin::Requirement
            && stage.is_done()
            && stage.stats.partition_bytes.len() > 1;
        qualifies.then_some((shuffle, stage))
    }

    /// In a join, a partition is skewed if it is both several times the median and large in itself.
    /// It is cut to the size of an ordinary partition, but no smaller than the advisory size.
    fn join_limits(&self, stage: &Stage) -> SkewLimits {
        let sizes = &stage.stats.partition_bytes;
        let factor = self.settings.get(&settings::SKEW_FACTOR);
        let relative = Bytes((median(sizes).0 as f64 * factor) as u64);
        let absolute = self
            .settings
            .get(&settings::SKEW_THRESHOLD)
            .0
            .unwrap_or_default();
        let threshold = relative.max(absolute);

        let ordinary = sizes.iter().filter(|size| **size <= threshold);
        let ordinary_total: u64 = ordinary.clone().map(|size| size.0).sum();
        let ordinary_mean = Bytes(ordinary_total / ordinary.count().max(1) as u64);
        SkewLimits {
            threshold,
            target: ordinary_mean.max(self.advisory_size()),
        }
    }

    fn split_rebalances(&self, body: &PhysicalPlan) -> (Rc<PhysicalPlan>, Vec<SkewFinding>) {
        let limits = SkewLimits {
            threshold: self.advisory_size(),
            target: self.advisory_size(),
        };
        let mut findings = Vec::new();
        let plan = body.transform_up(&mut |node| {
            let Some((id, partitioning)) = node.as_shuffle_stage() else {
                return node;
            };
            let stage = &self.stages[id.index()];
            if partitioning.origin != ShuffleOrigin::Rebalance
                || stage.stats.partition_bytes.is_empty()
            {
                return node;
            }
            let examined = examine(stage, limits, self.veto);
            let is_split = examined.finding.is_split();
            findings.push(examined.finding);
            if is_split {
                node.wrap(PhysicalOp::ShuffleRead(examined.pieces.concat()), None)
            } else {
                node
            }
        });
        (plan, findings)
    }

    fn advisory_size(&self) -> Bytes {
        self.settings
            .get(&settings::ADVISORY_SIZE)
            .0
            .unwrap_or_default()
    }
}

/// Splitting `side` repeats the other side's rows in several tasks. That is wrong if the join emits
/// those rows for having no match, or, in a semi join, once for having any.
fn can_split(kind: JoinKind, side: Side) -> bool {
    let only_tests_other_side = side == Side::Right && kind.is_semi_or_anti();
    !kind.keeps_unmatched(side.other()) && !only_tests_other_side
}

/// The reads of the left side and of the right, such that within each partition every left piece
/// meets every right piece in some task.
fn pair_up(
    left: &[Vec<ShufflePartitionSpec>],
    right: &[Vec<ShufflePartitionSpec>],
) -> Vec<Vec<ShufflePartitionSpec>> {
    let mut left_reads = Vec::new();
    let mut right_reads = Vec::new();
    for (left_pieces, right_pieces) in left.iter().zip(right) {
        for left_piece in left_pieces {
            for right_piece in right_pieces {
                left_reads.push(left_piece.clone());
                right_reads.push(right_piece.clone());
            }
        }
    }
    vec![left_reads, right_reads]
}

/// A partition over `threshold` is skewed, and is cut into pieces of about `target`.
#[derive(Clone, Copy)]
struct SkewLimits {
    threshold: Bytes,
    target: Bytes,
}

/// One shuffle, after it has been searched for skew.
struct ExaminedShuffle {
    finding: SkewFinding,
    /// For each partition, the reads that cover it: just one, unless it is split.
    pieces: Vec<Vec<ShufflePartitionSpec>>,
}

/// Looks for skewed partitions in the shuffle of `stage`, and splits them unless there is a `veto`.
fn examine(stage: &Stage, limits: SkewLimits, veto: Option<SkewOutcome>) -> ExaminedShuffle {
    let SkewLimits { threshold, target } = limits;
    let sizes = &stage.stats.partition_bytes;
    let mut cuts = Vec::new();
    for (reducer, &size) in (0..).zip(sizes) {
        if size > threshold {
            let mapper_ranges = cut_into_pieces(&stage.reported_blocks(reducer), target);
            if mapper_ranges.len() > 1 {
                cuts.push((reducer, mapper_ranges));
            }
        }
    }

    let largest = sizes.iter().copied().max().unwrap_or_default();
    let outcome = match veto {
        _ if largest <= threshold => SkewOutcome::NotSkewed,
        // A partition that cannot be cut is not the one that would have cost a shuffle.
        None | Some(SkewOutcome::NeedsShuffle) if cuts.is_empty() => {
            SkewOutcome::OnePiece { target }
        }
        Some(veto) => veto,
        None => SkewOutcome::Split {
            partitions: cuts.len() as u32,
            pieces: cuts.iter().map(|(_, ranges)| ranges.len() as u32).sum(),
            target,
        },
    };
    let finding = SkewFinding {
        stage: stage.id,
        largest,
        median: median(sizes),
        threshold,
        outcome,
    };

    let mut pieces: Vec<Vec<ShufflePartitionSpec>> = (0..sizes.len() as u32)
        .map(|reducer| vec![ShufflePartitionSpec::whole_partition(reducer)])
        .collect();
    if finding.is_split() {
        for (reducer, mapper_ranges) in cuts {
            let reads = mapper_ranges
                .into_iter()
                .map(|mappers| ShufflePartitionSpec::Skew { reducer, mappers });
            pieces[reducer as usize] = reads.collect();
        }
    }
    ExaminedShuffle { finding, pieces }
}

/// The median of `sizes`. As in Spark, it is never less than one byte.
fn median(sizes: &[Bytes]) -> Bytes {
    let mut sorted: Vec<u64> = sizes.iter().map(|size| size.0).collect();
    sorted.order();
    let lower = sorted[(sorted.len() - 1) / 2];
    let upper = sorted[sorted.len() / 2];
    Bytes(u64::midpoint(lower, upper).max(1))
}

/// The blocks of one partition that come from neighbouring mappers.
struct SkewPiece {
    mappers: Range<u32>,
    size: Bytes,
}

/// Cuts one partition, which has these `blocks` from its mappers, into pieces of about `target`.
fn cut_into_pieces(blocks: &[Bytes], target: Bytes) -> Vec<Range<u32>> {
    // First, each piece takes blocks for as long as they fit.
    let mut filled: Vec<SkewPiece> = Vec::new();
    for (mapper, &block) in (0..).zip(blocks) {
        match filled.last_mut() {
            Some(piece) if piece.size + block <= target => {
                piece.mappers.end = mapper + 1;
                piece.size += block;
            }
            _ => filled.push(SkewPiece {
                mappers: mapper..mapper + 1,
                size: block,
            }),
        }
    }

    // That can leave crumbs, which are not worth a task and another read of the other side.
    let times_target = |size: Bytes| size.0 as f64 / target.0 as f64;
    let should_merge = |a: Bytes, b: Bytes| {
        times_target(a + b) < MERGED_PIECE_FACTOR || times_target(a.min(b)) < SMALL_PIECE_FACTOR
    };
    let mut merged: Vec<SkewPiece> = Vec::new();
    for piece in filled {
        match merged.last_mut() {
            Some(previous) if should_merge(previous.size, piece.size) => {
                previous.mappers.end = piece.mappers.end;
                previous.size += piece.size;
            }
            _ => merged.push(piece),
        }
    }
    merged.into_iter().map(|piece| piece.mappers).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TARGET: Bytes = Bytes(100);

    #[test]
    fn blocks_are_gathered_up_to_the_target() {
        let blocks = [40, 50, 60, 70, 100].map(Bytes);
        assert_eq!(cut_into_pieces(&blocks, TARGET), [0..2, 2..3, 3..4, 4..5]);
    }

    #[test]
    fn a_crumb_joins_its_neighbour() {
        let blocks = [10, 300, 5, 90].map(Bytes);
        assert_eq!(cut_into_pieces(&blocks, TARGET), [0..2, 2..4]);
    }

    #[test]
    fn the_block_of_one_mapper_cannot_be_cut() {
        let blocks = [0, 900, 0].map(Bytes);
        assert_eq!(cut_into_pieces(&blocks, TARGET).len(), 1);
    }
}
