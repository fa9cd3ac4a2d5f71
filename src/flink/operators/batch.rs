//! A batch of changes on its way through a stateful operator.
//!
//! Rows arrive as columns, and an operator can take them in two ways:
//!
//! - **Row by row**, with [`KeyedBatch::for_each_row`]. This is Flink's `processElement`, and keeps
//!   a simple operator simple.
//! - **Key by key**, with [`KeyedBatch::for_each_key`], which sorts the rows by key. An operator
//!   that only adds rows up then finds each key's state once, however many rows that key has.
//!
//! The page follows some rows and has to say what became of each. Those are *observed*, and always
//! go row by row. Both ways leave the same state, so observing a row changes no result.

use std::rc::Rc;

use super::context::OperatorContext;
use super::input::{InputLayout, StateDistribution, values_at};
use crate::base::error::Result;
use crate::data::{Batch, Column, DataType, Keys, Row, RowKind, Values};
use crate::flink::audit::row_trace::{Lateness, RowOutcome};
use crate::flink::network::{Changes, Lane, RowMeta};
use crate::flink::state::{KeyGroupAssignment, KeyNamespace};
use crate::flink::time::{EventTime, Window};

/// Rows that have come by one input of a stateful operator.
pub struct InputBatch<'a> {
    /// Which input of the operator they came by.
    pub port: usize,
    pub changes: &'a Changes,
    pub key_groups: KeyGroupAssignment,
    /// Whether the caller wants to know what becomes of the row at a position.
    pub is_observed: &'a dyn Fn(usize) -> bool,
}

/// An [`InputBatch`], and how far the operator has got in it.
pub struct KeyedBatch<'a> {
    input: InputBatch<'a>,
    layout: &'a InputLayout,
    next_row: usize,
    outcomes: Vec<ObservedRow>,
}

/// One row, taken out of its columns.
pub struct InputRow {
    /// Which input it came by.
    pub port: usize,
    /// Its key, and its window if it brings one.
    pub namespace: KeyNamespace,
    pub kind: RowKind,
    /// By the operator's clock, if it has one.
    pub time: EventTime,
    pub row: Row,
    pub operands: Row,
}

/// Rows of one batch that have the same key and fall in the same slice of time, in their order.
pub struct RowsOfKey<'a> {
    /// Their key, outside any window.
    pub namespace: KeyNamespace,
    /// The time of the first of them.
    pub time: EventTime,
    positions: &'a [u32],
    meta: &'a [RowMeta],
    operands: &'a [Rc<Column>],
}

impl RowsOfKey<'_> {
    /// The kind and the operands of each row.
    pub fn iter(&self) -> impl Iterator<Item = (RowKind, Row)> {
        let positions = self.positions.iter().map(|position| *position as usize);
        positions.map(|row| (self.meta[row].kind, values_at(self.operands, row)))
    }
}

/// What became of a row that was observed, or that was dropped for being late.
pub struct ObservedRow {
    pub position: usize,
    /// The time by which the operator judged it.
    pub time: Option<EventTime>,
    pub outcome: RowOutcome,
}

