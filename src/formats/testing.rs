//! What the tests of the formats and of the import share: the two dialects, a way to set up a CSV
//! format, and a way to print the rows that were read.

use super::csv::CsvFormat;
use super::file_rows::FileRows;
use crate::base::settings::Engine;
use crate::data::Dialect;

pub const SPARK: Dialect = Dialect::in_utc(Engine::Spark);
pub const FLINK: Dialect = Dialect::in_utc(Engine::Flink);

pub fn format(dialect: Dialect, options: &[(&str, &str)]) -> CsvFormat {
    let mut format = CsvFormat::new(dialect);
    for (key, value) in options {
        format.set(key, value).unwrap();
    }
    format
}

/// Prints each row in the form `1|Ann|NULL`.
pub fn printed(table: &FileRows) -> Vec<String> {
    let batch = &table.rows;
    let print_cell = |(cell, data_type)| SPARK.print(cell, data_type).unwrap_or("NULL".into());
    let print_row = |row| {
        let cells: Vec<String> = batch
            .cells(row)
            .zip(batch.types())
            .map(print_cell)
            .collect();
        cells.join("|")
    };
    (0..batch.rows()).map(print_row).collect()
}
