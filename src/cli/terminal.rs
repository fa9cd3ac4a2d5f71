//! Everything that the command prints goes through here.
//!
//! A scenario may come from a stranger, and its names, values and messages end up in the output. A
//! terminal obeys control characters: they can recolour or hide text, retitle the window, or write
//! to the clipboard. So they are spelled out at the last moment, where no caller can forget to.

use std::io::{self, Write};

/// Whether a terminal would act on a character instead of showing it.
fn is_command(character: char) -> bool {
    // These reorder the text around them, so that it reads as something else.
    let sets_direction = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    character.is_control() || sets_direction
}

/// Replaces each character for which `is_spelled` holds by what `spell` makes of it.
fn spell_out(text: &str, is_spelled: fn(char) -> bool, spell: fn(char) -> String) -> String {
    let mut spelled = String::with_capacity(text.len());
    for character in text.chars() {
        if is_spelled(character) {
            spelled.push_str(&spell(character));
        } else {
            spelled.push(character);
        }
    }
    spelled
}

fn rust_escape(character: char) -> String {
    character.escape_default().to_string()
}

fn json_escape(character: char) -> String {
    format!("\\u{:04x}", u32::from(character))
}

/// Spells out every control character, line breaks included.
pub fn one_line(text: &str) -> String {
    spell_out(text, is_command, rust_escape)
}

/// Keeps line breaks and tabs, and spells out every other control character.
pub fn lines(text: &str) -> String {
    let is_spelled = |character| is_command(character) && !matches!(character, '\n' | '\t');
    spell_out(&text.replace("\r\n", "\n"), is_spelled, rust_escape)
}

/// Escapes the control characters in compact JSON, without changing its value. JSON itself escapes
/// only the first 32, and the others can only be inside strings.
pub fn json(text: &str) -> String {
    spell_out(text, is_command, json_escape)
}

pub fn print(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", lines(text))
}

pub fn print_error(text: &str) {
    eprintln!("{}", lines(text));
}

pub fn warn(warning: &str) {
    eprintln!("warning: {}", one_line(warning));
}
