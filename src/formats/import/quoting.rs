//! What a file's quotes say about its values.
//!
//! To CSV, quotes only protect delimiters. But many writers, Weir's export among them, quote all
//! text and no numbers, and so tell `"007"` from `7`, and an empty string from NULL. Others quote
//! everything, which tells nothing.

use super::choices::DecimalMark;
use super::numbers;
use crate::formats::csv::CsvRecord;

/// The habit of the program that wrote a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    /// Quotes stand only where they are needed.
    Minimal,
    /// Names and text are quoted, and other values are not.
    Text,
    /// Numbers are quoted too.
    Everything,
}

impl Quoting {
    pub fn of(header: &CsvRecord, rows: &[CsvRecord]) -> Quoting {
        let columns = || 0..header.fields.len();
        if !columns().all(|column| header.is_quoted(column)) {
            Quoting::Minimal
        } else if !has_bare_value(rows) && columns().any(|column| holds_numbers(rows, column)) {
            Quoting::Everything
        } else {
            Quoting::Text
        }
    }

    /// Converts a field to a cell, with `None` for NULL.
    pub fn cell(self, record: &CsvRecord, column: usize) -> Option<String> {
        let field = record.fields.get(column)?;
        let trimmed = field.trim();
        match (self, record.is_quoted(column)) {
            (Quoting::Text, true) => Some(field.to_owned()),
            (Quoting::Minimal, true) => Some(trimmed.to_owned()),
            _ if trimmed.is_empty() => None,
            _ => Some(trimmed.to_owned()),
        }
    }
}

/// Whether any field holds something and is not quoted.
pub fn has_bare_value(rows: &[CsvRecord]) -> bool {
    let has_one = |row: &CsvRecord| (0..row.fields.len()).any(|column| is_bare_value(row, column));
    rows.iter().any(has_one)
}

/// Whether a column's quotes mean that it is text, even if it holds digits, in a file that leaves
/// other values bare. Those around a formatted amount such as `"1,200.50"` or `"$5"` do not, since
/// spreadsheets quote such amounts.
pub fn is_quoted_text(rows: &[CsvRecord], column: usize) -> bool {
    let is_plain = |character: char| character.is_alphanumeric() || "+-. ".contains(character);
    rows.iter().all(|row| {
        let text = row.fields.get(column).unwrap_or_default();
        !is_bare_value(row, column) && text.chars().all(is_plain)
    })
}

fn is_bare_value(record: &CsvRecord, column: usize) -> bool {
    let text = record.fields.get(column).unwrap_or_default();
    !record.is_quoted(column) && !text.trim().is_empty()
}

/// Whether a column has values, and all of them are numbers.
fn holds_numbers(rows: &[CsvRecord], column: usize) -> bool {
    let is_number = |text: &str| {
        DecimalMark::ALL
            .into_iter()
            .any(|mark| numbers::plain(text, mark).is_some())
    };
    let mut values = rows
        .iter()
        .filter_map(|row| row.fields.get(column))
        .filter(|text| !text.is_empty())
        .peekable();
    values.peek().is_some() && values.all(is_number)
}
