//! Streaming queries, run the way Flink runs them.
//!
//! A batch query reads its input, and ends. A streaming query never ends: its operators stay up,
//! each row flows through them as it arrives, and the result is a changelog that is corrected for
//! as long as rows come.
//!
//! The [`planner`] turns a query into a [`graph`] of [`operators`]. The [`runtime`] runs each
//! vertex of that graph as several parallel tasks, joined by the bounded FIFO channels of the
//! [`network`]:
//!
//! ```text
//!   source #0 ──┬──► window #0 ──┐
//!               ╳                ├──► sink
//!   source #1 ──┴──► window #1 ──┘
//!          hashed by key
//! ```
//!
//! Three things travel in a channel, and each solves one problem of running for ever:
//!
//! - **Rows** insert or retract. An operator cannot keep all its input, so it folds each row into
//!   its keyed [`state`].
//! - **Watermarks** promise that event [`time`] has reached some moment. With no end of input to
//!   wait for, they are how a window knows that it is complete.
//! - **Barriers** cut the stream into what a [`checkpoint`] holds and what it leaves to be read
//!   again. After a crash, [`failover`] goes back to the latest such cut.
//!
//! [`connectors`] read from the outside world and write to it. The [`audit`] watches that no row is
//! lost or counted twice, and the [`view`] turns all of it into pictures and sentences.
//!
//! Everything here has a counterpart in Flink. Experiments that have none attach from outside,
//! through [`extension`].
//!
//! Read `runtime/mod.rs` first, and then `checkpoint/mod.rs`.

pub mod audit;
pub mod checkpoint;
pub mod connectors;
pub mod extension;
pub mod extension_types;
pub mod failover;
pub mod graph;
pub mod network;
pub mod operators;
pub mod planner;
pub mod runtime;
pub mod slowdown;
pub mod state;
pub mod time;
pub mod view;
