//! Summaries of a stream of edges: connected components, and spanners.
//!
//! Neither keeps all the edges. Components (`components.rs`) need only a label for each vertex. A
//! spanner (`spanner.rs`) keeps an edge only if its ends are not already near each other.
//!
//! Both summaries are themselves lists of edges. So partitions can each make their own, and one
//! more task merges those by treating them as its input. `operator.rs` plays both parts.

mod components;
mod edges;
mod operator;
mod spanner;

pub use components::labels;
pub use edges::kept_edges;
pub use operator::GraphSummaryOperator;
