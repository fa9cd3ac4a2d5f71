//! How a range shuffle finds its bounds, as Spark's `RangePartitioner` does.
//!
//! No task knows the distribution of the keys, so the stage first runs only to sample them. Each
//! task keeps a *reservoir*: a fixed number of keys, in which every row has the same chance to be,
//! however many rows come. The choice has to be random, because every n-th row of a periodic key
//! would always be the same key.
//!
//! A task with far more than its share of the rows is underrepresented by its reservoir, and runs
//! once more with a larger one. The driver then sorts the sampled keys, and cuts them into runs
//! that stand for equally many rows.

use crate::base::sorting::Sorting;
use crate::data::{Keys, OwnedKey};
use crate::protocol::StageId;
use crate::sim::Random;

/// The default of `spark.sql.execution.rangeExchange.sampleSizePerPartition`.
const KEYS_PER_RANGE: u64 = 100;
/// The driver has to hold and sort the whole sample, so its size is capped.
const KEYS_MAX: u64 = 1_000_000;
/// A reservoir holds this many times the task's even share of the sample, since tasks differ in
/// size.
const OVERSAMPLING: u64 = 3;

/// How many keys the driver wants from all tasks together.
#[derive(Clone, Copy)]
pub struct SampleSize(u64);

impl SampleSize {
    pub fn for_ranges(ranges: u64) -> SampleSize {
        SampleSize((KEYS_PER_RANGE * ranges).min(KEYS_MAX))
    }

    /// The capacity of each reservoir in the first round, when no task's size is known.
    pub fn even_share(self, tasks: u32) -> usize {
        (OVERSAMPLING * self.0).div_ceil(tasks.into()) as usize
    }

    /// The keys that are due from a task which has `rows` of the stage's `total`.
    pub fn fair_share(self, rows: u64, total: u64) -> usize {
        (self.0.min(total) * rows).div_ceil(total.max(1)) as usize
    }
}

/// A uniform random sample of one task's keys.
pub struct Reservoir {
    keys: Vec<OwnedKey>,
    capacity: usize,
    rows: u64,
    random: Random,
}

impl Reservoir {
    /// The seed depends only on the task, so a task that is replayed takes the same sample.
    pub fn new(capacity: usize, stage: StageId, partition: u32) -> Reservoir {
        let seed = (u64::from(stage.0) << 32) | u64::from(partition);
        Reservoir {
            keys: Vec::new(),
            capacity,
            rows: 0,
            random: Random::new(seed, "range sample"),
        }
    }

    /// Once the reservoir is full, the n-th row takes the place of a random key with probability
    /// capacity / n.
    pub fn add(&mut self, keys: &Keys) {
        for row in 0..keys.len() {
            self.rows += 1;
            if self.keys.len() < self.capacity {
                self.keys.push(keys.get(row).to_owned_key());
                continue;
            }
            let position = self.random.below(self.rows.try_into().unwrap_or(u32::MAX));
            if let Some(replaced) = self.keys.get_mut(position as usize) {
                *replaced = keys.get(row).to_owned_key();
            }
        }
    }

    /// How many rows the task had.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// How many rows each sampled key stands for. Spark keeps this in single precision.
    fn weight(&self) -> f64 {
        f64::from((self.rows as f64 / self.keys.len() as f64) as f32)
    }
}

/// A sampled key, and how many rows it stands for.
struct WeightedKey<'a> {
    key: &'a OwnedKey,
    weight: f64,
}

/// The highest key of each range but the last. Equal keys share a range, so there can be fewer
/// ranges than `ranges`.
pub fn range_bounds<'a>(
    reservoirs: impl Iterator<Item = &'a Reservoir>,
    ranges: u64,
) -> Vec<OwnedKey> {
    let mut samples = Vec::new();
    for reservoir in reservoirs {
        let weight = reservoir.weight();
        samples.extend(reservoir.keys.iter().map(|key| WeightedKey { key, weight }));
    }
    samples.order_by(|a, b| a.key.cmp(b.key));

    let ranges = samples.len().min(ranges as usize);
    let rows: f64 = samples.iter().map(|sample| sample.weight).sum();
    let rows_per_range = rows / ranges as f64;
    let mut bounds: Vec<OwnedKey> = Vec::new();
    let mut rows_passed = 0.0;
    let mut next_cut = rows_per_range;
    for WeightedKey { key, weight } in samples {
        rows_passed += weight;
        let is_last_range = bounds.len() + 1 >= ranges;
        if !is_last_range && rows_passed >= next_cut && bounds.last() != Some(key) {
            bounds.push(key.clone());
            next_cut += rows_per_range;
        }
    }
    bounds
}

#[cfg(test)]
mod tests {
    use crate::spark::Execution;
    use crate::spark::stage::StagePhase;

    struct RangeShuffle {
        /// The size of each range.
        sizes: Vec<u64>,
        /// The partitions of the input that were sampled twice.
        resampled: Vec<u32>,
    }

    /// Shuffles the column `k` of the query `keys` into this many `ranges`.
    fn shuffle_by_range(ranges: u32, keys: &str) -> RangeShuffle {
        let sql = format!("SELECT /*+ REPARTITION_BY_RANGE({ranges}, k) */ k FROM ({keys})");
        let execution = Execution::run_to_end(&sql).unwrap();
        let sizes = execution.stages[0].partition_sizes();
        let tasks = execution.task_runs.iter();
        let resampling = tasks.filter(|task| task.phase == StagePhase::Resample);
        RangeShuffle {
            sizes: sizes.iter().map(|size| size.0).collect(),
            resampled: resampling.map(|task| task.partition).collect(),
        }
    }

    #[test]
    fn a_periodic_key_fills_its_ranges() {
        let shuffle = shuffle_by_range(8, "SELECT id % 8 AS k FROM range(0, 100000, 1, 4)");
        let filled = shuffle.sizes.iter().filter(|size| **size > 0).count();
        assert!(filled >= 7, "{:?}", shuffle.sizes);
        assert!(shuffle.resampled.is_empty());
    }

    #[test]
    fn a_task_with_most_of_the_rows_is_sampled_again() {
        let keys = "SELECT id AS k FROM range(0, 50000, 1, 50) WHERE id DIV 1000 = 7";
        let shuffle = shuffle_by_range(4, keys);
        assert_eq!(shuffle.resampled, [7]);
        assert_eq!(shuffle.sizes.len(), 4);
        let largest = shuffle.sizes.iter().max().unwrap();
        let smallest = shuffle.sizes.iter().min().unwrap();
        assert!(2 * largest < 3 * smallest, "{:?}", shuffle.sizes);
    }
}
