//! What a window makes of its rows: Flink's `AggregateFunction`, `ReduceFunction` and
//! `ProcessWindowFunction`.
//!
//! The choice decides how large the state is. An aggregate or a reduce folds each row in as it
//! comes, and so keeps one entry for each window. A function of the whole window has to keep every
//! row until the window fires.

use std::rc::Rc;

use crate::base::error::Result;
use crate::data::{Batch, Dialect, Row, RowKind, Value};
use crate::expr::{Attribute, Evaluator, Expr, types_of};
use crate::flink::operators::aggregate::Accumulators;
use crate::flink::operators::state_lines::{KeptRows, StateLine};
use crate::flink::state::{ListState, MapState, MultiMapState, StateEntries, StateId, ValueState};
use crate::flink::time::EventTime;
use crate::plan::dataflow::WindowSummary;
use crate::plan::program::{Block, BlockInput, Program};

/// One row, as a window function takes it.
#[derive(Clone)]
pub struct WindowElement {
    pub kind: RowKind,
    pub time: EventTime,
    /// The operands if the function has accumulators, and otherwise the row's own columns.
    pub values: Row,
}

impl WindowElement {
    /// An insert, for a function that has no use for the time.
    fn untimed(values: Row) -> WindowElement {
        WindowElement {
            kind: RowKind::Insert,
            time: EventTime::NONE,
            values,
        }
    }
}

pub trait WindowedFunction {
    fn add(&self, state: &mut StateEntries, element: WindowElement, dialect: Dialect)
    -> Result<()>;

    /// Adds the rows of the later session `other` to `state`.
    fn merge(&self, state: &mut StateEntries, other: &StateEntries, dialect: Dialect)
    -> Result<()>;

    /// What the window's rows come to so far.
    fn results(&self, state: &StateEntries, dialect: Dialect) -> Result<Vec<Row>>;

    /// Forgets the window's rows.
    fn clear(&self, state: &mut StateEntries);

    /// Puts one result together with its key, and with the columns that describe its window.
    fn output_row(&self, key: &[Value], window: &[Value], result: &[Value]) -> Row {
        [key, window, result].concat()
    }

    /// The aggregate calls that it computes, if any.
    fn accumulators(&self) -> Option<&Accumulators> {
        None
    }

    /// Whether it is given whole rows, and not the operands of aggregate calls.
    fn takes_rows(&self) -> bool {
        self.accumulators().is_none()
    }

    /// The results of these rows alone.
    fn results_of(&self, rows: Vec<Row>, dialect: Dialect) -> Result<Vec<Row>> {
        let mut state = StateEntries::default();
        for row in rows {
            self.add(&mut state, WindowElement::untimed(row), dialect)?;
        }
        self.results(&state, dialect)
    }

    /// See [`InspectOperator::kept_rows`](crate::flink::operators::InspectOperator::kept_rows).
    fn kept_rows<'a>(&self, _state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        Vec::new()
    }

    /// A few lines for the page on whatever else it keeps, apart from accumulators.
    fn summarize_state(&self, _state: &StateEntries) -> Vec<StateLine> {
        Vec::new()
    }
}

/// The function that computes a dataflow's summary. Only an aggregate uses `accumulators`.
pub fn windowed_function(
    summary: &Rc<WindowSummary>,
    accumulators: Accumulators,
) -> Box<dyn WindowedFunction> {
    match &**summary {
        WindowSummary::Aggregate(_) => Box::new(accumulators),
        WindowSummary::Reduce { both, values } => Box::new(ReduceFunction {
            both: both.clone(),
            next: values.clone(),
        }),
        WindowSummary::Whole(_) => Box::new(ProcessWindowFunction(summary.clone())),
    }
}

impl WindowedFunction for Accumulators {
    fn add(
        &self,
        state: &mut StateEntries,
        element: WindowElement,
        dialect: Dialect,
    ) -> Result<()> {
        self.apply(state, element.kind, &element.values, dialect)
    }

    fn merge(
        &self,
        state: &mut StateEntries,
        other: &StateEntries,
        dialect: Dialect,
    ) -> Result<()> {
        Accumulators::merge(self, state, other, dialect)
    }

    fn results(&self, state: &StateEntries, dialect: Dialect) -> Result<Vec<Row>> {
        Ok(Vec::from_iter(Accumulators::results(self, state, dialect)?))
    }

    fn clear(&self, state: &mut StateEntries) {
        Accumulators::clear(self, state);
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        Some(self)
    }
}

/// Combines two rows into one of the same type.
struct ReduceFunction {
    /// The columns of the row so far, and then those of the new row.
    both: Vec<Attribute>,
    /// The next row so far.
    next: Vec<Expr>,
}

const REDUCED: ValueState<Row> = ValueState::new(StateId::WindowContents(0));

impl WindowedFunction for ReduceFunction {
    fn add(
        &self,
        state: &mut StateEntries,
        element: WindowElement,
        dialect: Dialect,
    ) -> Result<()> {
        let reduced = match REDUCED.get(state) {
            None => element.values,
            Some(so_far) => {
                let pair =
                    Batch::from_rows(types_of(&self.both), [&[so_far, &element.values].concat()]);
                let evaluator = Evaluator {
                    dialect,
                    layout: &self.both,
                };
                evaluator.batch(&self.next, &pair)?.row(0)
            }
        };
        REDUCED.set(state, reduced);
        Ok(())
    }

