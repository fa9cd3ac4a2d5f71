//! The plane of *The Dataflow Model*: event time across, processing time upwards, and each pane as
//! a box.

use super::Sight;
use crate::base::error::comma_list;
use crate::engine::marks;
use crate::engine::sheet::{HEIGHT, RIGHT, Sheet};
use crate::flink::audit::row_trace::{RowOutcome, RowTrace, TimeSample};
use crate::flink::operators::event::{OperatorEvent, Pane, Timing};
use crate::flink::runtime::SIGHTINGS_MAX;
use crate::flink::time::{Clock, EventTime};
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point};
use crate::sim::{Duration, Time, Timed};

const PLANE_LEFT: f64 = 62.0;
const PLANE_RIGHT: f64 = 500.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = HEIGHT - 24.0;
const PANES_MAX: usize = 40;
const LISTED_MAX: usize = 10;

fn tone(pane: &Pane) -> (&'static str, &'static str) {
    match pane.timing {
        Timing::Early => ("decision pane", "decision toned"),
        Timing::OnTime => ("progress pane", "progress toned"),
        Timing::Late => ("trouble pane", "trouble toned"),
    }
}

pub(super) fn draw<'a>(sight: Sight<'a>, sheet: &mut Sheet) -> Option<()> {
    let (job, vertex) = (&sight.job.blueprint, sight.vertex);
    let pane = |(at, _, remark): (_, _, &'a OperatorEvent)| {
        if let OperatorEvent::Pane(pane) = remark {
            Some((at, &**pane))
        } else {
            None
        }
    };
    let mut panes: Vec<(Time, &Pane)> = sight.remarks().filter_map(pane).take(PANES_MAX).collect();
    let line = |(_, pane): &(Time, &Pane)| {
        let results = |rows: &[_], sign: &str| {
            rows.iter()
                .map(|row| format!("{sign}{}", job.pane_result(vertex, pane, row)))
                .collect::<Vec<_>>()
        };
        let whose = [
            job.key(vertex, &pane.key),
            pane.window
                .map(|window| job.span(window))
                .unwrap_or_default(),
        ];
        let timing = if pane.window.is_some() {
            pane.timing.name()
        } else {
            ""
        };
        let results =
            comma_list([results(&pane.retracted, "−"), results(&pane.emitted, "")].concat());
        (
            tone(pane).1,
            vec![
                whose.join(" ").trim().into(),
                timing.into(),
                results,
                pane.entries.to_string(),
            ],
        )
    };
    let lines: Vec<_> = panes.iter().take(LISTED_MAX).rev().map(line).collect();
    sheet.table(
        point(RIGHT - 256.0, TOP + 6.0),
        &[
            ("window", 84.0),
            ("pane", 56.0),
            ("gives", 88.0),
            ("state", 40.0),
        ],
        &lines,
    );

    // Windows of different keys would lie on top of each other.
    let tasks = || {
        sight
            .job
            .deployment
            .tasks
            .iter()
            .filter(|task| sight.includes(task.subtask))
    };
    let row = |seen: &'_ Timed<TimeSample>| {
        if let TimeSample::Row(fate) = &seen.event {
            Some((seen.at, fate.time?, (**fate).clone()))
        } else {
            None
        }
    };
    let mut rows: Vec<(Time, EventTime, RowTrace)> = tasks()
        .flat_map(|task| &task.sightings)
        .filter_map(row)
        .collect();
    let latest = rows
        .iter()
        .max_by_key(|(at, ..)| *at)
        .map(|(.., fate)| (fate.task, fate.key.clone()));
    rows.retain(|(.., fate)| latest.as_ref().is_some_and(|(_, key)| *key == fate.key));
    panes.retain(|(_, pane)| latest.as_ref().is_some_and(|(_, key)| *key == pane.key));
    let shown = latest
        .as_ref()
        .and_then(|(task, _)| sight.job.deployment.find(*task));

    let is_whole = shown.is_none_or(|task| task.sightings.len() < SIGHTINGS_MAX);
    let (first, last) = if is_whole {
        (Time::START, sight.horizon.max(sight.now))
    } else {
        (rows[0].0, sight.now)
    };
    panes.retain(|(at, _)| *at >= first);
    let ends = panes
        .iter()
        .filter_map(|(_, pane)| pane.window)
        .flat_map(|window| [window.start, window.end]);
    let is_by_arrival = job.graph.clock(vertex) == Some(Clock::Processing);
    let known = job
        .first_times
        .iter()
        .copied()
        .filter(|_| is_whole && !is_by_arrival);
    let times: Vec<EventTime> = rows
        .iter()
        .map(|(_, time, _)| *time)
        .chain(ends)
        .chain(known)
        .collect();
    let Some((least, most)) = times.iter().min().zip(times.iter().max()) else {
        sheet.text(
            Font::Body,
            point(PLANE_RIGHT / 2.0, HEIGHT / 2.0),
            Anchor::Middle,
            "muted",
            "No row with an event time has come.",
        );
        return Some(());
    };
    let share = |time: EventTime| {
        ((time.0 as f64 - least.0 as f64) / (most.0 as f64 - least.0 as f64).max(1.0))
            .clamp(-0.03, 1.03)
    };
    let x = |time: EventTime| PLANE_LEFT + 14.0 + (PLANE_RIGHT - PLANE_LEFT - 28.0) * share(time);
    let y = |at: Time| {
        BOTTOM - (BOTTOM - TOP - 12.0) * (at - first).ratio((last - first).max(Duration::millis(1)))
    };

    sheet.add(rect(
        point(PLANE_LEFT, TOP - 8.0),
        PLANE_RIGHT - PLANE_LEFT,
        BOTTOM - TOP + 8.0,
        4.0,
        "band",
    ));
    for (at, words) in [
        (TOP + 6.0, last.to_string()),
        (f64::midpoint(TOP, BOTTOM), "arrival ↑".into()),
        (BOTTOM, first.to_string()),
    ] {
        sheet.text(
            Font::Small,
            point(PLANE_LEFT - 6.0, at),
            Anchor::End,
            "muted",
            &Font::Small.fit(&words, 55.0),
        );
    }
    let key = latest
        .map(|(_, key)| job.key(vertex, &key))
        .filter(|key| !key.is_empty())
        .map_or(String::new(), |key| format!(" of {key}"));
    sheet.small(
        point(PLANE_LEFT, HEIGHT - 7.0),
        130.0,
        "muted",
        &job.clock(*least),
    );
    sheet.text(
        Font::Small,
        point(280.0, HEIGHT - 7.0),
        Anchor::Middle,
        "muted",
        &Font::Small.fit(&format!("event time{key} →"), 160.0),
    );
    sheet.text(
        Font::Small,
        point(PLANE_RIGHT, HEIGHT - 7.0),
        Anchor::End,
        "muted",
        &Font::Small.fit(&job.clock(*most), 130.0),
    );

    let (mut boxes, mut labels, mut taken) = (Vec::new(), Vec::new(), Vec::<Point>::new());
    for (position, (at, pane)) in panes.iter().enumerate() {
        let [left, right] = pane
            .window
            .map_or([PLANE_LEFT + 2.0, PLANE_RIGHT - 2.0], |window| {
                [window.start, window.end].map(x)
            });
        // A pane's box begins where the last of its window ended, or else at its first row.
        let before = panes[position + 1..]
            .iter()
            .find(|(_, earlier)| earlier.window == pane.window)
            .map(|(at, _)| y(*at));
        let own = rows.iter().find(|(_, time, _)| {
            pane.window
                .is_none_or(|window| (window.start..window.end).contains(time))
        });
        let (top, bottom) = (
            y(*at) - 2.0,
            before
                .map(|y| y - 2.0)
                .or(own.map(|(at, ..)| y(*at) + 11.0))
                .unwrap_or(BOTTOM)
                .min(BOTTOM),
        );
        boxes.push(rect(
            point(left, top),
            right - left,
            (bottom - top).max(2.0),
            3.0,
            tone(pane).0,
        ));
        let corner = point(right - 3.0, top - 3.0);
        if let Some(given) = pane.emitted.first().filter(|_| {
            taken
                .iter()
                .all(|it| (it.x - corner.x).abs() > 40.0 || (it.y - corner.y).abs() > 12.0)
        }) {
            let text = Font::Strong.fit(&job.pane_result(vertex, pane, given), 60.0);
            labels.push(group(
                Point::default(),
                tone(pane).1,
                vec![Font::Strong.at(corner, Anchor::End, "toned halo", text)],
            ));
            taken.push(corner);
        }
    }
    boxes.reverse();
    sheet.add(layer(boxes));
    let mut stairs: Vec<Point> = Vec::new();
    for seen in shown.iter().flat_map(|task| &task.sightings) {
        if let TimeSample::Watermark(time) = seen.event {
            let corner = point(x(time), y(seen.at));
            stairs.extend([
                point(stairs.last().map_or(PLANE_LEFT, |last| last.x), corner.y),
                corner,
            ]);
        }
    }
    let tip = stairs.last().map(|last| point(last.x, y(sight.now)));
    let watermark = tip.map(|tip| {
        [
            polyline(stairs.into_iter().chain([tip]), 2.0, "stairs"),
            marks::diamond(tip),
        ]
    });
    sheet.add(layer(watermark.into_iter().flatten()));
    sheet.add(polyline(
        [
            point(PLANE_LEFT, y(sight.now)),
            point(PLANE_RIGHT, y(sight.now)),
        ],
        1.0,
        "median",
    ));
    let dot = |(at, time, fate): &(Time, EventTime, RowTrace)| {
        let (place, is_lost) = (
            point(x(*time), y(*at)),
            matches!(fate.verdict, RowOutcome::Late(_) | RowOutcome::SetAside(_)),
        );
        match &fate.operand {
            Some((value, of)) => marks::valued_dot(place, &job.values([(value, *of)]), is_lost),
            None => marks::timed_dot(place, *time, is_lost),
        }
    };
    sheet.add(group(
        Point::default(),
        "message",
        rows.iter().map(dot).chain(labels).collect(),
    ));
    Some(())
}
