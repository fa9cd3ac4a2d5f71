//! Many subtasks as one card, with a bar for the rows that each has taken in.

use super::dataflow_layout::CardFrame;
use crate::base::units::{counted, thousands};
use crate::engine::marks;
use crate::flink::runtime::{Job, Slowdown, Task};
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Subject};

pub const SIZE: (f64, f64) = (188.0, 162.0);
const PAD: f64 = 12.0;
const BARS_TOP: f64 = 56.0;
const BARS_HEIGHT: f64 = 72.0;

pub fn card(job: &Job, tasks: &[Task], frame: CardFrame) -> Shape {
    let (room, count) = (frame.width - 2.0 * PAD, |is_so: &dyn Fn(&Task) -> bool| {
        tasks.iter().filter(|task| is_so(task)).count()
    });
    let (total, most) = (
        tasks.iter().map(|task| task.rows_in).sum(),
        tasks.iter().map(|task| task.rows_in).max().unwrap_or(0),
    );
    let is_held_up =
        |task: &Task| task.drag != Slowdown::NONE || job.deployment.is_backpressured(task);
    let (class, tone, state) = match (
        count(&Task::is_down),
        count(&|task| task.gate.round().is_some()),
        count(&is_held_up),
    ) {
        (down @ 1.., ..) => ("task stopped", "trouble toned", format!("{down} down")),
        (_, waiting @ 1.., _) => (
            "task outlined barrier",
            "barrier toned",
            format!("{waiting} wait for barriers"),
        ),
        (.., held_up @ 1..) => ("task", "trouble toned", format!("{held_up} held up")),
        _ => (
            "task",
            "muted",
            format!("the busiest has {}", thousands(most)),
        ),
    };
    let mut shapes = vec![
        rect(point(5.0, -5.0), frame.width, frame.height, 9.0, "card"),
        rect(Point::default(), frame.width, frame.height, 9.0, "card"),
        Font::Strong.at(
            point(PAD, 23.0),
            Anchor::Start,
            "",
            counted(tasks.len() as u64, "subtask"),
        ),
        Font::Body.within(
            point(PAD, 44.0),
            room,
            "muted",
            &format!("{} in", counted(total, "row")),
        ),
        Font::SmallStrong.within(point(PAD, frame.height - 11.0), room, tone, &state),
    ];
    if let Some(least) = tasks
        .iter()
        .map(|task| task.watermark.time)
        .min()
        .filter(|time| time.is_finite())
    {
        let time = Font::Strong.fit(&job.blueprint.brief_clock(least), 48.0);
        shapes.push(marks::diamond(point(
            frame.width - PAD - Font::Strong.width(&time) - 12.0,
            18.5,
        )));
        shapes.push(Font::Strong.at(
            point(frame.width - PAD, 23.0),
            Anchor::End,
            "progress toned",
            time,
        ));
    }
    let pitch = room / tasks.len() as f64;
    for (position, task) in tasks.iter().enumerate() {
        let height = (BARS_HEIGHT * task.rows_in as f64 / most.max(1) as f64).max(1.5);
        let bar = rect(
            point(0.0, BARS_HEIGHT - height),
            pitch * 0.8,
            height,
            1.0,
            if is_held_up(task) {
                "bar held-up"
            } else {
                "bar"
            },
        );
        shapes.push(Shape::Group {
            at: point(PAD + pitch * position as f64, BARS_TOP),
            class: "",
            key: None,
            subject: Some(Subject::Task(task.subtask)),
            label: Some(format!(
                "{}: {}",
                job.blueprint.describe(task.subtask),
                counted(task.rows_in, "row")
            )),
            shapes: vec![
                rect(Point::default(), pitch, BARS_HEIGHT, 0.0, "reach-of-bar"),
                bar,
            ],
        });
    }
    let name = &job.blueprint.graph.vertex(tasks[0].subtask.vertex).name;
    let (subject, label) = (
        Some(Subject::Task(tasks[0].subtask)),
        Some(format!(
            "{} of {name}",
            counted(tasks.len() as u64, "subtask")
        )),
    );
    Shape::Group {
        at: frame.at,
        class,
        key: Some(name.clone()),
        subject,
        label,
        shapes,
    }
}
