//! Finds the rows that are probably not data, and asks what becomes of them. None is dropped
//! unasked.

use std::collections::BTreeMap;

use super::amounts::AmountUnit;
use super::findings::{Findings, Question, listed};
use super::sheet::{ImportSheet, Ragged, TextColumn};
use super::{
    Choices, Delimiter, HeaderChoice, ImportChoice, RowInclusion, RowRole, is_value, totals,
};
use crate::base::units::counted;
use crate::formats::records::shown;

/// Units that are common below a heading. Currencies and anything in brackets count as well.
const UNITS: &str = "mg g kg t lb lbs oz mm cm m km mi ft in m2 m² m3 m³ ml l ms s sec min h \
                     hours days years °c °f w kw kwh mwh v hz pa kpa bar m/s km/h mph pcs units \
                     kb mb gb";
/// How many rows of headings may lie between the header and the data.
const SUBHEADERS_MAX: usize = 3;

/// A row that looks out of place, or that the user has left out.
pub struct Stray {
    pub role: Option<RowRole>,
    /// `None` until the user has said.
    pub fate: Option<RowInclusion>,
}

/// The strays by their position in the sheet. `is_tabular` is false for JSON, in which every object
/// is data.
pub fn find(
    sheet: &ImportSheet,
    is_tabular: bool,
    choices: &Choices,
    findings: &mut Findings,
) -> BTreeMap<usize, Stray> {
    let suspects = if is_tabular {
        suspects(sheet)
    } else {
        BTreeMap::new()
    };
    let mut strays = BTreeMap::new();
    let mut open: BTreeMap<RowRole, Vec<usize>> = BTreeMap::new();
    let mut dropped = Vec::new();
    for (row, line) in sheet.rows.iter().map(|row| row.line).enumerate() {
        let role = suspects.get(&row).map(|(role, _)| *role);
        let said = choices
            .lines
            .get(&line)
            .or_else(|| choices.roles.get(&role?))
            .copied();
        let fate = said.filter(|fate| *fate == RowInclusion::Drop || role != Some(RowRole::Long));
        match (role, fate) {
            (None, None | Some(RowInclusion::Keep)) => continue,
            (Some(role), None) => open.entry(role).or_default().push(row),
            (_, Some(RowInclusion::Drop)) => dropped.push(line),
            (Some(_), Some(RowInclusion::Keep)) => {}
        }
        strays.insert(row, Stray { role, fate });
    }
    for (role, rows) in open {
        findings
            .questions
            .push(ask(sheet, role, &rows, &suspects[&rows[0]].1));
    }
    if !dropped.is_empty() {
        findings
            .notes
            .push(format!("The table leaves out {}.", listed(&dropped)));
    }
    strays
}

fn ask(sheet: &ImportSheet, role: RowRole, rows: &[usize], problem: &str) -> Question {
    let lines: Vec<u64> = rows.iter().map(|&row| sheet.rows[row].line).collect();
    let (others, them) = match &lines[1..] {
        [] => (String::new(), "it".to_owned()),
        [other] => (
            format!(" The same question goes for line {other}."),
            "both".to_owned(),
        ),
        others => (
            format!(" The same question goes for {}.", listed(others)),
            format!("all {}", lines.len()),
        ),
    };
    let question = Question::new(lines[0], format!("{problem}{others}")).answer(
        format!("Leave {them} out"),
        ImportChoice::Role(role, RowInclusion::Drop),
    );
    let keep = ImportChoice::Role(role, RowInclusion::Keep);
    match role {
        RowRole::Long if sheet.columns.len() == 1 => question.answer(
            "The file has one column",
            ImportChoice::Delimiter(Some(Delimiter::None)),
        ),
        RowRole::Long => question,
        RowRole::Short => question.answer("Fill the missing fields with NULL", keep),
        RowRole::Header if !repeats_header(sheet, rows[0]) => question
            .answer(format!("Keep {them} as data"), keep)
            .answer(
                format!("Take line {} as the header", lines[0]),
                ImportChoice::Header(Some(HeaderChoice::Line(lines[0]))),
            ),
        RowRole::Header | RowRole::Total | RowRole::Note => {
            question.answer(format!("Keep {them} as data"), keep)
        }
    }
}

/// Each suspect row with its role and a sentence on why. The first role that is found for a row
/// stands.
fn suspects(sheet: &ImportSheet) -> BTreeMap<usize, (RowRole, String)> {
    let mut suspects = BTreeMap::new();
    let all = || 0..sheet.rows.len();
    for row in all() {
        if let Some(ragged) = sheet.rows[row].ragged.filter(|it| it.found > it.expected) {
            let cause = "A value may hold the delimiter without being quoted.";
            suspects.insert(
                row,
                (RowRole::Long, format!("{} {cause}", mismatch(ragged))),
            );
        } else if repeats_header(sheet, row) {
            suspects.insert(
                row,
                (RowRole::Header, "This row repeats the header.".to_owned()),
            );
        }
    }
    let unsuspected =
        |suspects: &BTreeMap<usize, _>| all().filter(|row| !suspects.contains_key(row)).collect();
    let mut rows: Vec<usize> = unsuspected(&suspects);
    rows.retain(|&row| {
        sheet
            .columns
            .iter()
            .any(|column| !column.text(row).is_empty())
    });
    for &row in &rows[..subheaders(sheet, &rows)] {
        suspects.insert(
            row,
            (
                RowRole::Header,
                "This row looks like a second header, or a row of units.".to_owned(),
            ),
        );
    }
    let rows: Vec<usize> = unsuspected(&suspects);
    for (row, text) in notes(sheet, &rows) {
        suspects.insert(
            row,
            (
                RowRole::Note,
                format!(
                    "{} looks like a note, and not like a row of data.",
                    shown(text)
                ),
            ),
        );
    }
    let rows: Vec<usize> = unsuspected(&suspects);
    for (row, reason) in totals::find(sheet, &rows) {
        let problem =
            format!("This row looks like a total, which a query would count as data: {reason}.");
        suspects.insert(row, (RowRole::Total, problem));
    }
    for row in all() {
        if let Some(ragged) = sheet.rows[row].ragged {
            suspects
                .entry(row)
                .or_insert_with(|| (RowRole::Short, mismatch(ragged)));
        }
    }
    suspects
}

