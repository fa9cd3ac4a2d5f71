//! Finds the rows that are probably not data, and asks what becomes of them. None is dropped
//! unasked.
//!
//! ```text
//! shop,amount
//! ,EUR                a row of units
//! north,120.50
//! shop,amount         the header again
//! south,80.25
//! Total,200.75        a total
//! Source: the till    a note
//! ```

use std::collections::BTreeMap;

use super::amounts::AmountUnit;
use super::choices::{Choices, Delimiter, HeaderChoice, ImportChoice, RowInclusion, RowRole};
use super::findings::{Findings, Question, listed};
use super::sheet::{ImportSheet, Ragged, TextColumn, is_value};
use super::totals;
use crate::base::units::counted;
use crate::formats::text::{BYTE_ORDER_MARK, shown};

/// Units that are common below a heading. Currencies and anything in brackets count as well.
const UNITS: &str = "mg g kg t lb lbs oz mm cm m km mi ft in m2 m² m3 m³ ml l ms s sec min h \
                     hours days years °c °f w kw kwh mwh v hz pa kpa bar m/s km/h mph pcs units \
                     kb mb gb";
/// How many rows of headings may lie between the header and the data.
const SUBHEADERS_MAX: usize = 3;

/// A row that looks out of place.
pub struct Suspect {
    role: RowRole,
    /// The sentence that says why.
    problem: String,
}

/// A row that looks out of place, or that the user has left out.
pub struct Stray {
    pub role: Option<RowRole>,
    /// Whether the row goes into the table, or `None` until the user has said.
    pub inclusion: Option<RowInclusion>,
}

/// Finds the suspect rows, by their position in the sheet. The surest tests come first, and each
/// later test sees only the rows that are left.
pub fn find_suspects(sheet: &ImportSheet) -> BTreeMap<usize, Suspect> {
    let mut suspects = BTreeMap::new();
    let unsuspected = |suspects: &BTreeMap<usize, Suspect>| -> Vec<usize> {
        (0..sheet.rows.len())
            .filter(|row| !suspects.contains_key(row))
            .collect()
    };
    let suspect = |role, problem| Suspect { role, problem };

    for (row, layout) in sheet.rows.iter().enumerate() {
        if let Some(ragged) = layout.ragged
            && ragged.found > ragged.expected
        {
            let problem =
                mismatch(ragged) + " A value may hold the delimiter without being quoted.";
            suspects.insert(row, suspect(RowRole::Long, problem));
        } else if repeats_header(sheet, row) {
            let problem = "This row repeats the header.".to_owned();
            suspects.insert(row, suspect(RowRole::Header, problem));
        }
    }

    let mut filled_rows = unsuspected(&suspects);
    filled_rows.retain(|&row| sheet.columns.iter().any(|column| !column.is_blank(row)));
    for &row in subheaders(sheet, &filled_rows) {
        let problem = "This row looks like a second header, or a row of units.".to_owned();
        suspects.insert(row, suspect(RowRole::Header, problem));
    }

    for (row, text) in notes(sheet, &unsuspected(&suspects)) {
        let text = shown(text);
        let problem = format!("{text} looks like a note, and not like a row of data.");
        suspects.insert(row, suspect(RowRole::Note, problem));
    }

    for (row, reason) in totals::find(sheet, &unsuspected(&suspects)) {
        let problem =
            format!("This row looks like a total, which a query would count as data: {reason}.");
        suspects.insert(row, suspect(RowRole::Total, problem));
    }

    // Notes and totals are often short too, so this is the last explanation to try.
    for row in unsuspected(&suspects) {
        if let Some(ragged) = sheet.rows[row].ragged {
            suspects.insert(row, suspect(RowRole::Short, mismatch(ragged)));
        }
    }
    suspects
}

