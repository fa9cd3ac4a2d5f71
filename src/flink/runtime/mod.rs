//! The runtime: a job, its tasks, and the events that move them.
//!
//! In Flink a *JobManager* deploys a job's tasks to *TaskManagers*, where each task has a thread of
//! its own. Here everything runs on one thread, as a discrete-event simulation. A [`Job`] has one
//! queue of events, ordered by simulated time, and [`Job::step`] handles the earliest. Nothing
//! waits and nothing runs at the same time, so a run can be repeated exactly, and copied at any
//! moment.
//!
//! A job is made of parts, each of which keeps its own state:
//!
//! ```text
//!   Job
//!   ├─ ExecutionGraph        the tasks and their channels          lost in a crash
//!   ├─ JobManager
//!   │  ├─ CheckpointDriver   the checkpoint coordinator            lost with the leader
//!   │  ├─ Failover           restarts the tasks that have failed
//!   │  ├─ Leadership         replaces a leader that is lost
//!   │  ├─ Termination        decides when the run is over
//!   │  └─ Chaos              draws random faults from the seed
//!   └─ Environment           the clock, the event queue, the log,  outlives everything
//!                            storage, sinks' tables, observers
//! ```
//!
//! `JobManager` only holds state. `JobMaster` borrows that state to handle one event.
//!
//! Calls go one way, from top to bottom:
//!
//! ```text
//!   JobMaster             routes each event to the part that handles it    job_master.rs
//!   Failover, …, CheckpointDriver                                          ../failover, ../checkpoint
//!   Cluster               acts on all tasks, or lends out one              cluster.rs
//!   StreamTask            takes one task's turn                            task/
//! ```
//!
//! A part that needs something of a part above it returns a value that says so. And a task never
//! calls another: it writes to a channel, and schedules an event that wakes the receiver.
//!
//! To follow a row, read `job_master.rs`, then `task/mod.rs`.

pub mod activity;
mod cluster;
mod control;
pub mod cost;
mod environment;
mod event;
mod execution_graph;
mod intervention;
mod job;
mod job_master;
mod metrics;
pub mod task;
mod termination;
#[cfg(test)]
mod tests;
mod trace;
pub mod waiting;

pub use cluster::Cluster;
pub use control::JobControl;
pub use environment::Environment;
pub use event::JobEvent;
pub use execution_graph::ExecutionGraph;
pub use intervention::Intervention;
pub use job::{Job, JobStatus};
pub use metrics::Throughput;
pub use task::{ExecutionState, JournalEntry, PendingInput, Task};
pub use trace::{MissedAction, TraceEvent};
pub use waiting::{Holdup, PendingTimer};
