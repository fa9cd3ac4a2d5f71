//! Pictures and sentences for a batch run.

mod card_stack;
pub mod event_notes;
pub mod facts;
mod join_boxes;
mod join_notes;
mod operator_boxes;
mod partition_bars;
pub mod partition_chart;
mod partition_marks;
mod stage_cards;
mod stage_tree;
pub mod stages;
pub mod task_chart;