/// Applies what the user has said about rows, and asks one question for each role that is still
/// undecided. Returns the strays by their position in the sheet.
pub fn decide(
    sheet: &ImportSheet,
    suspects: &BTreeMap<usize, Suspect>,
    choices: &Choices,
    findings: &mut Findings,
) -> BTreeMap<usize, Stray> {
    let mut strays = BTreeMap::new();
    let mut undecided: BTreeMap<RowRole, Vec<usize>> = BTreeMap::new();
    let mut dropped_lines = Vec::new();
    for (row, line) in sheet.rows.iter().map(|row| row.line).enumerate() {
        let role = suspects.get(&row).map(|suspect| suspect.role);
        let inclusion = chosen_inclusion(choices, line, role);
        match (role, inclusion) {
            (None, None | Some(RowInclusion::Keep)) => continue,
            (Some(role), None) => undecided.entry(role).or_default().push(row),
            (_, Some(RowInclusion::Drop)) => dropped_lines.push(line),
            (Some(_), Some(RowInclusion::Keep)) => {}
        }
        strays.insert(row, Stray { role, inclusion });
    }
    for rows in undecided.values() {
        findings
            .questions
            .push(question(sheet, rows, &suspects[&rows[0]]));
    }
    if !dropped_lines.is_empty() {
        let note = format!("The table leaves out {}.", listed(&dropped_lines));
        findings.notes.push(note);
    }
    strays
}

fn chosen_inclusion(choices: &Choices, line: u64, role: Option<RowRole>) -> Option<RowInclusion> {
    let for_line = choices.lines.get(&line);
    let for_role = role.and_then(|role| choices.roles.get(&role));
    match for_line.or(for_role) {
        // A row with too many fields cannot be kept, so it stays in question.
        Some(RowInclusion::Keep) if role == Some(RowRole::Long) => None,
        chosen => chosen.copied(),
    }
}

/// One question about all the `rows` that have the role of the `first` of them.
fn question(sheet: &ImportSheet, rows: &[usize], first: &Suspect) -> Question {
    let lines: Vec<u64> = rows.iter().map(|&row| sheet.rows[row].line).collect();
    let mut problem = first.problem.clone();
    if lines.len() > 1 {
        problem += &format!(" The same question goes for {}.", listed(&lines[1..]));
    }
    let them = match lines.len() {
        1 => "it".to_owned(),
        2 => "both".to_owned(),
        count => format!("all {count}"),
    };

    let leave_out = ImportChoice::Role(first.role, RowInclusion::Drop);
    let keep = ImportChoice::Role(first.role, RowInclusion::Keep);
    let question = Question::new(lines[0], problem).answer(format!("Leave {them} out"), leave_out);
    match first.role {
        RowRole::Long if sheet.columns.len() == 1 => {
            let undelimited = ImportChoice::Delimiter(Some(Delimiter::None));
            question.answer("The file has one column", undelimited)
        }
        RowRole::Long => question,
        RowRole::Short => question.answer("Fill the missing fields with NULL", keep),
        RowRole::Header if !repeats_header(sheet, rows[0]) => {
            let as_header = ImportChoice::Header(Some(HeaderChoice::Line(lines[0])));
            question
                .answer(format!("Keep {them} as data"), keep)
                .answer(format!("Take line {} as the header", lines[0]), as_header)
        }
        RowRole::Header | RowRole::Total | RowRole::Note => {
            question.answer(format!("Keep {them} as data"), keep)
        }
    }
}

fn mismatch(ragged: Ragged) -> String {
    let found = counted(ragged.found as u64, "field");
    let expected = counted(ragged.expected as u64, "column");
    format!("This row has {found}, and the table has {expected}.")
}

/// Whether a row is the header again, as happens when files are joined end to end, or when a report
/// is cut into pages.
fn repeats_header(sheet: &ImportSheet, row: usize) -> bool {
    let repeats_title = |column: &TextColumn| {
        // A file that was appended brings its byte-order mark along, which hides its first quote.
        let text = column
            .text(row)
            .trim_start_matches(BYTE_ORDER_MARK)
            .trim_matches('"');
        has_same_words(text, &column.title)
    };
    sheet.header_line.is_some() && sheet.columns.iter().all(repeats_title)
}

/// Compares two texts apart from their spacing and letter case.
fn has_same_words(a: &str, b: &str) -> bool {
    let mut a_words = a.split_whitespace();
    for b_word in b.split_whitespace() {
        if !a_words
            .next()
            .is_some_and(|word| word.eq_ignore_ascii_case(b_word))
        {
            return false;
        }
    }
    a_words.next().is_none()
}

