//! The lines of a stateful operator's card: one for each key and window, oldest window first.

use super::task_card::{CornerWatermark, FIRST_LINE, LINE_HEIGHT, MARK_RISE, PAD, TaskCard};
use crate::base::sorting::Sorting;
use crate::base::units::thousands;
use crate::engine::marks;
use crate::flink::operators::{KeyedOperator, StateDistribution};
use crate::flink::state::{KeyGroup, KeyNamespace, KeyedState, StateEntries};
use crate::flink::time::EventTime;
use crate::flink::view::tables::state_summary;
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font, Point, Shape};

const WATERMARK_WIDTH_MAX: f64 = 72.0;
/// Kept free below the lines.
const BOTTOM_GAP: f64 = 6.0;
/// Where a line's name begins, after its dot, and what it leaves free before its summary.
const NAME_INDENT: f64 = 26.0;
const NAME_GAP: f64 = 6.0;
/// The name of a window is longer than most keys, and leaves less room for the summary.
const SUMMARY_WIDTH_MAX: f64 = 96.0;
const WINDOW_SUMMARY_WIDTH_MAX: f64 = 64.0;

/// A card is drawn for every frame, so it picks its lines from no more namespaces than this.
const NAMESPACES_SORTED: usize = 200;

/// `None` until the task has a watermark.
pub(super) fn watermark(card: &TaskCard<'_>) -> Option<CornerWatermark> {
    match card.task.watermark().time {
        EventTime::NONE => None,
        time => Some(CornerWatermark::new(
            card.frame,
            &card.names().brief_clock(time),
            WATERMARK_WIDTH_MAX,
        )),
    }
}

pub(super) fn lines(
    card: &TaskCard<'_>,
    operator: &KeyedOperator,
    state: &KeyedState,
) -> Vec<Shape> {
    let room = ((card.frame.height - FIRST_LINE - BOTTOM_GAP) / LINE_HEIGHT) as usize;
    let total = state.namespace_count();
    let mut namespaces: Vec<_> = state.namespaces().take(NAMESPACES_SORTED).collect();
    namespaces
        .order_by_key(|(namespace, _)| (namespace.window(), namespace.key().values().to_vec()));

    let mut shapes = Vec::new();
    for (line, (namespace, entries)) in namespaces.iter().take(room).enumerate() {
        let at = point(PAD, FIRST_LINE + LINE_HEIGHT * line as f64 + 2.0);
        if line + 1 == room && total > room {
            shapes.push(count_of_rest(line, total, at));
        } else {
            shapes.extend(namespace_line(card, operator, namespace, entries, at));
        }
    }
    shapes
}

fn count_of_rest(shown: usize, total: usize, at: Point) -> Shape {
    let rest = thousands((total - shown) as u64);
    let text = if shown == 0 {
        format!("{rest} entries")
    } else {
        format!("and {rest} more")
    };
    Font::Small.at(at.plus(0.0, -1.0), Anchor::Start, "muted", text)
}

/// The dot of a key, the name of the key or its window, and what the operator holds for that.
fn namespace_line(
    card: &TaskCard<'_>,
    operator: &KeyedOperator,
    namespace: &KeyNamespace,
    entries: &StateEntries,
    at: Point,
) -> [Shape; 3] {
    let (name, summary_width_max) = match namespace.window() {
        Some(window) => (card.names().span(window), WINDOW_SUMMARY_WIDTH_MAX),
        None => (owner_name(card, operator, namespace), SUMMARY_WIDTH_MAX),
    };
    let summary = Font::Strong.fit(
        &state_summary(card.job.plan(), operator, entries),
        summary_width_max,
    );
    let name_room = card.text_width() - (NAME_INDENT + NAME_GAP) - Font::Strong.width(&summary);
    let letters = card
        .names()
        .key_head(card.task.subtask().vertex, namespace.key().values());
    [
        marks::dot(at.plus(9.0, -MARK_RISE), &letters, false),
        Font::Body.within(at.plus(NAME_INDENT, 0.0), name_room, "muted", &name),
        Font::Strong.at(
            point(card.frame.width - PAD, at.y),
            Anchor::End,
            "",
            summary,
        ),
    ]
}

/// Whose state it is: a key's, or else the whole subtask's.
fn owner_name(card: &TaskCard<'_>, operator: &KeyedOperator, namespace: &KeyNamespace) -> String {
    let is_all_broadcast = || operator.layout().distributions[0] == StateDistribution::Broadcast;
    let key = card
        .names()
        .key(card.task.subtask().vertex, namespace.key().values());
    match namespace.group() {
        KeyGroup::BROADCAST_STATE if !is_all_broadcast() => "broadcast".into(),
        KeyGroup::OPERATOR_STATE => "its own".into(),
        _ if key.is_empty() => "all rows".into(),
        _ => key,
    }
}
