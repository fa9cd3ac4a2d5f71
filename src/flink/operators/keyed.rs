//! A stateful operator as the job graph holds it: its logic, and the shape of its input and output.
//!
//! This is the part that Flink's `AbstractStreamOperator` plays. It makes the context for each
//! call, fires the timers that are due, and turns the emitted rows back into columns. It knows
//! nothing of tasks or channels, so the same calls can be made on any copy of the state.

use super::batch::{InputBatch, KeyedBatch, ObservedRow};
use super::clocks::TaskClocks;
use super::context::{FiredWindow, OperatorContext, OperatorOutput, cleanup_time};
use super::input::InputLayout;
use super::interface::StreamOperator;
use super::state_lines::{StateLine, StateLines};
use crate::base::error::Result;
use crate::base::limits;
use crate::data::{Batch, DataType, Dialect, Row, Value};
use crate::flink::network::{Changes, Lane, RowMeta};
use crate::flink::state::{KeyedState, StateEntries, TimeDomain, Timer};
use crate::flink::time::{Clock, EventTime};

pub struct KeyedOperator {
    layout: InputLayout,
    /// The column types of the main output, and then of each side output.
    output_types: Vec<Vec<DataType>>,
    logic: Box<dyn StreamOperator>,
}

/// Which clock has moved on, and so which timers may be due.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClockAdvance {
    Watermark,
    ProcessingTime,
}

/// What an operator did with a batch.
pub struct BatchProgress {
    /// The rows after this many did not fit in the step.
    pub rows_handled: usize,
    pub observed: Vec<ObservedRow>,
}

/// What came of firing timers.
pub struct TimerProgress {
    /// False if the step filled up, so that some timers may still be due.
    pub is_done: bool,
    /// The first key whose state outlived its time to live, and how many others did.
    pub expired: Option<(Row, u64)>,
}

impl KeyedOperator {
    pub fn new(
        layout: InputLayout,
        output_types: Vec<Vec<DataType>>,
        logic: Box<dyn StreamOperator>,
    ) -> KeyedOperator {
        KeyedOperator {
            layout,
            output_types,
            logic,
        }
    }

    pub fn layout(&self) -> &InputLayout {
        &self.layout
    }

    pub fn logic(&self) -> &dyn StreamOperator {
        &*self.logic
    }

    /// The column types of its main output.
    pub fn output_types(&self) -> &[DataType] {
        &self.output_types[0]
    }

    /// The clock that it orders rows by, if it does.
    pub fn clock(&self) -> Option<Clock> {
        self.layout.stamp.clock()
    }

    /// Begins a step on a subtask's state.
    pub fn begin_step<'a>(
        &'a self,
        state: &'a mut KeyedState,
        mut clocks: TaskClocks,
    ) -> OperatorStep<'a> {
        if self.clock() == Some(Clock::Processing) {
            // More rows can still come in the current millisecond.
            clocks.watermark = clocks.now.plus(-1);
        }
        OperatorStep {
            operator: self,
            context: OperatorContext::new(clocks, state, self.layout.ttls[0]),
        }
    }

    /// When the machine's clock next makes one of the operator's timers due.
    pub fn next_processing_timer(&self, state: &KeyedState) -> Option<EventTime> {
        let timers = state.timers();
        let own = match self.clock() {
            Some(Clock::Processing) => timers
                .next_time(TimeDomain::Operator)
                .map(|time| time.plus(1)),
            Some(Clock::Event) | None => None,
        };
        own.into_iter()
            .chain(timers.next_time(TimeDomain::ProcessingTime))
            .min()
    }

    /// The rows that a step emitted to the main output, as columns.
    pub fn main_output(&self, output: &OperatorOutput) -> Option<Changes> {
        self.to_changes(0, output.rows.iter().map(|(meta, row)| (*meta, row)))
    }

    /// The rows that a step emitted to each side output that got any.
    pub fn side_outputs(&self, output: &OperatorOutput) -> Vec<(usize, Changes)> {
        let of_side = |side: usize| {
            let rows = output
                .side_rows
                .iter()
                .filter(move |(own_side, ..)| *own_side == side);
            Some((
                side,
                self.to_changes(side, rows.map(|(_, meta, row)| (*meta, row)))?,
            ))
        };
        (1..self.output_types.len()).filter_map(of_side).collect()
    }

    fn to_changes<'a>(
        &self,
        side: usize,
        rows: impl Iterator<Item = (RowMeta, &'a Row)> + Clone,
    ) -> Option<Changes> {
        let meta: Vec<RowMeta> = rows.clone().map(|(meta, _)| meta).collect();
        if meta.is_empty() {
            return None;
        }
        let types = self.output_types[side].iter().copied();
        Some(Changes {
            rows: Batch::from_rows(types, rows.map(|(_, row)| row)),
            meta,
        })
    }

    /// The value that the page writes on a row's dot.
    pub fn shown_operand(
        &self,
        port: usize,
        rows: &Batch,
        row: usize,
    ) -> Option<(Value, DataType)> {
        let column = &self.layout.operand_columns(port, rows)[self.logic.shown_operand()?];
        Some((column.get(row).to_value(), column.data_type()))
    }

    /// A key's results so far, if the operator aggregates, and then all else that it keeps.
    pub fn describe_state<'a>(
        &'a self,
        state: &'a StateEntries,
        dialect: Dialect,
    ) -> StateLines<'a> {
        let accumulators = self.logic.accumulators();
        let totals: Vec<StateLine> =
            accumulators.map_or_else(Vec::new, |all| all.describe(state, dialect));
        Box::new(
            totals
                .into_iter()
                .chain(self.logic.describe_state(state, &self.layout.columns)),
        )
    }
}

