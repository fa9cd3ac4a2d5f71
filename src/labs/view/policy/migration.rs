//! A move of state: each key group is a tile, which drops from the card of the old owners to that
//! of the new one.
//!
//! The strategies differ in how the tiles fall. They go all at once while the job is down, one
//! after another while the operator is paused, or a few at a time while it runs.

use super::common::{ROOM, has_keys, load_events};
use crate::base::units::counted;
use crate::engine::sheet::{CARD_ACTIVE, CARD_DONE, CARD_TROUBLED, LEFT, Sheet};
use crate::flink::runtime::{Job, JobStatus};
use crate::flink::state::KeyGroup;
use crate::labs::StreamRun;
use crate::labs::load::{KeyGroupMove, LoadEvent};
use crate::protocol::scene::{group, layer, point, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Subtask};
use crate::sim::{Duration, Time};

/// Of a larger move, only every so many groups get a tile.
const TILES_MAX: usize = 16;
const CARD_WIDTH: f64 = ROOM - 10.0;
const CARD_SIZE: (f64, f64) = (CARD_WIDTH, 64.0);
const TOP: f64 = 6.0;
/// From the upper card to the lower.
const DROP: f64 = 136.0;

pub(super) fn draw(stream: &StreamRun, now: Time) -> Option<Sheet> {
    let job = stream.job();
    let shown = move_to_show(stream)?;
    if !has_keys(&job.plan().graph, shown.to.vertex) {
        return None;
    }

    let mut sheet = Sheet::default();
    sheet.card(point(LEFT, TOP), CARD_SIZE, None, "The old owners");
    let handover = stream.labs().handover(shown.to);
    let status = match handover {
        Some(handover) if handover.pauses() => "is paused".into(),
        Some(handover) => format!("holds {}", counted(handover.held_rows(), "row")),
        None => String::new(),
    };
    let heading = format!("{} {status}", job.plan().task_name(shown.to));
    sheet.card(
        point(LEFT, TOP + DROP),
        CARD_SIZE,
        handover.map(|_| CARD_TROUBLED),
        &heading,
    );

    sheet.add(tiles(shown, stream, now));
    let caption = longest_pause(job).map(|pause| format!("The longest pause has been {pause}."));
    sheet.strong(point(LEFT, 228.0), ROOM, "", &caption.unwrap_or_default());
    Some(sheet)
}

/// The latest move that has begun, or else the first that is planned.
fn move_to_show(stream: &StreamRun) -> Option<&KeyGroupMove> {
    let begun = load_events(stream.job()).find_map(|event| match event {
        LoadEvent::MoveBegan { plan, .. } => Some(plan),
        _ => None,
    });
    begun.or(stream.labs().meter().watched().first())
}

fn tiles(shown: &KeyGroupMove, stream: &StreamRun, now: Time) -> Shape {
    let stride = shown.groups.clone().count().div_ceil(TILES_MAX);
    let numbers: Vec<u32> = shown.groups.clone().step_by(stride).collect();
    let pitch = ((CARD_WIDTH - 14.0) / numbers.len() as f64).min(58.0);
    let mut tiles = Vec::new();
    for (column, &number) in numbers.iter().enumerate() {
        let progress = progress(KeyGroup(number), shown.to, stream, now);
        let tone = if progress < 1.0 {
            CARD_ACTIVE
        } else {
            CARD_DONE
        };
        let ground = rect(Point::default(), pitch - 4.0, 28.0, 5.0, "box");
        let text = Font::Tiny.fit(&number.to_string(), pitch - 4.0);
        let label = Font::Tiny.at(point(pitch / 2.0 - 2.0, 18.0), Anchor::Middle, "", text);
        let at = point(
            LEFT + 9.0 + pitch * column as f64,
            TOP + 27.0 + DROP * progress,
        );
        tiles.push(group(
            at,
            "message",
            vec![group(Point::default(), tone, vec![ground]), label],
        ));
    }
    layer(tiles)
}

/// How far a key group has come on its way to `to`, from 0 to 1.
fn progress(group: KeyGroup, to: Subtask, stream: &StreamRun, now: Time) -> f64 {
    let job = stream.job();
    if let Some(migration) = stream.labs().migration() {
        // A restart takes all the groups that are left, and they arrive when it ends.
        if let JobStatus::Down { until } = job.status()
            && migration.left().contains(&group)
        {
            let outage = job.outages().next();
            return outage.map_or(0.0, |outage| {
                (now - outage.since).ratio(until - outage.since)
            });
        }
        if let Some(leg) = migration.leg()
            && leg.includes(group)
        {
            let parcel = leg.parcels().iter().find(|parcel| parcel.group == group);
            return parcel.map_or(0.0, |parcel| parcel.progress(now));
        }
    }
    let owner = job
        .execution_graph()
        .placement()
        .owners(to.vertex)
        .of(group);
    if owner == to.index { 1.0 } else { 0.0 }
}

/// The longest pause since the latest move began.
fn longest_pause(job: &Job) -> Option<Duration> {
    let mut longest = None;
    for event in load_events(job) {
        match event {
            LoadEvent::Moved { pause, .. } => longest = longest.max(Some(*pause)),
            LoadEvent::MoveBegan { .. } => break,
            _ => {}
        }
    }
    longest
}
