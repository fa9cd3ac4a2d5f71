//! What a firing emits, given what the same window has emitted before.
//!
//! Say that a window fires with the rows 3 and 4, and again after the row 5:
//!
//! | Output | First firing | Second firing | Suits a consumer that |
//! |---|---|---|---|
//! | Discarding panes | `+I 7` | `+I 5` | adds the panes up |
//! | Accumulating panes | `+I 7` | `+I 12` | overwrites by key |
//! | Retracting panes, and SQL's changelog | `+I 7` | `-U 7`, `+U 12` | groups the results again |

use super::function::WindowedFunction;
use super::trigger::{ROW_COUNTS, RowCounts};
use crate::base::error::Result;
use crate::base::zone::Zone;
use crate::data::{Dialect, Row, RowKind, Value};
use crate::flink::operators::context::OperatorContext;
use crate::flink::operators::event::{OperatorEvent, Pane, Timing};
use crate::flink::state::{KeyNamespace, ListState, StateEntries, StateId, ValueState};
use crate::flink::time::EventTime;
use crate::plan::dataflow::{Cadence, Refinement};

/// The result that a changelog last emitted.
const LAST_RESULT: ValueState<Row> = ValueState::new(StateId::Operator(1));
/// The rows of the last pane, to be retracted. A merged session has those of all its parts.
const LAST_PANE: ListState<Row> = ListState::new(StateId::Operator(2));

#[derive(Clone, Copy, PartialEq)]
pub enum WindowOutput {
    /// A window fires once, and is purged. Its results are inserts.
    Final,
    /// A window has one result, which each later firing updates.
    Changelog,
    /// Each firing is a *pane*, whose rows say whether it is early, on time or late.
    Panes(Refinement),
}

/// One firing of one window.
pub(super) struct Firing<'a> {
    pub namespace: &'a KeyNamespace,
    pub function: &'a dyn WindowedFunction,
    pub timing: Timing,
    /// `None` if the watermark caused it.
    pub cadence: Option<Cadence>,
    pub watermark: EventTime,
    pub zone: Zone,
    pub dialect: Dialect,
}

/// What a firing has to emit. It is worked out while the window's state is borrowed.
pub(super) enum Emission {
    Inserts(Vec<Row>),
    Change {
        before: Option<Row>,
        after: Option<Row>,
    },
    Pane(Box<Pane>),
}

impl WindowOutput {
    pub(super) fn fire(self, firing: &Firing<'_>, state: &mut StateEntries) -> Result<Emission> {
        match self {
            WindowOutput::Final => firing.final_results(&std::mem::take(state)),
            WindowOutput::Changelog => firing.change(state),
            WindowOutput::Panes(refinement) => firing.pane(refinement, state),
        }
    }

    /// Takes over what another session has emitted, so that the next firing retracts that too.
    pub(super) fn on_merge(self, state: &mut StateEntries, other: &StateEntries) {
        for row in LAST_PANE.iter(other) {
            LAST_PANE.add(state, row.to_vec());
        }
    }
}

impl Firing<'_> {
    fn final_results(&self, state: &StateEntries) -> Result<Emission> {
        let results = self.function.results(state, self.dialect)?;
        let bounds = self.bounds()?;
        let rows = results
            .iter()
            .map(|result| self.output_row(&bounds, result));
        Ok(Emission::Inserts(rows.collect()))
    }

    fn change(&self, state: &mut StateEntries) -> Result<Emission> {
        let result = self.function.results(state, self.dialect)?.pop();
        let bounds = self.bounds()?;
        let before = LAST_RESULT
            .take(state)
            .map(|before| self.output_row(&bounds, &before));
        let after = result.as_ref().map(|after| self.output_row(&bounds, after));
        if let Some(result) = result {
            LAST_RESULT.set(state, result);
        }
        Ok(Emission::Change { before, after })
    }

    fn pane(&self, refinement: Refinement, state: &mut StateEntries) -> Result<Emission> {
        let mut window_columns = self.bounds()?;
        window_columns.push(Value::Text(self.timing.name().into()));
        let results = self.function.results(state, self.dialect)?;
        let emitted: Vec<Row> = results
            .iter()
            .map(|result| self.output_row(&window_columns, result))
            .collect();
        let retracted: Vec<Row> = LAST_PANE.iter(state).map(<[Value]>::to_vec).collect();
        let counts = ROW_COUNTS.get(state).unwrap_or_default();
        // Every entry is the function's, but for the last pane and the counts.
        let function_entries = state.len() - retracted.len() - 1;

        match refinement {
            Refinement::Accumulating => {}
            Refinement::Retracting => LAST_PANE.update(state, emitted.iter().cloned()),
            // The counts stay, so that an empty session is still there to be merged with.
            Refinement::Discarding if self.namespace.window().is_some() => {
                self.function.clear(state);
                ROW_COUNTS.set(state, RowCounts { held: 0, ..counts });
            }
            Refinement::Discarding => *state = StateEntries::default(),
        }
        Ok(Emission::Pane(Box::new(Pane {
            key: self.namespace.key().values().to_vec(),
            window: self.namespace.window(),
            timing: self.timing,
            cadence: self.cadence,
            progress: self.watermark,
            retracted,
            emitted,
            rows: counts.held,
            entries: function_entries as u64,
        })))
    }

    /// The window's start, end and time. The global window has none.
    fn bounds(&self) -> Result<Row> {
        match self.namespace.window() {
            Some(window) => Ok(window.columns(self.zone)?.into()),
            None => Ok(Row::new()),
        }
    }

    fn output_row(&self, window_columns: &[Value], result: &[Value]) -> Row {
        self.function
            .output_row(self.namespace.key().values(), window_columns, result)
    }
}

impl Emission {
    pub fn emit(self, context: &mut OperatorContext<'_>) {
        match self {
            Emission::Inserts(rows) => context.emit_inserts(rows),
            Emission::Change { before, after } => context.emit_change(before, after),
            Emission::Pane(pane) => emit_pane(pane, context),
        }
    }
}

fn emit_pane(pane: Box<Pane>, context: &mut OperatorContext<'_>) {
    if let Some(window) = pane.window {
        context.set_output_timestamp(window.last());
    }
    let (retraction, addition) = if is_update(&pane) {
        (RowKind::UpdateBefore, RowKind::UpdateAfter)
    } else {
        (RowKind::Delete, RowKind::Insert)
    };
    for row in &pane.retracted {
        context.emit(retraction, row.clone());
    }
    for row in &pane.emitted {
        context.emit(addition, row.clone());
    }
    context.report(OperatorEvent::Pane(pane));
}

/// Whether one row replaces another of the same window. A session that has grown is another window.
fn is_update(pane: &Pane) -> bool {
    /// A window's start, end and time.
    const BOUNDS_WIDTH: usize = 3;
    let ([old], [new]) = (&pane.retracted[..], &pane.emitted[..]) else {
        return false;
    };
    let identity_width = pane.key.len() + pane.window.map_or(0, |_| BOUNDS_WIDTH);
    old[..identity_width] == new[..identity_width]
}
