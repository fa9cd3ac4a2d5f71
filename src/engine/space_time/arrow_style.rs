//! How each sort of arrow looks. Each has a dash or a weight of its own as well as a colour, so the
//! diagram can be read without colour.

use super::diagram::{Arrow, ArrowKind, ArrowRole};
use crate::protocol::scene::polyline;
use crate::protocol::{Point, Shape, Tone};

/// Half the width of an arrow's head, as a share of its length.
const HEAD_SPREAD: f64 = 0.42;

#[derive(Clone, Copy, PartialEq)]
pub struct ArrowStyle {
    pub class: &'static str,
    pub width: f64,
    /// The arrow's entry in the legend.
    pub meaning: &'static str,
}

impl Arrow {
    pub(super) fn style(&self) -> ArrowStyle {
        let style = |class, width, meaning| ArrowStyle {
            class,
            width,
            meaning,
        };
        match (self.role, &self.kind) {
            (ArrowRole::Stored, _) => style("arrow decision", 2.6, "stored in the snapshot"),
            (ArrowRole::Lost, _) => style("arrow lost trouble", 2.0, "lost"),
            (ArrowRole::Orphan, _) => style(
                "arrow orphan trouble",
                2.6,
                "sent after the cut, counted before it",
            ),
            (ArrowRole::Doubled, _) => style("arrow trouble", 2.6, "counted twice"),
            (ArrowRole::Ordinary, ArrowKind::Marker) => {
                style("arrow signal barrier", 1.6, "marker")
            }
            (ArrowRole::Ordinary, ArrowKind::Barrier) => {
                style("arrow signal barrier", 1.6, "barrier")
            }
            (ArrowRole::Ordinary, ArrowKind::Message(_)) => style("arrow quiet", 1.2, "message"),
        }
    }

    pub(super) fn label_tone(&self) -> Tone {
        match self.role {
            ArrowRole::Ordinary => Tone::Quiet,
            ArrowRole::Stored => Tone::Decision,
            ArrowRole::Lost | ArrowRole::Orphan | ArrowRole::Doubled => Tone::Trouble,
        }
    }

    /// Whether this is a message that has nothing to do with the cut. A busy diagram plays these
    /// down.
    pub(super) fn is_plain(&self) -> bool {
        self.role == ArrowRole::Ordinary && matches!(self.kind, ArrowKind::Message(_))
    }
}

/// Draws the head of an arrow that runs from `start` to `tip`.
pub fn arrow_head(start: Point, tip: Point, size: f64) -> Shape {
    let length = libm::hypot(tip.x - start.x, tip.y - start.y).max(0.01);
    let x = (tip.x - start.x) / length * size;
    let y = (tip.y - start.y) / length * size;
    let one_barb = tip.plus(-x - y * HEAD_SPREAD, -y + x * HEAD_SPREAD);
    let other_barb = tip.plus(-x + y * HEAD_SPREAD, -y - x * HEAD_SPREAD);
    polyline([tip, one_barb, other_barb], 0.0, "arrow-head")
}

/// Draws an X in one stroke, which marks a failure or a lost message.
pub fn cross(at: Point, arm: f64) -> Shape {
    let corners = [
        (-arm, -arm),
        (arm, arm),
        (0.0, 0.0),
        (arm, -arm),
        (-arm, arm),
    ];
    polyline(corners.map(|(x, y)| at.plus(x, y)), 2.2, "cross")
}
