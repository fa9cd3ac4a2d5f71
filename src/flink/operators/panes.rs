//! Windows with triggers, as in *The Dataflow Model* (Akidau and others, 2015).
//!
//! Three questions are kept apart. The window says *where* in event time a row belongs. The trigger
//! says *when* the window gives a result, a *pane*: early, on time as the watermark passes its end,
//! or late. The refinement says *how* a pane relates to the last: it holds only the new rows, or
//! all so far, or it also takes the last one back.

use std::rc::Rc;

use super::event::{OperatorEvent, Pane, Timing};
use super::session::merged_session;
use super::summarizer::{CONTENTS, Summarizer};
use super::{Accumulators, InputRow, OperatorContext, StateEntry, StreamOperator};
use crate::base::error::Result;
use crate::base::zone::Zone;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::state::maps::bump;
use crate::flink::state::{KeyNamespace, MapId, Maps};
use crate::flink::time::{EventTime, Window, WindowAssigner};
use crate::plan::WindowKind;
use crate::plan::dataflow::{self, Cadence, Refinement};

/// The rows since the last pane, and the rows that the next would sum up.
const COUNTS: MapId = MapId(0);
/// What the last pane gave, to be taken back.
const GIVEN: MapId = MapId(1);
/// The latest rows of a sliding count window.
const LATEST: MapId = MapId(2);

pub struct Panes {
    pub rules: Rc<dataflow::WindowRules>,
    pub summarizer: Summarizer,
}

fn counts(maps: &mut Maps) -> &mut Row {
    maps.get_or(COUNTS, Row::new(), || vec![Value::Int(0); 2])
}

impl Panes {
    /// The global window ends with the input.
    fn end_of(scope: &KeyNamespace) -> EventTime {
        scope.window.map_or(EventTime::END, Window::last)
    }

    fn timers(&self, scope: &KeyNamespace) -> [EventTime; 2] {
        [
            Panes::end_of(scope),
            Panes::end_of(scope).plus(self.rules.lateness_ms),
        ]
    }

    /// The windows that take a row of this time, after any merging.
    fn assign(
        &self,
        windowing: WindowAssigner,
        scope: &KeyNamespace,
        time: EventTime,
        context: &mut OperatorContext<'_>,
    ) -> Result<Vec<Window>> {
        let gone_up_to = context.progress.plus(-self.rules.lateness_ms);
        let WindowKind::Session { .. } = windowing.shape else {
            return Ok(windowing
                .containing(time)
                .filter(|window| window.last() > gone_up_to)
                .collect());
        };
        let (session, parts) = merged_session(windowing, scope, time, context);
        if session.last() <= gone_up_to {
            return Ok(Vec::new());
        }
        let mut merged = Maps::default();
        for part in parts.into_iter().map(|part| scope.within(part)) {
            self.timers(&part)
                .into_iter()
                .for_each(|time| context.state.delete_timer(time, part.clone()));
            let mut maps = context.state.take(&part);
            if merged.is_empty() {
                merged = maps;
                continue;
            }
            self.summarizer.merge(&mut merged, &maps, context.dialect)?;
            maps.rows(GIVEN)
                .into_iter()
                .for_each(|row| drop(merged.push(GIVEN, Row::new(), row)));
            counts(&mut merged)
                .iter_mut()
                .zip(counts(&mut maps))
                .for_each(|(own, theirs)| _ = bump(own, theirs.cell().int()));
        }
        context
            .state
            .update(&scope.within(session), |maps| *maps = merged);
        Ok(vec![session])
    }

    /// Gives the rows since the last pane.
    fn take_in(
        &self,
        scope: &KeyNamespace,
        input: Row,
        context: &mut OperatorContext<'_>,
    ) -> Result<u64> {
        let (rules, is_late) = (&self.rules, Panes::end_of(scope) <= context.progress);
        let unspoken = context.state.update(scope, |maps| -> Result<u64> {
            let rows = bump(&mut counts(maps)[1], 1) as u64;
            match rules.keeps_last {
                Some(most) => {
                    maps.push(LATEST, Row::new(), input);
                    maps.pop_first_if(LATEST, |_, _| rows > most)
                        .inspect(|_| _ = bump(&mut counts(maps)[1], -1));
                }
                None => self.summarizer.add(maps, input, context.dialect)?,
            }
            Ok(bump(&mut counts(maps)[0], 1) as u64)
        })?;
        for time in self
            .timers(scope)
            .into_iter()
            .filter(|time| *time > context.progress && rules.speaks_at_close)
        {
            context.state.set_timer(time, scope.clone());
        }
        match if is_late { rules.late } else { rules.early } {
            Some(cadence @ Cadence::Rows(rows)) if unspoken >= rows => {
                self.fire(scope, Some(cadence), false, context)?
            }
            Some(Cadence::Period(period)) => context
                .state
                .set_processing_timer(context.now.next_multiple_of(period), scope.clone()),
            _ => {}
        }
        Ok(unspoken)
    }

