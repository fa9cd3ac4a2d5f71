//! The labs' answers to Flink's planner.

use std::rc::Rc;

use super::lab_planner::{LabPlanner, LabPlanning};
use super::{dataflow, spreading};
use crate::base::error::Result;
use crate::expr::Attribute;
use crate::flink::operators::Accumulators;
use crate::flink::planner::{GraphBuilder, OperatorInput, PlannerExtension, Stream};
use crate::flink::time::WindowAssigner;
use crate::labs::LabOperator;
use crate::labs::load::LoadEvent;
use crate::plan::dataflow::Outlet;
use crate::plan::program::Program;
use crate::protocol::VertexId;

impl PlannerExtension for LabPlanning {
    fn translate_outlet(
        planner: &mut LabPlanner<'_>,
        outlet: Outlet,
        layout: &[Attribute],
    ) -> Result<Stream> {
        dataflow::read_outlet(planner, outlet, layout)
    }

    fn split_aggregate(
        &mut self,
        builder: &mut GraphBuilder,
        input: &mut OperatorInput,
        accumulators: &mut Accumulators,
        windows: Option<WindowAssigner>,
    ) {
        if self.spreads_keys
            && let Some(bundle) = spreading::first_phase(input, accumulators, windows)
        {
            spreading::add_first_phase(builder, input, bundle);
            accumulators.takes_partials = true;
            self.lab_plan.advice.push(LoadEvent::Spread);
        }
    }

    fn is_placed(&self, operator: &str) -> bool {
        self.placements.is_placed(operator)
    }

    fn dissolve(&mut self, operator: &Rc<str>, input: &Stream, builder: &GraphBuilder) -> bool {
        builder.has_job_parallelism(input) && self.placements.dissolve_if_merge(operator)
    }

    fn on_user_aggregate(&mut self, vertex: VertexId, program: &Rc<Program>) {
        self.register(vertex, LabOperator::Program(program.clone()));
    }
}
