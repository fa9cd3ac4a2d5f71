//! OVER in order of time: Flink's `RowTimeRowsBoundedPrecedingFunction` and its siblings, one for
//! each clock and each kind of frame.
//!
//! Rows wait for the watermark, and are then taken in order. One set of accumulators follows the
//! frame: a row is accumulated as it enters, and retracted as it leaves. So a long frame takes no
//! more work for each row than a short one.

use super::call::{OverCall, OverFrame};
use crate::base::error::Result;
use crate::data::{Dialect, Row, RowKind, Value};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::operators::aggregate::Accumulators;
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::sort::{SortBuffer, TimeOrder};
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{
    AsTimestamp, KeyNamespace, MapState, StateEntries, StateId, Timer, ValueState, state_value,
};
use crate::flink::time::{Clock, EventTime};

struct FrameRow<R = Row> {
    /// The input's columns, and then the operands.
    row: R,
    time: AsTimestamp,
}

state_value!(FrameRow { ..row, time });

/// How far a key has got.
#[derive(Clone, Copy, Default)]
struct OverCounts {
    rows: i64,
    /// How many sets of peers there have been.
    peer_groups: i64,
}

state_value!(OverCounts { rows, peer_groups });

/// The rows that will be needed again, to be retracted or for a LAG, by their numbers from 1.
const FRAME: MapState<i64, FrameRow> = MapState::new(StateId::Operator(2));
const COUNTS: ValueState<OverCounts> = ValueState::new(StateId::Operator(3));
/// When the state of a RANGE frame is cleared, unless another row comes.
const CLEAR_AT: ValueState<AsTimestamp> = ValueState::new(StateId::Operator(4));

/// Emits rows that are the input's, and then a value for each call.
pub struct OverAggregate {
    pub clock: Clock,
    pub frame: OverFrame,
    pub calls: Vec<OverCall>,
    /// Their operands are the first of a row's.
    pub accumulators: Accumulators,
    /// The number of the input's columns.
    pub width: usize,
}

impl OverAggregate {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let InputRow {
            namespace,
            time,
            row,
            operands,
            ..
        } = input;
        if let Some(lateness) = self.lateness(&namespace, time, context) {
            return Ok(RowOutcome::Late(lateness));
        }
        match self.frame {
            OverFrame::Range(range_ms) => postpone_clearing(&namespace, time, range_ms, context),
            OverFrame::AllRows | OverFrame::AllRange if self.clock == Clock::Processing => {
                context.renew_ttl(&namespace)
            }
            _ => context.renew_cleanup_timer(&namespace),
        }
        let row = [row, operands].concat();
        if self.clock == Clock::Processing {
            self.emit_rows_of(&namespace, time, &[row], context)?;
            return Ok(RowOutcome::Passed);
        }
        Ok(SortBuffer::hold(
            namespace,
            TimeOrder {
                time,
                tie_break: Value::Null,
            },
            row,
            context,
        ))
    }

    /// Flink's bounded and unbounded functions differ in which rows they drop.
    fn lateness(
        &self,
        namespace: &KeyNamespace,
        time: EventTime,
        context: &OperatorContext<'_>,
    ) -> Option<Lateness> {
        match self.clock {
            Clock::Processing => None,
            Clock::Event if self.frame.is_bounded() => {
                SortBuffer::lateness(namespace, time, context)
            }
            Clock::Event => (time <= context.current_time()).then_some(Lateness::BehindWatermark),
        }
    }

    /// Moves the frame over the rows of one time, and emits them.
    fn emit_rows_of(
        &self,
        namespace: &KeyNamespace,
        time: EventTime,
        rows: &[Row],
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let dialect = context.dialect();
        let rows_at_once = if self.frame.includes_peers() {
            rows.len()
        } else {
            1
        };
        for peers in rows.chunks(rows_at_once) {
            let values = context.state_mut().update(namespace, |state| {
                let counts = self.move_frame(state, time, peers, dialect)?;
                self.values(state, counts, peers, dialect)
            })?;
            context.emit_inserts(
                peers
                    .iter()
                    .map(|row| [&row[..self.width], &values].concat()),
            );
        }
        Ok(())
    }

    /// Makes the frame that of `peers`, and returns the counts that include them.
    fn move_frame(
        &self,
        state: &mut StateEntries,
        time: EventTime,
        peers: &[Row],
        dialect: Dialect,
    ) -> Result<OverCounts> {
        SortBuffer::note_emitted(state, time);
        let mut counts = COUNTS.get(state).unwrap_or_default();
        counts.peer_groups += 1;
        for row in peers {
            counts.rows += 1;
            FRAME.put(
                state,
                counts.rows,
                FrameRow {
                    row: row.clone(),
                    time: AsTimestamp(time),
                },
            );
        }
        COUNTS.set(state, counts);

        let has_left = |number: i64, old: FrameRow<&[Value]>| match self.frame {
            OverFrame::Rows(preceding) => number < counts.rows - preceding,
            OverFrame::Range(range_ms) => old.time.0 < time.plus(-range_ms),
            // No row leaves such a frame, so a row is kept only while a LAG can reach it.
            OverFrame::AllRows | OverFrame::AllRange => self
                .longest_lag()
                .is_none_or(|lag| number < counts.rows - lag),
        };
        while let Some(old) = FRAME.pop_first_if(state, has_left) {
            if self.frame.is_bounded() {
                self.accumulators
                    .apply(state, RowKind::Delete, &old.row[self.width..], dialect)?;
            }
        }
        // Flink accumulates the new rows only after it has retracted the old ones, which decides
        // how a sum of doubles rounds.
        for row in peers {
            self.accumulators
                .apply(state, RowKind::Insert, &row[self.width..], dialect)?;
        }
        Ok(counts)
    }

    fn longest_lag(&self) -> Option<i64> {
        let lag_of = |call: &OverCall| match call {
            OverCall::Lag { rows, .. } => Some(*rows),
            _ => None,
        };
        self.calls.iter().filter_map(lag_of).max()
    }

    /// The value of each call, which all of `peers` get.
    fn values(
        &self,
        state: &StateEntries,
        counts: OverCounts,
        peers: &[Row],
        dialect: Dialect,
    ) -> Result<Row> {
        let mut aggregates = self
            .accumulators
            .results(state, dialect)?
            .into_iter()
            .flatten();
        let mut values = Row::with_capacity(self.calls.len());
        for call in &self.calls {
            values.push(match *call {
                OverCall::Aggregate => aggregates.next().unwrap_or(Value::Null),
                OverCall::RowNumber | OverCall::Rank => {
                    Value::Int(counts.rows + 1 - peers.len() as i64)
                }
                OverCall::DenseRank => Value::Int(counts.peer_groups),
                OverCall::Lag { rows, operand } => match FRAME.get(state, counts.rows - rows) {
                    Some(earlier) => earlier.row[self.width + operand].clone(),
                    None => peers[peers.len() - 1][self.width + operand + 1].clone(),
                },
            });
        }
        Ok(values)
    }
}

