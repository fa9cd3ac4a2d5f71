//! Plans the rest of the query again, with the sizes that finished stages have measured. Spark's
//! `AdaptiveSparkPlanExec.reOptimize`.
//!
//! The new plan is not always better. A sort-merge join leaves its rows partitioned by key, and a
//! `GROUP BY` of that key above it then needs no shuffle. If the join becomes a broadcast join, the
//! aggregate may need a shuffle of its own. So the two plans are compared, by [`PlanCost`], and the
//! new one is adopted or rejected as a whole.

use std::cmp::Reverse;
use std::rc::Rc;

use super::eliminate::{Elimination, eliminate};
use super::skew::split_skewed_joins;
use crate::base::settings::{self, Settings};
use crate::plan::{Plan, Side};
use crate::spark::physical::{JoinChoice, JoinStrategy, PhysicalPlan};
use crate::spark::planner::{Planner, StartedStages, ensure_requirements};
use crate::spark::stage::Stage;

/// The result of one round of re-planning.
pub struct Replanned {
    /// The plan to go on with, or `None` if the new plan was rejected.
    pub adopted: Option<AdoptedPlan>,
    /// What became of each join about which something new is known.
    pub joins: Vec<Replanning>,
}

/// A new plan for the rest of the query.
pub struct AdoptedPlan {
    pub logical: Rc<Plan>,
    pub physical: Rc<PhysicalPlan>,
    /// The parts of the old logical plan that the new one does without.
    pub eliminations: Vec<Elimination>,
}

/// What became of one join whose algorithm was chosen again.
#[derive(Clone, Debug)]
pub struct Replanning {
    pub before: JoinStrategy,
    /// The choice in the new plan, whether or not that plan was adopted.
    pub choice: Rc<JoinChoice>,
    pub outcome: ReplanOutcome,
}

/// Whether a join got another algorithm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReplanOutcome {
    Changed,
    /// The same algorithm won again. The [`JoinChoice`] says why.
    Kept,
    /// Another algorithm won, but the new plan was rejected for its [`PlanCost`].
    Costlier {
        shuffles_before: usize,
        shuffles_after: usize,
    },
}

/// Plans `logical` again around the stages that its `current` physical plan has started.
pub fn replan(
    logical: &Rc<Plan>,
    current: &Rc<PhysicalPlan>,
    stages: &[Stage],
    settings: &Settings,
) -> Replanned {
    let started = StartedStages::in_plan(current, stages);
    let (logical, eliminations) = eliminate(logical, &started);
    let physical = Planner::new(settings, &started).plan(&logical);
    let physical = split_skewed_joins(&physical, stages, settings);
    // A split that was forced can leave an operator above the join in need of a shuffle.
    let physical = ensure_requirements(&physical, settings);

    let cost_before = PlanCost::of(current, settings);
    let cost_after = PlanCost::of(&physical, settings);
    let is_adopted = cost_after <= cost_before;

    let outcome_of_change = if is_adopted {
        ReplanOutcome::Changed
    } else {
        ReplanOutcome::Costlier {
            shuffles_before: cost_before.shuffles,
            shuffles_after: cost_after.shuffles,
        }
    };
    let joins = compare_joins(current, &physical, outcome_of_change);
    let adopted = is_adopted.then_some(AdoptedPlan {
        logical,
        physical,
        eliminations,
    });
    Replanned { adopted, joins }
}

/// How bad a plan is, as Spark's `SimpleCostEvaluator` sees it. Sizes play no part. The fields are
/// compared in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PlanCost {
    /// If the user forces skew splits, a plan with more of them wins whatever its shuffles.
    forced_splits: Reverse<usize>,
    /// The shuffles that have not started yet.
    shuffles: usize,
}

impl PlanCost {
    fn of(plan: &Rc<PhysicalPlan>, settings: &Settings) -> PlanCost {
        let forced_splits = if settings.get(&settings::SKEW_FORCED) {
            plan.joins().filter(|join| join.is_skewed()).count()
        } else {
            0
        };
        PlanCost {
            forced_splits: Reverse(forced_splits),
            shuffles: plan
                .nodes()
                .filter(|node| node.is_shuffle_exchange())
                .count(),
        }
    }
}

/// Reports each join that has another algorithm in the `new` plan, and each that kept its algorithm
/// although a new measurement could have changed it.
fn compare_joins(
    old: &Rc<PhysicalPlan>,
    new: &Rc<PhysicalPlan>,
    outcome_of_change: ReplanOutcome,
) -> Vec<Replanning> {
    let mut replannings = Vec::new();
    for choice in new.joins().map(|join| &join.choice) {
        let mut old_choices = old.joins().map(|join| &join.choice);
        let Some(before) = old_choices.find(|before| before.join == choice.join) else {
            continue;
        };
        let is_newly_measured =
            |side: Side| choice.sides[side].is_measured && !before.sides[side].is_measured;
        let is_broadcast = choice.strategy.broadcast_side().is_some();
        let outcome = if choice.strategy != before.strategy {
            outcome_of_change
        } else if !is_broadcast && Side::BOTH.into_iter().any(is_newly_measured) {
            ReplanOutcome::Kept
        } else {
            continue;
        };
        replannings.push(Replanning {
            before: before.strategy,
            choice: choice.clone(),
            outcome,
        });
    }
    replannings
}
