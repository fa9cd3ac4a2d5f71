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
use crate::flink::graph::{EdgeId, JobPlan};
use crate::flink::network::{Change, Changes, Lane, RowMeta, StreamElement};
use crate::flink::operators::{OperatorContext, TaskClocks};
use crate::flink::state::{Maps, Purpose};
use crate::flink::time::{Clock, EventTime, Watermark};
use crate::labs::load::{Controls, Handled};
use crate::sim::{Duration, Time, Timed};

/// A step goes on until it has taken in and produced about this many rows.
pub(crate) const STEP_ROWS: u64 = 1024;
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
    /// Every stage has finished the micro-batch that this receiver started.
    BatchDone,
    /// The inputs of all receivers have ended, so this batch is their last.
    LastBatch(i64),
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
        let own = state
            .next_time(Purpose::Operator)
            .filter(|_| operator.clock() == Some(Clock::Processing));
        own.map(|time| time.plus(1))
            .into_iter()
            .chain(state.next_time(Purpose::Processing))
            .min()
    }

    /// When the processing clock next gives it something to do.
    pub(crate) fn next_deadline(&self) -> Option<Time> {
        let state = self.state()?;
        let compacted = state
            .tree
            .as_ref()
            .and_then(|tree| Some(tree.compaction.as_ref()?.1));
        let first = [
            self.next_timer(),
            state.next_time(Purpose::Expiry),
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
        let TaskRole::Keyed(operator, state) = &mut self.role else {
            return Ok(Vec::new());
        };
        let (task, watermark, wall_clock, clock) = (
            self.subtask,
            self.watermark,
            EventTime(now.wall_clock_ms()),
            operator.clock(),
        );
        let mut context = OperatorContext {
            dialect: blueprint.dialect,
            progress: if clock == Some(Clock::Processing) {
                wall_clock.plus(-1)
            } else {
                watermark.time
            },
            now: wall_clock,
            ttl: operator.ttls[0],
            state,
            cause: RowMeta::insert(None, Lane::Partition(0)),
            output: Vec::new(),
            aside: Vec::new(),
            remarks: Vec::new(),
            effort: 0,
            extra_time: Duration::ZERO,
            fired: Vec::new(),
            evicted: Vec::new(),
        };
        let (mut sightings, mut passed, grouping) =
            (Vec::new(), None, blueprint.grouping(task.vertex));
        let is_timed = clock.is_some() || operator.logic.waits_for_time();
        let has_room = |context: &OperatorContext<'_>| {
            (context.output.len() + context.aside.len()) as u64 + context.effort < STEP_ROWS
        };
        let mut note = |cause: &dyn Fn() -> PendingInput, is_unfinished: bool| {
            work.handled.iter_mut().for_each(|all| {
                all.push(Handled {
                    cause: cause(),
                    watermark,
                    at: now,
                    is_unfinished,
                    spent_at: None,
                })
            })
        };
        match unread {
            PendingInput::Rows {
                input,
                port,
                changes,
            } => {
                let mut handled = 0;
                while handled < changes.len() && has_room(&context) {
                    // What becomes of the others is noted row by row.
                    let unwatched = (handled..changes.len().saturating_sub(SIGHTINGS_MAX))
                        .take_while(|row| !blueprint.is_followed(changes.meta[*row].origin));
                    if unwatched.clone().next().is_some() {
                        handled +=
                            operator.fold_rows(&changes, unwatched, grouping, &mut context)?;
                    }
                    let meta = changes.meta[handled];
                    let (time, verdict) =
                        operator.on_row(port, (&changes, handled), grouping, &mut context)?;
                    handled += 1;
                    let (is_followed, is_sighted) = (
                        blueprint.is_followed(meta.origin),
                        is_timed && changes.len() - handled < SIGHTINGS_MAX,
                    );
                    if !(is_followed || is_sighted || verdict.is_late()) {
                        continue;
                    }
                    let key = operator.key_of(&changes.rows, handled - 1);
                    let (time, operand) = (
                        time.or(meta.time),
                        operator.operand_of(&changes.rows, handled - 1),
                    );
                    let fate = RowTrace {
                        task,
                        origin: meta.origin,
                        is_replay: meta.is_replay,
                        key,
                        time,
                        watermark,
                        operand,
                        verdict,
                    };
                    if fate.verdict.is_late() {
                        self.late_rows += 1;
                        work.events.push(TraceEvent::RowDropped(fate.clone()));
                    }
                    work.fates.extend(is_followed.then(|| fate.clone()));
                    sightings.extend(is_sighted.then(|| TimeSample::Row(fate.into())));
                }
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
                limits::STATE_ENTRIES.check(context.state.entry_count() as u64)?;
            }
            PendingInput::Timers {
                then_passes_watermark,
            } => {
                let postponed = |maps: &Maps| operator.postponed_expiry(maps, wall_clock);
                let mut expired =
                    std::iter::from_fn(|| context.state.expire_next(wall_clock, postponed))
                        .map(|scope| scope.key);
                let first = expired.next();
                work.events.extend(first.map(|key| TraceEvent::Expired {
                    task,
                    key,
                    others: expired.count() as u64,
                }));
                let goes_by_this_clock =
                    then_passes_watermark != (clock == Some(Clock::Processing));
                while !then_passes_watermark
                    && has_room(&context)
                    && operator.fire_next_by_machine(&mut context)?
                {}
                while goes_by_this_clock
                    && has_room(&context)
                    && operator.fire_next(&mut context)?
                {}
                note(
                    &|| PendingInput::Timers {
                        then_passes_watermark,
                    },
                    !has_room(&context),
                );
                if !has_room(&context) {
                    self.unread.push_front(PendingInput::Timers {
                        then_passes_watermark,
                    });
                } else if then_passes_watermark {
                    if watermark.time == EventTime::END {
                        context.cause = RowMeta::insert(None, Lane::Partition(task.index));
                        operator.logic.on_end(&mut context)?;
                    }
                    passed = Some(Watermark {
                        time: watermark.time.plus(-operator.logic.watermark_lag_ms()),
                        ..watermark
                    });
                    sightings.extend(
                        (is_timed && clock != Some(Clock::Processing))
                            .then_some(TimeSample::Watermark(watermark.time)),
                    );
                }
            }
            PendingInput::Signal(signal) => {
                note(&|| PendingInput::Signal(signal), false);
                operator.logic.on_signal(signal, &mut context)?
            }
            _ => {}
        }
        if let Some(time) = operator.logic.own_watermark(watermark.time, context.state) {
            passed = (time > self.sent_watermark).then_some(Watermark { time, set_by: None });
        }

        work.rows += (context.output.len() + context.aside.len()) as u64;
        (work.effort, work.extra_time) = (
            work.effort + context.effort,
            work.extra_time + context.extra_time,
        );
        work.events.extend(
            context
                .remarks
                .into_iter()
                .map(|remark| TraceEvent::Remarked(task, Box::new(remark))),
        );
        let progress = context.progress;
        work.events
            .extend(
                context
                    .evicted
                    .into_iter()
                    .map(|(key, time, reach)| TraceEvent::Evicted {
                        task,
                        key,
                        time,
                        reach,
                    }),
            );
        work.events.extend(
            context
                .fired
                .iter()
                .map(|&(window, rows)| TraceEvent::WindowFired {
                    task,
                    window,
                    progress,
                    rows,
                }),
        );
        let rows = (!context.output.is_empty())
            .then(|| StreamElement::Rows(operator.to_changes(0, &context.output)));
        let side_rows = |side: usize| {
            let rows: Vec<_> = context
                .aside
                .iter()
                .filter(|(own, _)| *own == side)
                .map(|(_, row)| row.clone())
                .collect();
            (!rows.is_empty()).then(|| (side, operator.to_changes(side, &rows)))
        };
        work.aside
            .extend((1..=operator.side_types.len()).filter_map(side_rows));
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
