//! The few points at which the planner asks code from outside. None of them is needed to plan a
//! Flink SQL query under Flink's own settings, so a reader can pass over each call.

use std::rc::Rc;

use super::graph_builder::GraphBuilder;
use super::operator_input::OperatorInput;
use super::stream::Stream;
use super::stream_planner::StreamPlanner;
use crate::base::error::Result;
use crate::expr::Attribute;
use crate::flink::operators::Accumulators;
use crate::flink::time::WindowAssigner;
use crate::plan::dataflow::Outlet;
use crate::plan::program::Program;
use crate::protocol::VertexId;

pub trait PlannerExtension: Sized {
    /// Translates a leaf that reads a stream from outside SQL, and calls its columns `layout`. Such
    /// a stream may itself read a query, so the extension gets the whole planner.
    fn translate_outlet(
        planner: &mut StreamPlanner<'_, Self>,
        outlet: Outlet,
        layout: &[Attribute],
    ) -> Result<Stream>;

    /// May put a first phase before an aggregate. If it does, it changes `input` and `accumulators`
    /// to those of the second phase.
    fn split_aggregate(
        &mut self,
        builder: &mut GraphBuilder,
        input: &mut OperatorInput,
        accumulators: &mut Accumulators,
        windows: Option<WindowAssigner>,
    );

    /// Whether an operator is to have a parallelism or a slot of its own, and so needs its own
    /// vertex.
    fn is_placed(&self, operator: &str) -> bool;

    /// A stateless operator is about to get its own vertex. Returns true to have its senders run it
    /// after all.
    fn dissolve(&mut self, operator: &Rc<str>, input: &Stream, builder: &GraphBuilder) -> bool;

    /// The planner has added a vertex that runs the program of a user's aggregate.
    fn on_user_aggregate(&mut self, vertex: VertexId, program: &Rc<Program>);
}