    /// Gives a pane, unless the window is as it was at the last.
    fn fire(
        &self,
        scope: &KeyNamespace,
        cadence: Option<Cadence>,
        is_on_time: bool,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let (rules, dialect, progress) = (&self.rules, context.dialect, context.progress);
        let timing = match Panes::end_of(scope) <= progress {
            _ if is_on_time => Timing::OnTime,
            true => Timing::Late,
            false => Timing::Early,
        };
        let bounds = scope
            .window
            .map(|window| window.columns(Zone::UTC))
            .transpose()?;
        let leading = [
            &scope.key[..],
            bounds.as_ref().map_or(&[], |it| &it[..]),
            &[Value::Text(timing.name().into())],
        ]
        .concat();
        let pane = context
            .state
            .update(scope, |maps| -> Result<Option<Pane>> {
                if maps
                    .value(COUNTS)
                    .is_none_or(|counts| counts[0] == Value::Int(0))
                {
                    return Ok(None);
                }
                let results = match rules.keeps_last {
                    Some(_) => self.summarizer.of(maps.rows(LATEST), dialect)?,
                    None => self.summarizer.results(maps, dialect)?,
                };
                let given: Vec<Row> = results
                    .iter()
                    .map(|result| [&leading[..], result].concat())
                    .collect();
                let (retracted, rows) = (maps.rows(GIVEN), counts(maps)[1].cell().int() as u64);
                let entries = (maps.len() - retracted.len() - 1) as u64;
                counts(maps)[0] = Value::Int(0);
                match rules.refinement {
                    Refinement::Accumulating => {}
                    Refinement::Retracting => maps.set_rows(GIVEN, given.clone()),
                    // An empty session is still there to be merged with.
                    Refinement::Discarding if scope.window.is_some() => {
                        maps.clear_from(CONTENTS);
                        counts(maps)[1] = Value::Int(0);
                    }
                    Refinement::Discarding => *maps = Maps::default(),
                }
                let (key, window) = (scope.key.clone(), scope.window);
                Ok(Some(Pane {
                    key,
                    window,
                    timing,
                    cadence,
                    progress,
                    retracted,
                    given,
                    rows,
                    entries,
                }))
            })?;
        let Some(pane) = pane else { return Ok(()) };
        context.cause.time = scope.window.map(Window::last).or(context.cause.time);
        let is_update = matches!((&pane.retracted[..], &pane.given[..]), ([old], [_]) if old[..leading.len() - 1] == leading[..leading.len() - 1]);
        let [out, into] = if is_update {
            [RowKind::UpdateBefore, RowKind::UpdateAfter]
        } else {
            [RowKind::Delete, RowKind::Insert]
        };
        pane.retracted
            .iter()
            .for_each(|row| context.emit(out, row.clone()));
        pane.given
            .iter()
            .for_each(|row| context.emit(into, row.clone()));
        context.remarks.push(OperatorEvent::Pane(Box::new(pane)));
        Ok(())
    }
}

impl StreamOperator for Panes {
    fn on_row(
        &self,
        InputRow {
            scope,
            time,
            row,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let input = if self.summarizer.takes_rows() {
            &row
        } else {
            &operands
        };
        let Some(windowing) = self.windowing() else {
            return Ok(RowOutcome::remarked(OperatorEvent::Folded {
                rows: self.take_in(&scope, input.clone(), context)?,
            }));
        };
        let windows = self.assign(windowing, &scope, time, context)?;
        for window in &windows {
            self.take_in(&scope.within(*window), input.clone(), context)?;
        }
        Ok(match (windows.first(), windowing.last_containing(time)) {
            (Some(&window), _) if window.last() <= context.progress => {
                RowOutcome::Refired(window, window.last().plus(self.rules.lateness_ms))
            }
            (Some(&window), _) => RowOutcome::InWindow(window),
            (None, Some(window)) if self.rules.saves_late_rows => {
                context.emit_aside(1, row);
                RowOutcome::SetAside(window)
            }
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
        let [end, close] = self.timers(scope);
        if time == close || self.rules.is_at_watermark {
            self.fire(scope, None, time == end, context)?;
        }
        if time == close {
            context.state.take(scope);
        }
        Ok(())
    }

    fn on_processing_timer(
        &self,
        _: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        match if Panes::end_of(scope) <= context.progress {
            self.rules.late
        } else {
            self.rules.early
        } {
            cadence @ Some(Cadence::Period(_)) => self.fire(scope, cadence, false, context),
            _ => Ok(()),
        }
    }

    fn can_emit(&self, _: EventTime, _: &KeyNamespace, maps: &Maps) -> bool {
        maps.value(COUNTS)
            .is_some_and(|counts| counts[0] != Value::Int(0))
    }

    fn waits_for_time(&self) -> bool {
        self.rules.speaks_at_close
    }

    fn holdings(&self, maps: &Maps) -> Vec<StateEntry> {
        match self.rules.keeps_last {
            Some(_) => vec![StateEntry::count("row", maps.entries(LATEST).count())],
            None => self.summarizer.holdings(maps),
        }
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        Some(&self.summarizer.accumulators).filter(|_| !self.summarizer.takes_rows())
    }

    fn windowing(&self) -> Option<WindowAssigner> {
        self.rules.shape.map(|shape| WindowAssigner {
            shape,
            offset_ms: 0,
            zone: Zone::UTC,
        })
    }
}
