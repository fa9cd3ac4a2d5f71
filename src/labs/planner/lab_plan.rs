//! What the labs know about a job beyond Flink's own plan.

use std::collections::BTreeMap;

use crate::base::error::Span;
use crate::flink::graph::OperatorId;
use crate::flink::operators::ExtensionFilterId;
use crate::flink::time::WindowAssigner;
use crate::labs::LabOperator;
use crate::labs::load::LoadEvent;
use crate::protocol::VertexId;

/// The companion of a `JobPlan`. Like it, it never changes once the job has been planned.
#[derive(Default)]
pub struct LabPlan {
    /// The operators that the labs drive or draw.
    pub(super) operators: BTreeMap<VertexId, LabOperator>,
    pub(super) loops: Vec<Loop>,
    pub(super) drop_places: Vec<DropPlace>,
    /// The shedding weights that the settings state.
    pub(super) weights: BTreeMap<OperatorId, f64>,
    pub(super) advice: Vec<LoadEvent>,
}

/// A cycle in the job graph.
pub struct Loop {
    pub head: VertexId,
    /// Every vertex that a row can pass on its way round, the head included.
    pub members: Vec<VertexId>,
    pub span: Span,
}

/// A place at which an overloaded job may drop rows.
pub struct DropPlace {
    /// As in "at clicks", or "before totals".
    pub name: String,
    pub victims: Victims,
}

/// Which rows a place drops first.
#[derive(Clone, Copy)]
pub enum Victims {
    Any,
    /// Those with the least value in the column at this position.
    LeastValued(usize),
    /// All rows of some windows, so that the results of the other windows are right.
    Windows(WindowAssigner),
}

impl LabPlan {
    pub fn operator(&self, vertex: VertexId) -> Option<&LabOperator> {
        self.operators.get(&vertex)
    }

    /// The operators that the labs drive or draw, in the order of their vertices.
    pub fn operators(&self) -> impl Iterator<Item = (VertexId, &LabOperator)> {
        self.operators
            .iter()
            .map(|(vertex, operator)| (*vertex, operator))
    }

    pub fn has_micro_batches(&self) -> bool {
        self.operators
            .values()
            .any(|operator| matches!(operator, LabOperator::Receiver(_)))
    }

    pub fn writes_lake_table(&self) -> bool {
        self.operators
            .values()
            .any(|operator| matches!(operator, LabOperator::LakeWriter))
    }

    pub fn loops(&self) -> &[Loop] {
        &self.loops
    }

    /// The places in the order of their filters' ids. There are none unless shedding is on.
    pub fn drop_places(&self) -> &[DropPlace] {
        &self.drop_places
    }

    pub fn drop_place(&self, filter: ExtensionFilterId) -> &DropPlace {
        &self.drop_places[filter.0]
    }

    /// What the results that pass an operator are worth, when shedding has to choose between them.
    pub fn weight(&self, operator: OperatorId) -> f64 {
        self.weights.get(&operator).copied().unwrap_or(1.0)
    }

    /// What the planner made of the load settings. These are the first lines of the job's log.
    pub fn advice(&self) -> &[LoadEvent] {
        &self.advice
    }
}
