//! From a logical plan to a physical one, as Spark's `SparkPlanner` and its preparation rules do
//! it.
//!
//! [`Planner::plan`] works in four passes:
//!
//! 1. `strategies.rs` picks an operator for each logical node, with the help of
//!    `join_selection.rs`, `aggregates.rs` and `scans.rs`.
//! 2. `projections.rs` removes projections that only reorder columns.
//! 3. `ensure_requirements.rs` adds the exchanges and sorts that the operators need. It asks
//!    `properties.rs` what their inputs provide already.
//! 4. `aggregates.rs` simplifies the aggregates that turned out to need no exchange.
//!
//! The same planner makes the first plan and every adaptive one. All that changes between rounds is
//! `started_stages.rs`: a stage that has started stands in for the logical node that it computes,
//! and once it has finished, its measured size replaces the estimate.
//!
//! Read `strategies.rs` first, and then `join_selection.rs`.

mod aggregates;
mod ensure_requirements;
mod join_selection;
mod projections;
mod properties;
mod reuse;
mod scans;
mod started_stages;
mod strategies;

pub use ensure_requirements::{ensure_requirements, requirements_are_met};
pub use reuse::{Fingerprint, mark_reused_exchanges};
pub use started_stages::StartedStages;
pub use strategies::Planner;
