//! Charts of what the meter has measured, period by period.

use crate::base::units::figure;
use crate::engine::sheet::{HEIGHT, LEFT, Sheet};
use crate::flink::runtime::Job;
use crate::labs::load::{LatencyPoint, MeterSample};
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Scene};
use crate::sim::{Duration, Time};

pub const CHART_WIDTH: f64 = 240.0;
const AXIS_ROOM: f64 = 42.0;
const TICK_ROOM: f64 = 48.0;
const TOP: f64 = 52.0;
const STACKED_HEIGHT: f64 = 190.0;
const POINTS_MAX: usize = 120;
const OUTAGES_MAX: usize = 20;

/// Its name, the classes of its line and of its name, and its value.
type Line = (
    &'static str,
    [&'static str; 2],
    fn(&MeterSample) -> Option<f64>,
);

pub struct Chart {
    title: &'static str,
    lines: &'static [Line],
}

const PLAIN: [&str; 2] = ["series quiet", "muted"];
const BLUE: [&str; 2] = ["series decision", "decision toned"];
const AMBER: [&str; 2] = ["series trouble", "trouble toned"];

fn waited(sample: &MeterSample, wait: LatencyPoint) -> Option<f64> {
    sample.waits[wait as usize].map(|wait| wait.seconds() * 1000.0)
}

pub const THROUGHPUT: Chart = Chart {
    title: "Rows a second",
    lines: &[
        ("offered", PLAIN, |it| Some(it.offered)),
        ("read", BLUE, |it| Some(it.read)),
        (
            "predicted",
            ["series dashed progress", "progress toned"],
            |it| Some(it.predicted),
        ),
    ],
};
pub const LAG: Chart = Chart {
    title: "Rows that wait at the sources",
    lines: &[("lag", AMBER, |it| Some(it.lag as f64))],
};
pub const LOG: Chart = Chart {
    title: "Rows that senders keep",
    lines: &[("logged", BLUE, |it| Some(it.logged_rows as f64))],
};
const LATENCY: Chart = Chart {
    title: "Longest latency of a row, in ms",
    lines: &[("now", BLUE, |it| waited(it, LatencyPoint::Furthest))],
};
pub const MOVE_LATENCY: Chart = Chart {
    title: "Longest latency, in ms",
    lines: &[
        ("moved keys", AMBER, |it| waited(it, LatencyPoint::Moved)),
        ("others", BLUE, |it| waited(it, LatencyPoint::Unmoved)),
    ],
};

/// In a row, or stacked for a panel that has the whole screen.
pub fn rates(job: &Job, now: Time, horizon: Time, is_stacked: bool) -> Scene {
    let (mut sheet, description) = (
        Sheet::default(),
        "The job's throughput, lag and latency over time",
    );
    if is_stacked {
        let (wide, below) = (CHART_WIDTH + 260.0, STACKED_HEIGHT);
        let chart = |(chart, at, width): (&Chart, Point, f64)| {
            let mut sheet = Sheet::default();
            chart.draw_sized(
                &mut sheet,
                LEFT,
                (width, STACKED_HEIGHT),
                job,
                (now, horizon),
            );
            group(at, "", sheet.shapes)
        };
        let places = [
            (&THROUGHPUT, point(0.0, 0.0), wide),
            (&LAG, point(0.0, below), CHART_WIDTH),
            (&LATENCY, point(260.0, below), CHART_WIDTH),
        ];
        return Scene {
            width: wide + 2.0 * LEFT,
            height: 2.0 * STACKED_HEIGHT,
            description,
            shapes: places.map(chart).into(),
        };
    }
    for (place, chart) in (0..).zip([&THROUGHPUT, &LAG, &LATENCY]) {
        chart.draw(
            &mut sheet,
            LEFT + 260.0 * f64::from(place),
            job,
            (now, horizon),
        );
    }
    sheet.into_scene(description)
}

/// The least of a few round numbers, in any decade, that is at least `least`.
fn round_above(least: f64, digits: &[f64]) -> f64 {
    let mut all = (0..16).flat_map(|power| {
        digits
            .iter()
            .map(move |digit| digit * libm::pow(10.0, power.into()))
    });
    all.find(|round| *round >= least).unwrap_or(least)
}

impl Chart {
    pub fn draw(&self, sheet: &mut Sheet, left: f64, job: &Job, times: (Time, Time)) {
        self.draw_sized(sheet, left, (CHART_WIDTH, HEIGHT), job, times);
    }

    fn draw_sized(
        &self,
        sheet: &mut Sheet,
        left: f64,
        (width, height): (f64, f64),
        job: &Job,
        (now, horizon): (Time, Time),
    ) {
        let samples: Vec<&MeterSample> = job
            .meter
            .samples
            .iter()
            .skip(job.meter.samples.len().saturating_sub(POINTS_MAX))
            .collect();
        let first = samples
            .first()
            .filter(|_| job.meter.samples.len() > POINTS_MAX)
            .map_or(Time::START, |first| first.until);
        let last = horizon
            .min(first + job.blueprint.policies.period * POINTS_MAX as u64)
            .max(now)
            .max(first + Duration::millis(1));
        let most = self
            .lines
            .iter()
            .flat_map(|(.., value)| samples.iter().filter_map(|it| value(it)))
            .fold(1.0, f64::max);
        let top = round_above(most, &[1.0, 2.0, 4.0, 6.0]);
        let (start, right, bottom) = (left + AXIS_ROOM, left + width, height - 24.0);
        let (x, y) = (
            |time: Time| start + (right - start) * (time - first).ratio(last - first),
            |value: f64| bottom - (bottom - TOP) * value / top,
        );

        sheet.strong(point(left, 18.0), width, "", self.title);
        let outages = job
            .recoveries
            .iter()
            .map(|done| (done.outage.since, done.at))
            .chain(job.outages().map(|it| (it.since, now)));
        let bands = outages.take(OUTAGES_MAX).map(|(from, to)| {
            rect(
                point(x(from), TOP),
                (x(to) - x(from)).max(1.0),
                bottom - TOP,
                0.0,
                "trouble tinted",
            )
        });
        sheet.add(layer(bands));
        for value in [0.0, top / 2.0, top] {
            let label = if value < 1e5 {
                figure(value)
            } else {
                format!("{}k", libm::round(value / 1e3) as u64)
            };
            sheet.add(polyline(
                [point(start, y(value)), point(right, y(value))],
                1.0,
                "divider",
            ));
            sheet.text(
                Font::Tiny,
                point(start - 5.0, y(value) + 3.5),
                Anchor::End,
                "muted",
                &Font::Tiny.fit(&label, AXIS_ROOM),
            );
        }
        let apart_ms = round_above(
            (last - first).seconds() * 1000.0 * TICK_ROOM / (right - start),
            &[1.0, 2.0, 5.0],
        ) as u64;
        let ticks = (first.millis().div_ceil(apart_ms)..=last.millis() / apart_ms)
            .map(|tick| Time::from_millis(tick * apart_ms));
        let label = |time: Time| {
            let words = format!("{} s", figure((time - Time::START).seconds()));
            Font::Tiny.at(point(x(time), height - 9.0), Anchor::Middle, "muted", words)
        };
        sheet.add(layer(ticks.filter(|time| *time >= first).map(label)));
        let mut used = left;
        for (name, [line, words], value) in self.lines {
            let mut since = first;
            let steps = samples.iter().flat_map(|it| {
                let span = [std::mem::replace(&mut since, it.until), it.until];
                value(it)
                    .into_iter()
                    .flat_map(move |value| span.map(|time| point(x(time), y(value))))
            });
            let points: Vec<Point> = steps.collect();
            sheet.add(layer(
                (!points.is_empty()).then(|| polyline(points, 2.0, line)),
            ));
            let legend = format!(
                "{name} {}",
                samples
                    .last()
                    .and_then(|it| value(it))
                    .map_or("–".into(), figure)
            );
            sheet.small(
                point(used, 36.0),
                right - used,
                words,
                if right - used > 30.0 { &legend } else { "" },
            );
            used = right.min(used + Font::Small.width(&legend) + 10.0);
        }
    }
}
