//! A file's cells, before they have types.

use std::collections::BTreeSet;

use super::DecimalMark;

/// What programs write for a missing value. In a column of text they are text: NA is also Namibia.
const MISSING: [&str; 12] = [
    "", "NA", "N/A", "NULL", "None", "\\N", "-", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!",
];

#[derive(Default)]
pub struct ImportSheet {
    pub header_line: Option<u64>,
    pub rows: Vec<SheetRow>,
    pub columns: Vec<TextColumn>,
    /// Spreadsheets write semicolons where the comma is the decimal mark, so `1.234` may be a whole
    /// number.
    pub has_semicolons: bool,
    /// Whether the header is quoted and numbers are not, so that the header cannot be a row of
    /// data.
    pub quotes_text: bool,
}

#[derive(Clone, Copy)]
pub struct SheetRow {
    /// Where the row starts in the file.
    pub line: u64,
    /// Whether an empty row sets it off from the row above.
    pub follows_gap: bool,
    /// Set if the row does not have a field for each column.
    pub ragged: Option<Ragged>,
}

#[derive(Clone, Copy)]
pub struct Ragged {
    pub found: usize,
    pub expected: usize,
}

pub struct TextColumn {
    /// What the file calls it, on one line. Empty if the file gives it no name.
    pub title: String,
    /// What choices call it: the title, made unique by [`ImportSheet::name_columns`].
    pub heading: String,
    /// `None` for NULL.
    pub cells: Vec<Option<String>>,
    pub syntax: ColumnSyntax,
}

/// What the way in which a column is written says about its values.
#[derive(Clone, Copy, PartialEq)]
pub enum ColumnSyntax {
    Unknown,
    /// They are quoted, in a file that leaves its numbers bare.
    Text,
    /// Some are JSON numbers with a fraction, whose mark is a point in every country.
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
        let title = title
            .trim_start_matches('\u{feff}')
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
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
        Some(self.text(row)).filter(|text| {
            !MISSING
                .iter()
                .any(|marker| marker.eq_ignore_ascii_case(text))
        })
    }

    /// Every [`Self::value`] with its row.
    pub fn values(&self) -> impl Iterator<Item = (usize, &str)> {
        (0..self.cells.len()).filter_map(|row| Some((row, self.value(row)?)))
    }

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
        self.columns
            .iter_mut()
            .for_each(|column| retain(&mut column.cells, is_kept));
    }
}
