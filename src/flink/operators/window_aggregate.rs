//! Aggregates over tumbling, hopping and cumulating windows.
//!
//! A row is added to its key's accumulators, and a timer is set for the last millisecond of its
//! first open window. When the watermark gets there the result is emitted, once, and what no later
//! window needs is dropped. A row is late only if that has happened to all its windows: being
//! behind the watermark is not enough.
//!
//! The rows that come out are the key, the window's start, end and time, and the results.

use std::borrow::Cow;

use super::{Accumulators, Folding, InputRow, OperatorContext, StreamOperator};
use crate::base::error::Result;
use crate::base::zone::Zone;
use crate::data::{Row, RowKind};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::state::{KeyNamespace, Maps};
use crate::flink::time::{EventTime, Window, WindowAssigner};
use crate::plan::WindowKind;

pub(super) fn emit_result(
    accumulators: &Accumulators,
    (scope, maps): (&KeyNamespace, &Maps),
    zone: Zone,
    context: &mut OperatorContext<'_>,
) -> Result<()> {
    if let Some((window, results)) = scope
        .window
        .zip(accumulators.results(maps, context.dialect)?)
    {
        context.emit(
            RowKind::Insert,
            [&scope.key[..], &window.columns(zone)?, &results].concat(),
        );
    }
    Ok(())
}

/// For rows that already carry their window.
pub struct WindowAggregate {
    pub accumulators: Accumulators,
    pub windowing: WindowAssigner,
}

impl StreamOperator for WindowAggregate {
    fn on_row(
        &self,
        InputRow {
            scope,
            kind,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        context.state.update(&scope, |maps| {
            self.accumulators
                .apply(maps, kind, &operands, context.dialect)
        })?;
        Ok(scope
            .window
            .map_or(RowOutcome::InNoWindow, RowOutcome::InWindow))
    }

    fn on_timer(
        &self,
        _: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let maps = context.state.take(scope);
        emit_result(
            &self.accumulators,
            (scope, &maps),
            self.windowing.zone,
            context,
        )
    }

    fn saves_watermark(&self) -> bool {
        true
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        Some(&self.accumulators)
    }

    fn windowing(&self) -> Option<WindowAssigner> {
        Some(self.windowing)
    }
}

/// Finds each row's windows itself, and keeps its state by slice.
pub struct SlicedAggregate {
    pub accumulators: Accumulators,
    pub windowing: WindowAssigner,
    /// Whether the window is written in GROUP BY, for which Flink has an older operator that saves
    /// no watermark.
    pub is_group_window: bool,
}

impl Folding for SlicedAggregate {
    fn slice_of(&self, time: EventTime, progress: EventTime) -> Option<Window> {
        let window = self.windowing.first_open(time, progress)?;
        Some(match (self.windowing.slice(time), self.windowing.shape) {
            // Its slice has been folded into the first.
            (slice, WindowKind::Cumulate { .. }) if slice.last() <= progress => {
                self.windowing.slice_at(window.start)
            }
            (slice, _) => slice,
        })
    }

    fn fold(
        &self,
        mut scope: KeyNamespace,
        time: EventTime,
        rows: &mut dyn Iterator<Item = (RowKind, Row)>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let Some(window) = self.windowing.first_open(time, context.progress) else {
            return Ok(());
        };
        scope.window = self.slice_of(time, context.progress);
        let was_empty = context.state.update(&scope, |maps| -> Result<bool> {
            let was_empty = maps.is_empty();
            for (kind, operands) in rows {
                self.accumulators
                    .apply(maps, kind, &operands, context.dialect)?;
            }
            Ok(was_empty)
        })?;
        if self.is_group_window && matches!(self.windowing.shape, WindowKind::Hop { .. }) {
            // After a restore, a late row fires its own windows again and no others. So each of
            // them gets a timer now, and none sets the timer of the next.
            let progress = context.progress;
            for window in self
                .windowing
                .containing(time)
                .filter(|window| window.last() > progress)
            {
                context.state.set_timer(window.last(), scope.within(window));
            }
        } else if was_empty || !matches!(self.windowing.shape, WindowKind::Tumble { .. }) {
            // A tumbling window has had its timer since its first row.
            context.state.set_timer(
                window.last(),
                KeyNamespace {
                    window: Some(window),
                    ..scope
                },
            );
        }
        Ok(())
    }
}

impl StreamOperator for SlicedAggregate {
    fn on_row(
        &self,
        InputRow {
            scope,
            kind,
            time,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let Some(window) = self.windowing.first_open(time, context.progress) else {
            let last = self.windowing.last_containing(time);
            return Ok(last.map_or(RowOutcome::InNoWindow, |window| {
                RowOutcome::Late(Lateness::WindowFired(window))
            }));
        };
        self.fold(scope, time, &mut std::iter::once((kind, operands)), context)?;
        Ok(RowOutcome::InWindow(window))
    }

    fn folding(&self) -> Option<&dyn Folding> {
        Some(self)
    }

    fn on_timer(
        &self,
        _: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let window = scope.window.expect("timers are set for windows");
        let inside = context
            .state
            .windows_of(scope, window.start)
            .take_while(|(slice, _)| slice.end <= window.end);
        let (mut slices, mut total): (Vec<(Window, Cow<'_, Maps>)>, _) =
            (inside.collect(), Maps::default());
        let is_hop = matches!(self.windowing.shape, WindowKind::Hop { .. });
        // Flink goes through a hopping window backwards, which shows in a LISTAGG.
        if is_hop {
            slices.reverse();
        }
        slices
            .iter()
            .try_for_each(|(_, maps)| self.accumulators.merge(&mut total, maps, context.dialect))?;
        let slices: Vec<Window> = slices.into_iter().map(|(slice, _)| slice).collect();
        emit_result(
            &self.accumulators,
            (scope, &total),
            self.windowing.zone,
            context,
        )?;

        let next_of = |slice: &Window| self.windowing.first_beyond(slice.start, window.end);
        for slice in slices
            .iter()
            .filter(|slice| !is_hop || next_of(slice).is_none())
        {
            context.state.take(&scope.within(*slice));
        }
        if let Some(next) = slices
            .first()
            .and_then(next_of)
            .filter(|_| !self.is_group_window)
        {
            context.state.set_timer(next.last(), scope.within(next));
            if !is_hop {
                context.state.update(
                    &scope.within(self.windowing.slice_at(window.start)),
                    |first| *first = total,
                );
            }
        }
        Ok(())
    }

    fn saves_watermark(&self) -> bool {
        !self.is_group_window
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        Some(&self.accumulators)
    }

    fn windowing(&self) -> Option<WindowAssigner> {
        Some(self.windowing)
    }
}
