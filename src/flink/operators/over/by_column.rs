//! OVER in the order of a plain column: Flink's `AbstractNonTimeUnboundedPrecedingOver`.
//!
//! A row can belong anywhere in that order, and changes the values of all the rows after it. So
//! every row is kept, with the values that it was last emitted with. After each change the values
//! are computed afresh, and those that differ are emitted as updates.

use super::call::OverCall;
use crate::base::error::Result;
use crate::data::{Dialect, Direction, Row, RowKind, Value, sort_key_value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::aggregate::Accumulators;
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{MapState, SortPosition, StateEntries, StateId};

/// Each row, followed by its operands.
const ROWS: MapState<SortPosition, Row> = MapState::new(StateId::Operator(0));
/// The values that each row was last emitted with.
const EMITTED: MapState<SortPosition, Row> = MapState::new(StateId::Operator(1));

/// Emits rows that are the input's, and then a value for each call. The sort key is the last
/// operand.
pub struct NonTimeOverAggregate {
    pub direction: Direction,
    /// Whether rows that sort equal are in each other's frames.
    pub is_by_range: bool,
    pub calls: Vec<OverCall>,
    pub accumulators: Accumulators,
    /// The number of the input's columns.
    pub width: usize,
}

impl NonTimeOverAggregate {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let dialect = context.dialect();
        let mut changes = Vec::new();
        context.state_mut().update(&input.namespace, |state| {
            let stored = [&input.row[..], &input.operands].concat();
            if input.kind.is_accumulate() {
                let sort_key = sort_key_value(&stored[stored.len() - 1..], &[self.direction]);
                ROWS.insert_after_equals(state, sort_key, stored);
            } else if let Some(values) = remove(state, &stored) {
                changes.push((RowKind::Delete, [&input.row[..], &values].concat()));
            }
            self.correct_values(state, input.kind, &mut changes, dialect)
        })?;
        context.renew_cleanup_timer(&input.namespace);
        context.emit_all(changes);
        Ok(if input.kind.is_accumulate() {
            RowOutcome::Aggregated { changes: true }
        } else {
            RowOutcome::Retracted
        })
    }

    /// Adds a change for each row whose values are new. The row that has just come keeps its
    /// `kind`.
    fn correct_values(
        &self,
        state: &mut StateEntries,
        kind: RowKind,
        changes: &mut Vec<(RowKind, Row)>,
        dialect: Dialect,
    ) -> Result<()> {
        for (position, values) in self.current_values(state, dialect)? {
            let before = EMITTED.put(state, position.clone(), values.clone());
            if before.as_ref() == Some(&values) {
                continue;
            }
            let row = &ROWS.get(state, position).expect("the row was just listed")[..self.width];
            if let Some(before) = before {
                changes.push((RowKind::UpdateBefore, [row, &before].concat()));
                changes.push((RowKind::UpdateAfter, [row, &values].concat()));
            } else {
                changes.push((kind, [row, &values].concat()));
            }
        }
        Ok(())
    }

    /// The position and the values of each row, in order.
    fn current_values(
        &self,
        state: &StateEntries,
        dialect: Dialect,
    ) -> Result<Vec<(SortPosition, Row)>> {
        let rows: Vec<(SortPosition, &[Value])> = ROWS.iter(state).collect();
        let peer_groups =
            rows.chunk_by(|(a, _), (b, _)| self.is_by_range && a.sort_key == b.sort_key);
        let mut frame = StateEntries::default();
        let mut all = Vec::with_capacity(rows.len());
        for (dense_rank, peers) in (1..).zip(peer_groups) {
            for (_, row) in peers {
                self.accumulators.apply(
                    &mut frame,
                    RowKind::Insert,
                    &row[self.width..],
                    dialect,
                )?;
            }
            let mut aggregates = self
                .accumulators
                .results(&frame, dialect)?
                .into_iter()
                .flatten();
            let mut values = Row::with_capacity(self.calls.len());
            for call in &self.calls {
                values.push(match call {
                    OverCall::RowNumber | OverCall::Rank => Value::Int(all.len() as i64 + 1),
                    OverCall::DenseRank => Value::Int(dense_rank),
                    OverCall::Aggregate => aggregates.next().unwrap_or(Value::Null),
                    OverCall::Lag { .. } => {
                        unreachable!("the planner allows LAG only in order of time")
                    }
                });
            }
            all.extend(
                peers
                    .iter()
                    .map(|(position, _)| (position.clone(), values.clone())),
            );
        }
        Ok(all)
    }
}

/// Removes the first copy of a row, and returns the values that it was last emitted with.
fn remove(state: &mut StateEntries, stored: &[Value]) -> Option<Row> {
    let (position, _) = ROWS.iter(state).find(|(_, held)| *held == stored)?;
    ROWS.remove(state, position.clone());
    EMITTED.remove(state, position)
}

impl StreamOperator for NonTimeOverAggregate {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }
}

impl InspectOperator for NonTimeOverAggregate {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        vec![KeptRows::new("in order", 0, ROWS.values(state))]
    }
}
