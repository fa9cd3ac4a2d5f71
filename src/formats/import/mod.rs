//! Turns a user's own file into a clean CSV and the statement that reads it.
//!
//! A spreadsheet saves what is on its screen: titles, units, totals, `$1,200.50` and `1/15/24`. An
//! import undoes that in four steps:
//!
//! 1. `delimited` or `json_lines` finds the cells, and gives a `sheet`.
//! 2. `stray_rows`, `totals` and `outlines` find the rows that are not data.
//! 3. `columns` gives the rest types. It reads cells with `numbers`, `amounts` and `dates`, and
//!    weighs rival `readings`.
//! 4. `output` writes the result.
//!
//! Where a file can mean two things, no step guesses in silence. It asks a question (`findings`),
//! whose answers are `choices`, and the file is read again with the answer.

mod amounts;
mod choices;
mod columns;
mod dates;
mod delimited;
mod findings;
mod json_lines;
mod numbers;
mod outlines;
mod output;
mod preview;
mod quoting;
mod readings;
mod sheet;
mod stray_rows;
mod tally;
mod totals;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::rc::Rc;

pub use choices::{
    Choices, ColumnKind, DateOrder, DecimalMark, Delimiter, HeaderChoice, ImportChoice,
    RowInclusion, RowRole,
};
pub use columns::TypedColumn;
use findings::Findings;
pub use findings::{Answer, Question};
pub use preview::PreviewRow;
use preview::Previewer;
use sheet::ImportSheet;

use super::records::{line_breaks, plain_lines, shown};
use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::base::limits;
use crate::data::{DataType, Dialect};

/// A user's own file, made ready for a scenario.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    /// The CREATE statement that reads the file.
    pub statement: String,
    /// The path that the statement names.
    pub file_name: String,
    /// The clean CSV.
    pub contents: String,
    pub columns: Vec<TypedColumn>,
}

/// A file as it reads with the choices made so far. It can always be shown, and can be used once
/// nothing is in doubt.
pub struct ImportDraft {
    import: Rc<Import>,
    preview: Vec<PreviewRow>,
    findings: Findings,
}

impl ImportDraft {
    /// The table, or the first question that stands in its way.
    pub fn settled(&self) -> Result<&Rc<Import>, &Question> {
        self.findings
            .questions
            .first()
            .map_or(Ok(&self.import), Err)
    }

    pub fn columns(&self) -> &[TypedColumn] {
        &self.import.columns
    }

    pub fn preview(&self) -> &[PreviewRow] {
        &self.preview
    }

    /// Sentences on what was left out, or read as something that it does not spell.
    pub fn notes(&self) -> &[String] {
        &self.findings.notes
    }
}

/// Reads CSV, TSV or JSON Lines as the table `table`. It fails only if there is no table to show.
/// Messages call the text `file`.
pub fn import(
    dialect: Dialect,
    table: &str,
    file: &str,
    text: &str,
    choices: &Choices,
) -> Result<ImportDraft> {
    limits::IMPORT_BYTES.check(text.len() as u64)?;
    // Unlike the connectors, an import has to know whether the last line is blank.
    let text = plain_lines(
        text.strip_suffix("\r\n")
            .or(text.strip_suffix(['\r', '\n']))
            .unwrap_or(text),
    );
    if let Some((before, _)) = text.split_once('\0') {
        let problem = "There is a NUL character. Save the file as UTF-8 text, or set the option \
                       encoding to utf-16le.";
        return Err(invalid(file, line_breaks(before.as_bytes()) + 1, problem));
    }
    let mut findings = Findings::default();
    let is_json = json_lines::is_json(&text);
    let mut sheet = match is_json {
        true => json_lines::read(file, &text)?,
        false => delimited::read(file, &text, choices, &mut findings)?,
    };
    if sheet.columns.is_empty() {
        return Err(Class::WeirInvalidData.error(format!("{file} is empty.")));
    }
    sheet.name_columns();
    check_choices(file, &sheet, choices)?;
    let questions_on_layout = findings.questions.len();

    let previewer = Previewer::new(
        &sheet,
        stray_rows::find(&sheet, !is_json, choices, &mut findings),
    );
    sheet.retain_rows(&previewer.kept());
    let columns = columns::infer(dialect, &mut sheet, choices, &mut findings);
    if let Some(question) = value_in_header(&sheet, &columns, choices) {
        findings.questions.insert(questions_on_layout, question);
    }
    findings
        .questions
        .extend(clashing_name(dialect, &sheet, &columns, choices));
    if table.trim().is_empty() {
        findings
            .questions
            .push(Question::new(None, "The table needs a name."));
    }
    let preview = previewer.rows(&columns, &findings.questions);
    Ok(ImportDraft {
        import: Rc::new(output::write(dialect, table, columns)),
        preview,
        findings,
    })
}

