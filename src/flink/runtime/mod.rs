//! Jobs and their tasks.

pub mod cost;
mod ending;
mod event;
mod execution_graph;
mod intervention;
mod job;
mod mailbox;
mod operator_chain;
mod stream_task;
mod task;

pub use ending::{Holdup, PendingTimer};
pub use event::{CheckpointEvent, FaultEvent, Miss, TraceEvent};
pub use execution_graph::{ExecutionGraph, TaskId};
pub use intervention::{Intervention, JobComponent, Slowdown};
pub use job::{Job, JobEvent, JobStatus};
pub use stream_task::{PendingInput, SIGHTINGS_MAX, Signal, StepOutput};
pub use task::{ExecutionState, Task, TaskRole};
