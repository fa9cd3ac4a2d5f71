//! The strip that shows a rescale: who owned each key group before it, and who does now.
//!
//! ```text
//!   [ was subtask 0: 0–63           ][ was subtask 1: 64–127         ]
//!        a              ░░░b░░░░░░░░░      c     ░░░░░░░░░░░░░d░░░░░░░    ░ has moved
//!   [ now subtask 0    ][ now subtask 1         ][ now subtask 2     ]
//! ```
//!
//! A key never changes its group, so each key stays in its place, and only the owners change.

use super::frame::{INDENT, PAD, TALL_STRIP_HEIGHT, background};
use crate::engine::marks;
use crate::flink::runtime::{Job, Task};
use crate::flink::state::{KeyGroup, Owners};
use crate::flink::view::names::Names;
use crate::protocol::scene::{group, layer, point, rect};
use crate::protocol::{Anchor, Font, Point, Shape, VertexId};

const OLD_OWNERS_TOP: f64 = 7.0;
const NEW_OWNERS_TOP: f64 = 47.0;
const OWNER_HEIGHT: f64 = 18.0;
/// The row of keys, between those of the owners.
const KEYS_TOP: f64 = 26.0;
const KEYS_HEIGHT: f64 = 20.0;
const DOT_RADIUS: f64 = 9.0;
const DOT_SPACING_MIN: f64 = 19.0;
/// Of each subtask.
const KEYS_DRAWN_MAX: usize = 12;

/// Shows the first keyed operator whose owners changed at the latest rescale, if there is one.
pub(super) fn draw(job: &Job, width: f64) -> Option<Shape> {
    let before = job.failover().previous_placement()?;
    let after = job.execution_graph().placement();
    let (vertex, _) = job
        .plan()
        .graph
        .keyed_operators()
        .find(|(vertex, operator)| {
            operator.layout().has_keys() && before.owners(*vertex) != after.owners(*vertex)
        })?;
    let old = before.owners(vertex);
    let new = after.owners(vertex);

    let axis = KeyGroupAxis {
        groups: job.plan().ownership.groups(),
        strip_width: width,
    };
    let moved = format!("{} of {} move", old.moved_in(new)?, axis.groups);
    let mut shapes = vec![
        background(width, TALL_STRIP_HEIGHT),
        Font::Strong.at(point(PAD, 31.0), Anchor::Start, "muted", "Key groups"),
        Font::Small.within(point(PAD, 50.0), INDENT - PAD - 2.0, "muted", &moved),
    ];
    shapes.extend(axis.owner_bars(old, OLD_OWNERS_TOP, "was"));
    shapes.extend(axis.owner_bars(new, NEW_OWNERS_TOP, "now"));
    shapes.extend(axis.moved_ranges(old, new));
    shapes.extend(axis.key_dots(job, vertex));
    Some(layer(shapes))
}

/// All the key groups, from left to right.
struct KeyGroupAxis {
    groups: u32,
    strip_width: f64,
}

impl KeyGroupAxis {
    /// Where a key group begins.
    fn x(&self, group: u32) -> f64 {
        INDENT + (self.strip_width - INDENT - PAD) * f64::from(group) / f64::from(self.groups)
    }

    /// A bar for each range of key groups with one owner, with the longest label that fits on it.
    fn owner_bars(&self, owners: &Owners, top: f64, tense: &str) -> Vec<Shape> {
        let mut bars = Vec::new();
        for (range, subtask) in owners.runs() {
            let (first, last) = range.into_inner();
            let length = (self.x(last + 1) - self.x(first) - 2.0).max(0.5);
            let mut shapes = vec![rect(
                Point::default(),
                length,
                OWNER_HEIGHT,
                4.0,
                "task-bar",
            )];

            let labels = [
                format!("{tense} subtask {subtask}: {first}–{last}"),
                format!("{subtask}: {first}–{last}"),
                subtask.to_string(),
            ];
            if let Some(label) = labels
                .into_iter()
                .find(|label| Font::Small.width(label) + 8.0 < length)
            {
                shapes.push(Font::Small.at(point(length / 2.0, 13.0), Anchor::Middle, "", label));
            }
            bars.push(group(
                point(self.x(first) + 1.0, top),
                marks::owner_colour(subtask),
                shapes,
            ));
        }
        bars
    }

    fn moved_ranges(&self, old: &Owners, new: &Owners) -> Vec<Shape> {
        let has_moved = |group: &u32| old.of(KeyGroup(*group)) != new.of(KeyGroup(*group));
        let moved: Vec<u32> = (0..self.groups).filter(has_moved).collect();
        let mut shapes = Vec::new();
        for range in moved.chunk_by(|group, next| group + 1 == *next) {
            let left = self.x(range[0]);
            let right = self.x(range[range.len() - 1] + 1);
            shapes.push(rect(
                point(left, KEYS_TOP),
                right - left,
                KEYS_HEIGHT,
                0.0,
                "moved",
            ));
        }
        shapes
    }

    /// Some of the keys that the operator has state for, each at its key group.
    fn key_dots(&self, job: &Job, vertex: VertexId) -> Vec<Shape> {
        let states = job
            .execution_graph()
            .subtasks(vertex)
            .iter()
            .filter_map(Task::keyed_state);
        let mut dots = Vec::new();
        let mut previous_x = f64::MIN;
        for (namespace, _) in states.flat_map(|state| state.namespaces().take(KEYS_DRAWN_MAX)) {
            let x = self
                .x(namespace.group().0)
                .clamp(INDENT + DOT_RADIUS, self.strip_width - PAD - DOT_RADIUS);
            if x - previous_x >= DOT_SPACING_MIN {
                let letters = Names(job.plan()).key_head(vertex, namespace.key().values());
                dots.push(marks::dot(
                    point(x, KEYS_TOP + KEYS_HEIGHT / 2.0),
                    &letters,
                    false,
                ));
                previous_x = x;
            }
        }
        dots
    }
}
