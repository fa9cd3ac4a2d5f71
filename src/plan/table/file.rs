//! One file of a table, and the formats that a file can have.
//!
//! A file's rows are held decoded. What remains of its bytes is what a scan's planning needs: the
//! size, the places where the file can be split, and the statistics in its footer.

use std::fmt;

use crate::base::units::Bytes;
use crate::data::{Batch, RowKind};
use crate::formats::Malformed;
use crate::plan::statistics::Extent;

/// The name of the file that holds the rows which a script inserts into a Flink source.
const INSERTED_FILE: &str = "VALUES";

/// One file of a table, with its rows.
#[derive(Clone, Debug, PartialEq)]
pub struct TableFile {
    /// The file's path.
    pub path: String,
    pub size: Bytes,
    pub rows: Batch,
    /// The byte at which each row starts. `None` if the file can be read only from its beginning.
    pub offsets: Option<Vec<u64>>,
    /// For each column, what the file is known to hold without being read.
    pub extents: Vec<Option<Extent>>,
    /// For each row, whether it inserts, updates or deletes. Empty if all rows insert.
    pub kinds: Vec<RowKind>,
    /// The rows that a scan drops if it reads the columns in which they are malformed.
    pub malformed: Vec<Malformed>,
}

impl TableFile {
    /// A file that cannot be split, has no statistics, and holds only well-formed inserts.
    pub(super) fn new(file: String, size: Bytes, rows: Batch) -> TableFile {
        let extents = vec![None; rows.columns().len()];
        TableFile {
            path: file,
            size,
            rows,
            offsets: None,
            extents,
            kinds: Vec::new(),
            malformed: Vec::new(),
        }
    }

    /// Holds rows that the script inserts into a Flink source. They are never encoded, so they have
    /// no size.
    pub(in crate::plan) fn inserted(rows: Batch) -> TableFile {
        TableFile::new(INSERTED_FILE.into(), Bytes(0), rows)
    }

    pub(in crate::plan) fn is_inserted(&self) -> bool {
        self.path == INSERTED_FILE
    }
}

/// The format after USING. Weir can write a table in any of them, but it can read a scenario's
/// files only as CSV or JSON.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileFormat {
    Csv,
    Json,
    Parquet,
    Orc,
}

impl FileFormat {
    pub(super) fn named(name: &str) -> Option<FileFormat> {
        [Self::Csv, Self::Json, Self::Parquet, Self::Orc]
            .into_iter()
            .find(|format| format.name().eq_ignore_ascii_case(name))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Json => "json",
            Self::Parquet => "parquet",
            Self::Orc => "orc",
        }
    }

    /// Whether a file stores each column apart, with statistics.
    pub fn is_columnar(self) -> bool {
        matches!(self, FileFormat::Parquet | FileFormat::Orc)
    }
}

impl fmt::Display for FileFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
