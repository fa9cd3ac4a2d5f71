//! From the text of a file to rows.
//!
//! CSV and JSON are loosely specified, and Spark and Flink fill the gaps differently. The CSV field
//! `yes` in a BOOLEAN column is NULL to Spark and `false` to Flink. A row that is too short is
//! padded by Spark, and fails a Flink job. Weir reads a table as its engine's connector would,
//! quirks included, so that a query has the same result here as on a cluster. Unlike the engines,
//! it also warns about each value that was lost or changed on the way.
//!
//! Start with `text_format.rs`, the entry point, and follow it into `csv/` or `json/`. Both use
//! `field.rs` to turn one piece of text into a value, and both return the rows of `file_rows.rs`.
//!
//! Two modules stand apart. [`import`] cleans up a file that a person saved from a spreadsheet,
//! and writes a CSV that the connectors accept. [`generator`] makes rows without any file.

mod csv;
mod field;
mod file_rows;
pub mod generator;
pub mod import;
mod json;
mod malformed;
mod option;
#[cfg(test)]
mod testing;
mod text;
mod text_format;
mod time_formats;

pub use malformed::Malformed;
pub use text_format::TextFormat;
