//! MurmurHash3, in the 32-bit form of Spark's `Murmur3_x86_32` and Flink's `MurmurHashUtils`.
//!
//! Both engines route rows by this hash, so Weir needs it bit for bit to put a key in the same
//! partition as they do. The input is folded into a 32-bit state four bytes at a time, and a last
//! step spreads every bit of the state over the whole result.
//!
//! It equals the standard hash on whole words. Spark spends a full round on each leftover byte,
//! sign-extended, where the standard packs them into one word. Flink hashes only whole words here.

/// Hashes any number of bytes.
pub fn hash(bytes: &[u8], seed: i32) -> i32 {
    let (words, leftover) = bytes.as_chunks::<4>();
    let mut state = seed as u32;
    for word in words {
        state = round(state, u32::from_le_bytes(*word));
    }
    for &byte in leftover {
        state = round(state, byte as i8 as u32);
    }
    finish(state, bytes.len())
}

/// Hashes a Java `int`.
#[inline(always)]
pub fn hash_int(value: i32, seed: i32) -> i32 {
    finish(round(seed as u32, value as u32), 4)
}

/// Hashes a Java `long`, low half first.
#[inline(always)]
pub fn hash_long(value: i64, seed: i32) -> i32 {
    let state = round(seed as u32, value as u32);
    let state = round(state, (value >> 32) as u32);
    finish(state, 8)
}

/// Mixes in the input's length in bytes, and lets each bit of the state affect every bit of the
/// hash.
#[inline(always)]
fn finish(mut state: u32, length: usize) -> i32 {
    state ^= length as u32;
    state = (state ^ (state >> 16)).wrapping_mul(0x85eb_ca6b);
    state = (state ^ (state >> 13)).wrapping_mul(0xc2b2_ae35);
    (state ^ (state >> 16)) as i32
}

/// Folds one word into the state. The constants here and in [`finish`] are MurmurHash3's own.
#[inline(always)]
fn round(state: u32, word: u32) -> u32 {
    let mixed = word
        .wrapping_mul(0xcc9e_2d51)
        .rotate_left(15)
        .wrapping_mul(0x1b87_3593);
    (state ^ mixed)
        .rotate_left(13)
        .wrapping_mul(5)
        .wrapping_add(0xe654_6b64)
}
