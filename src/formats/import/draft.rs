//! Runs the steps of an import in order. The result is a function of the file and the choices
//! alone, so after each answer the whole import simply runs again.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::choices::Choices;
use super::columns::{self, TypedColumn, UNIT_SUFFIX};
use super::findings::{Findings, Question, invalid_line};
use super::output::{self, Import};
use super::preview::{PreviewRow, Previewer};
use super::sheet::ImportSheet;
use super::{delimited, headings, json_lines, stray_rows};
use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::base::limits;
use crate::data::Dialect;
use crate::formats::text::{count_line_breaks, normalize_lines};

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
        match self.findings.questions.first() {
            Some(question) => Err(question),
            None => Ok(&self.import),
        }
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
/// Messages refer to the text as `file`.
pub fn import(
    dialect: Dialect,
    table: &str,
    file: &str,
    text: &str,
    choices: &Choices,
) -> Result<ImportDraft> {
    let text = prepare_text(file, text)?;
    let mut findings = Findings::default();

    let is_json = json_lines::is_json(&text);
    let mut sheet = if is_json {
        json_lines::read(file, &text)?
    } else {
        delimited::read(file, &text, choices, &mut findings)?
    };
    if sheet.columns.is_empty() {
        return Err(Class::WeirInvalidData.error(format!("{file} is empty.")));
    }
    sheet.name_columns();
    check_choices(file, &sheet, choices)?;
    let questions_on_layout = findings.questions.len();

    // In JSON, every object is data.
    let suspects = if is_json {
        BTreeMap::new()
    } else {
        stray_rows::find_suspects(&sheet)
    };
    let strays = stray_rows::decide(&sheet, &suspects, choices, &mut findings);
    let previewer = Previewer::new(&sheet, strays);
    sheet.retain_rows(&previewer.kept());

    let columns = columns::infer(dialect, &mut sheet, choices, &mut findings);
    if let Some(question) = headings::value_in_header(&sheet, &columns, choices) {
        // Its answer may change every row, so it comes before the questions on rows and cells.
        findings.questions.insert(questions_on_layout, question);
    }
    if let Some(question) = headings::clashing_name(dialect, &sheet, &columns, choices) {
        findings.questions.push(question);
    }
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

/// The error for a file whose bytes are not text in this encoding.
pub fn wrong_encoding(file: &str, encoding: &str) -> Error {
    const BINARY_ENDINGS: [&str; 5] = [".xlsx", ".xls", ".ods", ".numbers", ".parquet"];

    let name = file.to_lowercase();
    let message = if BINARY_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        format!("{file} is not text. Save or export it as CSV.")
    } else {
        format!(
            "{file} is not {} text. Set the option encoding to the one that it was saved in, such \
             as windows-1252 or utf-16le.",
            encoding.to_uppercase()
        )
    };
    Class::WeirInvalidData.error(message)
}

/// Checks that the text can be imported at all, and normalizes its line endings.
fn prepare_text(file: &str, text: &str) -> Result<String> {
    limits::IMPORT_BYTES.check(text.len() as u64)?;
    // Normalizing adds a line break. Unlike the connectors, an import has to know whether the last
    // line is blank, so the file's own last line break goes first.
    let unended = text
        .strip_suffix("\r\n")
        .or(text.strip_suffix(['\r', '\n']));
    let text = normalize_lines(unended.unwrap_or(text));
    if let Some((before, _)) = text.split_once('\0') {
        let line = count_line_breaks(before.as_bytes()) + 1;
        let problem = "There is a NUL character. Save the file as UTF-8 text, or set the option \
                       encoding to utf-16le.";
        return Err(invalid_line(file, line, problem));
    }
    Ok(text)
}

/// Fails if a choice misses its column or its row. Ignoring it would leave in the table what the
/// user believes to be gone.
fn check_choices(file: &str, sheet: &ImportSheet, choices: &Choices) -> Result<()> {
    let headings = || sheet.columns.iter().map(|column| column.heading.as_str());
    for name in choices.columns() {
        let is_unit_column = name
            .strip_suffix(UNIT_SUFFIX)
            .is_some_and(|amounts| choices.split_units.contains(amounts));
        if !is_unit_column && !headings().any(|heading| heading == name) {
            let hint = did_you_mean(name, headings());
            let message = format!("{file} has no column `{name}`.{hint}");
            return Err(Class::WeirInvalidData.error(message));
        }
    }
    for &line in choices.lines.keys() {
        if sheet
            .rows
            .binary_search_by_key(&line, |row| row.line)
            .is_err()
        {
            return Err(invalid_line(
                file,
                line,
                "No row of data starts on this line.",
            ));
        }
    }
    Ok(())
}
