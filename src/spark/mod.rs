//! Batch queries, run the way Spark runs them.
//!
//! The [`planner`] picks an algorithm for each logical operator, and puts an *exchange* wherever
//! rows have to move between tasks. Each exchange ends a *stage*: a pipeline of [`operators`] that
//! runs as one task per partition and writes all its output down before anything reads it.
//!
//! That pause is what *adaptive execution* uses. A finished stage has a measured size where the
//! planner had only an estimate, so [`Execution`] plans the rest of the query again around it, and
//! the rules in [`adaptive`] fit each new stage's tasks to the data that is really there.

pub mod adaptive;
mod operators;
pub mod physical;
pub mod planner;
mod scheduler;
mod shuffle;
pub mod view;

pub use physical::codegen::CodegenId;
pub use scheduler::{BatchEvent, Execution, Stage, StagePhase, TaskRun};

/// The most rows that an operator handles in one step, which is what keeps a step short.
const BATCH_ROWS: usize = 2048;
