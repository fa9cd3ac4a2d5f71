//! What a window makes of its rows. A reduce or an aggregate folds each in as it comes; a
//! whole-window function cannot.

use std::rc::Rc;

use super::{Accumulators, StateEntry};
use crate::base::error::Result;
use crate::data::{Batch, Dialect, Row, RowKind};
use crate::expr::{Evaluator, types_of};
use crate::flink::state::{MapId, Maps};
use crate::plan::dataflow::WindowSummary;
use crate::plan::program::{Block, BlockInput};

/// The row so far, or all the rows. The maps before it are the operator's own, and those after it
/// the accumulators'.
pub(super) const CONTENTS: MapId = MapId(8);

pub struct Summarizer {
    pub summary: Rc<WindowSummary>,
    /// Of no calls, unless the summary is an aggregate.
    pub accumulators: Accumulators,
}

impl Summarizer {
    /// Whether it is given whole rows, and not the operands of its calls.
    pub fn takes_rows(&self) -> bool {
        !matches!(*self.summary, WindowSummary::Aggregate(_))
    }

    pub(super) fn add(&self, maps: &mut Maps, input: Row, dialect: Dialect) -> Result<()> {
        match &*self.summary {
            WindowSummary::Aggregate(_) => {
                self.accumulators
                    .apply(maps, RowKind::Insert, &input, dialect)?
            }
            WindowSummary::Whole(_) => drop(maps.push(CONTENTS, Row::new(), input)),
            WindowSummary::Reduce { both, values } => {
                let reduced = maps.value(CONTENTS).map(|so_far| {
                    let pair = Batch::from_rows(types_of(both), [&[&so_far[..], &input].concat()]);
                    Evaluator {
                        dialect,
                        layout: both,
                    }
                    .batch(values, &pair)
                });
                maps.set_value(
                    CONTENTS,
                    reduced.transpose()?.map_or(input, |reduced| reduced.row(0)),
                );
            }
        }
        Ok(())
    }

    /// Adds the rows of `other` after those of `maps`.
    pub(super) fn merge(&self, maps: &mut Maps, other: &Maps, dialect: Dialect) -> Result<()> {
        self.accumulators.merge(maps, other, dialect)?;
        other
            .entries(CONTENTS)
            .try_for_each(|(_, row)| self.add(maps, row.clone(), dialect))
    }

    /// Of these rows alone.
    pub fn of(&self, inputs: impl IntoIterator<Item = Row>, dialect: Dialect) -> Result<Vec<Row>> {
        let mut maps = Maps::default();
        inputs
            .into_iter()
            .try_for_each(|input| self.add(&mut maps, input, dialect))?;
        self.results(&maps, dialect)
    }

    pub(super) fn results(&self, maps: &Maps, dialect: Dialect) -> Result<Vec<Row>> {
        match &*self.summary {
            WindowSummary::Aggregate(_) => Ok(self
                .accumulators
                .results(maps, dialect)?
                .into_iter()
                .collect()),
            WindowSummary::Reduce { .. } => Ok(maps.rows(CONTENTS)),
            WindowSummary::Whole(program) => program.rows_of(
                Block::End,
                &BlockInput::default(),
                &mut vec![maps.rows(CONTENTS)],
            ),
        }
    }

    pub(super) fn holdings(&self, maps: &Maps) -> Vec<StateEntry> {
        let (role, columns) = match &*self.summary {
            WindowSummary::Aggregate(_) => return Vec::new(),
            WindowSummary::Reduce { both, .. } => ("so far", both),
            WindowSummary::Whole(program) => ("kept", &program.states[0].columns),
        };
        StateEntry::of_rows(role, maps, CONTENTS, columns)
    }
}
