//! The general window operator, after Flink's `WindowOperator`.
//!
//! For each row it does four things:
//!
//! 1. It finds the row's windows, merging sessions if need be, and leaves out those that have
//!    closed.
//! 2. It has the window function add the row to each of them.
//! 3. It sets timers for the window's end, and for its close: the end plus the allowed lateness.
//! 4. It asks the trigger whether the window fires now.
//!
//! A row all of whose windows have closed is dropped, or goes to a side output.

use super::assignment::{MergeWrite, MergedSession, WindowAssignment, WindowOrder};
use super::function::{WindowElement, WindowedFunction};
use super::output::{Emission, Firing, WindowOutput};
use super::trigger::{EventTimeTrigger, WindowPhase, WindowTrigger};
use crate::base::error::Result;
use crate::base::zone::Zone;
use crate::data::Row;
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::operators::aggregate::Accumulators;
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::event::{OperatorEvent, Timing};
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::{OperatorTraits, StreamOperator};
use crate::flink::operators::state_lines::{KeptRows, StateLine};
use crate::flink::state::{KeyNamespace, StateEntries, TimeDomain, Timer};
use crate::flink::time::{EventTime, Window, WindowAssigner};
use crate::plan::dataflow::Cadence;

/// The number of the side output for late rows.
const LATE_ROWS_OUTPUT: usize = 1;

pub struct WindowOperator {
    pub assignment: WindowAssignment,
    pub function: Box<dyn WindowedFunction>,
    pub trigger: Box<dyn WindowTrigger>,
    pub output: WindowOutput,
    /// How long after its end a window still takes rows.
    pub allowed_lateness_ms: i64,
    pub late_rows: LateRows,
    /// See [`OperatorTraits::restores_watermark`].
    pub restores_watermark: bool,
}

/// What becomes of a row whose windows have all closed.
#[derive(Clone, Copy, PartialEq)]
pub enum LateRows {
    Dropped,
    /// Flink's `sideOutputLateData`.
    ToSideOutput,
}

impl WindowOperator {
    /// The sessions of SQL, which fire once and take no late rows.
    pub fn of_sessions(
        assigner: WindowAssigner,
        function: Box<dyn WindowedFunction>,
    ) -> WindowOperator {
        WindowOperator {
            assignment: WindowAssignment::Merging(assigner, MergeWrite::WithRow),
            function,
            trigger: Box::new(EventTimeTrigger),
            output: WindowOutput::Final,
            allowed_lateness_ms: 0,
            late_rows: LateRows::Dropped,
            restores_watermark: false,
        }
    }
}

/// The life of a window.
impl WindowOperator {
    /// The global window ends with the input.
    fn end_of(namespace: &KeyNamespace) -> EventTime {
        namespace.window().map_or(EventTime::END, Window::last)
    }

    /// When a window's state is dropped. Flink calls this its *cleanup time*.
    fn close_of(&self, namespace: &KeyNamespace) -> EventTime {
        WindowOperator::end_of(namespace).plus(self.allowed_lateness_ms)
    }

    fn phase_of(namespace: &KeyNamespace, context: &OperatorContext<'_>) -> WindowPhase {
        if WindowOperator::end_of(namespace) <= context.current_time() {
            WindowPhase::Ended
        } else {
            WindowPhase::Open
        }
    }

    fn has_closed(&self, window: Window, context: &OperatorContext<'_>) -> bool {
        window.last() <= context.current_time().plus(-self.allowed_lateness_ms)
    }
}

