//! Plans the rest of the query again, and adopts the new plan unless it needs more shuffles than
//! the old one.

use std::rc::Rc;

use super::{shrink, skew};
use crate::base::settings::{self, Settings};
use crate::plan::Plan;
use crate::spark::physical::{JoinStrategy, Physical, PhysicalOp};
use crate::spark::planner::{JoinChoice, Planner};
use crate::spark::{BatchEvent, Stage};

/// What became of one join that was looked at again.
#[derive(Clone, Debug)]
pub struct Replanning {
    pub before: JoinStrategy,
    pub choice: Rc<JoinChoice>,
    pub outcome: ReplanOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReplanOutcome {
    Changed,
    Kept,
    /// Another algorithm won, but in a plan with more shuffles still to run.
    Costlier {
        shuffles_before: usize,
        shuffles_after: usize,
    },
}

/// What is left to compute, and how.
#[derive(Clone)]
pub struct Plans {
    pub logical: Rc<Plan>,
    pub physical: Rc<Physical>,
}

/// The plans to go on with, and what was decided on the way.
pub fn replan(current: &Plans, stages: &[Stage], settings: &Settings) -> (Plans, Vec<BatchEvent>) {
    let (planner, mut shrunk) = (
        Planner::new(settings, stages, Some(&current.physical)),
        Vec::new(),
    );
    let (logical, _) = shrink::apply(&current.logical, &planner, &mut shrunk);
    let forced = settings.get(&settings::SKEW_FORCED);
    let physical = planner.with_exchanges(&skew::split_joins(
        &planner.plan(&logical),
        stages,
        settings,
        forced,
    ));

    let count = |plan: &Rc<Physical>, is: fn(&PhysicalOp) -> bool| {
        plan.nodes().filter(|node| is(&node.op)).count()
    };
    let [
        (shuffles_before, splits_before),
        (shuffles_after, splits_after),
    ] = [&current.physical, &physical].map(|plan| {
        let splits = count(
            plan,
            |op| matches!(op, PhysicalOp::Join(join) if join.is_skewed()),
        );
        (
            count(plan, |op| matches!(op, PhysicalOp::Exchange(_))),
            if forced { splits } else { 0 },
        )
    });
    let adopt = splits_after
        .cmp(&splits_before)
        .then(shuffles_before.cmp(&shuffles_after))
        .is_ge();

    let choices = |plan: &Rc<Physical>| -> Vec<Rc<JoinChoice>> {
        plan.nodes()
            .filter_map(|node| Some(node.as_join()?.choice.clone()))
            .collect()
    };
    let earlier = choices(&current.physical);
    let compare = |choice: Rc<JoinChoice>| {
        let before = earlier.iter().find(|before| before.join == choice.join)?;
        let newly_measured = (0..2)
            .any(|side| choice.sides[side].size.measured && !before.sides[side].size.measured);
        let outcome = match choice.strategy == before.strategy {
            true if newly_measured && choice.strategy.broadcast_side().is_none() => {
                ReplanOutcome::Kept
            }
            true => return None,
            false if adopt => ReplanOutcome::Changed,
            false => ReplanOutcome::Costlier {
                shuffles_before,
                shuffles_after,
            },
        };
        Some(BatchEvent::JoinReplanned(Replanning {
            before: before.strategy,
            choice,
            outcome,
        }))
    };
    let events = shrunk
        .into_iter()
        .filter(|_| adopt)
        .chain(choices(&physical).into_iter().filter_map(compare))
        .collect();
    (
        if adopt {
            Plans { logical, physical }
        } else {
            current.clone()
        },
        events,
    )
}
