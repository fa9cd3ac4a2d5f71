//! Checkpoints: saving a running job without stopping it.
//!
//! # The problem
//!
//! A job's state is spread over many tasks, and rows are on their way between them at every moment.
//! If each task saved its state whenever it liked, a row could be counted in its receiver's
//! snapshot although its sender's says that it has not been sent. After a crash it would be sent
//! again, and counted twice. Or the reverse could happen, and the row would be lost.
//!
//! So a checkpoint has to be a *consistent cut*. Each row that a task had sent when it saved its
//! state must be either in its receiver's saved state or saved on its own, and no row that it sent
//! later may be.
//!
//! # Barriers
//!
//! The coordinator tells each source to note its offsets and to send a numbered [`Barrier`] down
//! every channel. Channels keep order, so the barrier divides the rows that belong to the
//! checkpoint from those that do not. A task with one input saves its state when the barrier comes,
//! and passes the barrier on.
//!
//! A task with several inputs gets a barrier on each, at different times. By default it *aligns*
//! them: it stops reading an input whose barrier has come, until the others have caught up.
//!
//! ```text
//!   input 0:   e  d  ┃ ──►          The barrier has come. Rows d and e wait: they are behind the cut.
//!                          task
//!   input 1:   ┃  y  x ──►          Rows x and y are still read: they are before the cut.
//! ```
//!
//! When the last barrier comes, the task has handled exactly the rows before the cut, so its state
//! is all that it has to save. The protocols differ in what it does between the first barrier and
//! the last:
//!
//! | Protocol | Saves its state at | Meanwhile it | Rows saved |
//! |---|---|---|---|
//! | Aligned | the last barrier | blocks each input that has had its barrier | none |
//! | At least once | the last barrier | reads on, and so spoils the cut | none |
//! | Chandy-Lamport | the first barrier | reads on, and records each input up to its barrier | those recorded |
//! | Unaligned | the first barrier | does the same, with barriers that overtake rows | those recorded or overtaken |
//!
//! Alignment is slow under backpressure, because a barrier queues behind every row ahead of it.
//! Unaligned checkpoints buy their speed by storing those rows. Both descend from the algorithm of
//! Chandy and Lamport (1985), by way of Carbone and others (2015). A fifth way needs no barrier: it
//! stops the sources, waits until every channel is empty, and copies everything at once.
//!
//! # One checkpoint, from start to finish
//!
//! ```text
//!   coordinator          source             operator            sink              storage
//!        │── trigger ──────►│                   │                 │                  │
//!        │                  │──── barrier ─────►│                 │                  │
//!        │                  │                   │──── barrier ───►│                  │
//!        │               offsets ·············· state ········· transaction ········►│
//!        │◄───────────── an acknowledgement from each task ───────┤                  │
//!        │── complete: commit the transaction ───────────────────►│                  │
//! ```
//!
//! Once every task has acknowledged, the checkpoint is complete, and a restart may go back to it.
//! Only then does a transactional sink show the rows before the barrier, since those can never be
//! replayed. This is a *two-phase commit*, and it is what carries exactly-once from the job's state
//! to its output.
//!
//! # What is left out
//!
//! Flink stores the rows that an unaligned barrier overtakes at both ends of a channel, and Weir
//! stores them all at the receiver. Weir has no buffer debloating, no changelog state backend and
//! no local recovery. `docs/checkpoints.md` lists the smaller differences.
//!
//! # Where to read
//!
//! The barrier handler and the coordinator are state machines, with no clock or channel of their
//! own. Each has a partner that carries out what it decides, and scripts in `testscripts/` that
//! play it step by step.
//!
//! | Question | Decided in | Carried out in |
//! |---|---|---|
//! | When does a task block an input? | `barrier_handler.rs` | `runtime/task/input_gate.rs` |
//! | When does a task save its state? | `barrier_handler.rs` | `runtime/task/barriers.rs` |
//! | When does a checkpoint start, complete or fail? | `coordinator.rs` | `driver.rs` |
//! | What does a task save? | `snapshot.rs` | `runtime/task/head.rs` |
//! | What does a restore read? | `storage.rs`, `restore.rs` | `failover/recovery.rs`, `runtime/task/head.rs` |

mod barrier;
mod barrier_handler;
mod config;
mod coordinator;
mod driver;
mod event;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod golden;
mod restore;
mod snapshot;
mod stats;
mod stop_the_world;
mod storage;
mod subtask;

pub use barrier::{Barrier, Protocol};
pub use barrier_handler::{Alignment, BarrierEffect, BarrierHandler, Handling};
pub use config::CheckpointConfig;
pub use coordinator::{CheckpointCoordinator, CheckpointRefusal};
pub use driver::{CheckpointDriver, JobProgress};
pub use event::CheckpointEvent;
pub use restore::{RestoredState, StateAssignment};
pub use snapshot::{InFlightRows, OperatorSnapshot, StoredFile, SubtaskState};
pub use stats::{AbortReason, CheckpointStats, CheckpointStatus, CheckpointTrigger};
pub use storage::{Acknowledgement, CheckpointStorage, CompletedCheckpoint};
pub use subtask::SubtaskCheckpointer;
