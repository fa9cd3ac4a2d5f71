//! Pictures and sentences for a streaming run.

mod channel_marks;
pub mod checkpoint_facts;
mod control_strips;
pub mod dataflow;
mod dataflow_layout;
pub mod event_time;
pub mod facts;
mod folded_card;
pub mod history;
pub mod latency;
pub mod load_chart;
pub mod notes;
mod short_forms;
pub mod tables;
pub mod task_cards;
