//! Pictures and sentences for the labs.
//!
//! Like every view, this one only reads. A picture is a function of the job, the labs and the time,
//! and a sentence is a function of one logged event.
//!
//! | Module | What it shows |
//! |---|---|
//! | `extension` | What the labs add to Flink's own log and dataflow picture |
//! | `notes` | A sentence for each event of the labs |
//! | [`inside`] | The inside of one operator: panes, an LSM tree, a sketch, a lake table |
//! | [`policy`] | What a load policy goes by, and what it has decided |
//! | [`rates`] | Throughput, lag and latency over time |
//!
//! Read `extension.rs` first, and then any one picture: each has a file to itself.

mod chain_strip;
mod chart;
mod drawing;
mod extension;
pub mod inside;
pub mod names;
mod notes;
pub mod policy;
pub mod rates;
