//! Hands one item of a task's mailbox to its stateful operator, and collects what comes of it: the
//! output, the watermark that may follow that, and what the page is to be told.

use super::mailbox::PendingInput;
use super::metrics::TIME_SAMPLES_KEPT;
use super::step::{HeadOutput, JournalEntry, StepContext, StepOutput};
use crate::base::error::Result;
use crate::flink::audit::row_trace::{RowTrace, TimeSample};
use crate::flink::network::{Changes, StreamElement};
use crate::flink::operators::{
    ClockAdvance, InputBatch, KeyedOperator, ObservedRow, OperatorOutput, OperatorStep,
    OutputWatermark,
};
use crate::flink::runtime::trace::TraceEvent;
use crate::flink::state::KeyedState;
use crate::flink::time::{Clock, EventTime, Watermark};

pub(super) struct OperatorDriver<'a> {
    call: OperatorCall<'a>,
    state: &'a mut KeyedState,
}

/// The operator, and the circumstances in which it is called.
#[derive(Clone, Copy)]
struct OperatorCall<'a> {
    operator: &'a KeyedOperator,
    context: StepContext<'a>,
}

/// What came of one item of the mailbox.
pub(super) struct Handled {
    pub output: HeadOutput,
    /// The watermark that goes out behind the output, if there is one.
    pub watermark: Option<NextWatermark>,
    /// What did not fit in the step, and has to be handled next.
    pub leftover: Option<PendingInput>,
}

pub(super) enum NextWatermark {
    /// The input's watermark, which has fired all its timers.
    Forwarded(Watermark),
    /// The operator's own time, which is news only if it is later than the last one sent.
    Own(EventTime),
}

impl<'a> OperatorDriver<'a> {
    pub fn new(
        operator: &'a KeyedOperator,
        state: &'a mut KeyedState,
        context: StepContext<'a>,
    ) -> OperatorDriver<'a> {
        OperatorDriver {
            call: OperatorCall { operator, context },
            state,
        }
    }

    pub fn handle(self, input: PendingInput, step: &mut StepOutput) -> Result<Handled> {
        let OperatorDriver { call, state } = self;
        let OperatorCall { operator, context } = call;
        let is_watermark = matches!(input, PendingInput::Timers(ClockAdvance::Watermark));

        let mut running = operator.begin_step(state, context.clocks());
        let leftover = match input {
            PendingInput::Rows {
                input,
                port,
                changes,
            } => call.process_rows(&mut running, input, port, changes, step)?,
            PendingInput::Timers(advance) => call.fire_timers(&mut running, advance, step)?,
            control => {
                running.call(|logic, context| match control {
                    PendingInput::Open => logic.open(context),
                    PendingInput::BeforeBarrier => logic.before_barrier(context),
                    PendingInput::Signal(signal) => logic.on_signal(signal, context),
                    _ => unreachable!("the task handles watermarks and idleness itself"),
                })?;
                call.write_journal(step, false, || control);
                None
            }
        };
        let operator_time = running.current_time();
        let output = call.collect(running.into_output(), operator_time, step);

        let input_watermark = context.watermark;
        let watermark = match operator
            .logic()
            .output_watermark(input_watermark.time, state)
        {
            OutputWatermark::Own(time) => Some(NextWatermark::Own(time)),
            OutputWatermark::Follows { delay_ms } if is_watermark && leftover.is_none() => {
                let time = input_watermark.time.plus(-delay_ms);
                Some(NextWatermark::Forwarded(Watermark {
                    time,
                    ..input_watermark
                }))
            }
            OutputWatermark::Follows { .. } => None,
        };
        Ok(Handled {
            output,
            watermark,
            leftover,
        })
    }
}

