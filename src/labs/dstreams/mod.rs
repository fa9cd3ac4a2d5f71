//! Micro-batches.

mod batch_window;
mod driver;
mod key_outcome;
mod receiver;
mod stage;
mod stateful;

pub use receiver::{BatchSignal, Receiver, ReceiverProgress};
pub use stage::{StageJoin, StageOperator};
