//! What one mapper leaves behind: its rows, grouped by reducer, and the size of each block.
//!
//! Spark's `SortShuffleWriter` writes one file that is sorted by reducer, and an index into it.
//! Weir sorts each batch by itself, into a [`MapChunk`], so that a step of the task stays short. A
//! block is then one slice of every chunk.
//!
//! The rows stay in columns, but their sizes are those of Spark's `UnsafeRow` format.

use std::ops::Range;

use super::map_status::MapStatus;
use crate::base::units::Bytes;
use crate::data::{Batch, radix, unsafe_row};

/// Each row of a shuffle file is preceded by its length.
const LENGTH_PREFIX_BYTES: u64 = 4;

/// The output of one map task.
pub struct MapOutput {
    chunks: Vec<MapChunk>,
    /// The exact size of each reducer's block.
    blocks: Vec<Bytes>,
    rows: u64,
    /// The size of the rows, without their length prefixes.
    data_size: Bytes,
    status: MapStatus,
}

/// One batch of a mapper's rows, sorted by reducer.
pub struct MapChunk {
    rows: Batch,
    /// The reducer of each row.
    reducers: Vec<u32>,
}

impl MapChunk {
    pub fn rows(&self) -> &Batch {
        &self.rows
    }

    /// The positions of the rows that belong to these reducers.
    pub fn positions_for(&self, reducers: &Range<u32>) -> Range<usize> {
        let first_row = |reducer: u32| self.reducers.partition_point(|&other| other < reducer);
        first_row(reducers.start)..first_row(reducers.end)
    }
}

impl MapOutput {
    /// An output with an empty block for each of these many `reducers`.
    pub fn new(reducers: u32) -> MapOutput {
        MapOutput {
            chunks: Vec::new(),
            blocks: vec![Bytes(0); reducers as usize],
            rows: 0,
            data_size: Bytes(0),
            status: MapStatus::Compressed,
        }
    }

    /// Adds the rows of `batch`, each for the reducer at its position in `reducers`. Returns the
    /// bytes written.
    pub fn write(&mut self, batch: &Batch, reducers: &[u32]) -> Bytes {
        // This is a counting sort. The first pass counts the rows of each reducer.
        let sizes = unsafe_row::sizes(batch);
        let mut next_positions = vec![0; self.blocks.len()];
        for (&reducer, size) in reducers.iter().zip(&sizes) {
            self.blocks[reducer as usize].0 += LENGTH_PREFIX_BYTES + size;
            next_positions[reducer as usize] += 1;
        }
        radix::counts_to_starts(&mut next_positions);

        // The second pass puts each row in the next free position of its reducer.
        let mut order = vec![0; batch.rows()];
        let mut sorted_reducers = vec![0; batch.rows()];
        for (row, &reducer) in reducers.iter().enumerate() {
            let position = &mut next_positions[reducer as usize];
            order[*position as usize] = row as u32;
            sorted_reducers[*position as usize] = reducer;
            *position += 1;
        }
        self.chunks.push(MapChunk {
            rows: batch.take(&order),
            reducers: sorted_reducers,
        });

        let data_size = Bytes(sizes.iter().sum());
        self.rows += batch.rows() as u64;
        self.data_size += data_size;
        data_size + Bytes(LENGTH_PREFIX_BYTES * batch.rows() as u64)
    }

    /// Ends the writing, and settles which sizes the driver is told. A range shuffle can have fewer
    /// `reducers` than were planned.
    pub fn finish(self, reducers: usize) -> MapOutput {
        MapOutput {
            status: MapStatus::of(&self.blocks[..reducers]),
            ..self
        }
    }

    pub fn chunks(&self) -> &[MapChunk] {
        &self.chunks
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn data_size(&self) -> Bytes {
        self.data_size
    }

    /// How many reducers were planned.
    pub fn reducers(&self) -> usize {
        self.blocks.len()
    }

    /// The bytes that a task has to fetch to read the blocks of these reducers.
    pub fn exact_size(&self, reducers: &Range<u32>) -> Bytes {
        reducers
            .clone()
            .map(|reducer| self.blocks[reducer as usize])
            .sum()
    }

    /// The size of one reducer's block, as the driver sees it.
    pub fn reported_size(&self, reducer: usize) -> Bytes {
        self.status.reported(self.blocks[reducer])
    }
}
