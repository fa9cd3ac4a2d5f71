//! Cuts a stream into micro-batches, as in *Discretized Streams* (Zaharia and others, 2013). It
//! plays the parts of Spark Streaming's `Receiver` and `JobGenerator`.
//!
//! The rows that arrive in one interval are one dataset. When the interval is over, the dataset is
//! *cut* and queued. When the batch before it has finished, it is *started*: its rows are emitted,
//! followed by a watermark at the interval's end. Each [`StageOperator`] waits for that watermark
//! from all its senders, just as a batch stage waits for its parents. The driver then says that the
//! batch has *finished*.
//!
//! [`StageOperator`]: super::StageOperator

use crate::base::error::Result;
use crate::data::{Row, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::{
    InputRow, InspectOperator, KeyedBatch, OperatorContext, OperatorTraits, OutputWatermark,
    StateLine, StreamOperator,
};
use crate::flink::state::{
    KeyNamespace, KeyedState, MultiMapState, StateEntries, StateId, Timer, ValueState, state_value,
};
use crate::flink::time::EventTime;
use crate::labs::operator_event::{BatchRun, LabOperatorEvent};
use crate::plan::dataflow::Schedule;
use crate::sim::{Duration, Time};

/// The rows that have not been emitted yet, by batch.
const ROWS: MultiMapState<i64, Row> = MultiMapState::new(StateId::Operator(0));
const PROGRESS: ValueState<ReceiverProgress> = ValueState::new(StateId::Operator(1));

/// Emits rows that are the number of their batch, and then the input's.
pub struct Receiver(pub Schedule);

/// What the driver tells a receiver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BatchSignal {
    /// Every stage has finished the batch that this receiver started.
    BatchDone,
    /// The inputs of all receivers have ended, so this batch is their last.
    LastBatch(i64),
}

/// The latest batch that has reached each point. Batches count from 1, so 0 means none.
#[derive(Clone, Copy, Default)]
pub struct ReceiverProgress {
    pub cut: i64,
    pub started: i64,
    pub finished: i64,
    /// The batch in which the last of the job's inputs ended.
    pub(crate) last: i64,
    /// When the latest batch started, on the processing clock.
    pub started_at_ms: i64,
}

state_value!(ReceiverProgress {
    cut,
    started,
    finished,
    last,
    started_at_ms
});

impl ReceiverProgress {
    pub fn of(state: &KeyedState) -> ReceiverProgress {
        let state = state.get(&KeyNamespace::singleton());
        state
            .and_then(|state| PROGRESS.get(&state))
            .unwrap_or_default()
    }

    /// The batch whose job is running, if one is.
    pub fn running(self) -> Option<i64> {
        (self.started > self.finished).then_some(self.started)
    }

    fn has_cut_last_batch(self) -> bool {
        self.last > 0 && self.cut >= self.last
    }
}

impl Schedule {
    /// The end of a batch's interval.
    pub fn time_of(self, batch: i64) -> EventTime {
        EventTime(Time::START.wall_clock_ms()).plus(batch.saturating_mul(self.interval_ms))
    }

    /// The last batch whose interval has ended by `time`.
    pub fn batch_at(self, time: EventTime) -> i64 {
        (time.0 - Time::START.wall_clock_ms()) / self.interval_ms
    }

    pub fn is_checkpointed(self, batch: i64) -> bool {
        self.checkpoint_every
            .is_some_and(|every| batch % every == 0)
    }
}

