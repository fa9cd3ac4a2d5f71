//! Micro-batches.

mod driver;
mod receiver;
mod stage;

pub use receiver::{Progress, Receiver};
pub use stage::Stage;
