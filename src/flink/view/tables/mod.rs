//! The lines of the page's tables, as text: a job's keyed state, the changelog of its result, what
//! became of its rows, and what is in a checkpoint.
//!
//! A job can have far more of each than a page can show, so a caller says how many lines it wants,
//! and no more than those are read.

mod changelog;
mod keyed_state;
mod snapshot;
mod traced_rows;

pub use changelog::{ChangeLine, changes};
pub use keyed_state::{state, state_summary};
pub use snapshot::snapshot_contents;
pub use traced_rows::{RowLine, rows};
