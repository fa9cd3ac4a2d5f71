//! The leaves of a physical plan: where rows come from, and how they are shared between tasks.
//!
//! Spark has an operator for each source, such as `RangeExec` and `FileSourceScanExec`.

use std::ops;
use std::rc::Rc;

use crate::data::Batch;
use crate::plan::{Range, Table};

/// A source of rows, read by a fixed number of tasks.
#[derive(Clone, Debug)]
pub struct Scan {
    pub source: ScanSource,
    /// What the user calls the source, for labels and explanations.
    pub name: String,
    pub tasks: u32,
}

/// What a scan reads.
#[derive(Clone, Debug, PartialEq)]
pub enum ScanSource {
    Empty,
    Range(Range),
    Values(Batch),
    /// The one row, without columns, of a `SELECT` that has no `FROM`.
    OneRow,
    Files(Rc<FileScan>),
}

/// The reading of a stored table. Spark's `FileSourceScanExec`.
#[derive(Debug, PartialEq)]
pub struct FileScan {
    pub table: Rc<Table>,
    /// The positions, in the table, of the columns that are read.
    pub columns: Vec<usize>,
    /// The splits that each task reads. Spark calls one task's list a `FilePartition`.
    pub tasks: Vec<Vec<FileSplit>>,
    /// Whether a filter above the scan was checked against each file's least and greatest values.
    pub is_checked: bool,
    /// The files in which, by that check, no row can pass the filter.
    pub skipped: Vec<usize>,
}

/// The rows of one file that start within these bytes. Spark's `PartitionedFile`.
#[derive(Clone, Debug, PartialEq)]
pub struct FileSplit {
    pub file: usize,
    pub bytes: ops::Range<u64>,
}

impl FileSplit {
    pub fn length(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}
