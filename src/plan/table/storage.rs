//! What becomes of a value that Spark writes to a table and reads back.
//!
//! Weir keeps a stored table's rows in memory, but Spark writes them to files, and not every value
//! survives that. A CSV file cannot tell an empty string from NULL, and a partition's value is the
//! name of a folder. The rows are changed here, once, into what Spark would read.

use std::rc::Rc;

use super::file::FileFormat;
use super::options::CreateTableOptions;
use super::write_options::{OverwriteMode, WriteOptions};
use crate::base::error::{Class, Error, Result};
use crate::base::limits;
use crate::data::{Batch, Cell, Column, DataType, Dialect, Field, Length, binary, datetime};

/// The folder of the rows whose partition value is NULL or empty.
const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// The digits after the second in the default pattern of a timestamp in CSV and JSON.
const TEXT_TIMESTAMP_DIGITS: u8 = 3;

/// The format and the options with which one table's rows are written.
pub(super) struct TableStorage {
    dialect: Dialect,
    format: FileFormat,
    options: WriteOptions,
}

impl TableStorage {
    pub fn new(options: &CreateTableOptions<'_>, format: FileFormat) -> Result<TableStorage> {
        Ok(TableStorage {
            dialect: options.dialect,
            format,
            options: WriteOptions::read(options, format)?,
        })
    }

    pub fn overwrite_mode(&self) -> OverwriteMode {
        self.options.overwrite_mode
    }

    /// Returns the rows as they are read back. The first `data_columns` of `fields` are stored in
    /// the files, and the table is partitioned by the others.
    pub fn rows_read_back(
        &self,
        rows: &Batch,
        fields: &[Field],
        data_columns: usize,
    ) -> Result<Batch> {
        let read_back = self.values_read_back(rows, fields, data_columns)?;
        if !self.skips_rows_of_nulls(data_columns) {
            return Ok(read_back);
        }
        // This looks at the rows as written. An empty string is written as `""`, which is no blank
        // line, even though it is read back as NULL.
        let has_value = |&row: &u32| {
            rows.cells(row as usize)
                .take(data_columns)
                .any(|cell| !cell.is_null())
        };
        let kept: Vec<u32> = (0..rows.rows() as u32).filter(has_value).collect();
        Ok(read_back.take(&kept))
    }

    /// The CSV reader skips blank lines. A row of NULLs is one if it has no delimiter, or only
    /// delimiters that are white space.
    fn skips_rows_of_nulls(&self, data_columns: usize) -> bool {
        let hides_delimiters =
            data_columns == 1 || (self.options.has_blank_delimiter && !self.options.multi_line);
        self.format == FileFormat::Csv && self.options.null_value.is_empty() && hides_delimiters
    }

    /// Like [`TableStorage::rows_read_back`], but keeps the rows that the reader would skip.
    pub fn values_read_back(
        &self,
        rows: &Batch,
        fields: &[Field],
        data_columns: usize,
    ) -> Result<Batch> {
        let mut columns = Vec::new();
        for (position, (column, field)) in rows.columns().iter().zip(fields).enumerate() {
            let written = enforce_length(column, field)?;
            let read_back = if position < data_columns {
                self.through_file(written)?
            } else {
                through_folder_name(&written)?
            };
            columns.push(pad_char_column(&read_back, field)?);
        }
        Ok(Batch::new(columns, rows.rows()))
    }

    fn through_file(&self, column: Rc<Column>) -> Result<Rc<Column>> {
        match self.format {
            FileFormat::Parquet | FileFormat::Orc => Ok(column),
            FileFormat::Json => truncate_timestamps(column),
            FileFormat::Csv => self.through_csv(truncate_timestamps(column)?),
        }
    }

    /// CSV trims strings, and reads any value that looks like the `nullValue` option as NULL.
    fn through_csv(&self, column: Rc<Column>) -> Result<Rc<Column>> {
        let data_type = column.data_type();
        if data_type == DataType::Binary {
            return Err(Error::unsupported(
                "BINARY columns in a table stored as CSV",
            ));
        }
        if data_type != DataType::String && self.options.null_value.is_empty() {
            return Ok(column);
        }
        map_values(&column, |mut cell| {
            if let Cell::Text(text) = cell {
                cell = Cell::Text(self.csv_field(text)?);
            }
            let printed = self.dialect.print(cell, data_type);
            let looks_like_null = printed.is_some_and(|text| text == self.options.null_value);
            Ok(if looks_like_null { Cell::Null } else { cell })
        })
    }

    /// The part of a string that the CSV writer writes. It takes control characters for white
    /// space.
    fn csv_field<'t>(&self, mut text: &'t str) -> Result<&'t str> {
        let is_blank = |character: char| character <= ' ';
        if self.options.trims_start {
            text = text.trim_start_matches(is_blank);
        }
        if self.options.trims_end {
            text = text.trim_end_matches(is_blank);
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

/// Applies `change` to each value of a column that is not NULL.
fn map_values<'c>(
    column: &'c Column,
    change: impl Fn(Cell<'c>) -> Result<Cell<'c>>,
) -> Result<Rc<Column>> {
    let mut changed = Column::new(column.data_type());
    for cell in column.cells() {
        changed.push(if cell.is_null() { cell } else { change(cell)? });
    }
    Ok(Rc::new(changed))
}

/// A string may be longer than its CHAR(n) or VARCHAR(n) only by spaces, which are cut off. Spark
/// checks this in `CharVarcharCodegenUtils`.
fn enforce_length(column: &Rc<Column>, field: &Field) -> Result<Rc<Column>> {
    let (type_name, limit) = match field.length {
        Length::Any => return Ok(column.clone()),
        Length::Exactly(characters) => ("CHAR", characters),
        Length::AtMost(characters) => ("VARCHAR", characters),
    };
    let cut = map_values(column, |cell| {
        let text = cell.text();
        let end = text
            .char_indices()
            .nth(limit as usize)
            .map_or(text.len(), |(end, _)| end);
        let (kept, excess) = text.split_at(end);
        if excess.bytes().all(|byte| byte == b' ') {
            return Ok(Cell::Text(kept));
        }
        let characters = text.trim_end_matches(' ').chars().count();
        let message = format!(
            "`{}` is a {type_name}({limit}), and a value for it has {characters} characters.",
            field.name
        );
        Err(Class::ExceedLimitLength.error(message))
    })?;
    pad_char_column(&cut, field)
}

/// Pads the strings of a CHAR(n) column with spaces. Spark does this both when it writes and when
/// it reads, since a file may come from elsewhere.
pub(super) fn pad_char_column(column: &Rc<Column>, field: &Field) -> Result<Rc<Column>> {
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

/// An empty string shares its folder with NULL, so it is read back as NULL.
fn through_folder_name(column: &Column) -> Result<Rc<Column>> {
    map_values(column, |cell| {
        if column.data_type() == DataType::Binary {
            // Spark casts the bytes to a string to name the folder, and that cast can fail.
            binary::to_string(cell.text())?;
        }
        match cell {
            Cell::Text("" | DEFAULT_PARTITION) => Ok(Cell::Null),
            _ => Ok(cell),
        }
    })
}

fn truncate_timestamps(column: Rc<Column>) -> Result<Rc<Column>> {
    if !column.data_type().is_timestamp() {
        return Ok(column);
    }
    map_values(&column, |cell| {
        Ok(Cell::Int(datetime::truncate(
            cell.int(),
            TEXT_TIMESTAMP_DIGITS,
        )))
    })
}
