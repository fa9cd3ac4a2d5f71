//! What reading a file produces in every format: its rows, the line that each came from, and an
//! account of what could not be read as it was written.

use super::malformed::{Malformed, Noticed};
use crate::base::units::counted;
use crate::data::{Batch, BatchBuilder, Field, RowKind, Value};

/// How many warnings a file gets in full. Any more are only counted.
pub(super) const WARNINGS_MAX: usize = 5;

#[derive(Debug)]
pub struct FileRows {
    /// The rows, in the file's order.
    pub rows: Batch,
    /// The line on which each row starts, counting from 1.
    pub lines: Vec<u64>,
    /// What each row does to the table. It is empty unless the format is a changelog.
    pub kinds: Vec<RowKind>,
    /// The rows that Spark's DROPMALFORMED drops from some scans, in order.
    pub malformed: Vec<Malformed>,
    /// Sentences on what was skipped, or was read as something other than what it says.
    pub warnings: Vec<String>,
}

/// Collects the [`FileRows`] of one file.
pub(super) struct FileRowsBuilder {
    rows: BatchBuilder,
    lines: Vec<u64>,
    kinds: Vec<RowKind>,
    malformed: Vec<Malformed>,
    warnings: Vec<String>,
    unlisted_warnings: u64,
}

impl FileRowsBuilder {
    pub fn new(fields: &[Field]) -> FileRowsBuilder {
        FileRowsBuilder {
            rows: BatchBuilder::new(fields.iter().map(|field| field.data_type)),
            lines: Vec::new(),
            kinds: Vec::new(),
            malformed: Vec::new(),
            warnings: Vec::new(),
            unlisted_warnings: 0,
        }
    }

    #[inline]
    pub fn push(&mut self, row: &[Value], line: u64) {
        self.rows.push(row.iter().map(Value::cell));
        self.lines.push(line);
    }

    /// Adds a row of a changelog. A file has either only these, or none.
    pub fn push_change(&mut self, kind: RowKind, row: &[Value], line: u64) {
        self.kinds.push(kind);
        self.push(row, line);
    }

    /// Records that the row which is pushed next has a fault that some scans notice.
    pub fn mark_next_row(&mut self, noticed: Noticed) {
        let row = self.lines.len();
        self.malformed.push(Malformed { row, noticed });
    }

    /// Adds a warning. Its message is built only if it will be shown, so a file with a million
    /// faults still reads quickly.
    pub fn warn(&mut self, message: impl FnOnce() -> String) {
        if self.warnings.len() < WARNINGS_MAX {
            self.warnings.push(message());
        } else {
            self.unlisted_warnings += 1;
        }
    }

    pub fn finish(mut self, file: &str) -> FileRows {
        if self.unlisted_warnings > 0 {
            let more = counted(self.unlisted_warnings, "more such problem");
            self.warnings.push(format!("{file} has {more}."));
        }
        FileRows {
            rows: self.rows.finish(),
            lines: self.lines,
            kinds: self.kinds,
            malformed: self.malformed,
            warnings: self.warnings,
        }
    }
}
