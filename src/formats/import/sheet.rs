//! A file's cells, before they have types. Both delimited text and JSON are read into this form, so
//! the later steps need not know where a table came from.

use std::collections::BTreeSet;

use super::choices::DecimalMark;
use super::{amounts, dates};
use crate::formats::text::BYTE_ORDER_MARK;

/// What programs write for a missing value. In a column of text they are text: NA is also Namibia.
const MISSING: [&str; 12] = [
    "", "NA", "N/A", "NULL", "None", "\\N", "-", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!",
];

/// A table of text. Every column has one cell for each of the `rows`.
#[derive(Default)]
pub struct ImportSheet {
    pub header_line: Option<u64>,
    pub rows: Vec<SheetRow>,
    pub columns: Vec<TextColumn>,
    /// Whether the delimiter is the semicolon. Spreadsheets use it where the comma is the decimal
    /// mark, so `1.234` may be a whole number.
    pub has_semicolons: bool,
    /// Whether the header is quoted and numbers are not, so that the header cannot be a row of
    /// data.
    pub quotes_text: bool,
}

/// What is known of a row apart from its cells.
#[derive(Clone, Copy)]
pub struct SheetRow {
    /// Where the row starts in the file.
    pub line: u64,
    /// Whether an empty row sets it off from the row above.
    pub follows_gap: bool,
    /// Set if the row does not have a field for each column.
    pub ragged: Option<Ragged>,
}

/// The numbers of fields in a row that has too few or too many.
#[derive(Clone, Copy)]
pub struct Ragged {
    pub found: usize,
    pub expected: usize,
}

pub struct TextColumn {
    /// What the file calls the column, on one line. It is empty if the file gives no name.
    pub title: String,
    /// What choices call the column: its title, made unique by [`ImportSheet::name_columns`].
    pub heading: String,
    /// The cells, with `None` for NULL.
    pub cells: Vec<Option<String>>,
    pub syntax: ColumnSyntax,
}

/// What the way in which a column is written says about its values.
#[derive(Clone, Copy, PartialEq)]
pub enum ColumnSyntax {
    Unknown,
    /// The values are quoted, in a file that leaves its numbers bare.
    Text,
    /// Some values are JSON numbers with a fraction, whose mark is a point in every country.
    JsonFractions,
}

impl SheetRow {
    pub fn at(line: u64) -> SheetRow {
        SheetRow {
            line,
            follows_gap: false,
            ragged: None,
        }
    }
}

impl TextColumn {
    pub fn new(title: &str, cells: Vec<Option<String>>) -> TextColumn {
        let words: Vec<&str> = title
            .trim_start_matches(BYTE_ORDER_MARK)
            .split_whitespace()
            .collect();
        let title = words.join(" ");
        TextColumn {
            heading: title.clone(),
            title,
            cells,
            syntax: ColumnSyntax::Unknown,
        }
    }

    /// The cell without spaces around it, and empty for NULL.
    pub fn text(&self, row: usize) -> &str {
        self.cells[row].as_deref().unwrap_or_default().trim()
    }

    /// The cell, unless it is empty or marks a missing value.
    pub fn value(&self, row: usize) -> Option<&str> {
        let text = self.text(row);
        let is_missing = MISSING
            .iter()
            .any(|marker| marker.eq_ignore_ascii_case(text));
        (!is_missing).then_some(text)
    }

    /// Whether the cell is NULL or has nothing but spaces.
    pub fn is_blank(&self, row: usize) -> bool {
        self.text(row).is_empty()
    }

    /// Every [`Self::value`] with its row.
    pub fn values(&self) -> impl Iterator<Item = (usize, &str)> {
        (0..self.cells.len()).filter_map(|row| Some((row, self.value(row)?)))
    }

    /// The decimal mark, if the syntax leaves no choice.
    pub fn fixed_mark(&self) -> Option<DecimalMark> {
        (self.syntax == ColumnSyntax::JsonFractions).then_some(DecimalMark::Point)
    }
}

impl ImportSheet {
    /// Gives a nameless column Spark's name for it, and a number to the second column of a name:
    /// `amount_2`.
    pub fn name_columns(&mut self) {
        let titles: BTreeSet<String> = self
            .columns
            .iter()
            .map(|column| column.title.clone())
            .collect();
        let mut taken = BTreeSet::new();
        for (position, column) in self.columns.iter_mut().enumerate() {
            let base = if column.title.is_empty() {
                format!("_c{position}")
            } else {
                column.title.clone()
            };
            column.heading = base.clone();
            // A numbered heading must not take the title of a later column either.
            let mut number = 1;
            while taken.contains(&column.heading)
                || (number > 1 && titles.contains(&column.heading))
            {
                number += 1;
                column.heading = format!("{base}_{number}");
            }
            taken.insert(column.heading.clone());
        }
    }

    /// Keeps the rows for which `is_kept` is true.
    pub fn retain_rows(&mut self, is_kept: &[bool]) {
        fn retain<T>(items: &mut Vec<T>, is_kept: &[bool]) {
            let mut is_kept = is_kept.iter();
            items.retain(|_| is_kept.next() == Some(&true));
        }
        retain(&mut self.rows, is_kept);
        for column in &mut self.columns {
            retain(&mut column.cells, is_kept);
        }
    }
}

/// Whether `text` is a number, an amount, a date or a boolean, in any convention.
pub fn is_value(text: &str) -> bool {
    let is_amount = |mark| amounts::parse(text, mark).is_some();
    DecimalMark::ALL.into_iter().any(is_amount)
        || dates::is_date(text)
        || text.to_lowercase().parse::<bool>().is_ok()
}
