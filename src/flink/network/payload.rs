//! What one message in a channel holds: a buffer of elements, or an event. Flink calls this a
//! `BufferOrEvent`.

use std::rc::Rc;

use super::element::{Changes, StreamElement};
use crate::flink::checkpoint::Barrier;
use crate::protocol::CheckpointId;

#[derive(Clone, Debug)]
pub enum Payload {
    /// Watermarks keep their places between the rows, so the size of a buffer never changes which
    /// rows are late.
    Buffer(Rc<[StreamElement]>),
    Barrier(Barrier),
    /// Flink's `CancelCheckpointMarker`, sent in place of the barrier of an aborted checkpoint.
    Cancel(CheckpointId),
    /// A point in the stream that an extension has marked for its own use.
    Marker,
    /// No more rows will come, but barriers still can.
    EndOfData,
    /// The sender has exited, and nothing more will come.
    EndOfPartition,
}

impl Payload {
    /// Events are tiny, and a checkpoint must not have to wait for room to send one.
    pub(super) fn needs_credit(&self) -> bool {
        matches!(self, Payload::Buffer(_))
    }

    pub fn elements(&self) -> &[StreamElement] {
        match self {
            Payload::Buffer(elements) => elements,
            _ => &[],
        }
    }

    pub fn changes(&self) -> impl Iterator<Item = &Changes> {
        self.elements().iter().filter_map(StreamElement::rows)
    }

    pub fn rows(&self) -> usize {
        self.changes().map(Changes::len).sum()
    }
}

/// Cuts one channel's elements into buffers of at most `rows_max` rows.
pub fn into_buffers(elements: Vec<StreamElement>, rows_max: usize) -> Vec<Payload> {
    let mut buffers = Vec::new();
    let mut open = Vec::new();
    let mut room = rows_max;
    for element in elements {
        let StreamElement::Rows(changes) = element else {
            open.push(element);
            continue;
        };
        let mut start = 0;
        while start < changes.len() {
            let end = changes.len().min(start + room);
            open.push(StreamElement::Rows(changes.slice(start..end)));
            room -= end - start;
            start = end;
            if room == 0 {
                buffers.push(Payload::Buffer(std::mem::take(&mut open).into()));
                room = rows_max;
            }
        }
    }
    if !open.is_empty() {
        buffers.push(Payload::Buffer(open.into()));
    }
    buffers
}
