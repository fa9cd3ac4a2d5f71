//! The physical plan: an algorithm for each operator, and the exchanges between them. It is Spark's
//! `SparkPlan`, but only as data. The code that works on rows is in `operators/`.
//!
//! A plan is an immutable tree of [`PhysicalPlan`] nodes behind `Rc`, so a rule builds a new tree
//! and the page can still show the old one. While a query runs, each exchange that has been started
//! is replaced by a leaf, [`PhysicalOp::Stage`], and the tree shrinks until only the result stage
//! is left:
//!
//! ```text
//! as planned                    once the exchange has started
//! HashAggregate (final)         HashAggregate (final)
//! +- Exchange                   +- ShuffleQueryStage 0
//!    +- HashAggregate (partial)
//!       +- Range
//! ```
//!
//! Read `node.rs` first. The other files describe single operators, and print plans.

mod aggregate;
pub(super) mod codegen;
mod join;
mod join_choice;
pub mod labels;
mod node;
mod partitioning;
mod scan;
mod skew_finding;

pub use aggregate::{AggregateAlgorithm, AggregateInput, PhysicalAggregate, PhysicalCall};
pub use join::PhysicalJoin;
pub use join_choice::{
    BroadcastVerdict, ChoiceBasis, ConsideredStrategy, JoinChoice, JoinStrategy, PartitionObstacle,
    PerSide, SideFacts, StrategyRejection,
};
pub use node::{CodegenId, LimitScope, PhysicalOp, PhysicalPlan, Slice};
pub use partitioning::{
    Occupancy, Partitioning, ShuffleOrigin, ShufflePartitionSpec, ShufflePartitioning,
};
pub use scan::{FileScan, FileSplit, Scan, ScanSource};
pub use skew_finding::{SkewFinding, SkewOutcome};
