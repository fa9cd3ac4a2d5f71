//! GROUP BY without a window. No group is ever finished, so each change is sent on as a correction.

use super::{Accumulators, InputRow, OperatorContext, StreamOperator};
use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::state::{KeyGroup, KeyNamespace};
use crate::flink::time::EventTime;

/// Its rows are the key, then the results.
pub struct GroupAggregate {
    pub accumulators: Accumulators,
    /// In a batch job, an aggregate without a key gives a row even for no input.
    pub always_answers: bool,
}

impl StreamOperator for GroupAggregate {
    fn on_row(
        &self,
        InputRow {
            scope,
            kind,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let (accumulators, dialect) = (&self.accumulators, context.dialect);
        let (before, after) = context.state.update(&scope, |maps| -> Result<_> {
            let before = accumulators.results(maps, dialect)?;
            accumulators.apply(maps, kind, &operands, dialect)?;
            Ok((before, accumulators.results(maps, dialect)?))
        })?;
        context.renew(&scope, None);
        // With a time to live, even an unchanged result is sent again, to keep the state after this
        // one alive.
        let (changes, repeats) = (before != after, context.ttl.is_some());
        let mut emit =
            |kind: RowKind, results: Row| context.emit(kind, [scope.key.clone(), results].concat());
        match (before, after) {
            (None, Some(after)) => emit(RowKind::Insert, after),
            (Some(before), None) => emit(RowKind::Delete, before),
            (Some(before), Some(after)) if changes || repeats => {
                emit(RowKind::UpdateBefore, before);
                emit(RowKind::UpdateAfter, after);
            }
            _ => {}
        }
        Ok(RowOutcome::Aggregated { changes })
    }

    fn on_end(&self, context: &mut OperatorContext<'_>) -> Result<()> {
        if self.always_answers && context.state.entry_count() == 0 {
            // A row of NULLs makes the group, and counts for nothing.
            let (scope, operands) = (
                KeyNamespace {
                    group: KeyGroup(0),
                    key: Row::new(),
                    window: None,
                },
                vec![Value::Null; self.accumulators.operands().len()],
            );
            self.on_row(
                InputRow {
                    port: 0,
                    scope,
                    kind: RowKind::Insert,
                    time: EventTime::NONE,
                    row: Row::new(),
                    operands,
                },
                context,
            )?;
        }
        Ok(())
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        Some(&self.accumulators)
    }
}
