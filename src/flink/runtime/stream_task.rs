//! One step of a task: it handles what it has taken from a channel, and passes the result through
//! its chain.

use super::cost;
use super::event::TraceEvent;
use super::task::{Task, TaskRole};
use crate::base::error::Result;
use crate::base::limits;
use crate::data::Row;
use crate::flink::audit::row_trace::{RowOutcome, RowTrace, TimeSample};
use crate::flink::connectors::ExternalSink;
use crate::flink::extension_types::ExtensionSignal;
use crate::flink::graph::{EdgeId, JobPlan};
use crate::flink::network::{Change, Changes, RowMeta, StreamElement};
use crate::flink::operators::{
    ClockAdvance, Eviction, FiredWindow, InputBatch, ObservedRow, OutputWatermark, TaskClocks,
};
use crate::flink::state::TimeDomain;
use crate::flink::time::{Clock, EventTime, Watermark};
use crate::labs::load::{Controls, Handled};
use crate::sim::{Duration, Time, Timed};

/// How many sightings a task remembers.
pub const SIGHTINGS_MAX: usize = 96;

#[derive(Clone)]
pub enum PendingInput {
    Rows {
        /// `None` for rows that were restored.
        input: Option<usize>,
        port: usize,
        changes: Changes,
    },
    Watermark {
        input: usize,
        watermark: Watermark,
    },
    Idle {
        input: usize,
        is_idle: bool,
    },
    /// The operator's clock has moved on. A watermark that moved it goes on only behind all that
    /// its timers give.
    Timers {
        then_passes_watermark: bool,
    },
    /// The task itself has become idle, or is so no longer.
    Status(bool),
    Signal(Signal),
}

/// Word from the job to one task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signal {
    Started,
    /// The task is about to pass a barrier on, so what the operator emits now belongs to that
    /// checkpoint.
    Barrier,
    Extension(ExtensionSignal),
    /// No row is left in the loop, so its head may pass this watermark on.
    LoopEmpty(EventTime),
    /// The loop is empty and all its inputs are idle, or that is so no longer.
    LoopIdle(bool),
}

/// An element for one edge, or for every one.
pub(crate) type RoutedElement = (Option<EdgeId>, StreamElement);

/// What one step produced.
#[derive(Default)]
pub struct StepOutput {
    pub output: Vec<RoutedElement>,
    pub events: Vec<TraceEvent>,
    /// Of the rows that are followed.
    pub fates: Vec<RowTrace>,
    /// Taken in and produced, which is what the step costs.
    pub rows: u64,
    pub extra_time: Duration,
    /// Work that costs no time, and still fills the step.
    pub effort: u64,
    /// Taken in alone.
    pub rows_in: u64,
    /// What the chained operators have cost.
    pub chained_time: Duration,
    /// The rows of each side output, until they are passed on.
    pub aside: Vec<(usize, Changes)>,
    /// What its stateful operator has handled. `None` if nothing has a use for that.
    pub handled: Option<Vec<Handled>>,
}

impl Task {
    pub(crate) fn readings(&self, blueprint: &JobPlan, now: Time) -> TaskClocks {
        TaskClocks {
            dialect: blueprint.dialect,
            now: EventTime(now.wall_clock_ms()),
            watermark: self.watermark.time,
        }
    }

    /// What a step costs the task's own operator.
    pub(crate) fn time_for(
        &self,
        work: &StepOutput,
        overhead: Duration,
        JobPlan { graph, .. }: &JobPlan,
    ) -> Duration {
        let usual = if graph.vertex(self.subtask.vertex).is_priced {
            Duration::ZERO
        } else {
            overhead + cost::ROW * work.rows
        };
        let writing = self
            .writer()
            .map_or(Duration::ZERO, |writer| writer.sink.row_time);
        let stated = graph.stations[self.subtask.vertex.0].row_time + writing;
        self.drag
            .stretch(usual + work.extra_time + stated * work.rows_in)
    }

    pub(crate) fn fate(&self, meta: RowMeta, key: Row, verdict: RowOutcome) -> RowTrace {
        RowTrace {
            task: self.subtask,
            origin: meta.origin,
            is_replay: meta.is_replay,
            key,
            time: meta.time,
            watermark: self.watermark,
            operand: None,
            verdict,
        }
    }

    /// When the next of its operator's timers is due, of those that go by the processing clock.
    pub(crate) fn next_timer(&self) -> Option<EventTime> {
        let TaskRole::Keyed(operator, state) = &self.role else {
            return None;
        };
        operator.next_processing_timer(state)
    }

