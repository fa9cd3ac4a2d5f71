//! OVER windows: each row is emitted with values that are computed from its *frame*, the rows of
//! its key that come before it.
//!
//! Read `by_time.rs` first. In order of time, rows only ever join at the end, so a row's values are
//! final. In the order of any other column (`by_column.rs`) they have to be corrected.

mod by_column;
mod by_time;
mod call;

pub use by_column::NonTimeOverAggregate;
pub use by_time::OverAggregate;
pub use call::{OverCall, OverFrame};
