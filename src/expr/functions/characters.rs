//! Measuring and cutting strings by characters.
//!
//! SQL counts characters, and Rust indexes a string by bytes. These helpers convert between the
//! two, and take any count, however far outside the string, because a query can pass any.

/// The number of characters.
pub fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

/// The first `count` characters, or as many as there are, and the rest.
pub fn split_after(text: &str, count: i64) -> (&str, &str) {
    let count = count.clamp(0, text.len() as i64) as usize;
    match text.char_indices().nth(count) {
        Some((offset, _)) => text.split_at(offset),
        None => (text, ""),
    }
}

/// The first `count` characters.
pub fn take(text: &str, count: i64) -> &str {
    split_after(text, count).0
}

/// All but the first `count` characters.
pub fn skip(text: &str, count: i64) -> &str {
    split_after(text, count).1
}

/// How many characters come before a SUBSTRING's `position`. That counts from 1, or back from the
/// end if it is negative, and 0 is the same as 1. The result is negative for a position before the
/// start.
pub fn substring_start(text: &str, position: i64) -> i64 {
    if position < 0 {
        length(text) + position
    } else {
        (position - 1).max(0)
    }
}

/// Replaces each character that is in `from` by the one at the same place in `to`, or drops it if
/// `to` is too short to have one.
pub fn translate(text: &str, from: &str, to: &str) -> String {
    let counterpart = |character: char| match from.chars().position(|listed| listed == character) {
        Some(position) => to.chars().nth(position),
        None => Some(character),
    };
    text.chars().filter_map(counterpart).collect()
}
