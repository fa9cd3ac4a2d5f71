//! What flows through a job: changes to a table, and watermarks.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::data::{Batch, Column, Row, RowKind};
use crate::flink::state::KeyGroup;
use crate::flink::time::{EventTime, Watermark};
use crate::protocol::RowId;

/// What keeps a row in order with others: those of one lane pass through the same tasks until the
/// next hash edge.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Lane {
    Partition(u32),
    KeyGroup(KeyGroup),
}

/// What a row carries besides its columns. The fields that are not saved are for the page alone.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RowMeta {
    pub kind: RowKind,
    pub time: Option<EventTime>,
    pub lane: Lane,
    /// The source's row that it is, or whose arrival gave it.
    #[serde(skip)]
    pub origin: Option<RowId>,
    /// Whether that row is going through the job again, after a restart.
    #[serde(skip)]
    pub is_replay: bool,
}

impl RowMeta {
    /// Of a row that no other row gave.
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

/// A run of changes, as columns.
#[derive(Clone, Debug)]
pub struct Changes {
    pub rows: Batch,
    pub meta: Vec<RowMeta>,
}

impl Changes {
    pub fn len(&self) -> usize {
        self.meta.len()
    }

    pub fn take(&self, rows: &[u32]) -> Changes {
        if rows.iter().copied().eq(0..self.len() as u32) {
            return self.clone();
        }
        Changes {
            rows: self.rows.take(rows),
            meta: rows.iter().map(|&row| self.meta[row as usize]).collect(),
        }
    }

    pub fn with_column(self, column: Column) -> Changes {
        Changes {
            rows: self
                .rows
                .beside(Batch::new(vec![column.into()], self.meta.len())),
            ..self
        }
    }

    pub fn slice(&self, rows: Range<usize>) -> Changes {
        Changes {
            rows: self.rows.slice(rows.clone()),
            meta: self.meta[rows].to_vec(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum StreamElement {
    Rows(Changes),
    Watermark(Watermark),
    /// The sender has gone quiet, and is not to be waited for; or, with `false`, it is back.
    Idle(bool),
}

impl StreamElement {
    pub fn rows(&self) -> Option<&Changes> {
        if let StreamElement::Rows(changes) = self {
            Some(changes)
        } else {
            None
        }
    }
}
