//! Puts rows in order of event time: Flink's `RowTimeSortOperator`.
//!
//! A stream can be sorted by time and by nothing else, because only for time does anything say that
//! no lesser row is still to come. Each row waits until the watermark says so. OVER and
//! MATCH_RECOGNIZE need their rows in order too, and use the same [`SortBuffer`].

use crate::base::error::Result;
use crate::data::{Direction, Row, Value, sort_key_value};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{
    AsTimestamp, KeyNamespace, MultiMapState, StateEntries, StateId, Timer, ValueState, state_value,
};
use crate::flink::time::EventTime;

/// What a waiting row is sorted by.
pub(super) struct TimeOrder {
    pub time: EventTime,
    /// Orders the rows that have the same time.
    pub tie_break: Value,
}

state_value!(TimeOrder { time, tie_break });

/// The rows that wait for the watermark. It takes the first two ids of its operator's state.
pub(super) struct SortBuffer;

impl SortBuffer {
    const WAITING: MultiMapState<TimeOrder, Row> = MultiMapState::new(StateId::Operator(0));
    /// The time of the latest rows that have been emitted.
    const EMITTED_UP_TO: ValueState<AsTimestamp> = ValueState::new(StateId::Operator(1));

    /// Keeps a row, and sets a timer for its time.
    pub fn hold(
        namespace: KeyNamespace,
        order: TimeOrder,
        row: Row,
        context: &mut OperatorContext<'_>,
    ) -> RowOutcome {
        let time = order.time;
        context.state_mut().update(&namespace, |state| {
            SortBuffer::WAITING.add(state, order, row)
        });
        context.timers().register(time, namespace);
        RowOutcome::HeldUntil(time)
    }

    /// Removes and returns the rows up to `time`, in order.
    pub fn release(state: &mut StateEntries, time: EventTime) -> Vec<Row> {
        SortBuffer::WAITING.pop_while(state, |order| order.time <= time)
    }

    pub fn note_emitted(state: &mut StateEntries, time: EventTime) {
        SortBuffer::EMITTED_UP_TO.set(state, AsTimestamp(time));
    }

    /// Why a row of this time can no longer be emitted in order, if it cannot. A row that is only
    /// behind the watermark still can.
    pub fn lateness(
        namespace: &KeyNamespace,
        time: EventTime,
        context: &OperatorContext<'_>,
    ) -> Option<Lateness> {
        let state = context.state().get(namespace)?;
        let AsTimestamp(emitted) = SortBuffer::EMITTED_UP_TO.get(&state)?;
        (time <= emitted).then_some(Lateness::BehindEmitted(emitted))
    }

    pub fn has_rows(state: &StateEntries) -> bool {
        !SortBuffer::WAITING.is_empty(state)
    }

    pub fn kept_rows(state: &StateEntries) -> KeptRows<'_> {
        KeptRows::new("waiting", 0, SortBuffer::WAITING.values(state))
    }
}

/// Has the directions of the sort keys after the time, which are a row's operands.
pub struct RowTimeSortOperator(pub Vec<Direction>);

impl RowTimeSortOperator {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let InputRow {
            namespace,
            kind,
            time,
            row,
            operands,
            ..
        } = input;
        let order = TimeOrder {
            time,
            tie_break: sort_key_value(&operands, &self.0),
        };
        // Only the final table of a batch job, which waits for the end of the input, gets
        // retractions.
        if !kind.is_accumulate() {
            context.state_mut().update(&namespace, |state| {
                SortBuffer::WAITING.remove_first_equal_from(state, order, row)
            });
            return Ok(RowOutcome::Retracted);
        }
        Ok(match SortBuffer::lateness(&namespace, time, context) {
            Some(lateness) => RowOutcome::Late(lateness),
            None => SortBuffer::hold(namespace, order, row, context),
        })
    }
}

impl StreamOperator for RowTimeSortOperator {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        let rows = context.state_mut().update(&timer.namespace, |state| {
            SortBuffer::note_emitted(state, timer.time);
            SortBuffer::release(state, timer.time)
        });
        context.emit_inserts(rows);
        Ok(())
    }
}

impl InspectOperator for RowTimeSortOperator {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        vec![SortBuffer::kept_rows(state)]
    }
}
