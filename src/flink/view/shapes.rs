//! Small building blocks that the pictures of a job share.

use crate::engine::marks;
use crate::protocol::{Anchor, Font, Point, Shape, Subject, Tone};

/// A few words, and the class by which the stylesheet colours them.
#[derive(Clone)]
pub struct Caption {
    pub class: &'static str,
    pub text: String,
}

impl Caption {
    pub fn new(class: &'static str, text: impl Into<String>) -> Caption {
        Caption {
            class,
            text: text.into(),
        }
    }

    pub fn muted(text: impl Into<String>) -> Caption {
        Caption::new("muted", text)
    }

    /// For something that has gone wrong, or that holds the job up.
    pub fn trouble(text: impl Into<String>) -> Caption {
        Caption::new("trouble toned", text)
    }

    /// For something that the engine has chosen to do.
    pub fn decision(text: impl Into<String>) -> Caption {
        Caption::new("decision toned", text)
    }

    pub(super) fn at(self, font: Font, at: Point, anchor: Anchor) -> Shape {
        font.at(at, anchor, self.class, self.text)
    }

    /// The words from `at` rightwards, cut to `width`.
    pub(super) fn within(self, font: Font, at: Point, width: f64) -> Shape {
        font.within(at, width, self.class, &self.text)
    }
}

/// A few words on a rounded background.
pub(super) struct Pill {
    pub tone: Tone,
    pub text: String,
}

impl Pill {
    pub fn new(tone: Tone, text: impl Into<String>) -> Pill {
        Pill {
            tone,
            text: text.into(),
        }
    }

    /// `at` is the middle of its left end.
    pub fn at(&self, at: Point) -> Shape {
        marks::pill(at, self.tone.name(), &self.text).0
    }

    pub fn width(&self) -> f64 {
        marks::pill(Point::default(), self.tone.name(), &self.text).1
    }
}

/// Shapes that select `subject` when they are clicked. The label is their accessible name.
pub(super) fn selectable(at: Point, subject: Subject, label: String, shapes: Vec<Shape>) -> Shape {
    Shape::Group {
        at,
        class: "",
        key: None,
        subject: Some(subject),
        label: Some(label),
        shapes,
    }
}
