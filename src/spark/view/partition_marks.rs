//! The marks of a shuffle, at any size: a bar for each partition, a box for each task, and funnels
//! between them.
//!
//! A funnel leads from a task's partitions to the task. So coalescing shows as many bars flowing
//! into one task, and a split as one bar that is cut and fans out to several.

use super::stage_cards::Picture;
use crate::base::units::Bytes;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Point, Shape};
use crate::spark::adaptive::skew::{Skew, SkewOutcome};
use crate::spark::physical::Read;
use crate::spark::{BatchEvent, Execution, Stage, StagePhase};

/// The least room for a bar or a task. With less, neighbours share a bar, and tasks are only
/// counted.
const PITCH_MIN: f64 = 3.4;

/// Where a partition, a size and a task lie.
pub struct Axes {
    pub left: f64,
    pub width: f64,
    pub partitions: usize,
    /// Where the bars stand.
    pub floor: f64,
    /// How far a bar of `tallest` reaches from the floor: upwards if negative, and otherwise
    /// downwards.
    pub reach: f64,
    pub tallest: Bytes,
    pub task_width_max: f64,
}

impl Axes {
    fn x(&self, partition: usize) -> f64 {
        self.left + self.width * partition as f64 / self.partitions as f64
    }

    pub fn y(&self, size: Bytes) -> f64 {
        self.floor + self.reach * size.0 as f64 / self.tallest.0.max(1) as f64
    }

    /// The most bars, or tasks, that fit side by side.
    pub fn room(&self) -> usize {
        (self.width / PITCH_MIN) as usize
    }

    fn gap(&self) -> f64 {
        (self.width / self.partitions.min(self.room()) as f64 / 6.0).min(self.width / 50.0)
    }

    /// The left edge and the width of one task among `tasks`.
    pub fn task(&self, task: usize, tasks: usize) -> (f64, f64) {
        let pitch = self.width / tasks as f64;
        let width = (pitch * 0.85).min(self.task_width_max);
        (self.left + pitch * (task as f64 + 0.5) - width / 2.0, width)
    }

    pub fn level(&self, size: Bytes, class: &'static str) -> Shape {
        polyline(
            [
                point(self.left, self.y(size)),
                point(self.left + self.width, self.y(size)),
            ],
            1.0,
            class,
        )
    }

    pub fn bars(&self, sizes: &[Bytes]) -> Shape {
        let per_bar = self.partitions.div_ceil(self.room());
        // Whatever holds a row has to be seen, and a sliver needs more height for that.
        let least = if self.x(per_bar) - self.x(0) < 8.0 {
            (self.reach.abs() / 25.0).max(3.0)
        } else {
            3.0
        };
        let bar = |first: usize| {
            let size = sizes
                .iter()
                .skip(first)
                .take(per_bar)
                .max()
                .copied()
                .unwrap_or_default();
            let (height, class) = if size.0 == 0 {
                (1.0, "bar empty")
            } else {
                ((self.y(size) - self.floor).abs().max(least), "bar")
            };
            let top = if self.reach < 0.0 {
                self.floor - height
            } else {
                self.floor
            };
            let width = self.x(per_bar) - self.x(0) - self.gap();
            rect(
                point(self.x(first) + self.gap() / 2.0, top),
                width,
                height,
                (width / 6.0).min(2.0),
                class,
            )
        };
        layer((0..self.partitions).step_by(per_bar).map(bar))
    }

    /// A funnel to each task, whose near edge is at `mouth`, and a cut in each bar that is read in
    /// pieces.
    pub fn funnels(&self, reads: &[Read], written: &Stage, mouth: f64) -> Shape {
        let mut shapes = Vec::new();
        for (task, read) in reads.iter().enumerate() {
            let (_, reducers) = read.blocks(0);
            let (left, right) = (
                self.x(reducers.start as usize) + self.gap() / 2.0,
                self.x(reducers.end as usize) - self.gap() / 2.0,
            );
            let ((to, width), floor) = (
                self.task(task, reads.len()),
                self.floor - self.reach.signum(),
            );
            let is_shared = reads
                .iter()
                .filter(|other| other.blocks(0).1 == reducers)
                .count()
                > 1;
            let corners = [
                point(left, floor),
                point(right, floor),
                point(to + width, mouth),
                point(to, mouth),
            ];
            shapes.push(polyline(
                corners,
                0.0,
                if is_shared { "funnel shared" } else { "funnel" },
            ));
            if let Read::Skew { reducer, mappers } = read
                && mappers.start > 0
            {
                let y = self.y(written
                    .reported_blocks(*reducer)
                    .into_iter()
                    .take(mappers.start as usize)
                    .sum());
                shapes.push(polyline([point(left, y), point(right, y)], 1.5, "cut"));
            }
        }
        group(Point::default(), "funnels", shapes)
    }
}

/// For each of the `tasks` that read a shuffle, the class of its box and of its words: waiting,
/// running or done.
pub fn task_classes(
    reading: Option<&Stage>,
    tasks: usize,
    picture: &Picture<'_>,
) -> Vec<(&'static str, &'static str)> {
    let mut classes = vec![("reader", "muted"); tasks];
    // A union numbers its tasks across its sides, so there a read does not name its task.
    let reading = reading
        .filter(|stage| stage.partitions as usize == tasks)
        .map(|stage| stage.id);
    for run in picture
        .execution
        .task_runs
        .iter()
        .filter(|run| Some(run.stage) == reading && run.phase == StagePhase::Run)
    {
        match run.ended {
            Some(_) => classes[run.partition as usize] = ("reader done", ""),
            None if picture.has_failed => {}
            None => classes[run.partition as usize] = ("reader running", "on-fill"),
        }
    }
    classes
}

/// What was found in the stage's shuffle, if that is a skewed partition, split or not.
pub fn skew_of<'a>(stage: &Stage, execution: &'a Execution) -> Option<&'a Skew> {
    execution
        .trace
        .iter()
        .rev()
        .find_map(|timed| match &timed.event {
            BatchEvent::Skew(found)
                if found.stage == stage.id && found.outcome != SkewOutcome::NotSkewed =>
            {
                Some(found)
            }
            _ => None,
        })
}
