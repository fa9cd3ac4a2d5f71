//! The texts that Weir hands out. A scenario may come from a stranger, so each keeps its words from
//! becoming code.

pub mod cluster;
pub mod csv;
mod snippet;

pub use csv::{Csv, csv};
pub use snippet::Host;

const FILE_STEM_CHARACTERS_MAX: usize = 60;

/// Text for an element or a quoted attribute, in HTML or XML.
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

/// The words of a title, as the start of a file's name.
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