/// Whether at least two thirds of the column's first cells in `rows` are numbers, dates or
/// booleans.
fn holds_values(column: &TextColumn, rows: &[usize]) -> bool {
    const SAMPLE_CELLS: usize = 50;
    let cells = rows.iter().filter_map(|&row| column.value(row));
    let sample: Vec<&str> = cells.take(SAMPLE_CELLS).collect();
    let values = sample.iter().filter(|text| is_value(text)).count();
    !sample.is_empty() && 3 * values >= 2 * sample.len()
}

/// Those of the first `rows` that hold no value, and have words in the columns that hold values
/// further down.
fn subheaders<'r>(sheet: &ImportSheet, rows: &'r [usize]) -> &'r [usize] {
    if sheet.header_line.is_none() {
        return &[];
    }
    let has_no_value = |&&row: &&usize| {
        !sheet
            .columns
            .iter()
            .any(|column| is_value(column.text(row)))
    };
    let candidate_count = rows
        .iter()
        .take(SUBHEADERS_MAX)
        .take_while(has_no_value)
        .count();
    let (candidates, body) = rows.split_at(candidate_count);
    let value_columns: Vec<&TextColumn> = sheet
        .columns
        .iter()
        .filter(|column| holds_values(column, body))
        .collect();

    let is_subheader = |&&row: &&usize| {
        let words: Vec<&str> = value_columns
            .iter()
            .filter_map(|column| column.value(row))
            .collect();
        match words[..] {
            [] => false,
            // One word in an otherwise full row may just be an odd cell, unless no other cell of
            // its column is odd.
            [word] => {
                is_unit(word)
                    || sheet.columns.iter().any(|column| column.is_blank(row))
                    || value_columns.len() > 1
                    || holds_only_values(value_columns[0], body)
            }
            _ => true,
        }
    };
    &candidates[..candidates.iter().take_while(is_subheader).count()]
}

/// Whether the column has nothing but values in `rows`, and enough of them for that to mean
/// something.
fn holds_only_values(column: &TextColumn, rows: &[usize]) -> bool {
    const CELLS_MIN: usize = 3;
    let cells: Vec<&str> = rows.iter().filter_map(|&row| column.value(row)).collect();
    cells.len() >= CELLS_MIN && cells.into_iter().all(is_value)
}

fn is_unit(text: &str) -> bool {
    let lower = text.to_lowercase();
    text.starts_with(['(', '['])
        || AmountUnit::named(text).is_some()
        || UNITS.split(' ').any(|unit| unit == lower)
}

/// The rows that hold one piece of text and nothing else, each with that text. Such a row may also
/// be data with missing values, so it counts only if the text stands in a column of values, or is
/// set off below the table's end.
fn notes<'a>(sheet: &'a ImportSheet, rows: &[usize]) -> Vec<(usize, &'a str)> {
    if sheet.columns.len() == 1 {
        return Vec::new();
    }
    let mut full_rows = rows.to_vec();
    full_rows.retain(|&row| lone_text(sheet, row).is_none());
    let Some(&last_full_row) = full_rows.last() else {
        return Vec::new();
    };
    let is_value_column: Vec<bool> = sheet
        .columns
        .iter()
        .map(|column| holds_values(column, &full_rows))
        .collect();

    let mut notes = Vec::new();
    let mut is_in_footer = false;
    for &row in rows {
        let Some((column, text)) = lone_text(sheet, row) else {
            continue;
        };
        let reads_as_note = text.starts_with(['*', '#', '©', '(']) || text.contains(": ");
        if row > last_full_row && (sheet.rows[row].follows_gap || reads_as_note) {
            is_in_footer = true;
        }
        if is_value_column[column] || is_in_footer {
            notes.push((row, text));
        }
    }
    notes
}

/// The position and the text of a row's only filled cell, if that holds words rather than a value.
fn lone_text(sheet: &ImportSheet, row: usize) -> Option<(usize, &str)> {
    let mut filled =
        (0..sheet.columns.len()).filter(|&column| !sheet.columns[column].is_blank(row));
    let column = filled.next()?;
    if filled.next().is_some() {
        return None;
    }
    let text = sheet.columns[column].value(row)?;
    (!is_value(text)).then_some((column, text))
}
