//! Where each task's time has gone since it started: at work, held up by backpressure, or idle.
//!
//! These are the figures of the *BackPressure* tab in Flink's web UI, and are read in the same way.
//! The bottleneck is the task that is busy while those before it are backpressured.

use std::cmp::Reverse;

use super::shapes::selectable;
use crate::base::sorting::Sorting;
use crate::base::units::{percent, thousands};
use crate::flink::runtime::{Job, Task};
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font, Scene, Shape, Subject};
use crate::sim::{Duration, Time};

const WIDTH: f64 = 800.0;
const HEIGHT_MIN: f64 = 172.0;
const HEADING_BASELINE: f64 = 16.0;
const LINES_TOP: f64 = 26.0;
const MARGIN_BOTTOM: f64 = 6.0;
const LINE_HEIGHT: f64 = 22.0;
/// From the top of a line.
const BASELINE: f64 = 12.0;
const BAR_LEFT: f64 = 110.0;
const BAR_WIDTH: f64 = 330.0;

/// The heading and the right edge of each column of figures.
const COLUMNS: [(&str, f64); 4] = [
    ("busy", 510.0),
    ("backpressured", 620.0),
    ("rows in", 695.0),
    ("queued", 770.0),
];
const FIGURE_WIDTH_MAX: f64 = 70.0;

/// Of more tasks than this, only the busiest are listed.
const TASKS_MAX: usize = 7;

pub fn load_chart(job: &Job, now: Time) -> Scene {
    let mut tasks: Vec<&Task> = job.execution_graph().tasks().iter().collect();
    let mut shapes = headings(tasks.len());
    tasks.order_by_key(|task| Reverse(task.work_clock().busy_time(now)));
    tasks.truncate(TASKS_MAX);
    tasks.order_by_key(|task| task.subtask());

    for (line, task) in tasks.iter().enumerate() {
        shapes.push(task_line(
            job,
            task,
            now,
            LINES_TOP + LINE_HEIGHT * line as f64,
        ));
    }
    Scene {
        width: WIDTH,
        height: HEIGHT_MIN.max(LINES_TOP + MARGIN_BOTTOM + LINE_HEIGHT * tasks.len() as f64),
        description: "The share of each task's time that it was busy or backpressured",
        shapes,
    }
}

fn headings(task_count: usize) -> Vec<Shape> {
    let mut shapes = Vec::new();
    for (heading, right) in COLUMNS {
        shapes.push(Font::SmallStrong.at(
            point(right, HEADING_BASELINE),
            Anchor::End,
            "muted",
            heading,
        ));
    }
    let caption = if task_count > TASKS_MAX {
        format!("the {TASKS_MAX} busiest of {task_count} tasks")
    } else {
        "each task's time".into()
    };
    shapes.push(Font::SmallStrong.at(
        point(BAR_LEFT, HEADING_BASELINE),
        Anchor::Start,
        "muted",
        caption,
    ));
    shapes
}

fn task_line(job: &Job, task: &Task, now: Time, top: f64) -> Shape {
    let graph = job.execution_graph();
    let share = |spent: Duration| spent.ratio(now - task.up_since()).min(1.0);
    let busy = share(task.work_clock().busy_time(now));
    let backpressured = share(graph.network().backpressured_time(task.id(), now)).min(1.0 - busy);

    let name = job.plan().task_name(task.subtask());
    let short_name = Font::SmallStrong.fit(&name, BAR_LEFT - 14.0);
    let mut shapes = vec![
        Font::SmallStrong.at(
            point(BAR_LEFT - 10.0, BASELINE),
            Anchor::End,
            "",
            short_name,
        ),
        rect(point(BAR_LEFT, 1.0), BAR_WIDTH, 14.0, 3.0, "box"),
        rect(point(BAR_LEFT, 1.0), BAR_WIDTH * busy, 14.0, 3.0, "bar"),
        rect(
            point(BAR_LEFT + BAR_WIDTH * busy, 4.0),
            BAR_WIDTH * backpressured,
            8.0,
            0.0,
            "bar held-up",
        ),
    ];

    let figures = [
        percent(busy),
        percent(backpressured),
        thousands(task.metrics().rows_in()),
        thousands(graph.rows_bound_for(task)),
    ];
    for ((_, right), figure) in COLUMNS.into_iter().zip(figures) {
        let text = Font::Small.fit(&figure, FIGURE_WIDTH_MAX);
        shapes.push(Font::Small.at(point(right, BASELINE), Anchor::End, "", text));
    }
    selectable(point(0.0, top), Subject::Task(task.subtask()), name, shapes)
}
