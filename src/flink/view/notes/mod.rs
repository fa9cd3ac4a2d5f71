//! Sentences for the events of a streaming run.

pub mod checkpoints;
pub mod events;
pub mod faults;
mod operator_events;
pub mod row_traces;
pub mod sinks;
