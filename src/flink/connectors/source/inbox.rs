//! What the user has put into partitions while the job ran. Like a broker's log, it outlives any
//! crash.

use super::SplitPosition;
use crate::base::small_map::SmallMap;
use crate::data::{Batch, RowKind};
use crate::flink::time::EventTime;
use crate::protocol::VertexId;
use crate::sim::Log;

#[derive(Clone, Debug)]
pub enum Addition {
    /// One row, with all of the table's columns.
    Row(RowKind, Batch),
    Watermark(EventTime),
    /// The partition ends here.
    Close,
}

#[derive(Clone, Default)]
pub struct Inbox {
    /// Each addition comes after so many of the partition's own rows, so that a replay meets it in
    /// the same place.
    logs: SmallMap<(VertexId, usize), Log<(u64, Addition)>>,
    /// How far each partition had been read before a restart rewound its reader.
    reached: SmallMap<(VertexId, usize), SplitPosition>,
    /// The offset at which the latest outage found it, which can be less.
    stopped_at: SmallMap<(VertexId, usize), u64>,
}

impl Inbox {
    pub fn note_stopped(&mut self, source: VertexId, partition: usize, position: SplitPosition) {
        self.stopped_at.insert((source, partition), position.offset);
        let reached = self.reached.get_or((source, partition), Default::default);
        *reached = SplitPosition {
            offset: reached.offset.max(position.offset),
            added: reached.added.max(position.added),
        };
    }

    pub fn stopped_at(&self, source: VertexId, partition: usize) -> u64 {
        self.stopped_at
            .get(&(source, partition))
            .copied()
            .unwrap_or_default()
    }

    pub fn reached(&self, source: VertexId, partition: usize) -> SplitPosition {
        self.reached
            .get(&(source, partition))
            .copied()
            .unwrap_or_default()
    }

    pub fn add(&mut self, source: VertexId, partition: usize, offset: u64, addition: Addition) {
        let after = self.reached(source, partition).offset.max(offset);
        self.logs
            .get_or((source, partition), Default::default)
            .push((after, addition));
    }

    pub fn get(&self, source: VertexId, partition: usize, number: u32) -> Option<&(u64, Addition)> {
        self.logs
            .get(&(source, partition))?
            .since(number as usize)
            .next()
    }

    pub fn is_closed(&self, source: VertexId, partition: usize) -> bool {
        let latest = self
            .logs
            .get(&(source, partition))
            .and_then(|log| log.iter().next_back());
        matches!(latest, Some((_, Addition::Close)))
    }
}
