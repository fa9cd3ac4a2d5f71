//! Stages, tasks and the driver that runs them.

pub mod cost;
mod driver;
mod event;
mod reruns;
mod stage;
mod task;

pub use driver::{Execution, TaskRun};
pub use event::BatchEvent;
pub use stage::{Stage, StagePhase};
