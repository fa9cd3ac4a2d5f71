//! Picks a join's algorithm, and keeps the numbers that decided it. Spark's `JoinSelection`.
//!
//! The first of these that applies wins:
//!
//! 1. `NOT IN` always broadcasts its right side.
//! 2. A hint gets its way, if the join allows that.
//! 3. A side that is small enough is broadcast, which spares the other side its shuffle.
//! 4. A shuffled hash join spares both sides their sort, if one side is known to fit in hash
//!    tables.
//! 5. A sort-merge join works at any size. A join without keys has to test every pair of rows.
//!
//! AQE has no second way to choose: it runs this selection again with measured sizes. Two of
//! Spark's adaptive rules, `DemoteBroadcastHashJoin` and `ConvertSortMergeJoinToShuffledHashJoin`,
//! are therefore checks in this file that apply only to a finished shuffle.

use std::rc::Rc;

use super::ensure_requirements::shuffle_partitions;
use super::started_stages::StartedStages;
use crate::base::settings::{self, Settings};
use crate::base::units::Bytes;
use crate::plan::estimate::{Estimate, Estimator};
use crate::plan::{Join, JoinHint, JoinKind, Plan, Side};
use crate::spark::physical::{
    BroadcastVerdict, ChoiceBasis, ConsideredStrategy, JoinChoice, JoinStrategy, PartitionObstacle,
    PerSide, PhysicalJoin, SideFacts, StrategyRejection,
};
use crate::spark::shuffle::StageStatistics;

/// When the two sides have different hints, the earlier one in this list wins.
const HINTS_BY_PRIORITY: [JoinHint; 4] = [
    JoinHint::Broadcast,
    JoinHint::Merge,
    JoinHint::ShuffleHash,
    JoinHint::Cartesian,
];

/// Splits the condition of `join`, which is the node of `logical`, and picks its algorithm.
pub fn plan_join(
    logical: &Plan,
    join: &Join,
    started: &StartedStages<'_>,
    settings: &Settings,
) -> PhysicalJoin {
    let left = &logical.inputs[0].output;
    let right = &logical.inputs[1].output;
    let null_aware_keys = join.null_aware_keys(left, right);
    let is_null_aware = null_aware_keys.is_some();
    let (keys, mut residual) = match null_aware_keys {
        Some(keys) => (keys, None),
        None => join.keys(left, right),
    };
    let mut keys = PerSide::from(keys);

    let selection = JoinSelection {
        logical,
        join,
        has_keys: !keys.left.is_empty(),
        is_null_aware,
        started,
        settings,
    };
    let choice = selection.choose();

    // A hint can ask for a cartesian product although there are keys. The product then tests the
    // whole condition.
    if choice.strategy == JoinStrategy::Cartesian {
        keys = PerSide::default();
        residual = join.condition.clone();
    }
    PhysicalJoin {
        kind: join.kind,
        keys,
        residual,
        mark: join.mark.clone(),
        choice: Rc::new(choice),
        skew_findings: Vec::new(),
    }
}

/// One join, while its algorithm is being chosen.
struct JoinSelection<'a> {
    logical: &'a Plan,
    join: &'a Join,
    /// Whether the condition has an equality between the sides to hash or sort by.
    has_keys: bool,
    is_null_aware: bool,
    started: &'a StartedStages<'a>,
    settings: &'a Settings,
}

type Sides = PerSide<SideFacts>;

