//! The measures that all strips share, and the card that some are drawn on.

use crate::protocol::scene::rect;
use crate::protocol::{Point, Shape, Subject};

pub const STRIP_HEIGHT: f64 = 48.0;
pub(super) const TALL_STRIP_HEIGHT: f64 = 72.0;
/// Between two strips.
pub(super) const GAP: f64 = 10.0;
/// Between the end of a strip and its text.
pub const PAD: f64 = 14.0;
/// Where a strip's contents begin, after its name.
pub const INDENT: f64 = 112.0;
pub const RADIUS: f64 = 8.0;

pub(super) fn background(width: f64, height: f64) -> Shape {
    rect(Point::default(), width, height, RADIUS, "card")
}

/// Shapes that select the coordinator when they are clicked.
pub(super) fn coordinator_card(
    name: &str,
    class: &'static str,
    at: Point,
    shapes: Vec<Shape>,
) -> Shape {
    Shape::Group {
        at,
        class,
        key: Some(name.into()),
        subject: Some(Subject::Coordinator),
        label: Some(name.into()),
        shapes,
    }
}
