//! A space-time diagram, as Lamport drew them: a lane for each process or task, time from left to
//! right, and an arrow for each message.
//!
//! ```text
//! p ----*--|-----------        The bars are a cut. The message leaves before it and arrives
//!         \                    after it, so it was in flight, and the snapshot must store it.
//! q ----|---*----------
//! ```
//!
//! A snapshot is a *cut* through the lanes. An arrow that crosses the cut backwards is an *orphan*,
//! and makes the cut inconsistent. This module only draws: the caller says which arrow is which.
//!
//! `diagram.rs` has the input, and `canvas.rs` turns it into shapes.

mod arrow_style;
mod canvas;
mod diagram;

pub use arrow_style::arrow_head;
pub use canvas::{space_time, space_time_without_clock};
pub use diagram::{
    Arrow, ArrowEnd, ArrowKind, ArrowRole, Diagram, DiagramCut, DiagramLane, Incident, LaneInterval,
};
