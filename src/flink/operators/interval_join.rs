//! Joins rows whose times lie within a fixed distance of each other.
//!
//! Partners are emitted as soon as both are there. A row is kept until the watermark passes the
//! last time that a partner of it could have; only then is it known to have none, and padded. So
//! nothing is ever taken back.

use super::join_output::map_of;
use super::{InputRow, JoinCondition, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::data::{RowKind, Value};
use crate::flink::audit::row_trace::{Retention, RowOutcome};
use crate::flink::state::{KeyNamespace, Maps};
use crate::flink::time::EventTime;
use crate::plan::Side;

/// Each side's map is in order of time. After a row's columns comes whether it has had a partner.
pub struct IntervalJoin {
    pub pairing: JoinCondition,
    /// The least and the most that the left time may be after the right.
    pub bounds_ms: [i64; 2],
}

impl IntervalJoin {
    /// The first and the last time that a partner can have.
    fn reach(&self, side: Side, time: EventTime) -> [EventTime; 2] {
        let [least, most] = self.bounds_ms;
        if side == Side::Left {
            [time.plus(-most), time.plus(-least)]
        } else {
            [time.plus(least), time.plus(most)]
        }
    }

    fn pad(&self, side: Side, row: &[Value], context: &mut OperatorContext<'_>) {
        if self.pairing.kind.keeps_unmatched(side) {
            context.emit(RowKind::Insert, self.pairing.joined(side, row, None));
        }
    }
}

impl StreamOperator for IntervalJoin {
    fn on_row(
        &self,
        InputRow {
            port,
            scope,
            time,
            mut row,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let (side, dialect) = (Side::BOTH[port], context.dialect);
        let ([first, last], theirs) = (self.reach(side, time), map_of(side.other()));
        let pairs = context.state.update(&scope, |maps| -> Result<Vec<_>> {
            let in_reach = maps.entries_mut(theirs, vec![Value::Int(first.0)]);
            let in_reach = in_reach.take_while(|(entry, _)| entry[0].cell().int() <= last.0);
            let (mut flags, candidates): (Vec<&mut Value>, Vec<&[Value]>) = in_reach
                .filter_map(|(_, stored)| stored.split_last_mut())
                .map(|(flag, other)| (flag, &*other))
                .unzip();
            let partners = self
                .pairing
                .partners(&scope, (side, &row), &candidates, dialect)?;
            partners
                .iter()
                .for_each(|&partner| *flags[partner] = Value::Bool(true));
            Ok(partners
                .into_iter()
                .map(|partner| self.pairing.joined(side, &row, Some(candidates[partner])))
                .collect())
        })?;
        let partners = pairs.len() as u64;
        context.emit_all(pairs.into_iter().map(|pair| (RowKind::Insert, pair)));

        if last <= context.progress || first > last {
            if partners == 0 {
                self.pad(side, &row, context);
            }
            return Ok(RowOutcome::Joined {
                partners,
                kept: Retention::No,
            });
        }
        row.push(Value::Bool(partners > 0));
        context.state.update(&scope, |maps| {
            maps.push(map_of(side), vec![Value::Int(time.0)], row)
        });
        context.state.set_timer(last.plus(1), scope);
        Ok(RowOutcome::Joined {
            partners,
            kept: Retention::Until(last),
        })
    }

    fn on_timer(
        &self,
        time: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        for side in Side::BOTH {
            let is_over =
                |entry: &[Value]| self.reach(side, EventTime(entry[0].cell().int()))[1] < time;
            while let Some((entry, mut row)) = context.state.update(scope, |maps| {
                maps.pop_first_if(map_of(side), |entry, _| is_over(entry))
            }) {
                let own = EventTime(entry[0].cell().int());
                context
                    .evicted
                    .push((scope.key.clone(), own, self.reach(side, own)[1]));
                if row.pop() == Some(Value::Bool(false)) {
                    self.pad(side, &row, context);
                }
            }
        }
        Ok(())
    }

    fn watermark_lag_ms(&self) -> i64 {
        (-self.bounds_ms[0]).max(self.bounds_ms[1]).max(0)
    }

    fn can_emit(&self, _: EventTime, _: &KeyNamespace, maps: &Maps) -> bool {
        Side::BOTH.into_iter().any(|side| {
            self.pairing.kind.keeps_unmatched(side)
                && maps
                    .entries(map_of(side))
                    .any(|(_, row)| row.last() == Some(&Value::Bool(false)))
        })
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const {
            &[
                StateDescriptor::of(map_of(Side::Left), "left", 0),
                StateDescriptor::of(map_of(Side::Right), "right", 1),
            ]
        }
    }
}