impl OperatorCall<'_> {
    /// Returns the rows that did not fit in the step.
    fn process_rows(
        self,
        running: &mut OperatorStep<'_>,
        input: Option<usize>,
        port: usize,
        changes: Changes,
        step: &mut StepOutput,
    ) -> Result<Option<PendingInput>> {
        let plan = self.context.plan;
        let is_observed = |row: usize| {
            is_among_latest(row, &changes) || plan.is_followed(changes.meta[row].origin)
        };
        let progress = running.process_batch(InputBatch {
            port,
            changes: &changes,
            key_groups: plan.key_groups(self.context.task.vertex),
            is_observed: &is_observed,
        })?;
        for observed in progress.observed {
            self.report_row(observed, port, &changes, step);
        }

        let handled = progress.rows_handled;
        let rows = |range| PendingInput::Rows {
            input,
            port,
            changes: changes.slice(range),
        };
        step.cost.rows_in += handled as u64;
        self.write_journal(step, false, || rows(0..handled));
        Ok((handled < changes.len()).then(|| rows(handled..changes.len())))
    }

    /// Returns the same request again if timers may still be due.
    fn fire_timers(
        self,
        running: &mut OperatorStep<'_>,
        advance: ClockAdvance,
        step: &mut StepOutput,
    ) -> Result<Option<PendingInput>> {
        let StepContext {
            task, watermark, ..
        } = self.context;
        let progress = running.fire_timers(advance)?;
        if let Some((key, others)) = progress.expired {
            step.events.push(TraceEvent::Expired { task, key, others });
        }
        self.write_journal(step, !progress.is_done, || PendingInput::Timers(advance));
        if !progress.is_done {
            return Ok(Some(PendingInput::Timers(advance)));
        }

        if advance == ClockAdvance::Watermark {
            if watermark.time == EventTime::END {
                running.finish(task.index)?;
            }
            if self.goes_by_time() && self.operator.clock() != Some(Clock::Processing) {
                step.time_samples
                    .push(TimeSample::Watermark(watermark.time));
            }
        }
        Ok(None)
    }

    /// Tells the log of a late row, and the page of one that it follows or draws.
    fn report_row(
        self,
        observed: ObservedRow,
        port: usize,
        changes: &Changes,
        step: &mut StepOutput,
    ) {
        let row = observed.position;
        let meta = changes.meta[row];
        let is_late = observed.outcome.is_late();
        let is_followed = self.context.plan.is_followed(meta.origin);
        let is_drawn = self.goes_by_time() && is_among_latest(row, changes);
        if !(is_late || is_followed || is_drawn) {
            return;
        }

        let key = self.operator.layout().key_values(&changes.rows, row);
        let trace = RowTrace {
            time: observed.time.or(meta.time),
            operand: self.operator.shown_operand(port, &changes.rows, row),
            ..self.context.trace(meta, key, observed.outcome)
        };
        if is_late {
            step.late_rows += 1;
            step.events.push(TraceEvent::RowDropped(trace.clone()));
        }
        if is_followed {
            step.row_traces.push(trace.clone());
        }
        if is_drawn {
            step.time_samples.push(TimeSample::Row(trace.into()));
        }
    }

    /// Adds the operator's costs and events to the step, and returns its rows as columns.
    fn collect(
        self,
        output: OperatorOutput,
        operator_time: EventTime,
        step: &mut StepOutput,
    ) -> HeadOutput {
        let task = self.context.task;
        let rows = HeadOutput {
            elements: Vec::from_iter(self.operator.main_output(&output).map(StreamElement::Rows)),
            side_outputs: self.operator.side_outputs(&output),
        };

        step.cost.rows_out += (output.rows.len() + output.side_rows.len()) as u64;
        step.cost.effort += output.effort;
        step.cost.extra_time += output.extra_time;
        for event in output.events {
            step.events
                .push(TraceEvent::Operator(task, Box::new(event)));
        }
        for evicted in output.evictions {
            step.events.push(TraceEvent::Evicted {
                task,
                key: evicted.key,
                time: evicted.time,
                reach: evicted.reach,
            });
        }
        for fired in output.fired_windows {
            step.events.push(TraceEvent::WindowFired {
                task,
                window: fired.window,
                progress: operator_time,
                rows: fired.rows,
            });
        }
        rows
    }

    fn write_journal(
        self,
        step: &mut StepOutput,
        is_unfinished: bool,
        input: impl FnOnce() -> PendingInput,
    ) {
        if let Some(journal) = &mut step.journal {
            journal.push(JournalEntry {
                input: input(),
                watermark: self.context.watermark,
                at: self.context.now,
                is_unfinished,
            });
        }
    }

    /// Whether the operator waits for any clock, and so has a picture of time.
    fn goes_by_time(self) -> bool {
        self.operator.clock().is_some() || self.operator.logic().traits().waits_for_time
    }
}

/// Whether a row can be among those that the task remembers once the whole batch is handled.
fn is_among_latest(row: usize, changes: &Changes) -> bool {
    row + TIME_SAMPLES_KEPT >= changes.len()
}
