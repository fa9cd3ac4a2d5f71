//! GROUP BY without a window: Flink's `GroupAggFunction`.
//!
//! On a stream no group is ever finished, because another row can always come. So the operator
//! emits a group's result as soon as it has one, and corrects it each time that it changes:
//!
//! ```text
//! input      COUNT(*) GROUP BY word
//! +I cat     +I cat 1
//! +I cat     -U cat 1, +U cat 2
//! -D cat     -U cat 2, +U cat 1
//! ```
//!
//! Its state is one set of accumulators for each key, and grows for ever unless it has a time to
//! live.

use super::accumulators::Accumulators;
use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::state::KeyNamespace;

/// Emits rows that are the key, and then the result of each aggregate call.
pub struct GroupAggregate {
    pub accumulators: Accumulators,
    /// In a batch job, an aggregate without a key emits a row even if it had no input.
    pub emits_row_for_no_input: bool,
}

impl GroupAggregate {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        self.accumulate(&input.namespace, input.kind, &input.operands, context)
    }

    fn accumulate(
        &self,
        namespace: &KeyNamespace,
        kind: RowKind,
        operands: &[Value],
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let dialect = context.dialect();
        let (before, after) = context
            .state_mut()
            .update(namespace, |state| -> Result<_> {
                let before = self.accumulators.results(state, dialect)?;
                self.accumulators.apply(state, kind, operands, dialect)?;
                Ok((before, self.accumulators.results(state, dialect)?))
            })?;
        context.renew_ttl(namespace);

        let has_changed = before != after;
        // With a time to live, even an unchanged result is emitted again, so that the state of the
        // operators downstream does not expire before this one's.
        let emits_update = has_changed || context.ttl().is_some();
        let with_key = |results: Row| [namespace.key().values(), &results].concat();
        match (before, after) {
            (None, Some(after)) => context.emit(RowKind::Insert, with_key(after)),
            (Some(before), None) => context.emit(RowKind::Delete, with_key(before)),
            (Some(before), Some(after)) if emits_update => {
                context.emit(RowKind::UpdateBefore, with_key(before));
                context.emit(RowKind::UpdateAfter, with_key(after));
            }
            _ => {}
        }
        Ok(RowOutcome::Aggregated {
            changes: has_changed,
        })
    }
}

impl StreamOperator for GroupAggregate {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn finish(&self, context: &mut OperatorContext<'_>) -> Result<()> {
        if self.emits_row_for_no_input && context.state().entry_count() == 0 {
            // A row of NULLs creates the group, and counts for nothing in it.
            let operands = vec![Value::Null; self.accumulators.operands().len()];
            self.accumulate(
                &KeyNamespace::singleton(),
                RowKind::Insert,
                &operands,
                context,
            )?;
        }
        Ok(())
    }
}

impl InspectOperator for GroupAggregate {
    fn accumulators(&self) -> Option<&Accumulators> {
        Some(&self.accumulators)
    }
}
