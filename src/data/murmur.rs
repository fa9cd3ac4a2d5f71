//! MurmurHash3, x86 32-bit, in the form that Spark and Flink use.
//!
//! It equals the standard hash on whole words. Spark gives each leftover byte a full round of its
//! own, sign-extended, where the standard packs them into one; Flink only ever hashes whole words.

pub fn hash(bytes: &[u8], seed: i32) -> i32 {
    let (words, leftover) = bytes.as_chunks::<4>();
    let words = words.iter().map(|word| u32::from_le_bytes(*word));
    let leftover = leftover.iter().map(|&byte| byte as i8 as u32);
    finish(words.chain(leftover).fold(seed as u32, round), bytes.len())
}

#[inline(always)]
pub fn word(value: i32, seed: i32) -> i32 {
    finish(round(seed as u32, value as u32), 4)
}

#[inline(always)]
pub fn long(value: i64, seed: i32) -> i32 {
    finish(
        round(round(seed as u32, value as u32), (value >> 32) as u32),
        8,
    )
}

#[inline(always)]
fn finish(mut state: u32, length: usize) -> i32 {
    state ^= length as u32;
    state = (state ^ (state >> 16)).wrapping_mul(0x85eb_ca6b);
    state = (state ^ (state >> 13)).wrapping_mul(0xc2b2_ae35);
    (state ^ (state >> 16)) as i32
}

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
