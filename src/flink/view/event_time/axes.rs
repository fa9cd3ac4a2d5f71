//! The two axes of the picture: event time across, in bands, and the time of arrival upwards.

use crate::base::sorting;
use crate::flink::time::{EventTime, Window, WindowAssigner};
use crate::flink::view::names::Names;
use crate::protocol::scene::{point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Subject, Subtask};
use crate::sim::{Duration, Time};

pub(super) const WIDTH: f64 = 800.0;
pub(super) const HEIGHT: f64 = 172.0;
/// The edges of the bands.
const LEFT: f64 = 64.0;
const RIGHT: f64 = 776.0;
const TOP: f64 = 4.0;
pub(super) const BOTTOM: f64 = 148.0;
/// Rows keep clear of the top of the bands, and of the words at their foot.
const ROWS_TOP: f64 = TOP + 11.0;
const ROWS_HEIGHT: f64 = BOTTOM - TOP - 40.0;
const LABEL_BASELINE: f64 = HEIGHT - 6.0;
const LABEL_GAP: f64 = 6.0;
/// What the last band's label leaves free for the name of the axis.
const AXIS_NAME_ROOM: f64 = 84.0;
const BAND_GAP: f64 = 2.0;
const ZIGZAG_STROKES: u32 = 12;

const BANDS_MIN: usize = 3;
const BANDS_MAX: usize = 5;

/// The simulated time at which rows reached the operator. The latest is at the top.
pub(super) struct ArrivalAxis {
    top: Time,
    span: Duration,
}

impl ArrivalAxis {
    /// Until the run is as long as `span`, rows pile up from the bottom. After that they scroll
    /// down.
    pub fn new(now: Time, span: Duration) -> ArrivalAxis {
        ArrivalAxis {
            top: now.max(Time::START + span),
            span,
        }
    }

    pub fn includes(&self, at: Time) -> bool {
        self.top - at <= self.span
    }

    pub fn y(&self, at: Time) -> f64 {
        ROWS_TOP + ROWS_HEIGHT * (self.top - at).ratio(self.span)
    }
}

/// Event time, as bands of equal width. Only the stretches of time that have rows get a band, so
/// one row with a wild clock does not squeeze out the others.
pub(super) struct EventTimeAxis {
    /// In order. There can be gaps between them.
    bands: Vec<Window>,
    assigner: WindowAssigner,
}

impl EventTimeAxis {
    /// The bands are the latest of the `assigner`'s slices that hold any of `times`. If there are
    /// no times, the first band is the one that holds `fallback`.
    pub fn new(
        assigner: WindowAssigner,
        times: impl Iterator<Item = EventTime>,
        fallback: EventTime,
    ) -> EventTimeAxis {
        let mut bands: Vec<Window> = sorting::distinct(times.map(|time| assigner.slice(time)));
        bands.drain(..bands.len().saturating_sub(BANDS_MAX));
        if bands.is_empty() {
            bands.push(assigner.slice(fallback));
        }
        while bands.len() < BANDS_MIN {
            // A gap is filled before the axis is made longer.
            let before_gap = bands
                .windows(2)
                .position(|pair| pair[0].end < pair[1].start);
            let before = before_gap.unwrap_or(bands.len() - 1);
            bands.insert(before + 1, assigner.slice_at(bands[before].end));
        }
        EventTimeAxis { bands, assigner }
    }

    pub fn includes(&self, time: EventTime) -> bool {
        self.bands.contains(&self.assigner.slice(time))
    }

    pub fn x(&self, time: EventTime) -> f64 {
        self.x_of_reading(time.reading(self.assigner.zone))
    }

    /// The same, for a time that is in the windows' time zone already, as a window's bounds are.
    pub fn x_of_reading(&self, time: EventTime) -> f64 {
        let share_passed = |band: &Window| {
            let passed = time.0 as f64 - band.start.0 as f64;
            (passed / (band.end.0 - band.start.0) as f64).clamp(0.0, 1.0)
        };
        LEFT + self.band_width() * self.bands.iter().map(share_passed).sum::<f64>()
    }

    /// The bands, and the labels of both axes. If the bands are windows, `owner` is the task whose
    /// windows they are.
    pub fn draw(
        &self,
        names: Names<'_>,
        watermark: EventTime,
        owner: Option<Subtask>,
    ) -> Vec<Shape> {
        let mut shapes = vec![
            Font::Small.at(point(LEFT - 12.0, TOP + 15.0), Anchor::End, "muted", "now"),
            Font::Small.at(
                point(LEFT - 12.0, BOTTOM - 24.0),
                Anchor::End,
                "muted",
                "earlier",
            ),
            Font::Small.at(
                point(RIGHT, LABEL_BASELINE),
                Anchor::End,
                "muted",
                "event time →",
            ),
        ];
        for (position, &band) in self.bands.iter().enumerate() {
            let x = LEFT + self.band_width() * position as f64;
            shapes.extend(self.band(names, band, x, watermark, owner));
            if position > 0 && self.bands[position - 1].end < band.start {
                shapes.push(zigzag(x));
            }
            let kept_free = if position + 1 == self.bands.len() {
                AXIS_NAME_ROOM
            } else {
                LABEL_GAP
            };
            let start = names.reading(band.start);
            shapes.push(Font::Small.within(
                point(x, LABEL_BASELINE),
                self.band_width() - kept_free,
                "muted",
                &start,
            ));
        }
        shapes
    }

    /// One band, and at its foot whether its window has fired.
    fn band(
        &self,
        names: Names<'_>,
        window: Window,
        x: f64,
        watermark: EventTime,
        owner: Option<Subtask>,
    ) -> [Shape; 2] {
        let width = self.band_width();
        let has_fired = window.last() <= watermark;
        let class = if has_fired { "band fired" } else { "band" };
        let band = Shape::Group {
            at: point(x, TOP),
            class: "",
            key: None,
            subject: owner.map(|task| Subject::Window(task, window.into())),
            label: Some(names.span(window)),
            shapes: vec![rect(
                Point::default(),
                width - BAND_GAP,
                BOTTOM - TOP,
                3.0,
                class,
            )],
        };

        let state = match owner {
            None => String::new(),
            Some(_) if has_fired => "fired".into(),
            Some(_) => format!("waits for {}", names.clock(window.last())),
        };
        let state = Font::Small.fit(&state, width - 14.0);
        [
            band,
            Font::Small.at(
                point(x + width - 9.0, BOTTOM - 7.0),
                Anchor::End,
                "muted",
                state,
            ),
        ]
    }

    fn band_width(&self) -> f64 {
        (RIGHT - LEFT) / self.bands.len() as f64
    }
}

/// Marks a place where the axis skips some time.
fn zigzag(x: f64) -> Shape {
    let corner = |number: u32| {
        let y = TOP + (BOTTOM - TOP) * f64::from(number) / f64::from(ZIGZAG_STROKES);
        point(x - 4.0 + 6.0 * f64::from(number % 2), y)
    };
    polyline((0..=ZIGZAG_STROKES).map(corner), 1.5, "break")
}
