//! A stage's card while it is being drawn: boxes stacked from the top, with a frame around those
//! that are fused.

use crate::base::error::comma_list;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Subject};
use crate::spark::CodegenId;

pub const PAD: f64 = 11.0;
/// Between two boxes.
const GAP: f64 = 5.0;

pub struct Drawn {
    pub width: f64,
    /// So far, and so also where the next box goes.
    pub height: f64,
    /// Where edges meet the card.
    pub entry_y: f64,
    pub exit_y: f64,
    pub shapes: Vec<Shape>,
    key: String,
    class: &'static str,
    subject: Option<Subject>,
    /// The groups that the latest box belongs to, and the top of their frame.
    fused: (Vec<CodegenId>, f64),
    frames: Vec<Shape>,
}

impl Drawn {
    pub fn new(width: f64, key: String, class: &'static str, subject: Option<Subject>) -> Drawn {
        let (entry_y, exit_y, shapes, fused, frames) = Default::default();
        Drawn {
            width,
            height: 32.0,
            entry_y,
            exit_y,
            shapes,
            key,
            class,
            subject,
            fused,
            frames,
        }
    }

    pub fn inner_width(&self) -> f64 {
        self.width - 2.0 * PAD
    }

    /// Takes room for a box, and gives its corner and the height of its middle.
    pub fn make_room(&mut self, height: f64) -> (Point, f64) {
        let top = self.height;
        self.height += height + GAP;
        (point(PAD, top), top + height / 2.0)
    }

    /// Adds a box of one line, or of two if there is a `detail`, and gives the height of its
    /// middle.
    pub fn add_box(&mut self, class: &'static str, title: &str, detail: Option<&str>) -> f64 {
        self.add_box_with(class, title, detail, (Vec::new(), 0.0))
    }

    /// The same, with more shapes of that height below the text.
    pub fn add_box_with(
        &mut self,
        class: &'static str,
        title: &str,
        detail: Option<&str>,
        (below, below_height): (Vec<Shape>, f64),
    ) -> f64 {
        let (text_height, room) = (
            if detail.is_some() { 40.0 } else { 26.0 },
            self.inner_width() - 16.0,
        );
        let mut shapes = vec![
            rect(
                Point::default(),
                self.inner_width(),
                text_height + below_height,
                6.0,
                "box",
            ),
            Font::Body.within(point(9.0, 17.5), room, "", title),
        ];
        shapes.extend(
            detail.map(|detail| Font::Small.within(point(9.0, 32.5), room, "muted", detail)),
        );
        shapes.push(group(point(9.0, text_height), "", below));
        let (corner, middle) = self.make_room(text_height + below_height);
        self.shapes.push(group(corner, class, shapes));
        middle
    }

    /// Words with a rule after them, which no frame crosses.
    pub fn add_divider(&mut self, words: &str) {
        self.fuse(&[]);
        let (corner, middle) = self.make_room(11.0);
        let rule = [
            point(PAD + Font::Small.width(words) + 6.0, middle),
            point(self.width - PAD, middle),
        ];
        self.shapes
            .push(Font::Small.at(corner.plus(0.0, 9.5), Anchor::Start, "muted", words));
        self.shapes.push(polyline(rule, 1.0, "divider"));
    }

    /// Says which groups the next boxes belong to. A frame ends, and another starts, where that
    /// changes.
    pub fn fuse(&mut self, groups: &[CodegenId]) {
        let (open, top) = &self.fused;
        if open == groups {
            return;
        }
        if !open.is_empty() {
            let frame = rect(
                point(PAD - 5.0, *top),
                self.inner_width() + 10.0,
                self.height - top,
                9.0,
                "fused",
            );
            self.frames.push(frame);
            self.height += GAP;
        }
        self.fused = (groups.to_vec(), self.height);
        if !groups.is_empty() {
            let name = format!(
                "WholeStageCodegen ({})",
                comma_list(groups.iter().map(|group| group.0.to_string()))
            );
            self.shapes.push(Font::Tiny.within(
                point(PAD + 2.0, self.height + 12.0),
                self.inner_width(),
                "fused-name",
                &name,
            ));
            self.height += 17.0;
        }
    }

    /// Puts the card and the frames behind all that was added.
    pub fn closed(mut self) -> Drawn {
        self.height += 5.0;
        let frames = layer(std::mem::take(&mut self.frames));
        self.shapes.splice(
            ..0,
            [
                rect(Point::default(), self.width, self.height, 10.0, "card"),
                frames,
            ],
        );
        self
    }

    /// Two exchanges of one operator can look alike, and the page needs a key of its own for each
    /// card.
    pub fn distinguish_from<'a>(&mut self, others: impl Iterator<Item = &'a Drawn> + Clone) {
        while others.clone().any(|other| other.key == self.key) {
            self.key.push('+');
        }
    }

    pub fn at(&self, at: Point) -> Shape {
        let label = if let Some(Subject::Stage(id)) = self.subject {
            Some(format!("stage {id}"))
        } else {
            None
        };
        let (key, shapes) = (Some(self.key.clone()), self.shapes.clone());
        Shape::Group {
            at,
            class: self.class,
            key,
            subject: self.subject,
            label,
            shapes,
        }
    }
}
