//! Flink's `ChangelogNormalize`: makes a clean changelog of one in which a change can come twice.
//!
//! After a failure, a tool such as Debezium sends some changes again. Summed up as they are, those
//! would count twice. So this operator keeps the current row of each key, and takes a change only
//! as news of what that row is now. It ignores the old row that an update carries, and retracts the
//! row that it has kept instead.

use super::{InputRow, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::data::{RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::state::MapId;

const CURRENT: MapId = MapId(0);

/// Its rows are the input's. Its one operand says whether the row meets the query's filter. An
/// update that does not meet the filter deletes its key.
pub struct ChangelogNormalize;

impl StreamOperator for ChangelogNormalize {
    fn on_row(&self, arrival: InputRow, context: &mut OperatorContext<'_>) -> Result<RowOutcome> {
        let InputRow {
            scope,
            kind,
            row,
            operands,
            ..
        } = arrival;
        if kind == RowKind::UpdateBefore {
            return Ok(RowOutcome::Passed);
        }
        let before = context
            .state
            .get(&scope)
            .and_then(|maps| maps.value(CURRENT).cloned());
        if kind == RowKind::Delete || operands[0] != Value::Bool(true) {
            let Some(before) = before else {
                return Ok(RowOutcome::Passed);
            };
            context.state.take(&scope);
            context.emit(RowKind::Delete, before);
            return Ok(RowOutcome::Retracted);
        }
        match before {
            None => context.emit(RowKind::Insert, row.clone()),
            // With a time to live, even an unchanged row is sent again, to keep the state of later
            // operators alive.
            Some(before) if before == row && context.ttl.is_none() => {
                return Ok(RowOutcome::Duplicate(None));
            }
            Some(before) => context.emit_all([
                (RowKind::UpdateBefore, before),
                (RowKind::UpdateAfter, row.clone()),
            ]),
        }
        context
            .state
            .update(&scope, |maps| maps.set_value(CURRENT, row));
        context.renew(&scope, None);
        Ok(RowOutcome::Kept)
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const { &[StateDescriptor::of(CURRENT, "kept", 0)] }
    }
}
