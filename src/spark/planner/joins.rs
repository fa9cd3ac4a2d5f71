//! Picks a join's algorithm, and keeps the numbers that decided it.
//!
//! A hint wins if it is legal. Then a side that is small enough is broadcast. Otherwise both are
//! shuffled, and sorted unless one side's partitions are known to fit in a hash table.

use std::mem::discriminant;
use std::rc::Rc;

use super::Planner;
use crate::base::settings;
use crate::base::units::Bytes;
use crate::plan::estimate::{Estimate, Estimator};
use crate::plan::{Join, JoinHint, JoinKind, Plan, Side};
use crate::protocol::NodeId;
use crate::spark::physical::{self, JoinStrategy, PhysicalOp};
use crate::spark::shuffle::{Occupancy, Stats};

#[derive(Clone, Debug, PartialEq)]
pub struct JoinChoice {
    pub join: NodeId,
    pub strategy: JoinStrategy,
    pub basis: Basis,
    pub sides: [SideFacts; 2],
    /// Every algorithm, in the order in which they are tried, and why it lost unless it won.
    pub considered: [(JoinStrategy, Option<Loss>); 5],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    NoEquality,
    /// A hint, or an algorithm that is tried earlier, settled the choice.
    Outranked,
    /// The sides' verdicts say why.
    NoSideToBroadcast,
    /// No side is known to be small enough, by estimate or by its measured partitions.
    NoSideToHash {
        prefers_sort_merge: bool,
        partition_threshold: Bytes,
    },
    NotInner,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub bytes: Bytes,
    /// Whether it is the size of a finished stage.
    pub measured: bool,
}

/// What settled the choice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// The sides' verdicts. The hint, if there was one, is not possible for this join.
    Sizes {
        ignored: Option<JoinHint>,
    },
    Hint(JoinHint),
    /// A NOT IN, which only a task that sees the whole right side can decide.
    NullAware,
    /// Sort-merge is not preferred, and the built side is at least this many times smaller than the
    /// other.
    MuchSmaller {
        factor: u32,
    },
    /// Every measured partition of the built side fits in a hash table.
    PartitionsFit {
        largest: Bytes,
        threshold: Bytes,
    },
}

/// What the planner knew about one side.
#[derive(Clone, Debug, PartialEq)]
pub struct SideFacts {
    pub name: String,
    /// What it was thought to be before it ran.
    pub estimate: Bytes,
    pub size: Size,
    /// How its rows are spread, if it is a finished shuffle.
    pub occupancy: Option<Occupancy>,
    pub verdict: BroadcastVerdict,
}

/// Whether a side may be broadcast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BroadcastVerdict {
    Fits {
        threshold: Bytes,
    },
    /// Its broadcast has begun, so there is no going back.
    AlreadyBroadcast,
    TooLarge {
        threshold: Bytes,
    },
    BroadcastsOff,
    /// Every task holds the whole broadcast side, so each would emit its unmatched rows.
    RowsMustBeKept,
    /// With so few partitions in use, most tasks of a shuffled join have nothing to do and end at
    /// once.
    Sparse {
        side: Side,
        occupancy: Occupancy,
        least_share: f64,
    },
}

/// One join, while its algorithm is being chosen.
struct Candidate<'a> {
    plan: &'a Plan,
    join: &'a Join,
    has_keys: bool,
    sides: [SideFacts; 2],
}