/// Rows.
impl WindowOperator {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        match self.assignment {
            WindowAssignment::Global => {
                let namespace = input.namespace.clone();
                let rows = self.add_to_window(&namespace, None, self.element_of(input), context)?;
                Ok(RowOutcome::reported(OperatorEvent::Folded { rows }))
            }
            WindowAssignment::Fixed(assigner, order) => {
                self.add_to_fixed_windows(input, assigner, order, context)
            }
            WindowAssignment::Merging(assigner, write) => {
                self.add_to_session(input, assigner, write, context)
            }
        }
    }

    fn element_of(&self, input: InputRow) -> WindowElement {
        let values = if self.function.takes_rows() {
            input.row
        } else {
            input.operands
        };
        WindowElement {
            kind: input.kind,
            time: input.time,
            values,
        }
    }

    fn add_to_fixed_windows(
        &self,
        input: InputRow,
        assigner: WindowAssigner,
        order: WindowOrder,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let all = assigner.containing(input.time);
        let mut windows: Vec<Window> = all
            .filter(|window| !self.has_closed(*window, context))
            .collect();
        let Some(&earliest) = windows.first() else {
            return Ok(match assigner.last_containing(input.time) {
                Some(closed) => self.handle_late_row(input.row, closed, context),
                None => RowOutcome::InNoWindow,
            });
        };
        if order == WindowOrder::LatestFirst {
            windows.reverse();
        }
        let key = input.namespace.clone();
        let elements = std::iter::repeat_n(self.element_of(input), windows.len());
        for (window, element) in windows.into_iter().zip(elements) {
            self.add_to_window(&key.within(window), None, element, context)?;
        }
        Ok(self.outcome_in(earliest, context))
    }

    /// A row is late only if its session has closed even after merging.
    fn add_to_session(
        &self,
        input: InputRow,
        assigner: WindowAssigner,
        write: MergeWrite,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let session =
            MergedSession::around(input.time, input.namespace.key(), assigner, context.state());
        if self.has_closed(session.window, context) {
            return Ok(self.handle_late_row(input.row, session.window, context));
        }
        let merged = self.take_and_merge(&input.namespace, &session.parts, context)?;
        let namespace = input.namespace.within(session.window);
        let unwritten = match write {
            MergeWrite::BeforeRow => {
                context
                    .state_mut()
                    .update(&namespace, |state| *state = merged);
                None
            }
            MergeWrite::WithRow => Some(merged),
        };
        self.add_to_window(&namespace, unwritten, self.element_of(input), context)?;
        Ok(self.outcome_in(session.window, context))
    }

    /// Removes some sessions of a key with their timers, and returns their merged state.
    fn take_and_merge(
        &self,
        key: &KeyNamespace,
        sessions: &[Window],
        context: &mut OperatorContext<'_>,
    ) -> Result<StateEntries> {
        let mut merged = StateEntries::default();
        for &session in sessions {
            let namespace = key.within(session);
            for time in self.timer_times(&namespace) {
                context.timers().delete(time, namespace.clone());
            }
            let state = context.state_mut().take(&namespace);
            if merged.is_empty() {
                merged = state;
            } else {
                self.function
                    .merge(&mut merged, &state, context.dialect())?;
                self.output.on_merge(&mut merged, &state);
                self.trigger.on_merge(&mut merged, &state);
            }
        }
        Ok(merged)
    }

    /// Adds a row to one window, and returns the trigger's count of rows since the last firing.
    /// `unwritten` is the window's state, if a merge has made it and it is not in the backend yet.
    fn add_to_window(
        &self,
        namespace: &KeyNamespace,
        unwritten: Option<StateEntries>,
        element: WindowElement,
        context: &mut OperatorContext<'_>,
    ) -> Result<u64> {
        let dialect = context.dialect();
        let add = |state: &mut StateEntries| -> Result<u64> {
            self.function.add(state, element, dialect)?;
            Ok(self.trigger.count_row(state))
        };
        let unfired_rows = match unwritten {
            None => context.state_mut().update(namespace, add)?,
            Some(mut merged) => {
                let unfired_rows = add(&mut merged)?;
                context
                    .state_mut()
                    .update(namespace, |state| *state = merged);
                unfired_rows
            }
        };

        if self.trigger.needs_timers() {
            for time in self.timer_times(namespace) {
                if time > context.current_time() {
                    context.timers().register(time, namespace.clone());
                }
            }
        }
        match self
            .trigger
            .cadence(WindowOperator::phase_of(namespace, context))
        {
            Some(cadence @ Cadence::Rows(rows)) if unfired_rows >= rows => {
                self.fire(namespace, FiringCause::Cadence(cadence), context)?;
            }
            Some(Cadence::Period(period_ms)) => {
                let next_tick = context.processing_time().next_multiple_of(period_ms);
                context
                    .timers()
                    .register_processing_time(next_tick, namespace.clone());
            }
            Some(Cadence::Rows(_)) | None => {}
        }
        Ok(unfired_rows)
    }

    /// The window's end, and its close if that is later.
    fn timer_times(&self, namespace: &KeyNamespace) -> impl Iterator<Item = EventTime> + use<> {
        let end = WindowOperator::end_of(namespace);
        let later_close = Some(self.close_of(namespace)).filter(|close| *close > end);
        std::iter::once(end).chain(later_close)
    }

    fn outcome_in(&self, window: Window, context: &OperatorContext<'_>) -> RowOutcome {
        if window.last() <= context.current_time() {
            RowOutcome::Refired(window, window.last().plus(self.allowed_lateness_ms))
        } else {
            RowOutcome::InWindow(window)
        }
    }

    fn handle_late_row(
        &self,
        row: Row,
        closed: Window,
        context: &mut OperatorContext<'_>,
    ) -> RowOutcome {
        match self.late_rows {
            LateRows::Dropped => RowOutcome::Late(Lateness::WindowFired(closed)),
            LateRows::ToSideOutput => {
                context.emit_to_side_output(LATE_ROWS_OUTPUT, row);
                RowOutcome::SetAside(closed)
            }
        }
    }
}

