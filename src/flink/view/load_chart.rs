//! Where each task's time has gone since it started: at work, held up by backpressure, or idle.

use crate::base::sorting::Sorting;
use crate::base::units::{percent, thousands};
use crate::flink::runtime::{Job, Task};
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font, Point, Scene, Shape, Subject};
use crate::sim::{Duration, Time};

const WIDTH: f64 = 800.0;
const HEIGHT_MIN: f64 = 172.0;
const PITCH: f64 = 22.0;
const BAR: (f64, f64) = (110.0, 330.0);
/// Past this many, only the busiest are listed.
const TASKS_MAX: usize = 7;

pub fn load_chart(job: &Job, now: Time) -> Scene {
    let mut tasks: Vec<&Task> = job.deployment.tasks.iter().collect();
    let caption = if tasks.len() > TASKS_MAX {
        format!("the {TASKS_MAX} busiest of {} tasks", tasks.len())
    } else {
        "each task's time".into()
    };
    tasks.order_by_key(|task| std::cmp::Reverse(task.load(now).busy));
    tasks.truncate(TASKS_MAX);
    tasks.order_by_key(|task| task.subtask);
    let columns = [
        ("busy", 510.0),
        ("backpressured", 620.0),
        ("rows in", 695.0),
        ("queued", 770.0),
    ];
    let mut shapes: Vec<Shape> = columns
        .map(|(name, x)| Font::SmallStrong.at(point(x, 16.0), Anchor::End, "muted", name))
        .into();
    shapes.push(Font::SmallStrong.at(point(BAR.0, 16.0), Anchor::Start, "muted", caption));
    for (line, task) in tasks.iter().enumerate() {
        let share = |spent: Duration| spent.ratio(now - task.up_since).min(1.0);
        let (busy, name) = (
            share(task.load(now).busy),
            job.blueprint.task_name(task.subtask),
        );
        let held_up = share(task.load(now).backpressured).min(1.0 - busy);

        let figures = [
            percent(busy),
            percent(held_up),
            thousands(task.rows_in),
            thousands(job.deployment.rows_bound_for(task)),
        ];
        let mut parts = vec![
            Font::SmallStrong.at(
                point(BAR.0 - 10.0, 12.0),
                Anchor::End,
                "",
                Font::SmallStrong.fit(&name, BAR.0 - 14.0),
            ),
            rect(point(BAR.0, 1.0), BAR.1, 14.0, 3.0, "box"),
            rect(point(BAR.0, 1.0), BAR.1 * busy, 14.0, 3.0, "bar"),
            rect(
                point(BAR.0 + BAR.1 * busy, 4.0),
                BAR.1 * held_up,
                8.0,
                0.0,
                "bar held-up",
            ),
        ];
        let figure = |((_, x), text): ((&str, f64), String)| {
            Font::Small.at(
                point(x, 12.0),
                Anchor::End,
                "",
                Font::Small.fit(&text, 70.0),
            )
        };
        parts.extend(columns.into_iter().zip(figures).map(figure));
        let (at, subject) = (
            Point::default().plus(0.0, 26.0 + PITCH * line as f64),
            Some(Subject::Task(task.subtask)),
        );
        shapes.push(Shape::Group {
            at,
            class: "",
            key: None,
            subject,
            label: Some(name),
            shapes: parts,
        });
    }
    let height = HEIGHT_MIN.max(32.0 + PITCH * tasks.len() as f64);
    Scene {
        width: WIDTH,
        height,
        description: "The share of each task's time that it was busy or backpressured",
        shapes,
    }
}
