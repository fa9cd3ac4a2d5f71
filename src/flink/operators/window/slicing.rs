//! Aggregates over tumbling, hopping and cumulating windows: Flink's `WindowAggOperator`, with a
//! `SlicingSyncStateWindowProcessor`.
//!
//! A window of an hour that hops every minute holds each row 60 times over. So a row is added only
//! to its *slice*, a stretch of time that no window boundary crosses, and a window merges its
//! slices when it fires:
//!
//! ```text
//! slices      [ 3 )[ 1 )[ 4 )[ 2 )      one accumulator each
//! windows     [      8      )           fires, and drops the first slice
//!                  [      7      )
//! ```
//!
//! A row sets a timer for the last millisecond of its first open window. When the watermark gets
//! there, the result is emitted, once, and what no later window needs is dropped. A row is late
//! only if that has happened to all its windows: being behind the watermark is not enough.

use std::borrow::Cow;

use crate::base::error::Result;
use crate::data::{Row, RowKind};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::operators::aggregate::Accumulators;
use crate::flink::operators::batch::{InputRow, KeyedBatch};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::inspect::InspectOperator;
use crate::flink::operators::interface::{OperatorTraits, StreamOperator};
use crate::flink::state::{KeyNamespace, StateEntries, Timer};
use crate::flink::time::{EventTime, Window, WindowAssigner};
use crate::plan::WindowKind;

/// Emits rows that are the key, the window's start, end and time, and the result of each call.
pub struct SlicingWindowOperator {
    pub accumulators: Accumulators,
    pub assigner: WindowAssigner,
    pub input: SlicingInput,
}

/// How the query places rows in windows.
#[derive(Clone, Copy, PartialEq)]
pub enum SlicingInput {
    /// Each row brings its window, which is then its own single slice. Flink has the
    /// `WindowedSliceAssigner` for this.
    Windowed,
    /// By their time, for a window table function such as `TABLE(HOP(…))`.
    TableFunction,
    /// By their time, for `GROUP BY HOP(…)`. Flink runs this with an older operator, which sets its
    /// timers differently and does not save its watermark.
    GroupWindow,
}

impl SlicingWindowOperator {
    fn is_hopping(&self) -> bool {
        matches!(self.assigner.shape, WindowKind::Hop { .. })
    }

    /// The slice that a row of this time is added to. `None` if the row is late, or in no window.
    fn slice_of(&self, time: EventTime, watermark: EventTime) -> Option<Window> {
        let window = self.assigner.first_open(time, watermark)?;
        Some(self.slice_within(window, time, watermark))
    }

    fn slice_within(&self, window: Window, time: EventTime, watermark: EventTime) -> Window {
        let slice = self.assigner.slice(time);
        let is_cumulating = matches!(self.assigner.shape, WindowKind::Cumulate { .. });
        if is_cumulating && slice.last() <= watermark {
            // That slice has fired, and has been merged into the first.
            return self.assigner.slice_at(window.start);
        }
        slice
    }

