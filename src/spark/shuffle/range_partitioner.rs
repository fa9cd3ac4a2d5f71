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
                self.keys.push(keys.get(row).owned());
                continue;
            }
            let place = self.random.below(self.rows.try_into().unwrap_or(u32::MAX));
            if let Some(replaced) = self.keys.get_mut(place as usize) {
                *replaced = keys.get(row).owned();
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

/// The highest key of each range but the last. Equal keys share a range, so there can be fewer than
/// `ranges`.
pub fn bounds<'a>(reservoirs: impl Iterator<Item = &'a Reservoir>, ranges: u64) -> Vec<OwnedKey> {
    let mut candidates: Vec<(&OwnedKey, f64)> = Vec::new();
    for reservoir in reservoirs {
        candidates.extend(reservoir.keys.iter().map(|key| (key, reservoir.weight())));
    }
    candidates.order_by(|a, b| a.0.cmp(b.0));

    let ranges = candidates.len().min(ranges as usize);
    let rows_per_range = candidates.iter().map(|(_, weight)| weight).sum::<f64>() / ranges as f64;
    let mut bounds: Vec<OwnedKey> = Vec::new();
    let mut rows_passed = 0.0;
    let mut next_cut = rows_per_range;
    for (key, weight) in candidates {
        rows_passed += weight;
        if bounds.len() + 1 < ranges && rows_passed >= next_cut && bounds.last() != Some(key) {
            bounds.push(key.clone());
            next_cut += rows_per_range;
        }
    }
    bounds
}

#[cfg(test)]
mod tests {
    use crate::run::{Run, World};
    use crate::scenario::Scenario;
    use crate::spark::StagePhase;

    /// The size of each range of the column `k` of `keys`, and the partitions that were sampled
    /// twice.
    fn shuffle_by_range(ranges: u32, keys: &str) -> (Vec<u64>, Vec<u32>) {
        let sql = format!("SELECT /*+ REPARTITION_BY_RANGE({ranges}, k) */ k FROM ({keys})");
        let scenario = serde_json::json!({ "version": 1, "mode": "batch", "sql": sql });
        let mut run = Run::start(&Scenario::from_json(&scenario.to_string()).unwrap()).unwrap();
        while !run.is_over() {
            run.step();
        }
        let World::Batch(execution) = run.world else {
            unreachable!("it is a batch query")
        };
        let resampled = execution
            .task_runs
            .iter()
            .filter(|task| task.phase == StagePhase::Resample);
        let sizes = execution.stages[0]
            .partition_sizes()
            .iter()
            .map(|size| size.0);
        (
            sizes.collect(),
            resampled.map(|task| task.partition).collect(),
        )
    }

    #[test]
    fn a_periodic_key_fills_its_ranges() {
        let (sizes, resampled) =
            shuffle_by_range(8, "SELECT id % 8 AS k FROM range(0, 100000, 1, 4)");
        assert!(
            sizes.iter().filter(|size| **size > 0).count() >= 7,
            "{sizes:?}"
        );
        assert!(resampled.is_empty());
    }

    #[test]
    fn a_task_with_most_of_the_rows_is_sampled_again() {
        let (sizes, resampled) = shuffle_by_range(
            4,
            "SELECT id AS k FROM range(0, 50000, 1, 50) WHERE id DIV 1000 = 7",
        );
        assert_eq!(resampled, [7]);
        assert_eq!(sizes.len(), 4);
        assert!(
            2 * sizes.iter().max().unwrap() < 3 * sizes.iter().min().unwrap(),
            "{sizes:?}"
        );
    }
}
