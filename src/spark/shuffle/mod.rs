//! How rows get from one stage to the next.

mod map_status;
pub mod range_partitioner;
pub mod writer;

pub use range_partitioner::{Reservoir, SampleSize};
pub use writer::{MapOutput, Occupancy, Stats};
