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

pub use ending::{Holdup, Wait};
pub use event::{CheckpointEvent, Event, FaultEvent, Miss};
pub use execution_graph::{Deployment, TaskId};
pub use intervention::{Drag, Intervention, Part};
pub use job::{Job, Status, Tick};
pub use stream_task::{SIGHTINGS_MAX, Signal, Unread, Work};
pub use task::{Life, Role, Task};
