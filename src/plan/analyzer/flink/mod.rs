//! The parts of the analyzer that only Flink SQL needs.
//!
//! Flink adds time to SQL: windows over a stream, functions that read a clock or a watermark, and
//! patterns over consecutive rows. It also differs from Spark in what an INSERT is and in how some
//! aggregates round. The analyzer only resolves these constructs. Whether one can run on a given
//! stream, say because its column is a time attribute, is decided later by the streaming planner.
//!
//! Read `time_windows.rs` first.
//!
//! | File | What it resolves |
//! |---|---|
//! | `time_windows.rs` | TUMBLE, HOP, CUMULATE and SESSION |
//! | `match_recognize.rs`, `pattern_scope.rs` | MATCH_RECOGNIZE |
//! | `functions.rs` | `PROCTIME()`, `CURRENT_WATERMARK(...)` and the other clocks |
//! | `aggregates.rs` | Means and variances, computed as Flink computes them |
//! | `insert.rs`, `store.rs` | INSERT, and the casts that it adds |
//! | `hints.rs` | `STATE_TTL` |

mod aggregates;
mod functions;
mod hints;
mod insert;
mod match_recognize;
mod pattern_scope;
mod store;
mod time_windows;

pub(super) use pattern_scope::PatternScope;
pub(super) use time_windows::TimeWindowType;
