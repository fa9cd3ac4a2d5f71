//! What the labs keep track of while Flink's planner walks a plan.

use super::lab_plan::LabPlan;
use super::placements::OperatorPlacements;
use crate::base::settings::{self, Partitioner};
use crate::flink::planner::{Stream, StreamPlanner};
use crate::labs::LabOperator;
use crate::plan::Script;
use crate::plan::dataflow::{self, DataflowOperatorId, Outlet};
use crate::protocol::VertexId;

pub(super) type LabPlanner<'a> = StreamPlanner<'a, LabPlanning>;

pub(super) struct LabPlanning {
    pub lab_plan: LabPlan,
    pub placements: OperatorPlacements,
    /// Whether the job's partitioner may send the rows of one key to several subtasks.
    pub spreads_keys: bool,
    /// Each output of a dataflow operator that is read, once for each of its readers.
    pub reads: Vec<Outlet>,
    /// By [`DataflowOperatorId`], the outputs of each dataflow operator that has been translated.
    pub outputs: Vec<Option<Vec<Stream>>>,
    pub unclosed_loops: Vec<UnclosedLoop>,
}

/// A loop whose feedback edge is still to be added.
pub(super) struct UnclosedLoop {
    pub id: DataflowOperatorId,
    pub head: VertexId,
}

impl LabPlanning {
    pub fn new(script: &Script) -> LabPlanning {
        let partitioner = script.settings.get(&settings::PARTITIONER);
        LabPlanning {
            lab_plan: LabPlan::default(),
            placements: OperatorPlacements::new(&script.settings),
            spreads_keys: partitioner.is_some_and(Partitioner::spreads),
            reads: dataflow::reads(&script.dataflow_operators, &script.optimized),
            outputs: vec![None; script.dataflow_operators.len()],
            unclosed_loops: Vec::new(),
        }
    }

    /// Notes that the labs drive or draw the operator at a vertex.
    pub fn register(&mut self, vertex: VertexId, operator: LabOperator) {
        self.lab_plan.operators.insert(vertex, operator);
    }
}
