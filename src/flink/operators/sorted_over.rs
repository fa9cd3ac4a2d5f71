//! OVER in the order of a plain column. A row can belong anywhere in that order, so each corrects
//! all that follow it.

use super::{Accumulators, InputRow, OperatorContext, OverCall, StateDescriptor, StreamOperator};
use crate::base::error::Result;
use crate::data::{Dialect, Direction, Row, RowKind, Value, sort_value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::state::{MapId, Maps};

/// By sort key, and then by arrival. Each row is followed by its operands.
const ROWS: MapId = MapId(0);
/// What each was last given.
const VALUES: MapId = MapId(1);

/// Its rows are the input's, then a value for each call. The sort key is the last operand.
pub struct SortedOver {
    pub direction: Direction,
    /// Whether rows that sort equal are in each other's frames.
    pub is_by_range: bool,
    pub calls: Vec<OverCall>,
    pub accumulators: Accumulators,
    /// The number of the input's columns.
    pub width: usize,
}

impl SortedOver {
    /// Each row's entry and values, in order.
    fn values(&self, maps: &Maps, dialect: Dialect) -> Result<Vec<(Row, Row)>> {
        let (rows, mut totals, mut all): (Vec<(&Row, &Row)>, _, _) =
            (maps.entries(ROWS).collect(), Maps::default(), Vec::new());
        for (distinct, peers) in
            (1..).zip(rows.chunk_by(|(a, _), (b, _)| self.is_by_range && a[0] == b[0]))
        {
            peers.iter().try_for_each(|(_, row)| {
                self.accumulators
                    .apply(&mut totals, RowKind::Insert, &row[self.width..], dialect)
            })?;
            let mut results = self
                .accumulators
                .results(&totals, dialect)?
                .into_iter()
                .flatten();
            let value = |call: &OverCall| match call {
                OverCall::RowNumber | OverCall::Rank => Value::Int(all.len() as i64 + 1),
                OverCall::DenseRank => Value::Int(distinct),
                _ => results.next().unwrap_or(Value::Null),
            };
            let values: Row = self.calls.iter().map(value).collect();
            all.extend(
                peers
                    .iter()
                    .map(|(entry, _)| ((*entry).clone(), values.clone())),
            );
        }
        Ok(all)
    }
}

impl StreamOperator for SortedOver {
    fn on_row(
        &self,
        InputRow {
            scope,
            kind,
            row,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let (key, dialect) = (
            sort_value(&operands[operands.len() - 1..], &[self.direction]),
            context.dialect,
        );
        let changes = context.state.update(&scope, |maps| -> Result<_> {
            let (stored, mut changes) = ([&row[..], &operands].concat(), Vec::new());
            if kind.adds() {
                maps.push(ROWS, vec![key], stored);
            } else if let Some(values) = maps
                .remove_value(ROWS, &stored)
                .and_then(|entry| maps.remove(VALUES, entry))
            {
                changes.push((RowKind::Delete, [row, values].concat()));
            }
            for (entry, values) in self.values(maps, dialect)? {
                let before = maps.put(VALUES, entry.clone(), values.clone());
                let with = |values: &Row| {
                    [
                        &maps.get(ROWS, entry.clone()).expect("it was just listed")[..self.width],
                        values,
                    ]
                    .concat()
                };
                match before {
                    None => changes.push((kind, with(&values))),
                    Some(before) if before != values => changes.extend([
                        (RowKind::UpdateBefore, with(&before)),
                        (RowKind::UpdateAfter, with(&values)),
                    ]),
                    Some(_) => {}
                }
            }
            Ok(changes)
        })?;
        context.renew_cleanup_timer(&scope);
        context.emit_all(changes);
        Ok(if kind.adds() {
            RowOutcome::Aggregated { changes: true }
        } else {
            RowOutcome::Retracted
        })
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const { &[StateDescriptor::of(ROWS, "in order", 0)] }
    }
}
