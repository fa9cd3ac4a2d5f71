//! Batch queries, run the way Spark SQL runs them.
//!
//! The planner picks an algorithm for each logical operator, and puts an *exchange* wherever rows
//! have to move between tasks. Each exchange ends a *stage*: a pipeline of operators that runs as
//! one task per partition, and writes all of its output before anything reads it.
//!
//! ```text
//! stage 0: Scan orders ─► Filter ─► Exchange ─┐
//!                                             ├─► stage 2: Sort, Sort ─► SortMergeJoin ─► result
//! stage 1: Scan customers ────────► Exchange ─┘
//! ```
//!
//! *Adaptive query execution* (AQE) makes use of the pause between stages. A finished stage has a
//! measured size where the planner had only an estimate. So the driver, [`Execution`], plans the
//! rest of the query again whenever a stage ends, and fits each new stage's tasks to the data that
//! is really there. Every decision is recorded as a `BatchEvent` with the numbers behind it.
//!
//! # The parts
//!
//! Each uses only those above it. Read `execution/driver.rs` first.
//!
//! | Module | Its job | In Spark |
//! |---|---|---|
//! | [`physical`] | The physical plan, as data | `SparkPlan` |
//! | `shuffle` | What a stage leaves for the next one | `MapStatus`, `HashedRelation` |
//! | `stage` | One stage's progress and output | `QueryStageExec` |
//! | `planner` | From a logical plan to a physical one | `JoinSelection`, `EnsureRequirements` |
//! | `adaptive` | The rules that read measurements | `CoalesceShufflePartitions` and others |
//! | `event`, `cost` | What happened, and how long work takes | |
//! | `operators` | The algorithms that work on rows | `SortMergeJoinExec` and others |
//! | `scheduler` | Tasks on slots | `TaskSchedulerImpl` |
//! | `execution` | The driver and its adaptive loop | `AdaptiveSparkPlanExec` |
//! | [`view`] | Sentences and pictures | The Spark UI |
//!
//! # Why did AQE keep this sort-merge join?
//!
//! A sort-merge join is what remains when every other algorithm has been ruled out. Ask in order:
//!
//! 1. Was the join planned again at all? It is not if AQE is off, or once the stage that runs the
//!    join has started. See `Execution::advance_plan` in `execution/driver.rs`.
//! 2. Did a `MERGE` hint ask for it? See `JoinSelection::select` in `planner/join_selection.rs`.
//! 3. Why was neither side broadcast? `JoinSelection::broadcast_verdict` gives each side a reason:
//!    the join type forbids it, broadcasts are off, the side is over the threshold, or too few of
//!    its partitions hold rows.
//! 4. Why not a shuffled hash join? Both rules for it, `hash_much_smaller_side` and
//!    `hash_small_partitions`, are off under Spark's default settings.
//! 5. Did another algorithm win, but in a plan with more shuffles? The driver rejects such a plan.
//!    See `PlanCost` in `adaptive/replan.rs`.
//!
//! `adaptive/testscripts/` has a worked example of each answer, in the files named `join_*`.

mod adaptive;
mod cost;
mod event;
mod execution;
mod operators;
pub mod physical;
mod planner;
mod scheduler;
mod shuffle;
mod stage;
pub mod view;

pub use execution::Execution;
pub use stage::Stage;
