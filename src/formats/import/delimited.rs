//! Finds the table in delimited text: its delimiter, its header and its rows.

use super::findings::{Findings, Question, listed};
use super::quoting::{Quoting, is_bare_value};
use super::sheet::{ImportSheet, Ragged, SheetRow, TextColumn};
use super::{Choices, Delimiter, HeaderChoice, ImportChoice, invalid, is_value};
use crate::base::error::Result;
use crate::base::small_map::SmallMap;
use crate::formats::records::{COMMON_DELIMITERS, CsvRecord, CsvSyntax, line_breaks};

/// How many lines the choice of a delimiter looks at.
const SAMPLE_LINES: usize = 500;
/// Cuts no line, because a text that holds this byte has been refused.
const NO_DELIMITER: u8 = 0;

pub fn read(
    file: &str,
    text: &str,
    choices: &Choices,
    findings: &mut Findings,
) -> Result<ImportSheet> {
    let (declared, text) =
        declared_delimiter(text).map_or((None, text), |(byte, rest)| (Some(byte), rest));
    let delimiter = choices
        .delimiter
        .map(byte_of)
        .or(declared)
        .unwrap_or_else(|| likeliest_delimiter(text));
    let records = records(text, delimiter);
    if let Some(open) = records.iter().find(|record| record.unclosed) {
        return Err(invalid(file, open.line, "A quote opens and never closes."));
    }
    let filled: Vec<&CsvRecord> = records.iter().filter(|record| extent(record) > 0).collect();
    let preamble = match choices.header {
        Some(HeaderChoice::Line(line)) => filled
            .iter()
            .position(|record| record.line == line)
            .ok_or_else(|| {
                invalid(
                    file,
                    line,
                    "No row starts on this line, so it cannot be the header.",
                )
            })?,
        _ => preamble_length(&filled),
    };
    let Some(first) = filled.get(preamble) else {
        return Ok(ImportSheet::default());
    };
    if preamble == 1
        && choices.delimiter.is_none()
        && choices.header.is_none()
        && may_be_one_column(text, &filled)
    {
        let problem = "This may be a title, or the header of one column whose values hold commas.";
        let question = Question::new(filled[0].line, problem)
            .answer(
                "The file has one column",
                ImportChoice::Delimiter(Some(Delimiter::None)),
            )
            .answer(
                "It is a title",
                ImportChoice::Delimiter(Some(Delimiter::Comma)),
            );
        findings.questions.push(question);
    }
    if preamble > 0 {
        let lines: Vec<u64> = filled[..preamble]
            .iter()
            .map(|record| record.line)
            .collect();
        findings.notes.push(format!(
            "The table starts on line {}, below the text on {}.",
            first.line,
            listed(&lines)
        ));
    }
    let table = &records[records.partition_point(|record| record.line < first.line)..];
    let has_header = choices.header != Some(HeaderChoice::Absent);
    let sheet = sheet_of(table, has_header, line_breaks(text.as_bytes()), findings);
    Ok(ImportSheet {
        has_semicolons: delimiter == b';',
        ..sheet
    })
}

/// `table` starts with the header, if there is one, and the file ends with `last_line`.
fn sheet_of(
    table: &[CsvRecord],
    has_header: bool,
    last_line: u64,
    findings: &mut Findings,
) -> ImportSheet {
    let first = &table[0];
    let body = &table[usize::from(has_header)..];
    let quoting = if has_header {
        Quoting::of(first, body)
    } else {
        Quoting::Minimal
    };
    let rows = match first.fields.len() {
        1 => rows_of_one_column(
            body,
            if has_header {
                line_after(first)
            } else {
                first.line
            },
            quoting,
            last_line,
        ),
        _ => rows_of_several_columns(first, body, quoting),
    };
    let is_null = |record: &Option<&CsvRecord>| {
        record.is_none_or(|it| extent(it) == 0 && quoting.cell(it, 0).is_none())
    };
    let null_lines: Vec<u64> = rows
        .iter()
        .filter(|(_, record)| is_null(record))
        .map(|(row, _)| row.line)
        .collect();
    if !null_lines.is_empty() {
        findings.notes.push(format!(
            "An empty row is read as NULL, on {}.",
            listed(&null_lines)
        ));
    }

    let has_bare_value = body
        .iter()
        .any(|row| (0..row.fields.len()).any(|column| is_bare_value(row, column)));
    let mut columns = Vec::new();
    for (position, title) in first.fields.iter().enumerate() {
        let cells = rows
            .iter()
            .map(|(_, record)| quoting.cell((*record)?, position))
            .collect();
        let column = TextColumn::new(if has_header { title } else { "" }, cells);
        if !column.title.is_empty() || (0..rows.len()).any(|row| !column.text(row).is_empty()) {
            columns.push(TextColumn {
                syntax: quoting.syntax(body, position, has_bare_value),
                ..column
            });
        }
    }
    ImportSheet {
        header_line: has_header.then_some(first.line),
        rows: rows.into_iter().map(|(row, _)| row).collect(),
        columns,
        has_semicolons: false,
        quotes_text: quoting == Quoting::Text && has_bare_value,
    }
}

