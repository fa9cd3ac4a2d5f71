//! Who owns each key before and after a rescale, and what that made the subtasks read.
//!
//! The space of hashes is drawn twice, in the colours of its old and of its new owners: as two
//! rings for consistent hashing, and else as two bands. Between the two lie a few keys. Wherever
//! the colours on either side differ, a key has moved.

use std::f64::consts::TAU;
use std::ops::Range;

use super::common::{LINES_MAX, first_vertex_with_keys, load_events};
use crate::base::units::{counted, percent, thousands};
use crate::engine::marks::owner_colour;
use crate::engine::sheet::{HEIGHT, LEFT, LINE, Sheet};
use crate::flink::runtime::Job;
use crate::flink::state::{Owners, Ownership};
use crate::labs::load::{LoadEvent, Rereading, SampledKey};
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Shape};

const BAND_LEFT: f64 = 60.0;
const BAND_WIDTH: f64 = 420.0;
const CENTRE: Point = Point {
    x: 260.0,
    y: HEIGHT / 2.0,
};
/// A whole ring is drawn as this many straight pieces.
const RING_PIECES: f64 = 90.0;
const TABLE_LEFT: f64 = 520.0;
const TABLE_WIDTH: f64 = 260.0;
/// How many runs of hashes with one owner are drawn in a lane.
const RUNS_MAX: usize = 600;

/// The upper band or the inner ring has the old owners, and the other has the new.
#[derive(Clone, Copy)]
enum HashLane {
    Before,
    Between,
    After,
}

/// Maps the space of hashes to places on the sheet. A *share* is a position in it, from 0 to 1.
#[derive(Clone, Copy)]
struct HashSpace(Ownership);

pub(super) fn draw(job: &Job) -> Option<Sheet> {
    let vertex = first_vertex_with_keys(&job.plan().graph)?;
    let space = HashSpace(job.plan().ownership);
    let mut sheet = Sheet::default();
    if let Some(before) = job.failover().previous_placement() {
        space.draw_lane(&mut sheet, HashLane::Before, "was", before.owners(vertex));
    }
    let owners = job.execution_graph().placement().owners(vertex);
    space.draw_lane(&mut sheet, HashLane::After, "now", owners);

    let latest = load_events(job).find_map(|event| match event {
        LoadEvent::Reread(rereading) if rereading.vertex == vertex => Some(rereading),
        _ => None,
    });
    match latest {
        Some(rereading) => {
            sheet.add(space.keys(&rereading.named));
            sheet.small(
                point(LEFT, 18.0),
                130.0,
                "trouble toned",
                "● a key that moves",
            );
            draw_reads(&mut sheet, rereading);
        }
        None => sheet.small(
            point(TABLE_LEFT, 18.0),
            TABLE_WIDTH,
            "muted",
            "Rescale the job to see what moves.",
        ),
    }
    Some(sheet)
}

impl HashSpace {
    fn is_ring(self) -> bool {
        matches!(self.0, Ownership::Ring(_))
    }

    fn share_of(self, hash: f64) -> f64 {
        hash / f64::from(self.0.groups())
    }

    fn place(self, share: f64, lane: HashLane) -> Point {
        let across = match lane {
            HashLane::Before => 0.0,
            HashLane::Between => 0.5,
            HashLane::After => 1.0,
        };
        if !self.is_ring() {
            return point(BAND_LEFT + BAND_WIDTH * share, 70.0 + 100.0 * across);
        }
        let angle = share * TAU;
        let radius = 62.0 + 44.0 * across;
        CENTRE.plus(radius * libm::sin(angle), -radius * libm::cos(angle))
    }

    /// A stretch of a lane, in the colour of its owner.
    fn stretch(self, shares: Range<f64>, lane: HashLane, owner: u32) -> Shape {
        let length = shares.end - shares.start;
        let pieces = if self.is_ring() {
            libm::ceil(length * RING_PIECES).max(1.0)
        } else {
            1.0
        };
        let corner =
            |piece: u32| self.place(shares.start + length * f64::from(piece) / pieces, lane);
        let line = polyline((0..=pieces as u32).map(corner), 16.0, "owned");
        group(Point::default(), owner_colour(owner), vec![line])
    }

