//! The lines of a source's card: how far it has read, its watermark, and a badge for its state.

use super::task_card::{DIAMOND_ROOM, FIRST_LINE, LINE_HEIGHT, MARK_RISE, PAD, TaskCard};
use crate::base::error::comma_list;
use crate::base::units::thousands;
use crate::engine::marks;
use crate::flink::connectors::source::Source;
use crate::flink::runtime::{ExecutionState, Holdup, Task};
use crate::flink::time::EventTime;
use crate::flink::view::names::slowdown_words;
use crate::flink::view::shapes::{Caption, Pill};
use crate::protocol::scene::point;
use crate::protocol::{Font, Shape, Tone};

/// A lower card has room for only one line.
const FULL_HEIGHT_MIN: f64 = 100.0;
/// From the middle of the badge to the bottom of the card.
const BADGE_INSET: f64 = 20.0;
const OFFSETS_LISTED: usize = 8;

/// `holdups` are what the job's timers are waiting for.
pub(super) fn lines(card: &TaskCard<'_>, source: &Source, holdups: &[Holdup]) -> Vec<Shape> {
    let first_line =
        |caption: Caption| caption.within(Font::Body, point(PAD, FIRST_LINE), card.text_width());
    let offsets = Caption::muted(offsets(card, source));
    let badge = badge(card, source, holdups);
    if card.frame.height < FULL_HEIGHT_MIN {
        let caption = match badge {
            Some(Pill {
                tone: Tone::Trouble,
                text,
            }) => Caption::trouble(text),
            _ => offsets,
        };
        return vec![first_line(caption)];
    }

    let mut shapes = vec![first_line(offsets)];
    let watermark = card.task.watermark().time;
    if watermark != EventTime::NONE && !source.is_passive {
        let baseline = FIRST_LINE + LINE_HEIGHT;
        let time = card.names().brief_clock(watermark);
        let room = card.text_width() - DIAMOND_ROOM;
        shapes.push(marks::watermark(point(PAD + 8.0, baseline - MARK_RISE)));
        shapes.push(Font::Strong.within(
            point(PAD + DIAMOND_ROOM, baseline),
            room,
            "progress toned",
            &time,
        ));
    }
    if let Some(badge) = badge {
        shapes.push(badge.at(point(PAD, card.frame.height - BADGE_INSET)));
    }
    shapes
}

fn offsets(card: &TaskCard<'_>, source: &Source) -> String {
    match card.task.splits() {
        [] => "no partition".into(),
        [only] => {
            let offset = format!("offset {}", thousands(only.position().offset));
            let Some(total) = source.partitions[only.partition()].len() else {
                return offset;
            };
            let with_total = format!("{offset} of {}", thousands(total));
            let fits = Font::Body.width(&with_total) <= card.text_width();
            if fits && !source.stays_open {
                with_total
            } else {
                offset
            }
        }
        several => {
            let offsets = several
                .iter()
                .take(OFFSETS_LISTED)
                .map(|split| split.position().offset);
            format!("offsets {}", comma_list(offsets))
        }
    }
}

/// The most pressing thing about a source, if there is any.
fn badge(card: &TaskCard<'_>, source: &Source, holdups: &[Holdup]) -> Option<Pill> {
    let task = card.task;
    let of_partitions = task.splits().iter().map(|split| split.slowdown());
    let slowdown = of_partitions
        .chain([task.work_clock().slowdown()])
        .find_map(slowdown_words);

    let badge = if let Some(words) = slowdown {
        Pill::new(Tone::Trouble, words)
    } else if task.execution_state() == ExecutionState::Exited {
        Pill::new(Tone::Quiet, "exited")
    } else if card.job.checkpoints().source_pause().is_some() {
        Pill::new(Tone::Trouble, "halted")
    } else if card.is_backpressured() {
        Pill::new(Tone::Trouble, "backpressured")
    } else if holds_time_back(task, holdups) {
        Pill::new(Tone::Trouble, "holds time back")
    } else if task.watermark_valve().is_idle() {
        Pill::new(Tone::Decision, "idle")
    } else if let Some((id, _)) = task.checkpointer().latest_snapshot() {
        Pill::new(Tone::Barrier, format!("✓ saved {id}"))
    } else if let Some(id) = task.restored_from() {
        Pill::new(Tone::Decision, format!("restored {id}"))
    } else if source.stays_open && !task.is_drained() {
        Pill::new(Tone::Quiet, "stays open")
    } else {
        return None;
    };
    Some(badge)
}

/// Whether some timer waits for a first watermark from this source, and this subtask has sent none.
/// A holdup names only one such subtask, but the others are just as much to blame.
fn holds_time_back(task: &Task, holdups: &[Holdup]) -> bool {
    let is_silent = task.watermark().time == EventTime::NONE && !task.watermark_valve().is_idle();
    let blames_this_source = |holdup: &Holdup| match *holdup {
        Holdup::NoPartition(blamed)
        | Holdup::Partition {
            task: blamed,
            is_behind: true,
            watermark: EventTime::NONE,
            ..
        } => blamed.vertex == task.subtask().vertex,
        _ => false,
    };
    is_silent && holdups.iter().any(blames_this_source)
}