// The choice.
impl JoinSelection<'_> {
    fn choose(&self) -> JoinChoice {
        let sides = PerSide::from_fn(|side| self.side_facts(side));
        let (strategy, basis) = self.select(&sides);
        let considered = self.explain(&sides, strategy, basis);
        JoinChoice {
            join: self.logical.id,
            strategy,
            basis,
            sides,
            considered,
        }
    }

    /// Tries the algorithms in the order that the module's header lists.
    fn select(&self, sides: &Sides) -> (JoinStrategy, ChoiceBasis) {
        if self.is_null_aware {
            return (
                JoinStrategy::BroadcastHash(Side::Right),
                ChoiceBasis::NullAware,
            );
        }
        for hint in HINTS_BY_PRIORITY {
            if let Some(strategy) = self.follow_hint(hint, sides) {
                return (strategy, ChoiceBasis::Hint(hint));
            }
        }
        let ignored_hint = self.hint(Side::Left).or(self.hint(Side::Right));
        let by_sizes = ChoiceBasis::Sizes { ignored_hint };
        if let Some(strategy) = self.broadcast_small_side(sides) {
            return (strategy, by_sizes);
        }
        if let Some(selected) = self.hash_much_smaller_side(sides) {
            return selected;
        }
        if let Some(selected) = self.hash_small_partitions() {
            return selected;
        }
        let last_resort = if self.has_keys {
            JoinStrategy::SortMerge
        } else if self.join.kind.is_inner() {
            JoinStrategy::Cartesian
        } else {
            JoinStrategy::BroadcastNestedLoop(self.preferred_build_side(sides))
        };
        (last_resort, by_sizes)
    }

    /// The strategy that `hint` asks for, if a side has that hint and the join allows it.
    fn follow_hint(&self, hint: JoinHint, sides: &Sides) -> Option<JoinStrategy> {
        let is_hinted = |side| self.hint(side) == Some(hint);
        if !Side::BOTH.into_iter().any(is_hinted) {
            return None;
        }
        match hint {
            JoinHint::Broadcast => self.broadcast_where(sides, |side| {
                is_hinted(side) && sides[side].verdict != BroadcastVerdict::ForbiddenByJoinType
            }),
            JoinHint::Merge => self.has_keys.then_some(JoinStrategy::SortMerge),
            JoinHint::ShuffleHash => {
                let qualifies = |side| is_hinted(side) && self.can_build_hash_table(side);
                let side = smaller_side(qualifies, |side| sides[side].size)?;
                Some(JoinStrategy::ShuffledHash(side))
            }
            JoinHint::Cartesian => self.join.kind.is_inner().then_some(JoinStrategy::Cartesian),
        }
    }

    fn hint(&self, side: Side) -> Option<JoinHint> {
        self.join.hints[side.index()]
    }

    fn input(&self, side: Side) -> &Rc<Plan> {
        &self.logical.inputs[side.index()]
    }

    /// What the side's shuffle measured, if the side is a finished shuffle.
    fn shuffle_statistics(&self, side: Side) -> Option<&StageStatistics> {
        self.started.shuffle_statistics(self.input(side))
    }

    fn side_facts(&self, side: Side) -> SideFacts {
        let measured = |logical: &Plan| {
            let stats = &self.started.finished_stage(logical)?.stats;
            Some(Estimate::measured(stats.data_size, stats.rows))
        };
        // A measurement further down also improves the estimate of a side that has not run yet.
        let estimator = Estimator::new(self.settings).with_measurements(&measured);
        let input = self.input(side);
        let size = estimator.of(input).size();
        SideFacts {
            name: input.describe_sources(),
            estimate: estimator.unmeasured(input).size(),
            size,
            is_measured: self.is_measured(side),
            occupancy: self
                .shuffle_statistics(side)
                .map(StageStatistics::occupancy),
            verdict: self.broadcast_verdict(side, size),
        }
    }

    fn is_measured(&self, side: Side) -> bool {
        self.started.finished_stage(self.input(side)).is_some()
    }
}

