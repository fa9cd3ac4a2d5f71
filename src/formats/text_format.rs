//! The formats in which a table's files can be written, behind one interface.
//!
//! A format starts out with its engine's defaults. The analyzer then passes it each option of the
//! CREATE TABLE statement, asks it for the columns if the statement declares none, and has it read
//! each file.

use super::csv::CsvFormat;
use super::file_rows::FileRows;
use super::json::{FlinkJson, FlinkJsonKind, SparkJson};
use crate::base::error::Result;
use crate::data::{Dialect, Field};

/// A format, with its options.
pub enum TextFormat {
    /// CSV, for either engine.
    Csv(CsvFormat),
    /// Spark's `json`.
    SparkJson(SparkJson),
    /// Flink's `json` or `debezium-json`.
    FlinkJson(FlinkJson),
}

impl TextFormat {
    pub fn csv(dialect: Dialect) -> TextFormat {
        TextFormat::Csv(CsvFormat::new(dialect))
    }

    pub fn json(dialect: Dialect) -> TextFormat {
        if dialect.is_spark() {
            TextFormat::SparkJson(SparkJson::new(dialect))
        } else {
            TextFormat::FlinkJson(FlinkJson::new(dialect, FlinkJsonKind::Plain))
        }
    }

    pub fn debezium(dialect: Dialect) -> TextFormat {
        TextFormat::FlinkJson(FlinkJson::new(dialect, FlinkJsonKind::Debezium))
    }

    pub fn is_csv(&self) -> bool {
        matches!(self, TextFormat::Csv(_))
    }

    /// Whether the records can update and delete rows, and not only insert them.
    pub fn is_changelog(&self) -> bool {
        matches!(self, TextFormat::FlinkJson(format) if format.is_debezium())
    }

    /// Applies one table option. Fails if the format has no such option, or if the value is
    /// invalid.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match self {
            TextFormat::Csv(format) => format.set(key, value),
            TextFormat::SparkJson(format) => format.set(key, value),
            TextFormat::FlinkJson(format) => format.set(key, value),
        }
    }

    /// Whether every line break ends a record. Only then can a task start reading in the middle of
    /// a file, so that several tasks can share it.
    pub fn is_splittable(&self) -> bool {
        match self {
            TextFormat::Csv(format) => !format.syntax().multi_line,
            TextFormat::SparkJson(format) => !format.is_multi_line(),
            TextFormat::FlinkJson(_) => true,
        }
    }

    /// Infers the columns of a Spark table that declares none, from the name and the text of each
    /// of its files. Flink never infers columns.
    pub fn infer_schema(&self, files: &[(&String, &String)]) -> Result<Vec<Field>> {
        match self {
            TextFormat::Csv(format) => format.discover(files),
            TextFormat::SparkJson(format) => format.discover(files),
            TextFormat::FlinkJson(_) => Ok(Vec::new()),
        }
    }

    /// Reads `text` into rows with these `fields`. Messages refer to the text as `file`.
    pub fn read(&self, file: &str, text: &str, fields: &[Field]) -> Result<FileRows> {
        match self {
            TextFormat::Csv(format) => format.read(file, text, fields),
            TextFormat::SparkJson(format) => format.read(file, text, fields),
            TextFormat::FlinkJson(format) => format.read(file, text, fields),
        }
    }
}
