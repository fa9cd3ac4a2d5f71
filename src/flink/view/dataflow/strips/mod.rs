//! The strips below a job's cards, which show what the JobManager knows: who owns the key groups,
//! how the checkpoints are going, and who leads the job. A job gets only those that it has a use
//! for.

mod checkpoints;
mod frame;
mod key_groups;
mod leadership;

use self::frame::{GAP, TALL_STRIP_HEIGHT};
pub use self::frame::{INDENT, PAD, RADIUS, STRIP_HEIGHT};
use crate::flink::runtime::Job;
use crate::flink::view::extension::ViewExtension;
use crate::protocol::scene::{group, point};
use crate::protocol::{Point, Shape};
use crate::sim::Time;

const MARGIN_BOTTOM: f64 = 6.0;

/// Strips, one below the other.
pub(super) struct StripStack {
    pub shapes: Vec<Shape>,
    left: f64,
    /// Where the stack ends.
    pub bottom: f64,
}

impl StripStack {
    fn push(&mut self, strip: Shape, height: f64) {
        self.bottom += height + GAP;
        let top = self.bottom - height - GAP;
        self.shapes
            .push(group(point(self.left, top), "", vec![strip]));
    }
}

pub(super) fn draw(
    job: &Job,
    extension: &dyn ViewExtension,
    now: Time,
    at: Point,
    width: f64,
) -> StripStack {
    let mut stack = StripStack {
        shapes: Vec::new(),
        left: at.x,
        bottom: at.y,
    };
    if let Some(strip) = extension.strip(job, width) {
        stack.push(strip, STRIP_HEIGHT);
    }
    if let Some(strip) = key_groups::draw(job, width) {
        stack.push(strip, TALL_STRIP_HEIGHT);
    }
    if let Some(strip) = checkpoints::draw(job, now, width) {
        stack.push(strip, STRIP_HEIGHT);
    }
    if let Some(strip) = leadership::draw(job, now, width) {
        stack.push(strip, TALL_STRIP_HEIGHT);
    }
    if !stack.shapes.is_empty() {
        stack.bottom += MARGIN_BOTTOM;
    }
    stack
}
