//! A table's rows: read from the scenario's files, or written by the script itself.

mod storage;
mod write_options;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::rc::Rc;

use storage::TableStorage;
use write_options::{OverwriteMode, WriteOptions};

use super::statistics::{Extent, TableStatistics};
use super::{ConnectorOptions, connector};
use crate::base::error::{Class, Error, Result, comma_list};
use crate::base::files::Files;
use crate::base::limits;
use crate::base::units::Bytes;
use crate::data::{Batch, Dialect, Field, Length, Row, RowKind, unsafe_row};
use crate::formats::{Malformed, TextFormat};
use crate::sql::ast::{ColumnDefinition, CreateTable, Name, Property};

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub name: String,
    pub fields: Vec<Field>,
    pub format: FileFormat,
    /// One for each file, in order of their names.
    pub partitions: Vec<TableFile>,
    /// The last so many columns have one value in each file.
    pub partition_columns: usize,
    /// As against a temporary view.
    pub is_in_catalog: bool,
    /// What `ANALYZE TABLE` found.
    pub statistics: Option<TableStatistics>,
    /// How a stream reads it.
    pub feed: Option<Rc<ConnectorOptions>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileFormat {
    Csv,
    Json,
    Parquet,
    Orc,
}

/// One file.
#[derive(Clone, Debug, PartialEq)]
pub struct TableFile {
    pub file: String,
    pub size: Bytes,
    pub rows: Batch,
    /// The byte at which each row starts. `None` if the file can be read only from its beginning.
    pub offsets: Option<Vec<u64>>,
    /// For each column, what the file is known to hold without being read.
    pub extents: Vec<Option<Extent>>,
    /// What each row does to the table. Empty if they all insert.
    pub kinds: Vec<RowKind>,
    /// The rows that a scan drops if it reads the columns in which they are malformed.
    pub malformed: Vec<Malformed>,
}

impl FileFormat {
    pub fn is_columnar(self) -> bool {
        matches!(self, FileFormat::Parquet | FileFormat::Orc)
    }
}

impl fmt::Display for FileFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// What a CREATE says about where and how the rows are kept.
pub(super) struct TableOptions<'c> {
    pub dialect: Dialect,
    pub create: &'c CreateTable,
}

impl<'c> TableOptions<'c> {
    pub fn get(&self, key: &str) -> Option<&'c Name> {
        let options = self.create.options.iter();
        options
            .rev()
            .find(|option| self.dialect.same_name(&option.key.text, key))
            .map(|option| &option.value)
    }

    pub fn example(&self) -> &'static str {
        match self.dialect.is_spark() {
            true => "USING csv OPTIONS (path 'rows.csv')",
            false => "WITH ('connector' = 'filesystem', 'path' = 'rows.csv', 'format' = 'csv')",
        }
    }

    pub fn require(&self, key: &str) -> Result<&'c Name> {
        let message = format!("The table has no {key}. Write {}.", self.example());
        self.get(key)
            .ok_or_else(|| Class::WeirInvalidQuery.at(self.create.name.span, message))
    }

    pub fn refusal(&self, key: &str, value: &Name) -> Error {
        let mut error = Error::unsupported(format!("the {key} `{}`", value.text));
        error.message += &format!(" Put the rows in a file, and write {}.", self.example());
        error.at(value.span)
    }

    pub fn declared_fields(&self) -> Vec<Field> {
        let stored = self
            .create
            .columns
            .iter()
            .filter_map(|(name, definition)| match definition {
                &ColumnDefinition::Stored(data_type, length) => Some(Field {
                    name: name.text.clone(),
                    data_type,
                    length,
                }),
                ColumnDefinition::Computed(_) => None,
            });
        stored.collect()
    }

    fn format(&self) -> Result<FileFormat> {
        if !self.dialect.is_spark() {
            return Ok(FileFormat::Csv);
        }
        if self.get("format").is_none() {
            return Ok(FileFormat::Parquet);
        }
        let (given, known) = (
            self.require("format")?,
            [
                FileFormat::Csv,
                FileFormat::Json,
                FileFormat::Parquet,
                FileFormat::Orc,
            ],
        );
        known
            .into_iter()
            .find(|format| format.to_string().eq_ignore_ascii_case(&given.text))
            .ok_or(self.refusal("format", given))
    }

    /// A table in the catalog hands Spark's CSV reader a STRING for such a column, but a temporary
    /// view does not.
    fn refuse_lengths_in_csv_view(&self) -> Result<()> {
        if !self.create.is_view || self.format()? != FileFormat::Csv {
            return Ok(());
        }
        for (name, definition) in &self.create.columns {
            if matches!(definition, ColumnDefinition::Stored(_, length) if *length != Length::Any) {
                let mut error = Error::unsupported(
                    "CHAR(n) and VARCHAR(n) in a temporary view over a CSV file",
                );
                error.message +=
                    " Spark fails to read such a column. Declare it STRING, or use CREATE TABLE.";
                return Err(error.at(name.span));
            }
        }
        Ok(())
    }

    fn text_format(&self, format: FileFormat) -> Result<TextFormat> {
        let mut text_format = match format {
            FileFormat::Csv => TextFormat::csv(self.dialect),
            FileFormat::Json => TextFormat::json(self.dialect),
            FileFormat::Parquet | FileFormat::Orc => {
                let name = Name {
                    text: format.to_string(),
                    span: self.require("path")?.span,
                };
                return Err(self.refusal("file format", &name));
            }
        };
        for Property { key, value } in &self.create.options {
            if !["format", "path"]
                .iter()
                .any(|own| self.dialect.same_name(&key.text, own))
            {
                text_format
                    .set(&key.text, &value.text)
                    .map_err(|error| error.at(key.span.to(value.span)))?;
            }
        }
        Ok(text_format)
    }
}

