//! Removes from the logical plan what the row counts of finished stages show to be needless.
//!
//! - An inner join with an empty stage is empty, so its other side need not run at all. Spark's
//!   `AQEPropagateEmptyRelation`.
//! - A limit that its input cannot reach does nothing. Spark's `EliminateLimits`.
//! - A single row needs no sort. Spark's `OptimizeOneRowPlan`.
//!
//! The rewrites are the optimizer's own. This pass only runs them again with measured row counts.

use std::rc::Rc;

use crate::plan::optimizer::{
    EmptyInputEffect, RewriteReason, for_one_row, without_empty_inputs, without_needless_limit,
};
use crate::plan::{Node, Plan};
use crate::protocol::StageId;
use crate::spark::planner::StartedStages;

/// Why a part of the plan was removed.
#[derive(Clone, Debug)]
pub enum Elimination {
    /// The stage produced no rows, with this effect on an operator above it.
    EmptyStage {
        stage: StageId,
        effect: EmptyInputEffect,
    },
    /// The stage broadcasts the subquery of a `NOT IN` and holds a NULL, so no row can pass.
    NullInNotIn { stage: StageId },
    /// A limit's input has no more rows than the limit.
    Limit(Box<RewriteReason>),
    /// An input has at most one row, which is sorted and distinct already.
    OneRow,
}

/// The plan without its needless parts, and the reason for each removal.
pub fn eliminate(plan: &Rc<Plan>, started: &StartedStages<'_>) -> (Rc<Plan>, Vec<Elimination>) {
    let mut pass = EliminationPass {
        started,
        eliminations: Vec::new(),
    };
    let reduced = pass.visit(plan);
    (reduced.plan, pass.eliminations)
}

struct EliminationPass<'a> {
    started: &'a StartedStages<'a>,
    eliminations: Vec<Elimination>,
}

/// What is left of a subtree.
struct ReducedPlan {
    plan: Rc<Plan>,
    /// If the subtree turned out to be empty as a whole: the stage that showed it.
    emptied_by: Option<StageId>,
}

impl ReducedPlan {
    fn to(plan: Rc<Plan>) -> ReducedPlan {
        ReducedPlan {
            plan,
            emptied_by: None,
        }
    }

    /// An empty relation with the id and the columns of `plan`.
    fn to_nothing(plan: &Plan, stage: StageId) -> ReducedPlan {
        let empty = Plan {
            node: Node::Empty,
            inputs: Vec::new(),
            source_name: Some(plan.describe_sources().into()),
            ..plan.clone()
        };
        ReducedPlan {
            plan: Rc::new(empty),
            emptied_by: Some(stage),
        }
    }
}

impl EliminationPass<'_> {
    /// Works from the leaves up, so that emptiness spreads as far as it can in one pass.
    fn visit(&mut self, plan: &Rc<Plan>) -> ReducedPlan {
        if self.started.contains(plan) {
            return self.visit_started(plan);
        }
        if let Some(stage) = self.not_in_with_null(plan) {
            self.eliminations.push(Elimination::NullInNotIn { stage });
            return ReducedPlan::to_nothing(plan, stage);
        }

        let mut inputs = Vec::new();
        let mut first_empty_stage = None;
        for input in &plan.inputs {
            let reduced = self.visit(input);
            first_empty_stage = first_empty_stage.or(reduced.emptied_by);
            inputs.push(reduced.plan);
        }
        let rebuilt = plan.with_inputs(inputs);

        if let Some(stage) = first_empty_stage
            && let Some((rest, effect)) = without_empty_inputs(&rebuilt)
        {
            // That a filter or a projection of nothing is nothing goes without saying.
            if effect != EmptyInputEffect::PassedOn {
                self.eliminations
                    .push(Elimination::EmptyStage { stage, effect });
            }
            return match rest {
                Some(rest) => ReducedPlan::to(rest),
                None => ReducedPlan::to_nothing(plan, stage),
            };
        }
        ReducedPlan::to(self.simplify_for_few_rows(rebuilt))
    }

    /// Nothing inside a started stage can change, but the stage as a whole may prove empty.
    fn visit_started(&mut self, plan: &Rc<Plan>) -> ReducedPlan {
        match self.started.finished_stage(plan) {
            Some(stage) if stage.stats.rows == 0 => {
                // The final half of the aggregate, which has not run, goes with the stage.
                if matches!(plan.node, Node::Aggregate(_)) {
                    self.eliminations.push(Elimination::EmptyStage {
                        stage: stage.id,
                        effect: EmptyInputEffect::AggregateEmpty,
                    });
                }
                ReducedPlan::to_nothing(plan, stage.id)
            }
            _ => ReducedPlan::to(plan.clone()),
        }
    }

    /// If `plan` is a `NOT IN` whose subquery has been broadcast and holds a NULL: that stage.
    /// `x NOT IN (1, NULL)` is never true, since `x` might be the unknown value.
    fn not_in_with_null(&self, plan: &Plan) -> Option<StageId> {
        let Node::Join(join) = &plan.node else {
            return None;
        };
        let subquery = &plan.inputs[1];
        join.null_aware_keys(&plan.inputs[0].output, &subquery.output)?;
        let stage = self.started.finished_stage(subquery)?;
        let has_null = stage.is_broadcast() && stage.broadcast_relation().has_null_key();
        has_null.then_some(stage.id)
    }

    /// Removes the top of `plan` if its input has too few rows for it to matter.
    fn simplify_for_few_rows(&mut self, plan: Rc<Plan>) -> Rc<Plan> {
        let measured_rows = |plan: &Plan| Some(self.started.finished_stage(plan)?.stats.rows);
        // Without a measurement below, nothing is known that the optimizer did not know.
        if !plan.nodes().any(|node| measured_rows(node).is_some()) {
            return plan;
        }
        if let Some((rest, reason)) = without_needless_limit(&plan, &measured_rows) {
            self.eliminations.push(Elimination::Limit(Box::new(reason)));
            return rest;
        }
        if let Some(rest) = for_one_row(&plan, &measured_rows) {
            self.eliminations.push(Elimination::OneRow);
            return rest;
        }
        plan
    }
}