    fn draw_lane(self, sheet: &mut Sheet, lane: HashLane, label: &str, owners: &Owners) {
        let mut stretches = Vec::new();
        for (hashes, owner) in owners.runs().into_iter().take(RUNS_MAX) {
            let start = self.share_of(f64::from(*hashes.start()));
            let end = self.share_of(f64::from(hashes.end() + 1));
            stretches.push(self.stretch(start..end, lane, owner));
        }
        sheet.add(layer(stretches));

        let (at, anchor) = match lane {
            _ if !self.is_ring() => (self.place(0.0, lane).plus(-10.0, 4.0), Anchor::End),
            HashLane::Before => (CENTRE.plus(0.0, 4.0), Anchor::Middle),
            _ => (CENTRE.plus(-124.0, 4.0), Anchor::End),
        };
        sheet.text(Font::Small, at, anchor, "muted", label);
    }

    /// A speck for each key, which stands out if the key has moved.
    fn keys(self, keys: &[SampledKey]) -> Shape {
        let slot_width = 1.0 / keys.len() as f64;
        let mut all = Vec::new();
        for (slot, key) in keys.iter().enumerate() {
            let mut shapes = Vec::new();
            let share;
            if self.0 == Ownership::Modulo {
                // Under modulo, neighbouring hashes have nothing in common. So the keys simply
                // stand in a row, each between the colours of its two owners.
                share = (slot as f64 + 0.5) * slot_width;
                let cell = share - slot_width * 0.45..share + slot_width * 0.45;
                shapes.push(self.stretch(cell.clone(), HashLane::Before, key.old_owner));
                shapes.push(self.stretch(cell, HashLane::After, key.new_owner));
            } else {
                share = self.share_of(f64::from(key.group.0) + 0.5);
            }
            let class = if key.old_owner == key.new_owner {
                "bar empty"
            } else {
                "bar held-up"
            };
            let corner = self.place(share, HashLane::Between).plus(-3.5, -3.5);
            shapes.push(rect(corner, 7.0, 7.0, 3.5, class));
            all.push(layer(shapes));
        }
        layer(all)
    }
}

/// How many keys moved, and a table of what each subtask read of the checkpoint.
fn draw_reads(sheet: &mut Sheet, rereading: &Rereading) {
    let moved = thousands(rereading.moved);
    let keys = counted(rereading.keys, "key");
    let share = percent(rereading.moved as f64 / rereading.keys.max(1) as f64);
    sheet.strong(
        point(TABLE_LEFT, 18.0),
        TABLE_WIDTH,
        "",
        &format!("{moved} of {keys} moved: {share}"),
    );
    let totals = format!(
        "{} read, of {} stored",
        rereading.total().bytes,
        rereading.stored
    );
    sheet.strong(point(TABLE_LEFT, 37.0), TABLE_WIDTH, "", &totals);

    let mut lines = Vec::new();
    let mut swatches = Vec::new();
    for (subtask, read) in (0..).zip(&rereading.reads).take(LINES_MAX - 1) {
        lines.push((
            "",
            vec![
                format!("{subtask}"),
                read.bytes.to_string(),
                thousands(read.seeks),
            ],
        ));
        let at = point(TABLE_LEFT, 78.0 + LINE * f64::from(subtask));
        let swatch = rect(Point::default(), 10.0, 10.0, 2.0, "disc");
        swatches.push(group(at, owner_colour(subtask), vec![swatch]));
    }
    let columns = [("subtask", 70.0), ("read", 90.0), ("seeks", 70.0)];
    sheet.table(point(TABLE_LEFT + 18.0, 68.0), &columns, &lines);
    sheet.add(layer(swatches));
}
