//! Turns a string token into the text that it stands for.
//!
//! In both dialects a doubled quote stands for one. Flink has no other escape, so `'c:\'` is a
//! whole string there. Spark also has the backslash escapes of `unescapeSQLString`.

use std::ops::Range;
use std::str::Chars;

use crate::base::settings::Engine;

/// UTF-16 writes a character beyond the first 65,536 as one unit from each of these ranges.
const HIGH_SURROGATES: Range<u32> = 0xd800..0xdc00;
const LOW_SURROGATES: Range<u32> = 0xdc00..0xe000;

/// The text of a string token, which the lexer has found to be closed.
pub fn unquote(token: &str, engine: Engine) -> String {
    let is_raw = token.starts_with(['r', 'R']);
    if is_raw {
        return token[2..token.len() - 1].to_owned();
    }
    let quote = char::from(token.as_bytes()[0]);
    let mut chars = token[1..token.len() - 1].chars();
    let mut text = String::new();
    while let Some(next) = chars.next() {
        match next {
            '\\' if engine == Engine::Spark => unescape(&mut chars, &mut text),
            // Inside the string a quote is doubled, and the second of the two counts.
            _ if next == quote => text.extend(chars.next()),
            _ => text.push(next),
        }
    }
    text
}

/// Takes what follows a backslash from `chars`, and appends what it means to `text`.
fn unescape(chars: &mut Chars<'_>, text: &mut String) {
    if let Some((character, length)) = numbered_character(chars.as_str()) {
        chars.nth(length - 1);
        text.push(character);
        return;
    }
    match chars.next() {
        Some('b') => text.push('\x08'),
        Some('n') => text.push('\n'),
        Some('r') => text.push('\r'),
        Some('t') => text.push('\t'),
        Some('0') => text.push('\0'),
        Some('Z') => text.push('\x1a'),
        // These keep their backslash, so that LIKE still sees them escaped.
        Some(wildcard @ ('%' | '_')) => text.extend(['\\', wildcard]),
        other => text.extend(other),
    }
}

/// Reads an escape that gives a character by its number: the octal `101`, `u00e9`, `U0001F600` or a
/// surrogate pair. Returns the character, and the length of the escape after its first backslash.
fn numbered_character(escape: &str) -> Option<(char, usize)> {
    let number = |digits: Range<usize>, radix| u32::from_str_radix(escape.get(digits)?, radix).ok();
    let (code, length) = match escape.as_bytes() {
        [b'0' | b'1', ..] => (number(0..3, 8)?, 3),
        [b'U', ..] => (number(1..9, 16)?, 9),
        [b'u', _, _, _, _, b'\\', b'u', ..]
            if let Some(low) = number(7..11, 16)
                && let Some(code) = surrogate_pair(number(1..5, 16)?, low) =>
        {
            (code, 11)
        }
        [b'u', ..] => (number(1..5, 16)?, 5),
        _ => return None,
    };
    Some((char::from_u32(code)?, length))
}

fn surrogate_pair(high: u32, low: u32) -> Option<u32> {
    if !HIGH_SURROGATES.contains(&high) || !LOW_SURROGATES.contains(&low) {
        return None;
    }
    Some(0x10000 + ((high - HIGH_SURROGATES.start) << 10) + (low - LOW_SURROGATES.start))
}
