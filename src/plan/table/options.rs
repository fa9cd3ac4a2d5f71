//! What a CREATE TABLE says about where and how the rows are kept.
//!
//! Spark's `USING csv OPTIONS (path 'rows.csv')` and Flink's `WITH ('path' = 'rows.csv')` both
//! reach this file as a list of keys and values. `connector/values.rs` adds the methods that parse
//! the values of Flink's options.

use super::file::FileFormat;
use crate::base::error::{Class, Error, Result};
use crate::data::{Dialect, Field};
use crate::sql::ast::{ColumnDefinition, CreateTable, Name};

/// A CREATE TABLE, read by the rules of one dialect.
pub(in crate::plan) struct CreateTableOptions<'c> {
    pub dialect: Dialect,
    pub create: &'c CreateTable,
}

impl<'c> CreateTableOptions<'c> {
    /// The value of an option. If the option is given twice, the last value counts.
    pub fn get(&self, key: &str) -> Option<&'c Name> {
        let mut options = self.create.options.iter();
        let option = options.rfind(|option| self.dialect.same_name(&option.key.text, key))?;
        Some(&option.value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn require(&self, key: &str) -> Result<&'c Name> {
        self.get(key).ok_or_else(|| {
            let message = format!("The table has no {key}. Write {}.", self.example());
            Class::WeirInvalidQuery.at(self.create.name.span, message)
        })
    }

    /// The options of a table over a CSV file, for an error to show.
    pub fn example(&self) -> &'static str {
        if self.dialect.is_spark() {
            "USING csv OPTIONS (path 'rows.csv')"
        } else {
            "WITH ('connector' = 'filesystem', 'path' = 'rows.csv', 'format' = 'csv')"
        }
    }

    /// The error for a format that Weir cannot read. `noun` is what the message calls it.
    pub fn unreadable(&self, noun: &str, format: &Name) -> Error {
        let mut error = Error::unsupported(format!("the {noun} `{}`", format.text));
        error.message += &format!(" Put the rows in a file, and write {}.", self.example());
        error.at(format.span)
    }

    /// The stored columns of the column list, without the computed ones.
    pub fn declared_fields(&self) -> Vec<Field> {
        let mut fields = Vec::new();
        for (name, definition) in &self.create.columns {
            if let ColumnDefinition::Stored(data_type, length) = *definition {
                fields.push(Field {
                    name: name.text.clone(),
                    data_type,
                    length,
                });
            }
        }
        fields
    }

    /// The format of a Spark table, which is Parquet by default. A Flink table's format belongs to
    /// its connector, so here it counts as CSV.
    pub(super) fn file_format(&self) -> Result<FileFormat> {
        if !self.dialect.is_spark() {
            return Ok(FileFormat::Csv);
        }
        match self.get("format") {
            Some(name) => {
                FileFormat::named(&name.text).ok_or_else(|| self.unreadable("format", name))
            }
            None => Ok(FileFormat::Parquet),
        }
    }
}