impl Receiver {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let batch = ReceiverProgress::of(context.state()).cut + 1;
        context
            .state_mut()
            .update(&KeyNamespace::singleton(), |state| {
                ROWS.add(state, batch, input.row)
            });
        Ok(LabOperatorEvent::InBatch(batch).into_outcome())
    }

    /// Starts the next batch if its turn has come, sets the timer for the next cut, and saves the
    /// progress.
    fn advance(&self, mut progress: ReceiverProgress, context: &mut OperatorContext<'_>) {
        let namespace = KeyNamespace::singleton();
        if progress.started == progress.finished && progress.started < progress.cut {
            progress.started += 1;
            progress.started_at_ms = context.processing_time().0;
            self.emit_batch(progress.started, context);
        }
        if !progress.has_cut_last_batch() {
            context
                .timers()
                .register_processing_time(self.0.time_of(progress.cut + 1), namespace.clone());
        }
        context
            .state_mut()
            .update(&namespace, |state| PROGRESS.set(state, progress));
    }

    fn emit_batch(&self, batch: i64, context: &mut OperatorContext<'_>) {
        let rows = context
            .state_mut()
            .update(&KeyNamespace::singleton(), |state| {
                ROWS.pop_while(state, |own| own <= batch)
            });
        context.set_output_timestamp(self.0.time_of(batch));
        context.emit_inserts(rows.iter().map(|row| in_batch(batch, row)));
    }

    /// How the batch went that has finished at `now`.
    fn finished_run(&self, progress: ReceiverProgress, now: EventTime) -> BatchRun {
        let batch = progress.started;
        BatchRun {
            batch,
            delay: Duration::millis((progress.started_at_ms - self.0.time_of(batch).0) as u64),
            took: Duration::millis((now.0 - progress.started_at_ms) as u64),
            is_checkpointed: self.0.is_checkpointed(batch),
        }
    }
}

/// A row as it travels between the stages of a batch.
pub(super) fn in_batch(batch: i64, row: &[Value]) -> Row {
    [&[Value::Int(batch)], row].concat()
}

impl StreamOperator for Receiver {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    /// An interval is over.
    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        let batch = self.0.batch_at(timer.time);
        let progress = ReceiverProgress::of(context.state());
        let state = context.state().get(&KeyNamespace::singleton());
        let rows = state.map_or(0, |state| ROWS.count_from(&state, batch)) as u64;
        let behind = (batch - 1 - progress.finished) as u64;
        context.report(LabOperatorEvent::BatchCut {
            batch,
            rows,
            behind,
        });
        context.add_effort();
        self.advance(
            ReceiverProgress {
                cut: batch,
                ..progress
            },
            context,
        );
        Ok(())
    }

    /// Batches are cut whether or not any row comes, so the first timer is set here.
    fn open(&self, context: &mut OperatorContext<'_>) -> Result<()> {
        self.advance(ReceiverProgress::of(context.state()), context);
        Ok(())
    }

    fn on_signal(&self, signal: BatchSignal, context: &mut OperatorContext<'_>) -> Result<()> {
        let mut progress = ReceiverProgress::of(context.state());
        match signal {
            BatchSignal::BatchDone => {
                let run = self.finished_run(progress, context.processing_time());
                context.report(LabOperatorEvent::BatchDone(run));
                progress.finished += 1;
            }
            BatchSignal::LastBatch(last) => progress.last = last,
        }
        self.advance(progress, context);
        Ok(())
    }

    fn output_watermark(&self, input: EventTime, state: &KeyedState) -> OutputWatermark {
        let progress = ReceiverProgress::of(state);
        let has_finished_all = progress.has_cut_last_batch() && progress.finished == progress.cut;
        OutputWatermark::Own(if has_finished_all && input == EventTime::END {
            EventTime::END
        } else if progress.started == 0 {
            EventTime::NONE
        } else {
            self.0.time_of(progress.started)
        })
    }

    fn traits(&self) -> OperatorTraits {
        OperatorTraits {
            needs_open: true,
            waits_for_time: true,
            may_tick_for_ever: true,
            ..OperatorTraits::default()
        }
    }
}

impl InspectOperator for Receiver {
    fn summarize_state(&self, state: &StateEntries) -> Vec<StateLine> {
        let progress = PROGRESS.get(state).unwrap_or_default();
        // Every entry is a row, but for the progress.
        let rows = state.len().saturating_sub(1);
        vec![
            StateLine::count("row", rows),
            StateLine::count("queued dataset", (progress.cut - progress.started) as usize),
        ]
    }
}
