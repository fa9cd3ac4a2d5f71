//! The parts of a query that can no longer change, because their stages have started.
//!
//! Spark replaces each of them in the logical plan with a `LogicalQueryStage` before it plans
//! again. Weir leaves the logical plan alone, and has the planner look each node up here.

use std::rc::Rc;

use crate::base::small_map::SmallMap;
use crate::plan::{Node, Plan};
use crate::protocol::NodeId;
use crate::spark::physical::PhysicalPlan;
use crate::spark::shuffle::StageStatistics;
use crate::spark::stage::Stage;

/// The started parts of a physical plan, by the logical node that each computes. The default has
/// none, which suits a query's first plan.
#[derive(Default)]
pub struct StartedStages<'a> {
    stages: &'a [Stage],
    subplans: SmallMap<NodeId, Rc<PhysicalPlan>>,
}

impl<'a> StartedStages<'a> {
    /// Finds the stages that `plan` reads. `stages` has every stage of the run, by id.
    pub fn in_plan(plan: &Rc<PhysicalPlan>, stages: &'a [Stage]) -> StartedStages<'a> {
        let mut subplans = SmallMap::default();
        for stage in plan.nodes().filter(|node| node.stage_id().is_some()) {
            // One logical node can span a stage's boundary. The stage of a partial aggregate is of
            // no use without the final aggregate above it, so the topmost operator is kept.
            let logical_node = stage.children()[0].logical_node();
            let topmost = plan.nodes().find(|node| node.origin == Some(logical_node));
            let subplan = PhysicalPlan {
                also_computes: None,
                ..PhysicalPlan::clone(topmost.unwrap_or(stage))
            };
            subplans.insert(logical_node, Rc::new(subplan));
        }
        StartedStages { stages, subplans }
    }

    /// The physical plan that has to be used for `logical`, if its stage has started.
    pub fn subplan(&self, logical: &Plan) -> Option<&Rc<PhysicalPlan>> {
        self.subplans.get(&logical.id)
    }

    pub fn contains(&self, logical: &Plan) -> bool {
        self.subplan(logical).is_some()
    }

    /// The finished stage whose row count and size stand for those of `logical`.
    pub fn finished_stage(&self, logical: &Plan) -> Option<&'a Stage> {
        // A global aggregate shuffles a row for each task, but emits exactly one.
        if matches!(&logical.node, Node::Aggregate(aggregate) if aggregate.keys.is_empty()) {
            return None;
        }
        let id = self
            .subplan(logical)?
            .nodes()
            .find_map(|node| node.stage_id())?;
        let stage = &self.stages[id.index()];
        stage.is_done().then_some(stage)
    }

    /// The statistics of `logical`, if it is a finished shuffle with no operator above it.
    pub fn shuffle_statistics(&self, logical: &Plan) -> Option<&'a StageStatistics> {
        let (id, _) = self.subplan(logical)?.as_shuffle_stage()?;
        self.stages[id.index()].measured()
    }
}