// Broadcast joins.
impl JoinSelection<'_> {
    /// Whether `side`, which has this `size`, may be broadcast, and if not, why.
    fn broadcast_verdict(&self, side: Side, size: Bytes) -> BroadcastVerdict {
        let started = self.started.subplan(self.input(side));
        if started.is_some_and(|subplan| subplan.is_broadcast_stage()) {
            return BroadcastVerdict::AlreadyBroadcast;
        }
        if !self.join_type_allows_broadcast(side) {
            return BroadcastVerdict::ForbiddenByJoinType;
        }
        let Some(threshold) = self.broadcast_threshold(side) else {
            return BroadcastVerdict::BroadcastsOff;
        };
        if size > threshold {
            return BroadcastVerdict::TooLarge { threshold };
        }
        self.demote_if_sparse(side)
            .unwrap_or(BroadcastVerdict::Fits { threshold })
    }

    /// A task holds the whole broadcast side, but sees only a part of the other side. So it cannot
    /// tell that a broadcast row has no match, or whether another task has emitted that row.
    fn join_type_allows_broadcast(&self, side: Side) -> bool {
        let kind = self.join.kind;
        if side == Side::Left && kind.decides_per_left_row() {
            return false;
        }
        // Without keys there is no shuffled join to fall back on, so a nested loop may broadcast
        // even the outer side. It then runs in one task.
        !(self.has_keys && kind.keeps_unmatched(side))
    }

    /// The largest size that is broadcast, or `None` if broadcasts are off. A measured size can be
    /// trusted more than an estimate, so it may have a threshold of its own.
    fn broadcast_threshold(&self, side: Side) -> Option<Bytes> {
        match self.settings.get(&settings::ADAPTIVE_BROADCAST_THRESHOLD) {
            Some(adaptive) if self.is_measured(side) => adaptive.0,
            _ => self.settings.get(&settings::BROADCAST_THRESHOLD).0,
        }
    }

    /// Rules out the broadcast of a small, finished shuffle if most partitions are empty. Most
    /// tasks of a shuffled join then end at once, so there is little to gain. Spark's
    /// `DemoteBroadcastHashJoin`.
    fn demote_if_sparse(&self, side: Side) -> Option<BroadcastVerdict> {
        if !self.has_keys || self.shuffle_statistics(side).is_none() {
            return None;
        }
        let share_min = self.settings.get(&settings::NON_EMPTY_RATIO);
        let check = |sparse_side| {
            let occupancy = self.shuffle_statistics(sparse_side)?.occupancy();
            let is_sparse = occupancy.used > 0 && occupancy.share() < share_min;
            is_sparse.then_some(BroadcastVerdict::Sparse {
                sparse_side,
                occupancy,
                share_min,
            })
        };
        // A task of an outer join also ends at once if its partition of the outer side is empty.
        if self.join.kind.keeps_unmatched(side.other()) {
            check(side).or_else(|| check(side.other()))
        } else {
            check(side)
        }
    }

    /// Broadcasts a side whose verdict allows it. A broadcast that has started comes first.
    fn broadcast_small_side(&self, sides: &Sides) -> Option<JoinStrategy> {
        let has_started = |side| sides[side].verdict == BroadcastVerdict::AlreadyBroadcast;
        let fits = |side| matches!(sides[side].verdict, BroadcastVerdict::Fits { .. });
        self.broadcast_where(sides, has_started)
            .or_else(|| self.broadcast_where(sides, fits))
    }

    /// Broadcasts a side that `qualifies`: the preferred one, if both do.
    fn broadcast_where(
        &self,
        sides: &Sides,
        qualifies: impl Fn(Side) -> bool,
    ) -> Option<JoinStrategy> {
        let preferred = self.preferred_build_side(sides);
        let side = [preferred, preferred.other()]
            .into_iter()
            .find(|side| qualifies(*side))?;
        if self.has_keys {
            Some(JoinStrategy::BroadcastHash(side))
        } else {
            Some(JoinStrategy::BroadcastNestedLoop(side))
        }
    }

    /// The side to hold in memory when either would do: the one whose unmatched rows are not kept,
    /// or the smaller one if the join treats both alike.
    fn preferred_build_side(&self, sides: &Sides) -> Side {
        match self.join.kind {
            JoinKind::Inner | JoinKind::Cross | JoinKind::FullOuter
                if sides.left.size < sides.right.size =>
            {
                Side::Left
            }
            JoinKind::RightOuter => Side::Left,
            _ => Side::Right,
        }
    }
}

