//! The rules of adaptive query execution (AQE), which read what finished stages have measured.
//!
//! The driver, in `execution/driver.rs`, calls them at two moments, as Spark's
//! `AdaptiveSparkPlanExec` does. **When a stage has finished**, [`replan()`] plans the rest of the
//! query again:
//!
//! | File | What it does | In Spark |
//! |---|---|---|
//! | `eliminate.rs` | Drops what row counts show to be needless | `AQEPropagateEmptyRelation` |
//! | `planner/join_selection.rs` | Picks each join's algorithm again | `JoinSelection` |
//! | `skew.rs` | Splits a join's oversized partitions | `OptimizeSkewedJoin` |
//! | `replan.rs` | Adopts the new plan, unless it costs more | `SimpleCostEvaluator` |
//!
//! **When a stage is about to start**, [`optimize_stage()`] fits its tasks to the shuffles that it
//! reads. These rules change only which blocks each task reads, never the operators:
//!
//! | File | What it does | In Spark |
//! |---|---|---|
//! | `skew.rs` | Splits after a `REBALANCE` hint | `OptimizeSkewInRebalancePartitions` |
//! | `coalesce.rs` | Merges small partitions | `CoalesceShufflePartitions` |
//! | `local_read.rs` | Avoids the network | `OptimizeShuffleWithLocalRead` |
//!
//! Every rule returns the numbers that it compared, also when it declines. Read `replan.rs` first.
//! The scripts in `testscripts/` show each rule at work on a small query.

mod coalesce;
mod eliminate;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod golden;
mod local_read;
mod optimize_stage;
mod replan;
mod skew;

pub use coalesce::{CoalesceOutcome, Coalescing};
pub use eliminate::Elimination;
pub use local_read::{LocalRead, LocalReadOutcome};
pub use optimize_stage::{StageDecision, optimize_stage};
pub use replan::{ReplanOutcome, Replanning, replan};
