//! Small pieces that several parts of the page draw.
//!
//! None of them knows which panel it is in. Read `picture.rs` first: every diagram and chart on the
//! page passes through it, as a scene that the engine has already laid out. `table.rs` and
//! `text.rs` format rows and sentences, and `controls.rs` and `select.rs` take input.

pub mod controls;
pub mod picture;
pub mod select;
pub mod table;
pub mod text;