impl Table {
    /// A table without rows. As in Spark, the columns that it is partitioned by go last.
    pub fn stored(dialect: Dialect, create: &CreateTable, mut fields: Vec<Field>) -> Result<Table> {
        // Flink leaves the columns where they are declared, and the folders of a sink's files
        // change none of its rows.
        let partitioned_by = if dialect.is_spark() {
            &create.partitioned_by[..]
        } else {
            &[]
        };
        for name in partitioned_by {
            let missing = || {
                Class::ColumnNotDefinedInTable
                    .at(name.span, format!("There is no column `{}`.", name.text))
            };
            let position = fields
                .iter()
                .position(|it| dialect.same_name(&it.name, &name.text))
                .ok_or_else(missing)?;
            fields[position..].rotate_left(1);
        }
        if fields.len() <= partitioned_by.len() {
            return Err(
                Class::WeirInvalidQuery.at(create.name.span, "The table has no columns to read.")
            );
        }
        Ok(Table {
            name: create.name.text.clone(),
            fields,
            format: TableOptions { dialect, create }.format()?,
            partitions: Vec::new(),
            partition_columns: partitioned_by.len(),
            is_in_catalog: !create.is_view,
            statistics: None,
            feed: None,
        })
    }

    pub fn load(
        dialect: Dialect,
        create: &CreateTable,
        files: &Files,
        warnings: &mut Vec<String>,
    ) -> Result<Table> {
        let options = TableOptions { dialect, create };
        if !dialect.is_spark() {
            return connector::load(&options, files, warnings);
        }
        if !create.is_view && options.get("path").is_none() {
            WriteOptions::read(&options, options.format()?)?;
            return Table::stored(dialect, create, options.declared_fields());
        }
        if let Some(column) = create.partitioned_by.first() {
            return Err(
                Error::unsupported("PARTITIONED BY over a scenario's files").at(column.span)
            );
        }
        options.refuse_lengths_in_csv_view()?;
        let format = options.text_format(options.format()?)?;
        let found = files_under(options.require("path")?, files)?;
        let fields = if create.columns.is_empty() {
            format.discover(&found)?
        } else {
            options.declared_fields()
        };
        let mut table = Table::stored(dialect, create, fields)?;
        table.read_files(&format, &found, warnings)?;
        for file in &mut table.partitions {
            let columns = file.rows.columns().iter().zip(&table.fields);
            let padded = columns
                .map(|(column, field)| storage::padded(column, field))
                .collect::<Result<_>>()?;
            file.rows = Batch::new(padded, file.rows.rows());
        }
        Ok(table)
    }

    pub(super) fn read_files(
        &mut self,
        format: &TextFormat,
        files: &[(&String, &String)],
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        for &(file, text) in files {
            let read = format.read(file, text, &self.fields)?;
            warnings.extend(read.warnings);
            let (size, extents) = (Bytes(text.len() as u64), vec![None; self.fields.len()]);
            let offsets = format
                .is_splittable()
                .then(|| line_offsets(text, &read.lines));
            self.partitions.push(TableFile {
                file: file.clone(),
                size,
                rows: read.rows,
                offsets,
                extents,
                kinds: read.kinds,
                malformed: read.malformed,
            });
        }
        Ok(())
    }

