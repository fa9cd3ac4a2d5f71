//! A hash table that numbers distinct keys in the order they first appear, so that nothing depends
//! on hash order.

use super::{Key, Keys, NO_ROW, words};

/// With the hash at hand, a search reads no key but the one that it finds.
#[derive(Clone, Copy)]
struct Slot {
    hash: u64,
    number: u32,
}

const FREE: Slot = Slot {
    hash: 0,
    number: NO_ROW,
};

/// Open addressing: a key sits in the first free slot from where its hash points. At most half are
/// taken.
#[derive(Clone)]
pub struct KeyIndex {
    slots: Vec<Slot>,
    keys: Keys,
}

impl Default for KeyIndex {
    fn default() -> KeyIndex {
        KeyIndex {
            slots: vec![FREE; 16],
            keys: Keys::default(),
        }
    }
}

impl KeyIndex {
    /// The number of each key, or `NO_ROW`.
    pub fn find_all(&self, keys: &Keys) -> Vec<u32> {
        let (hashes, homes) = self.homes(keys);
        let find = |row: usize| {
            self.search(keys.get(row), hashes[row], homes[row])
                .unwrap_or(NO_ROW)
        };
        (0..keys.len()).map(find).collect()
    }

    /// The number of each key, which is the next free one if the key is new.
    pub fn insert_all(&mut self, keys: &Keys) -> Vec<u32> {
        let ((hashes, homes), mut numbers) = (self.homes(keys), vec![0; keys.len()]);
        for (row, number) in numbers.iter_mut().enumerate() {
            *number = match self.search(keys.get(row), hashes[row], homes[row]) {
                Ok(number) => number,
                Err(place) => self.occupy(place, keys.get(row), hashes[row]),
            };
        }
        numbers
    }

    /// Each key's hash, and the slot that it points to. In a loop with no branch, the processor
    /// fetches many at once.
    fn homes(&self, keys: &Keys) -> (Vec<u64>, Vec<Slot>) {
        let hashes: Vec<u64> = (0..keys.len()).map(|row| hash(keys.get(row))).collect();
        let (slots, mask) = (self.slots.as_slice(), self.slots.len() - 1);
        let homes = hashes
            .iter()
            .map(|hash| slots[home(*hash) & mask])
            .collect();
        (hashes, homes)
    }

    /// The key's number, or the free place at which the search ended.
    #[inline(always)]
    fn search(&self, key: Key<'_>, hash: u64, likeliest: Slot) -> Result<u32, usize> {
        let (slots, mask) = (self.slots.as_slice(), self.slots.len() - 1);
        // No two heads have the same hash.
        let hash_is_proof = key.rest.is_empty() && self.keys.are_short();
        let (mut slot, mut next) = (likeliest, home(hash) & mask);
        loop {
            if slot.hash == hash
                && slot.number != NO_ROW
                && (hash_is_proof || self.keys.get(slot.number as usize) == key)
            {
                return Ok(slot.number);
            } else if slots[next].number == NO_ROW {
                return Err(next);
            }
            (slot, next) = (slots[next], (next + 1) & mask);
        }
    }

    fn occupy(&mut self, place: usize, key: Key<'_>, hash: u64) -> u32 {
        let number = self.keys.len() as u32;
        self.slots[place] = Slot { hash, number };
        self.keys.push(key);
        if 2 * self.keys.len() > self.slots.len() {
            self.grow();
        }
        number
    }

    fn grow(&mut self) {
        let mut slots = vec![FREE; 2 * self.slots.len()];
        let mask = slots.len() - 1;
        for slot in self.slots.iter().filter(|slot| slot.number != FREE.number) {
            let mut place = home(slot.hash) & mask;
            while slots[place].number != FREE.number {
                place = (place + 1) & mask;
            }
            slots[place] = *slot;
        }
        self.slots = slots;
    }
}

#[inline(always)]
fn home(hash: u64) -> usize {
    (hash >> 32) as usize
}

/// By 64-bit multiplications alone, since wasm has no wider ones. Each can be undone, so none loses
/// a bit.
#[inline(always)]
fn hash(Key { head, rest }: Key<'_>) -> u64 {
    let mix = |word: u64| (word ^ (word >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (mut state, mut start) = (mix(head), 0);
    while start < rest.len() {
        state = mix(state ^ words::at(rest, start));
        start += 8;
    }
    mix(state)
}
