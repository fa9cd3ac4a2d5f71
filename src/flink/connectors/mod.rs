//! Sources and sinks: where a job meets the world outside it.
//!
//! A restart rolls back everything inside the job, and nothing outside it. Exactly-once from end to
//! end therefore needs something of both ends:
//!
//! - A **source** has to be able to replay. It saves an offset for each partition, and goes back to
//!   it.
//! - A **sink** must not show a row twice when that row is replayed. It can hold rows back until
//!   their checkpoint is complete (*transactional*), or write by key so that a repeat does no harm
//!   (*upsert*). A plain sink does neither, and shows duplicates.
//!
//! A job can have any number of sources and sinks.

mod external;
pub mod part_file;
mod sink;
mod sink_writer;
pub mod source;

pub use external::{ExternalSink, ExternalSinks};
pub use part_file::Rolling;
pub use sink::Sink;
pub use sink_writer::{OpenFile, SinkSnapshot, SinkWriter};
