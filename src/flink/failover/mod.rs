//! Failures, and coming back from them.
//!
//! Flink recovers by *rollback*. It does not try to save a task that has failed. It stops that task
//! and all those that exchange rows with it, and starts fresh ones from the latest completed
//! checkpoint. The sources rewind to the offsets in that checkpoint, so the rows since then are
//! read again, and the state that those rows had built is built again.
//!
//! ```text
//!   checkpoint #4      crash        restart
//!   ──────┃──────────────✕ · · · · · · ┃─────────────────────────►
//!         └─ this work ──┘   delay     └─ is done again ─┘
//! ```
//!
//! Each row then counts once in the job's *state*, which is what exactly-once means. Whether it
//! also counts once in the job's *output* is up to the sink: see `connectors/`.
//!
//! A rescale is the same thing done on purpose, with another parallelism.
//!
//! | File | Handles |
//! |---|---|
//! | `recovery.rs` | Stopping tasks, and restoring them. Read this first. |
//! | `restart_strategy.rs` | Whether a failed job restarts, and after how long |
//! | `leader_failover.rs`, `heartbeat.rs` | The loss of the JobManager itself |
//! | `chaos.rs` | Faults that the seed chooses |
//!
//! What a restore reads, and how it is dealt out, is in `checkpoint/restore.rs`.

mod chaos;
mod event;
mod heartbeat;
mod leader_failover;
mod outage;
mod recovery;
mod restart_strategy;

pub use chaos::Chaos;
pub use event::{FaultEvent, Rewind};
pub use heartbeat::Heartbeats;
pub use leader_failover::Leadership;
pub use outage::{FailoverPhase, FailureCause, Outage, Recovery};
pub use recovery::Failover;
