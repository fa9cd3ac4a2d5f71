//! The hash table that a hash join probes. Spark's `HashedRelation`.
//!
//! The rows stay in one batch, in the order in which they came. Rows with the same key are linked
//! into a *chain*, so a lookup is one probe of the index and then a walk along `next`.
//!
//! ```text
//! row    0    1    2    3
//! key    a    b    a    a         the chain of a: 0 ─► 2 ─► 3
//! next   2   end   3   end
//! ```

use crate::data::{Batch, BatchBuilder, Cell, DataType, KeyIndex, Keys, NO_ROW};

/// The build side of a join, with its rows chained by key.
pub struct HashedRelation {
    rows: Batch,
    /// Numbers the distinct keys from 0 up.
    index: KeyIndex,
    /// The chain of each key, by its number.
    chains: Vec<KeyChain>,
    /// For each row, the next one with the same key, or [`NO_ROW`].
    next: Vec<u32>,
    has_null_key: bool,
}

/// The ends of one key's chain, which are both [`NO_ROW`] if it is empty.
struct KeyChain {
    first: u32,
    last: u32,
}

impl HashedRelation {
    /// An empty relation for rows of these types.
    pub fn new(types: impl Iterator<Item = DataType>) -> HashedRelation {
        HashedRelation {
            rows: BatchBuilder::new(types).finish(),
            index: KeyIndex::default(),
            chains: Vec::new(),
            next: Vec::new(),
            has_null_key: false,
        }
    }

    pub fn rows(&self) -> &Batch {
        &self.rows
    }

    /// For each row, the next one with the same key, or [`NO_ROW`].
    pub fn next_rows(&self) -> &[u32] {
        &self.next
    }

    pub fn has_null_key(&self) -> bool {
        self.has_null_key
    }

    /// Adds the rows of `batch`, whose join keys are the rows of `keys`.
    pub fn add(&mut self, batch: &Batch, keys: &Batch) {
        let has_nulls = keys.has_nulls();
        self.has_null_key |= has_nulls;
        let key_numbers = self.index.insert_all(&Keys::pack(keys, &[]));
        for (position, key_number) in key_numbers.into_iter().enumerate() {
            let row = self.next.len() as u32;
            self.next.push(NO_ROW);
            match self.chains.get_mut(key_number as usize) {
                None => {
                    // NULL equals nothing, so the chain of a key with a NULL stays empty.
                    let is_null = has_nulls && keys.cells(position).any(Cell::is_null);
                    let first = if is_null { NO_ROW } else { row };
                    self.chains.push(KeyChain { first, last: first });
                }
                Some(chain) if chain.first == NO_ROW => {}
                Some(chain) => {
                    self.next[chain.last as usize] = row;
                    chain.last = row;
                }
            }
        }
        self.rows.extend(batch);
    }

    /// For each of `keys`, the first row of its chain, or [`NO_ROW`].
    pub fn first_matches(&self, keys: &Batch) -> Vec<u32> {
        let mut found = self.index.find_all(&Keys::pack(keys, &[]));
        // Each key's number is replaced in place, to save an allocation.
        for entry in &mut found {
            *entry = self
                .chains
                .get(*entry as usize)
                .map_or(NO_ROW, |chain| chain.first);
        }
        found
    }

    /// Like [`HashedRelation::first_matches`], but for `NOT IN`, where a NULL on either side might
    /// equal anything. That join only asks whether there is a match, so row 0 will do as one.
    pub fn first_possible_matches(&self, keys: &Batch) -> Vec<u32> {
        let mut matches = self.first_matches(keys);
        if self.next.is_empty() {
            return matches;
        }
        for (row, first) in matches.iter_mut().enumerate() {
            if self.has_null_key || keys.cells(row).any(Cell::is_null) {
                *first = 0;
            }
        }
        matches
    }
}
