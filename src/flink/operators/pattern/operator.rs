//! Sorts each key's rows by time, and feeds them to the automaton: Flink's `CepOperator`.

use super::nfa::{COMPLETE, MATCHED_ROWS, Nfa, NfaOutput};
use crate::base::error::Result;
use crate::data::{Direction, Row, sort_key_value};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::StreamOperator;
use crate::flink::operators::sort::{SortBuffer, TimeOrder};
use crate::flink::operators::state_lines::KeptRows;
use crate::flink::state::{KeyNamespace, StateEntries, Timer};
use crate::flink::time::{Clock, EventTime};
use crate::plan::MatchRecognize;

/// Emits rows that are the key, and then the measures. A row's operands are one for each probe, and
/// then the sort keys after the time.
pub struct CepOperator {
    pub clause: MatchRecognize,
    pub clock: Clock,
    /// The number of the input's columns.
    pub width: usize,
}

impl CepOperator {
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
        let (probe_operands, sort_keys) = operands.split_at(self.clause.probes.len());
        let row = [&row[..], probe_operands].concat();
        if self.clock == Clock::Processing {
            self.advance(&namespace, time, vec![row], context)?;
            return Ok(RowOutcome::Passed);
        }
        if time <= context.current_time() {
            return Ok(RowOutcome::Late(Lateness::BehindWatermark));
        }
        let directions: Vec<Direction> = self.clause.order[1..]
            .iter()
            .map(|key| key.direction)
            .collect();
        let order = TimeOrder {
            time,
            tie_break: sort_key_value(sort_keys, &directions),
        };
        Ok(SortBuffer::hold(namespace, order, row, context))
    }

    /// Moves a key's automaton on to `time`, and through the rows that have that time.
    fn advance(
        &self,
        namespace: &KeyNamespace,
        time: EventTime,
        rows: Vec<Row>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let dialect = context.dialect();
        let output = context
            .state_mut()
            .update(namespace, |state| -> Result<NfaOutput> {
                let mut nfa = Nfa::load(&self.clause, self.width, state, time, dialect);
                nfa.time_out()?;
                for row in rows {
                    nfa.process(row)?;
                }
                Ok(nfa.store())
            })?;
        if let Some(timeout) = output.next_timeout {
            context.timers().register(timeout, namespace.clone());
        }
        let key = namespace.key().values();
        context.emit_inserts(
            output
                .matches
                .iter()
                .map(|measures| [key, measures].concat()),
        );
        Ok(())
    }
}

impl StreamOperator for CepOperator {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        let rows = context.state_mut().update(&timer.namespace, |state| {
            SortBuffer::release(state, timer.time)
        });
        self.advance(&timer.namespace, timer.time, rows, context)
    }
}

impl InspectOperator for CepOperator {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        let matched = MATCHED_ROWS.values(state).map(|matched| matched.row);
        vec![
            KeptRows::new("in a run", 0, matched),
            SortBuffer::kept_rows(state),
        ]
    }

    fn timer_emits(&self, _: EventTime, _: &KeyNamespace, state: &StateEntries) -> bool {
        SortBuffer::has_rows(state) || !COMPLETE.is_empty(state)
    }
}
