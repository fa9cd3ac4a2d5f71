//! The marks of a shuffle, at any size: a bar for each partition, a box for each task, and funnels
//! between them. A stage's card and the partition chart both use them.
//!
//! A funnel leads from a task's partitions to the task. So coalescing shows as many bars flowing
//! into one task, and a skew split as one bar that is cut and fans out to several.

use super::context::PictureContext;
use crate::base::units::Bytes;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Font, Point, Shape};
use crate::spark::physical::ShufflePartitionSpec;
use crate::spark::stage::{Stage, StagePhase};

/// The least width for a bar or a task. With less, neighbours share a bar, and tasks are only
/// counted.
const PITCH_MIN: f64 = 3.4;
/// A partition that holds any row has a bar of at least this height.
const BAR_HEIGHT_MIN: f64 = 3.0;
/// A bar that is narrower than this needs more height to be seen.
const SLIVER_WIDTH: f64 = 8.0;

/// Maps partitions, sizes and tasks to coordinates.
pub struct ShuffleAxes {
    pub left: f64,
    pub width: f64,
    pub partitions: usize,
    /// The y on which the bars stand.
    pub floor: f64,
    /// How far a bar of size `tallest` reaches from the floor: upwards if negative, else downwards.
    pub reach: f64,
    pub tallest: Bytes,
    pub task_width_max: f64,
}

/// Where a task's box lies from left to right.
pub struct TaskExtent {
    pub left: f64,
    pub width: f64,
}

impl TaskExtent {
    pub fn middle(&self) -> f64 {
        self.left + self.width / 2.0
    }
}

impl ShuffleAxes {
    /// The left edge of a partition.
    fn x(&self, partition: usize) -> f64 {
        self.left + self.width * partition as f64 / self.partitions as f64
    }

    /// The far end of a bar of this size.
    fn y(&self, size: Bytes) -> f64 {
        self.floor + self.reach * size.0 as f64 / self.tallest.0.max(1) as f64
    }

    /// The most bars, or tasks, that fit side by side.
    fn capacity(&self) -> usize {
        (self.width / PITCH_MIN) as usize
    }

    /// Whether there are tasks to draw, and room for a box for each.
    pub fn can_show_tasks(&self, tasks: usize) -> bool {
        (1..=self.capacity()).contains(&tasks)
    }

    /// The space between two bars.
    fn gap(&self) -> f64 {
        let pitch = self.width / self.partitions.min(self.capacity()) as f64;
        (pitch / 6.0).min(self.width / 50.0)
    }

    /// The place of one `task` in a row of this many `tasks`.
    pub fn task_extent(&self, task: usize, tasks: usize) -> TaskExtent {
        let pitch = self.width / tasks as f64;
        let width = (pitch * 0.85).min(self.task_width_max);
        TaskExtent {
            left: self.left + pitch * (task as f64 + 0.5) - width / 2.0,
            width,
        }
    }

    /// A line across all bars, at the height of this size.
    pub fn level(&self, size: Bytes, class: &'static str) -> Shape {
        let y = self.y(size);
        polyline(
            [point(self.left, y), point(self.left + self.width, y)],
            1.0,
            class,
        )
    }

    /// The bars for partitions of these `sizes`. Partitions that share a bar show their largest.
    pub fn bars(&self, sizes: &[Bytes]) -> Shape {
        let partitions_per_bar = self.partitions.div_ceil(self.capacity());
        let pitch = self.x(partitions_per_bar) - self.x(0);
        let width = pitch - self.gap();
        let height_min = if pitch < SLIVER_WIDTH {
            (self.reach.abs() / 25.0).max(BAR_HEIGHT_MIN)
        } else {
            BAR_HEIGHT_MIN
        };

        let mut bars = Vec::new();
        for first in (0..self.partitions).step_by(partitions_per_bar) {
            let shared = sizes.iter().skip(first).take(partitions_per_bar);
            let size = shared.copied().max().unwrap_or_default();
            let (height, class) = match size {
                Bytes(0) => (1.0, "bar empty"),
                _ => ((self.y(size) - self.floor).abs().max(height_min), "bar"),
            };
            let top = if self.reach < 0.0 {
                self.floor - height
            } else {
                self.floor
            };
            let corner = point(self.x(first) + self.gap() / 2.0, top);
            bars.push(rect(corner, width, height, (width / 6.0).min(2.0), class));
        }
        layer(bars)
    }

    /// A funnel from the bars of `shuffle` to each task, and a cut in each bar that is read in
    /// pieces. `task_edge` is the y of the tasks' side that faces the bars.
    pub fn funnels(
        &self,
        reads: &[ShufflePartitionSpec],
        shuffle: &Stage,
        task_edge: f64,
    ) -> Shape {
        // A funnel starts one unit clear of the bars.
        let bar_edge = self.floor - self.reach.signum();
        let mut shapes = Vec::new();
        for (task, read) in reads.iter().enumerate() {
            let reducers = read.reducers();
            let left = self.x(reducers.start as usize) + self.gap() / 2.0;
            let right = self.x(reducers.end as usize) - self.gap() / 2.0;
            let extent = self.task_extent(task, reads.len());
            let corners = [
                point(left, bar_edge),
                point(right, bar_edge),
                point(extent.left + extent.width, task_edge),
                point(extent.left, task_edge),
            ];
            let readers = reads.iter().filter(|other| other.reducers() == reducers);
            let class = if readers.count() > 1 {
                "funnel shared"
            } else {
                "funnel"
            };
            shapes.push(polyline(corners, 0.0, class));

            if let ShufflePartitionSpec::Skew { reducer, mappers } = read
                && mappers.start > 0
            {
                let blocks = shuffle.reported_blocks(*reducer);
                let y = self.y(blocks.into_iter().take(mappers.start as usize).sum());
                shapes.push(polyline([point(left, y), point(right, y)], 1.5, "cut"));
            }
        }
        group(Point::default(), "funnels", shapes)
    }
}

/// How far a task that reads a shuffle has got.
#[derive(Clone, Copy)]
pub enum ReadingTask {
    Waiting,
    Running,
    Done,
}

impl ReadingTask {
    /// The state of each of the `tasks` with which the stage `reader` reads a shuffle.
    pub fn all(
        reader: Option<&Stage>,
        tasks: usize,
        context: &PictureContext<'_>,
    ) -> Vec<ReadingTask> {
        let mut states = vec![ReadingTask::Waiting; tasks];
        // A union numbers its tasks across its inputs, so there the n-th read is not the n-th task.
        let Some(reader) = reader.filter(|stage| stage.partitions as usize == tasks) else {
            return states;
        };
        for run in context.execution.task_runs.iter() {
            if run.stage != reader.id || run.phase != StagePhase::Run {
                continue;
            }
            if run.ended.is_some() {
                states[run.partition as usize] = ReadingTask::Done;
            } else if !context.has_failed {
                states[run.partition as usize] = ReadingTask::Running;
            }
        }
        states
    }

    pub fn box_class(self) -> &'static str {
        match self {
            ReadingTask::Waiting => "reader",
            ReadingTask::Running => "reader running",
            ReadingTask::Done => "reader done",
        }
    }

    pub fn text_class(self) -> &'static str {
        match self {
            ReadingTask::Waiting => "muted",
            ReadingTask::Running => "on-fill",
            ReadingTask::Done => "",
        }
    }
}

/// Whether the numbers of this many `tasks` fit in boxes of this `width`.
pub fn task_numbers_fit(tasks: usize, width: f64) -> bool {
    Font::Tiny.width(&(tasks - 1).to_string()) < width
}
