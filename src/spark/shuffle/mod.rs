//! How rows get from one stage to the next.
//!
//! In a *shuffle*, each task of the writing stage, a *mapper*, groups its rows by the partition, or
//! *reducer*, that they belong to. A task of the next stage then fetches its partition's *block*
//! from every mapper. The driver never sees the rows. It only learns how large each block is, and
//! those sizes are all that the adaptive rules have to go by.
//!
//! ```text
//! rows ─► partitioner ─► MapOutput ─► MapStatus ─► StageStatistics ─► the adaptive rules
//!                            └──────► the next stage's tasks
//! ```
//!
//! In a *broadcast*, all rows are gathered into one [`HashedRelation`], which every task of the
//! next stage probes.
//!
//! Read `map_output.rs` first.

mod hashed_relation;
mod map_output;
mod map_status;
mod partitioner;
mod range_partitioner;
mod statistics;

pub use hashed_relation::HashedRelation;
pub use map_output::MapOutput;
pub use partitioner::{Partitioner, pack_sort_keys};
pub use range_partitioner::{Reservoir, SampleSize, range_bounds};
pub use statistics::StageStatistics;