impl Candidate<'_> {
    fn facts(&self, side: Side) -> &SideFacts {
        &self.sides[side.index()]
    }

    fn hint(&self, side: Side) -> Option<JoinHint> {
        self.join.hints[side.index()]
    }

    /// Of the sides that qualify, the one with less `weight`; the right one on a tie.
    fn lighter(
        &self,
        qualifies: impl Fn(Side) -> bool,
        weight: impl Fn(Side) -> Bytes,
    ) -> Option<Side> {
        [Side::Right, Side::Left]
            .into_iter()
            .filter(|side| qualifies(*side))
            .min_by_key(|side| weight(*side))
    }

    fn smaller(&self, qualifies: impl Fn(Side) -> bool) -> Option<Side> {
        self.lighter(qualifies, |side| self.facts(side).size.bytes)
    }

    /// A task has the only copy of its partition, so it can tell which built rows were unmatched.
    fn may_hash(&self, side: Side) -> bool {
        self.has_keys && (side == Side::Right || !self.join.kind.decides_per_left_row())
    }

    /// The side that a nested loop builds when either would do: the one whose unmatched rows are
    /// not kept.
    fn natural_side(&self) -> Side {
        match self.join.kind {
            JoinKind::Inner | JoinKind::Cross | JoinKind::FullOuter => {
                self.smaller(|_| true).unwrap_or(Side::Right)
            }
            JoinKind::RightOuter => Side::Left,
            _ => Side::Right,
        }
    }

    fn broadcast(&self, qualifies: impl Fn(Side) -> bool) -> Option<JoinStrategy> {
        let side = [self.natural_side(), self.natural_side().other()]
            .into_iter()
            .find(|side| qualifies(*side))?;
        Some(if self.has_keys {
            JoinStrategy::BroadcastHash(side)
        } else {
            JoinStrategy::BroadcastNestedLoop(side)
        })
    }

    fn as_hinted(&self) -> Option<(JoinStrategy, Basis)> {
        let legal = |hint: JoinHint| match hint {
            _ if !self.join.hints.contains(&Some(hint)) => None,
            JoinHint::Broadcast => self.broadcast(|side| {
                self.hint(side) == Some(hint)
                    && self.facts(side).verdict != BroadcastVerdict::RowsMustBeKept
            }),
            JoinHint::Merge => self.has_keys.then_some(JoinStrategy::SortMerge),
            JoinHint::ShuffleHash => self
                .smaller(|side| self.hint(side) == Some(hint) && self.may_hash(side))
                .map(JoinStrategy::ShuffledHash),
            JoinHint::Cartesian => self.join.kind.is_inner().then_some(JoinStrategy::Cartesian),
        };
        let by_priority = [
            JoinHint::Broadcast,
            JoinHint::Merge,
            JoinHint::ShuffleHash,
            JoinHint::Cartesian,
        ];
        by_priority
            .into_iter()
            .find_map(|hint| Some((legal(hint)?, Basis::Hint(hint))))
    }
}

