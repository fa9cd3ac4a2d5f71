//! Radix sort, most significant digit first. As in Spark, only a word of each key moves, with its
//! row's number.
//!
//! A range is split into buckets by the leading bits in which its words differ, and each bucket is
//! then split in turn, the first one first. So the order is settled from the front, and the work
//! can stop after any split.

use std::ops::Range;

use super::{Keys, words};

/// A range up to this long is sorted by insertion.
const SHORT: usize = 16;
/// With more buckets, their ends would not stay in the processor's cache.
const DIGIT_BITS_MAX: u32 = 11;
/// The first split needs a second copy of every entry, and later ones of far fewer.
const SPARE_ENTRIES_KEPT: usize = 1 << 14;

/// Packed, since padding would make each a third larger.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Entry {
    word: u64,
    row: u32,
}

pub struct RadixSort {
    entries: Vec<Entry>,
    /// The ranges that are not in order, first last, each with how many bytes past the head its
    /// words reach.
    unsorted: Vec<(Range<usize>, usize)>,
    spare: Vec<Entry>,
}

impl RadixSort {
    pub fn new(keys: &Keys) -> RadixSort {
        let entries = keys
            .heads()
            .iter()
            .enumerate()
            .map(|(row, &word)| Entry {
                word,
                row: row as u32,
            })
            .collect();
        RadixSort {
            entries,
            unsorted: vec![(0..keys.len(), 0)],
            spare: Vec::new(),
        }
    }

    /// How many of the first rows are in their final places.
    pub fn settled(&self) -> usize {
        self.unsorted
            .last()
            .map_or(self.entries.len(), |(range, _)| range.start)
    }

    pub fn rows(&self, places: Range<usize>) -> Vec<u32> {
        self.entries[places].iter().map(|entry| entry.row).collect()
    }

    /// Works on the first range that is not in order, and gives its length.
    pub fn split_next(&mut self, keys: &Keys) -> usize {
        let Some((range, depth)) = self.unsorted.pop() else {
            return 0;
        };
        let entries = &mut self.entries[range.clone()];
        let (least, most) = entries.iter().fold((u64::MAX, 0), |(least, most), it| {
            (it.word.min(least), it.word.max(most))
        });
        if entries.len() <= SHORT {
            insertion_sort(entries, keys);
        } else if least < most {
            self.split(range.clone(), depth, (least, most), keys);
        } else if entries
            .iter()
            .any(|entry| keys.rest(entry.row as usize).len() > depth)
        {
            for entry in entries {
                entry.word = words::first(
                    keys.rest(entry.row as usize)
                        .get(depth..)
                        .unwrap_or_default(),
                );
            }
            self.unsorted
                .push((range.clone(), depth + size_of::<u64>()));
        }
        range.len()
    }

    /// A counting sort by one digit, which keeps equal words in their order.
    fn split(&mut self, range: Range<usize>, depth: usize, (least, most): (u64, u64), keys: &Keys) {
        let entries = &mut self.entries[range.clone()];
        let digit_bits = (entries.len().ilog2() + 1).min(DIGIT_BITS_MAX);
        let shift = ((most - least).ilog2() + 1).saturating_sub(digit_bits);
        let bucket = |word: u64| ((word - least) >> shift) as usize;

        let mut places = vec![0; bucket(most) + 1];
        entries
            .iter()
            .for_each(|entry| places[bucket(entry.word)] += 1);
        counts_to_starts(&mut places);
        self.spare.extend_from_slice(entries);
        for entry in &self.spare {
            let place = &mut places[bucket(entry.word)];
            entries[*place as usize] = *entry;
            *place += 1;
        }

        self.spare.clear();
        self.spare.shrink_to(SPARE_ENTRIES_KEPT);

        let (ends, earlier, mut start) = (places, self.unsorted.len(), 0);
        for end in ends.into_iter().map(|end| end as usize) {
            if end - start > SHORT {
                self.unsorted
                    .push((range.start + start..range.start + end, depth));
            } else if end - start > 1 {
                insertion_sort(&mut entries[start..end], keys);
            }
            start = end;
        }
        self.unsorted[earlier..].reverse();
    }
}

/// Turns the size of each bucket into the place where it starts.
pub fn counts_to_starts(buckets: &mut [u32]) {
    let mut passed = 0;
    buckets
        .iter_mut()
        .for_each(|bucket| passed += std::mem::replace(bucket, passed));
}

fn insertion_sort(entries: &mut [Entry], keys: &Keys) {
    let precedes = |a: Entry, b: Entry| {
        a.word < b.word
            || (a.word == b.word
                && !keys.are_short()
                && keys.rest(a.row as usize) < keys.rest(b.row as usize))
    };
    for next in 1..entries.len() {
        let (entry, mut place) = (entries[next], next);
        while place > 0 && precedes(entry, entries[place - 1]) {
            entries[place] = entries[place - 1];
            place -= 1;
        }
        entries[place] = entry;
    }
}
