//! Runs the tasks of started stages on the cluster's slots, in simulated time. Spark's
//! `TaskSchedulerImpl` and its executors.
//!
//! A *slot* runs one task at a time, like one core of an executor. A task does real work on real
//! rows, in short *steps*. Each step reports what its work would have cost, and the task's next
//! step is queued that much later. So tasks interleave as if they ran in parallel, on one thread
//! and in the same order every time.
//!
//! ```text
//! slot 0   launch │ step │ step │ step │ finish │ launch │ step │ ...
//! slot 1   launch │ step      │ step      │ finish │ launch │ ...
//! ```
//!
//! Read `task_scheduler.rs` first, and then `task.rs`.

mod queue;
mod step_cache;
mod task;
mod task_scheduler;
mod task_writer;

pub use queue::{DueWork, WorkQueue};
pub use task_scheduler::{TaskRun, TaskScheduler};
