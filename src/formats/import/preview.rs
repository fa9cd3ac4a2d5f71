//! Picks the rows that are worth showing: the first, the last, and every one that is in question.
//! The rows that are kept appear with their types applied, and the others as the file has them.

use std::collections::{BTreeMap, BTreeSet};

use super::choices::{RowInclusion, RowRole};
use super::columns::TypedColumn;
use super::findings::Question;
use super::sheet::ImportSheet;
use super::stray_rows::Stray;

const FIRST_ROWS: usize = 5;
const LAST_ROWS: usize = 2;
/// How many stray rows are shown, apart from the last few.
const STRAYS_MAX: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct PreviewRow {
    pub line: u64,
    /// How many rows between the one above and this one are not shown.
    pub hidden_above: usize,
    /// What the row seems to be, if not data.
    pub role: Option<RowRole>,
    /// Whether the row goes into the table, or `None` while that is in question.
    pub inclusion: Option<RowInclusion>,
    /// One cell for each typed column.
    pub cells: Vec<Option<String>>,
}

/// Remembers the rows of a sheet as they were before the strays were taken out. Rows are identified
/// by their position at that time.
pub struct Previewer {
    lines: Vec<u64>,
    strays: BTreeMap<usize, Stray>,
    /// The cells of the strays that are shown, by heading.
    stray_cells: BTreeMap<usize, BTreeMap<String, String>>,
}

impl Previewer {
    pub fn new(sheet: &ImportSheet, strays: BTreeMap<usize, Stray>) -> Previewer {
        let first_strays = strays.keys().take(STRAYS_MAX);
        let last_strays = strays.keys().rev().take(LAST_ROWS);
        let mut stray_cells = BTreeMap::new();
        for &row in first_strays.chain(last_strays) {
            let mut cells = BTreeMap::new();
            for column in &sheet.columns {
                cells.insert(column.heading.clone(), column.text(row).to_owned());
            }
            stray_cells.insert(row, cells);
        }
        Previewer {
            lines: sheet.rows.iter().map(|row| row.line).collect(),
            strays,
            stray_cells,
        }
    }

    /// For each row, whether it goes into the table. One that is in question stays out, or it would
    /// spoil the types.
    pub fn kept(&self) -> Vec<bool> {
        (0..self.lines.len()).map(|row| self.is_kept(row)).collect()
    }

    pub fn rows(&self, columns: &[TypedColumn], questions: &[Question]) -> Vec<PreviewRow> {
        let mut preview = Vec::new();
        let mut next_row = 0;
        for row in self.shown_rows(questions) {
            preview.push(PreviewRow {
                line: self.lines[row],
                hidden_above: row - next_row,
                role: self.strays.get(&row).and_then(|stray| stray.role),
                inclusion: self.inclusion(row),
                cells: self.cells(row, columns),
            });
            next_row = row + 1;
        }
        preview
    }

    fn shown_rows(&self, questions: &[Question]) -> BTreeSet<usize> {
        let all_rows = || 0..self.lines.len();
        let row_of = |question: &Question| self.lines.binary_search(&question.line?).ok();
        let mut shown = BTreeSet::new();
        shown.extend(all_rows().take(FIRST_ROWS));
        shown.extend(all_rows().rev().take(LAST_ROWS));
        shown.extend(questions.iter().filter_map(row_of));
        shown.extend(self.stray_cells.keys());
        shown
    }

    fn cells(&self, row: usize, columns: &[TypedColumn]) -> Vec<Option<String>> {
        if !self.is_kept(row) {
            let as_written =
                |column: &TypedColumn| self.stray_cells.get(&row)?.get(&column.heading).cloned();
            return columns.iter().map(as_written).collect();
        }
        // The typed columns lack the rows that were taken out.
        let strays_above = self.strays.range(..row).map(|(_, stray)| stray);
        let is_removed = |stray: &&Stray| stray.inclusion != Some(RowInclusion::Keep);
        let removed_above = strays_above.filter(is_removed).count();
        let typed = |column: &TypedColumn| column.cells[row - removed_above].clone();
        columns.iter().map(typed).collect()
    }

    fn inclusion(&self, row: usize) -> Option<RowInclusion> {
        match self.strays.get(&row) {
            Some(stray) => stray.inclusion,
            None => Some(RowInclusion::Keep),
        }
    }

    fn is_kept(&self, row: usize) -> bool {
        self.inclusion(row) == Some(RowInclusion::Keep)
    }
}
