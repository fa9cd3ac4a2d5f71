//! What becomes of a value that Spark writes to a table and reads back.
//!
//! Weir keeps a stored table's rows in memory, but Spark writes them to files, and not every value
//! survives that. A CSV file cannot tell an empty string from NULL, and a partition's value is the
//! name of a folder. The rows are changed here, once, into what Spark would read.

use std::rc::Rc;

use super::write_options::{OverwriteMode, WriteOptions};
use super::{FileFormat, TableOptions};
use crate::base::error::{Class, Error, Result};
use crate::base::limits;
use crate::data::{Batch, Cell, Column, DataType, Dialect, Field, Length, binary, datetime};

/// The folder of the rows whose partition value is NULL or empty.
const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// How one table's rows are written.
pub struct TableStorage {
    dialect: Dialect,
    format: FileFormat,
    options: WriteOptions,
}

impl TableStorage {
    pub(super) fn new(options: &TableOptions<'_>, format: FileFormat) -> Result<TableStorage> {
        Ok(TableStorage {
            dialect: options.dialect,
            format,
            options: WriteOptions::read(options, format)?,
        })
    }

    pub(super) fn overwrite_mode(&self) -> OverwriteMode {
        self.options.overwrite_mode
    }

    /// The rows as they are read back. The `fields` from `first_key` on are those that the table is
    /// partitioned by.
    pub(super) fn round_trip(
        &self,
        rows: &Batch,
        fields: &[Field],
        first_key: usize,
    ) -> Result<Batch> {
        let read_back = self.values_read_back(rows, fields, first_key)?;
        // The reader skips blank lines. A row of NULLs is one if it has no delimiter, or only
        // delimiters that are white space. An empty string is written as `""`.
        let hides_delimiters =
            first_key == 1 || (self.options.has_blank_delimiter && !self.options.multi_line);
        if self.format == FileFormat::Csv && hides_delimiters && self.options.null_value.is_empty()
        {
            let has_value = |&row: &u32| {
                rows.cells(row as usize)
                    .take(first_key)
                    .any(|cell| !cell.is_null())
            };
            let kept = (0..rows.rows() as u32).filter(has_value);
            return Ok(read_back.take(&kept.collect::<Vec<_>>()));
        }
        Ok(read_back)
    }

    /// The same for every row that is written, including those that the reader skips.
    pub(super) fn values_read_back(
        &self,
        rows: &Batch,
        fields: &[Field],
        first_key: usize,
    ) -> Result<Batch> {
        let mut columns = Vec::new();
        for (position, (column, field)) in rows.columns().iter().zip(fields).enumerate() {
            let column = within_length(column, field)?;
            let column = match self.format {
                _ if position >= first_key => as_folder_name(&column)?,
                FileFormat::Parquet | FileFormat::Orc => column,
                FileFormat::Json => in_milliseconds(&column)?,
                FileFormat::Csv => self.as_csv(&in_milliseconds(&column)?)?,
            };
            columns.push(padded(&column, field)?);
        }
        Ok(Batch::new(columns, rows.rows()))
    }

    fn as_csv(&self, column: &Rc<Column>) -> Result<Rc<Column>> {
        let data_type = column.data_type();
        if data_type == DataType::Binary {
            return Err(Error::unsupported(
                "BINARY columns in a table stored as CSV",
            ));
        } else if data_type != DataType::String && self.options.null_value.is_empty() {
            return Ok(column.clone());
        }
        mapped(column, |cell| {
            let cell = if let Cell::Text(text) = cell {
                Cell::Text(self.written(text)?)
            } else {
                cell
            };
            let is_null = self
                .dialect
                .print(cell, data_type)
                .is_some_and(|text| text == self.options.null_value);
            Ok(if is_null { Cell::Null } else { cell })
        })
    }

    fn written<'t>(&self, mut text: &'t str) -> Result<&'t str> {
        if self.options.trims_start {
            text = text.trim_start_matches(|next| next <= ' ');
        }
        if self.options.trims_end {
            text = text.trim_end_matches(|next| next <= ' ');
        }
        if text.contains('\r') || (text.contains('\n') && !self.options.multi_line) {
            let mut error = Error::unsupported("a line break in a string of a table stored as CSV");
            error.message +=
                " Spark would read the row back as two. Store the table as parquet or JSON.";
            return Err(error);
        }
        Ok(text)
    }
}

/// The column with `change` applied to each value that is not NULL.
fn mapped<'c>(
    column: &'c Column,
    change: impl Fn(Cell<'c>) -> Result<Cell<'c>>,
) -> Result<Rc<Column>> {
    let mut changed = Column::new(column.data_type());
    for cell in column.cells() {
        changed.push(if cell.is_null() { cell } else { change(cell)? });
    }
    Ok(Rc::new(changed))
}

/// A string may be longer than its CHAR(n) or VARCHAR(n) only by spaces, which are cut off.
fn within_length(column: &Rc<Column>, field: &Field) -> Result<Rc<Column>> {
    let (type_name, most) = match field.length {
        Length::Any => return Ok(column.clone()),
        Length::Exactly(characters) => ("CHAR", characters),
        Length::AtMost(characters) => ("VARCHAR", characters),
    };
    let cut = mapped(column, |cell| {
        let text = cell.text();
        let end = text
            .char_indices()
            .nth(most as usize)
            .map_or(text.len(), |(end, _)| end);
        if text[end..].bytes().all(|byte| byte == b' ') {
            return Ok(Cell::Text(&text[..end]));
        }
        let characters = text.trim_end_matches(' ').chars().count();
        let message = format!(
            "`{}` is a {type_name}({most}), and a value for it has {characters} characters.",
            field.name
        );
        Err(Class::ExceedLimitLength.error(message))
    })?;
    padded(&cut, field)
}

/// Spark pads a CHAR(n) both when it writes one and when it reads one, since the file may come from
/// elsewhere.
pub(super) fn padded(column: &Rc<Column>, field: &Field) -> Result<Rc<Column>> {
    let Length::Exactly(characters) = field.length else {
        return Ok(column.clone());
    };
    limits::STRING_BYTES.check(characters.into())?;
    let mut padded = Column::new(DataType::String);
    for cell in column.cells() {
        if let Cell::Text(text) = cell {
            let missing = (characters as usize).saturating_sub(text.chars().count());
            padded.push(Cell::Text(&(text.to_owned() + &" ".repeat(missing))));
        } else {
            padded.push(cell);
        }
    }
    Ok(Rc::new(padded))
}

fn as_folder_name(column: &Rc<Column>) -> Result<Rc<Column>> {
    if column.data_type() == DataType::Binary {
        // Spark casts the bytes to a string to name the folder.
        for cell in column.cells().filter(|cell| !cell.is_null()) {
            binary::to_string(cell.text())?;
        }
    }
    mapped(column, |cell| {
        Ok(if matches!(cell, Cell::Text("" | DEFAULT_PARTITION)) {
            Cell::Null
        } else {
            cell
        })
    })
}

/// The default pattern of a timestamp in CSV and JSON has three digits after the second.
fn in_milliseconds(column: &Rc<Column>) -> Result<Rc<Column>> {
    if !column.data_type().is_timestamp() {
        return Ok(column.clone());
    }
    mapped(column, |cell| {
        Ok(Cell::Int(datetime::truncate(cell.int(), 3)))
    })
}
