//! Datetime patterns such as `dd/MM/yyyy HH:mm`, for writing times and for reading them.
//!
//! A pattern is compiled once into a list of pieces. Each piece is a literal character, or a letter
//! that stands for a field, repeated to choose its form: `M` is `3`, `MM` is `03`, `MMM` is `Mar`
//! and `MMMM` is `March`. Writing prints each piece in turn. Reading has two phases: it first
//! collects a value for each field, and then resolves those values to one time.
//!
//! | Letters | Field |
//! |---|---|
//! | `y`, `Q`, `M` | year, quarter, month |
//! | `d`, `D`, `E` | day of the month, of the year, and of the week |
//! | `H`, `k` | hour of the day, from 0 to 23 or from 1 to 24 |
//! | `K`, `h`, `a` | hour of the half day, from 0 to 11 or from 1 to 12, and AM or PM |
//! | `m`, `s`, `S` | minute, second, fraction of the second |
//! | `X`, `x`, `Z` | offset from UTC |
//!
//! Both engines use Java's patterns in US English, but they differ in the letters that they allow
//! and in how strictly they read. `spark.rs` has Spark's rules, and is the place to start.
//! `java.rs` has Flink's. Both are built from `piece.rs`, `writing.rs` and `reading.rs`.

mod java;
mod piece;
mod reading;
mod spark;
mod writing;

pub use java::{JavaClass, JavaPattern};
pub use spark::TimePattern;
