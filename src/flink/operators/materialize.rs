//! Stands before an upsert sink whose key is not the one by which the query updates its rows.
//!
//! Several rows can then share a sink key for a while, and taking one of them back must not delete
//! the others. So all are kept, and the sink is given the newest.

use super::{InputRow, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::data::{Row, RowKind};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::state::{MapId, Maps};

const ROWS: MapId = MapId(0);

pub struct Materialize;

impl StreamOperator for Materialize {
    fn on_row(
        &self,
        InputRow {
            scope, kind, row, ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let newest = |maps: &Maps| {
            maps.entries(ROWS)
                .next_back()
                .map(|(entry, row)| (entry.clone(), row.clone()))
        };
        let (before, after) = context.state.update(&scope, |maps| {
            let before = newest(maps);
            if kind.adds() {
                drop(maps.push(ROWS, Row::new(), row))
            } else {
                drop(maps.remove_value(ROWS, &row))
            }
            (before, newest(maps))
        });
        context.renew(&scope, None);
        match (before, after) {
            (None, Some((_, after))) => context.emit(RowKind::Insert, after),
            (Some((_, before)), None) => context.emit(RowKind::Delete, before),
            (Some(before), Some(after)) if before != after => {
                context.emit(RowKind::UpdateAfter, after.1)
            }
            _ => {}
        }
        Ok(if kind.adds() {
            RowOutcome::Kept
        } else {
            RowOutcome::Retracted
        })
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const { &[StateDescriptor::of(ROWS, "kept", 0)] }
    }
}

/// The same for a stream that already has the sink's key, where each new row simply replaces the
/// one before.
pub struct MaterializeUpserts;

impl StreamOperator for MaterializeUpserts {
    fn on_row(&self, arrival: InputRow, context: &mut OperatorContext<'_>) -> Result<RowOutcome> {
        match arrival.kind {
            RowKind::UpdateBefore => return Ok(RowOutcome::Passed),
            RowKind::Delete => return Materialize.on_row(arrival, context),
            RowKind::Insert | RowKind::UpdateAfter => {}
        }
        let is_new = context.state.take(&arrival.scope).is_empty();
        context.state.update(&arrival.scope, |maps| {
            maps.push(ROWS, Row::new(), arrival.row.clone())
        });
        context.renew(&arrival.scope, None);
        context.emit(
            if is_new {
                RowKind::Insert
            } else {
                RowKind::UpdateAfter
            },
            arrival.row,
        );
        Ok(RowOutcome::Kept)
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        Materialize.shelves()
    }
}

/// The same before a table that has rows of its own, which the stream can take back without ever
/// having given them.
pub struct MaterializeOverRows;

impl StreamOperator for MaterializeOverRows {
    fn on_row(&self, arrival: InputRow, context: &mut OperatorContext<'_>) -> Result<RowOutcome> {
        if arrival.kind.adds() || context.state.get(&arrival.scope).is_some() {
            return Materialize.on_row(arrival, context);
        }
        context.emit(RowKind::Delete, arrival.row);
        Ok(RowOutcome::Retracted)
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        Materialize.shelves()
    }
}
