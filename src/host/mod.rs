//! The engine's side of the page.

pub mod facts;
pub mod pictures;
pub mod player;
