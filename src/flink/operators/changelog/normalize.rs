//! Flink's `ChangelogNormalize`: makes a clean changelog of one in which a change can come twice.
//!
//! After a failure, a tool such as Debezium sends some changes again. Summed up as they are, those
//! would count twice. So this operator keeps the current row of each key, and takes a change only
//! as news of what that row is now. It ignores the old row that an update carries, and retracts the
//! row that it has kept instead.

use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{StateEntries, StateId, ValueState};

const CURRENT: ValueState<Row> = ValueState::new(StateId::Operator(0));

/// Emits the input's rows. A row's one operand says whether it meets the query's filter, and an
/// update that does not meet the filter deletes its key.
pub struct ChangelogNormalize;

impl ChangelogNormalize {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let InputRow {
            namespace,
            kind,
            row,
            operands,
            ..
        } = input;
        if kind == RowKind::UpdateBefore {
            return Ok(RowOutcome::Passed);
        }
        let state = context.state().get(&namespace);
        let before = state.and_then(|state| CURRENT.get(&state).map(<[Value]>::to_vec));

        let meets_filter = operands[0] == Value::Bool(true);
        if kind == RowKind::Delete || !meets_filter {
            let Some(before) = before else {
                return Ok(RowOutcome::Passed);
            };
            context.state_mut().take(&namespace);
            context.emit(RowKind::Delete, before);
            return Ok(RowOutcome::Retracted);
        }

        match before {
            None => context.emit(RowKind::Insert, row.clone()),
            // With a time to live, even an unchanged row is emitted again, so that the state of the
            // operators downstream does not expire before this one's.
            Some(before) if before == row && context.ttl().is_none() => {
                return Ok(RowOutcome::Duplicate(None));
            }
            Some(before) => {
                context.emit(RowKind::UpdateBefore, before);
                context.emit(RowKind::UpdateAfter, row.clone());
            }
        }
        context
            .state_mut()
            .update(&namespace, |state| CURRENT.set(state, row));
        context.renew_ttl(&namespace);
        Ok(RowOutcome::Kept)
    }
}

impl StreamOperator for ChangelogNormalize {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }
}

impl InspectOperator for ChangelogNormalize {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        vec![KeptRows::new("kept", 0, CURRENT.get(state).into_iter())]
    }
}