impl<'a> KeyedBatch<'a> {
    pub(super) fn new(input: InputBatch<'a>, layout: &'a InputLayout) -> KeyedBatch<'a> {
        KeyedBatch {
            input,
            layout,
            next_row: 0,
            outcomes: Vec::new(),
        }
    }

    /// How many rows the operator has handled, and what became of the observed ones.
    pub(super) fn into_progress(self) -> (usize, Vec<ObservedRow>) {
        (self.next_row, self.outcomes)
    }

    /// Calls `process` for one row after another, until the batch ends or the step is full.
    pub fn for_each_row(
        &mut self,
        context: &mut OperatorContext<'_>,
        mut process: impl FnMut(InputRow, &mut OperatorContext<'_>) -> Result<RowOutcome>,
    ) -> Result<()> {
        while self.has_next(context) {
            self.next_row(context, &mut process)?;
        }
        Ok(())
    }

    /// Calls `fold` once for all the rows that share a key and a slice, and `process` for each row
    /// that is observed or that has no slice.
    ///
    /// `slice_of` says where a row of some time is added up, or `None` if the row is dropped.
    /// `fold` must emit nothing, since the keys do not come in the order of their rows.
    pub fn for_each_key(
        &mut self,
        context: &mut OperatorContext<'_>,
        slice_of: impl Fn(EventTime) -> Option<Window>,
        mut fold: impl FnMut(RowsOfKey<'_>, &mut OperatorContext<'_>) -> Result<()>,
        mut process: impl FnMut(InputRow, &mut OperatorContext<'_>) -> Result<RowOutcome>,
    ) -> Result<()> {
        while self.has_next(context) {
            let slices = self.slices_of_unobserved_rows(context.processing_time(), &slice_of);
            if !slices.is_empty() {
                self.fold_by_key(slices, context, &mut fold)?;
            }
            if self.has_next(context) {
                self.next_row(context, &mut process)?;
            }
        }
        Ok(())
    }

    fn has_next(&self, context: &OperatorContext<'_>) -> bool {
        self.next_row < self.input.changes.len() && context.has_room()
    }

    fn next_row(
        &mut self,
        context: &mut OperatorContext<'_>,
        process: impl FnOnce(InputRow, &mut OperatorContext<'_>) -> Result<RowOutcome>,
    ) -> Result<()> {
        let InputBatch {
            port,
            changes,
            key_groups,
            ..
        } = self.input;
        let position = self.next_row;
        self.next_row += 1;

        let rows = &changes.rows;
        let meta = changes.meta[position];
        let window = self.layout.window(rows, position);
        let time = match (window, meta.time) {
            (Some(_), Some(own_time)) => Some(own_time),
            _ => self.layout.time(rows, position, context.processing_time()),
        };
        let outcome = match window {
            Some(window) if window.last() <= context.current_time() => {
                RowOutcome::Late(Lateness::WindowFired(window))
            }
            _ => {
                let key = self.layout.key(port, rows, position, key_groups);
                let input = InputRow {
                    port,
                    namespace: KeyNamespace::new(key, window),
                    kind: meta.kind,
                    time: time.unwrap_or(EventTime::NONE),
                    row: values_at(self.layout.own_columns(port, rows), position),
                    operands: values_at(self.layout.operand_columns(port, rows), position),
                };
                self.make_current(&input, meta, context);
                process(input, context)?
            }
        };
        if outcome.is_late() || (self.input.is_observed)(position) {
            self.outcomes.push(ObservedRow {
                position,
                time,
                outcome,
            });
        }
        Ok(())
    }

    /// Prepares the context for a row, as Flink's `setKeyContextElement` does.
    fn make_current(&self, input: &InputRow, meta: RowMeta, context: &mut OperatorContext<'_>) {
        if let Some(window) = input.namespace.window() {
            context
                .timers()
                .register(window.last(), input.namespace.clone());
        }
        let lane = match self.layout.distributions[input.port] {
            StateDistribution::Keyed => Lane::KeyGroup(input.namespace.group()),
            StateDistribution::Broadcast | StateDistribution::Operator => meta.lane,
        };
        context.set_cause(RowMeta { lane, ..meta });
        context.set_ttl(self.layout.ttls[input.port]);
    }

    /// The start of the slice of each next row, up to the first that is observed or has none.
    fn slices_of_unobserved_rows(
        &self,
        now: EventTime,
        slice_of: impl Fn(EventTime) -> Option<Window>,
    ) -> Vec<i64> {
        let mut slices = Vec::new();
        // Neighbouring rows often have the same time, which saves finding their slice again.
        let mut previous: Option<(EventTime, Window)> = None;
        for position in self.next_row..self.input.changes.len() {
            if (self.input.is_observed)(position) {
                break;
            }
            let time = self.time_at(position, now);
            let slice = match previous {
                Some((same_time, slice)) if same_time == time => Some(slice),
                _ => slice_of(time),
            };
            let Some(slice) = slice else {
                break;
            };
            previous = Some((time, slice));
            slices.push(slice.start.0);
        }
        slices
    }

    /// Takes as many rows as there are `slices`.
    fn fold_by_key(
        &mut self,
        slices: Vec<i64>,
        context: &mut OperatorContext<'_>,
        mut fold: impl FnMut(RowsOfKey<'_>, &mut OperatorContext<'_>) -> Result<()>,
    ) -> Result<()> {
        let InputBatch {
            port,
            changes,
            key_groups,
            ..
        } = self.input;
        let taken = self.next_row..self.next_row + slices.len();
        self.next_row = taken.end;

        let key_columns = self.layout.key_columns(&changes.rows).to_vec();
        let mut sort_keys = Batch::new(key_columns, changes.len()).slice(taken.clone());
        // Most batches lie in one slice, and a key of one column sorts faster than one of two.
        if slices.iter().any(|slice| *slice != slices[0]) {
            let slices = Column::without_nulls(DataType::BigInt, Values::Int(slices));
            sort_keys = sort_keys.concat_columns(Batch::new(vec![Rc::new(slices)], taken.len()));
        }
        let sort_keys = Keys::pack(&sort_keys, &[]);

        // The sort is stable, so each key's rows keep their order.
        let mut order = sort_keys.first_rows(taken.len());
        for position in &mut order {
            *position += taken.start as u32;
        }
        let sort_key = |position: &u32| sort_keys.get(*position as usize - taken.start);
        for positions in order.chunk_by(|a, b| sort_key(a) == sort_key(b)) {
            let first = positions[0] as usize;
            let key = self.layout.key(port, &changes.rows, first, key_groups);
            let rows = RowsOfKey {
                namespace: KeyNamespace::new(key, None),
                time: self.time_at(first, context.processing_time()),
                positions,
                meta: &changes.meta,
                operands: self.layout.operand_columns(port, &changes.rows),
            };
            fold(rows, context)?;
        }
        Ok(())
    }

    fn time_at(&self, position: usize, now: EventTime) -> EventTime {
        self.layout
            .time(&self.input.changes.rows, position, now)
            .unwrap_or(now)
    }
}
