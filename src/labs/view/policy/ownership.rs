//! The owners of all hashes before and after a restart, as two bands or two rings, with some keys
//! between them.

use super::LINES_MAX;
use crate::base::units::{Bytes, counted, percent, thousands};
use crate::engine::marks::owner_colour;
use crate::engine::sheet::{HEIGHT, LEFT, Sheet};
use crate::flink::runtime::Job;
use crate::flink::state::{KeyGroup, Ownership};
use crate::labs::load::LoadEvent;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Subtask};
use crate::sim::Time;

const BAND_LEFT: f64 = 60.0;
const BAND_WIDTH: f64 = 420.0;
const CENTRE: Point = Point {
    x: 260.0,
    y: HEIGHT / 2.0,
};
const TABLE_LEFT: f64 = 520.0;
const RUNS_MAX: usize = 600;

pub(super) fn draw(job: &Job, _: Option<Subtask>, _: Time, sheet: &mut Sheet) -> Option<()> {
    let (vertex, _) = job
        .blueprint
        .graph
        .operators()
        .find(|(_, operator)| operator.layout().has_keys())?;
    let (ownership, all) = (
        job.blueprint.ownership,
        f64::from(job.blueprint.ownership.groups()),
    );
    let is_ring = matches!(ownership, Ownership::Ring(_));
    // Lane 0 has the old owners, and lane 1 the new.
    let place = |share: f64, lane: f64| match is_ring {
        true => {
            let (angle, radius) = (share * std::f64::consts::TAU, 62.0 + 44.0 * lane);
            CENTRE.plus(radius * libm::sin(angle), -radius * libm::cos(angle))
        }
        false => point(BAND_LEFT + BAND_WIDTH * share, 70.0 + 100.0 * lane),
    };
    let stretch = |[from, to]: [f64; 2], lane: f64, owner: u32| {
        let pieces = if is_ring {
            libm::ceil((to - from) * 90.0).max(1.0)
        } else {
            1.0
        };
        let points = (0..=pieces as u32)
            .map(|piece| place(from + (to - from) * f64::from(piece) / pieces, lane));
        group(
            Point::default(),
            owner_colour(owner),
            vec![polyline(points, 16.0, "owned")],
        )
    };
    let lanes = [
        (job.former.as_ref(), 0.0, "was"),
        (Some(&job.deployment.layout), 1.0, "now"),
    ];
    for (layout, lane, word) in lanes
        .into_iter()
        .filter_map(|(layout, lane, word)| Some((layout?, lane, word)))
    {
        let runs = layout.owners(vertex).runs().into_iter().take(RUNS_MAX);
        sheet.add(layer(runs.map(|(run, owner)| {
            stretch(
                [*run.start(), run.end() + 1].map(|end| f64::from(end) / all),
                lane,
                owner,
            )
        })));
        let (at, anchor) = if is_ring {
            (
                CENTRE.plus(-124.0 * lane, 4.0),
                if lane > 0.0 {
                    Anchor::End
                } else {
                    Anchor::Middle
                },
            )
        } else {
            (place(0.0, lane).plus(-10.0, 4.0), Anchor::End)
        };
        sheet.text(Font::Small, at, anchor, "muted", word);
    }
    let reread = |event: &LoadEvent| match event {
        LoadEvent::Reread(found) if found.vertex == vertex => Some(found.clone()),
        _ => None,
    };
    let Some(found) = super::deeds(job).find_map(reread) else {
        sheet.small(
            point(TABLE_LEFT, 18.0),
            260.0,
            "muted",
            "Rescale the job to see what moves.",
        );
        return Some(());
    };
    let key = |(number, (_, hash, [old, new])): (usize, &(_, KeyGroup, [u32; 2]))| -> Shape {
        // Under modulo, neighbours have nothing in common, so the keys just stand in a row.
        let (is_listed, width) = (
            ownership == Ownership::Modulo,
            1.0 / found.named.len() as f64,
        );
        let share = if is_listed {
            (number as f64 + 0.5) * width
        } else {
            (f64::from(hash.0) + 0.5) / all
        };
        let cells = [(0.0, *old), (1.0, *new)].map(|(lane, owner)| {
            stretch([share - width * 0.45, share + width * 0.45], lane, owner)
        });
        let speck = rect(
            place(share, 0.5).plus(-3.5, -3.5),
            7.0,
            7.0,
            3.5,
            if old == new {
                "bar empty"
            } else {
                "bar held-up"
            },
        );
        layer(cells.into_iter().filter(|_| is_listed).chain([speck]))
    };
    sheet.add(layer(found.named.iter().enumerate().map(key)));
    sheet.small(
        point(LEFT, 18.0),
        130.0,
        "trouble toned",
        "● a key that moves",
    );

    let share = percent(found.moved as f64 / found.keys.max(1) as f64);
    sheet.strong(
        point(TABLE_LEFT, 18.0),
        260.0,
        "",
        &format!(
            "{} of {} moved: {share}",
            thousands(found.moved),
            counted(found.keys, "key")
        ),
    );
    let (read, _) = found.total();
    sheet.strong(
        point(TABLE_LEFT, 37.0),
        260.0,
        "",
        &format!("{read} read, of {} stored", found.stored),
    );
    let line = |(subtask, (bytes, seeks)): (usize, &(Bytes, u64))| {
        (
            "",
            vec![subtask.to_string(), bytes.to_string(), thousands(*seeks)],
        )
    };
    let lines: Vec<_> = found
        .reads
        .iter()
        .take(LINES_MAX - 1)
        .enumerate()
        .map(line)
        .collect();
    sheet.table(
        point(TABLE_LEFT + 18.0, 68.0),
        &[("subtask", 70.0), ("read", 90.0), ("seeks", 70.0)],
        &lines,
    );
    let swatch = |line: usize| {
        group(
            point(TABLE_LEFT, 78.0 + 19.0 * line as f64),
            owner_colour(line as u32),
            vec![rect(Point::default(), 10.0, 10.0, 2.0, "disc")],
        )
    };
    sheet.add(layer((0..lines.len()).map(swatch)));
    Some(())
}
