//! A stage's card while it is being drawn: boxes that are stacked from the top, with a frame around
//! those that belong to one codegen group.
//!
//! Coordinates are relative to the card's top left corner, since its place is not known yet.

use crate::base::error::comma_list;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Shape};
use crate::spark::physical::CodegenId;

/// The space between the card's edge and its boxes.
pub const CARD_PADDING: f64 = 11.0;
/// The space between a box's left edge and its text.
pub const TEXT_INSET: f64 = 9.0;
const HEADING_HEIGHT: f64 = 32.0;
/// The space between two boxes, and between a box and the frame around it.
const GAP: f64 = 5.0;
const ONE_LINE_HEIGHT: f64 = 26.0;
const TWO_LINES_HEIGHT: f64 = 40.0;
const DIVIDER_HEIGHT: f64 = 11.0;
const FRAME_NAME_HEIGHT: f64 = 17.0;

/// The content of one box on a card.
#[derive(Default)]
pub struct CardBox {
    pub class: &'static str,
    pub title: String,
    /// A second, smaller line.
    pub detail: Option<String>,
    /// Shapes that go below the text, and the height that they take.
    pub footer: Vec<Shape>,
    pub footer_height: f64,
}

impl CardBox {
    pub fn new(title: impl Into<String>) -> CardBox {
        CardBox {
            title: title.into(),
            ..CardBox::default()
        }
    }

    pub fn with_detail(self, detail: impl Into<String>) -> CardBox {
        CardBox {
            detail: Some(detail.into()),
            ..self
        }
    }

    pub fn with_class(self, class: &'static str) -> CardBox {
        CardBox { class, ..self }
    }
}

/// A strip across the card that has been set aside for one thing.
pub struct CardRow {
    pub corner: Point,
    pub middle_y: f64,
}

/// A card that grows downwards as things are added to it.
pub struct CardCanvas {
    width: f64,
    /// The height so far, which is also where the next box goes.
    height: f64,
    shapes: Vec<Shape>,
    frames: Vec<Shape>,
    /// The codegen groups that the latest box belongs to, and the top of their frame.
    open_groups: Vec<CodegenId>,
    open_frame_top: f64,
}

impl CardCanvas {
    /// An empty card, with room for a heading.
    pub fn new(width: f64) -> CardCanvas {
        CardCanvas {
            width,
            height: HEADING_HEIGHT,
            shapes: Vec::new(),
            frames: Vec::new(),
            open_groups: Vec::new(),
            open_frame_top: 0.0,
        }
    }

    pub fn width(&self) -> f64 {
        self.width
    }

    pub fn height(&self) -> f64 {
        self.height
    }

    /// The width of a box.
    pub fn inner_width(&self) -> f64 {
        self.width - 2.0 * CARD_PADDING
    }

    /// The width that the text in a box may take.
    pub fn text_width(&self) -> f64 {
        self.inner_width() - 16.0
    }

    pub fn push(&mut self, shape: Shape) {
        self.shapes.push(shape);
    }

    pub fn grow(&mut self, height: f64) {
        self.height += height;
    }

    /// Sets aside a row of this `height`, and a gap after it.
    pub fn add_row(&mut self, height: f64) -> CardRow {
        let top = self.height;
        self.height += height + GAP;
        CardRow {
            corner: point(CARD_PADDING, top),
            middle_y: top + height / 2.0,
        }
    }

    /// Adds a box, and returns the y of its middle.
    pub fn add_box(&mut self, content: CardBox) -> f64 {
        let text_height = match content.detail {
            Some(_) => TWO_LINES_HEIGHT,
            None => ONE_LINE_HEIGHT,
        };
        let height = text_height + content.footer_height;
        let text_width = self.text_width();
        let mut shapes = vec![
            rect(Point::default(), self.inner_width(), height, 6.0, "box"),
            Font::Body.within(point(TEXT_INSET, 17.5), text_width, "", &content.title),
        ];
        if let Some(detail) = &content.detail {
            shapes.push(Font::Small.within(point(TEXT_INSET, 32.5), text_width, "muted", detail));
        }
        shapes.push(group(point(TEXT_INSET, text_height), "", content.footer));
        let row = self.add_row(height);
        self.push(group(row.corner, content.class, shapes));
        row.middle_y
    }

    /// Adds words with a rule after them. No frame crosses a divider.
    pub fn add_divider(&mut self, words: &str) {
        self.set_codegen_groups(&[]);
        let row = self.add_row(DIVIDER_HEIGHT);
        let rule_start = point(CARD_PADDING + Font::Small.width(words) + 6.0, row.middle_y);
        let rule_end = point(self.width - CARD_PADDING, row.middle_y);
        self.push(Font::Small.at(row.corner.plus(0.0, 9.5), Anchor::Start, "muted", words));
        self.push(polyline([rule_start, rule_end], 1.0, "divider"));
    }

    /// Says which codegen groups the next boxes belong to. Where that changes, one frame ends and
    /// another starts. A box has two groups if it stands for the two sorts under a join.
    pub fn set_codegen_groups(&mut self, groups: &[CodegenId]) {
        if self.open_groups == groups {
            return;
        }
        if !self.open_groups.is_empty() {
            let corner = point(CARD_PADDING - GAP, self.open_frame_top);
            let width = self.inner_width() + 2.0 * GAP;
            let height = self.height - self.open_frame_top;
            self.frames.push(rect(corner, width, height, 9.0, "fused"));
            self.height += GAP;
        }
        self.open_groups = groups.to_vec();
        self.open_frame_top = self.height;
        if !groups.is_empty() {
            let ids = comma_list(groups.iter().map(|group| group.0.to_string()));
            let name = format!("WholeStageCodegen ({ids})");
            let baseline = point(CARD_PADDING + 2.0, self.height + 12.0);
            self.push(Font::Tiny.within(baseline, self.inner_width(), "fused-name", &name));
            self.height += FRAME_NAME_HEIGHT;
        }
    }

    /// Returns the card's final height and its shapes, with the background and the frames behind
    /// all that was added.
    pub fn finish(self) -> (f64, Vec<Shape>) {
        let height = self.height + GAP;
        let background = rect(Point::default(), self.width, height, 10.0, "card");
        let mut shapes = vec![background, layer(self.frames)];
        shapes.extend(self.shapes);
        (height, shapes)
    }
}