/// Empty rows are spacing, unless a program that tells NULL from text has written them out in full.
fn rows_of_several_columns<'a>(
    first: &CsvRecord,
    body: &'a [CsvRecord],
    quoting: Quoting,
) -> Vec<(SheetRow, Option<&'a CsvRecord>)> {
    let is_row = |record: &&CsvRecord| {
        extent(record) > 0
            || (quoting == Quoting::Text && record.fields.len() == first.fields.len())
    };
    let mut next_line = line_after(first);
    let row = |record: &'a CsvRecord| {
        let follows_gap = record.line > std::mem::replace(&mut next_line, line_after(record));
        (
            SheetRow {
                line: record.line,
                follows_gap,
                ragged: raggedness(first, record),
            },
            Some(record),
        )
    };
    body.iter().filter(is_row).map(row).collect()
}

/// With one column, NULL is a blank line, which has no record. Editors leave blank lines at a
/// file's end, so those count only if a program that tells NULL from text wrote the file.
fn rows_of_one_column(
    body: &[CsvRecord],
    mut next_line: u64,
    quoting: Quoting,
    last_line: u64,
) -> Vec<(SheetRow, Option<&CsvRecord>)> {
    let mut rows = Vec::new();
    for record in body {
        rows.extend((next_line..record.line).map(|line| (SheetRow::at(line), None)));
        let ragged = Some(Ragged {
            found: extent(record),
            expected: 1,
        })
        .filter(|ragged| ragged.found > 1);
        rows.push((
            SheetRow {
                ragged,
                ..SheetRow::at(record.line)
            },
            Some(record),
        ));
        next_line = line_after(record);
    }
    if quoting != Quoting::Minimal {
        rows.extend((next_line..=last_line).map(|line| (SheetRow::at(line), None)));
    }
    rows
}

/// Empty fields at the end of either row do not count.
fn raggedness(first: &CsvRecord, record: &CsvRecord) -> Option<Ragged> {
    if record.fields.len() < extent(first) {
        Some(Ragged {
            found: record.fields.len(),
            expected: extent(first),
        })
    } else {
        (extent(record) > first.fields.len()).then(|| Ragged {
            found: extent(record),
            expected: first.fields.len(),
        })
    }
}

fn line_after(record: &CsvRecord) -> u64 {
    record.line + line_breaks(record.fields.as_slice().as_bytes()) + 1
}

fn byte_of(delimiter: Delimiter) -> u8 {
    match delimiter {
        Delimiter::Comma => b',',
        Delimiter::Semicolon => b';',
        Delimiter::Tab => b'\t',
        Delimiter::Pipe => b'|',
        Delimiter::None => NO_DELIMITER,
    }
}

/// As `name` above `Smith, J` and `Doe, K` would be, or `price` above `1,50` and `2,25`.
fn may_be_one_column(text: &str, filled: &[&CsvRecord]) -> bool {
    let title = filled[0];
    let is_prose = !text.contains(|next: char| next.is_ascii_digit())
        && text.split(',').skip(1).all(|it| it.starts_with(' '));
    let is_one_value =
        |record: &CsvRecord| is_value(record.fields.iter().collect::<Vec<_>>().join(",").trim());
    (is_prose || is_one_value(filled[1]))
        && text.contains(',')
        && title.fields.len() == 1
        && filled[1].line == title.line + 1
        && !title.fields[0].starts_with('#')
}