    /// Adds a file for each task that has rows, and within that for each value of the partition
    /// columns.
    pub fn write(&mut self, dialect: Dialect, create: &CreateTable, tasks: &[Batch]) -> Result<()> {
        let storage = TableStorage::new(&TableOptions { dialect, create }, self.format)?;
        let first_key = self.fields.len() - self.partition_columns;
        let mut number = self.next_file_number();
        for rows in tasks {
            let rows = storage.round_trip(rows, &self.fields, first_key)?;
            let mut files: BTreeMap<Row, Vec<u32>> = BTreeMap::new();
            for row in 0..rows.rows() {
                files
                    .entry(partition_values(&rows, row, first_key))
                    .or_default()
                    .push(row as u32);
            }
            limits::TASKS.check((self.partitions.len() + files.len()) as u64)?;
            for (key, members) in files {
                let folders = key
                    .iter()
                    .zip(&self.fields[first_key..])
                    .map(|(value, field)| {
                        format!(
                            "{}={}/",
                            field.name,
                            dialect
                                .print(value.cell(), field.data_type)
                                .unwrap_or_default()
                        )
                    });
                let file = format!(
                    "{}part-{number:05}.{}",
                    folders.collect::<String>(),
                    self.format
                );
                number += 1;
                let rows = rows.take(&members);
                let is_known = |column: usize| self.format.is_columnar() || column >= first_key;
                let extents = (0..self.fields.len())
                    .map(|at| is_known(at).then(|| Extent::of(rows.columns()[at].cells())));
                let (size, extents) = (
                    Bytes(unsafe_row::sizes(&rows).iter().sum()),
                    extents.collect(),
                );
                self.partitions.push(TableFile {
                    file,
                    size,
                    rows,
                    offsets: None,
                    extents,
                    kinds: Vec::new(),
                    malformed: Vec::new(),
                });
            }
        }
        self.statistics = None;
        limits::RESULT_ROWS.check(self.rows())
    }

    /// `INSERT OVERWRITE`: the new rows replace the whole table, or in dynamic mode only the
    /// partitions that they fall in.
    pub fn overwrite(
        &mut self,
        dialect: Dialect,
        create: &CreateTable,
        tasks: &[Batch],
    ) -> Result<()> {
        let storage = TableStorage::new(&TableOptions { dialect, create }, self.format)?;
        if storage.overwrite_mode() == OverwriteMode::Dynamic && self.partition_columns > 0 {
            let first_key = self.fields.len() - self.partition_columns;
            let mut replaced = BTreeSet::new();
            for rows in tasks {
                let rows = storage.values_read_back(rows, &self.fields, first_key)?;
                replaced
                    .extend((0..rows.rows()).map(|row| partition_values(&rows, row, first_key)));
            }
            self.partitions
                .retain(|file| !replaced.contains(&partition_values(&file.rows, 0, first_key)));
        } else {
            self.partitions.clear();
        }
        self.write(dialect, create, tasks)
    }

    /// A dynamic overwrite leaves gaps among the numbers, so the count of files could name a file
    /// that still exists.
    fn next_file_number(&self) -> usize {
        let number_of = |file: &TableFile| {
            file.file
                .rsplit_once("part-")?
                .1
                .split_once('.')?
                .0
                .parse::<u32>()
                .ok()
        };
        let after_last = self
            .partitions
            .last()
            .and_then(number_of)
            .map_or(0, |last| last as usize + 1);
        after_last.max(self.partitions.len())
    }

    /// Of a Flink table.
    pub fn feed(&self) -> &ConnectorOptions {
        self.feed.as_ref().expect("a Flink table has a connector")
    }

    pub fn rows(&self) -> u64 {
        self.partitions
            .iter()
            .map(|file| file.rows.rows() as u64)
            .sum()
    }

    pub fn size(&self) -> Bytes {
        self.partitions.iter().map(|file| file.size).sum()
    }

    /// As Spark's plans name it. A temporary view's files have no name there.
    pub fn qualified_name(&self) -> String {
        if self.is_in_catalog {
            format!("spark_catalog.default.{}", self.name.to_lowercase())
        } else {
            String::new()
        }
    }
}

/// A row's values in the partition columns, which are those from `first_key` on.
fn partition_values(rows: &Batch, row: usize, first_key: usize) -> Row {
    rows.cells(row)
        .skip(first_key)
        .map(|cell| cell.canonical().to_value())
        .collect()
}

/// The byte at which each of `lines`, counted from 1, starts.
fn line_offsets(text: &str, lines: &[u64]) -> Vec<u64> {
    let bytes = text.as_bytes();
    let ends_line = |&at: &usize| {
        bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
    };
    let ends: Vec<usize> = match text.contains('\r') {
        true => (0..bytes.len()).filter(ends_line).collect(),
        false => text.match_indices('\n').map(|(at, _)| at).collect(),
    };
    let starts: Vec<usize> = [0]
        .into_iter()
        .chain(ends.into_iter().map(|end| end + 1))
        .collect();
    lines
        .iter()
        .map(|line| starts[*line as usize - 1] as u64)
        .collect()
}

/// The file that `path` names, or every file in the folder that it names. Never none.
pub(super) fn files_under<'f>(
    path: &Name,
    files: &'f Files,
) -> Result<Vec<(&'f String, &'f String)>> {
    let found: Vec<_> = files
        .iter()
        .filter(|(name, _)| super::is_under(name, &path.text))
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
