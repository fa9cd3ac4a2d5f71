//! Reads JSON objects, one on each line or in an array, as the rows of a sheet. Keys become columns
//! in the order in which they first occur.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use super::findings::invalid_line;
use super::sheet::{ColumnSyntax, ImportSheet, SheetRow, TextColumn};
use crate::base::error::Result;
use crate::formats::text::count_line_breaks;

const MALFORMED: &str =
    "This is not a valid JSON object. JSON has no comments, trailing commas, NaN or Infinity.";

/// Whether the text is meant to be JSON. It looks past a comment or a code fence, so that such a
/// file is refused as JSON and not misread as CSV.
pub fn is_json(text: &str) -> bool {
    let is_remark = |line: &str| ["#", "//", "```"].iter().any(|mark| line.starts_with(mark));
    text.lines()
        .map(|line| skip(line, &['[']))
        .find(|line| !line.is_empty() && !is_remark(line))
        .is_some_and(|line| line.starts_with('{'))
}

pub fn read(file: &str, text: &str) -> Result<ImportSheet> {
    let mut builder = JsonSheetBuilder::default();
    let mut rest = text;
    let mut line = 1;
    loop {
        // Skipping an array's punctuation makes it read like a sequence of objects.
        let start = skip(rest, &['[', ',', ']']);
        let skipped = &rest[..rest.len() - start.len()];
        line += count_line_breaks(skipped.as_bytes());
        if start.is_empty() {
            return Ok(builder.finish());
        }
        let Some((object, following)) = split_value(start) else {
            return Err(invalid_line(file, line, MALFORMED));
        };
        if let Err(problem) = builder.add_row(object, line) {
            return Err(invalid_line(file, line, &problem));
        }
        line += count_line_breaks(object.as_bytes());
        rest = following;
    }
}

#[derive(Default)]
struct JsonSheetBuilder {
    /// Each column ends at the last row that had its key.
    sheet: ImportSheet,
    /// The position of each key's column.
    positions: BTreeMap<String, usize>,
}

impl JsonSheetBuilder {
    /// Adds one object, or returns the sentence that says what is wrong with it.
    fn add_row(&mut self, object: &str, line: u64) -> Result<(), String> {
        let row = self.sheet.rows.len();
        for (key, value) in members(object).ok_or(MALFORMED)? {
            let column = self.column_for(&key);
            if column.cells.len() > row {
                return Err(format!("The key `{key}` occurs twice. Rename one."));
            }
            if value.contains('.') && value.parse::<f64>().is_ok() {
                column.syntax = ColumnSyntax::JsonFractions;
            }
            let cell = match value {
                "null" => None,
                _ if value.starts_with('"') => {
                    Some(serde_json::from_str(value).map_err(|_| MALFORMED)?)
                }
                _ => Some(value.to_owned()),
            };
            column.cells.resize(row, None);
            column.cells.push(cell);
        }
        self.sheet.rows.push(SheetRow::at(line));
        Ok(())
    }

    /// The column of `key`, which is added if the key is new.
    fn column_for(&mut self, key: &str) -> &mut TextColumn {
        let columns = &mut self.sheet.columns;
        let position = *self
            .positions
            .entry(key.trim().to_owned())
            .or_insert(columns.len());
        if position == columns.len() {
            columns.push(TextColumn::new(key, Vec::new()));
        }
        &mut columns[position]
    }

    fn finish(mut self) -> ImportSheet {
        for column in &mut self.sheet.columns {
            column.cells.resize(self.sheet.rows.len(), None);
        }
        self.sheet
    }
}

/// The keys and the unparsed values of a valid JSON value, if it is an object. Going through
/// `serde_json::Value` would sort the keys and round long numbers.
fn members(object: &str) -> Option<Vec<(String, &str)>> {
    let mut members = Vec::new();
    let mut rest = object.strip_prefix('{')?.trim_start();
    while rest != "}" {
        let (key, following) = split_value(rest)?;
        let (value, following) = split_value(skip(following, &[':']))?;
        members.push((serde_json::from_str(key).ok()?, value));
        rest = skip(following, &[',']);
    }
    Some(members)
}

/// Splits `text` after the JSON value that it starts with.
fn split_value(text: &str) -> Option<(&str, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    text.split_at_checked(values.byte_offset())
}

/// Skips whitespace and `punctuation` at the start of `text`.
fn skip<'a>(text: &'a str, punctuation: &[char]) -> &'a str {
    text.trim_start_matches(|next: char| next.is_whitespace() || punctuation.contains(&next))
}
