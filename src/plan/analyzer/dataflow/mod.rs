//! Resolves `dataflow`, a notation of Weir's own. It is not part of Spark SQL or Flink SQL.
//!
//! Some ideas of stream processing, such as triggers, timers, loops and micro-batches, exist only
//! in APIs for Java or Scala. The notation lets a script use them. A *pipeline* names a stream, and
//! leads it through a chain of operators:
//!
//! ```text
//! counts = lines
//!   -> FLAT MAP word IN SPLIT(line, ' ')
//!   -> KEY BY word
//!   -> AGGREGATE COUNT(*) AS n;
//! ```
//!
//! The expressions are SQL's, and the rest of the analyzer resolves them. This module turns the
//! pipelines into one graph of operators, much as Flink's `StreamGraphGenerator` turns calls of the
//! DataStream API into a `StreamGraph`. Unlike a query, the graph is not optimized: it runs as it
//! was written. `docs/dataflow.md` describes the notation, and `plan/dataflow.rs` holds the result.
//!
//! Read `graph.rs` first, and then `pipelines.rs` and `operators.rs`.
//!
//! | Files | What they resolve |
//! |---|---|
//! | `graph.rs`, `builder.rs`, `pipelines.rs` | Streams, and the edges between operators |
//! | `operators.rs`, `stateless.rs` | KEY BY, PROCESS and LOOP; MAP, FILTER, SPLIT and the like |
//! | `panes.rs`, `summary.rs` | WINDOW and its trigger; AGGREGATE and REDUCE |
//! | `joins.rs` | WINDOW JOIN and INTERVAL JOIN |
//! | `micro_batches.rs` | The operators of Spark Streaming |
//! | `lake.rs`, `graph_algorithms.rs` | MERGE INTO and UPSERT INTO; COMPONENTS and SPANNER |
//! | `program.rs`, `commands.rs`, `user_aggregate.rs` | Programs in braces, and CREATE AGGREGATE |
//! | `expressions.rs` | The kinds of expression that several operators take |

mod builder;
mod commands;
mod expressions;
mod graph;
mod graph_algorithms;
mod joins;
mod lake;
mod micro_batches;
mod operators;
mod panes;
mod pipelines;
mod program;
mod stateless;
mod summary;
mod user_aggregate;

pub(super) use expressions::StoreTarget;
pub use graph::{PipelineGraph, StreamHandle};
