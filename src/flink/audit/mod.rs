//! Checks what the checkpoint protocols promise, without knowing how any of them works.
//!
//! A protocol that checked itself would share its own mistakes. So the auditor only counts rows.
//! Whenever a task saves its state, the auditor notes how many rows the task has written to each
//! channel and handled from each. The cut is consistent if, for every channel,
//!
//! ```text
//! written by the sender = handled by the receiver + found in the checkpoint's files
//! ```
//!
//! Each row then counts exactly once if the job only ever goes back to such a cut, gets back all
//! the state that it had there, and has shown the outside just what its sinks had been given by
//! then.
//!
//! Flink has no auditor. It is how the page can say that a protocol with a step left out has gone
//! wrong, and how the simulation tests find a fault in the runtime.

mod auditor;
mod cut;
mod rollbacks;
pub mod row_trace;
pub mod traffic;
mod violation;

pub use auditor::Audit;
pub use cut::{CheckpointCut, CutPoint};
pub use rollbacks::Remnant;
pub use violation::{AuditViolation, Flaw, StateCount};
