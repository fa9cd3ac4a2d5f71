//! The functions that only Flink has, or that it defines in a way of its own.
//!
//! Many names mean something slightly different in the two engines. `substring('abc', 1, -1)` is
//! the empty string in Spark and NULL in Flink, and a week starts on Monday in Spark and on Sunday
//! in Flink. A small difference is a branch in a shared kernel. A large one gets its own definition
//! here. The counterparts are Flink's `SqlFunctionUtils`, `DateTimeUtils` and `SqlJsonUtils`.
//!
//! Read `coercion.rs` first, since it applies to every call in Flink, also of a shared function.
//! Each other file is a family, except that `json_path.rs` serves `json_reading.rs`, and that only
//! the planner calls the functions in `enforcer.rs`.

pub(super) mod calendar;
pub(super) mod coercion;
pub mod enforcer;
pub(super) mod ip_addresses;
pub(super) mod json_building;
mod json_path;
pub(super) mod json_reading;
pub(super) mod predicates;
pub(super) mod strings;
pub(super) mod time_text;
