//! What the engines share in showing their work.
//!
//! Each engine has a `view` module that turns its state into sentences and into a `Scene` of plain
//! shapes, which the page then paints. The helpers here keep those views alike, so that a row or a
//! cut looks the same wherever it appears.
//!
//! | Module | What it provides |
//! |---|---|
//! | [`marks`] | The symbols for rows, watermarks and barriers |
//! | [`curve`] | Lines between cards, along which those symbols move |
//! | [`sheet`] | Cards, tables and small text for the lower panel |
//! | [`space_time`] | The diagram of lanes, messages and a snapshot's cut |
//! | [`optimizer_notes`], [`plan_diff`] | What an optimizer rule changed, and why |
//! | [`wording`] | Small pieces of English |

pub mod curve;
pub mod marks;
pub mod optimizer_notes;
pub mod plan_diff;
pub mod sheet;
pub mod space_time;
pub mod wording;
