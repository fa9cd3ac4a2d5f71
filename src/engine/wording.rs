//! Small pieces of English that every engine's notes need.

/// "a", "a and b", "a, b and c"; past six, the rest are counted.
pub fn and_list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    joined_by_and(crate::base::error::texts(
        &mut items.into_iter().map(|item| item.to_string()),
    ))
}

fn joined_by_and(mut items: Vec<String>) -> String {
    if items.len() > 6 {
        let rest = items.split_off(5);
        items.push(format!("{} more", rest.len()));
    }
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}
