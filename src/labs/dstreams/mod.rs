//! Micro-batches: Spark Streaming's *discretized streams* (Zaharia and others, 2013).
//!
//! Instead of handling each row as it comes, Spark Streaming gathers the rows of an interval, and
//! runs a small batch job on them. State is what one batch leaves for the next. A result is
//! therefore at least an interval late, and the job is stable only while a batch takes less than an
//! interval.
//!
//! ```text
//!   rows ──► Receiver ──batch 7──► StageOperator ──► StageOperator ──► results
//!               ▲                        │                 │
//!               └── "batch 7 is done" ── BatchDriver ◄─────┘
//! ```
//!
//! The lab runs on the Flink engine, where a watermark marks the end of each batch. Read
//! `receiver.rs` first, then `stage.rs` and `driver.rs`.

mod batch_window;
mod driver;
mod key_outcome;
mod receiver;
mod stage;
mod stateful;

pub(super) use driver::{BatchDriver, DriverAction};
pub use receiver::{BatchSignal, Receiver, ReceiverProgress};
pub use stage::{StageJoin, StageOperator};
