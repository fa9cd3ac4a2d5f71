//! Reads delimited text into a sheet. `layout.rs` has found the delimiter and the header, unless
//! the user has chosen them. What is left is to tell rows from mere spacing, to note the rows that
//! have the wrong number of fields, and to turn the rows into columns.

use super::choices::{Choices, Delimiter, HeaderChoice, ImportChoice};
use super::findings::{Findings, Question, invalid_line, listed};
use super::layout::{self, extent};
use super::quoting::{Quoting, has_bare_value, is_quoted_text};
use super::sheet::{ColumnSyntax, ImportSheet, Ragged, SheetRow, TextColumn, is_value};
use crate::base::error::Result;
use crate::formats::csv::CsvRecord;
use crate::formats::text::count_line_breaks;

pub fn read(
    file: &str,
    text: &str,
    choices: &Choices,
    findings: &mut Findings,
) -> Result<ImportSheet> {
    let (declared, text) = layout::split_declared_delimiter(text);
    let delimiter = match choices.delimiter {
        Some(chosen) => layout::delimiter_byte(chosen),
        None => declared.unwrap_or_else(|| layout::likeliest_delimiter(text)),
    };
    let records = layout::records(text, delimiter);
    if let Some(open) = records.iter().find(|record| record.has_unclosed_quote) {
        return Err(invalid_line(
            file,
            open.line,
            "A quote opens and never closes.",
        ));
    }

    let filled = layout::filled_records(&records);
    let preamble_length = match choices.header {
        Some(HeaderChoice::Line(line)) => {
            let problem = "No row starts on this line, so it cannot be the header.";
            let position = filled.iter().position(|record| record.line == line);
            position.ok_or_else(|| invalid_line(file, line, problem))?
        }
        _ => layout::preamble_length(&filled),
    };
    let (preamble, [first, ..]) = filled.split_at(preamble_length) else {
        return Ok(ImportSheet::default());
    };
    let is_guessed = choices.delimiter.is_none() && choices.header.is_none();
    if let [title] = preamble
        && is_guessed
        && may_be_one_column(text, title, first)
    {
        findings.questions.push(title_or_header_question(title));
    }
    if !preamble.is_empty() {
        let lines: Vec<u64> = preamble.iter().map(|record| record.line).collect();
        let note = format!(
            "The table starts on line {}, below the text on {}.",
            first.line,
            listed(&lines)
        );
        findings.notes.push(note);
    }

    let start = records.partition_point(|record| record.line < first.line);
    let table = DelimitedTable::new(&records[start..], choices.header);
    let rows = match first.fields.len() {
        1 => table.rows_of_one_column(count_line_breaks(text.as_bytes())),
        _ => table.rows_of_several_columns(),
    };
    table.note_empty_rows(&rows, findings);
    Ok(ImportSheet {
        has_semicolons: delimiter == b';',
        ..table.to_sheet(&rows)
    })
}

/// Whether what looks like a title may be the header of a single column whose values hold commas.
/// That is so for `name` above `Smith, J` and `Doe, K`, and for `price` above `1,50` and `2,25`.
fn may_be_one_column(text: &str, title: &CsvRecord, next: &CsvRecord) -> bool {
    let may_be_header =
        title.fields.len() == 1 && !title.fields[0].starts_with('#') && next.line == title.line + 1;
    let has_digit = text.contains(|character: char| character.is_ascii_digit());
    let is_prose = !has_digit && text.split(',').skip(1).all(|after| after.starts_with(' '));
    let rejoined = next.fields.iter().collect::<Vec<_>>().join(",");
    may_be_header && text.contains(',') && (is_prose || is_value(rejoined.trim()))
}

fn title_or_header_question(title: &CsvRecord) -> Question {
    let problem = "This may be a title, or the header of one column whose values hold commas.";
    let delimiter = |choice| ImportChoice::Delimiter(Some(choice));
    Question::new(title.line, problem)
        .answer("The file has one column", delimiter(Delimiter::None))
        .answer("It is a title", delimiter(Delimiter::Comma))
}

/// The records from the start of the table to the end of the file.
struct DelimitedTable<'a> {
    /// The header, or else the first row. It sets the number of columns.
    first: &'a CsvRecord,
    has_header: bool,
    /// The records after the header.
    body: &'a [CsvRecord],
    quoting: Quoting,
}

/// A row of the sheet, with the record that holds its cells. A blank line has no record.
struct SourcedRow<'a> {
    row: SheetRow,
    record: Option<&'a CsvRecord>,
}