    fn merge(
        &self,
        state: &mut StateEntries,
        other: &StateEntries,
        dialect: Dialect,
    ) -> Result<()> {
        match REDUCED.get(other) {
            Some(row) => self.add(state, WindowElement::untimed(row.to_vec()), dialect),
            None => Ok(()),
        }
    }

    fn results(&self, state: &StateEntries, _: Dialect) -> Result<Vec<Row>> {
        Ok(Vec::from_iter(REDUCED.get(state).map(<[Value]>::to_vec)))
    }

    fn clear(&self, state: &mut StateEntries) {
        REDUCED.take(state);
    }

    fn summarize_state(&self, state: &StateEntries) -> Vec<StateLine> {
        StateLine::first_rows("so far", REDUCED.get(state), &self.both)
    }
}

/// Runs the program of a [`WindowSummary::Whole`] over all the rows of a window.
struct ProcessWindowFunction(Rc<WindowSummary>);

const ALL_ROWS: ListState<Row> = ListState::new(StateId::WindowContents(1));

impl ProcessWindowFunction {
    fn program(&self) -> &Program {
        let WindowSummary::Whole(program) = &*self.0 else {
            unreachable!("`windowed_function` makes this for no other summary")
        };
        program
    }
}

impl WindowedFunction for ProcessWindowFunction {
    fn add(&self, state: &mut StateEntries, element: WindowElement, _: Dialect) -> Result<()> {
        ALL_ROWS.add(state, element.values);
        Ok(())
    }

    fn merge(&self, state: &mut StateEntries, other: &StateEntries, _: Dialect) -> Result<()> {
        for row in ALL_ROWS.iter(other) {
            ALL_ROWS.add(state, row.to_vec());
        }
        Ok(())
    }

    fn results(&self, state: &StateEntries, _: Dialect) -> Result<Vec<Row>> {
        let rows: Vec<Row> = ALL_ROWS.iter(state).map(<[Value]>::to_vec).collect();
        self.program()
            .rows_of(Block::End, &BlockInput::default(), &mut vec![rows])
    }

    fn clear(&self, state: &mut StateEntries) {
        ALL_ROWS.clear(state);
    }

    fn summarize_state(&self, state: &StateEntries) -> Vec<StateLine> {
        StateLine::first_rows(
            "kept",
            ALL_ROWS.iter(state),
            &self.program().states[0].columns,
        )
    }
}

/// The SESSION table function without an aggregate: Flink's `UnalignedWindowTableFunctionOperator`.
/// Each row comes out as it is, in order of time, followed by the bounds of its session.
pub struct SessionRows;

const ROWS_BY_TIME: MultiMapState<EventTime, Row> = MultiMapState::new(StateId::WindowContents(2));

impl WindowedFunction for SessionRows {
    fn add(&self, state: &mut StateEntries, element: WindowElement, _: Dialect) -> Result<()> {
        if element.kind.is_accumulate() {
            ROWS_BY_TIME.add(state, element.time, element.values);
        } else {
            ROWS_BY_TIME.remove_first_equal(state, element.values);
        }
        Ok(())
    }

    fn merge(&self, state: &mut StateEntries, other: &StateEntries, _: Dialect) -> Result<()> {
        // Two sessions do not overlap, so no time is in both.
        ROWS_BY_TIME.extend_disjoint(state, other);
        Ok(())
    }

    fn results(&self, state: &StateEntries, _: Dialect) -> Result<Vec<Row>> {
        Ok(ROWS_BY_TIME.values(state).map(<[Value]>::to_vec).collect())
    }

    fn clear(&self, state: &mut StateEntries) {
        ROWS_BY_TIME.clear(state);
    }

    fn output_row(&self, _key: &[Value], window: &[Value], row: &[Value]) -> Row {
        [row, window].concat()
    }

    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        vec![KeptRows::new("waiting", 0, ROWS_BY_TIME.values(state))]
    }
}

/// Applies another function to only the latest rows of a window, for a sliding count window.
///
/// As with Flink's class of this name, that costs the other function its incremental form. The rows
/// are kept, and are all gone through at each firing.
pub struct CountEvictor {
    pub rows_kept: u64,
    pub function: Box<dyn WindowedFunction>,
}

/// By their number of arrival.
const LATEST_ROWS: MapState<i64, Row> = MapState::new(StateId::WindowContents(3));

impl WindowedFunction for CountEvictor {
    fn add(&self, state: &mut StateEntries, element: WindowElement, _: Dialect) -> Result<()> {
        let newest = LATEST_ROWS.push(state, element.values);
        LATEST_ROWS.pop_first_if(state, |oldest, _| {
            (newest - oldest) as u64 >= self.rows_kept
        });
        Ok(())
    }

    fn merge(&self, _: &mut StateEntries, _: &StateEntries, _: Dialect) -> Result<()> {
        unreachable!("a count window is global, and so never merges")
    }

    fn results(&self, state: &StateEntries, dialect: Dialect) -> Result<Vec<Row>> {
        let rows = LATEST_ROWS.values(state).map(<[Value]>::to_vec).collect();
        self.function.results_of(rows, dialect)
    }

    fn clear(&self, state: &mut StateEntries) {
        LATEST_ROWS.clear(state);
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        self.function.accumulators()
    }

    fn summarize_state(&self, state: &StateEntries) -> Vec<StateLine> {
        vec![StateLine::count("row", LATEST_ROWS.values(state).count())]
    }
}
