//! How long each row took from arriving at its source to reaching the sink.

use crate::base::small_map::SmallMap;
use crate::base::sorting::Sorting;
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::runtime::Job;
use crate::protocol::scene::{layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Place, RowId, Scene, Shape, Subject};
use crate::sim::{Duration, Time};

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 172.0;
const LEFT: f64 = 72.0;
const RIGHT: f64 = 776.0;
const TOP: f64 = 22.0;
const BOTTOM: f64 = 148.0;
const DOTS_MAX: usize = 600;
const BANDS_MAX: usize = 40;

/// `None` while no row that is followed has led straight to a change in the sink, as none does
/// through a window.
pub fn latency_chart(job: &Job, now: Time, horizon: Time) -> Option<Scene> {
    let rows = latencies(job);
    let longest = rows.iter().map(|(.., latency)| *latency).max()?;
    let round_lengths = (0..12)
        .flat_map(|power| [1, 2, 5].map(|digit| Duration::millis(digit * 10_u64.pow(power))));
    let top = round_lengths
        .into_iter()
        .find(|length| *length >= longest)
        .unwrap_or(longest);
    let x = |time: Time| {
        LEFT + (RIGHT - LEFT) * (time - Time::START).ratio(horizon - Time::START).min(1.0)
    };
    let y = |latency: Duration| BOTTOM - (BOTTOM - TOP) * latency.ratio(top);

    let halts = job
        .coordinator
        .history
        .iter()
        .filter(|it| it.halted > Duration::ZERO)
        .map(|it| (it.triggered, it.triggered + it.halted));
    let halts = halts
        .chain(job.halt.map(|halt| (halt.since, now)))
        .map(|span| (span, "halted"));
    let outages = job
        .recoveries
        .iter()
        .map(|done| (done.outage.since, done.at))
        .chain(job.outages().map(|it| (it.since, now)));
    let mut bands: Vec<((Time, Time), &str)> = halts
        .take(BANDS_MAX)
        .chain(outages.take(BANDS_MAX).map(|span| (span, "down")))
        .collect();
    bands.order();
    let (mut shapes, mut free_from) = (Vec::new(), LEFT);
    for ((from, to), word) in bands {
        shapes.push(rect(
            point(x(from), TOP),
            (x(to) - x(from)).max(1.0),
            BOTTOM - TOP,
            0.0,
            "trouble tinted",
        ));
        if x(from) >= free_from && x(from) + Font::Small.width(word) < WIDTH {
            free_from = x(from) + Font::Small.width(word) + 6.0;
            shapes.push(Font::Small.at(
                point(x(from), TOP - 6.0),
                Anchor::Start,
                "trouble toned",
                word,
            ));
        }
    }
    for latency in [Duration::ZERO, top.scaled(0.5), top] {
        shapes.push(polyline(
            [point(LEFT, y(latency)), point(RIGHT, y(latency))],
            1.0,
            "divider",
        ));
        shapes.push(Font::Small.at(
            point(LEFT - 8.0, y(latency) + 4.0),
            Anchor::End,
            "muted",
            latency.to_string(),
        ));
    }
    let caption = format!("from arriving at the source to reaching the sink; at most {longest}");
    shapes.push(Font::Small.at(point(LEFT, HEIGHT - 6.0), Anchor::Start, "muted", caption));
    shapes.push(Font::Small.at(
        point(RIGHT, HEIGHT - 6.0),
        Anchor::End,
        "muted",
        format!("time, to {horizon} →"),
    ));
    shapes.push(polyline(
        [point(x(now), TOP), point(x(now), BOTTOM)],
        1.0,
        "now-line",
    ));
    let dot = |&(row, at, latency): &(RowId, Time, Duration)| Shape::Group {
        at: point(x(at), y(latency)),
        class: "",
        key: None,
        subject: Some(Subject::Row(row)),
        label: Some(format!("{}: {latency}", job.blueprint.row_name(row))),
        shapes: vec![rect(point(-2.5, -2.5), 5.0, 5.0, 2.5, "speck")],
    };
    shapes.push(layer(
        rows.iter().step_by(rows.len().div_ceil(DOTS_MAX)).map(dot),
    ));
    Some(Scene {
        width: WIDTH,
        height: HEIGHT,
        description: "The latency of each row, over time",
        shapes,
    })
}

/// Each row, when it reached the sink, and how long after it arrived. One without a time of its own
/// arrives when it is first read.
fn latencies(job: &Job) -> Vec<(RowId, Time, Duration)> {
    let (mut arrivals, mut found): (SmallMap<RowId, Time>, _) = (SmallMap::default(), Vec::new());
    for (row, timed) in job
        .fates
        .iter()
        .filter_map(|timed| Some((timed.event.origin?, timed)))
    {
        match (&timed.event.verdict, row.place) {
            (RowOutcome::Read(_), place) => {
                let offset = if let Place::Offset(offset) = place {
                    Some(offset)
                } else {
                    None
                };
                let own = offset
                    .zip(job.blueprint.graph.source(row.source))
                    .and_then(|(at, source)| source.arrival(row.partition as usize, at));
                arrivals.get_or(row, || own.unwrap_or(timed.at));
            }
            (RowOutcome::Written(kind), _) if kind.adds() => {
                found.extend(arrivals.get(&row).map(|at| (row, timed.at, timed.at - *at)))
            }
            _ => {}
        }
    }
    found
}
