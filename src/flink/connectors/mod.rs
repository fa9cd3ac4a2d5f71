//! Sources and sinks.

mod part_file;
mod sink;
pub mod source;

pub use part_file::{PartFile, Rolling};
pub use sink::{Outside, Sink, Transaction, Writer};
pub use source::{Source, WatermarkRule};
