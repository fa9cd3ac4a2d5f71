//! The graph of a job.

pub mod job_graph;
mod job_plan;
mod placement;

pub use job_graph::{Edge, EdgeId, Exchange, Graph, Head, Link, Loop, Station, StationId, Vertex, Width};
pub use job_plan::Blueprint;
pub use placement::Layout;
