//! Reads a table from the scenario's files.
//!
//! The files are parsed whole, during analysis. A scan later only hands out the rows, but it is
//! still split by bytes, as Spark's is, so the place where each row starts is recorded too.

use super::Table;
use super::file::{FileFormat, TableFile};
use super::options::CreateTableOptions;
use super::storage::pad_char_column;
use super::write_options::WriteOptions;
use crate::base::error::{Class, Error, Result, comma_list};
use crate::base::files::{Files, is_under};
use crate::base::units::Bytes;
use crate::data::{Batch, Length};
use crate::formats::TextFormat;
use crate::sql::ast::{ColumnDefinition, Name, Property};

impl Table {
    /// Loads a Spark table that has no `AS SELECT`. Without a column list, its schema is inferred
    /// from its files.
    pub(in crate::plan) fn load_for_spark(
        options: &CreateTableOptions<'_>,
        files: &Files,
        warnings: &mut Vec<String>,
    ) -> Result<Table> {
        let &CreateTableOptions { dialect, create } = options;
        // A managed table has no path. It starts empty, and INSERT fills it.
        if !create.is_view && !options.has("path") {
            WriteOptions::read(options, options.file_format()?)?;
            return Table::empty(dialect, create, options.declared_fields());
        }
        if let Some(column) = create.partitioned_by.first() {
            let feature = "PARTITIONED BY over a scenario's files";
            return Err(Error::unsupported(feature).at(column.span));
        }
        let file_format = options.file_format()?;
        if create.is_view && file_format == FileFormat::Csv {
            refuse_lengths_in_csv_view(options)?;
        }

        let reader = configured_reader(options, file_format)?;
        let found = files_under(options.require("path")?, files)?;
        let fields = if create.columns.is_empty() {
            reader.infer_schema(&found)?
        } else {
            options.declared_fields()
        };
        let mut table = Table::empty(dialect, create, fields)?;
        table.read_files(&reader, &found, warnings)?;
        table.pad_char_columns()?;
        Ok(table)
    }

    /// Parses `files`, each given by its path and its text, and adds them to the table.
    pub(in crate::plan) fn read_files(
        &mut self,
        reader: &TextFormat,
        files: &[(&String, &String)],
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        for &(path, text) in files {
            let parsed = reader.read(path, text, &self.fields)?;
            warnings.extend(parsed.warnings);
            let mut file = TableFile::new(path.clone(), Bytes(text.len() as u64), parsed.rows);
            file.kinds = parsed.kinds;
            file.malformed = parsed.malformed;
            if reader.is_splittable() {
                file.offsets = Some(line_offsets(text, &parsed.lines));
            }
            self.files.push(file);
        }
        Ok(())
    }

    fn pad_char_columns(&mut self) -> Result<()> {
        for file in &mut self.files {
            let mut columns = Vec::new();
            for (column, field) in file.rows.columns().iter().zip(&self.fields) {
                columns.push(pad_char_column(column, field)?);
            }
            file.rows = Batch::new(columns, file.rows.rows());
        }
        Ok(())
    }
}

/// Returns the path and the text of the file that `path` names, or of every file in the folder that
/// it names. Finding no file is an error.
pub(in crate::plan) fn files_under<'f>(
    path: &Name,
    files: &'f Files,
) -> Result<Vec<(&'f String, &'f String)>> {
    let found: Vec<_> = files
        .iter()
        .filter(|(name, _)| is_under(name, &path.text))
        .collect();
    if found.is_empty() {
        let known = if files.is_empty() {
            "no files".into()
        } else {
            comma_list(files.keys())
        };
        let message = format!(
            "There is no file or folder `{}`. The scenario has {known}.",
            path.text
        );
        return Err(Class::PathNotFound.at(path.span, message));
    }
    Ok(found)
}

/// Creates the reader for `format`, and hands it the table's other options.
fn configured_reader(options: &CreateTableOptions<'_>, format: FileFormat) -> Result<TextFormat> {
    let dialect = options.dialect;
    let mut reader = match format {
        FileFormat::Csv => TextFormat::csv(dialect),
        FileFormat::Json => TextFormat::json(dialect),
        FileFormat::Parquet | FileFormat::Orc => {
            // The format may be only the default, so the error points at the path.
            let name = Name {
                text: format.to_string(),
                span: options.require("path")?.span,
            };
            return Err(options.unreadable("file format", &name));
        }
    };
    for Property { key, value } in &options.create.options {
        if dialect.same_name(&key.text, "format") || dialect.same_name(&key.text, "path") {
            continue;
        }
        reader
            .set(&key.text, &value.text)
            .map_err(|error| error.at(key.span.to(value.span)))?;
    }
    Ok(reader)
}

/// Spark's CSV reader cannot read a CHAR(n) or a VARCHAR(n). A table in the catalog hands it a
/// STRING in place of such a column, but a temporary view does not.
fn refuse_lengths_in_csv_view(options: &CreateTableOptions<'_>) -> Result<()> {
    for (name, definition) in &options.create.columns {
        if matches!(definition, ColumnDefinition::Stored(_, length) if *length != Length::Any) {
            let feature = "CHAR(n) and VARCHAR(n) in a temporary view over a CSV file";
            let mut error = Error::unsupported(feature);
            error.message +=
                " Spark fails to read such a column. Declare it STRING, or use CREATE TABLE.";
            return Err(error.at(name.span));
        }
    }
    Ok(())
}

/// Returns the byte at which each of `lines` starts. Lines are numbered from 1, and end at `\n`,
/// `\r\n` or `\r`.
fn line_offsets(text: &str, lines: &[u64]) -> Vec<u64> {
    let mut starts = vec![0];
    if text.contains('\r') {
        let bytes = text.as_bytes();
        for (position, &byte) in bytes.iter().enumerate() {
            let next = position + 1;
            if byte == b'\n' || (byte == b'\r' && bytes.get(next) != Some(&b'\n')) {
                starts.push(next);
            }
        }
    } else {
        // Searching for a single character is much faster than looking at each byte.
        starts.extend(text.match_indices('\n').map(|(position, _)| position + 1));
    }
    lines
        .iter()
        .map(|&line| starts[line as usize - 1] as u64)
        .collect()
}
