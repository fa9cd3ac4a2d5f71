//! The card of each task. What it shows depends on the task's head operator.
//!
//! ```text
//!   ┌───────────────────────────┐
//!   │ subtask 0          ◇ 0:11 │   a title, and the watermark
//!   │ a  0:10–0:20       3 rows │   a source's offsets, an operator's state,
//!   │ b  0:10–0:20        1 row │   or a sink's transactions
//!   │ aligning 2 · 1 of 2       │   the most pressing thing about the task (status.rs)
//!   └───────────────────────────┘
//! ```

mod folded;
mod keyed;
mod sink;
mod source;
mod status;
mod task_card;

use self::task_card::{FIRST_LINE, PAD, RADIUS, TITLE_BASELINE, TaskCard};
use super::layout::DataflowLayout;
use crate::base::units::{counted, thousands};
use crate::flink::runtime::task::HeadOperator;
use crate::flink::runtime::{ExecutionState, Holdup, Job, waiting};
use crate::flink::view::extension::ViewExtension;
use crate::flink::view::shapes::Caption;
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Subject};
use crate::sim::Time;

/// A relay's card has a status line only if it is taller than this.
const RELAY_STATUS_HEIGHT: f64 = 70.0;

pub(super) fn draw(
    job: &Job,
    extension: &dyn ViewExtension,
    layout: &DataflowLayout,
    now: Time,
) -> Vec<Shape> {
    let holdups = timer_holdups(job, layout);
    let deadlocked = extension.deadlocked_tasks();
    let mut shapes = Vec::new();
    for placed in &layout.cards {
        let tasks = &job.execution_graph().tasks()[placed.tasks.clone()];
        let [task] = tasks else {
            shapes.push(folded::draw(job, tasks, placed.frame));
            continue;
        };
        let card = TaskCard {
            job,
            task,
            frame: placed.frame,
            now,
            is_deadlocked: deadlocked.contains(&task.subtask()),
            activity: extension.task_activity(task.subtask(), now),
        };
        shapes.push(draw_task(&card, &holdups));
    }
    shapes
}

/// What holds back the watermark of each task that has timers and a card of its own.
fn timer_holdups(job: &Job, layout: &DataflowLayout) -> Vec<Holdup> {
    let graph = job.execution_graph();
    let unfolded = layout.cards.iter().filter(|card| !card.is_folded());
    unfolded
        .map(|card| &graph.tasks()[card.tasks.start])
        .filter(|task| {
            task.keyed_state()
                .is_some_and(|state| state.timers().count() > 0)
        })
        .filter_map(|task| waiting::holdup(graph, task))
        .collect()
}

fn draw_task(card: &TaskCard<'_>, holdups: &[Holdup]) -> Shape {
    let frame = card.frame;
    let mut shapes = vec![rect(
        Point::default(),
        frame.width,
        frame.height,
        RADIUS,
        "card",
    )];
    let mut title_room = card.text_width();
    match (card.task.head(), card.task.execution_state()) {
        // What a sink has shown is outside the job, and stays while the task is down.
        (HeadOperator::Sink(writer), _) => {
            shapes.extend(sink::lines(card, writer));
            shapes.extend(status::line(card));
        }
        (_, ExecutionState::Down { has_crashed, .. }) => {
            let caption = if has_crashed {
                Caption::trouble("crashed")
            } else {
                Caption::muted("stopped")
            };
            shapes.push(caption.at(Font::Strong, point(PAD, FIRST_LINE), Anchor::Start));
        }
        (HeadOperator::Source { source, .. }, _) => {
            shapes.extend(source::lines(card, source, holdups))
        }
        (HeadOperator::Relay, _) => {
            shapes.push(rows_passed(card));
            if frame.height > RELAY_STATUS_HEIGHT {
                shapes.extend(status::line(card));
            }
        }
        (HeadOperator::Keyed { operator, state }, _) => {
            if let Some(watermark) = keyed::watermark(card) {
                title_room -= watermark.width;
                shapes.extend(watermark.shapes);
            }
            shapes.extend(keyed::lines(card, operator, state));
            shapes.extend(status::line(card));
        }
    }
    shapes.push(Font::Strong.within(point(PAD, TITLE_BASELINE), title_room, "", &title(card)));

    let subtask = card.task.subtask();
    Shape::Group {
        at: frame.at,
        class: status::card_class(card),
        key: Some(card.names().task_name(subtask)),
        subject: Some(Subject::Task(subtask)),
        label: Some(card.names().describe(subtask)),
        shapes,
    }
}

fn title(card: &TaskCard<'_>) -> String {
    match card.task.splits() {
        [] if card.task.sink_writer().is_some() && card.is_only_subtask() => "output".into(),
        [] => format!("subtask {}", card.task.subtask().index),
        [only] => format!("partition {}", only.partition()),
        several => format!("{} partitions", several.len()),
    }
}

fn rows_passed(card: &TaskCard<'_>) -> Shape {
    let metrics = card.task.metrics();
    let text = format!(
        "{} → {}",
        thousands(metrics.rows_in()),
        counted(metrics.rows_out(), "row")
    );
    Font::Body.within(point(PAD, FIRST_LINE), card.text_width(), "muted", &text)
}
