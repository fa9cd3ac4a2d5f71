//! Puts rows in order of event time: each waits until the watermark says that no older one is to
//! come.

use super::{InputRow, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::data::{Direction, Row, RowKind, Value, sort_value};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::state::{KeyNamespace, MapId, Maps};
use crate::flink::time::EventTime;

/// By time, then by the other sort keys, then by arrival.
pub(super) const WAITING: MapId = MapId(0);
/// The time of the latest rows that were let go.
pub(super) const RELEASED: MapId = MapId(1);

/// Holds a row until its time. `tie_break` orders rows of the same time.
pub(super) fn hold(
    scope: KeyNamespace,
    (time, tie_break): (EventTime, Value),
    row: Row,
    context: &mut OperatorContext<'_>,
) -> RowOutcome {
    context.state.update(&scope, |maps| {
        maps.push(WAITING, vec![Value::Int(time.0), tie_break], row)
    });
    context.state.set_timer(time, scope);
    RowOutcome::HeldUntil(time)
}

/// Takes out the rows that waited for `time`, in order.
pub(super) fn release(maps: &mut Maps, time: EventTime) -> Vec<Row> {
    let next = || {
        maps.pop_first_if(WAITING, |entry, _| entry[0].cell().int() <= time.0)
            .map(|(_, row)| row)
    };
    std::iter::from_fn(next).collect()
}

/// Why a row with this time can no longer go out in order, if it cannot.
pub(super) fn overtaken(
    scope: &KeyNamespace,
    time: EventTime,
    context: &OperatorContext<'_>,
) -> Option<RowOutcome> {
    let released = EventTime::of(&context.state.get(scope)?.value(RELEASED)?[0]);
    (time <= released).then_some(RowOutcome::Late(Lateness::BehindEmitted(released)))
}

/// The operands are the sort keys after the time.
pub struct TimeSort(pub Vec<Direction>);

impl StreamOperator for TimeSort {
    fn on_row(
        &self,
        InputRow {
            scope,
            kind,
            time,
            row,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let tie_break = sort_value(&operands, &self.0);
        if kind.adds() {
            return Ok(overtaken(&scope, time, context)
                .unwrap_or_else(|| hold(scope, (time, tie_break), row, context)));
        }
        context.state.update(&scope, |maps| {
            let place = vec![Value::Int(time.0), tie_break];
            let entry = maps
                .entries_from(WAITING, place)
                .find(|(_, held)| **held == row)
                .map(|(entry, _)| entry.clone());
            entry.map(|entry| maps.remove(WAITING, entry))
        });
        Ok(RowOutcome::Retracted)
    }

    fn on_timer(
        &self,
        time: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let rows = context.state.update(scope, |maps| {
            maps.set_value(RELEASED, vec![time.value()]);
            release(maps, time)
        });
        context.emit_all(rows.into_iter().map(|row| (RowKind::Insert, row)));
        Ok(())
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const { &[StateDescriptor::of(WAITING, "waiting", 0)] }
    }
}
