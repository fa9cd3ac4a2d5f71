//! Joins rows whose times lie within a fixed distance of each other: Flink's `TimeIntervalJoin`.
//!
//! A pair is emitted as soon as both its rows are there. A row is kept until the watermark passes
//! the last time that a partner of it could have. Only then is it known to have none, and padded.
//! So, unlike the regular join, this one has bounded state and never retracts.

use std::ops::RangeInclusive;

use super::condition::{JoinCondition, state_id_of};
use crate::base::error::Result;
use crate::data::{Dialect, Row, RowKind, Value};
use crate::flink::audit::row_trace::{Retention, RowOutcome};
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::{Eviction, OperatorContext};
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::{OutputWatermark, StreamOperator};
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{
    KeyNamespace, KeyedState, MultiMapState, StateEntries, Timer, state_value,
};
use crate::flink::time::EventTime;
use crate::plan::Side;

struct CachedRow<R = Row> {
    row: R,
    has_had_partner: bool,
}

state_value!(CachedRow { ..row, has_had_partner });

/// The rows of one side, by time.
const fn cache_of(side: Side) -> MultiMapState<EventTime, CachedRow> {
    MultiMapState::new(state_id_of(side))
}

/// Joins where `left.time - right.time BETWEEN lower_bound_ms AND upper_bound_ms`.
pub struct TimeIntervalJoin {
    pub condition: JoinCondition,
    pub lower_bound_ms: i64,
    pub upper_bound_ms: i64,
}

impl TimeIntervalJoin {
    /// The times that a partner can have, of a row of `side` at `time`.
    fn reach(&self, side: Side, time: EventTime) -> RangeInclusive<EventTime> {
        match side {
            Side::Left => time.plus(-self.upper_bound_ms)..=time.plus(-self.lower_bound_ms),
            Side::Right => time.plus(self.lower_bound_ms)..=time.plus(self.upper_bound_ms),
        }
    }

    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let side = Side::BOTH[input.port];
        let dialect = context.dialect();
        let pairs = context
            .state_mut()
            .update(&input.namespace, |state| self.probe(state, &input, dialect))?;
        let partners = pairs.len() as u64;
        context.emit_inserts(pairs);

        let reach = self.reach(side, input.time);
        let last = *reach.end();
        let can_partner_come = !reach.is_empty() && last > context.current_time();
        if !can_partner_come {
            if partners == 0 {
                self.emit_unmatched(side, &input.row, context);
            }
            return Ok(RowOutcome::Joined {
                partners,
                kept: Retention::No,
            });
        }

        let cached = CachedRow {
            row: input.row,
            has_had_partner: partners > 0,
        };
        context.state_mut().update(&input.namespace, |state| {
            cache_of(side).add(state, input.time, cached)
        });
        context.timers().register(last.plus(1), input.namespace);
        Ok(RowOutcome::Joined {
            partners,
            kept: Retention::Until(last),
        })
    }

    /// Marks the input row's partners on the other side, and returns the joined rows.
    fn probe(
        &self,
        state: &mut StateEntries,
        input: &InputRow,
        dialect: Dialect,
    ) -> Result<Vec<Row>> {
        let side = Side::BOTH[input.port];
        let reach = self.reach(side, input.time);
        let from_first = cache_of(side.other()).iter_mut_from(state, *reach.start());
        let mut in_reach: Vec<_> = from_first
            .take_while(|(time, _)| time <= reach.end())
            .map(|(_, cached)| cached)
            .collect();

        let candidates: Vec<&[Value]> = in_reach.iter().map(|cached| cached.get().row).collect();
        let partners = self.condition.partners(
            input.namespace.key(),
            side,
            &input.row,
            &candidates,
            dialect,
        )?;
        let mut pairs = Vec::with_capacity(partners.len());
        for partner in partners {
            in_reach[partner].modify(|cached| cached.has_had_partner = true);
            pairs.push(
                self.condition
                    .joined(side, &input.row, in_reach[partner].get().row),
            );
        }
        Ok(pairs)
    }

    /// Drops the rows of one side for which no partner can come at `now` or later.
    fn evict(
        &self,
        side: Side,
        namespace: &KeyNamespace,
        now: EventTime,
        context: &mut OperatorContext<'_>,
    ) {
        let last_partner_time = |time: EventTime| *self.reach(side, time).end();
        let pop_oldest = |state: &mut StateEntries| {
            cache_of(side).pop_first_if(state, |time| last_partner_time(time) < now)
        };
        while let Some((time, cached)) = context.state_mut().update(namespace, pop_oldest) {
            let key = namespace.key().values().to_vec();
            context.report_eviction(Eviction {
                key,
                time,
                reach: last_partner_time(time),
            });
            if !cached.has_had_partner {
                self.emit_unmatched(side, &cached.row, context);
            }
        }
    }

    fn emit_unmatched(&self, side: Side, row: &[Value], context: &mut OperatorContext<'_>) {
        if self.condition.kind.keeps_unmatched(side) {
            context.emit(RowKind::Insert, self.condition.padded(side, row));
        }
    }
}

impl StreamOperator for TimeIntervalJoin {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        for side in Side::BOTH {
            self.evict(side, &timer.namespace, timer.time, context);
        }
        Ok(())
    }

    /// A cached row can still be emitted with its own time, so the watermark is held back for as
    /// long as rows are cached. Flink has `KeyedCoProcessOperatorWithWatermarkDelay` for this.
    fn output_watermark(&self, _: EventTime, _: &KeyedState) -> OutputWatermark {
        OutputWatermark::Follows {
            delay_ms: (-self.lower_bound_ms).max(self.upper_bound_ms).max(0),
        }
    }
}

impl InspectOperator for TimeIntervalJoin {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        let rows = |side: Side| cache_of(side).values(state).map(|cached| cached.row);
        vec![
            KeptRows::new("left", 0, rows(Side::Left)),
            KeptRows::new("right", 1, rows(Side::Right)),
        ]
    }

    fn timer_emits(&self, _: EventTime, _: &KeyNamespace, state: &StateEntries) -> bool {
        let will_pad = |side: Side| {
            self.condition.kind.keeps_unmatched(side)
                && cache_of(side)
                    .values(state)
                    .any(|cached| !cached.has_had_partner)
        };
        Side::BOTH.into_iter().any(will_pad)
    }
}
