//! A stable radix sort of packed keys, most significant digit first, that can pause.
//!
//! As in Spark's `UnsafeInMemorySorter`, neither rows nor whole keys move. What moves is a small
//! entry for each row: one word of its key, at first the head, and the row's number.
//!
//! A range of entries is split into buckets by the leading bits in which its words differ. Each
//! bucket is then split in turn, the first one first. With decimal digits, it would go like this:
//!
//! ```text
//! [52 17 58 31 12 55 19]           one unsorted range
//! [17 12 19] 31 [52 58 55]         split by the tens
//!  12 17 19  31 [52 58 55]         four rows are settled
//! ```
//!
//! If all words in a range are equal, each is replaced by the next eight bytes of its key, and the
//! splitting goes on. Short ranges are finished by an insertion sort.
//!
//! Spark's `RadixSort` starts from the least significant byte, so no row is in place until its last
//! pass. Here the order settles from the front. A task can therefore emit its first rows early and
//! yield to the scheduler after any split, and a top-k never sorts the rows that it does not need.

use std::ops::Range;

use super::Keys;
use super::words::{self, WORD_BYTES};

/// A range of up to this many entries is sorted by insertion.
const INSERTION_SORT_MAX: usize = 16;
/// The widest digit. With more buckets, their ends would not stay in the processor's cache.
const DIGIT_BITS_MAX: u32 = 11;
/// How much scratch space is kept between splits. The first split needs a copy of every entry, and
/// later ones need far less.
const SCRATCH_ENTRIES_KEPT: usize = 1 << 14;

/// What the sort moves in place of a row. It is packed, since padding would make it a third larger.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct SortEntry {
    /// The eight bytes of the key by which the entry is being sorted.
    word: u64,
    row: u32,
}

/// Entries that are in the right place as a group, but not yet in order among themselves.
struct UnsortedRange {
    positions: Range<usize>,
    /// How many bytes of each key's rest have been loaded into its word so far. At 0, the words are
    /// the heads.
    rest_bytes_used: usize,
}

/// The least and the greatest word in a range.
#[derive(Clone, Copy)]
struct WordBounds {
    min: u64,
    max: u64,
}

/// A sort in progress. Call [`RadixSort::split_next`] until enough rows are
/// [settled](RadixSort::settled).
pub struct RadixSort {
    entries: Vec<SortEntry>,
    /// A stack of the work that is left, with the range nearest to the front on top.
    unsorted: Vec<UnsortedRange>,
    /// Holds a copy of a range while its entries are moved to their buckets.
    scratch: Vec<SortEntry>,
}

impl RadixSort {
    pub fn new(keys: &Keys) -> RadixSort {
        let entry = |(row, &word): (usize, &u64)| SortEntry {
            word,
            row: row as u32,
        };
        let everything = UnsortedRange {
            positions: 0..keys.len(),
            rest_bytes_used: 0,
        };
        RadixSort {
            entries: keys.heads().iter().enumerate().map(entry).collect(),
            unsorted: vec![everything],
            scratch: Vec::new(),
        }
    }

    /// How many rows at the front are in their final positions.
    pub fn settled(&self) -> usize {
        match self.unsorted.last() {
            Some(range) => range.positions.start,
            None => self.entries.len(),
        }
    }

    /// The numbers of the rows at these positions of the sorted order, which must be settled.
    pub fn rows(&self, positions: Range<usize>) -> Vec<u32> {
        let entries = &self.entries[positions];
        entries.iter().map(|entry| entry.row).collect()
    }

    /// Does one step of work on the first unsorted range. Returns the length of that range, as a
    /// measure of the work done.
    ///
    /// Only the rests of `keys` are read, so a caller whose keys have none may pass empty keys.
    pub fn split_next(&mut self, keys: &Keys) -> usize {
        let Some(range) = self.unsorted.pop() else {
            return 0;
        };
        let entries = &mut self.entries[range.positions.clone()];
        let length = entries.len();
        if length <= INSERTION_SORT_MAX {
            insertion_sort(entries, keys);
            return length;
        }
        let bounds = word_bounds(entries);
        if bounds.min < bounds.max {
            self.split(range, bounds, keys);
        } else {
            self.load_next_words(range, keys);
        }
        length
    }

