//! What a file's quotes say about its values.
//!
//! To CSV, quotes only protect delimiters. But many writers, Weir's export among them, quote all
//! text and no numbers, and so tell `"007"` from `7`, and an empty string from NULL. Others quote
//! everything, which tells nothing.

use super::sheet::ColumnSyntax;
use super::{DecimalMark, numbers};
use crate::formats::records::CsvRecord;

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
    pub fn of(first: &CsvRecord, rows: &[CsvRecord]) -> Quoting {
        let is_all_quoted =
            |record: &CsvRecord| (0..record.fields.len()).all(|column| record.is_quoted(column));
        if !is_all_quoted(first) {
            return Quoting::Minimal;
        }
        let is_number = |text: &str| {
            DecimalMark::ALL
                .into_iter()
                .any(|mark| numbers::plain(text, mark).is_some())
        };
        let has_bare_value = rows
            .iter()
            .any(|row| (0..row.fields.len()).any(|it| is_bare_value(row, it)));
        let holds_numbers = |column: usize| {
            let mut filled = rows
                .iter()
                .filter_map(|row| row.fields.get(column))
                .filter(|it| !it.is_empty())
                .peekable();
            filled.peek().is_some() && filled.all(is_number)
        };
        let quotes_numbers = !has_bare_value && (0..first.fields.len()).any(holds_numbers);
        if quotes_numbers {
            Quoting::Everything
        } else {
            Quoting::Text
        }
    }

    /// A field as a cell, with `None` for NULL.
    pub fn cell(self, record: &CsvRecord, column: usize) -> Option<String> {
        let field = record.fields.get(column)?;
        match (self, record.is_quoted(column)) {
            (Quoting::Text, true) => Some(field.to_owned()),
            (Quoting::Minimal, true) => Some(field.trim().to_owned()),
            _ => Some(field.trim().to_owned()).filter(|text| !text.is_empty()),
        }
    }

    /// Digits in quotes are text, if the file leaves other values bare. A formatted amount such as
    /// `"1,200.50"` or `"$5"` is not, since spreadsheets quote those.
    pub fn syntax(self, rows: &[CsvRecord], column: usize, has_bare_value: bool) -> ColumnSyntax {
        let is_quoted_word = |row: &CsvRecord| {
            let is_plain = |next: char| next.is_alphanumeric() || "+-. ".contains(next);
            !is_bare_value(row, column)
                && row
                    .fields
                    .get(column)
                    .is_none_or(|text| text.chars().all(is_plain))
        };
        let is_text = self == Quoting::Text && has_bare_value && rows.iter().all(is_quoted_word);
        if is_text {
            ColumnSyntax::Text
        } else {
            ColumnSyntax::Unknown
        }
    }
}

pub fn is_bare_value(record: &CsvRecord, column: usize) -> bool {
    !record.is_quoted(column)
        && record
            .fields
            .get(column)
            .is_some_and(|text| !text.trim().is_empty())
}
