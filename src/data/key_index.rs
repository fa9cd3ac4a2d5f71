//! The hash table behind hash joins and hash aggregates. It does the job of Spark's
//! `BytesToBytesMap` and Flink's `BytesHashMap`.
//!
//! The table stores no values. It only numbers the distinct keys, in the order in which they first
//! appear: inserting `b a b c a` returns `0 1 0 2 1`. An aggregate uses those numbers as indexes
//! into its accumulators, and a join as indexes into its lists of rows. No caller can iterate over
//! the slots, so no result depends on hash order.
//!
//! Collisions are resolved by linear probing. A key's hash picks its *home* slot, and the key sits
//! in the first slot from there on that was free:
//!
//! ```text
//!              home of b    home of a and c
//!              v            v
//! slots  | - | hash(b), 0 | hash(a), 1 | hash(c), 2 | - | - | - | - |
//! keys   [b, a, c]
//! ```
//!
//! In a large table, most of the time goes into waiting for memory. So the table takes a whole
//! batch of keys, and first loads all their home slots in a loop without branches, in which the
//! processor can wait for many loads at once.

use super::words::{self, WORD_BYTES};
use super::{Keys, NO_ROW, PackedKey};

/// Like every later size, this is a power of two, so that a mask can wrap a position around.
const INITIAL_SLOTS: usize = 16;

#[derive(Clone, Copy)]
struct HashSlot {
    /// With the whole hash at hand, a probe skips other keys without reading them, and the table
    /// can grow without hashing anything again.
    hash: u64,
    /// The number of the key, or [`NO_ROW`] if the slot is free.
    number: u32,
}

const FREE: HashSlot = HashSlot {
    hash: 0,
    number: NO_ROW,
};

/// Maps each distinct key to a number, counting from 0.
#[derive(Clone)]
pub struct KeyIndex {
    /// At most half of the slots are taken, so every probe soon meets a free one.
    slots: Vec<HashSlot>,
    /// The distinct keys, by number.
    keys: Keys,
}

impl Default for KeyIndex {
    fn default() -> KeyIndex {
        KeyIndex {
            slots: vec![FREE; INITIAL_SLOTS],
            keys: Keys::default(),
        }
    }
}

impl KeyIndex {
    /// Returns the number of each key, or [`NO_ROW`] for a key that is not in the table.
    pub fn find_all(&self, keys: &Keys) -> Vec<u32> {
        let hashes = hash_all(keys);
        let home_slots = self.load_home_slots(&hashes);
        let find = |row: usize| {
            self.probe(keys.get(row), hashes[row], home_slots[row])
                .unwrap_or(NO_ROW)
        };
        (0..keys.len()).map(find).collect()
    }

    /// Returns the number of each key. A new key is inserted, and gets the next unused number.
    pub fn insert_all(&mut self, keys: &Keys) -> Vec<u32> {
        let hashes = hash_all(keys);
        let home_slots = self.load_home_slots(&hashes);
        let mut numbers = vec![0; keys.len()];
        for (row, number) in numbers.iter_mut().enumerate() {
            *number = match self.probe(keys.get(row), hashes[row], home_slots[row]) {
                Ok(number) => number,
                Err(free_position) => self.insert_at(free_position, keys.get(row), hashes[row]),
            };
        }
        numbers
    }

    fn load_home_slots(&self, hashes: &[u64]) -> Vec<HashSlot> {
        let slots = self.slots.as_slice();
        let mask = slots.len() - 1;
        hashes.iter().map(|&hash| slots[home(hash, mask)]).collect()
    }

    /// Looks for `key`. Like a binary search, it returns `Ok` with the key's number, or `Err` with
    /// the position at which the key would be inserted.
    ///
    /// `preloaded` is a copy of the key's home slot from before this batch, which insertions may
    /// have made stale. A match in it still holds, since a key's number never changes. After a
    /// mismatch, the probe starts over at the home slot as it is now.
    #[inline(always)]
    fn probe(&self, key: PackedKey<'_>, hash: u64, preloaded: HashSlot) -> Result<u32, usize> {
        let slots = self.slots.as_slice();
        let mask = slots.len() - 1;
        // Different heads have different hashes. So if no rests are involved, equal hashes prove
        // equal keys.
        let hash_is_proof = key.rest.is_empty() && self.keys.fit_in_heads();
        let mut slot = preloaded;
        let mut next = home(hash, mask);
        loop {
            if slot.hash == hash
                && slot.number != NO_ROW
                && (hash_is_proof || self.keys.get(slot.number as usize) == key)
            {
                return Ok(slot.number);
            }
            slot = slots[next];
            if slot.number == NO_ROW {
                return Err(next);
            }
            next = (next + 1) & mask;
        }
    }

    /// Puts a new key in the free slot at `position`, and returns the key's number.
    fn insert_at(&mut self, position: usize, key: PackedKey<'_>, hash: u64) -> u32 {
        let number = self.keys.len() as u32;
        self.slots[position] = HashSlot { hash, number };
        self.keys.push(key);
        if 2 * self.keys.len() > self.slots.len() {
            self.grow();
        }
        number
    }

    /// Doubles the slots. The keys themselves stay where they are.
    fn grow(&mut self) {
        let mut slots = vec![FREE; 2 * self.slots.len()];
        let mask = slots.len() - 1;
        for slot in self.slots.iter().filter(|slot| slot.number != NO_ROW) {
            let mut position = home(slot.hash, mask);
            while slots[position].number != NO_ROW {
                position = (position + 1) & mask;
            }
            slots[position] = *slot;
        }
        self.slots = slots;
    }
}

/// The position of a hash's home slot. It comes from the upper half of the hash, because a
/// multiplication mixes the high bits best.
#[inline(always)]
fn home(hash: u64, mask: usize) -> usize {
    (hash >> 32) as usize & mask
}

fn hash_all(keys: &Keys) -> Vec<u64> {
    (0..keys.len()).map(|row| hash(keys.get(row))).collect()
}

#[inline(always)]
fn hash(key: PackedKey<'_>) -> u64 {
    let mut state = mix(key.head);
    let mut start = 0;
    while start < key.rest.len() {
        state = mix(state ^ words::at(key.rest, start));
        start += WORD_BYTES;
    }
    mix(state)
}

/// Scrambles a word with a 64-bit multiplication, since wasm has no wider one. The XOR and the
/// multiplication by an odd number can both be undone, so different words never mix to the same
/// result. [`KeyIndex::probe`] relies on that.
#[inline(always)]
fn mix(word: u64) -> u64 {
    /// 2^64 divided by the golden ratio, as in Fibonacci hashing.
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    (word ^ (word >> 32)).wrapping_mul(MULTIPLIER)
}
