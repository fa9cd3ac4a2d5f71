//! Finds the subtotals of a table that is laid out in groups. `outlines.rs` tests one series of
//! numbers for that pattern. This file chooses what to test, and picks the best of the results.

use super::evidence::{Evidence, FoundTotals};
use super::labels::RowLabel;
use super::outlines::{self, GroupOutline};
use crate::formats::import::sheet::TextColumn;

/// How many of the columns with gaps are tried as the one whose gaps mark the subtotals.
const MARKING_COLUMNS_MAX: usize = 4;

/// How well an outline explains a table. The fields are compared in their order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OutlineMerit {
    totals: usize,
    /// If a single row equals the grand total, only the labels tell which of the two is data.
    labelled_totals: usize,
    stale_totals: usize,
}

/// Finds subtotals that are marked by a word such as `Total`, or by a gap in one column.
pub fn find_marked(table: &Evidence<'_>, found: &mut FoundTotals) {
    let first_column = &table.columns()[0];
    let keys: Vec<&str> = table
        .rows()
        .map(|row| table.text(first_column, row))
        .collect();
    let mut candidates = Vec::new();
    for marks in possible_markings(table) {
        for series in &table.series {
            for outline in outlines::marked(&series.numbers, &marks, &keys) {
                let has_word = outline.totals.iter().any(|&row| table.labels[row].is_sum());
                if has_word || !table.may_be_chance(series, &outline.totals) {
                    candidates.push((outline, series.heading));
                }
            }
        }
    }

    let best = candidates
        .into_iter()
        .max_by_key(|(outline, _)| merit(table, outline));
    let Some((outline, heading)) = best else {
        return;
    };
    for row in outline.totals {
        found.insert(row, format!("its `{heading}` is the sum of other rows"));
    }
    for row in outline.stale {
        let reason = format!(
            "it is laid out like the other totals, although its `{heading}` does not add up"
        );
        found.insert(row, reason);
    }
}

/// Each way to mark the rows that may be subtotals. A word for a sum always marks its row. A column
/// that names rows may mark more of them by its gaps.
fn possible_markings(table: &Evidence<'_>) -> Vec<Vec<bool>> {
    let is_numeric = |column: &TextColumn| {
        table
            .series
            .iter()
            .any(|series| series.heading == column.heading)
    };
    let has_sum_word = |row: usize| table.labels[row].is_sum();

    let mut markings: Vec<Vec<bool>> = Vec::new();
    for (position, column) in table.columns().iter().enumerate() {
        let names_rows = position == 0 || !is_numeric(column);
        let has_gap = |row: usize| table.is_blank(column, row);
        if names_rows && markings.len() < MARKING_COLUMNS_MAX && table.rows().any(has_gap) {
            let is_marked = |row: usize| has_sum_word(row) || has_gap(row);
            markings.push(table.rows().map(is_marked).collect());
        }
    }
    if table.rows().any(has_sum_word) {
        markings.push(table.rows().map(has_sum_word).collect());
    }
    markings
}

fn merit(table: &Evidence<'_>, outline: &GroupOutline) -> OutlineMerit {
    let is_labelled =
        |&&row: &&usize| table.labels[row] != RowLabel::Ordinary || table.names_the_whole(row);
    OutlineMerit {
        totals: outline.totals.len(),
        labelled_totals: outline.totals.iter().filter(is_labelled).count(),
        stale_totals: outline.stale.len(),
    }
}

/// Finds subtotals by their numbers alone, and so in any language, as a pivot table has them.
pub fn find_unmarked(table: &Evidence<'_>, found: &mut FoundTotals) {
    let data_rows = table.data_rows(found);
    for series in &table.series {
        if let Some(totals) = outlines::unmarked_totals(&series.numbers, &data_rows)
            && !table.may_be_chance(series, &totals)
        {
            let heading = series.heading;
            for row in totals {
                let reason = format!("its `{heading}` is the sum of the group of rows next to it");
                found.insert(row, reason);
            }
            return;
        }
    }
}
