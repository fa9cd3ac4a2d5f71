//! Short strings handled eight bytes at a time. In wasm, a call to copy or compare costs more than
//! such a string does.

use std::ops::Range;

/// The first eight bytes as a number that sorts as they do. Zeros stand for any that are missing.
#[inline(always)]
pub fn first(bytes: &[u8]) -> u64 {
    if let Some(word) = bytes.first_chunk() {
        return u64::from_be_bytes(*word);
    }
    let (mut word, mut place) = (0, 0);
    while place < bytes.len() {
        word |= u64::from(bytes[place]) << (56 - 8 * place);
        place += 1;
    }
    word
}

/// The same from `start`, which is inside `bytes`.
#[inline(always)]
pub fn at(bytes: &[u8], start: usize) -> u64 {
    match bytes.last_chunk() {
        Some(last) if start + 8 > bytes.len() => {
            u64::from_be_bytes(*last) << (8 * (start + 8 - bytes.len()))
        }
        _ => first(&bytes[start..]),
    }
}

#[inline(always)]
pub fn are_equal(a: &[u8], b: &[u8]) -> bool {
    let mut start = 0;
    while a.len() == b.len() && start < a.len() && at(a, start) == at(b, start) {
        start += 8;
    }
    a.len() == b.len() && start >= a.len()
}

const CHUNK: usize = 32;

/// Bytes that are written a fixed length at a time. What is too much is overwritten by the next
/// write.
#[derive(Default)]
pub struct WordWriter {
    room: Vec<u8>,
    written: usize,
}

impl WordWriter {
    pub fn with_capacity(bytes: usize) -> WordWriter {
        WordWriter {
            room: vec![0; bytes + CHUNK],
            written: 0,
        }
    }

    #[inline(always)]
    pub fn written(&self) -> usize {
        self.written
    }

    #[inline(always)]
    fn put<const N: usize>(&mut self, chunk: &[u8; N], count: usize) {
        match self.room[self.written..].first_chunk_mut() {
            Some(room) => *room = *chunk,
            None => self.put_any(chunk),
        }
        self.written += count;
    }

    #[cold]
    fn put_any(&mut self, bytes: &[u8]) {
        let end = self.written + bytes.len();
        if end > self.room.len() {
            self.room.resize(2 * end + CHUNK, 0);
        }
        self.room[self.written..end].copy_from_slice(bytes);
    }

    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        self.put(&[byte], 1);
    }

    /// The first `count` bytes of a word.
    #[inline(always)]
    pub fn word(&mut self, word: u64, count: usize) {
        self.put(&word.to_be_bytes(), count);
    }

    #[inline(always)]
    pub fn copy(&mut self, source: &[u8], Range { start, end }: Range<usize>) {
        match source[start..].first_chunk::<CHUNK>() {
            Some(chunk) if end - start <= CHUNK => self.put(chunk, end - start),
            _ => {
                self.put_any(&source[start..end]);
                self.written += end - start;
            }
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.room.truncate(self.written);
        self.room
    }
}
