//! Many subtasks as one card, with a bar for the rows that each has taken in. A skewed key shows as
//! one bar that towers over the rest.

use super::task_card::{CornerWatermark, PAD, RADIUS, STATUS_INSET, TITLE_BASELINE};
use crate::base::units::{counted, thousands};
use crate::flink::runtime::{Job, Task};
use crate::flink::slowdown::Slowdown;
use crate::flink::view::dataflow::layout::CardFrame;
use crate::flink::view::names::Names;
use crate::flink::view::shapes::{Caption, selectable};
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Subject};

/// A second card shows behind the first by this much, so that they look like a pile.
const PILE_OFFSET: f64 = 5.0;
const TOTAL_BASELINE: f64 = 44.0;
const WATERMARK_WIDTH_MAX: f64 = 48.0;
const BARS_TOP: f64 = 56.0;
const BARS_HEIGHT: f64 = 72.0;
/// A subtask with no rows still has a bar to click on.
const BAR_HEIGHT_MIN: f64 = 1.5;
/// The share of its room that a bar fills.
const BAR_FILL: f64 = 0.8;

pub(super) fn draw(job: &Job, tasks: &[Task], frame: CardFrame) -> Shape {
    let room = frame.width - 2.0 * PAD;
    let subtasks = counted(tasks.len() as u64, "subtask");
    let rows_in = tasks.iter().map(|task| task.metrics().rows_in()).sum();
    let (class, status) = class_and_status(job, tasks);
    let mut shapes = vec![
        rect(
            point(PILE_OFFSET, -PILE_OFFSET),
            frame.width,
            frame.height,
            RADIUS,
            "card",
        ),
        rect(Point::default(), frame.width, frame.height, RADIUS, "card"),
        Font::Strong.at(point(PAD, TITLE_BASELINE), Anchor::Start, "", &subtasks),
        Font::Body.within(
            point(PAD, TOTAL_BASELINE),
            room,
            "muted",
            &format!("{} in", counted(rows_in, "row")),
        ),
        status.within(
            Font::SmallStrong,
            point(PAD, frame.height - STATUS_INSET),
            room,
        ),
    ];

    let least_watermark = tasks.iter().map(|task| task.watermark().time).min();
    if let Some(time) = least_watermark.filter(|time| time.is_finite()) {
        let time = Names(job.plan()).brief_clock(time);
        shapes.extend(CornerWatermark::new(frame, &time, WATERMARK_WIDTH_MAX).shapes);
    }
    shapes.extend(bars(job, tasks, room));

    let first = tasks[0].subtask();
    let name = &job.plan().graph.vertex(first.vertex).name;
    Shape::Group {
        at: frame.at,
        class,
        key: Some(name.clone()),
        subject: Some(Subject::Task(first)),
        label: Some(format!("{subtasks} of {name}")),
        shapes,
    }
}

fn class_and_status(job: &Job, tasks: &[Task]) -> (&'static str, Caption) {
    let down = tasks.iter().filter(|task| task.is_down()).count();
    if down > 0 {
        return ("task stopped", Caption::trouble(format!("{down} down")));
    }
    let aligning = tasks
        .iter()
        .filter_map(|task| task.checkpointer().handler().alignment())
        .count();
    if aligning > 0 {
        let status = Caption::new("barrier toned", format!("{aligning} wait for barriers"));
        return ("task outlined barrier", status);
    }
    let held_up = tasks.iter().filter(|task| is_held_up(job, task)).count();
    if held_up > 0 {
        return ("task", Caption::trouble(format!("{held_up} held up")));
    }
    (
        "task",
        Caption::muted(format!(
            "the busiest has {}",
            thousands(most_rows_in(tasks))
        )),
    )
}

fn bars(job: &Job, tasks: &[Task], room: f64) -> Vec<Shape> {
    let pitch = room / tasks.len() as f64;
    let most_rows = most_rows_in(tasks).max(1);
    let mut bars = Vec::new();
    for (position, task) in tasks.iter().enumerate() {
        let rows = task.metrics().rows_in();
        let height = (BARS_HEIGHT * rows as f64 / most_rows as f64).max(BAR_HEIGHT_MIN);
        let class = if is_held_up(job, task) {
            "bar held-up"
        } else {
            "bar"
        };
        let shapes = vec![
            rect(Point::default(), pitch, BARS_HEIGHT, 0.0, "reach-of-bar"),
            rect(
                point(0.0, BARS_HEIGHT - height),
                pitch * BAR_FILL,
                height,
                1.0,
                class,
            ),
        ];
        let at = point(PAD + pitch * position as f64, BARS_TOP);
        let label = format!(
            "{}: {}",
            Names(job.plan()).describe(task.subtask()),
            counted(rows, "row")
        );
        bars.push(selectable(at, Subject::Task(task.subtask()), label, shapes));
    }
    bars
}

fn most_rows_in(tasks: &[Task]) -> u64 {
    tasks
        .iter()
        .map(|task| task.metrics().rows_in())
        .max()
        .unwrap_or(0)
}

fn is_held_up(job: &Job, task: &Task) -> bool {
    task.work_clock().slowdown() != Slowdown::NONE
        || job.execution_graph().network().is_backpressured(task.id())
}
