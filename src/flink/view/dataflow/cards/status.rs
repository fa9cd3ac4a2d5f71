//! The outline of a card and its last line. Much can be true of a task at once, so each function
//! here tries the cases from the most pressing to the least.

use super::task_card::{PAD, STATUS_INSET, TaskCard};
use crate::base::units::{counted, percent, thousands};
use crate::flink::checkpoint::{Alignment, Handling};
use crate::flink::runtime::ExecutionState;
use crate::flink::slowdown::Slowdown;
use crate::flink::view::names::{barrier_noun, slowdown_words};
use crate::flink::view::shapes::Caption;
use crate::protocol::scene::point;
use crate::protocol::{Font, Shape};

/// A narrower card has no room to say how far an alignment has got.
const PROGRESS_WIDTH_MIN: f64 = 150.0;
/// How far the status line may reach into the card's padding.
const OVERHANG: f64 = 6.0;
/// A task that has been busy for less of its life than this does not say so.
const BUSY_SHARE_MIN: f64 = 0.01;

pub(super) fn card_class(card: &TaskCard<'_>) -> &'static str {
    let task = card.task;
    let has_crashed = matches!(
        task.execution_state(),
        ExecutionState::Down {
            has_crashed: true,
            ..
        }
    );
    if card.is_deadlocked || has_crashed {
        "task outlined trouble"
    } else if !task.is_running() {
        "task stopped"
    } else if task.work_clock().slowdown() != Slowdown::NONE {
        "task outlined trouble"
    } else if let Some(activity) = &card.activity {
        activity.card_class
    } else if card.alignment().is_some() {
        "task outlined barrier"
    } else if task.watermark_valve().is_idle() {
        "task stopped"
    } else {
        "task"
    }
}

/// `None` if there is nothing to say.
pub(super) fn line(card: &TaskCard<'_>) -> Option<Shape> {
    let caption = obstacle(card).or_else(|| track_record(card))?;
    let at = point(PAD, card.frame.height - STATUS_INSET);
    Some(caption.within(Font::SmallStrong, at, card.text_width() + OVERHANG))
}

/// What keeps the task from reading its input as usual.
fn obstacle(card: &TaskCard<'_>) -> Option<Caption> {
    let task = card.task;
    if let Some(words) = slowdown_words(task.work_clock().slowdown()) {
        return Some(Caption::trouble(words));
    }
    if card.is_deadlocked {
        return Some(Caption::trouble("deadlock"));
    }
    if task.execution_state() == ExecutionState::Exited {
        return Some(Caption::muted("exited"));
    }
    if let Some(activity) = &card.activity {
        return Some(activity.status.clone());
    }
    if let Some(alignment) = card.alignment() {
        return Some(Caption::new(
            "barrier toned",
            alignment_words(card, alignment),
        ));
    }
    let restored_rows = task.mailbox().restored_rows();
    if restored_rows > 0 {
        return Some(Caption::decision(format!(
            "{} to replay",
            thousands(restored_rows)
        )));
    }
    card.is_backpressured()
        .then(|| Caption::trouble("backpressured"))
}

/// What a task that runs freely has done so far.
fn track_record(card: &TaskCard<'_>) -> Option<Caption> {
    let task = card.task;
    if let Some((id, size)) = task.checkpointer().latest_snapshot() {
        return Some(Caption::muted(format!("saved {id} · {size}")));
    }
    if let Some(id) = task.restored_from() {
        return Some(Caption::decision(format!("restored {id}")));
    }
    let busy = task
        .work_clock()
        .busy_time(card.now)
        .ratio(card.now - task.up_since());
    if busy >= BUSY_SHARE_MIN {
        return Some(Caption::muted(format!("busy {}", percent(busy.min(1.0)))));
    }
    match task.metrics().late_rows() {
        0 => None,
        rows => Some(Caption::trouble(format!(
            "{} dropped",
            counted(rows, "late row")
        ))),
    }
}

fn alignment_words(card: &TaskCard<'_>, alignment: &Alignment) -> String {
    let inputs = card.task.inputs().len();
    let arrived = inputs - alignment.awaited().count();
    let barriers = format!(
        "{arrived} of {inputs} {}s",
        barrier_noun(alignment.barrier.protocol)
    );
    let (verb, progress) = match (alignment.handling, card.task.checkpointer().recorded_rows()) {
        (Handling::Record, Some(recorded)) => {
            let rows = recorded.iter().map(|rows| rows.changes.len() as u64).sum();
            ("recording", counted(rows, "row"))
        }
        (Handling::Count, _) => ("counting", barriers),
        _ => ("aligning", barriers),
    };

    let id = alignment.barrier.id;
    if card.frame.width < PROGRESS_WIDTH_MIN {
        format!("{verb} {id}")
    } else {
        format!("{verb} {id} · {progress}")
    }
}