    /// When the processing clock next gives it something to do.
    pub(crate) fn next_deadline(&self) -> Option<Time> {
        let state = self.state()?;
        let compacted = state.background_work_due();
        let first = [
            self.next_timer(),
            state.timers().next_time(TimeDomain::Expiry),
            compacted,
        ]
        .into_iter()
        .flatten()
        .min()?;
        (!self.is_drained).then(|| Time::at_wall_clock(first.0))
    }

    /// Handles the next unread element, and puts back whatever of it does not fit in one step.
    pub(crate) fn process(
        &mut self,
        blueprint: &JobPlan,
        (outside, controls): (&mut ExternalSink, &mut Controls),
        now: Time,
        work: &mut StepOutput,
    ) -> Result<()> {
        let (was_idle, Some(unread)) = (self.valve.is_idle(), self.unread.pop_front()) else {
            return Ok(());
        };
        let risen = match unread {
            PendingInput::Watermark { input, watermark } => self.valve.advance(input, watermark),
            PendingInput::Idle { input, is_idle } => self.valve.set_idle(input, is_idle),
            other => {
                let output = self.handle(other, blueprint, outside, now, work)?;
                return self.pass_on(
                    output,
                    (blueprint, controls),
                    self.readings(blueprint, now),
                    work,
                );
            }
        };
        if self.valve.is_idle() != was_idle
            && ((was_idle && self.has_sent_idle) || !self.holds_back())
        {
            self.unread.push_front(PendingInput::Status(!was_idle));
        }
        if let Some(risen) = risen.filter(|risen| risen.time > self.watermark.time) {
            self.watermark = risen;
            self.unread.push_front(PendingInput::Timers {
                then_passes_watermark: true,
            });
        }
        Ok(())
    }

    fn handle(
        &mut self,
        unread: PendingInput,
        blueprint: &JobPlan,
        outside: &mut ExternalSink,
        now: Time,
        work: &mut StepOutput,
    ) -> Result<Vec<StreamElement>> {
        Ok(match (unread, &mut self.role) {
            (PendingInput::Status(is_idle), _) => vec![StreamElement::Idle(is_idle)],
            (unread, TaskRole::Keyed(..)) => self.run_operator(unread, blueprint, now, work)?,
            (PendingInput::Rows { changes, .. }, role) => {
                work.rows_in += changes.len() as u64;
                work.rows += changes.len() as u64;
                let TaskRole::Sink(writer) = role else {
                    return Ok(vec![StreamElement::Rows(changes)]);
                };
                writer.sink.check(&changes.rows)?;
                if writer.sink.keeps_rows {
                    for (
                        row,
                        &RowMeta {
                            kind,
                            origin,
                            is_replay,
                            ..
                        },
                    ) in changes.meta.iter().enumerate()
                    {
                        writer.write(
                            Change {
                                kind,
                                row: changes.rows.row(row),
                                origin,
                                is_replay,
                            },
                            outside,
                            now,
                        );
                    }
                }
                limits::RESULT_ROWS.check((outside.changelog.len() + writer.open.len()) as u64)?;
                let followed = changes
                    .meta
                    .iter()
                    .enumerate()
                    .filter(|(_, meta)| blueprint.is_followed(meta.origin));
                work.fates.extend(followed.map(|(row, meta)| {
                    self.fate(*meta, changes.rows.row(row), RowOutcome::Written(meta.kind))
                }));
                Vec::new()
            }
            (PendingInput::Signal(Signal::LoopEmpty(time)), _) => {
                vec![StreamElement::Watermark(Watermark { time, set_by: None })]
            }
            (PendingInput::Signal(Signal::LoopIdle(is_idle)), _) => {
                vec![StreamElement::Idle(is_idle)]
            }
            _ if self.forward_inputs < self.inputs.len() => Vec::new(),
            _ => vec![StreamElement::Watermark(self.watermark)],
        })
    }