/// Excel's `sep=;` line, and the text after it. That keeps the line break, so that line numbers
/// stay right.
fn declared_delimiter(text: &str) -> Option<(u8, &str)> {
    let (first, rest) = text.split_at(text.find('\n')?);
    match first
        .trim_matches('"')
        .to_ascii_lowercase()
        .strip_prefix("sep=")?
        .as_bytes()
    {
        [delimiter, padding @ ..] if padding.iter().all(|byte| byte == delimiter) => {
            Some((*delimiter, rest))
        }
        _ => None,
    }
}

/// The delimiter that cuts the most rows into the same number of fields. If none does, the table
/// has one column.
fn likeliest_delimiter(text: &str) -> u8 {
    let sample: String = text.split_inclusive('\n').take(SAMPLE_LINES).collect();
    let agreement = |&delimiter: &u8| {
        let records = records(&sample, delimiter);
        let filled: Vec<&CsvRecord> = records.iter().filter(|record| extent(record) > 0).collect();
        let (rows, fields) = usual_length(&filled);
        // With too many ragged rows to agree, a delimiter in the first line still beats none.
        let splits_first = filled.first().is_some_and(|first| first.fields.len() > 1);
        if fields > 1 {
            (rows, fields)
        } else {
            (usize::from(splits_first), usize::from(delimiter == b','))
        }
    };
    COMMON_DELIMITERS
        .into_iter()
        .rev()
        .max_by_key(agreement)
        .unwrap_or(b',')
}

fn records(text: &str, delimiter: u8) -> Vec<CsvRecord> {
    CsvSyntax::standard(delimiter).records(&unpad_quotes(text, delimiter))
}

/// Closes the gap in `1, "a, b"`, since a quote counts only at the very start of a field.
fn unpad_quotes(text: &str, delimiter: u8) -> String {
    let unpadded = text.split('"').enumerate().map(|(index, part)| {
        let (is_outside, trimmed) = (index % 2 == 0, part.trim_end_matches(' '));
        if is_outside && trimmed.ends_with([char::from(delimiter), '\n']) {
            trimmed
        } else {
            part
        }
    });
    unpadded.collect::<Vec<_>>().join("\"")
}

/// How many records have the commonest number of fields, and that number.
fn usual_length(records: &[&CsvRecord]) -> (usize, usize) {
    let mut counts = SmallMap::default();
    records
        .iter()
        .for_each(|record| *counts.get_or(record.fields.len(), || 0) += 1);
    counts
        .into_iter()
        .map(|(fields, rows)| (rows, fields))
        .max()
        .unwrap_or_default()
}

/// The number of fields up to the last that holds anything.
fn extent(record: &CsvRecord) -> usize {
    record.fields.len()
        - record
            .fields
            .iter()
            .rev()
            .take_while(|field| field.trim().is_empty())
            .count()
}

/// How many records lie above the header: titles, comments, and `Exported,today` notes that a blank
/// line sets off.
fn preamble_length(records: &[&CsvRecord]) -> usize {
    let (_, usual) = usual_length(records);
    let width = records
        .iter()
        .filter(|record| record.fields.len() == usual)
        .map(|it| extent(it))
        .max()
        .unwrap_or(0);
    let is_comment = |record: &CsvRecord| {
        record.fields[0].trim_start().starts_with('#') && record.fields.len() != usual
    };
    let is_within = |record: &CsvRecord, cells: usize| {
        is_comment(record) || extent(record) <= cells && cells < width
    };
    let notes = records
        .iter()
        .take_while(|record| is_within(record, 1) || is_within(record, 2))
        .count();
    let follows_blank = |&index: &usize| {
        records
            .get(index)
            .is_some_and(|next| next.line > records[index - 1].line + 1)
    };
    let set_off = (1..=notes).rfind(follows_blank).unwrap_or(0);
    set_off
        + records[set_off..]
            .iter()
            .take_while(|record| is_within(record, 1))
            .count()
}
