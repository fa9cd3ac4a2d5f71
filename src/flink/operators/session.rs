//! Session windows, which the rows themselves draw.
//!
//! Each row opens a window as long as the gap, and that merges with every open session of its key
//! that it touches. A session that has fired is gone, so a row is late only if its session, after
//! merging, has ended too.

use super::window_aggregate::emit_result;
use super::{Accumulators, InputRow, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::data::{RowKind, Value};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::state::{KeyNamespace, MapId, Maps};
use crate::flink::time::{EventTime, Window, WindowAssigner};

/// By time.
const ROWS: MapId = MapId(0);

pub struct Sessions {
    pub windowing: WindowAssigner,
    /// Without any, the rows themselves are kept, and each comes out with its session's start, end
    /// and time.
    pub accumulators: Option<Accumulators>,
    /// True for an aggregate over the SESSION table function, and false for GROUP BY SESSION or the
    /// function alone.
    pub saves_watermark: bool,
}

/// The session that a row of this time is in, and the open ones that it is made of.
pub(super) fn merged_session(
    windowing: WindowAssigner,
    scope: &KeyNamespace,
    time: EventTime,
    context: &OperatorContext<'_>,
) -> (Window, Vec<Window>) {
    let own = windowing.slice(time);
    let open = context
        .state
        .windows_of(scope, EventTime::NONE)
        .map(|(session, _)| session);
    let touched: Vec<Window> = open
        .filter(|other| other.start <= own.end && own.start <= other.end)
        .collect();
    (
        touched.iter().fold(own, |a, b| {
            Window::between(a.start.min(b.start), a.end.max(b.end), windowing.zone)
        }),
        touched,
    )
}

impl StreamOperator for Sessions {
    fn on_row(
        &self,
        InputRow {
            scope,
            kind,
            time,
            row,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let (session, touched) = merged_session(self.windowing, &scope, time, context);
        if session.last() <= context.progress {
            return Ok(RowOutcome::Late(Lateness::WindowFired(session)));
        }

        let mut merged = Maps::default();
        for other in touched {
            context
                .state
                .delete_timer(other.last(), scope.within(other));
            let maps = context.state.take(&scope.within(other));
            match &self.accumulators {
                _ if merged.is_empty() => merged = maps,
                Some(accumulators) => accumulators.merge(&mut merged, &maps, context.dialect)?,
                None => maps
                    .entries(ROWS)
                    .for_each(|(entry, row)| drop(merged.put(ROWS, entry.clone(), row.clone()))),
            }
        }
        match &self.accumulators {
            Some(accumulators) => {
                accumulators.apply(&mut merged, kind, &operands, context.dialect)?
            }
            None if kind.adds() => drop(merged.push(ROWS, vec![Value::Int(time.0)], row)),
            None => drop(merged.remove_value(ROWS, &row)),
        }
        context
            .state
            .update(&scope.within(session), |maps| *maps = merged);
        context
            .state
            .set_timer(session.last(), scope.within(session));
        Ok(RowOutcome::InWindow(session))
    }

    fn on_timer(
        &self,
        _: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let (maps, zone) = (context.state.take(scope), self.windowing.zone);
        if let Some(accumulators) = &self.accumulators {
            return emit_result(accumulators, (scope, &maps), zone, context);
        }
        let bounds = scope
            .window
            .expect("timers are set for sessions")
            .columns(zone)?;
        context.emit_all(
            maps.entries(ROWS)
                .map(|(_, row)| (RowKind::Insert, [&row[..], &bounds].concat())),
        );
        Ok(())
    }

    fn saves_watermark(&self) -> bool {
        self.saves_watermark
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const { &[StateDescriptor::of(ROWS, "waiting", 0)] }
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        self.accumulators.as_ref()
    }

    fn windowing(&self) -> Option<WindowAssigner> {
        Some(self.windowing)
    }
}
