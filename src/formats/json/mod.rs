//! JSON tables: one object on each line, with each column taken from the key of its name.
//!
//! Unlike a CSV field, a JSON value has a type of its own, and the engines disagree on what to do
//! if that is not the column's type. The string `"7"` in an INT column is malformed to Spark, and 7
//! to Flink. So each engine has its own reader, in `spark.rs` and in `flink.rs`. Start with either.
//!
//! Both take a line apart with `object.rs`. `discover.rs` infers the columns of a Spark table.
//! `debezium.rs` unpacks the change events of Flink's `debezium-json` format, and `jackson.rs`
//! reproduces the text that Flink makes of a nested value.

mod debezium;
mod discover;
mod flink;
mod jackson;
mod object;
mod spark;

pub use flink::{FlinkJson, FlinkJsonKind};
pub use spark::SparkJson;
