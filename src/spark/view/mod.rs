//! Sentences and pictures for a batch run: Weir's counterpart of the Spark UI.
//!
//! Everything here is a pure function of an `Execution`. Nothing is decided here, so the words and
//! the shapes cannot disagree with the engine.
//!
//! | Module | What it makes |
//! |---|---|
//! | [`event_notes`] | A sentence for each event in the log |
//! | [`facts`] | The inspector's lines for a stage or a join |
//! | [`stages`] | The main picture: a card for each stage, with the shuffles between them |
//! | [`partition_chart`] | One shuffle close up, with the tasks that read it |
//! | [`task_chart`] | Which slot ran which task, and when |
//!
//! The main picture is made in three steps. `stage_tree.rs` cuts the plan into cards,
//! `stage_cards.rs` draws each card, and `stage_layout.rs` places them. Read `stages.rs` first.

mod card_canvas;
mod context;
pub mod event_notes;
pub mod facts;
mod history;
mod join_boxes;
mod join_notes;
mod operator_boxes;
mod partition_bars;
pub mod partition_chart;
mod partition_marks;
mod rule_notes;
mod stage_cards;
mod stage_layout;
mod stage_tree;
pub mod stages;
pub mod task_chart;
