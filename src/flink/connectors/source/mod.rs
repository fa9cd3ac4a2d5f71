//! Sources: how a table's rows enter a job, and how they come again after a crash.
//!
//! A source is a set of *partitions*, like those of a Kafka topic. Each is a fixed sequence of
//! rows, in which a row is known by its *offset*. Each subtask reads some of the partitions, which
//! Flink calls its *splits*:
//!
//! ```text
//!   partition 0   a b c│d e      subtask 0 reads partitions 0 and 2,
//!   partition 1   f g│h          and subtask 1 reads partition 1.
//!   partition 2   i│j k l        A checkpoint holds only the offsets 3, 2 and 1.
//! ```
//!
//! A restart rewinds each split to its offset in the checkpoint, and so replays the rows that the
//! crash lost. That works only if a partition reads the same every time. Rows that the user adds
//! while the job runs are therefore kept outside the job, in an [`Inbox`].
//!
//! Event time starts here too. Rows are roughly in order within a partition, but one partition may
//! be far ahead of another. So each split has its own watermark, and a subtask sends the least of
//! them.
//!
//! Read `reader.rs` first. `table_source.rs` has the rows that it reads, and `partitions.rs` deals
//! them out.

mod inbox;
mod pace;
mod partitions;
mod range;
mod reader;
mod split;
mod table_source;
mod watermark_rule;

pub use inbox::{Addition, Inbox, SplitPosition};
pub use partitions::{PartitionRows, partition_of};
pub use reader::{ReaderContext, SourceReader, Turn};
pub use split::SplitReader;
pub use table_source::Source;
pub use watermark_rule::WatermarkRule;
