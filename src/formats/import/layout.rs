//! Works out how delimited text is laid out: which delimiter it uses, and where its table starts.
//!
//! Both guesses rest on a table being rectangular. The right delimiter is the one that cuts the
//! most lines into the same number of fields, and the lines above the table are those that are
//! much narrower than that.

use super::choices::Delimiter;
use crate::base::small_map::SmallMap;
use crate::formats::csv::{COMMON_DELIMITERS, CsvRecord, CsvSyntax};

/// How many lines the choice of a delimiter looks at.
const SAMPLE_LINES: usize = 500;
/// A delimiter that cuts no line, because a text that holds this byte has been refused.
const NO_DELIMITER: u8 = 0;

pub fn delimiter_byte(delimiter: Delimiter) -> u8 {
    match delimiter {
        Delimiter::Comma => b',',
        Delimiter::Semicolon => b';',
        Delimiter::Tab => b'\t',
        Delimiter::Pipe => b'|',
        Delimiter::None => NO_DELIMITER,
    }
}

/// Splits off Excel's `sep=;` line, if there is one. Returns its delimiter, and the rest of the
/// text. The rest keeps the line break, so that line numbers stay right.
pub fn split_declared_delimiter(text: &str) -> (Option<u8>, &str) {
    let (first_line, rest) = text.split_at(text.find('\n').unwrap_or(0));
    let first_line = first_line.trim_matches('"').to_ascii_lowercase();
    match first_line.strip_prefix("sep=").map(str::as_bytes) {
        // A spreadsheet pads the line with empty fields.
        Some([delimiter, padding @ ..]) if padding.iter().all(|byte| byte == delimiter) => {
            (Some(*delimiter), rest)
        }
        _ => (None, text),
    }
}

/// The delimiter that cuts the most rows into the same number of fields. If none does, the table
/// has one column.
pub fn likeliest_delimiter(text: &str) -> u8 {
    let sample: String = text.split_inclusive('\n').take(SAMPLE_LINES).collect();
    let agreement = |&delimiter: &u8| {
        let records = records(&sample, delimiter);
        let filled = filled_records(&records);
        let usual = usual_width(&filled);
        if usual.fields > 1 {
            return usual;
        }
        // With too many ragged rows to agree, a delimiter in the first line still beats none. After
        // that, the comma is the default.
        let splits_first = filled.first().is_some_and(|first| first.fields.len() > 1);
        UsualWidth {
            records: usize::from(splits_first),
            fields: usize::from(delimiter == b','),
        }
    };
    // A tie goes to the last, so the rarest delimiter has to come last.
    let candidates = COMMON_DELIMITERS.into_iter().rev();
    candidates.max_by_key(agreement).unwrap_or(b',')
}

/// Cuts the text into records, and forgives spaces before an opening quote.
pub fn records(text: &str, delimiter: u8) -> Vec<CsvRecord> {
    CsvSyntax::standard(delimiter).records(&unpad_quotes(text, delimiter))
}

/// Closes the gap in `1, "a, b"`, since a quote counts only at the very start of a field.
fn unpad_quotes(text: &str, delimiter: u8) -> String {
    let mut parts = Vec::new();
    for (index, part) in text.split('"').enumerate() {
        let is_outside_quotes = index % 2 == 0;
        let trimmed = part.trim_end_matches(' ');
        let is_padding = is_outside_quotes && trimmed.ends_with([char::from(delimiter), '\n']);
        parts.push(if is_padding { trimmed } else { part });
    }
    parts.join("\"")
}

/// The number of fields up to the last that holds anything.
pub fn extent(record: &CsvRecord) -> usize {
    let from_end = record.fields.iter().rev();
    let empty_at_end = from_end.take_while(|field| field.trim().is_empty()).count();
    record.fields.len() - empty_at_end
}

/// The records that hold anything.
pub fn filled_records(records: &[CsvRecord]) -> Vec<&CsvRecord> {
    records.iter().filter(|record| extent(record) > 0).collect()
}

/// The commonest number of fields. A greater value has more records that agree, or else is wider.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct UsualWidth {
    /// How many records have that number.
    records: usize,
    fields: usize,
}

fn usual_width(records: &[&CsvRecord]) -> UsualWidth {
    let mut counts = SmallMap::default();
    for record in records {
        *counts.get_or(record.fields.len(), || 0) += 1;
    }
    let widths = counts
        .into_iter()
        .map(|(fields, records)| UsualWidth { records, fields });
    widths.max().unwrap_or_default()
}

/// How many records lie above the header. Those are comments, titles of one cell, and notes of two
/// cells such as `Exported,today`, which count only if a blank line sets them off.
pub fn preamble_length(records: &[&CsvRecord]) -> usize {
    let usual_fields = usual_width(records).fields;
    let table_width = records
        .iter()
        .filter(|record| record.fields.len() == usual_fields)
        .map(|record| extent(record))
        .max()
        .unwrap_or(0);
    let is_comment = |record: &CsvRecord| {
        record.fields[0].trim_start().starts_with('#') && record.fields.len() != usual_fields
    };
    // A narrow record stands out only if the table is wider.
    let is_narrow =
        |record: &CsvRecord, cells: usize| extent(record) <= cells && cells < table_width;
    let is_title = |record: &&&CsvRecord| is_comment(record) || is_narrow(record, 1);
    let is_note = |record: &&&CsvRecord| is_title(record) || is_narrow(record, 2);
    let follows_blank_line = |&index: &usize| {
        records
            .get(index)
            .is_some_and(|record| record.line > records[index - 1].line + 1)
    };

    let possible_notes = records.iter().take_while(is_note).count();
    let notes = (1..=possible_notes).rfind(follows_blank_line).unwrap_or(0);
    let titles = records[notes..].iter().take_while(is_title).count();
    notes + titles
}
