//! Flink's `SinkUpsertMaterializer`: stands before an upsert sink whose key is not the one by which
//! the query updates its rows.
//!
//! The two halves of an update can take different ways through the job, and so can reach the sink
//! in the wrong order:
//!
//! ```text
//! input      kept        emitted
//! +I k a     a           +I k a
//! +U k b     a, b        +U k b
//! -U k a     b                       the sink alone would now have deleted k
//! ```
//!
//! So all the rows that share a sink key are kept, and the sink is given the newest.

use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{KeyNamespace, MapState, StateEntries, StateId};

/// The rows that have the sink's key, by their number of arrival.
const ROWS: MapState<i64, Row> = MapState::new(StateId::Operator(0));

pub struct SinkUpsertMaterializer(pub MaterializerInput);

#[derive(Clone, Copy, PartialEq)]
pub enum MaterializerInput {
    /// Each row that is replaced is also retracted.
    Retractions,
    /// The stream already has the sink's key, so each new row simply replaces the one before.
    Upserts,
    /// Retractions, for a table that has rows of its own. The stream can retract such a row without
    /// ever having emitted it.
    RetractionsOverExistingRows,
}

impl SinkUpsertMaterializer {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let InputRow {
            namespace,
            kind,
            row,
            ..
        } = input;
        match (self.0, kind) {
            (MaterializerInput::Upserts, RowKind::UpdateBefore) => Ok(RowOutcome::Passed),
            (_, RowKind::Insert | RowKind::UpdateAfter) => {
                self.add(&namespace, row, context);
                Ok(RowOutcome::Kept)
            }
            (MaterializerInput::RetractionsOverExistingRows, _)
                if context.state().get(&namespace).is_none() =>
            {
                context.emit(RowKind::Delete, row);
                Ok(RowOutcome::Retracted)
            }
            _ => {
                let change = context
                    .state_mut()
                    .update(&namespace, |state| retract(state, &row));
                context.emit_all(change);
                context.renew_ttl(&namespace);
                Ok(RowOutcome::Retracted)
            }
        }
    }

    fn add(&self, namespace: &KeyNamespace, row: Row, context: &mut OperatorContext<'_>) {
        let mut is_new_key = true;
        if self.0 == MaterializerInput::Upserts {
            is_new_key = context.state_mut().take(namespace).is_empty();
        }
        context.state_mut().update(namespace, |state| {
            is_new_key &= ROWS.is_empty(state);
            ROWS.push(state, row.clone());
        });
        context.renew_ttl(namespace);
        context.emit(
            if is_new_key {
                RowKind::Insert
            } else {
                RowKind::UpdateAfter
            },
            row,
        );
    }
}

/// Removes a row, and returns what the sink has to hear of that: nothing, unless it was the newest.
fn retract(state: &mut StateEntries, row: &[Value]) -> Option<(RowKind, Row)> {
    let (number, _) = ROWS.iter(state).find(|(_, held)| *held == row)?;
    let removed = ROWS.remove(state, number)?;
    match ROWS.iter(state).next_back() {
        None => Some((RowKind::Delete, removed)),
        Some((newest, previous)) if newest < number => {
            Some((RowKind::UpdateAfter, previous.to_vec()))
        }
        Some(_) => None,
    }
}

impl StreamOperator for SinkUpsertMaterializer {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }
}

impl InspectOperator for SinkUpsertMaterializer {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        vec![KeptRows::new("kept", 0, ROWS.values(state))]
    }
}
