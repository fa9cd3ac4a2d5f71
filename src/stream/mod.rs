//! Streaming queries, run the way Flink runs them.
//!
//! A query is lowered to a [`graph`] of operators. Each runs as parallel [`task`]s, joined by bounded FIFO
//! [`channel`]s. Three things travel in a channel, and only an unaligned barrier overtakes:
//!
//! - **Rows**, each an insertion or a retraction.
//! - **Watermarks**, which promise that event time has reached some moment. They fire windows.
//! - **Barriers**, which cut the stream into what a [`checkpoint`] includes and what it leaves to be replayed.
//!
//! The [`Job`] moves all of it under the scheduler, and restarts it from a checkpoint after a crash. An [`audit`]
//! watches that no row is lost or counted twice on the way, and [`load`] has what a job can do under pressure.

pub mod audit;
mod barriers;
mod batch_driver;
mod blueprint;
mod chain;
pub mod channel;
mod chaos;
pub mod checkpoint;
mod coordination;
mod cost;
mod deployment;
mod ending;
mod event;
mod fate;
pub mod graph;
pub mod grouping;
mod halt;
mod heartbeat;
mod intervention;
mod job;
mod lake_commits;
mod layout;
pub mod load;
mod loops;
mod lower;
pub mod lsm;
pub mod maps;
pub mod operators;
pub mod owners;
pub mod part_file;
mod record;
mod recovery;
mod remark;
mod restarts;
mod restore;
pub mod rollbacks;
pub mod sink;
pub mod size;
pub mod source;
pub mod state;
mod step;
mod takeover;
pub mod task;
pub mod traffic;
mod turns;
mod valve;
mod windowing;

pub use blueprint::Blueprint;
pub use deployment::{Deployment, TaskId};
pub use ending::{Holdup, Wait};
pub use event::{CheckpointEvent, Event, FaultEvent, Miss, Subtask};
pub use fate::{Fate, Lateness, Retention, Sighting, Verdict};
pub use intervention::{Drag, Intervention, Part};
pub use job::{Job, Status};
pub use lake_commits::PreparedCommit;
pub use layout::Layout;
pub use loops::Deadlock;
pub use record::{Change, Changes, Clock, Element, EventTime, Lane, Place, RowId, RowMeta, Watermark, Window};
pub use recovery::{Cause, Recovery};
pub use remark::{BatchRun, Commit, EdgeOutcome, Merged, Pane, Remark, Timing};
pub use step::{SIGHTINGS_MAX, Signal};
pub use takeover::Phase;
pub use windowing::Windowing;
