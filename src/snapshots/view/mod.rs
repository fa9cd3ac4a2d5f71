//! Pictures and sentences for a run of processes. All of them are computed from the
//! `ProcessNetwork`, and none can change it.
//!
//! - [`graph`] is the main picture, which `layout` arranges and `status` sums up.
//! - [`history`] draws the space-time diagrams.
//! - [`event_notes`] puts each event into words, for the log.
//! - [`facts`] fills the inspector, and lists the moves that its buttons offer.

pub mod event_notes;
pub mod facts;
pub mod graph;
pub mod history;
mod layout;
mod status;
