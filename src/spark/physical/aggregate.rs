//! One step of an aggregation in a physical plan.
//!
//! A logical aggregate becomes several steps (see `planner/aggregates.rs`). A *partial* step emits
//! each group's accumulators as ordinary columns, so that they can cross a shuffle. The *final*
//! step merges the accumulators and emits the results.

use crate::expr::aggregate::NamedCall;
use crate::expr::{Attribute, Expr, NamedExpr, columns_of};

/// One step of an aggregation. Spark's `HashAggregateExec` or `SortAggregateExec`.
#[derive(Clone, Debug)]
pub struct PhysicalAggregate {
    /// Whether rows arrive in key order, so that groups are found without a hash table.
    pub is_sort_based: bool,
    pub keys: Vec<NamedExpr>,
    pub calls: Vec<PhysicalCall>,
    /// The output of a final step. `None` passes the keys and accumulators on to a later step.
    pub results: Option<Vec<NamedExpr>>,
    /// Whether all rows of a group have to be in one partition.
    pub needs_whole_groups: bool,
}

/// A call of an aggregate function in one step.
#[derive(Clone, Debug)]
pub struct PhysicalCall {
    pub named: NamedCall,
    pub input: AggregateInput,
}

/// What a call reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AggregateInput {
    /// The function's arguments.
    Rows,
    /// The accumulators that an earlier step emitted.
    Accumulators,
}

/// Which of Spark's three aggregate operators a step is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AggregateAlgorithm {
    Hash,
    /// A hash aggregate with accumulators that grow, such as that of `collect_list`.
    ObjectHash,
    Sort,
}

impl PhysicalAggregate {
    pub fn algorithm(&self) -> AggregateAlgorithm {
        if self.is_sort_based {
            AggregateAlgorithm::Sort
        } else if self.calls.iter().any(|call| call.named.call.collects()) {
            AggregateAlgorithm::ObjectHash
        } else {
            AggregateAlgorithm::Hash
        }
    }

    /// Whether any call reads the accumulators of an earlier step.
    pub fn merges_accumulators(&self) -> bool {
        self.calls
            .iter()
            .any(|call| call.input == AggregateInput::Accumulators)
    }

    pub fn key_exprs(&self) -> Vec<Expr> {
        self.keys.iter().map(|key| key.expr.clone()).collect()
    }

    /// The columns that `results` reads: the keys, and then the value of each call.
    pub fn finished_layout(&self) -> Vec<Attribute> {
        let mut columns = columns_of(&self.keys);
        columns.extend(self.calls.iter().map(|call| call.named.column.clone()));
        columns
    }

    /// The columns that this step emits.
    pub(super) fn output(&self) -> Vec<Attribute> {
        if let Some(results) = &self.results {
            return columns_of(results);
        }
        let mut columns = columns_of(&self.keys);
        columns.extend(
            self.calls
                .iter()
                .flat_map(PhysicalCall::accumulator_columns),
        );
        columns
    }
}

impl PhysicalCall {
    /// The expressions that the call evaluates for each input row.
    pub fn input_exprs(&self) -> Vec<Expr> {
        match self.input {
            AggregateInput::Rows => self.named.call.inputs(),
            AggregateInput::Accumulators => self
                .accumulator_columns()
                .map(|column| column.expr())
                .collect(),
        }
    }

    /// The columns in which this call's accumulator crosses a shuffle. Their ids are derived from
    /// the result's id, so that planning the query again gives the same columns.
    fn accumulator_columns(&self) -> impl Iterator<Item = Attribute> {
        let result = &self.named.column;
        (1..)
            .zip(&self.named.call.state_types)
            .map(move |(part, &data_type)| Attribute {
                id: result.id.part(part),
                data_type,
                ..result.clone()
            })
    }
}
