//! How long each row took from arriving at its source to reaching a sink, plotted over time.
//!
//! Rows keep arriving while the job is halted or down. So each such time shows as a spike in
//! latency, which falls again as the job catches up. Flink estimates latency with `LatencyMarker`s
//! that pass operators by. This chart has the real figure, because the job follows its rows.

use super::names::Names;
use super::shapes::selectable;
use crate::base::small_map::SmallMap;
use crate::base::sorting::Sorting;
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::graph::JobPlan;
use crate::flink::runtime::Job;
use crate::protocol::scene::{layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Place, RowId, Scene, Shape, Subject};
use crate::sim::{Duration, Time};

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 172.0;
/// The edges of the plot.
const LEFT: f64 = 72.0;
const RIGHT: f64 = 776.0;
const TOP: f64 = 22.0;
const BOTTOM: f64 = 148.0;
const CAPTION_BASELINE: f64 = HEIGHT - 6.0;
const WORD_GAP: f64 = 6.0;
const DOT_RADIUS: f64 = 2.5;

const DOTS_MAX: usize = 600;
/// Of each kind.
const STANDSTILLS_MAX: usize = 40;

struct RowLatency {
    row: RowId,
    reached_sink: Time,
    latency: Duration,
}

/// A time in which no row was read.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Standstill {
    from: Time,
    to: Time,
    word: &'static str,
}

/// `None` until a followed row has led straight to a change in a sink, which none does through a
/// window.
pub fn latency_chart(job: &Job, now: Time, horizon: Time) -> Option<Scene> {
    let rows = latencies(job);
    let longest = rows.iter().map(|row| row.latency).max()?;
    let axes = LatencyAxes {
        horizon,
        top: round_up(longest),
    };

    let mut shapes = axes.standstills(&standstills(job, now));
    shapes.extend(axes.grid());
    let caption = format!("from arriving at the source to reaching the sink; at most {longest}");
    shapes.push(Font::Small.at(
        point(LEFT, CAPTION_BASELINE),
        Anchor::Start,
        "muted",
        caption,
    ));
    shapes.push(Font::Small.at(
        point(RIGHT, CAPTION_BASELINE),
        Anchor::End,
        "muted",
        format!("time, to {horizon} →"),
    ));
    shapes.push(polyline(
        [point(axes.x(now), TOP), point(axes.x(now), BOTTOM)],
        1.0,
        "now-line",
    ));

    let sample = rows.iter().step_by(rows.len().div_ceil(DOTS_MAX));
    shapes.push(layer(sample.map(|row| axes.dot(row, Names(job.plan())))));
    Some(Scene {
        width: WIDTH,
        height: HEIGHT,
        description: "The latency of each row, over time",
        shapes,
    })
}

/// In the order in which the rows reached a sink. A row that is replayed keeps its first arrival.
fn latencies(job: &Job) -> Vec<RowLatency> {
    let mut arrivals: SmallMap<RowId, Time> = SmallMap::default();
    let mut latencies = Vec::new();
    for timed in job.observers().row_traces.iter() {
        let Some(row) = timed.event.origin else {
            continue;
        };
        match timed.event.outcome {
            RowOutcome::Read(_) => {
                arrivals.get_or(row, || stated_arrival(job.plan(), row).unwrap_or(timed.at));
            }
            RowOutcome::Written(kind) if kind.is_accumulate() => {
                if let Some(&arrival) = arrivals.get(&row) {
                    latencies.push(RowLatency {
                        row,
                        reached_sink: timed.at,
                        latency: timed.at - arrival,
                    });
                }
            }
            _ => {}
        }
    }
    latencies
}

/// `None` for a row without a time of its own, which arrives when it is first read.
fn stated_arrival(plan: &JobPlan, row: RowId) -> Option<Time> {
    let Place::Offset(offset) = row.place else {
        return None;
    };
    plan.graph
        .source(row.source)?
        .arrival(row.partition as usize, offset)
}

