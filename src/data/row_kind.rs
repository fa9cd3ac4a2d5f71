//! The kind of change that a row of a changelog makes to its table.
//!
//! A streaming query's result is a table that keeps changing, and Flink sends it as a stream of
//! changes. When the count for `a` goes from 1 to 2, an aggregate emits `-U (a, 1)` to retract the
//! old row, and then `+U (a, 2)`.

use serde::{Deserialize, Serialize};

/// Flink's `RowKind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RowKind {
    Insert,
    /// Retracts the old version of an updated row.
    UpdateBefore,
    /// Adds the new version of an updated row.
    UpdateAfter,
    Delete,
}

impl RowKind {
    /// Whether the change adds a row to the table. The other kinds retract one.
    pub fn is_accumulate(self) -> bool {
        matches!(self, RowKind::Insert | RowKind::UpdateAfter)
    }

    /// The short form that Flink prints in front of a row.
    pub fn short_string(self) -> &'static str {
        match self {
            RowKind::Insert => "+I",
            RowKind::UpdateBefore => "-U",
            RowKind::UpdateAfter => "+U",
            RowKind::Delete => "-D",
        }
    }
}
