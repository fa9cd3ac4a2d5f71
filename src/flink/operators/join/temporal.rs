//! Joins each row with a table as that was at the row's event time, `FOR SYSTEM_TIME AS OF`:
//! Flink's `TemporalRowTimeJoinOperator`.
//!
//! The right input is the table's changelog, and each change starts a *version* of its key:
//!
//! ```text
//! rate of EUR     1.10 from 9:00           1.12 from 9:30
//! orders                   9:10 ─► 1.10             9:45 ─► 1.12
//! ```
//!
//! A left row waits for the watermark to reach its time, because until then a version before it can
//! still come. A later change to the table leaves the rows that have been joined as they are.

use super::condition::JoinCondition;
use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{
    KeyNamespace, MapState, MultiMapState, StateEntries, StateId, Timer, state_value,
};
use crate::flink::time::EventTime;
use crate::plan::Side;

struct WaitingChange<R = Row> {
    row: R,
    kind: RowKind,
}

state_value!(WaitingChange { ..row, kind });

/// The left rows, by their time.
const WAITING: MultiMapState<EventTime, WaitingChange> = MultiMapState::new(StateId::Operator(0));
/// The table's row, by the time from which it holds. `None` if it was deleted then.
const VERSIONS: MapState<EventTime, Option<Row>> = MapState::new(StateId::Operator(1));

pub struct TemporalRowTimeJoinOperator(pub JoinCondition);

impl TemporalRowTimeJoinOperator {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let InputRow {
            port,
            namespace,
            kind,
            time,
            row,
            ..
        } = input;
        let outcome =
            context
                .state_mut()
                .update(&namespace, |state| match (Side::BOTH[port], kind) {
                    (Side::Left, _) => {
                        WAITING.add(state, time, WaitingChange { row, kind });
                        RowOutcome::HeldUntil(time)
                    }
                    // The version that this retracts still holds for the time before the next one.
                    (Side::Right, RowKind::UpdateBefore) => RowOutcome::Passed,
                    (Side::Right, _) => {
                        VERSIONS.put(state, time, kind.is_accumulate().then_some(row));
                        RowOutcome::Version
                    }
                });
        context.renew_cleanup_timer(&namespace);
        context.timers().register(time, namespace);
        Ok(outcome)
    }
}

/// The table's row at some time, if it had one.
fn version_at(state: &StateEntries, time: EventTime) -> Option<Row> {
    let (_, version) = VERSIONS
        .iter(state)
        .take_while(|(from, _)| *from <= time)
        .last()?;
    version.map(<[Value]>::to_vec)
}

/// Of the versions that the watermark has passed, only the newest can be needed by a punctual row.
fn drop_old_versions(state: &mut StateEntries, watermark: EventTime) {
    let earliest_needed = match WAITING.iter(state).next() {
        Some((earliest_waiting, _)) => earliest_waiting.min(watermark),
        None => watermark,
    };
    while VERSIONS
        .iter(state)
        .nth(1)
        .is_some_and(|(from, _)| from <= earliest_needed)
    {
        VERSIONS.pop_first_if(state, |_, _| true);
    }
}

impl StreamOperator for TemporalRowTimeJoinOperator {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        let namespace = &timer.namespace;
        let pop_due =
            |state: &mut StateEntries| WAITING.pop_first_if(state, |time| time <= timer.time);
        while let Some((time, left)) = context.state_mut().update(namespace, pop_due) {
            let version = context
                .state()
                .get(namespace)
                .and_then(|state| version_at(&state, time));
            self.0.probe(
                namespace.key(),
                left.kind,
                &left.row,
                version.as_deref().as_slice(),
                context,
            )?;
        }

        let watermark = context.current_time();
        context
            .state_mut()
            .update(namespace, |state| drop_old_versions(state, watermark));
        if context.state().get(namespace).is_some() {
            context.renew_cleanup_timer(namespace);
        }
        Ok(())
    }
}

impl InspectOperator for TemporalRowTimeJoinOperator {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        vec![
            KeptRows::new(
                "waiting",
                0,
                WAITING.values(state).map(|waiting| waiting.row),
            ),
            KeptRows::new(
                "version",
                1,
                VERSIONS.values(state).map(Option::unwrap_or_default),
            ),
        ]
    }

    fn timer_emits(&self, _: EventTime, _: &KeyNamespace, state: &StateEntries) -> bool {
        !WAITING.is_empty(state)
    }
}
