//! What the parts of a card share: its measures, and the task that it shows.

use crate::engine::marks;
use crate::flink::checkpoint::Alignment;
use crate::flink::runtime::{Job, Task};
use crate::flink::view::dataflow::layout::CardFrame;
use crate::flink::view::extension::TaskActivity;
use crate::flink::view::names::Names;
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font, Shape};
use crate::sim::Time;

/// Between the edge of a card and its text.
pub(super) const PAD: f64 = 12.0;
pub(super) const RADIUS: f64 = 9.0;
pub(super) const TITLE_BASELINE: f64 = 23.0;
/// The baseline of the first line below the title.
pub(super) const FIRST_LINE: f64 = 46.0;
pub(super) const LINE_HEIGHT: f64 = 22.0;
/// From the baseline of the status line to the bottom of the card.
pub(super) const STATUS_INSET: f64 = 11.0;
/// A mark beside some text has its centre this far above the baseline.
pub(super) const MARK_RISE: f64 = 4.5;
/// The room for a watermark's diamond, before its time.
pub(super) const DIAMOND_ROOM: f64 = 22.0;

/// One task, at one moment, and the place of its card.
pub(super) struct TaskCard<'a> {
    pub job: &'a Job,
    pub task: &'a Task,
    pub frame: CardFrame,
    pub now: Time,
    pub is_deadlocked: bool,
    pub activity: Option<TaskActivity>,
}

impl TaskCard<'_> {
    pub fn names(&self) -> Names<'_> {
        Names(self.job.plan())
    }

    pub fn text_width(&self) -> f64 {
        self.frame.width - 2.0 * PAD
    }

    pub fn is_only_subtask(&self) -> bool {
        self.job
            .execution_graph()
            .subtasks(self.task.subtask().vertex)
            .len()
            == 1
    }

    pub fn is_backpressured(&self) -> bool {
        self.job
            .execution_graph()
            .network()
            .is_backpressured(self.task.id())
    }

    /// The checkpoint for whose barriers the task is waiting.
    pub fn alignment(&self) -> Option<&Alignment> {
        self.task.checkpointer().handler().alignment()
    }
}

/// A watermark in the top right corner of a card.
pub(super) struct CornerWatermark {
    pub shapes: [Shape; 2],
    /// How much of the title's line it takes.
    pub width: f64,
}

impl CornerWatermark {
    pub fn new(frame: CardFrame, time: &str, time_width_max: f64) -> CornerWatermark {
        let time = Font::Strong.fit(time, time_width_max);
        let time_width = Font::Strong.width(&time);
        let right = frame.width - PAD;
        let diamond =
            marks::watermark(point(right - time_width - 12.0, TITLE_BASELINE - MARK_RISE));
        let text = Font::Strong.at(
            point(right, TITLE_BASELINE),
            Anchor::End,
            "progress toned",
            time,
        );
        CornerWatermark {
            shapes: [diamond, text],
            width: time_width + DIAMOND_ROOM,
        }
    }
}
