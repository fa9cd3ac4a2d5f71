//! Joins of streams. They differ in how long a row has to be kept for partners that may still come.
//!
//! | Join | A row's partners | A row is kept | File |
//! |---|---|---|---|
//! | Regular | any row of the other side | for ever | `regular.rs`. Read this first. |
//! | Interval | those near it in time | until the watermark has passed them | `interval.rs` |
//! | Window | those in the same window | until the window ends | `window.rs` |
//! | Temporal | the version of a table that held at its time | until the watermark reaches it | `temporal.rs` |
//! | Lookup | what a table has when the row comes | not at all | `lookup.rs` |
//!
//! All but the last are keyed by the columns that have to be equal, so a row meets only the rows of
//! its own key. `condition.rs` checks the rest of the condition.

mod condition;
mod interval;
mod lookup;
mod regular;
mod temporal;
mod window;

pub use condition::JoinCondition;
pub use interval::TimeIntervalJoin;
pub use lookup::LookupJoin;
pub use regular::StreamingJoinOperator;
pub use temporal::TemporalRowTimeJoinOperator;
pub use window::WindowJoinOperator;
