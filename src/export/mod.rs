//! The files and snippets that Weir hands out: a result as CSV ([`mod@csv`]), the HTML that embeds
//! a link ([`snippet`]), and a folder that runs on real Spark or Flink ([`cluster`]).
//!
//! A scenario may come from a stranger, and each of these is opened by a program that can run code.
//! So each export makes sure that the scenario's text stays text.

pub mod cluster;
pub mod csv;
mod snippet;

pub use csv::{Csv, csv};
pub use snippet::EmbeddingHost;

const FILE_STEM_CHARACTERS_MAX: usize = 60;

/// Escapes text for an element or a quoted attribute, in HTML or XML.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => safe += "&amp;",
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '"' => safe += "&quot;",
            '\t' | '\n' | '\r' => safe.push(' '),
            // XML has no way to write these.
            ..' ' | '\u{fffe}' | '\u{ffff}' => safe.push(char::REPLACEMENT_CHARACTER),
            _ => safe.push(character),
        }
    }
    safe
}

/// Turns a scenario's title into a file name without an extension.
pub fn file_stem(title: Option<&str>) -> String {
    let title: String = title
        .unwrap_or_default()
        .chars()
        .take(FILE_STEM_CHARACTERS_MAX)
        .collect();
    let words: Vec<&str> = title
        .split(|next: char| !next.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        "weir".into()
    } else {
        words.join("-").to_lowercase()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_names_no_folder_and_no_other_type_of_file() {
        assert_eq!(file_stem(Some("../Späte Zeilen.exe")), "späte-zeilen-exe");
        assert_eq!(file_stem(Some("?")), "weir");
    }

    #[test]
    fn escaped_text_ends_no_tag_or_attribute_and_is_valid_xml() {
        assert_eq!(
            escaped("</text>\"&\0é"),
            "&lt;/text&gt;&quot;&amp;\u{fffd}é"
        );
    }
}
