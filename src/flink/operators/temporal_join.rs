//! Joins a stream with a table: as that was at each row's event time, or as it is when the row
//! comes.
//!
//! Either way a change to the table leaves the rows that have been joined as they are.

use std::collections::BTreeMap;

use super::{InputRow, JoinCondition, OperatorContext, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::{Retention, RowOutcome};
use crate::flink::state::{KeyNamespace, MapId, Maps};
use crate::flink::time::EventTime;
use crate::plan::Side;

/// By time. After a row's columns comes its kind.
const WAITING: MapId = MapId(0);
/// By the time from which each holds. A deletion is an empty row.
const VERSIONS: MapId = MapId(1);

const KINDS: [RowKind; 4] = [
    RowKind::Insert,
    RowKind::UpdateBefore,
    RowKind::UpdateAfter,
    RowKind::Delete,
];

/// Emits `row` with each of its partners among `candidates`, and gives their number.
fn probe(
    pairing: &JoinCondition,
    scope: &KeyNamespace,
    (kind, row): (RowKind, &[Value]),
    candidates: &[&[Value]],
    context: &mut OperatorContext<'_>,
) -> Result<u64> {
    let partners = pairing.partners(scope, (Side::Left, row), candidates, context.dialect)?;
    let padded = (partners.is_empty() && pairing.kind.keeps_unmatched(Side::Left)).then_some(None);
    let others = partners
        .iter()
        .map(|&partner| Some(candidates[partner]))
        .chain(padded);
    context.emit_all(others.map(|other| (kind, pairing.joined(Side::Left, row, other))));
    Ok(partners.len() as u64)
}

/// A left row waits for the watermark to reach its time, because until then a version before it can
/// still come.
pub struct TemporalJoinOperator(pub JoinCondition);

impl StreamOperator for TemporalJoinOperator {
    fn on_row(
        &self,
        InputRow {
            port,
            scope,
            kind,
            time,
            mut row,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let entry = vec![Value::Int(time.0)];
        let verdict = context
            .state
            .update(&scope, |maps| match (Side::BOTH[port], kind) {
                (Side::Left, _) => {
                    row.push(Value::Int(kind as i64));
                    maps.push(WAITING, entry, row);
                    RowOutcome::HeldUntil(time)
                }
                // The version that it takes back still holds for the time before the next.
                (Side::Right, RowKind::UpdateBefore) => RowOutcome::Passed,
                (Side::Right, _) => {
                    maps.put(VERSIONS, entry, if kind.adds() { row } else { Row::new() });
                    RowOutcome::Version
                }
            });
        context.renew_cleanup_timer(&scope);
        context.state.set_timer(time, scope);
        Ok(verdict)
    }

    fn on_timer(
        &self,
        time: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let (due, progress) = (Value::Int(time.0), Value::Int(context.progress.0));
        while let Some((entry, mut row)) = context.state.update(scope, |maps| {
            maps.pop_first_if(WAITING, |at, _| at[0] <= due)
        }) {
            let kind = row
                .pop()
                .map_or(RowKind::Insert, |kind| KINDS[kind.cell().int() as usize]);
            let held = context.state.get(scope);
            let versions = held.iter().flat_map(|maps| maps.entries(VERSIONS));
            let current = versions
                .take_while(|(from, _)| from[0] <= entry[0])
                .last()
                .map(|(_, version)| version.clone());
            let candidates: Vec<&[Value]> = current
                .iter()
                .filter(|version| !version.is_empty())
                .map(Vec::as_slice)
                .collect();
            probe(&self.0, scope, (kind, &row), &candidates, context)?;
        }
        // Of the versions that the watermark has passed, only the newest can be needed by a
        // punctual row.
        context.state.update(scope, |maps| {
            let needed = maps
                .entries(WAITING)
                .next()
                .map_or(progress.clone(), |(at, _)| at[0].clone().min(progress));
            while maps
                .entries(VERSIONS)
                .nth(1)
                .is_some_and(|(from, _)| from[0] <= needed)
            {
                maps.pop_first_if(VERSIONS, |_, _| true);
            }
        });
        if context.state.get(scope).is_some() {
            context.renew_cleanup_timer(scope);
        }
        Ok(())
    }

    fn can_emit(&self, _: EventTime, _: &KeyNamespace, maps: &Maps) -> bool {
        maps.entries(WAITING).next().is_some()
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const {
            &[
                StateDescriptor::of(WAITING, "waiting", 0),
                StateDescriptor::of(VERSIONS, "version", 1),
            ]
        }
    }
}

/// Asks a table for each row's key at once. Rows that are added to the table are broadcast, so that
/// whichever subtask a row comes to has them.
pub struct Lookup {
    pub pairing: JoinCondition,
    /// By the join's key.
    pub table: BTreeMap<Row, Vec<Row>>,
    /// Where the table's primary key is among its columns. An added row replaces the one with the
    /// same.
    pub primary_key: Option<Vec<usize>>,
}

impl StreamOperator for Lookup {
    fn on_row(
        &self,
        InputRow {
            port,
            scope,
            kind,
            row,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        if Side::BOTH[port] == Side::Right {
            context
                .state
                .update(&scope, |maps| maps.push(VERSIONS, Row::new(), row));
            return Ok(RowOutcome::Version);
        }
        let mut rows: Vec<Row> = self.table.get(&scope.key).cloned().unwrap_or_default();
        for (_, added) in context
            .state
            .get(&scope)
            .iter()
            .flat_map(|maps| maps.entries(VERSIONS))
        {
            let is_replaced = |old: &Row| {
                self.primary_key
                    .as_ref()
                    .is_some_and(|key| key.iter().all(|&at| old[at] == added[at]))
            };
            rows.retain(|old| !is_replaced(old));
            rows.push(added.clone());
        }
        let candidates: Vec<&[Value]> = rows.iter().map(Vec::as_slice).collect();
        Ok(RowOutcome::Joined {
            partners: probe(&self.pairing, &scope, (kind, &row), &candidates, context)?,
            kept: Retention::No,
        })
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const { &[StateDescriptor::of(VERSIONS, "added", 1)] }
    }
}
