//! The graph of a job, before it runs.
//!
//! Flink describes a job at three levels of detail, and so does Weir:
//!
//! | Level | A node is | Here |
//! |---|---|---|
//! | The plan of the query | a relational operator | `plan/` |
//! | The *job graph* | a chain of operators that run in one task | [`JobGraph`] |
//! | The *execution graph* | one parallel instance of such a chain | `runtime/execution_graph.rs` |
//!
//! The job graph does not say how many subtasks a vertex has, or which of them owns a key, because
//! a rescale changes both. That is the [`Placement`]. The [`JobPlan`] holds the graph together with
//! all else about a job that never changes.

mod chained;
mod edge;
mod job_graph;
mod job_plan;
mod placement;
mod vertex;

pub use chained::{ChainedOperator, OperatorId};
pub use edge::{EdgeId, Exchange, JobEdge};
pub use job_graph::{JobGraph, OperatorInfo, free_name};
pub use job_plan::JobPlan;
pub use placement::Placement;
pub use vertex::{Head, JobVertex, Parallelism};
