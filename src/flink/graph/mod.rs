//! The graph of a job.

pub mod job_graph;
mod job_plan;
mod placement;

pub use job_graph::{
    ChainedOperator, EdgeId, Exchange, Head, JobEdge, JobGraph, JobVertex, Loop, OperatorId,
    OperatorInfo, Parallelism,
};
pub use job_plan::JobPlan;
pub use placement::Placement;
