//! Joins each row with a table as that is when the row comes: Flink's `LookupJoinRunner`.
//!
//! Flink asks an external database, and keeps no state. Here the operator holds the table's first
//! rows itself. Rows that are added while the job runs are broadcast, so that whichever subtask a
//! left row comes to has them.

use std::collections::BTreeMap;

use super::condition::JoinCondition;
use crate::base::error::Result;
use crate::data::{Row, Value};
use crate::flink::audit::row_trace::{Retention, RowOutcome};
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{KeyNamespace, KeyedState, ListState, StateEntries, StateId};
use crate::plan::Side;

/// The rows that have been added to the table.
const ADDED: ListState<Row> = ListState::new(StateId::Operator(0));

pub struct LookupJoin {
    pub condition: JoinCondition,
    /// The table's first rows, by the join's key.
    pub table: BTreeMap<Row, Vec<Row>>,
    /// Where the table's primary key is among its columns. An added row replaces the row that has
    /// the same primary key.
    pub primary_key: Option<Vec<usize>>,
}

impl LookupJoin {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let InputRow {
            port,
            namespace,
            kind,
            row,
            ..
        } = input;
        if Side::BOTH[port] == Side::Right {
            context
                .state_mut()
                .update(&namespace, |state| ADDED.add(state, row));
            return Ok(RowOutcome::Version);
        }
        let found = self.look_up(&namespace, context.state());
        let found: Vec<&[Value]> = found.iter().map(Vec::as_slice).collect();
        let partners = self
            .condition
            .probe(namespace.key(), kind, &row, &found, context)?;
        Ok(RowOutcome::Joined {
            partners,
            kept: Retention::No,
        })
    }

    /// The rows that the table has for a key at this moment.
    fn look_up(&self, namespace: &KeyNamespace, state: &KeyedState) -> Vec<Row> {
        let mut rows = self
            .table
            .get(namespace.key().values())
            .cloned()
            .unwrap_or_default();
        let Some(state) = state.get(namespace) else {
            return rows;
        };
        for added in ADDED.iter(&state) {
            if let Some(primary_key) = &self.primary_key {
                rows.retain(|old| {
                    primary_key
                        .iter()
                        .any(|&column| old[column] != added[column])
                });
            }
            rows.push(added.to_vec());
        }
        rows
    }
}

impl StreamOperator for LookupJoin {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }
}

impl InspectOperator for LookupJoin {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        vec![KeptRows::new("added", 1, ADDED.iter(state))]
    }
}
