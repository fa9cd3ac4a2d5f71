//! A chart of what the meter has measured.
//!
//! A sample is the figure of a whole period, so a series is drawn as steps, and not as slopes. The
//! times at which tasks were down are shaded.

use crate::base::units::figure;
use crate::engine::sheet::{HEIGHT, Sheet};
use crate::flink::runtime::Job;
use crate::labs::StreamRun;
use crate::labs::load::MeterSample;
use crate::protocol::scene::{layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Shape};
use crate::sim::{Duration, Time};

pub(super) const CHART_WIDTH: f64 = 240.0;
/// The room for the figures of the vertical axis.
const AXIS_ROOM: f64 = 42.0;
/// The least distance between two labels of the time axis.
const TICK_ROOM: f64 = 48.0;
/// The top of the plot, below the title and the legend.
const TOP: f64 = 52.0;
/// A name in the legend is left out if it would have no more room than this.
const LEGEND_ROOM_MIN: f64 = 30.0;
/// A longer run scrolls.
const SAMPLES_MAX: usize = 120;
const OUTAGES_MAX: usize = 20;

pub(super) struct Chart {
    pub title: &'static str,
    pub series: &'static [MeterSeries],
}

/// One line of a chart.
pub(super) struct MeterSeries {
    pub name: &'static str,
    pub ink: Ink,
    /// `None` for a period in which there was nothing to measure.
    pub value: fn(&MeterSample) -> Option<f64>,
}

/// The classes of a line, and of its name in the legend.
pub(super) struct Ink {
    pub line: &'static str,
    pub legend: &'static str,
}

/// Where a chart stands on its sheet. It always begins at the top.
#[derive(Clone, Copy)]
pub(super) struct ChartArea {
    pub left: f64,
    pub width: f64,
    pub height: f64,
}

impl ChartArea {
    /// The area of a chart of the usual size.
    pub fn at(left: f64) -> ChartArea {
        ChartArea {
            left,
            width: CHART_WIDTH,
            height: HEIGHT,
        }
    }
}

/// Maps times and values to places in the plot.
struct ChartAxes {
    left: f64,
    right: f64,
    bottom: f64,
    first: Time,
    last: Time,
    top_value: f64,
}

impl Chart {
    /// `horizon` is the end of the run, as far as it is known. The time axis reaches there from the
    /// start, so that it keeps still while the run plays.
    pub fn draw(
        &self,
        sheet: &mut Sheet,
        area: ChartArea,
        stream: &StreamRun,
        now: Time,
        horizon: Time,
    ) {
        let all_samples = stream.labs().meter().samples();
        let scrolled_off = all_samples.len().saturating_sub(SAMPLES_MAX);
        let samples: Vec<&MeterSample> = all_samples.iter().skip(scrolled_off).collect();
        let first = if scrolled_off > 0 {
            samples[0].until
        } else {
            Time::START
        };
        let longest_span = stream.labs().policies().period * SAMPLES_MAX as u64;
        let last = horizon.min(first + longest_span).max(now);
        let axes = ChartAxes {
            left: area.left + AXIS_ROOM,
            right: area.left + area.width,
            bottom: area.height - 24.0,
            first,
            last: last.max(first + Duration::millis(1)),
            top_value: round_up(self.greatest_value(&samples), &[1.0, 2.0, 4.0, 6.0]),
        };

        sheet.strong(point(area.left, 18.0), area.width, "", self.title);
        sheet.add(axes.outage_bands(stream.job(), now));
        axes.draw_grid(sheet);
        sheet.add(axes.time_labels(area.height - 9.0));

        let mut legend_x = area.left;
        for series in self.series {
            sheet.add(axes.steps(series, &samples));
            let latest = samples.last().and_then(|sample| (series.value)(sample));
            let legend = format!("{} {}", series.name, latest.map_or("–".into(), figure));
            let room = axes.right - legend_x;
            let shown = if room > LEGEND_ROOM_MIN { &legend } else { "" };
            sheet.small(point(legend_x, 36.0), room, series.ink.legend, shown);
            legend_x = axes.right.min(legend_x + Font::Small.width(&legend) + 10.0);
        }
    }

    /// At least 1, so that an empty chart has a scale too.
    fn greatest_value(&self, samples: &[&MeterSample]) -> f64 {
        let values = self
            .series
            .iter()
            .flat_map(|series| samples.iter().copied().filter_map(series.value));
        values.fold(1.0, f64::max)
    }
}

impl ChartAxes {
    fn x(&self, time: Time) -> f64 {
        self.left + (self.right - self.left) * (time - self.first).ratio(self.last - self.first)
    }

    fn y(&self, value: f64) -> f64 {
        self.bottom - (self.bottom - TOP) * value / self.top_value
    }

    fn outage_bands(&self, job: &Job, now: Time) -> Shape {
        let ended = job
            .failover()
            .recoveries()
            .iter()
            .map(|recovery| recovery.outage.since..recovery.at);
        let ongoing = job.outages().map(|outage| outage.since..now);
        layer(ended.chain(ongoing).take(OUTAGES_MAX).map(|down| {
            let left = self.x(down.start);
            let width = (self.x(down.end) - left).max(1.0);
            rect(
                point(left, TOP),
                width,
                self.bottom - TOP,
                0.0,
                "trouble tinted",
            )
        }))
    }

    fn draw_grid(&self, sheet: &mut Sheet) {
        for value in [0.0, self.top_value / 2.0, self.top_value] {
            let y = self.y(value);
            sheet.add(polyline(
                [point(self.left, y), point(self.right, y)],
                1.0,
                "divider",
            ));
            let label = if value < 1e5 {
                figure(value)
            } else {
                format!("{}k", libm::round(value / 1e3) as u64)
            };
            let label = Font::Tiny.fit(&label, AXIS_ROOM);
            sheet.text(
                Font::Tiny,
                point(self.left - 5.0, y + 3.5),
                Anchor::End,
                "muted",
                &label,
            );
        }
    }

    /// A label at each multiple of a round interval.
    fn time_labels(&self, y: f64) -> Shape {
        let span_ms = (self.last - self.first).seconds() * 1000.0;
        let least_interval_ms = span_ms * TICK_ROOM / (self.right - self.left);
        let interval_ms = round_up(least_interval_ms, &[1.0, 2.0, 5.0]) as u64;
        let mut labels = Vec::new();
        for tick in self.first.millis().div_ceil(interval_ms)..=self.last.millis() / interval_ms {
            let time = Time::from_millis(tick * interval_ms);
            if time >= self.first {
                let text = format!("{} s", figure((time - Time::START).seconds()));
                labels.push(Font::Tiny.at(point(self.x(time), y), Anchor::Middle, "muted", text));
            }
        }
        layer(labels)
    }

    /// The line of a series, which is level over each period.
    fn steps(&self, series: &MeterSeries, samples: &[&MeterSample]) -> Shape {
        let mut points: Vec<Point> = Vec::new();
        let mut since = self.first;
        for sample in samples {
            if let Some(value) = (series.value)(sample) {
                let y = self.y(value);
                points.push(point(self.x(since), y));
                points.push(point(self.x(sample.until), y));
            }
            since = sample.until;
        }
        if points.is_empty() {
            return layer([]);
        }
        layer([polyline(points, 2.0, series.ink.line)])
    }
}

/// The least number that is at least `least`, and is one of `digits` times a power of ten.
fn round_up(least: f64, digits: &[f64]) -> f64 {
    for power in 0..16 {
        for digit in digits {
            let round = digit * libm::pow(10.0, power.into());
            if round >= least {
                return round;
            }
        }
    }
    least
}
