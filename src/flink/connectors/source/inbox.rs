//! What the user has put into partitions while the job ran. Like a broker's log, it is outside the
//! job, and outlives any crash.
//!
//! Each addition is filed after so many of the partition's own rows, so that a replay meets it in
//! the same place as the first reading did.

use serde::{Deserialize, Serialize};

use crate::base::small_map::SmallMap;
use crate::data::{Batch, RowKind};
use crate::flink::time::EventTime;
use crate::protocol::VertexId;
use crate::sim::Log;

/// How far a partition has been read. This is all that a checkpoint holds of a split.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct SplitPosition {
    /// How many of the partition's own rows have been read.
    pub offset: u64,
    /// How many of its additions have been read.
    pub added: u32,
}

#[derive(Clone, Debug)]
pub enum Addition {
    /// One row, with all of the table's columns.
    Row(RowKind, Batch),
    Watermark(EventTime),
    /// The partition ends here.
    Close,
}

#[derive(Clone)]
pub(super) struct FiledAddition {
    /// How many of the partition's own rows come before it.
    pub after_offset: u64,
    pub addition: Addition,
}

#[derive(Clone, Default)]
pub struct Inbox {
    /// By source and partition.
    partitions: SmallMap<(VertexId, usize), PartitionInbox>,
}

#[derive(Clone, Default)]
struct PartitionInbox {
    additions: Log<FiledAddition>,
    reached: SplitPosition,
    stopped_at: u64,
}

impl Inbox {
    /// Adds to a partition whose reader is at `offset`. During a replay the addition goes behind
    /// all that had been read before, which has to come again unchanged.
    pub fn add(&mut self, source: VertexId, partition: usize, offset: u64, addition: Addition) {
        let inbox = self
            .partitions
            .get_or((source, partition), Default::default);
        let after_offset = inbox.reached.offset.max(offset);
        inbox.additions.push(FiledAddition {
            after_offset,
            addition,
        });
    }

    /// The addition that follows the first `added` of a partition.
    pub(super) fn get(
        &self,
        source: VertexId,
        partition: usize,
        added: u32,
    ) -> Option<&FiledAddition> {
        let inbox = self.partitions.get(&(source, partition))?;
        inbox.additions.since(added as usize).next()
    }

    pub fn is_closed(&self, source: VertexId, partition: usize) -> bool {
        let inbox = self.partitions.get(&(source, partition));
        let latest = inbox.and_then(|inbox| inbox.additions.iter().next_back());
        latest.is_some_and(|filed| matches!(filed.addition, Addition::Close))
    }

    /// Notes where a partition's reader was when its task was lost.
    pub fn note_stopped(&mut self, source: VertexId, partition: usize, position: SplitPosition) {
        let inbox = self
            .partitions
            .get_or((source, partition), Default::default);
        inbox.stopped_at = position.offset;
        inbox.reached.offset = inbox.reached.offset.max(position.offset);
        inbox.reached.added = inbox.reached.added.max(position.added);
    }

    /// The furthest that a partition had been read before any restart. Rows before this are
    /// replays.
    pub fn reached(&self, source: VertexId, partition: usize) -> SplitPosition {
        let inbox = self.partitions.get(&(source, partition));
        inbox.map(|inbox| inbox.reached).unwrap_or_default()
    }

    /// The offset at which the latest outage found the reader. It is short of [`Inbox::reached`] if
    /// that outage came during a replay.
    pub fn stopped_at(&self, source: VertexId, partition: usize) -> u64 {
        let inbox = self.partitions.get(&(source, partition));
        inbox.map_or(0, |inbox| inbox.stopped_at)
    }
}
