//! Streaming queries, run the way Flink runs them.
//!
//! A query is lowered to a [`graph`] of operators. Each runs as parallel [`task`]s, joined by
//! bounded FIFO [`channel`]s. Three things travel in a channel, and only an unaligned barrier
//! overtakes:
//!
//! - **Rows**, each an insertion or a retraction.
//! - **Watermarks**, which promise that event time has reached some moment. They fire windows.
//! - **Barriers**, which cut the stream into what a [`checkpoint`] includes and what it leaves to
//!   be replayed.
//!
//! The [`Job`] moves all of it under the scheduler, and restarts it from a checkpoint after a
//! crash. An [`audit`] watches that no row is lost or counted twice on the way, and [`load`] has
//! what a job can do under pressure.

pub mod audit;
pub mod checkpoint;
pub mod connectors;
pub mod extension_types;
pub mod failover;
pub mod graph;
pub mod network;
pub mod operators;
mod planner;
pub mod runtime;
pub mod state;
pub mod time;
pub mod view;
