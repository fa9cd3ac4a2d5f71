//! What the engines share in showing their work: marks, sheets and diagrams.

pub mod curve;
pub mod marks;
pub mod optimizer_notes;
pub mod plan_diff;
pub mod sheet;
pub mod space_time;
pub mod wording;
