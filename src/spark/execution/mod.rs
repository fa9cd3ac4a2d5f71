//! The driver of a batch run, which turns a plan into stages and runs them. Spark's
//! `AdaptiveSparkPlanExec`.
//!
//! The driver never cuts the whole plan into stages at once. It starts only the exchanges whose
//! inputs are ready, and decides about the rest later:
//!
//! ```text
//!   ┌─► plan the rest again, with what has been measured      adaptive/replan.rs
//!   │   cancel the stages that the new plan does not read
//!   │   start each exchange whose inputs are done             adaptive/optimize_stage.rs
//!   │        │                      │
//!   └── a stage finishes       none is left: start the result stage
//! ```
//!
//! With AQE off the same loop runs, but without the adaptive rules.
//!
//! Read `driver.rs` first. It has the loop, and the other files have the parts that it keeps.

mod driver;
mod explain;
mod stage_cache;
mod subqueries;

pub use driver::Execution;
