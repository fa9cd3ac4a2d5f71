//! The kind of table that a job writes to: what it accepts, and what its readers make of the
//! changes.

use std::collections::BTreeMap;

use super::part_file::Rolling;
use crate::base::error::{Class, Result};
use crate::data::{Batch, DataType, Row, Value};
use crate::flink::network::Change;
use crate::sim::Duration;

/// What the planner has settled about a sink, after Flink's `DynamicTableSink`.
#[derive(Default)]
pub struct Sink {
    pub column_types: Vec<DataType>,
    /// Whether it shows rows only once their checkpoint is complete.
    pub is_transactional: bool,
    /// Set if a checkpoint does not close the file that it writes.
    pub rolling: Option<Rolling>,
    /// The positions of the key by which a row replaces another.
    pub upsert_key: Option<Vec<usize>>,
    /// Whether the `+U` that is sure to follow makes a `-U` needless.
    pub skips_update_before: bool,
    /// The columns that take no NULL, by position and name.
    pub required: Vec<(usize, String)>,
    /// False for a `blackhole`.
    pub keeps_rows: bool,
    /// What each row costs it, besides the usual.
    pub row_time: Duration,
}

impl Sink {
    /// As the page and the report name it.
    pub fn kind(&self) -> &'static str {
        if !self.keeps_rows {
            return "blackhole";
        }
        match (self.is_transactional, &self.upsert_key) {
            (true, Some(_)) => "transactional upsert",
            (true, None) => "transactional",
            (false, Some(_)) => "upsert",
            (false, None) => "plain",
        }
    }

    /// Fails the job if a row has NULL where the sink takes none.
    pub(super) fn check_not_null(&self, rows: &Batch) -> Result<()> {
        for (position, name) in &self.required {
            if rows.columns()[*position].cells().any(|cell| cell.is_null()) {
                return Err(Class::WeirJobFailed.error(format!(
                    "The sink's column `{name}` is NOT NULL or part of its key, and a row has \
                     NULL in it."
                )));
            }
        }
        Ok(())
    }

    /// Applies a changelog to an empty table, and returns the rows in order of their arrival.
    pub fn table<'a>(&self, changes: impl Iterator<Item = &'a Change>) -> Vec<&'a Row> {
        // A row that has been retracted leaves a hole, so that the positions of the others hold.
        let mut rows: Vec<Option<&Row>> = Vec::new();
        let mut positions: BTreeMap<Vec<&Value>, Vec<usize>> = BTreeMap::new();
        for Change { kind, row, .. } in changes {
            let same_rows = positions.entry(self.identity_of(row)).or_default();
            if !kind.is_accumulate() {
                if let Some(position) = same_rows.pop() {
                    rows[position] = None;
                }
            } else if let (Some(_), Some(&position)) = (&self.upsert_key, same_rows.last()) {
                rows[position] = Some(row);
            } else {
                same_rows.push(rows.len());
                rows.push(Some(row));
            }
        }
        rows.into_iter().flatten().collect()
    }

    /// What a later change finds a row by: its key, or else all its values.
    fn identity_of<'a>(&self, row: &'a Row) -> Vec<&'a Value> {
        match &self.upsert_key {
            Some(key) => key.iter().map(|&position| &row[position]).collect(),
            None => row.iter().collect(),
        }
    }
}