impl Planner<'_> {
    pub(super) fn join(&self, plan: &Plan, join: &Join) -> physical::PhysicalJoin {
        let (left, right) = (&plan.inputs[0].output, &plan.inputs[1].output);
        let null_aware = join.null_aware_keys(left, right);
        let (keys, rest) = null_aware
            .clone()
            .map_or_else(|| join.keys(left, right), |keys| (keys, None));
        let choice =
            Rc::new(self.choose_join(plan, join, !keys[0].is_empty(), null_aware.is_some()));
        // A hint can ask for a cartesian product although there are keys. It then tests the whole
        // condition.
        let is_cartesian = choice.strategy == JoinStrategy::Cartesian;
        let (keys, rest) = if is_cartesian {
            (Default::default(), join.condition.clone())
        } else {
            (keys, rest)
        };
        physical::PhysicalJoin {
            kind: join.kind,
            keys,
            rest,
            mark: join.mark.clone(),
            choice,
            skew: Vec::new(),
        }
    }

    fn choose_join(
        &self,
        plan: &Plan,
        join: &Join,
        has_keys: bool,
        is_null_aware: bool,
    ) -> JoinChoice {
        let measured = |plan: &Plan| {
            self.finished_stage(plan)
                .map(|it| Estimate::measured(it.stats.data_size, it.stats.rows))
        };
        let estimator = Estimator::new(self.settings).knowing(&measured);
        let sides = Side::BOTH.map(|side| {
            let input = &plan.inputs[side.index()];
            let size = Size {
                bytes: estimator.of(input).size(),
                measured: measured(input).is_some(),
            };
            let (estimate, occupancy) = (
                estimator.unmeasured(input).size(),
                self.shuffle_stats(input).map(Stats::occupancy),
            );
            let verdict = self.verdict(plan, join.kind, side, size, has_keys);
            SideFacts {
                name: input.describe_sources(),
                estimate,
                size,
                occupancy,
                verdict,
            }
        });
        let candidate = Candidate {
            plan,
            join,
            has_keys,
            sides,
        };
        let by_size = Basis::Sizes {
            ignored: join.hints.into_iter().flatten().next(),
        };
        let broadcast = || {
            let is = |wanted: fn(BroadcastVerdict) -> bool| {
                candidate.broadcast(|side| wanted(candidate.facts(side).verdict))
            };
            is(|verdict| verdict == BroadcastVerdict::AlreadyBroadcast)
                .or_else(|| is(|verdict| matches!(verdict, BroadcastVerdict::Fits { .. })))
        };
        let last_resort = match has_keys {
            true => JoinStrategy::SortMerge,
            false if join.kind.is_inner() => JoinStrategy::Cartesian,
            false => JoinStrategy::BroadcastNestedLoop(candidate.natural_side()),
        };
        let (strategy, basis) = (is_null_aware
            .then_some((JoinStrategy::BroadcastHash(Side::Right), Basis::NullAware)))
        .or_else(|| candidate.as_hinted())
        .or_else(|| Some((broadcast()?, by_size)))
        .or_else(|| self.hash_much_smaller_side(&candidate))
        .or_else(|| self.hash_small_partitions(&candidate))
        .unwrap_or((last_resort, by_size));
        let considered = self.considered(&candidate, strategy, basis);
        JoinChoice {
            join: plan.id,
            strategy,
            basis,
            sides: candidate.sides,
            considered,
        }
    }

    fn considered(
        &self,
        candidate: &Candidate<'_>,
        winner: JoinStrategy,
        basis: Basis,
    ) -> [(JoinStrategy, Option<Loss>); 5] {
        let side = candidate.natural_side();
        let all = [
            JoinStrategy::BroadcastHash(side),
            JoinStrategy::ShuffledHash(side),
            JoinStrategy::SortMerge,
            JoinStrategy::BroadcastNestedLoop(side),
            JoinStrategy::Cartesian,
        ];
        let is_forced = matches!(basis, Basis::Hint(_) | Basis::NullAware);
        all.map(|strategy| {
            let loss = match strategy {
                _ if discriminant(&strategy) == discriminant(&winner) => return (winner, None),
                JoinStrategy::BroadcastHash(_)
                | JoinStrategy::ShuffledHash(_)
                | JoinStrategy::SortMerge
                    if !candidate.has_keys =>
                {
                    Loss::NoEquality
                }
                JoinStrategy::Cartesian if !candidate.join.kind.is_inner() => Loss::NotInner,
                _ if is_forced => Loss::Outranked,
                JoinStrategy::BroadcastHash(_) => Loss::NoSideToBroadcast,
                JoinStrategy::BroadcastNestedLoop(_) if winner == JoinStrategy::Cartesian => {
                    Loss::NoSideToBroadcast
                }
                JoinStrategy::ShuffledHash(_) if winner == JoinStrategy::SortMerge => {
                    Loss::NoSideToHash {
                        prefers_sort_merge: self.settings.get(&settings::PREFER_SORT_MERGE),
                        partition_threshold: self
                            .settings
                            .get(&settings::HASH_JOIN_THRESHOLD)
                            .0
                            .unwrap_or_default(),
                    }
                }
                _ => Loss::Outranked,
            };
            (strategy, Some(loss))
        })
    }

    fn hash_much_smaller_side(&self, candidate: &Candidate<'_>) -> Option<(JoinStrategy, Basis)> {
        let threshold = self
            .settings
            .get(&settings::BROADCAST_THRESHOLD)
            .0
            .filter(|_| !self.settings.get(&settings::PREFER_SORT_MERGE))?;
        let (factor, size) = (
            self.settings.get(&settings::HASH_JOIN_FACTOR),
            |side: Side| u128::from(candidate.facts(side).size.bytes.0),
        );
        let fits = |side: Side| {
            size(side) < u128::from(threshold.0) * u128::from(self.shuffle_partitions())
        };
        let side = candidate.smaller(|side| {
            candidate.may_hash(side)
                && fits(side)
                && size(side) * u128::from(factor) <= size(side.other())
        })?;
        Some((
            JoinStrategy::ShuffledHash(side),
            Basis::MuchSmaller { factor },
        ))
    }

    /// Coalescing will merge partitions up to the advisory size, so that has to fit as well.
    fn hash_small_partitions(&self, candidate: &Candidate<'_>) -> Option<(JoinStrategy, Basis)> {
        let threshold = self
            .settings
            .get(&settings::HASH_JOIN_THRESHOLD)
            .0
            .filter(|most| Some(*most) >= self.settings.get(&settings::ADVISORY_SIZE).0)?;
        let sizes = |side: Side| {
            self.shuffle_stats(&candidate.plan.inputs[side.index()])
                .map_or(&[][..], |stats| &stats.partition_bytes)
        };
        let largest = |side: Side| sizes(side).iter().copied().max();
        let fits = |side: Side| {
            candidate.may_hash(side) && largest(side).is_some_and(|largest| largest <= threshold)
        };
        let side = candidate.lighter(fits, |side| sizes(side).iter().copied().sum())?;
        Some((
            JoinStrategy::ShuffledHash(side),
            Basis::PartitionsFit {
                largest: largest(side)?,
                threshold,
            },
        ))
    }

    fn verdict(
        &self,
        join: &Plan,
        kind: JoinKind,
        side: Side,
        size: Size,
        has_keys: bool,
    ) -> BroadcastVerdict {
        let input = |side: Side| &join.inputs[side.index()];
        if let Some(started) = self.started.get(&input(side).id)
            && matches!(&started.op, PhysicalOp::Stage { plan, .. } if matches!(plan.op, PhysicalOp::BroadcastExchange(_)))
        {
            return BroadcastVerdict::AlreadyBroadcast;
        }
        if (has_keys && kind.keeps_unmatched(side))
            || (kind.decides_per_left_row() && side == Side::Left)
        {
            return BroadcastVerdict::RowsMustBeKept;
        }
        let adaptive = self
            .settings
            .get(&settings::ADAPTIVE_BROADCAST_THRESHOLD)
            .filter(|_| size.measured);
        let Some(threshold) = adaptive
            .unwrap_or(self.settings.get(&settings::BROADCAST_THRESHOLD))
            .0
        else {
            return BroadcastVerdict::BroadcastsOff;
        };
        if size.bytes > threshold {
            return BroadcastVerdict::TooLarge { threshold };
        }

        let least_share = self.settings.get(&settings::NON_EMPTY_RATIO);
        let sparse = |side: Side| {
            let occupancy = self
                .shuffle_stats(input(side))
                .map(Stats::occupancy)
                .filter(|held| held.used > 0 && held.share() < least_share)?;
            Some(BroadcastVerdict::Sparse {
                side,
                occupancy,
                least_share,
            })
        };
        let other_side_counts =
            kind.keeps_unmatched(side.other()) && self.shuffle_stats(input(side)).is_some();
        let demoted = sparse(side).or_else(|| sparse(side.other()).filter(|_| other_side_counts));
        demoted
            .filter(|_| has_keys)
            .unwrap_or(BroadcastVerdict::Fits { threshold })
    }

    /// The figures of a node that is itself a finished shuffle.
    fn shuffle_stats(&self, plan: &Plan) -> Option<&Stats> {
        let (stage, _) = self.started.get(&plan.id)?.as_shuffle_stage()?;
        self.stages[stage.index()].measured()
    }
}
