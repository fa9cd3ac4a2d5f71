//! Spark's writes to a table: INSERT, INSERT OVERWRITE and CREATE TABLE ... AS.
//!
//! Each task writes files of its own: one for each value of the partition columns that it holds, in
//! a folder named after that value.
//!
//! ```text
//! country=NO/part-00000.parquet    written by task 0
//! country=SE/part-00001.parquet    written by task 0
//! country=NO/part-00002.parquet    written by task 1
//! ```
//!
//! So many tasks and many values make many small files, and a later scan pays for them. Spark's
//! counterparts are `InsertIntoHadoopFsRelationCommand` and `FileFormatWriter`.

use std::collections::{BTreeMap, BTreeSet};

use super::Table;
use super::file::TableFile;
use super::options::CreateTableOptions;
use super::storage::TableStorage;
use super::write_options::OverwriteMode;
use crate::base::error::Result;
use crate::base::limits;
use crate::base::units::Bytes;
use crate::data::{Batch, Dialect, Row, unsafe_row};
use crate::plan::statistics::Extent;
use crate::sql::ast::CreateTable;

impl Table {
    /// Appends the rows of each task to the table, as new files.
    pub(in crate::plan) fn write(
        &mut self,
        dialect: Dialect,
        create: &CreateTable,
        tasks: &[Batch],
    ) -> Result<()> {
        let storage = TableStorage::new(&CreateTableOptions { dialect, create }, self.format)?;
        let data_columns = self.data_columns();
        let mut file_number = self.next_file_number();
        for task_rows in tasks {
            let rows = storage.rows_read_back(task_rows, &self.fields, data_columns)?;
            let mut rows_by_partition: BTreeMap<Row, Vec<u32>> = BTreeMap::new();
            for row in 0..rows.rows() {
                let partition = partition_values(&rows, row, data_columns);
                rows_by_partition
                    .entry(partition)
                    .or_default()
                    .push(row as u32);
            }
            limits::TASKS.check((self.files.len() + rows_by_partition.len()) as u64)?;
            for (partition, members) in rows_by_partition {
                let folder = self.folder_of(dialect, &partition);
                let path = format!("{folder}part-{file_number:05}.{}", self.format);
                self.add_written_file(path, rows.take(&members));
                file_number += 1;
            }
        }
        self.statistics = None;
        limits::RESULT_ROWS.check(self.rows())
    }

    /// Replaces the whole table by the new rows, or in dynamic mode only the partitions that they
    /// fall in.
    pub(in crate::plan) fn overwrite(
        &mut self,
        dialect: Dialect,
        create: &CreateTable,
        tasks: &[Batch],
    ) -> Result<()> {
        let storage = TableStorage::new(&CreateTableOptions { dialect, create }, self.format)?;
        if storage.overwrite_mode() == OverwriteMode::Dynamic && self.partition_columns > 0 {
            let data_columns = self.data_columns();
            let mut replaced = BTreeSet::new();
            for task_rows in tasks {
                // A row replaces its partition even if the reader would skip it.
                let rows = storage.values_read_back(task_rows, &self.fields, data_columns)?;
                for row in 0..rows.rows() {
                    replaced.insert(partition_values(&rows, row, data_columns));
                }
            }
            self.files
                .retain(|file| !replaced.contains(&partition_values(&file.rows, 0, data_columns)));
        } else {
            self.files.clear();
        }
        self.write(dialect, create, tasks)
    }

    /// The number of columns that are stored inside the files. The partition columns follow them.
    fn data_columns(&self) -> usize {
        self.fields.len() - self.partition_columns
    }

    /// The folder for these values of the partition columns, such as `year=2025/month=1/`.
    fn folder_of(&self, dialect: Dialect, partition: &Row) -> String {
        let mut folder = String::new();
        for (value, field) in partition.iter().zip(&self.fields[self.data_columns()..]) {
            let text = dialect
                .print(value.cell(), field.data_type)
                .unwrap_or_default();
            folder += &format!("{}={text}/", field.name);
        }
        folder
    }

    /// Adds a file that holds `rows`. They are never encoded, so its size is what they take in
    /// Spark's row layout.
    fn add_written_file(&mut self, path: String, rows: Batch) {
        let size = Bytes(unsafe_row::sizes(&rows).iter().sum());
        let mut file = TableFile::new(path, size, rows);
        for (position, column) in file.rows.columns().iter().enumerate() {
            // A columnar file has statistics in its footer, and a partition's value is in the path.
            if self.format.is_columnar() || position >= self.data_columns() {
                file.extents[position] = Some(Extent::of(column.cells()));
            }
        }
        self.files.push(file);
    }

    /// A dynamic overwrite leaves gaps among the numbers, so the count of files alone could be the
    /// number of a file that still exists.
    fn next_file_number(&self) -> usize {
        let last_number = self
            .files
            .last()
            .and_then(|last| number_in_name(&last.path));
        let after_last = last_number.map_or(0, |number| number as usize + 1);
        after_last.max(self.files.len())
    }
}

/// The 7 in `part-00007.parquet`.
fn number_in_name(path: &str) -> Option<u32> {
    let (_, rest) = path.rsplit_once("part-")?;
    let (number, _extension) = rest.split_once('.')?;
    number.parse().ok()
}

/// A row's values in the partition columns, which follow the first `data_columns`.
fn partition_values(rows: &Batch, row: usize, data_columns: usize) -> Row {
    rows.cells(row)
        .skip(data_columns)
        .map(|cell| cell.canonical().to_value())
        .collect()
}
