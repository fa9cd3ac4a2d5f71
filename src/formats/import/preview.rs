//! Picks the rows that are worth showing: the first, the last, and every one that is in question.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::Question;
use super::sheet::ImportSheet;
use super::stray_rows::Stray;
use super::{RowInclusion, RowRole, TypedColumn};

const FIRST_ROWS: usize = 5;
const LAST_ROWS: usize = 2;
const STRAYS_MAX: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct PreviewRow {
    pub line: u64,
    /// How many rows between the one above and this one are not shown.
    pub hidden_above: usize,
    pub role: Option<RowRole>,
    /// `None` while it is in question.
    pub fate: Option<RowInclusion>,
    /// One for each typed column. Those of a row that is not kept are as the file has them.
    pub cells: Vec<Option<String>>,
}

/// The rows of a sheet as they were before the strays were taken out.
pub struct Previewer {
    lines: Vec<u64>,
    strays: BTreeMap<usize, Stray>,
    /// The cells of the strays that are shown, by heading.
    texts: BTreeMap<usize, BTreeMap<String, String>>,
}

impl Previewer {
    pub fn new(sheet: &ImportSheet, strays: BTreeMap<usize, Stray>) -> Previewer {
        let texts_of = |row: usize| {
            sheet
                .columns
                .iter()
                .map(move |it| (it.heading.clone(), it.text(row).to_owned()))
        };
        let ends = strays
            .keys()
            .take(STRAYS_MAX)
            .chain(strays.keys().rev().take(LAST_ROWS));
        let texts = ends.map(|&row| (row, texts_of(row).collect())).collect();
        Previewer {
            lines: sheet.rows.iter().map(|row| row.line).collect(),
            strays,
            texts,
        }
    }

    /// For each row, whether it goes into the table. One that is in question stays out, or it would
    /// spoil the types.
    pub fn kept(&self) -> Vec<bool> {
        (0..self.lines.len())
            .map(|row| self.fate(row) == Some(RowInclusion::Keep))
            .collect()
    }

    fn fate(&self, row: usize) -> Option<RowInclusion> {
        self.strays
            .get(&row)
            .map_or(Some(RowInclusion::Keep), |stray| stray.fate)
    }

    pub fn rows(&self, columns: &[TypedColumn], questions: &[Question]) -> Vec<PreviewRow> {
        let all = 0..self.lines.len();
        let asked = questions
            .iter()
            .filter_map(|question| self.lines.binary_search(&question.line?).ok());
        let ends = all
            .clone()
            .take(FIRST_ROWS)
            .chain(all.rev().take(LAST_ROWS));
        let shown: BTreeSet<usize> = ends
            .chain(asked)
            .chain(self.texts.keys().copied())
            .collect();
        let mut next = 0;
        let show = |row: usize| {
            let fate = self.fate(row);
            let left_out_above = self
                .strays
                .range(..row)
                .filter(|(_, stray)| stray.fate != Some(RowInclusion::Keep))
                .count();
            let cell = |column: &TypedColumn| match fate {
                Some(RowInclusion::Keep) => column.cells[row - left_out_above].clone(),
                _ => self.texts.get(&row)?.get(&column.heading).cloned(),
            };
            let hidden_above = row - std::mem::replace(&mut next, row + 1);
            let role = self.strays.get(&row).and_then(|stray| stray.role);
            PreviewRow {
                line: self.lines[row],
                hidden_above,
                role,
                fate,
                cells: columns.iter().map(cell).collect(),
            }
        };
        shown.into_iter().map(show).collect()
    }
}
