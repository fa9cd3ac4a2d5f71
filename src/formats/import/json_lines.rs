//! Reads JSON objects, one a line or in an array, as rows. Keys become columns in the order in
//! which they first occur.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use super::invalid;
use super::sheet::{ColumnSyntax, ImportSheet, SheetRow, TextColumn};
use crate::base::error::Result;
use crate::formats::records::line_breaks;

/// Looks past a comment or a code fence, so that such a file is refused as JSON and not misread as
/// CSV.
pub fn is_json(text: &str) -> bool {
    let is_remark = |line: &&str| ["#", "//", "```"].iter().any(|mark| line.starts_with(mark));
    let mut lines = text
        .lines()
        .map(|line| after(line, &['[']))
        .filter(|line| !line.is_empty());
    lines
        .find(|line| !is_remark(line))
        .is_some_and(|line| line.starts_with('{'))
}

pub fn read(file: &str, text: &str) -> Result<ImportSheet> {
    let mut sheet = ImportSheet::default();
    let mut positions = BTreeMap::new();
    let (mut rest, mut line) = (text, 1);
    loop {
        let start = after(rest, &['[', ',', ']']);
        line += line_breaks(&rest.as_bytes()[..rest.len() - start.len()]);
        if start.is_empty() {
            break;
        }
        let malformed = || {
            invalid(
                file,
                line,
                "This is not a valid JSON object. JSON has no comments, trailing commas, NaN or \
                 Infinity.",
            )
        };
        let (object, following) = split_value(start).ok_or_else(malformed)?;
        let row = sheet.rows.len();
        for (key, value) in members(object).ok_or_else(malformed)? {
            let position = *positions
                .entry(key.trim().to_owned())
                .or_insert(sheet.columns.len());
            if position == sheet.columns.len() {
                sheet.columns.push(TextColumn::new(&key, Vec::new()));
            }
            let column = &mut sheet.columns[position];
            if column.cells.len() > row {
                return Err(invalid(
                    file,
                    line,
                    format!("The key `{key}` occurs twice. Rename one."),
                ));
            }
            if value.contains('.') && value.parse::<f64>().is_ok() {
                column.syntax = ColumnSyntax::JsonFractions;
            }
            column.cells.resize(row, None);
            column.cells.push(match value {
                "null" => None,
                _ if value.starts_with('"') => {
                    Some(serde_json::from_str(value).map_err(|_| malformed())?)
                }
                _ => Some(value.to_owned()),
            });
        }
        sheet.rows.push(SheetRow::at(line));
        (rest, line) = (following, line + line_breaks(object.as_bytes()));
    }
    sheet
        .columns
        .iter_mut()
        .for_each(|column| column.cells.resize(sheet.rows.len(), None));
    Ok(sheet)
}

/// The keys and unread values of a valid JSON value, if it is an object. Going through
/// `serde_json::Value` would sort the keys and round long numbers.
fn members(object: &str) -> Option<Vec<(String, &str)>> {
    let mut members = Vec::new();
    let mut rest = after(object.strip_prefix('{')?, &[]);
    while rest != "}" {
        let (key, following) = split_value(rest)?;
        let (value, following) = split_value(after(following, &[':']))?;
        members.push((serde_json::from_str(key).ok()?, value));
        rest = after(following, &[',']);
    }
    Some(members)
}

/// The JSON value at the start of `text`, as it is written, and what follows it.
fn split_value(text: &str) -> Option<(&str, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    text.split_at_checked(values.byte_offset())
}

fn after<'a>(text: &'a str, punctuation: &[char]) -> &'a str {
    text.trim_start_matches(|next: char| next.is_whitespace() || punctuation.contains(&next))
}
