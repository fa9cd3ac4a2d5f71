//! What all readers need for a file's text: uniform line endings, and ways to point at a value or a
//! line in a message.

use crate::base::error::Error;

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// Removes a byte-order mark, turns every kind of line ending into `\n`, and adds one more `\n` at
/// the end. So a reader can rely on every line being ended.
pub fn normalize_lines(text: &str) -> String {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n") + "\n"
    } else {
        [text, "\n"].concat()
    }
}

pub fn count_line_breaks(text: &[u8]) -> u64 {
    text.iter().filter(|&&byte| byte == b'\n').count() as u64
}

/// A value as a message shows it: in quotes, on one line, and cut short if it is long.
pub fn shown(value: &str) -> String {
    const CHARS_MAX: usize = 60;
    let start: String = value.chars().take(CHARS_MAX).collect();
    let ellipsis = if start.len() < value.len() { "…" } else { "" };
    format!("'{}{ellipsis}'", start.replace('\n', "\\n"))
}

/// Adds the file and the line to a refusal of something that was found there.
pub fn found_in(mut refusal: Error, file: &str, line: u64) -> Error {
    refusal.message += &format!(" See {file}, line {line}.");
    refusal
}