#[derive(Clone, Copy)]
enum FiringCause {
    Cadence(Cadence),
    End,
    Close,
}

/// Firing.
impl WindowOperator {
    fn on_window_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        let namespace = &timer.namespace;
        // Without allowed lateness, one timer is both.
        let is_end = timer.time == WindowOperator::end_of(namespace);
        let is_close = timer.time == self.close_of(namespace);
        if (is_end && self.trigger.fires_at_end()) || (is_close && self.trigger.fires_at_close()) {
            let cause = if is_end {
                FiringCause::End
            } else {
                FiringCause::Close
            };
            self.fire(namespace, cause, context)?;
        }
        if is_close {
            context.state_mut().take(namespace);
        }
        Ok(())
    }

    /// The window may have ended since the timer was set, and then goes by its late cadence.
    fn on_period_timer(
        &self,
        namespace: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        match self
            .trigger
            .cadence(WindowOperator::phase_of(namespace, context))
        {
            Some(cadence @ Cadence::Period(_)) => {
                self.fire(namespace, FiringCause::Cadence(cadence), context)
            }
            Some(Cadence::Rows(_)) | None => Ok(()),
        }
    }

    fn fire(
        &self,
        namespace: &KeyNamespace,
        cause: FiringCause,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let firing = Firing {
            namespace,
            function: &*self.function,
            timing: match (cause, WindowOperator::phase_of(namespace, context)) {
                (FiringCause::End, _) => Timing::OnTime,
                (_, WindowPhase::Open) => Timing::Early,
                (_, WindowPhase::Ended) => Timing::Late,
            },
            cadence: match cause {
                FiringCause::Cadence(cadence) => Some(cadence),
                FiringCause::End | FiringCause::Close => None,
            },
            watermark: context.current_time(),
            zone: self
                .assignment
                .assigner()
                .map_or(Zone::UTC, |assigner| assigner.zone),
            dialect: context.dialect(),
        };
        let emission =
            context
                .state_mut()
                .update(namespace, |state| -> Result<Option<Emission>> {
                    if !self.trigger.has_unfired_rows(state) {
                        return Ok(None);
                    }
                    let emission = self.output.fire(&firing, state)?;
                    self.trigger.on_fire(state);
                    Ok(Some(emission))
                })?;
        if let Some(emission) = emission {
            emission.emit(context);
        }
        Ok(())
    }
}

impl StreamOperator for WindowOperator {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        if timer.domain == TimeDomain::ProcessingTime {
            self.on_period_timer(&timer.namespace, context)
        } else {
            self.on_window_timer(timer, context)
        }
    }

    fn traits(&self) -> OperatorTraits {
        OperatorTraits {
            restores_watermark: self.restores_watermark,
            waits_for_time: self.trigger.needs_timers(),
            ..OperatorTraits::default()
        }
    }
}

impl InspectOperator for WindowOperator {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        self.function.kept_rows(state)
    }

    fn summarize_state(&self, state: &StateEntries) -> Vec<StateLine> {
        self.function.summarize_state(state)
    }

    fn timer_emits(&self, time: EventTime, namespace: &KeyNamespace, state: &StateEntries) -> bool {
        let can_fire = self.trigger.fires_at_close() || time == WindowOperator::end_of(namespace);
        can_fire && self.trigger.has_unfired_rows(state)
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        self.function.accumulators()
    }

    fn window_assigner(&self) -> Option<WindowAssigner> {
        self.assignment.assigner()
    }

    /// The picture of panes shows the argument of the first call, unless that is a constant.
    fn shown_operand(&self) -> Option<usize> {
        let accumulators = self.accumulators()?;
        let first_argument = &accumulators.calls.first()?.arguments[0];
        if !matches!(self.output, WindowOutput::Panes(_)) || first_argument.is_constant() {
            return None;
        }
        if !accumulators.takes_partials {
            return Some(0);
        }
        // A row of totals has no arguments, so its last columns stand in for them.
        let argument_count: usize = accumulators
            .calls
            .iter()
            .map(|call| call.arguments.len())
            .sum();
        accumulators
            .partial_types()?
            .len()
            .checked_sub(argument_count)
    }
}
