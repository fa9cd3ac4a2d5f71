//! Which records Spark's mode DROPMALFORMED drops.
//!
//! That depends on the query, because Spark parses only the columns that a query reads: `count(*)`
//! counts a record that `SELECT *` leaves out. Weir reads a file once for all queries. So it keeps
//! such a record, notes what is wrong with it, and lets each scan decide.

/// A row that is read with NULLs, and that some scans drop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Malformed {
    /// The row's position among the rows of its file.
    pub row: usize,
    pub noticed: Noticed,
}

/// What a scan has to read to notice the fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noticed {
    /// The column at this position.
    InColumn(usize),
    /// Every column. Spark counts a line's fields only then.
    InWholeRow,
}

impl Malformed {
    /// Whether a scan drops the row, if it reads these `columns` of a table that has `column_count`
    /// in all.
    pub fn is_dropped(self, columns: &[usize], column_count: usize) -> bool {
        match self.noticed {
            Noticed::InColumn(column) => columns.contains(&column),
            Noticed::InWholeRow => columns.len() == column_count,
        }
    }
}
