//! Lossy counting (Manku and Motwani, 2002): the frequent keys of a stream, in little memory.
//!
//! Rows are taken in *buckets* of `1 / error`. At the end of each bucket, a key is forgotten unless
//! it may have come more than once per bucket. A key that is forgotten and comes back has lost at
//! most one row for each bucket so far. So a count is never too high, and is short by at most
//! `error` times the number of all rows.

use std::collections::BTreeMap;

use crate::data::Row;
use crate::labs::load::policies::ROUNDING_SLACK;

#[derive(Clone, Copy)]
pub struct LossyCount {
    /// The key's rows since it entered the table.
    pub count: u64,
    /// The most rows that it can have had before that: one for each bucket that was over by then.
    pub missed: u64,
}

#[derive(Clone, Default)]
pub struct LossyCounter {
    rows: u64,
    table: BTreeMap<Row, LossyCount>,
}

impl LossyCounter {
    /// Counts one row. Returns true if that ends a bucket.
    pub fn add(&mut self, key: Row, error: f64) -> bool {
        let bucket_rows = libm::ceil(1.0 / error - ROUNDING_SLACK) as u64;
        let missed = self.rows / bucket_rows;
        self.table
            .entry(key)
            .or_insert(LossyCount { count: 0, missed })
            .count += 1;
        self.rows += 1;

        let is_bucket_full = self.rows.is_multiple_of(bucket_rows);
        if is_bucket_full {
            let buckets = self.rows / bucket_rows;
            self.table
                .retain(|_, entry| entry.count + entry.missed > buckets);
        }
        is_bucket_full
    }

    /// Every key that has more than `support` of the rows, and none that has less than
    /// `support - error`, each with its count.
    pub fn frequent(&self, support: f64, error: f64) -> impl Iterator<Item = (&Row, u64)> {
        let least = (support - error) * self.rows as f64 - ROUNDING_SLACK;
        let counts = self.table.iter().map(|(key, entry)| (key, entry.count));
        counts.filter(move |(_, count)| *count as f64 >= least)
    }

    /// How many rows it has counted.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The keys that it has not forgotten.
    pub fn table(&self) -> &BTreeMap<Row, LossyCount> {
        &self.table
    }
}
