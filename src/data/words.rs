//! Reads, compares and copies short strings a machine word at a time.
//!
//! Most strings in keys and columns are a few bytes long. In wasm, a call to `memcpy` or `memcmp`
//! costs more than handling such a string does. A load or store of a fixed size needs no call, so
//! the functions here move a fixed number of bytes and ignore the excess.
//!
//! The page is compiled for size, where iterator adapters are not always inlined. That is why the
//! loops here are plain `while` loops, and why the functions insist on being inlined.

use std::ops::Range;

pub(super) const WORD_BYTES: usize = size_of::<u64>();

/// The first eight bytes as a big-endian number, which sorts as the bytes do. If there are fewer,
/// zeros stand for the missing ones.
#[inline(always)]
pub fn first(bytes: &[u8]) -> u64 {
    if let Some(word) = bytes.first_chunk() {
        return u64::from_be_bytes(*word);
    }
    let mut word = 0;
    let mut index = 0;
    while index < bytes.len() {
        word |= u64::from(bytes[index]) << (56 - 8 * index);
        index += 1;
    }
    word
}

/// Like [`first`], but from `start`, which must be inside `bytes`.
#[inline(always)]
pub fn at(bytes: &[u8], start: usize) -> u64 {
    match bytes.last_chunk() {
        // Near the end, load the last whole word and shift out what lies before `start`.
        Some(last_word) if start + WORD_BYTES > bytes.len() => {
            let missing_bytes = start + WORD_BYTES - bytes.len();
            u64::from_be_bytes(*last_word) << (8 * missing_bytes)
        }
        _ => first(&bytes[start..]),
    }
}

/// The same as `a == b`, without the call to `memcmp`.
#[inline(always)]
pub fn are_equal(a: &[u8], b: &[u8]) -> bool {
    if a.len() != b.len() {
        return false;
    }
    let mut start = 0;
    while start < a.len() {
        if at(a, start) != at(b, start) {
            return false;
        }
        start += WORD_BYTES;
    }
    true
}

/// A string of up to this many bytes is copied by one move of exactly this size.
const CHUNK_BYTES: usize = 32;

/// A byte buffer that stores more than it is asked to, and lets the next write overwrite the
/// excess.
///
/// ```text
/// after "ab"     a b ? ? ? ? ? ?
/// after "cde"    a b c d e ? ? ? ? ?
/// ```
#[derive(Default)]
pub struct WordWriter {
    /// Only the first `written` bytes count. The others are room for the next write.
    buffer: Vec<u8>,
    written: usize,
}

impl WordWriter {
    pub fn with_capacity(bytes: usize) -> WordWriter {
        WordWriter {
            buffer: vec![0; bytes + CHUNK_BYTES],
            written: 0,
        }
    }

    /// How many bytes have been appended so far.
    #[inline(always)]
    pub fn written(&self) -> usize {
        self.written
    }

    /// Appends one byte.
    #[inline(always)]
    pub fn push_byte(&mut self, byte: u8) {
        self.put(&[byte], 1);
    }

    /// Appends the `count` most significant bytes of `word`.
    #[inline(always)]
    pub fn word(&mut self, word: u64, count: usize) {
        self.put(&word.to_be_bytes(), count);
    }

    /// Appends `source[range]`. It takes the whole source so that it can read beyond the range.
    #[inline(always)]
    pub fn push_range(&mut self, source: &[u8], range: Range<usize>) {
        let length = range.end - range.start;
        match source[range.start..].first_chunk::<CHUNK_BYTES>() {
            Some(chunk) if length <= CHUNK_BYTES => self.put(chunk, length),
            _ => {
                self.store_slowly(&source[range]);
                self.written += length;
            }
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.buffer.truncate(self.written);
        self.buffer
    }

    /// Stores all of `chunk`, and keeps its first `count` bytes.
    #[inline(always)]
    fn put<const N: usize>(&mut self, chunk: &[u8; N], count: usize) {
        match self.buffer[self.written..].first_chunk_mut() {
            Some(room) => *room = *chunk,
            None => self.store_slowly(chunk),
        }
        self.written += count;
    }

    /// Stores any number of bytes, and grows the buffer if they need it. The caller advances
    /// `written`.
    #[cold]
    fn store_slowly(&mut self, bytes: &[u8]) {
        let end = self.written + bytes.len();
        if end > self.buffer.len() {
            self.buffer.resize(2 * end + CHUNK_BYTES, 0);
        }
        self.buffer[self.written..end].copy_from_slice(bytes);
    }
}
