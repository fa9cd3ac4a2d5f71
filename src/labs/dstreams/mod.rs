//! Micro-batches.

mod driver;
mod receiver;
mod stage;

pub use receiver::{BatchProgress, Receiver};
pub use stage::StageOperator;
