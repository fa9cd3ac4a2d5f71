//! What the page shows of a streaming job: pictures, tables and sentences.
//!
//! This folder plays the part of Flink's web UI. Everything in it is a pure function of a
//! [`Job`](super::runtime::Job) and the time. Nothing here changes a job or keeps any state, so the
//! page can draw any moment of a run, in any order.
//!
//! | Question | Answered by |
//! |---|---|
//! | Which tasks run, and what is in their channels? | [`dataflow`] |
//! | Where does a row belong in event time, and was it late? | [`event_time`] |
//! | Where does a checkpoint cut the job? | [`history`] |
//! | How long do rows take, and which task is the bottleneck? | [`latency`], [`load_chart`] |
//! | What is known of the thing that is selected? | [`facts`], [`checkpoint_facts`] |
//! | What is in the state, the sink and a checkpoint's files? | [`tables`] |
//! | What has happened, and why? | [`notes`] |
//!
//! All of them call things by their [`Names`], and ask a [`ViewExtension`] for whatever Flink
//! itself does not have. Read `notes/` for the runtime's decisions in words, and `dataflow/mod.rs`
//! for how a picture is put together.

pub mod checkpoint_facts;
pub mod dataflow;
pub mod event_time;
pub mod extension;
pub mod facts;
pub mod forms;
pub mod history;
pub mod latency;
pub mod load_chart;
mod names;
pub mod notes;
mod shapes;
pub mod tables;

pub use extension::ViewExtension;
pub use names::Names;
pub use shapes::Caption;
