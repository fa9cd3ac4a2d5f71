//! The algorithms that work on rows: scans, joins, aggregates, sorts and window functions.
//!
//! A task's operators form a tree, and each pulls batches from the ones below it, as in the Volcano
//! model. They differ from Spark's iterators in one way. A call of `poll` handles about one batch
//! and then returns, even if it has nothing to emit yet. That is what lets the page run a large
//! sort or join a few milliseconds at a time, and it is why each operator is a struct with explicit
//! cursors.
//!
//! ```text
//! poll ─► HashAggregate ─► Filter ─► Scan
//!         Busy             Rows      Rows        the aggregate absorbs a batch
//!         Busy             Done      Done        its input has ended
//!         Rows                                   it emits a batch of groups
//!         Done
//! ```
//!
//! Read `operator.rs` first, and then `row_wise.rs` for the simplest operators. `build.rs` makes
//! the tree from a physical plan.

mod aggregate;
mod build;
mod group_limit;
mod hash_join;
mod join_cursor;
mod merge_join;
mod operator;
mod row_wise;
mod scan;
mod shuffle_reader;
mod sort;
mod window;
mod window_function;

pub use build::{build_task, build_top_k};
pub use operator::{BoxedOperator, Poll, TaskContext};
pub use scan::replay;
