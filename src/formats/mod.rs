//! Data files. A table's CSV or JSON is read as its engine's connector reads it, strictness
//! included. A user's own file first goes through [`import`], which forgives what the connectors do
//! not and writes a CSV that they accept.

mod discover;
mod field;
mod flink_json;
pub mod generator;
pub mod import;
mod jackson;
mod json;
mod malformed;
mod options;
mod read;
mod records;
mod spark_records;
mod time_formats;

use flink_json::FlinkJson;
use json::JsonFormat;
pub use malformed::Malformed;
use options::CsvFormat;
use read::FileRows;

use crate::base::error::Result;
use crate::data::{Dialect, Field};

pub enum TextFormat {
    Csv(CsvFormat),
    Json(JsonFormat),
    FlinkJson(FlinkJson),
}

impl TextFormat {
    pub fn csv(dialect: Dialect) -> TextFormat {
        TextFormat::Csv(CsvFormat::new(dialect))
    }

    pub fn json(dialect: Dialect) -> TextFormat {
        match dialect.is_spark() {
            true => TextFormat::Json(JsonFormat::new(dialect)),
            false => TextFormat::FlinkJson(FlinkJson::new(dialect, false)),
        }
    }

    pub fn debezium(dialect: Dialect) -> TextFormat {
        TextFormat::FlinkJson(FlinkJson::new(dialect, true))
    }

    pub fn is_csv(&self) -> bool {
        matches!(self, TextFormat::Csv(_))
    }

    /// Whether its records can change and delete rows.
    pub fn is_changelog(&self) -> bool {
        matches!(self, TextFormat::FlinkJson(format) if format.is_debezium)
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match self {
            TextFormat::Csv(format) => format.set(key, value),
            TextFormat::Json(format) => format.set(key, value),
            TextFormat::FlinkJson(format) => format.set(key, value),
        }
    }

    /// Whether each line is a record, so that reading can start anywhere.
    pub fn is_splittable(&self) -> bool {
        match self {
            TextFormat::Csv(format) => !format.syntax().multi_line,
            TextFormat::Json(format) => !format.multi_line,
            TextFormat::FlinkJson(_) => true,
        }
    }

    /// The columns of a table that declares none, from the name and text of each of its files.
    pub fn discover(&self, files: &[(&String, &String)]) -> Result<Vec<Field>> {
        match self {
            TextFormat::Csv(format) => format.discover(files),
            TextFormat::Json(format) => format.discover(files),
            TextFormat::FlinkJson(_) => Ok(Vec::new()),
        }
    }

    pub fn read(&self, file: &str, text: &str, fields: &[Field]) -> Result<FileRows> {
        match self {
            TextFormat::Csv(format) => format.read(file, text, fields),
            TextFormat::Json(format) => format.read(file, text, fields),
            TextFormat::FlinkJson(format) => format.read(file, text, fields),
        }
    }
}

#[cfg(test)]
mod testing {
    use super::options::CsvFormat;
    use super::read::FileRows;
    use crate::base::settings::Engine;
    use crate::data::Dialect;

    pub const SPARK: Dialect = Dialect::in_utc(Engine::Spark);
    pub const FLINK: Dialect = Dialect::in_utc(Engine::Flink);

    pub fn format(dialect: Dialect, options: &[(&str, &str)]) -> CsvFormat {
        let mut format = CsvFormat::new(dialect);
        options
            .iter()
            .for_each(|(key, value)| format.set(key, value).unwrap());
        format
    }

    /// Each row as `1|Ann|NULL`.
    pub fn printed(table: &FileRows) -> Vec<String> {
        let print = |(cell, data_type)| SPARK.print(cell, data_type).unwrap_or("NULL".into());
        let row = |row| {
            table
                .rows
                .cells(row)
                .zip(table.rows.types())
                .map(print)
                .collect::<Vec<_>>()
                .join("|")
        };
        (0..table.rows.rows()).map(row).collect()
    }
}
