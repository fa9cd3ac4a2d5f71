//! The events of a job, in words.
//!
//! The runtime logs an event as plain figures, and formats nothing while it runs. Only when
//! somebody reads the log does each event become a [`Note`](crate::protocol::Note): a title that
//! says what happened, and a sentence or two that say why.
//!
//! [`events::note`] is the way in. It hands each family of events to the file of that name.

mod actions;
mod barriers;
pub(super) mod checkpoints;
pub mod events;
mod failover;
mod operator_events;
pub(super) mod row_traces;
mod run_end;
pub mod sinks;
pub(super) mod time;
pub(super) mod violations;
mod wording;
