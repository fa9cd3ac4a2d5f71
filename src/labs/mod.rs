//! Experiments from the literature, which run on the Flink engine.
//!
//! Flink has no load shedding, no hot standbys and no micro-batches, but the textbooks on stream
//! processing do. Each *lab* here is one such idea. It may bring operators of its own, and it may
//! act on the running job, but only through the runtime's one `Extension` trait. So nothing in
//! `flink/` knows of the labs, and it can be read without them.
//!
//! | Folder | Idea |
//! |---|---|
//! | [`load`] | Jobs under pressure: shedding, autoscaling, hot keys, moving state, standbys |
//! | [`iteration`] | Loops in a dataflow |
//! | [`dstreams`] | Spark Streaming's micro-batches |
//! | [`lake`] | Tables of files, as in Iceberg and Paimon |
//! | [`graphs`] | Summaries of a graph that arrives edge by edge |
//!
//! [`planner`] puts what the labs need into a job's graph, and [`view`] draws and narrates them.
//!
//! Read `extension.rs` first. It has [`Labs`], which tells each lab when its moment has come.

pub mod dstreams;
mod event;
mod extension;
mod extension_types;
pub mod graphs;
pub mod iteration;
mod lab_operator;
pub mod lake;
pub mod load;
pub mod operator_event;
pub mod planner;
mod stream_run;
pub mod view;

pub use event::LabEvent;
pub use extension::Labs;
pub use lab_operator::LabOperator;
pub use operator_event::LabOperatorEvent;
pub use stream_run::StreamRun;