    pub(crate) fn run_operator(
        &mut self,
        unread: PendingInput,
        blueprint: &JobPlan,
        now: Time,
        work: &mut StepOutput,
    ) -> Result<Vec<StreamElement>> {
        let clocks = self.readings(blueprint, now);
        let TaskRole::Keyed(operator, state) = &mut self.role else {
            return Ok(Vec::new());
        };
        let task = self.subtask;
        let watermark = self.watermark;
        let clock = operator.clock();
        let is_timed = clock.is_some() || operator.logic().traits().waits_for_time;
        let mut step = operator.begin_step(state, clocks);
        let mut sightings = Vec::new();
        let mut passes_watermark = false;
        let mut note = |cause: &dyn Fn() -> PendingInput, is_unfinished: bool| {
            if let Some(all) = &mut work.handled {
                all.push(Handled {
                    cause: cause(),
                    watermark,
                    at: now,
                    is_unfinished,
                    spent_at: None,
                });
            }
        };
        match unread {
            PendingInput::Rows {
                input,
                port,
                changes,
            } => {
                let is_followed = |row: usize| blueprint.is_followed(changes.meta[row].origin);
                let is_sighted = |row: usize| is_timed && changes.len() - row <= SIGHTINGS_MAX;
                let progress = step.process_batch(InputBatch {
                    port,
                    changes: &changes,
                    key_groups: blueprint.grouping(task.vertex),
                    is_observed: &|row| is_followed(row) || is_sighted(row),
                })?;
                for ObservedRow {
                    position,
                    time,
                    outcome,
                } in progress.observed
                {
                    let meta = changes.meta[position];
                    let fate = RowTrace {
                        task,
                        origin: meta.origin,
                        is_replay: meta.is_replay,
                        key: operator.layout().key_values(&changes.rows, position),
                        time: time.or(meta.time),
                        watermark,
                        operand: operator.shown_operand(port, &changes.rows, position),
                        verdict: outcome,
                    };
                    if fate.verdict.is_late() {
                        self.late_rows += 1;
                        work.events.push(TraceEvent::RowDropped(fate.clone()));
                    }
                    if is_followed(position) {
                        work.fates.push(fate.clone());
                    }
                    if is_sighted(position) {
                        sightings.push(TimeSample::Row(fate.into()));
                    }
                }
                let handled = progress.rows_handled;
                if handled < changes.len() {
                    self.unread.push_front(PendingInput::Rows {
                        input,
                        port,
                        changes: changes.slice(handled..changes.len()),
                    });
                }
                work.rows_in += handled as u64;
                note(
                    &|| PendingInput::Rows {
                        input,
                        port,
                        changes: changes.slice(0..handled),
                    },
                    false,
                );
                work.rows += handled as u64;
            }
            PendingInput::Timers {
                then_passes_watermark,
            } => {
                let advance = if then_passes_watermark {
                    ClockAdvance::Watermark
                } else {
                    ClockAdvance::ProcessingTime
                };
                let progress = step.fire_timers(advance)?;
                if let Some((key, others)) = progress.expired {
                    work.events.push(TraceEvent::Expired { task, key, others });
                }
                note(
                    &|| PendingInput::Timers {
                        then_passes_watermark,
                    },
                    !progress.is_done,
                );
                if !progress.is_done {
                    self.unread.push_front(PendingInput::Timers {
                        then_passes_watermark,
                    });
                } else if then_passes_watermark {
                    if watermark.time == EventTime::END {
                        step.finish(task.index)?;
                    }
                    passes_watermark = true;
                    if is_timed && clock != Some(Clock::Processing) {
                        sightings.push(TimeSample::Watermark(watermark.time));
                    }
                }
            }
            PendingInput::Signal(signal) => {
                note(&|| PendingInput::Signal(signal), false);
                step.call(|logic, context| match signal {
                    Signal::Started => logic.open(context),
                    Signal::Barrier => logic.before_barrier(context),
                    Signal::Extension(signal) => logic.on_signal(signal, context),
                    Signal::LoopEmpty(_) | Signal::LoopIdle(_) => Ok(()),
                })?;
            }
            _ => {}
        }
        let progress = step.current_time();
        let output = step.into_output();
        let passed = match operator.logic().output_watermark(watermark.time, state) {
            OutputWatermark::Own(time) => {
                (time > self.sent_watermark).then_some(Watermark { time, set_by: None })
            }
            OutputWatermark::Follows { delay_ms } => passes_watermark.then_some(Watermark {
                time: watermark.time.plus(-delay_ms),
                ..watermark
            }),
        };

        work.rows += (output.rows.len() + output.side_rows.len()) as u64;
        work.effort += output.effort;
        work.extra_time += output.extra_time;
        let rows = operator.main_output(&output).map(StreamElement::Rows);
        work.aside.extend(operator.side_outputs(&output));
        for event in output.events {
            work.events
                .push(TraceEvent::Remarked(task, Box::new(event)));
        }
        for Eviction { key, time, reach } in output.evictions {
            work.events.push(TraceEvent::Evicted {
                task,
                key,
                time,
                reach,
            });
        }
        for FiredWindow { window, rows } in output.fired_windows {
            work.events.push(TraceEvent::WindowFired {
                task,
                window,
                progress,
                rows,
            });
        }
        self.sightings
            .extend(sightings.into_iter().map(|event| Timed { at: now, event }));
        self.sightings
            .drain(..self.sightings.len().saturating_sub(SIGHTINGS_MAX));
        Ok(rows
            .into_iter()
            .chain(passed.map(StreamElement::Watermark))
            .collect())
    }
}
