//! Small pieces of English that every engine's notes need. Numbers and units are written by
//! `base::units`.

use crate::base::error::texts;

/// A longer list than this names its first few items, and counts the rest.
const LISTED_MAX: usize = 6;

/// Joins items as in "a", "a and b", "a, b and c" or "a, b, c, d, e and 4 more".
pub fn and_list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    joined_by_and(texts(&mut items.into_iter().map(|item| item.to_string())))
}

fn joined_by_and(mut items: Vec<String>) -> String {
    if items.len() > LISTED_MAX {
        let rest = items.split_off(LISTED_MAX - 1);
        items.push(format!("{} more", rest.len()));
    }
    match items.as_slice() {
        [] => String::new(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    match letters.next() {
        Some(first) => first.to_uppercase().chain(letters).collect(),
        None => String::new(),
    }
}
