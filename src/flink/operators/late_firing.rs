//! Windows with allowed lateness: a window that has fired is kept for a while, and a late row
//! corrects its result.

use super::{Accumulators, InputRow, OperatorContext, StreamOperator};
use crate::base::error::Result;
use crate::data::Row;
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::state::{KeyNamespace, MapId};
use crate::flink::time::{EventTime, Window, WindowAssigner};

/// The results that were last given.
const EMITTED: MapId = MapId(0);

/// Its rows are the key, the window's start, end and time, and the results.
pub struct LateFiring {
    pub accumulators: Accumulators,
    pub windowing: WindowAssigner,
    pub lateness_ms: i64,
}

impl LateFiring {
    fn fire(
        &self,
        scope: &KeyNamespace,
        window: Window,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let Some(maps) = context.state.get(scope) else {
            return Ok(());
        };
        let (before, after) = (
            maps.value(EMITTED).cloned(),
            self.accumulators.results(&maps, context.dialect)?,
        );
        let bounds = window.columns(self.windowing.zone)?;
        let whole = |results: &Row| [&scope.key[..], &bounds, results].concat();
        context.emit_change(before.as_ref().map(whole), after.as_ref().map(whole));
        context.state.update(scope, |maps| match after {
            Some(results) => maps.set_value(EMITTED, results),
            None => maps.remove(EMITTED, Row::new()),
        });
        Ok(())
    }
}

impl StreamOperator for LateFiring {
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
        let gone_up_to = context.progress.plus(-self.lateness_ms);
        let kept: Vec<Window> = self
            .windowing
            .containing(time)
            .filter(|window| window.last() > gone_up_to)
            .collect();
        for &window in kept.iter().rev() {
            let scope = scope.within(window);
            context.state.update(&scope, |maps| {
                self.accumulators
                    .apply(maps, kind, &operands, context.dialect)
            })?;
            if window.last() <= context.progress {
                self.fire(&scope, window, context)?;
            } else {
                context.state.set_timer(window.last(), scope.clone());
            }
            context
                .state
                .set_timer(window.last().plus(self.lateness_ms), scope);
        }
        Ok(match (kept.first(), self.windowing.last_containing(time)) {
            (Some(&window), _) if window.last() <= context.progress => {
                RowOutcome::Refired(window, window.last().plus(self.lateness_ms))
            }
            (Some(&window), _) => RowOutcome::InWindow(window),
            (None, Some(window)) => RowOutcome::Late(Lateness::WindowFired(window)),
            (None, None) => RowOutcome::InNoWindow,
        })
    }

    fn on_timer(
        &self,
        time: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        match scope.window.filter(|window| window.last() == time) {
            Some(window) => self.fire(scope, window, context)?,
            None => drop(context.state.take(scope)),
        }
        Ok(())
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        Some(&self.accumulators)
    }

    fn windowing(&self) -> Option<WindowAssigner> {
        Some(self.windowing)
    }
}
