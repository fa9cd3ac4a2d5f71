//! The few kinds of shape that a scene is made of. Colour is left to the stylesheet, through
//! classes.

use super::note::Subject;

#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    pub width: f64,
    pub height: f64,
    /// What it shows, for those who cannot see it.
    pub description: &'static str,
    pub shapes: Vec<Shape>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

pub fn point(x: f64, y: f64) -> Point {
    Point { x, y }
}

impl Point {
    pub fn plus(self, x: f64, y: f64) -> Point {
        point(self.x + x, self.y + y)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Rect {
        at: Point,
        width: f64,
        height: f64,
        radius: f64,
        class: &'static str,
    },
    Path {
        data: String,
        width: f64,
        class: &'static str,
    },
    /// `at` is on the baseline.
    Text {
        at: Point,
        text: String,
        font: Font,
        anchor: Anchor,
        class: &'static str,
    },
    /// Shapes relative to `at`. A group with a `key` is the same thing from frame to frame, and
    /// glides when it moves.
    Group {
        at: Point,
        class: &'static str,
        key: Option<String>,
        subject: Option<Subject>,
        label: Option<String>,
        shapes: Vec<Shape>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Font {
    Large,
    Strong,
    Body,
    SmallStrong,
    Small,
    Tiny,
}

impl Font {
    pub fn size(self) -> f64 {
        match self {
            Font::Large => 14.5,
            Font::Strong | Font::Body => 13.0,
            Font::SmallStrong | Font::Small => 11.5,
            Font::Tiny => 10.0,
        }
    }

    pub fn weight(self) -> u32 {
        if matches!(self, Font::Body | Font::Small | Font::Tiny) {
            400
        } else {
            600
        }
    }

    /// A slight overestimate for Inter, which the page ships. Measuring would need a browser.
    pub fn width(self, text: &str) -> f64 {
        let em = |character: char| match character {
            ' ' | '.' | ',' | ':' | ';' | '\'' | '·' | 'i' | 'l' | 'j' | 'I' => 0.28,
            'f' | 't' | 'r' | '(' | ')' => 0.38,
            'm' | 'w' | 'M' | 'W' | '%' | '…' | '→' | '✓' => 0.92,
            'A'..='Z' => 0.69,
            '0'..='9' => 0.64,
            '\u{2e80}'.. => 1.05,
            _ => 0.59,
        };
        text.chars().map(em).sum::<f64>()
            * self.size()
            * if self.weight() > 400 { 1.04 } else { 1.0 }
    }

    /// As much of `text` as fits.
    pub fn fit(self, text: &str, width: f64) -> String {
        if self.width(text) <= width {
            return text.to_owned();
        }
        let mut used = self.width("…");
        let fits = |character: &char| {
            used += self.width(character.encode_utf8(&mut [0; 4]));
            used <= width
        };
        text.chars().take_while(fits).chain(['…']).collect()
    }

    pub fn at(
        self,
        at: Point,
        anchor: Anchor,
        class: &'static str,
        text: impl Into<String>,
    ) -> Shape {
        Shape::Text {
            at,
            text: text.into(),
            font: self,
            anchor,
            class,
        }
    }

    /// Text from `at` rightwards, cut to `width`.
    pub fn within(self, at: Point, width: f64, class: &'static str, text: &str) -> Shape {
        self.at(at, Anchor::Start, class, self.fit(text, width))
    }
}

pub fn rect(at: Point, width: f64, height: f64, radius: f64, class: &'static str) -> Shape {
    Shape::Rect {
        at,
        width,
        height,
        radius,
        class,
    }
}

pub fn group(at: Point, class: &'static str, shapes: Vec<Shape>) -> Shape {
    Shape::Group {
        at,
        class,
        key: None,
        subject: None,
        label: None,
        shapes,
    }
}

/// Several shapes as one. Those whose number changes from frame to frame need this: the page
/// matches a list with the last frame's from its end, and would draw again everything that comes
/// before them.
pub fn layer(shapes: impl IntoIterator<Item = Shape>) -> Shape {
    layer_of(&mut shapes.into_iter())
}

#[inline(never)]
fn layer_of(shapes: &mut dyn Iterator<Item = Shape>) -> Shape {
    group(Point::default(), "", shapes.collect())
}

/// Straight lines through `points`.
pub fn polyline(points: impl IntoIterator<Item = Point>, width: f64, class: &'static str) -> Shape {
    polyline_through(&mut points.into_iter(), width, class)
}

#[inline(never)]
fn polyline_through(
    points: &mut dyn Iterator<Item = Point>,
    width: f64,
    class: &'static str,
) -> Shape {
    let steps: Vec<String> = points
        .map(|Point { x, y }| format!("{x:.1} {y:.1}"))
        .collect();
    Shape::Path {
        data: format!("M{}", steps.join("L")),
        width,
        class,
    }
}
