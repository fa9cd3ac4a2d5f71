//! A picture for the lower panel, made of cards, tables and small text.
//!
//! A [`Sheet`] has a fixed size and does no layout: the caller places each thing, in pixels from
//! the top left corner. Text that is too long for its place is cut short.

use crate::base::units::thousands;
use crate::protocol::scene::{group, point, rect};
use crate::protocol::{Anchor, Font, Point, Scene, Shape};

pub const WIDTH: f64 = 800.0;
pub const HEIGHT: f64 = 240.0;
pub const LEFT: f64 = 20.0;
pub const RIGHT: f64 = WIDTH - LEFT;
/// The distance between two lines of small text.
pub const LINE: f64 = 19.0;

/// The CSS classes of a card that is active, in trouble, or finished.
pub const CARD_ACTIVE: &str = "tinted-box decision";
pub const CARD_TROUBLED: &str = "tinted-box trouble";
pub const CARD_DONE: &str = "tinted-box progress";

/// The shapes of a picture, from the bottom layer up.
#[derive(Default)]
pub struct Sheet {
    pub shapes: Vec<Shape>,
}

impl Sheet {
    /// A sheet with nothing on it but these words.
    pub fn saying(words: &str) -> Sheet {
        let centre = point(WIDTH / 2.0, HEIGHT / 2.0);
        Sheet {
            shapes: vec![Font::Body.at(centre, Anchor::Middle, "muted", words)],
        }
    }

    pub fn into_scene(self, description: &'static str) -> Scene {
        Scene {
            width: WIDTH,
            height: HEIGHT,
            description,
            shapes: vec![group(Point::default(), "", self.shapes)],
        }
    }

    pub fn add(&mut self, shape: Shape) {
        self.shapes.push(shape);
    }

    pub fn text(&mut self, font: Font, at: Point, anchor: Anchor, class: &'static str, text: &str) {
        self.add(font.at(at, anchor, class, text));
    }

    /// Writes small text from `at` rightwards, cut to `width`.
    pub fn small(&mut self, at: Point, width: f64, class: &'static str, text: &str) {
        self.add(Font::Small.within(at, width, class, text));
    }

    /// Writes as [`Sheet::small`] does, in bold.
    pub fn strong(&mut self, at: Point, width: f64, class: &'static str, text: &str) {
        self.add(Font::SmallStrong.within(at, width, class, text));
    }

    /// Draws a card with a heading. A tone, such as [`CARD_ACTIVE`], makes it stand out.
    pub fn card(
        &mut self,
        at: Point,
        (width, height): (f64, f64),
        tone: Option<&'static str>,
        heading: &str,
    ) {
        let ground = rect(Point::default(), width, height, 7.0, "box");
        self.add(group(at, tone.unwrap_or_default(), vec![ground]));
        self.strong(at.plus(9.0, 17.0), width - 16.0, "", heading);
    }

    /// Draws a table. Each column is a heading and a width, and each line is a CSS class and its
    /// cells.
    pub fn table(
        &mut self,
        at: Point,
        columns: &[(&str, f64)],
        lines: &[(&'static str, Vec<String>)],
    ) {
        let mut x = at.x;
        for (position, (heading, width)) in columns.iter().enumerate() {
            self.small(point(x, at.y), width - 8.0, "muted", heading);
            for (line, (class, cells)) in (1..).zip(lines) {
                let y = at.y + LINE * f64::from(line);
                self.small(point(x, y), width - 8.0, class, &cells[position]);
            }
            x += width;
        }
    }
}

/// Writes numbers as the cells of a table's line.
pub fn figures<const N: usize>(numbers: [u64; N]) -> Vec<String> {
    numbers.map(thousands).into()
}
