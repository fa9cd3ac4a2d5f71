//! Keeps one row for each key: the first or the last, by arrival or by event time.
//!
//! | Keeps | Emits | In Flink |
//! |---|---|---|
//! | The first to arrive | at once, and for good | `ProcTimeDeduplicateKeepFirstRowFunction` |
//! | The first by event time | when the watermark makes it certain | `RowTimeDeduplicateKeepFirstRowFunction` |
//! | The last to arrive | each row, as an update | `ProcTimeDeduplicateKeepLastRowFunction` |
//! | The last by event time | each row that is not older, as an update | `RowTimeDeduplicateFunction` |

use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{AsTimestamp, StateEntries, StateId, Timer, ValueState};
use crate::flink::time::{Clock, EventTime};

/// The row that has been emitted.
const KEPT: ValueState<Row> = ValueState::new(StateId::Operator(0));
/// The event time of the kept row, or of the candidate.
const TIME: ValueState<AsTimestamp> = ValueState::new(StateId::Operator(1));
/// The first row so far, until the watermark makes it certain.
const CANDIDATE: ValueState<Row> = ValueState::new(StateId::Operator(2));
/// Set if the kept row was emitted as an update. Flink compares kinds too, so no new row equals it.
const WAS_UPDATE: ValueState<()> = ValueState::new(StateId::Operator(3));

/// Emits rows that are the input's, and then a row number of 1.
pub struct Deduplicate {
    pub clock: Clock,
    pub keeps_last: bool,
}

impl Deduplicate {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let waits_for_watermark = self.clock == Clock::Event && !self.keeps_last;
        if waits_for_watermark && input.time < context.current_time() {
            return Ok(RowOutcome::Late(Lateness::BehindWatermark));
        }
        let mut kept = None;
        if let Some(state) = context.state().get(&input.namespace) {
            if self.is_duplicate(&input, &state, context) {
                return Ok(RowOutcome::Duplicate(time_in(&state)));
            }
            kept = KEPT.get(&state).map(numbered);
        }

        let InputRow {
            namespace,
            time,
            row,
            ..
        } = input;
        if waits_for_watermark {
            context.state_mut().update(&namespace, |state| {
                CANDIDATE.set(state, row);
                TIME.set(state, AsTimestamp(time));
            });
            context.timers().register(time, namespace);
            return Ok(RowOutcome::HeldUntil(time));
        }

        let is_update = kept.is_some();
        if let Some(before) = kept {
            context.emit(RowKind::UpdateBefore, before);
            context.emit(RowKind::UpdateAfter, numbered(&row));
        } else {
            context.emit(RowKind::Insert, numbered(&row));
        }
        context.state_mut().update(&namespace, |state| {
            KEPT.set(state, row);
            if self.clock == Clock::Event {
                TIME.set(state, AsTimestamp(time));
            } else if is_update {
                WAS_UPDATE.set(state, ());
            }
        });
        context.renew_ttl(&namespace);
        Ok(RowOutcome::Kept)
    }

    /// Whether the row that the key already has stays.
    fn is_duplicate(
        &self,
        input: &InputRow,
        state: &StateEntries,
        context: &OperatorContext<'_>,
    ) -> bool {
        let kept = KEPT.get(state);
        if !self.keeps_last {
            return kept.is_some() || time_in(state).is_some_and(|first| first <= input.time);
        }
        match self.clock {
            Clock::Event => time_in(state).is_some_and(|last| input.time < last),
            // With a time to live, even an equal row is emitted again, so that the state of the
            // operators downstream does not expire before this one's.
            Clock::Processing => {
                kept == Some(&input.row)
                    && WAS_UPDATE.get(state).is_none()
                    && context.ttl().is_none()
            }
        }
    }
}

fn time_in(state: &StateEntries) -> Option<EventTime> {
    TIME.get(state).map(|AsTimestamp(time)| time)
}

fn numbered(row: &[Value]) -> Row {
    [row, &[Value::Int(1)]].concat()
}

impl StreamOperator for Deduplicate {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        let namespace = &timer.namespace;
        // A candidate that an earlier row has replaced leaves its timer behind.
        let Some(first) = context
            .state_mut()
            .update(namespace, |state| CANDIDATE.take(state))
        else {
            return Ok(());
        };
        context.emit(RowKind::Insert, numbered(&first));
        context
            .state_mut()
            .update(namespace, |state| KEPT.set(state, first));
        context.renew_ttl(namespace);
        Ok(())
    }
}

impl InspectOperator for Deduplicate {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        vec![
            KeptRows::new("kept", 0, KEPT.get(state).into_iter()),
            KeptRows::new("waiting", 0, CANDIDATE.get(state).into_iter()),
        ]
    }
}
