//! Cuts a stream into micro-batches, as in *Discretized Streams* (Zaharia and others, 2013).
//!
//! The rows that arrive in one interval are one dataset. When the interval is over the dataset is
//! queued, and when the batch before it has finished it is sent out, followed by a watermark at the
//! interval's end. Each [`Stage`] waits for that watermark from all its senders, just as a batch
//! stage waits for its parents.
//!
//! [`Stage`]: super::Stage

use crate::base::error::Result;
use crate::data::{RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::event::{BatchRun, OperatorEvent};
use crate::flink::operators::{InputRow, OperatorContext, StateEntry, StreamOperator};
use crate::flink::runtime::Signal;
use crate::flink::state::{KeyNamespace, KeyedState, MapId, Maps};
use crate::flink::time::EventTime;
use crate::plan::dataflow::Schedule;
use crate::sim::{Duration, Time};

/// By batch.
const ROWS: MapId = MapId(0);
const PROGRESS: MapId = MapId(1);

pub struct Receiver(pub Schedule);

/// The numbers of the latest batches that have got so far. They count from 1.
#[derive(Clone, Copy, Default)]
pub struct BatchProgress {
    pub cut: i64,
    pub started: i64,
    pub finished: i64,
    /// That in which the last of the job's inputs ended, or 0.
    pub(crate) last: i64,
    /// When the latest one started, on the processing clock.
    pub started_at_ms: i64,
}

impl Schedule {
    /// The end of a batch's interval.
    pub fn time_of(self, batch: i64) -> EventTime {
        EventTime(Time::START.wall_clock_ms()).plus(batch.saturating_mul(self.interval_ms))
    }

    pub fn batch_at(self, time: EventTime) -> i64 {
        (time.0 - Time::START.wall_clock_ms()) / self.interval_ms
    }

    pub fn is_checkpointed(self, batch: i64) -> bool {
        self.checkpoint_every
            .is_some_and(|every| batch % every == 0)
    }
}

impl BatchProgress {
    pub fn of(state: &KeyedState) -> BatchProgress {
        state
            .get(&KeyNamespace::ONLY)
            .map(|maps| BatchProgress::in_maps(&maps))
            .unwrap_or_default()
    }

    fn in_maps(maps: &Maps) -> BatchProgress {
        let [cut, started, finished, last, started_at_ms] = maps.numbers(PROGRESS);
        BatchProgress {
            cut,
            started,
            finished,
            last,
            started_at_ms,
        }
    }

    fn is_closed(self) -> bool {
        self.last > 0 && self.cut >= self.last
    }
}

impl Receiver {
    /// The time of the batch whose job is running, and whether it is one to checkpoint.
    pub fn running(&self, state: &KeyedState) -> Option<(EventTime, bool)> {
        let BatchProgress {
            started, finished, ..
        } = BatchProgress::of(state);
        (started > finished).then(|| (self.0.time_of(started), self.0.is_checkpointed(started)))
    }

    /// Notes a change, then starts the next batch if its turn has come, and sets the clock for the
    /// next cut.
    fn advance(&self, context: &mut OperatorContext<'_>, change: impl FnOnce(&mut BatchProgress)) {
        let mut progress = BatchProgress::of(context.state);
        change(&mut progress);
        if progress.started == progress.finished && progress.started < progress.cut {
            progress = BatchProgress {
                started: progress.started + 1,
                started_at_ms: context.now.0,
                ..progress
            };
            let batch = Value::Int(progress.started);
            context.cause.time = Some(self.0.time_of(progress.started));
            for row in context
                .state
                .update(&KeyNamespace::ONLY, |maps| maps.pop_up_to(ROWS, &batch))
            {
                context.emit(RowKind::Insert, [vec![batch.clone()], row].concat());
            }
        }
        if !progress.is_closed() {
            context
                .state
                .set_processing_timer(self.0.time_of(progress.cut + 1), KeyNamespace::ONLY);
        }
        let BatchProgress {
            cut,
            started,
            finished,
            last,
            started_at_ms,
        } = progress;
        context.state.update(&KeyNamespace::ONLY, |maps| {
            maps.set_numbers(PROGRESS, &[cut, started, finished, last, started_at_ms])
        });
    }
}

impl StreamOperator for Receiver {
    fn on_row(
        &self,
        InputRow { row, .. }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let batch = BatchProgress::of(context.state).cut + 1;
        context.state.update(&KeyNamespace::ONLY, |maps| {
            maps.push(ROWS, vec![Value::Int(batch)], row)
        });
        Ok(RowOutcome::remarked(OperatorEvent::InBatch(batch)))
    }

    fn on_processing_timer(
        &self,
        time: EventTime,
        _: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let (batch, finished) = (
            self.0.batch_at(time),
            BatchProgress::of(context.state).finished,
        );
        let rows = context.state.get(&KeyNamespace::ONLY).map_or(0, |maps| {
            maps.entries_from(ROWS, vec![Value::Int(batch)]).count()
        });
        context.remarks.push(OperatorEvent::BatchCut {
            batch,
            rows: rows as u64,
            behind: (batch - 1 - finished) as u64,
        });
        context.effort += 1;
        self.advance(context, |progress| progress.cut = batch);
        Ok(())
    }

    fn needs_start(&self) -> bool {
        true
    }

    fn on_signal(&self, signal: Signal, context: &mut OperatorContext<'_>) -> Result<()> {
        let BatchProgress {
            started: batch,
            started_at_ms,
            ..
        } = BatchProgress::of(context.state);
        if signal == Signal::BatchDone {
            let [delay, took] = [
                started_at_ms - self.0.time_of(batch).0,
                context.now.0 - started_at_ms,
            ]
            .map(|it| Duration::millis(it as u64));
            context.remarks.push(OperatorEvent::BatchDone(BatchRun {
                batch,
                delay,
                took,
                is_checkpointed: self.0.is_checkpointed(batch),
            }));
        }
        self.advance(context, |progress| match signal {
            Signal::BatchDone => progress.finished += 1,
            Signal::LastBatch(last) => progress.last = last,
            _ => {}
        });
        Ok(())
    }

    fn own_watermark(&self, input: EventTime, state: &KeyedState) -> Option<EventTime> {
        Some(match BatchProgress::of(state) {
            progress
                if progress.is_closed()
                    && progress.finished == progress.cut
                    && input == EventTime::END =>
            {
                input
            }
            BatchProgress { started: 0, .. } => EventTime::NONE,
            BatchProgress { started, .. } => self.0.time_of(started),
        })
    }

    fn waits_for_time(&self) -> bool {
        true
    }

    fn may_tick_for_ever(&self) -> bool {
        true
    }

    fn holdings(&self, maps: &Maps) -> Vec<StateEntry> {
        let BatchProgress { cut, started, .. } = BatchProgress::in_maps(maps);
        vec![
            StateEntry::count("row", maps.len().saturating_sub(1)),
            StateEntry::count("queued dataset", (cut - started) as usize),
        ]
    }
}