impl SourcedRow<'_> {
    fn blank(line: u64) -> Self {
        SourcedRow {
            row: SheetRow::at(line),
            record: None,
        }
    }
}

impl<'a> DelimitedTable<'a> {
    fn new(records: &'a [CsvRecord], header: Option<HeaderChoice>) -> DelimitedTable<'a> {
        let first = &records[0];
        if header == Some(HeaderChoice::Absent) {
            return DelimitedTable {
                first,
                has_header: false,
                body: records,
                quoting: Quoting::Minimal,
            };
        }
        let body = &records[1..];
        DelimitedTable {
            first,
            has_header: true,
            body,
            quoting: Quoting::of(first, body),
        }
    }

    /// Empty rows are spacing, unless a program that tells NULL from text has written them out in
    /// full.
    fn rows_of_several_columns(&self) -> Vec<SourcedRow<'a>> {
        let mut rows = Vec::new();
        let mut next_line = line_after(self.first);
        for record in self.body {
            let is_written_out =
                self.quoting == Quoting::Text && record.fields.len() == self.first.fields.len();
            if extent(record) == 0 && !is_written_out {
                continue;
            }
            let row = SheetRow {
                line: record.line,
                follows_gap: record.line > next_line,
                ragged: raggedness(self.first, record),
            };
            rows.push(SourcedRow {
                row,
                record: Some(record),
            });
            next_line = line_after(record);
        }
        rows
    }

    /// With one column, a blank line is a NULL. Editors leave blank lines at a file's end, so those
    /// up to `last_line` count only if a program that tells NULL from text wrote the file.
    fn rows_of_one_column(&self, last_line: u64) -> Vec<SourcedRow<'a>> {
        let mut rows = Vec::new();
        let mut next_line = if self.has_header {
            line_after(self.first)
        } else {
            self.first.line
        };
        for record in self.body {
            rows.extend((next_line..record.line).map(SourcedRow::blank));
            let mut row = SheetRow::at(record.line);
            let found = extent(record);
            if found > 1 {
                row.ragged = Some(Ragged { found, expected: 1 });
            }
            rows.push(SourcedRow {
                row,
                record: Some(record),
            });
            next_line = line_after(record);
        }
        if self.quoting != Quoting::Minimal {
            rows.extend((next_line..=last_line).map(SourcedRow::blank));
        }
        rows
    }

    fn note_empty_rows(&self, rows: &[SourcedRow<'_>], findings: &mut Findings) {
        let is_null =
            |record: &CsvRecord| extent(record) == 0 && self.quoting.cell(record, 0).is_none();
        let lines: Vec<u64> = rows
            .iter()
            .filter(|sourced| sourced.record.is_none_or(is_null))
            .map(|sourced| sourced.row.line)
            .collect();
        if !lines.is_empty() {
            let note = format!("An empty row is read as NULL, on {}.", listed(&lines));
            findings.notes.push(note);
        }
    }

    fn to_sheet(&self, rows: &[SourcedRow<'_>]) -> ImportSheet {
        let quotes_text = self.quoting == Quoting::Text && has_bare_value(self.body);
        let mut columns = Vec::new();
        for (position, first_field) in self.first.fields.iter().enumerate() {
            let title = if self.has_header { first_field } else { "" };
            let cell = |sourced: &SourcedRow<'_>| self.quoting.cell(sourced.record?, position);
            let mut column = TextColumn::new(title, rows.iter().map(cell).collect());
            // A column with neither a title nor a value is a spreadsheet's padding.
            if column.title.is_empty() && (0..rows.len()).all(|row| column.is_blank(row)) {
                continue;
            }
            if quotes_text && is_quoted_text(self.body, position) {
                column.syntax = ColumnSyntax::Text;
            }
            columns.push(column);
        }
        ImportSheet {
            header_line: self.has_header.then_some(self.first.line),
            rows: rows.iter().map(|sourced| sourced.row).collect(),
            columns,
            has_semicolons: false,
            quotes_text,
        }
    }
}

/// Compares the number of fields in `record` with that in the table's first record. Empty fields at
/// the end of the longer one do not count.
fn raggedness(first: &CsvRecord, record: &CsvRecord) -> Option<Ragged> {
    if record.fields.len() < extent(first) {
        Some(Ragged {
            found: record.fields.len(),
            expected: extent(first),
        })
    } else if extent(record) > first.fields.len() {
        Some(Ragged {
            found: extent(record),
            expected: first.fields.len(),
        })
    } else {
        None
    }
}

fn line_after(record: &CsvRecord) -> u64 {
    record.line + count_line_breaks(record.fields.as_slice().as_bytes()) + 1
}
