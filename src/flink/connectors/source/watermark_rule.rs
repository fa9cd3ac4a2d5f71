//! Gives rows their event time, as Flink's `TimestampAssigner` does, and works out the watermark
//! that each asks for.

use crate::base::error::{Class, Result};
use crate::data::{Batch, Cell, RowKind};
use crate::expr::{Attribute, Expr, NamedExpr, columns_of};
use crate::flink::network::{Changes, Lane, RowMeta};
use crate::flink::operators::TaskClocks;
use crate::flink::time::EventTime;

/// A table's `WATERMARK FOR time AS expr`, with the computed columns that it may read.
pub struct WatermarkRule {
    /// The columns that are read from the table's files.
    pub stored: Vec<Attribute>,
    /// The table's columns, computed ones included.
    pub columns: Vec<NamedExpr>,
    pub time: Attribute,
    pub expr: Expr,
}

/// Some rows of one partition, ready to be emitted.
pub(super) struct StampedRows {
    pub changes: Changes,
    /// The watermark that each row asks for. Empty if the table has no WATERMARK.
    pub watermarks: Vec<Option<EventTime>>,
}

impl StampedRows {
    /// The rows of a table that has no event time.
    pub fn without_time(rows: Batch, kinds: &[RowKind]) -> StampedRows {
        let meta = (0..rows.rows())
            .map(|row| row_meta(kinds, row, None))
            .collect();
        StampedRows {
            changes: Changes { rows, meta },
            watermarks: Vec::new(),
        }
    }
}

impl WatermarkRule {
    /// Computes the table's columns from the stored ones, and finds each row's event time.
    /// `describe_row` names a row in an error.
    pub(super) fn stamp(
        &self,
        stored: &Batch,
        kinds: &[RowKind],
        clocks: TaskClocks,
        describe_row: impl Fn(usize) -> String,
    ) -> Result<StampedRows> {
        let exprs = self.columns.iter().map(|column| &column.expr);
        let rows = clocks.project(&self.stored, exprs, stored)?;
        let layout = columns_of(&self.columns);

        let times = &rows.columns()[self.time.position_in(&layout)];
        let mut meta = Vec::with_capacity(rows.rows());
        for (row, cell) in times.cells().enumerate() {
            let Some(time) = event_time(cell) else {
                let message = format!(
                    "{} has no event time: `{}` is NULL.",
                    describe_row(row),
                    self.time.name
                );
                return Err(Class::WeirJobFailed.error(message));
            };
            meta.push(row_meta(kinds, row, Some(time)));
        }

        // Flink's watermark starts at 0, so none before 1970 is ever sent.
        let watermark_of = |cell: Cell<'_>| event_time(cell).filter(|time| time.0 > 0);
        let computed = clocks.project(&layout, [&self.expr], &rows)?;
        let watermarks = computed.columns()[0].cells().map(watermark_of).collect();
        Ok(StampedRows {
            changes: Changes { rows, meta },
            watermarks,
        })
    }
}

fn event_time(cell: Cell<'_>) -> Option<EventTime> {
    (!cell.is_null()).then(|| EventTime::from_micros(cell.int()))
}

/// `kinds` is empty if all rows insert. The reader fills in the partition.
fn row_meta(kinds: &[RowKind], row: usize, time: Option<EventTime>) -> RowMeta {
    RowMeta {
        kind: kinds.get(row).copied().unwrap_or(RowKind::Insert),
        ..RowMeta::insert(time, Lane::Partition(0))
    }
}