    /// Distributes a range over buckets by one digit. This is a counting sort, so entries with
    /// equal digits keep their order.
    fn split(&mut self, range: UnsortedRange, bounds: WordBounds, keys: &Keys) {
        let entries = &mut self.entries[range.positions.clone()];

        // The digit is the top of `word - min`, so no pass is wasted on bits that all words share.
        // It is wide enough for about one entry in each bucket.
        let digit_bits = (entries.len().ilog2() + 1).min(DIGIT_BITS_MAX);
        let differing_bits = (bounds.max - bounds.min).ilog2() + 1;
        let shift = differing_bits.saturating_sub(digit_bits);
        let bucket_of = |word: u64| ((word - bounds.min) >> shift) as usize;

        // Count each bucket's entries. The counts then become cursors, which start where their
        // buckets start and finish where they end.
        let mut cursors = vec![0; bucket_of(bounds.max) + 1];
        for entry in entries.iter() {
            cursors[bucket_of(entry.word)] += 1;
        }
        counts_to_starts(&mut cursors);
        self.scratch.extend_from_slice(entries);
        for entry in &self.scratch {
            let cursor = &mut cursors[bucket_of(entry.word)];
            entries[*cursor as usize] = *entry;
            *cursor += 1;
        }
        self.scratch.clear();
        self.scratch.shrink_to(SCRATCH_ENTRIES_KEPT);

        // Finish the short buckets now, and leave the long ones for later steps.
        let offset = range.positions.start;
        let first_pushed = self.unsorted.len();
        let mut start = 0;
        for end in cursors {
            let end = end as usize;
            if end - start > INSERTION_SORT_MAX {
                self.unsorted.push(UnsortedRange {
                    positions: offset + start..offset + end,
                    rest_bytes_used: range.rest_bytes_used,
                });
            } else if end - start > 1 {
                insertion_sort(&mut entries[start..end], keys);
            }
            start = end;
        }
        // The first bucket belongs on top of the stack.
        self.unsorted[first_pushed..].reverse();
    }

    /// Moves a range whose words are all equal on to the next eight bytes of its keys. If no key
    /// has more bytes, the keys are equal and the range is done.
    fn load_next_words(&mut self, range: UnsortedRange, keys: &Keys) {
        let entries = &mut self.entries[range.positions.clone()];
        let used = range.rest_bytes_used;
        let has_more = |entry: &SortEntry| keys.rest(entry.row as usize).len() > used;
        if !entries.iter().any(has_more) {
            return;
        }
        for entry in entries {
            let unused = keys.rest(entry.row as usize).get(used..);
            entry.word = words::first(unused.unwrap_or_default());
        }
        self.unsorted.push(UnsortedRange {
            positions: range.positions,
            rest_bytes_used: used + WORD_BYTES,
        });
    }
}

impl Keys {
    /// The numbers of the first `count` rows in key order. Rows with equal keys keep their order.
    pub fn first_rows(&self, count: usize) -> Vec<u32> {
        let count = count.min(self.len());
        let mut sort = RadixSort::new(self);
        while sort.settled() < count {
            sort.split_next(self);
        }
        sort.rows(0..count)
    }
}

/// Replaces the size of each bucket with the position at which the bucket starts: `[2, 0, 3, 1]`
/// becomes `[0, 2, 2, 5]`.
pub fn counts_to_starts(buckets: &mut [u32]) {
    let mut start = 0;
    for bucket in buckets {
        let count = *bucket;
        *bucket = start;
        start += count;
    }
}

fn word_bounds(entries: &[SortEntry]) -> WordBounds {
    let mut min = u64::MAX;
    let mut max = 0;
    for entry in entries {
        min = entry.word.min(min);
        max = entry.word.max(max);
    }
    WordBounds { min, max }
}

/// Sorts a short range completely: by its words, and where those are equal, by the keys' rests.
fn insertion_sort(entries: &mut [SortEntry], keys: &Keys) {
    let precedes = |a: SortEntry, b: SortEntry| {
        a.word < b.word
            || (a.word == b.word
                && !keys.fit_in_heads()
                && keys.rest(a.row as usize) < keys.rest(b.row as usize))
    };
    for next in 1..entries.len() {
        let entry = entries[next];
        let mut position = next;
        while position > 0 && precedes(entry, entries[position - 1]) {
            entries[position] = entries[position - 1];
            position -= 1;
        }
        entries[position] = entry;
    }
}