fn mismatch(Ragged { found, expected }: Ragged) -> String {
    format!(
        "This row has {}, and the table has {}.",
        counted(found as u64, "field"),
        counted(expected as u64, "column")
    )
}

/// As happens when files are joined end to end, or a report is cut into pages.
fn repeats_header(sheet: &ImportSheet, row: usize) -> bool {
    let repeats = |column: &TextColumn| {
        let mut words = column
            .text(row)
            .trim_start_matches('\u{feff}')
            .trim_matches('"')
            .split_whitespace();
        let mut title = column.title.split_whitespace();
        title.all(|word| words.next().is_some_and(|it| it.eq_ignore_ascii_case(word)))
            && words.next().is_none()
    };
    sheet.header_line.is_some() && sheet.columns.iter().all(repeats)
}

/// Whether most of the column's first cells in `rows` are numbers, dates or booleans.
fn holds_values(column: &TextColumn, rows: &[usize]) -> bool {
    const SAMPLE_CELLS: usize = 50;
    let sample: Vec<&str> = rows
        .iter()
        .filter_map(|&row| column.value(row))
        .take(SAMPLE_CELLS)
        .collect();
    3 * sample.iter().filter(|text| is_value(text)).count() >= 2 * sample.len().max(1)
}

/// How many of the first `rows` hold no value, and have words in the columns that hold values
/// further down.
fn subheaders(sheet: &ImportSheet, rows: &[usize]) -> usize {
    let has_no_value = |row: &&usize| {
        !sheet
            .columns
            .iter()
            .any(|column| is_value(column.text(**row)))
    };
    let wordy = rows
        .iter()
        .take(SUBHEADERS_MAX)
        .take_while(has_no_value)
        .count();
    let of_values: Vec<_> = sheet
        .columns
        .iter()
        .filter(|column| holds_values(column, &rows[wordy..]))
        .collect();
    let is_subheader = |row: &&usize| {
        let words: Vec<&str> = of_values
            .iter()
            .filter_map(|column| column.value(**row))
            .collect();
        let has_blank = sheet
            .columns
            .iter()
            .any(|column| column.text(**row).is_empty());
        // One word in an otherwise full row may just be an odd cell, unless no other cell of its
        // column is odd.
        let is_only_odd_cell = || {
            let below: Vec<&str> = rows[wordy..]
                .iter()
                .filter_map(|&row| of_values[0].value(row))
                .collect();
            below.len() >= 3 && below.into_iter().all(is_value)
        };
        match words[..] {
            [] => false,
            [word] => is_unit(word) || has_blank || of_values.len() > 1 || is_only_odd_cell(),
            _ => true,
        }
    };
    if sheet.header_line.is_some() {
        rows[..wordy].iter().take_while(is_subheader).count()
    } else {
        0
    }
}

fn is_unit(text: &str) -> bool {
    let lower = text.to_lowercase();
    text.starts_with(['(', '['])
        || AmountUnit::named(text).is_some()
        || UNITS.split(' ').any(|unit| unit == lower)
}

/// The rows that hold one piece of text and nothing else, where that cannot be a row with missing
/// values: the text stands in a column of values, or below the table's end.
fn notes<'a>(sheet: &'a ImportSheet, rows: &[usize]) -> Vec<(usize, &'a str)> {
    let lone_text = |row: usize| {
        let mut filled =
            (0..sheet.columns.len()).filter(|&column| !sheet.columns[column].text(row).is_empty());
        let column = filled.next().filter(|_| filled.next().is_none())?;
        Some((
            column,
            sheet.columns[column]
                .value(row)
                .filter(|text| !is_value(text))?,
        ))
    };
    let full_rows: Vec<usize> = rows
        .iter()
        .copied()
        .filter(|&row| lone_text(row).is_none())
        .collect();
    let Some(&last_full) = full_rows.last().filter(|_| sheet.columns.len() > 1) else {
        return Vec::new();
    };
    let is_typed: Vec<bool> = sheet
        .columns
        .iter()
        .map(|column| holds_values(column, &full_rows))
        .collect();
    let mut is_set_off = false;
    let mut notes = Vec::new();
    for &row in rows {
        let Some((column, text)) = lone_text(row) else {
            continue;
        };
        let reads_as_note = text.starts_with(['*', '#', '©', '(']) || text.contains(": ");
        is_set_off |= row > last_full && (sheet.rows[row].follows_gap || reads_as_note);
        if is_typed[column] || is_set_off {
            notes.push((row, text));
        }
    }
    notes
}