/// What to say of a file whose bytes are no text in this encoding.
pub fn wrong_encoding(file: &str, encoding: &str) -> Error {
    if [".xlsx", ".xls", ".ods", ".numbers", ".parquet"]
        .iter()
        .any(|ending| file.to_lowercase().ends_with(ending))
    {
        return Class::WeirInvalidData
            .error(format!("{file} is not text. Save or export it as CSV."));
    }
    let advice = "Set the option encoding to the one that it was saved in, such as windows-1252 \
                  or utf-16le.";
    Class::WeirInvalidData.error(format!(
        "{file} is not {} text. {advice}",
        encoding.to_uppercase()
    ))
}

/// A choice that misses its column or its row would leave in the table what the user believes to be
/// gone.
fn check_choices(file: &str, sheet: &ImportSheet, choices: &Choices) -> Result<()> {
    let headings = || sheet.columns.iter().map(|column| column.heading.as_str());
    let is_of_units = |name: &str| {
        name.strip_suffix("_unit")
            .is_some_and(|it| choices.split_units.contains(it))
    };
    if let Some(unknown) = choices
        .columns()
        .find(|name| !is_of_units(name) && headings().all(|it| it != *name))
    {
        let hint = did_you_mean(unknown, headings());
        return Err(
            Class::WeirInvalidData.error(format!("{file} has no column `{unknown}`.{hint}"))
        );
    }
    match choices.lines.keys().find(|line| {
        sheet
            .rows
            .binary_search_by_key(*line, |row| row.line)
            .is_err()
    }) {
        Some(&line) => Err(invalid(file, line, "No row of data starts on this line.")),
        None => Ok(()),
    }
}

/// Whether `text` is a number, an amount, a date or a boolean, in any convention.
fn is_value(text: &str) -> bool {
    DecimalMark::ALL
        .into_iter()
        .any(|mark| amounts::parse(text, mark).is_some())
        || dates::is_date(text)
        || text.to_lowercase().parse::<bool>().is_ok()
}

/// Asks if every column of values is also named by a value. Years are common headings, and do not
/// count.
fn value_in_header(
    sheet: &ImportSheet,
    columns: &[TypedColumn],
    choices: &Choices,
) -> Option<Question> {
    let line = sheet
        .header_line
        .filter(|_| choices.header.is_none() && !sheet.quotes_text)?;
    let is_typed = |heading: &str| {
        columns
            .iter()
            .any(|it| it.heading == heading && it.data_type != DataType::String)
    };
    let typed = sheet
        .columns
        .iter()
        .filter(|column| is_typed(&column.heading));
    let titles: Vec<&str> = typed.map(|column| column.title.as_str()).collect();
    let is_data = |title: &&str| is_value(title) && !matches!(title.parse(), Ok(1900..=2100));
    let value = titles.first().filter(|_| titles.iter().all(is_data))?;
    let question = Question::new(
        line,
        format!(
            "{} looks like a value, and not like a column name.",
            shown(value)
        ),
    )
    .answer(
        "The file has no header",
        ImportChoice::Header(Some(HeaderChoice::Absent)),
    )
    .answer(
        "This line is the header",
        ImportChoice::Header(Some(HeaderChoice::Line(line))),
    );
    Some(question)
}

/// Asks about the first column that has the name of an earlier one. Numbering it in silence would
/// let `sum(amount)` pick one of two columns without the user knowing of the other.
fn clashing_name(
    dialect: Dialect,
    sheet: &ImportSheet,
    columns: &[TypedColumn],
    choices: &Choices,
) -> Option<Question> {
    let folded = |name: &str| {
        if dialect.is_spark() {
            name.to_lowercase()
        } else {
            name.to_owned()
        }
    };
    let mut seen = BTreeSet::new();
    let (column, name) = columns.iter().find_map(|column| {
        let title = sheet
            .columns
            .iter()
            .find(|it| it.heading == column.heading)
            .map(|it| &it.title);
        let unchanged =
            title.filter(|title| !title.is_empty() && !choices.names.contains_key(&column.heading));
        let name = unchanged.unwrap_or(&column.name);
        (!seen.insert(folded(name))).then_some((column, name))
    })?;
    let is_free = |free: &String| {
        columns
            .iter()
            .all(|it| it.heading == column.heading || folded(&it.name) != folded(free))
    };
    let free = (2..)
        .map(|number| format!("{name}_{number}"))
        .find(is_free)?;
    let question = Question::new(
        sheet.header_line,
        format!("Two columns are named `{name}`."),
    )
    .about(&column.heading);
    Some(question.answer(
        format!("Call the later one {free}"),
        ImportChoice::Name {
            column: column.heading.clone(),
            name: free,
        },
    ))
}

fn invalid(file: &str, line: u64, problem: impl Display) -> Error {
    Class::WeirInvalidData.error(format!("{file}, line {line}: {problem}"))
}

#[cfg(test)]
mod tests;
