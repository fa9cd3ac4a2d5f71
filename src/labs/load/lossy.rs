//! Lossy counting (Manku and Motwani, 2002): the frequent keys of a stream, in little memory.
//!
//! Rows are taken in buckets of `1 / error`. At the end of each, a key is forgotten unless it may
//! have come more than once a bucket. So a count is never too high, and is short by at most `error`
//! of all rows.

use crate::base::small_map::SmallMap;
use crate::data::Row;

#[derive(Clone, Copy)]
pub struct LossyCount {
    /// Since the key entered the table.
    pub count: u64,
    /// The most that it can have had before that: the buckets that were over by then.
    pub missed: u64,
}

#[derive(Clone, Default)]
pub struct LossyCounter {
    pub rows: u64,
    pub table: SmallMap<Row, LossyCount>,
}

impl LossyCounter {
    /// True if that ends a bucket.
    pub fn add(&mut self, key: Row, error: f64) -> bool {
        let width = libm::ceil(1.0 / error - super::HAIR) as u64;
        self.table
            .get_or(key, || LossyCount {
                count: 0,
                missed: self.rows / width,
            })
            .count += 1;
        self.rows += 1;
        let is_full = self.rows.is_multiple_of(width);
        if is_full {
            self.table
                .retain(|_, entry| entry.count + entry.missed > self.rows / width);
        }
        is_full
    }

    /// Every key that has more than `support` of the rows, and none that has less than
    /// `support - error`.
    pub fn frequent(&self, support: f64, error: f64) -> impl Iterator<Item = (&Row, u64)> {
        let least = (support - error) * self.rows as f64 - super::HAIR;
        self.table
            .iter()
            .map(|(key, entry)| (key, entry.count))
            .filter(move |(_, count)| *count as f64 >= least)
    }
}
