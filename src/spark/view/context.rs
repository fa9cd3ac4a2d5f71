//! What all parts of one picture share: the run, the moment of it that is shown, and the scale of
//! the partition bars.

use crate::base::units::Bytes;
use crate::spark::execution::Execution;

/// The input to drawing one picture.
pub struct PictureContext<'a> {
    pub execution: &'a Execution,
    /// False for the plan as it was before anything ran, which shows nothing from the trace.
    pub is_live: bool,
    /// Whether the query has failed, which stops every task where it stands.
    pub has_failed: bool,
    /// The size of a partition whose bar has the full height.
    pub largest_partition: Bytes,
}