/// One step of an operator on one subtask's state. It gathers the output of each call made on it.
pub struct OperatorStep<'a> {
    operator: &'a KeyedOperator,
    context: OperatorContext<'a>,
}

impl<'a> OperatorStep<'a> {
    /// For calling one of the operator's methods directly.
    pub fn call(
        &mut self,
        method: impl FnOnce(&dyn StreamOperator, &mut OperatorContext<'a>) -> Result<()>,
    ) -> Result<()> {
        method(self.operator.logic(), &mut self.context)
    }

    /// How far the operator's clock has got.
    pub fn current_time(&self) -> EventTime {
        self.context.current_time()
    }

    pub fn process_batch(&mut self, input: InputBatch<'_>) -> Result<BatchProgress> {
        let mut batch = KeyedBatch::new(input, &self.operator.layout);
        self.operator
            .logic
            .process_batch(&mut batch, &mut self.context)?;
        limits::STATE_ENTRIES.check(self.context.state().entry_count() as u64)?;
        let (rows_handled, observed) = batch.into_progress();
        Ok(BatchProgress {
            rows_handled,
            observed,
        })
    }

    /// Drops expired state, and then fires the timers that are due until the step is full.
    pub fn fire_timers(&mut self, advance: ClockAdvance) -> Result<TimerProgress> {
        let expired = self.expire_state();
        let own_clock = match self.operator.clock() {
            Some(Clock::Processing) => ClockAdvance::ProcessingTime,
            Some(Clock::Event) | None => ClockAdvance::Watermark,
        };
        if advance == ClockAdvance::ProcessingTime {
            let now = self.context.processing_time();
            while let Some(timer) = self.pop_due(TimeDomain::ProcessingTime, now) {
                // What such a timer emits has no event time.
                self.fire(&timer, None)?;
            }
        }
        if advance == own_clock {
            while let Some(timer) = self.pop_due(TimeDomain::Operator, self.current_time()) {
                self.fire_own(&timer)?;
            }
        }
        Ok(TimerProgress {
            is_done: self.context.has_room(),
            expired,
        })
    }

    /// Tells the operator that its input has ended. `subtask` keeps its last rows in order.
    pub fn finish(&mut self, subtask: u32) -> Result<()> {
        self.context
            .set_cause(RowMeta::insert(None, Lane::Partition(subtask)));
        self.operator.logic.finish(&mut self.context)
    }

    pub fn into_output(self) -> OperatorOutput {
        self.context.into_output()
    }

    fn pop_due(&mut self, domain: TimeDomain, clock: EventTime) -> Option<Timer> {
        if !self.context.has_room() {
            return None;
        }
        self.context.timers().pop_due(domain, clock)
    }

    fn fire(&mut self, timer: &Timer, timestamp: Option<EventTime>) -> Result<()> {
        let lane = Lane::KeyGroup(timer.namespace.group());
        self.context.set_cause(RowMeta::insert(timestamp, lane));
        self.operator.logic.on_timer(timer, &mut self.context)
    }

    /// Fires a timer of the operator's own clock, and notes for the log which window it fired.
    fn fire_own(&mut self, timer: &Timer) -> Result<()> {
        let rows_before = self.context.output_mut().rows.len();
        let events_before = self.context.output_mut().events.len();
        self.fire(timer, Some(timer.time).filter(|time| time.is_finite()))?;

        let output = self.context.output_mut();
        let rows = (output.rows.len() - rows_before) as u64;
        let has_reported_itself = output.events.len() > events_before;
        let Some(window) = timer.namespace.window() else {
            return Ok(());
        };
        if rows == 0 || has_reported_itself {
            return Ok(());
        }
        match output.fired_windows.last_mut() {
            Some(latest) if latest.window == window => latest.rows += rows,
            _ => output.fired_windows.push(FiredWindow { window, rows }),
        }
        Ok(())
    }

    fn expire_state(&mut self) -> Option<(Row, u64)> {
        let now = self.context.processing_time();
        let operator = self.operator;
        let postponed = |state: &StateEntries| {
            let ttl = operator.layout.ttls[0]?;
            operator
                .logic
                .outlives_ttl(state)
                .then(|| cleanup_time(now, ttl))
        };
        let state = self.context.state_mut();
        let mut expired = std::iter::from_fn(|| state.expire_next(now, postponed));
        let first = expired.next()?;
        Some((first.key().values().to_vec(), expired.count() as u64))
    }
}
