//! OVER windows: each row gets values computed from the rows of its key that came before it in
//! time.
//!
//! Rows wait for the watermark, and are then taken in order. One set of accumulators follows the
//! frame: a row is added as it enters and taken back as it leaves, so a long frame costs no more
//! than a short one.

use super::sort::{self, RELEASED, WAITING};
use super::{Accumulators, InputRow, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::data::{Dialect, Row, RowKind, Value};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::state::maps::bump;
use crate::flink::state::{KeyNamespace, MapId, Maps};
use crate::flink::time::{Clock, EventTime};

/// The rows that will be needed again, by their numbers. Each is followed by its operands and its
/// time.
const FRAME: MapId = MapId(2);
/// How many rows there have been, and how many distinct times.
const COUNTS: MapId = MapId(3);
/// When a quiet key's state is to be cleared.
const CLEAR_AT: MapId = MapId(4);

#[derive(Clone, Copy, PartialEq)]
pub enum OverFrame {
    /// Every row up to this one.
    AllRows,
    /// Every row up to this one's time, those that tie with it included.
    AllRange,
    /// This many rows before this one.
    Rows(i64),
    /// This many milliseconds before this one's time.
    Range(i64),
}

pub enum OverCall {
    /// The next of the accumulators.
    Aggregate,
    RowNumber,
    Rank,
    DenseRank,
    /// Its value is the operand at this position, and its default the one after.
    Lag {
        rows: i64,
        operand: usize,
    },
}

/// Its rows are the input's, then a value for each call. The accumulators' operands come first.
pub struct OverAggregate {
    pub clock: Clock,
    pub frame: OverFrame,
    pub calls: Vec<OverCall>,
    pub accumulators: Accumulators,
    /// The number of the input's columns.
    pub width: usize,
}

impl StreamOperator for OverAggregate {
    fn on_row(
        &self,
        InputRow {
            scope,
            time,
            row,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let lateness = match self.frame {
            _ if self.clock == Clock::Processing => None,
            OverFrame::Rows(_) | OverFrame::Range(_) => sort::overtaken(&scope, time, context),
            _ => (time <= context.progress).then_some(RowOutcome::Late(Lateness::BehindWatermark)),
        };
        if let Some(late) = lateness {
            return Ok(late);
        }
        match self.frame {
            OverFrame::Range(range_ms) => plan_clearing(&scope, time, range_ms, context),
            OverFrame::AllRows | OverFrame::AllRange if self.clock == Clock::Processing => {
                context.renew(&scope, None)
            }
            _ => context.renew_cleanup_timer(&scope),
        }
        let row = [row, operands].concat();
        match self.clock {
            Clock::Event => Ok(sort::hold(scope, (time, Value::Null), row, context)),
            Clock::Processing => self
                .advance(&scope, time, vec![row], context)
                .map(|()| RowOutcome::Passed),
        }
    }

    fn on_timer(
        &self,
        time: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        if context.state.get(scope).is_some_and(|maps| {
            maps.value(CLEAR_AT)
                .is_some_and(|at| EventTime::of(&at[0]) <= time)
        }) {
            context.state.take(scope);
        }
        let rows = context
            .state
            .update(scope, |maps| sort::release(maps, time));
        if rows.is_empty() {
            return Ok(());
        }
        if !matches!(self.frame, OverFrame::Range(_)) {
            context.renew_cleanup_timer(scope);
        }
        self.advance(scope, time, rows, context)
    }

    /// Rows that still wait for the watermark are never dropped.
    fn outlives_ttl(&self, maps: &Maps) -> bool {
        maps.entries(WAITING).next().is_some()
    }

    fn can_emit(&self, _: EventTime, _: &KeyNamespace, maps: &Maps) -> bool {
        maps.entries(WAITING).next().is_some()
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const {
            &[
                StateDescriptor::of(FRAME, "in frame", 0),
                StateDescriptor::of(WAITING, "waiting", 0),
            ]
        }
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        Some(&self.accumulators).filter(|accumulators| !accumulators.calls.is_empty())
    }
}

/// Half a range of slack saves setting a timer for every row.
fn plan_clearing(
    scope: &KeyNamespace,
    time: EventTime,
    range_ms: i64,
    context: &mut OperatorContext<'_>,
) {
    let planned = context
        .state
        .get(scope)
        .and_then(|maps| Some(EventTime::of(&maps.value(CLEAR_AT)?[0])));
    if planned.is_none_or(|planned| planned <= time.plus(range_ms)) {
        let clear_at = time.plus(range_ms + range_ms / 2 + 1);
        context.state.update(scope, |maps| {
            maps.set_value(CLEAR_AT, vec![clear_at.value()])
        });
        context.state.set_timer(clear_at, scope.clone());
    }
}

impl OverAggregate {
    /// Moves the frame over the rows of one time, and emits them.
    fn advance(
        &self,
        scope: &KeyNamespace,
        time: EventTime,
        rows: Vec<Row>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let together = if matches!(self.frame, OverFrame::AllRange | OverFrame::Range(_)) {
            rows.len()
        } else {
            1
        };
        for peers in rows.chunks(together) {
            let values = context.state.update(scope, |maps| {
                self.take_in(maps, time, peers, context.dialect)
            })?;
            context.emit_all(
                peers
                    .iter()
                    .map(|row| (RowKind::Insert, [&row[..self.width], &values].concat())),
            );
        }
        Ok(())
    }

    /// Gives the values that all of `peers` get.
    fn take_in(
        &self,
        maps: &mut Maps,
        time: EventTime,
        peers: &[Row],
        dialect: Dialect,
    ) -> Result<Row> {
        maps.set_value(RELEASED, vec![time.value()]);
        let counts = maps.get_or(COUNTS, Row::new(), || vec![Value::Int(0); 2]);
        let (latest, distinct) = (
            bump(&mut counts[0], peers.len() as i64),
            bump(&mut counts[1], 1),
        );
        let first = latest + 1 - peers.len() as i64;
        for (number, row) in (first..).zip(peers) {
            maps.put(
                FRAME,
                vec![Value::Int(number)],
                [&row[..], &[time.value()]].concat(),
            );
        }

        let lags = self.calls.iter().map(|call| {
            if let OverCall::Lag { rows, .. } = call {
                *rows
            } else {
                -1
            }
        });
        let furthest_lag = lags.max().unwrap_or(-1);
        let has_left = |entry: &Row, row: &Row| match self.frame {
            OverFrame::Rows(before) => entry[0].cell().int() < latest - before,
            OverFrame::Range(range_ms) => EventTime::of(&row[row.len() - 1]) < time.plus(-range_ms),
            OverFrame::AllRows | OverFrame::AllRange => {
                entry[0].cell().int() < latest - furthest_lag
            }
        };
        while let Some((_, row)) = maps.pop_first_if(FRAME, has_left) {
            if let OverFrame::Rows(_) | OverFrame::Range(_) = self.frame {
                self.accumulators
                    .apply(maps, RowKind::Delete, &row[self.width..], dialect)?;
            }
        }
        // Flink adds the new rows only after it has taken out the old, which decides how a sum of
        // doubles rounds.
        for row in peers {
            self.accumulators
                .apply(maps, RowKind::Insert, &row[self.width..], dialect)?;
        }

        let mut results = self
            .accumulators
            .results(maps, dialect)?
            .into_iter()
            .flatten();
        let value = |call: &OverCall| match *call {
            OverCall::Aggregate => results.next().unwrap_or(Value::Null),
            OverCall::RowNumber | OverCall::Rank => Value::Int(first),
            OverCall::DenseRank => Value::Int(distinct),
            OverCall::Lag { rows, operand } => {
                match maps.get(FRAME, vec![Value::Int(latest - rows)]) {
                    Some(earlier) => earlier[self.width + operand].clone(),
                    None => peers[peers.len() - 1][self.width + operand + 1].clone(),
                }
            }
        };
        Ok(self.calls.iter().map(value).collect())
    }
}
