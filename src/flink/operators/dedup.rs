//! Keeps one row for each key: the first or the last, by arrival or by event time.
//!
//! The first by event time is known once the watermark has reached it, so it is emitted then and
//! never taken back. The last is never known, so each newer row is a correction.

use super::{InputRow, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::state::{KeyNamespace, MapId};
use crate::flink::time::{Clock, EventTime};

const KEPT: MapId = MapId(0);
/// The kept row's event time.
const TIME: MapId = MapId(1);
/// The first row so far, until the watermark makes it certain.
const CANDIDATE: MapId = MapId(2);

/// Set while the kept row is one that went out as an update. Flink compares kinds too, so no new
/// row equals that.
const IS_UPDATE: MapId = MapId(3);

/// Its rows are the input's, with a row number of 1.
pub struct Dedup {
    pub clock: Clock,
    pub keeps_last: bool,
}

fn numbered(row: &Row) -> Row {
    [&row[..], &[Value::Int(1)]].concat()
}

impl StreamOperator for Dedup {
    fn on_row(
        &self,
        InputRow {
            scope, time, row, ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let held = context.state.get(&scope);
        let (maps, by_event_time) = (held.as_deref(), self.clock == Clock::Event);
        let kept = maps.and_then(|maps| maps.value(KEPT)).cloned();
        let held_time = maps
            .and_then(|maps| maps.value(TIME))
            .map(|time| EventTime::of(&time[0]));
        let waits = by_event_time && !self.keeps_last;
        if waits && time < context.progress {
            return Ok(RowOutcome::Late(Lateness::BehindWatermark));
        }
        let loses = match self.keeps_last {
            true if by_event_time => held_time.is_some_and(|held| time < held),
            true => {
                kept.as_ref() == Some(&row)
                    && context.ttl.is_none()
                    && maps.is_some_and(|maps| maps.value(IS_UPDATE).is_none())
            }
            false => kept.is_some() || held_time.is_some_and(|held| held <= time),
        };
        if loses {
            return Ok(RowOutcome::Duplicate(held_time));
        }
        context.state.update(&scope, |maps| {
            maps.set_value(if waits { CANDIDATE } else { KEPT }, row.clone());
            if by_event_time {
                maps.set_value(TIME, vec![time.value()]);
            } else if kept.is_some() {
                maps.set_value(IS_UPDATE, Row::new());
            }
        });
        if waits {
            context.state.set_timer(time, scope);
            return Ok(RowOutcome::HeldUntil(time));
        }
        context.renew(&scope, None);
        context.emit_all(
            kept.iter()
                .map(|before| (RowKind::UpdateBefore, numbered(before))),
        );
        context.emit(
            if kept.is_some() {
                RowKind::UpdateAfter
            } else {
                RowKind::Insert
            },
            numbered(&row),
        );
        Ok(RowOutcome::Kept)
    }

    fn on_timer(
        &self,
        _: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        if let Some(row) = context
            .state
            .update(scope, |maps| maps.remove(CANDIDATE, Row::new()))
        {
            context.emit(RowKind::Insert, numbered(&row));
            context
                .state
                .update(scope, |maps| maps.set_value(KEPT, row));
            context.renew(scope, None);
        }
        Ok(())
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const {
            &[
                StateDescriptor::of(KEPT, "kept", 0),
                StateDescriptor::of(CANDIDATE, "waiting", 0),
            ]
        }
    }
}
