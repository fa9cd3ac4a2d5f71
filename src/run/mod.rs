//! Running a scenario: step by step, to any moment, or to its report.
//!
//! Weir has three engines, which never use each other. This is the one layer that knows all three,
//! and it gives them a common shape: a [`Run`] has a clock, takes steps, keeps a log and ends in a
//! report.
//!
//! ```text
//!                          ┌─ World::Batch      a Spark query               spark/
//!   Scenario ──► Run ──────┼─ World::Stream     a Flink job, with the labs  flink/, labs/
//!                 │        └─ World::Processes  Chandy and Lamport's model  snapshots/
//!                 ├──► notes     the log, as sentences
//!                 └──► Report    the result, the decisions and the digest
//! ```
//!
//! A run is a pure function of its scenario, and a clone of a run is cheap. Everything else here is
//! built on those two facts:
//!
//! - A [`Timeline`] goes back in time by replaying from an earlier clone.
//! - A failure [`search`] varies the seed and the crashes, and what it finds is a scenario that
//!   anybody can repeat.
//! - [`accuracy`] compares a result with that of a second run.
//!
//! Read `world.rs` first, and then `start.rs`, which turns a scenario into a run.

pub mod accuracy;
mod actions;
mod notes;
pub mod processes;
mod report;
mod result;
pub mod search;
mod staged_crash;
mod start;
pub mod step_problems;
mod targets;
mod timeline;
mod world;

pub use report::{Report, report_json};
pub use result::TextRow;
pub use staged_crash::{CrashSearch, find_crash, scenario_of_link};
pub use targets::{COORDINATOR, STORAGE};
pub use timeline::Timeline;
pub use world::{Run, World};