/// The times in which the sources were paused for a checkpoint, or tasks were down, earliest first.
fn standstills(job: &Job, now: Time) -> Vec<Standstill> {
    let halt = |from: Time, to: Time| Standstill {
        from,
        to,
        word: "halted",
    };
    let history = job.checkpoints().coordinator().history().iter();
    let past_halts = history
        .filter(|stats| stats.halted > Duration::ZERO)
        .map(|stats| halt(stats.triggered, stats.triggered + stats.halted));
    let present_halt = job
        .checkpoints()
        .source_pause()
        .map(|pause| halt(pause.since(), now));

    let outage = |from: Time, to: Time| Standstill {
        from,
        to,
        word: "down",
    };
    let past_outages = job
        .failover()
        .recoveries()
        .iter()
        .map(|recovery| outage(recovery.outage.since, recovery.at));
    let present_outages = job.outages().map(|present| outage(present.since, now));

    let mut all: Vec<Standstill> = past_halts
        .chain(present_halt)
        .take(STANDSTILLS_MAX)
        .collect();
    all.extend(past_outages.chain(present_outages).take(STANDSTILLS_MAX));
    all.order();
    all
}

/// The next of 1, 2, 5, 10, 20, 50 … milliseconds.
fn round_up(duration: Duration) -> Duration {
    let mut round = (0..12)
        .flat_map(|power| [1, 2, 5].map(|digit| Duration::millis(digit * 10_u64.pow(power))));
    round.find(|round| *round >= duration).unwrap_or(duration)
}

/// The time at the right edge of the plot, and the latency at its top.
struct LatencyAxes {
    horizon: Time,
    top: Duration,
}

impl LatencyAxes {
    fn x(&self, time: Time) -> f64 {
        LEFT + (RIGHT - LEFT)
            * (time - Time::START)
                .ratio(self.horizon - Time::START)
                .min(1.0)
    }

    fn y(&self, latency: Duration) -> f64 {
        BOTTOM - (BOTTOM - TOP) * latency.ratio(self.top)
    }

    /// A band for each standstill, with its word above it where there is room.
    fn standstills(&self, standstills: &[Standstill]) -> Vec<Shape> {
        let mut shapes = Vec::new();
        let mut free_from = LEFT;
        for &Standstill { from, to, word } in standstills {
            let left = self.x(from);
            let width = (self.x(to) - left).max(1.0);
            shapes.push(rect(
                point(left, TOP),
                width,
                BOTTOM - TOP,
                0.0,
                "trouble tinted",
            ));

            let word_end = left + Font::Small.width(word);
            if left >= free_from && word_end < WIDTH {
                shapes.push(Font::Small.at(
                    point(left, TOP - 6.0),
                    Anchor::Start,
                    "trouble toned",
                    word,
                ));
                free_from = word_end + WORD_GAP;
            }
        }
        shapes
    }

    fn grid(&self) -> Vec<Shape> {
        let mut shapes = Vec::new();
        for latency in [Duration::ZERO, self.top.scaled(0.5), self.top] {
            let y = self.y(latency);
            shapes.push(polyline([point(LEFT, y), point(RIGHT, y)], 1.0, "divider"));
            shapes.push(Font::Small.at(
                point(LEFT - 8.0, y + 4.0),
                Anchor::End,
                "muted",
                latency.to_string(),
            ));
        }
        shapes
    }

    fn dot(
        &self,
        &RowLatency {
            row,
            reached_sink,
            latency,
        }: &RowLatency,
        names: Names<'_>,
    ) -> Shape {
        let size = 2.0 * DOT_RADIUS;
        let speck = rect(
            point(-DOT_RADIUS, -DOT_RADIUS),
            size,
            size,
            DOT_RADIUS,
            "speck",
        );
        let label = format!("{}: {latency}", names.row_name(row));
        selectable(
            point(self.x(reached_sink), self.y(latency)),
            Subject::Row(row),
            label,
            vec![speck],
        )
    }
}
