//! The charts of a job under pressure: its throughput, its lag and its latency, period by period.
//!
//! Together they show overload. The rate that is read falls below the rate that is offered, the
//! difference piles up as lag, and each row waits behind that lag.

use super::chart::{CHART_WIDTH, Chart, ChartArea, Ink, MeterSeries};
use crate::engine::sheet::{LEFT, Sheet};
use crate::labs::StreamRun;
use crate::labs::load::{LatencyPoint, MeterSample};
use crate::protocol::scene::{group, point};
use crate::protocol::{Point, Scene};
use crate::sim::Time;

const DESCRIPTION: &str = "The job's throughput, lag and latency over time";
/// From the left of one chart to the left of the next.
const PITCH: f64 = 260.0;
const STACKED_HEIGHT: f64 = 190.0;

const GREY: Ink = Ink {
    line: "series quiet",
    legend: "muted",
};
const BLUE: Ink = Ink {
    line: "series decision",
    legend: "decision toned",
};
const AMBER: Ink = Ink {
    line: "series trouble",
    legend: "trouble toned",
};
const DASHED: Ink = Ink {
    line: "series dashed progress",
    legend: "progress toned",
};

pub(super) const THROUGHPUT: Chart = Chart {
    title: "Rows a second",
    series: &[
        MeterSeries {
            name: "offered",
            ink: GREY,
            value: |sample| Some(sample.offered),
        },
        MeterSeries {
            name: "read",
            ink: BLUE,
            value: |sample| Some(sample.read),
        },
        MeterSeries {
            name: "predicted",
            ink: DASHED,
            value: |sample| Some(sample.predicted),
        },
    ],
};

pub(super) const LAG: Chart = Chart {
    title: "Rows that wait at the sources",
    series: &[MeterSeries {
        name: "lag",
        ink: AMBER,
        value: |sample| Some(sample.lag as f64),
    }],
};

pub(super) const LOGGED_ROWS: Chart = Chart {
    title: "Rows that senders keep",
    series: &[MeterSeries {
        name: "logged",
        ink: BLUE,
        value: |sample| Some(sample.logged_rows as f64),
    }],
};

const LATENCY: Chart = Chart {
    title: "Longest latency of a row, in ms",
    series: &[MeterSeries {
        name: "now",
        ink: BLUE,
        value: |sample| latency_ms(sample, LatencyPoint::Furthest),
    }],
};

pub(super) const MOVE_LATENCY: Chart = Chart {
    title: "Longest latency, in ms",
    series: &[
        MeterSeries {
            name: "moved keys",
            ink: AMBER,
            value: |sample| latency_ms(sample, LatencyPoint::Moved),
        },
        MeterSeries {
            name: "others",
            ink: BLUE,
            value: |sample| latency_ms(sample, LatencyPoint::Unmoved),
        },
    ],
};

fn latency_ms(sample: &MeterSample, point: LatencyPoint) -> Option<f64> {
    Some(sample.latency(point)?.seconds() * 1000.0)
}

/// The three charts side by side, for the lower panel.
pub fn in_a_row(stream: &StreamRun, now: Time, horizon: Time) -> Scene {
    let mut sheet = Sheet::default();
    for (column, chart) in (0..).zip([&THROUGHPUT, &LAG, &LATENCY]) {
        let area = ChartArea::at(LEFT + PITCH * f64::from(column));
        chart.draw(&mut sheet, area, stream, now, horizon);
    }
    sheet.into_scene(DESCRIPTION)
}

/// Throughput above the other two, for a panel that has the whole screen.
pub fn stacked(stream: &StreamRun, now: Time, horizon: Time) -> Scene {
    let place = |chart: &Chart, at: Point, width: f64| {
        let mut sheet = Sheet::default();
        let area = ChartArea {
            left: LEFT,
            width,
            height: STACKED_HEIGHT,
        };
        chart.draw(&mut sheet, area, stream, now, horizon);
        group(at, "", sheet.shapes)
    };
    let full_width = CHART_WIDTH + PITCH;
    Scene {
        width: full_width + 2.0 * LEFT,
        height: 2.0 * STACKED_HEIGHT,
        description: DESCRIPTION,
        shapes: vec![
            place(&THROUGHPUT, point(0.0, 0.0), full_width),
            place(&LAG, point(0.0, STACKED_HEIGHT), CHART_WIDTH),
            place(&LATENCY, point(PITCH, STACKED_HEIGHT), CHART_WIDTH),
        ],
    }
}
