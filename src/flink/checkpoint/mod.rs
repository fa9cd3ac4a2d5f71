//! Checkpoints: five ways to save a running job.
//!
//! A snapshot is of use only if it is a *consistent cut*. Each row that a task had sent when it
//! saved its state must be either in its receiver's saved state or saved on its own, and no row
//! that it sent later may be. The [`CheckpointCoordinator`] has each source note its offsets and
//! send a numbered [`Barrier`] down every channel, which divides the one kind of row from the
//! other. The protocols differ in what a task's [`BarrierHandler`] does between its first barrier
//! and its last:
//!
//! | Protocol | Saves its state at | Meanwhile | Rows saved |
//! |---|---|---|---|
//! | Aligned | the last barrier | does not read an input that has had its barrier | none |
//! | At least once | the last barrier | reads on, and so spoils the cut | none |
//! | Chandy-Lamport | the first | reads on, and records each input up to its barrier | those recorded |
//! | Unaligned | the first | the same, with barriers that overtake rows | those recorded or overtaken |
//!
//! Aligned barriers descend from Chandy and Lamport's algorithm, and are not it: that one never
//! blocks. The fifth way needs no barrier. It stops the sources, waits until every channel is
//! empty, and copies everything at once.

mod barrier_handler;
pub mod barriers;
mod config;
mod coordination;
mod coordinator;
mod restore;
mod snapshot;
mod stats;
pub mod stop_the_world;
mod storage;

pub use barrier_handler::{Alignment, Barrier, BarrierEffect, BarrierHandler, Handling};
pub use config::{OmittedStep, Policy, Protocol};
pub use coordinator::{Acknowledgement, CheckpointCoordinator, Refusal};
pub use snapshot::{InFlight, OperatorSnapshot, StoredFile, SubtaskState};
pub use stats::{AbortReason, CheckpointStats, CheckpointStatus, CheckpointTrigger};
pub use storage::{CheckpointStorage, CompletedCheckpoint};
