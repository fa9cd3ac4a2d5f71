//! The main picture of a job: a card for each task, a band for each channel, and on the bands
//! whatever is in the channels.
//!
//! ```text
//!   ┌─────────────┐                 ┌─────────────┐         ┌────────┐
//!   │ partition 0 │══ ● ══ ◇ ══ ● ══│ subtask 0   │══ ● ════│ output │    cards/, links.rs
//!   │ offset 12   │                 │ a    3 rows │         └────────┘
//!   └─────────────┘                 └─────────────┘
//!   [ Checkpoints    ✓ 1 complete    2 pending                       ]    strips/
//! ```
//!
//! Flink's web UI draws one box for each vertex. This picture draws each subtask and each channel,
//! because watermarks and barriers do their work between those. `layout.rs` places the cards, and
//! everything else is drawn around them.

mod cards;
mod channel_marks;
mod layout;
mod links;
pub mod strips;

use self::layout::{DataflowLayout, MARGIN};
use super::extension::{StateInTransit, ViewExtension};
use crate::engine::marks;
use crate::flink::runtime::Job;
use crate::protocol::scene::{group, point};
use crate::protocol::{Point, Scene, Shape, Subtask};
use crate::sim::Time;

/// About half the width of the pill that stands for moving state, so that it is centred on a card.
const TRANSIT_PILL_OFFSET: f64 = 44.0;

pub fn dataflow(job: &Job, extension: &dyn ViewExtension, now: Time) -> Scene {
    let layout = DataflowLayout::new(job, extension);
    let links = links::draw(job, extension, &layout, now);
    let cards = cards::draw(job, extension, &layout, now);
    let in_transit = extension
        .state_in_transit(now)
        .and_then(|state| transit_pill(job, &layout, &state));
    let strips_at = point(MARGIN, layout.height + links.detours_height);
    let strips = strips::draw(job, extension, now, strips_at, layout.width - 2.0 * MARGIN);

    // From the bottom up. A message moves, and may pass over anything below it.
    let layers = [
        ("", layout.titles),
        ("", links.bands),
        ("", links.marked_bands),
        ("message", links.messages),
        ("", cards),
        ("", links.notes),
        ("message", Vec::from_iter(in_transit)),
        ("", strips.shapes),
    ];
    Scene {
        width: layout.width,
        height: strips.bottom,
        description: "The job's tasks, and the rows, watermarks and barriers in its channels",
        shapes: layers
            .map(|(class, shapes)| group(Point::default(), class, shapes))
            .into(),
    }
}

fn transit_pill(job: &Job, layout: &DataflowLayout, state: &StateInTransit) -> Option<Shape> {
    let centre = |subtask: Subtask| {
        let task = job.execution_graph().find(subtask)?;
        Some(layout.cards[layout.card_of(task.id())].frame.centre())
    };
    let from = centre(state.from)?;
    let to = centre(state.to)?;
    let at = from.plus(-TRANSIT_PILL_OFFSET, (to.y - from.y) * state.progress);
    let (pill, _) = marks::pill(at, "decision", &state.label);
    Some(pill)
}