    fn process_windowed_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let dialect = context.dialect();
        context.state_mut().update(&input.namespace, |state| {
            self.accumulators
                .apply(state, input.kind, &input.operands, dialect)
        })?;
        Ok(input
            .namespace
            .window()
            .map_or(RowOutcome::InNoWindow, RowOutcome::InWindow))
    }

    /// Adds rows of one key to the slice of `time`, and returns what became of them.
    fn add_to_slice(
        &self,
        key: &KeyNamespace,
        time: EventTime,
        rows: impl IntoIterator<Item = (RowKind, Row)>,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let watermark = context.current_time();
        let Some(window) = self.assigner.first_open(time, watermark) else {
            return Ok(match self.assigner.last_containing(time) {
                Some(fired) => RowOutcome::Late(Lateness::WindowFired(fired)),
                None => RowOutcome::InNoWindow,
            });
        };
        let slice = key.within(self.slice_within(window, time, watermark));
        let dialect = context.dialect();
        let is_new_slice = context
            .state_mut()
            .update(&slice, |state| -> Result<bool> {
                let was_empty = state.is_empty();
                for (kind, operands) in rows {
                    self.accumulators.apply(state, kind, &operands, dialect)?;
                }
                Ok(was_empty)
            })?;

        // A tumbling window has had its timer since its first row.
        let has_timer = !is_new_slice && matches!(self.assigner.shape, WindowKind::Tumble { .. });
        if self.input == SlicingInput::GroupWindow && self.is_hopping() {
            // After a restore, a late row fires its own windows again and no others. So each of
            // them gets a timer now, and none sets the timer of the next.
            for window in self
                .assigner
                .containing(time)
                .filter(|window| window.last() > watermark)
            {
                context.timers().register(window.last(), key.within(window));
            }
        } else if !has_timer {
            context.timers().register(window.last(), key.within(window));
        }
        Ok(RowOutcome::InWindow(window))
    }

    /// Emits the result of a window that is made of slices, and prepares for the next window.
    fn fire(
        &self,
        namespace: &KeyNamespace,
        window: Window,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let (slices, total) = self.merge_slices(namespace, window, context)?;
        self.emit_result(namespace, window, &total, context)?;

        let next_window_of = |slice: &Window| self.assigner.first_beyond(slice.start, window.end);
        for slice in &slices {
            let is_needed_again = self.is_hopping() && next_window_of(slice).is_some();
            if !is_needed_again {
                context.state_mut().take(&namespace.within(*slice));
            }
        }

        // The next window may get no row of its own, so this one sets its timer.
        if self.input == SlicingInput::TableFunction
            && let Some(next) = slices.first().and_then(next_window_of)
        {
            context
                .timers()
                .register(next.last(), namespace.within(next));
            if !self.is_hopping() {
                // A cumulating window only grows, so its total so far becomes its first slice.
                let first_slice = namespace.within(self.assigner.slice_at(window.start));
                context
                    .state_mut()
                    .update(&first_slice, |state| *state = total);
            }
        }
        Ok(())
    }

    /// The slices of a window that have state, in the order in which they were merged, and the sum
    /// of their accumulators.
    fn merge_slices(
        &self,
        namespace: &KeyNamespace,
        window: Window,
        context: &OperatorContext<'_>,
    ) -> Result<(Vec<Window>, StateEntries)> {
        let from_start = context.state().windows_of(namespace.key(), window.start);
        let mut slices: Vec<(Window, Cow<'_, StateEntries>)> = from_start
            .take_while(|(slice, _)| slice.end <= window.end)
            .collect();
        // Flink goes through a hopping window backwards, which shows in a LISTAGG.
        if self.is_hopping() {
            slices.reverse();
        }
        let mut total = StateEntries::default();
        for (_, state) in &slices {
            self.accumulators
                .merge(&mut total, state, context.dialect())?;
        }
        Ok((slices.into_iter().map(|(slice, _)| slice).collect(), total))
    }

    fn emit_result(
        &self,
        namespace: &KeyNamespace,
        window: Window,
        total: &StateEntries,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        if let Some(results) = self.accumulators.results(total, context.dialect())? {
            let bounds = window.columns(self.assigner.zone)?;
            context.emit(
                RowKind::Insert,
                [namespace.key().values(), &bounds, &results].concat(),
            );
        }
        Ok(())
    }
}

impl StreamOperator for SlicingWindowOperator {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        if self.input == SlicingInput::Windowed {
            return batch.for_each_row(context, |input, context| {
                self.process_windowed_row(input, context)
            });
        }
        let watermark = context.current_time();
        batch.for_each_key(
            context,
            |time| self.slice_of(time, watermark),
            |rows, context| {
                self.add_to_slice(&rows.namespace, rows.time, rows.iter(), context)?;
                Ok(())
            },
            |input, context| {
                self.add_to_slice(
                    &input.namespace,
                    input.time,
                    [(input.kind, input.operands)],
                    context,
                )
            },
        )
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        let namespace = &timer.namespace;
        let window = namespace.window().expect("timers are set for windows");
        if self.input == SlicingInput::Windowed {
            let total = context.state_mut().take(namespace);
            return self.emit_result(namespace, window, &total, context);
        }
        self.fire(namespace, window, context)
    }

    fn traits(&self) -> OperatorTraits {
        OperatorTraits {
            restores_watermark: self.input != SlicingInput::GroupWindow,
            ..OperatorTraits::default()
        }
    }
}

impl InspectOperator for SlicingWindowOperator {
    fn accumulators(&self) -> Option<&Accumulators> {
        Some(&self.accumulators)
    }

    fn window_assigner(&self) -> Option<WindowAssigner> {
        Some(self.assigner)
    }
}
