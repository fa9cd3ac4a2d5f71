//! Sources and sinks.

mod part_file;
mod sink;
pub mod source;

pub use part_file::{PartFile, Rolling};
pub use sink::{ExternalSink, Sink, SinkWriter, Transaction};
pub use source::{Source, WatermarkRule};
