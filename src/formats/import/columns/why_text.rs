//! Explains why a column has stayed text, where that may come as a surprise.
//!
//! One odd cell among a thousand numbers makes its column a STRING, and the user would otherwise
//! find out only when a sum fails. So if at least half of a column reads as numbers or as dates, a
//! note names the first value that does not.

use super::parser::ColumnParser;
use crate::formats::import::choices::{DateOrder, DecimalMark};
use crate::formats::import::sheet::TextColumn;
use crate::formats::text::shown;

/// How many cells decide whether a column is mostly numbers, or mostly dates.
const SAMPLE_CELLS: usize = 100;

/// A cell that keeps its column from having a type.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OddCell {
    row: usize,
    /// What the cell is not, as the end of a sentence.
    expected: String,
}

/// The note for a column that no type fits, if it deserves one.
pub fn note(parser: &ColumnParser<'_>) -> Option<String> {
    if parser.is_quoted_text() {
        return None;
    }
    let OddCell { row, expected } = against_chosen_mark(parser)
        .or_else(|| against_chosen_order(parser))
        .or_else(|| unlike_the_others(parser))?;
    let heading = &parser.column.heading;
    let value = shown(parser.column.text(row));
    let line = parser.file.lines[row];
    Some(format!(
        "`{heading}` is STRING, because {value} on line {line} is not {expected}."
    ))
}

fn against_chosen_mark(parser: &ColumnParser<'_>) -> Option<OddCell> {
    let chosen = parser.file.choices.decimal?;
    let reads = |text: &str, mark| parser.amount(text, mark).is_some();
    Some(OddCell {
        row: ruled_out(parser.column, chosen, &DecimalMark::ALL, reads)?,
        expected: format!("a number with a decimal {}", chosen.in_words()),
    })
}

fn against_chosen_order(parser: &ColumnParser<'_>) -> Option<OddCell> {
    let chosen = parser.file.choices.dates?;
    let reads = |text: &str, order| parser.time(text, order).is_some();
    Some(OddCell {
        row: ruled_out(parser.column, chosen, &DateOrder::ALL, reads)?,
        expected: format!(
            "a date with the {} first",
            chosen.first_field().to_lowercase()
        ),
    })
}

/// The first row that the `chosen` convention cannot read, if one of `all` reads it and at least
/// half of its column.
fn ruled_out<C: Copy>(
    column: &TextColumn,
    chosen: C,
    all: &[C],
    reads: impl Fn(&str, C) -> bool,
) -> Option<usize> {
    let (row, misfit) = column.values().find(|(_, text)| !reads(text, chosen))?;
    let reads_most = |rival: C| {
        let readable = column.values().filter(|(_, text)| reads(text, rival));
        2 * readable.count() >= column.values().count()
    };
    let has_better_rival = all
        .iter()
        .any(|&rival| reads(misfit, rival) && reads_most(rival));
    has_better_rival.then_some(row)
}

/// The first cell that is unlike the others, in a column of mostly numbers or mostly dates.
fn unlike_the_others(parser: &ColumnParser<'_>) -> Option<OddCell> {
    let mut candidates = Vec::new();
    for mark in parser.marks() {
        let reads = |text: &str| parser.amount(text, mark).is_some();
        candidates.push(first_exception(parser.column, "number", &reads));
    }
    for order in parser.file.orders() {
        let reads = |text: &str| parser.time(text, order).is_some();
        candidates.push(first_exception(parser.column, "date", &reads));
    }
    // The convention that gets furthest is the likeliest.
    candidates.into_iter().flatten().max()
}

/// The first cell that `reads` rejects, provided that it accepts at least half of a sample.
fn first_exception(
    column: &TextColumn,
    noun: &str,
    reads: &dyn Fn(&str) -> bool,
) -> Option<OddCell> {
    let sample = || column.values().take(SAMPLE_CELLS);
    let readable = sample().filter(|(_, text)| reads(text)).count();
    if 2 * readable < sample().count() {
        return None;
    }
    let (row, _) = column.values().find(|(_, text)| !reads(text))?;
    Some(OddCell {
        row,
        expected: format!("a {noun} like the others"),
    })
}
