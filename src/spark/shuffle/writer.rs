//! The write side of a shuffle: which reducer gets a row, what a mapper leaves behind, and how
//! large Spark says it is.

use std::ops::Range;
use std::rc::Rc;

use super::map_status::MapStatus;
use crate::base::error::Result;
use crate::base::units::Bytes;
use crate::data::{Batch, Direction, Keys, OwnedKey, murmur, radix, unsafe_row};
use crate::expr::Evaluator;
use crate::plan::SortKey;
use crate::spark::physical::{Partitioning, ShufflePartitioning};

/// Each row of a shuffle file is preceded by its length.
const LENGTH_PREFIX: u64 = 4;

/// What one map task wrote.
#[derive(Default)]
pub struct MapOutput {
    pub chunks: Vec<Chunk>,
    /// The exact bytes written for each reducer.
    pub blocks: Vec<Bytes>,
    pub rows: u64,
    pub data_size: Bytes,
    status: MapStatus,
}

/// Rows in the order of their reducers.
pub struct Chunk {
    pub rows: Batch,
    reducers: Vec<u32>,
}

impl Chunk {
    pub fn rows_for(&self, reducers: &Range<u32>) -> Range<usize> {
        let first = |reducer: u32| self.reducers.partition_point(|&owner| owner < reducer);
        first(reducers.start)..first(reducers.end)
    }
}

impl MapOutput {
    pub fn new(partitioning: &Partitioning) -> MapOutput {
        MapOutput {
            blocks: vec![Bytes(0); partitioning.partitions as usize],
            ..MapOutput::default()
        }
    }

    /// Adds rows, each for the reducer at its position in `reducers`, and gives the bytes written.
    pub fn write(&mut self, batch: &Batch, reducers: &[u32]) -> Bytes {
        let (sizes, mut places) = (unsafe_row::sizes(batch), vec![0; self.blocks.len()]);
        for (&reducer, size) in reducers.iter().zip(&sizes) {
            self.blocks[reducer as usize].0 += LENGTH_PREFIX + size;
            places[reducer as usize] += 1;
        }
        radix::counts_to_starts(&mut places);
        let (mut order, mut owners) = (vec![0; batch.rows()], vec![0; batch.rows()]);
        for (row, &reducer) in reducers.iter().enumerate() {
            let place = &mut places[reducer as usize];
            (order[*place as usize], owners[*place as usize]) = (row as u32, reducer);
            *place += 1;
        }
        self.chunks.push(Chunk {
            rows: batch.take(&order),
            reducers: owners,
        });
        let data_size = Bytes(sizes.iter().sum());
        self.rows += batch.rows() as u64;
        self.data_size += data_size;
        data_size + Bytes(LENGTH_PREFIX * batch.rows() as u64)
    }

    /// Ends the writing. The shuffle has this many `reducers`, which by range can be fewer than
    /// were planned.
    pub fn finish(self, reducers: usize) -> MapOutput {
        MapOutput {
            status: MapStatus::of(&self.blocks[..reducers]),
            ..self
        }
    }

    /// The size of one reducer's block, as the driver sees it.
    pub fn reported(&self, reducer: usize) -> Bytes {
        self.status.reported(self.blocks[reducer])
    }
}

/// The reducer of each row. `bounds` are those of a range partitioning, and `turn` is where
/// round-robin stands.
pub fn reducers(
    partitioning: &Partitioning,
    bounds: &[OwnedKey],
    turn: u64,
    evaluator: Evaluator<'_>,
    batch: &Batch,
) -> Result<Vec<u32>> {
    let rows = 0..batch.rows();
    Ok(match &partitioning.scheme {
        ShufflePartitioning::Single => vec![0; batch.rows()],
        ShufflePartitioning::RoundRobin => rows
            .map(|row| ((turn + 1 + row as u64) % u64::from(partitioning.partitions)) as u32)
            .collect(),
        ShufflePartitioning::Hash(keys) => {
            let hashes = unsafe_row::hashes(&evaluator.batch(keys, batch)?);
            hashes
                .into_iter()
                .map(|hash| hash.rem_euclid(partitioning.partitions as i32) as u32)
                .collect()
        }
        ShufflePartitioning::Range(keys) => {
            let keys = sort_keys(keys, evaluator, batch)?;
            rows.map(|row| bounds.partition_point(|bound| bound.get() < keys.get(row)) as u32)
                .collect()
        }
    })
}

/// Where a mapper's round-robin starts: the first draw of Spark's XORShift generator, seeded with
/// the mapper's number.
pub fn first_turn(mapper: u32, partitions: u32) -> u64 {
    let bytes = u64::from(mapper).to_be_bytes();
    let low = murmur::hash(&bytes, 0x3c07_4a61);
    let mut state = (u64::from(murmur::hash(&bytes, low) as u32) << 32) | u64::from(low as u32);
    state ^= state << 21;
    state ^= state >> 35;
    state ^= state << 4;
    let (draw, partitions) = (state & 0x7fff_ffff, u64::from(partitions));
    if partitions.is_power_of_two() {
        (partitions * draw) >> 31
    } else {
        draw % partitions
    }
}

pub fn sort_keys(keys: &[SortKey], evaluator: Evaluator<'_>, batch: &Batch) -> Result<Keys> {
    let directions: Vec<Direction> = keys.iter().map(|key| key.direction).collect();
    Ok(Keys::pack(
        &evaluator.batch(keys.iter().map(|key| &key.expr), batch)?,
        &directions,
    ))
}

/// What the driver knows about a stage's output.
#[derive(Clone, Default)]
pub struct Stats {
    pub rows: u64,
    /// The exact size of the rows, by which joins are chosen.
    pub data_size: Bytes,
    /// For each reducer, the sum of its blocks as reported. Coalescing sees only these.
    pub partition_bytes: Vec<Bytes>,
}

/// How many of a shuffle's partitions hold rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occupancy {
    pub used: u32,
    pub partitions: u32,
}

impl Occupancy {
    pub fn share(self) -> f64 {
        f64::from(self.used) / f64::from(self.partitions.max(1))
    }
}

impl Stats {
    pub fn add(self: &mut Rc<Stats>, output: &MapOutput) {
        let stats = Rc::make_mut(self);
        stats.rows += output.rows;
        stats.data_size += output.data_size;
        stats.partition_bytes.resize(output.blocks.len(), Bytes(0));
        for (reducer, total) in stats.partition_bytes.iter_mut().enumerate() {
            *total += output.reported(reducer);
        }
    }

    pub fn occupancy(&self) -> Occupancy {
        let used = self
            .partition_bytes
            .iter()
            .filter(|size| size.0 > 0)
            .count();
        Occupancy {
            used: used as u32,
            partitions: self.partition_bytes.len() as u32,
        }
    }
}
