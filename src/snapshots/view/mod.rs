//! Pictures and sentences for a run of processes.

pub mod event_notes;
pub mod facts;
pub mod graph;
pub mod history;
mod layout;
