//! A table and its rows, which are read from the scenario's files or written by the script itself.
//!
//! Weir keeps every table in memory, but remembers it as a list of *files*. Files matter to a real
//! engine. Spark cuts them into the splits of its scan tasks, estimates a table's size from theirs,
//! and skips a file whose folder or statistics rule out a filter. To a Flink source, a file is a
//! split or a Kafka partition.
//!
//! Read this file and `file.rs` first.
//!
//! | File | Its job |
//! |---|---|
//! | `options.rs` | What a CREATE TABLE says |
//! | `read.rs` | Parses a scenario's files into rows |
//! | `write.rs` | Spark's INSERT and INSERT OVERWRITE |
//! | `storage.rs`, `write_options.rs` | What becomes of a value that Spark writes and reads back |
//!
//! A Flink table is described further by its connector, in `plan/connector/`.

mod file;
mod options;
mod read;
mod storage;
mod write;
mod write_options;

use std::rc::Rc;

pub use file::{FileFormat, TableFile};
pub(super) use options::CreateTableOptions;
pub(super) use read::files_under;

use super::ConnectorOptions;
use super::statistics::TableStatistics;
use crate::base::error::{Class, Result};
use crate::base::units::Bytes;
use crate::data::{Dialect, Field};
use crate::sql::ast::{CreateTable, Name};

/// A table with all its rows. In Spark it would be a `CatalogTable` and its `HadoopFsRelation`.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub name: String,
    /// The stored columns. Computed columns are added by a projection above the scan.
    pub fields: Vec<Field>,
    pub format: FileFormat,
    /// The table's files: those that were read, in the order of their names, and then those that
    /// were written.
    pub files: Vec<TableFile>,
    /// The number of columns in PARTITIONED BY. They are the last of `fields`, and each has only
    /// one value in a file.
    pub partition_columns: usize,
    /// False for a temporary view over files, which cannot have statistics.
    pub is_in_catalog: bool,
    /// What ANALYZE TABLE has found since the last write.
    pub statistics: Option<TableStatistics>,
    /// How a stream reads the table. Only a Flink table has this.
    pub connector: Option<Rc<ConnectorOptions>>,
}

impl Table {
    /// Creates a table without rows.
    pub(super) fn empty(
        dialect: Dialect,
        create: &CreateTable,
        mut fields: Vec<Field>,
    ) -> Result<Table> {
        // Spark moves the partition columns to the end. Flink leaves them where they are declared,
        // and the folders of a sink's files change none of its rows.
        let partitioned_by: &[Name] = if dialect.is_spark() {
            &create.partitioned_by
        } else {
            &[]
        };
        for name in partitioned_by {
            let is_named = |field: &Field| dialect.same_name(&field.name, &name.text);
            let Some(position) = fields.iter().position(is_named) else {
                let message = format!("There is no column `{}`.", name.text);
                return Err(Class::ColumnNotDefinedInTable.at(name.span, message));
            };
            let field = fields.remove(position);
            fields.push(field);
        }
        if fields.len() <= partitioned_by.len() {
            let message = "The table has no columns to read.";
            return Err(Class::WeirInvalidQuery.at(create.name.span, message));
        }
        Ok(Table {
            name: create.name.text.clone(),
            fields,
            format: CreateTableOptions { dialect, create }.file_format()?,
            files: Vec::new(),
            partition_columns: partitioned_by.len(),
            is_in_catalog: !create.is_view,
            statistics: None,
            connector: None,
        })
    }

    /// How a stream reads the table, which has to be a Flink table.
    pub fn connector(&self) -> &ConnectorOptions {
        self.connector
            .as_ref()
            .expect("a Flink table has a connector")
    }

    pub fn rows(&self) -> u64 {
        self.files.iter().map(|file| file.rows.rows() as u64).sum()
    }

    /// The total size of the table's files.
    pub fn size(&self) -> Bytes {
        self.files.iter().map(|file| file.size).sum()
    }

    /// The table's name in Spark's plans. A temporary view's files have no name there.
    pub fn qualified_name(&self) -> String {
        if self.is_in_catalog {
            format!("spark_catalog.default.{}", self.name.to_lowercase())
        } else {
            String::new()
        }
    }
}
