//! CSV tables, as Spark's `csv` source and Flink's `csv` format read them.
//!
//! ```text
//! text            record             row
//! 07,"Ann, B"  -> [07] [Ann, B]  ->  (7, 'Ann, B')
//! ```
//!
//! The first step cuts the text into records, and those into fields. Flink does that by the
//! standard, in `records.rs`, and Spark by rules of its own, in `spark_records.rs`. The second
//! step, in `read.rs`, converts the fields to the table's types, and is the place to start reading.
//! It also decides what becomes of a record that does not fit, which `faults.rs` puts into words.
//!
//! `options.rs` holds a table's options, and `discover.rs` infers the columns that it leaves out.

mod discover;
mod faults;
mod options;
mod read;
mod records;
mod spark_records;

pub use options::CsvFormat;
pub use records::{COMMON_DELIMITERS, CsvRecord, CsvSyntax};