// Shuffled hash joins.
impl JoinSelection<'_> {
    /// Unlike a broadcast, this allows the outer side of an outer join. A task has the only copy of
    /// its partition, so it can tell which build rows have no match.
    fn can_build_hash_table(&self, side: Side) -> bool {
        self.has_keys && (side == Side::Right || !self.join.kind.decides_per_left_row())
    }

    /// Hashes a side that is far smaller than the other, if its average partition would be small
    /// enough to broadcast. An average can hide a huge partition, and this rule is off by default.
    fn hash_much_smaller_side(&self, sides: &Sides) -> Option<(JoinStrategy, ChoiceBasis)> {
        if self.settings.get(&settings::PREFER_SORT_MERGE) {
            return None;
        }
        let threshold = self.settings.get(&settings::BROADCAST_THRESHOLD).0?;
        let factor = self.settings.get(&settings::HASH_JOIN_FACTOR);
        // An estimate can be close to `u64::MAX`, so the products need more bits.
        let size_max = u128::from(threshold.0) * u128::from(shuffle_partitions(self.settings));
        let size = |side: Side| u128::from(sides[side].size.0);
        let qualifies = |side: Side| {
            let is_much_smaller = size(side) * u128::from(factor) <= size(side.other());
            self.can_build_hash_table(side) && size(side) < size_max && is_much_smaller
        };
        let side = smaller_side(qualifies, |side| sides[side].size)?;
        Some((
            JoinStrategy::ShuffledHash(side),
            ChoiceBasis::MuchSmaller { factor },
        ))
    }

    /// The advisory size, if it is over the `threshold` for a partition's hash table. Coalescing
    /// will merge partitions up to that size, so it has to fit as well.
    fn advisory_size_over(&self, threshold: Bytes) -> Option<Bytes> {
        let advisory_size = self.settings.get(&settings::ADVISORY_SIZE).0;
        advisory_size.filter(|&size| size > threshold)
    }

    /// Says why [`Self::hash_small_partitions`] found no side.
    fn partition_obstacle(&self) -> PartitionObstacle {
        let threshold = match self.settings.get(&settings::HASH_JOIN_THRESHOLD).0 {
            None | Some(Bytes(0)) => return PartitionObstacle::Off,
            Some(threshold) => threshold,
        };
        match self.advisory_size_over(threshold) {
            Some(advisory_size) => PartitionObstacle::BelowAdvisorySize {
                threshold,
                advisory_size,
            },
            None => PartitionObstacle::NoSideFits { threshold },
        }
    }

    /// Hashes a finished shuffle whose every partition is known to be small. The threshold is 0 by
    /// default, which turns this rule off. Spark's `ConvertSortMergeJoinToShuffledHashJoin`.
    fn hash_small_partitions(&self) -> Option<(JoinStrategy, ChoiceBasis)> {
        let threshold = self.settings.get(&settings::HASH_JOIN_THRESHOLD).0?;
        if self.advisory_size_over(threshold).is_some() {
            return None;
        }
        let partition_sizes = |side| {
            let statistics = self.shuffle_statistics(side);
            statistics
                .into_iter()
                .flat_map(|statistics| &statistics.partition_bytes)
                .copied()
        };
        let qualifies = |side| {
            let largest = partition_sizes(side).max();
            self.can_build_hash_table(side) && largest.is_some_and(|size| size <= threshold)
        };
        let side = smaller_side(qualifies, |side| partition_sizes(side).sum())?;
        let largest = partition_sizes(side).max()?;
        Some((
            JoinStrategy::ShuffledHash(side),
            ChoiceBasis::PartitionsFit { largest, threshold },
        ))
    }
}

// The explanation, which has no effect on the choice.
impl JoinSelection<'_> {
    /// Lists every algorithm, and says for each one but the `winner` why it lost.
    fn explain(
        &self,
        sides: &Sides,
        winner: JoinStrategy,
        basis: ChoiceBasis,
    ) -> Vec<ConsideredStrategy> {
        let side = self.preferred_build_side(sides);
        let in_order = [
            JoinStrategy::BroadcastHash(side),
            JoinStrategy::ShuffledHash(side),
            JoinStrategy::SortMerge,
            JoinStrategy::BroadcastNestedLoop(side),
            JoinStrategy::Cartesian,
        ];
        let consider = |strategy: JoinStrategy| {
            if strategy.is_same_algorithm(winner) {
                return ConsideredStrategy {
                    strategy: winner,
                    rejection: None,
                };
            }
            ConsideredStrategy {
                strategy,
                rejection: Some(self.rejection(strategy, winner, basis)),
            }
        };
        in_order.into_iter().map(consider).collect()
    }

    fn rejection(
        &self,
        loser: JoinStrategy,
        winner: JoinStrategy,
        basis: ChoiceBasis,
    ) -> StrategyRejection {
        if loser.uses_keys() && !self.has_keys {
            return StrategyRejection::NoEquality;
        }
        if loser == JoinStrategy::Cartesian && !self.join.kind.is_inner() {
            return StrategyRejection::NotInner;
        }
        if matches!(basis, ChoiceBasis::Hint(_) | ChoiceBasis::NullAware) {
            return StrategyRejection::Outranked;
        }
        match (loser, winner) {
            (JoinStrategy::BroadcastHash(_), _)
            | (JoinStrategy::BroadcastNestedLoop(_), JoinStrategy::Cartesian) => {
                StrategyRejection::NoSideToBroadcast
            }
            (JoinStrategy::ShuffledHash(_), JoinStrategy::SortMerge) => {
                StrategyRejection::NoSideToHash {
                    prefers_sort_merge: self.settings.get(&settings::PREFER_SORT_MERGE),
                    partitions: self.partition_obstacle(),
                }
            }
            _ => StrategyRejection::Outranked,
        }
    }
}

/// Of the sides that qualify, the one with the smaller `size`. The right side wins a tie.
fn smaller_side(qualifies: impl Fn(Side) -> bool, size: impl Fn(Side) -> Bytes) -> Option<Side> {
    [Side::Right, Side::Left]
        .into_iter()
        .filter(|side| qualifies(*side))
        .min_by_key(|side| size(*side))
}