fn clearing_time(namespace: &KeyNamespace, context: &OperatorContext<'_>) -> Option<EventTime> {
    let state = context.state().get(namespace)?;
    CLEAR_AT.get(&state).map(|AsTimestamp(time)| time)
}

/// Keeps a key's state until a row of this time has left its RANGE frame. Half a range of slack
/// saves setting a timer for every row.
fn postpone_clearing(
    namespace: &KeyNamespace,
    time: EventTime,
    range_ms: i64,
    context: &mut OperatorContext<'_>,
) {
    if clearing_time(namespace, context).is_some_and(|planned| planned > time.plus(range_ms)) {
        return;
    }
    let clear_at = time.plus(range_ms + range_ms / 2 + 1);
    context.state_mut().update(namespace, |state| {
        CLEAR_AT.set(state, AsTimestamp(clear_at))
    });
    context.timers().register(clear_at, namespace.clone());
}

impl StreamOperator for OverAggregate {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        let namespace = &timer.namespace;
        if clearing_time(namespace, context).is_some_and(|clear_at| clear_at <= timer.time) {
            context.state_mut().take(namespace);
        }
        let rows = context
            .state_mut()
            .update(namespace, |state| SortBuffer::release(state, timer.time));
        if rows.is_empty() {
            return Ok(());
        }
        if !matches!(self.frame, OverFrame::Range(_)) {
            context.renew_cleanup_timer(namespace);
        }
        self.emit_rows_of(namespace, timer.time, &rows, context)
    }

    /// Rows that still wait for the watermark are never dropped.
    fn outlives_ttl(&self, state: &StateEntries) -> bool {
        SortBuffer::has_rows(state)
    }
}

impl InspectOperator for OverAggregate {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        let in_frame = FRAME.values(state).map(|framed| framed.row);
        vec![
            KeptRows::new("in frame", 0, in_frame),
            SortBuffer::kept_rows(state),
        ]
    }

    fn timer_emits(&self, _: EventTime, _: &KeyNamespace, state: &StateEntries) -> bool {
        SortBuffer::has_rows(state)
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        (!self.accumulators.calls.is_empty()).then_some(&self.accumulators)
    }
}
