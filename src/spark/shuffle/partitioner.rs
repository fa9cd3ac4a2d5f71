//! Decides which reducer gets each row of a shuffle.
//!
//! Hash and round-robin partitioning use Spark's own arithmetic, so a row lands in the same
//! partition as on a real cluster, and the partitions have the same sizes.

use crate::base::error::Result;
use crate::data::{Batch, Direction, Keys, OwnedKey, murmur, unsafe_row};
use crate::expr::Evaluator;
use crate::plan::SortKey;
use crate::spark::physical::{Partitioning, ShufflePartitioning};

/// The seed of Scala's `MurmurHash3.bytesHash`, with which `XORShiftRandom` scrambles its own seed.
const SCALA_ARRAY_SEED: i32 = 0x3c07_4a61;

/// One mapper's rule for giving rows their reducers. Spark's `Partitioner`.
pub struct Partitioner<'a> {
    pub partitioning: &'a Partitioning,
    /// For a range shuffle, the highest key of each partition but the last.
    pub range_bounds: &'a [OwnedKey],
    pub mapper: u32,
    /// How many rows the mapper has written before, which is how far round-robin has moved on.
    pub rows_written: u64,
}

impl Partitioner<'_> {
    /// The reducer of each row of `batch`.
    pub fn reducers(&self, batch: &Batch, evaluator: Evaluator<'_>) -> Result<Vec<u32>> {
        let partitions = self.partitioning.partitions;
        let rows = 0..batch.rows();
        Ok(match &self.partitioning.scheme {
            ShufflePartitioning::Single => vec![0; batch.rows()],
            ShufflePartitioning::RoundRobin => {
                // Spark moves to the next partition before it places a row, hence the 1.
                let first = round_robin_start(self.mapper, partitions) + self.rows_written + 1;
                rows.map(|row| ((first + row as u64) % u64::from(partitions)) as u32)
                    .collect()
            }
            ShufflePartitioning::Hash(keys) => {
                let hashes = unsafe_row::hashes(&evaluator.batch(keys, batch)?);
                hashes
                    .into_iter()
                    .map(|hash| hash.rem_euclid(partitions as i32) as u32)
                    .collect()
            }
            ShufflePartitioning::Range(keys) => {
                let keys = pack_sort_keys(keys, evaluator, batch)?;
                let bounds_below = |row| {
                    self.range_bounds
                        .partition_point(|bound| bound.as_key() < keys.get(row))
                };
                rows.map(|row| bounds_below(row) as u32).collect()
            }
        })
    }
}

/// Where a mapper's round-robin starts. If all mappers started at 0, the first partitions would get
/// more rows. This is Spark's `new XORShiftRandom(mapper).nextInt(partitions)`.
fn round_robin_start(mapper: u32, partitions: u32) -> u64 {
    let seed = u64::from(mapper).to_be_bytes();
    let low = murmur::hash(&seed, SCALA_ARRAY_SEED);
    let high = murmur::hash(&seed, low);
    let mut state = (u64::from(high as u32) << 32) | u64::from(low as u32);
    state ^= state << 21;
    state ^= state >> 35;
    state ^= state << 4;

    // Java's `Random.nextInt` draws 31 bits, and uses the highest of them for a power of two.
    let draw = state & 0x7fff_ffff;
    let partitions = u64::from(partitions);
    if partitions.is_power_of_two() {
        (partitions * draw) >> 31
    } else {
        draw % partitions
    }
}

/// Evaluates `keys` for each row of `batch`, and packs them so that they compare in sort order.
pub fn pack_sort_keys(keys: &[SortKey], evaluator: Evaluator<'_>, batch: &Batch) -> Result<Keys> {
    let values = evaluator.batch(keys.iter().map(|key| &key.expr), batch)?;
    let directions: Vec<Direction> = keys.iter().map(|key| key.direction).collect();
    Ok(Keys::pack(&values, &directions))
}
