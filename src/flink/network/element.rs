//! What flows between operators: changes to a table, and watermarks.
//!
//! A stream is the changelog of a table. Each row has a kind: it inserts, deletes, or is one half
//! of an update. Rows move in batches of columns, with what they carry besides their values
//! alongside.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::data::{Batch, Column, Row, RowKind};
use crate::flink::state::KeyGroup;
use crate::flink::time::{EventTime, Watermark};
use crate::protocol::RowId;

/// Flink's `StreamElement`.
#[derive(Clone, Debug)]
pub enum StreamElement {
    Rows(Changes),
    Watermark(Watermark),
    /// Flink's `WatermarkStatus`. With `true` the sender has gone quiet, and is not to be waited
    /// for. With `false` it is back.
    Idle(bool),
}

impl StreamElement {
    pub fn rows(&self) -> Option<&Changes> {
        match self {
            StreamElement::Rows(changes) => Some(changes),
            StreamElement::Watermark(_) | StreamElement::Idle(_) => None,
        }
    }
}

/// A run of changes, as columns.
#[derive(Clone, Debug)]
pub struct Changes {
    pub rows: Batch,
    /// One for each row.
    pub meta: Vec<RowMeta>,
}

impl Changes {
    pub fn len(&self) -> usize {
        self.meta.len()
    }

    /// The changes at these positions.
    pub fn take(&self, positions: &[u32]) -> Changes {
        let is_all = positions.iter().copied().eq(0..self.len() as u32);
        if is_all {
            return self.clone();
        }
        Changes {
            rows: self.rows.take(positions),
            meta: positions
                .iter()
                .map(|&row| self.meta[row as usize])
                .collect(),
        }
    }

    pub fn slice(&self, positions: Range<usize>) -> Changes {
        Changes {
            rows: self.rows.slice(positions.clone()),
            meta: self.meta[positions].to_vec(),
        }
    }

    /// The same changes, with one more column after the others.
    pub fn with_column(self, column: Column) -> Changes {
        let added = Batch::new(vec![column.into()], self.len());
        Changes {
            rows: self.rows.concat_columns(added),
            meta: self.meta,
        }
    }

    /// The change at one position, taken out of its columns.
    pub fn change(&self, position: usize) -> Change {
        let RowMeta {
            kind,
            origin,
            is_replay,
            ..
        } = self.meta[position];
        Change {
            kind,
            row: self.rows.row(position),
            origin,
            is_replay,
        }
    }
}

/// What a row carries besides its columns, as a `StreamRecord` does in Flink.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RowMeta {
    pub kind: RowKind,
    pub time: Option<EventTime>,
    pub lane: Lane,
    /// The source's row that this is, or whose arrival caused it. Only the page reads this.
    #[serde(skip)]
    pub origin: Option<RowId>,
    /// Whether that row is going through the job again, after a restart. Only the page reads this.
    #[serde(skip)]
    pub is_replay: bool,
}

impl RowMeta {
    /// For a row that no other row caused.
    pub fn insert(time: Option<EventTime>, lane: Lane) -> RowMeta {
        RowMeta {
            kind: RowKind::Insert,
            time,
            lane,
            origin: None,
            is_replay: false,
        }
    }
}

/// The rows with which a row has to stay in order.
///
/// Rows of one lane pass through the same tasks until the next hash exchange. A restore at another
/// parallelism uses the lane to send a saved row where the later rows of that lane will go.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Lane {
    /// It was read from this partition, and no keyed operator has handled it since.
    Partition(u32),
    KeyGroup(KeyGroup),
}

/// A single change, as a sink holds it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub kind: RowKind,
    pub row: Row,
    /// As in [`RowMeta`].
    #[serde(skip)]
    pub origin: Option<RowId>,
    #[serde(skip)]
    pub is_replay: bool,
}
