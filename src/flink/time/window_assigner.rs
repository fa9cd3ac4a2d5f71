//! The arithmetic of windows that are fixed in advance: tumbling, hopping and cumulating.
//!
//! Where windows overlap, time is also cut into *slices* that no window boundary crosses. A row is
//! added up once, in its slice, and a window is the sum of its slices.

use super::event_time::EventTime;
use super::window::Window;
use crate::base::zone::Zone;
use crate::plan::WindowKind;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WindowAssigner {
    pub shape: WindowKind,
    pub offset_ms: i64,
    /// Windows are cut by its clock, so a day is not always 24 hours long.
    pub zone: Zone,
}

const HOUR_MS: i64 = 3_600_000;

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl WindowAssigner {
    /// The last boundary, of those `period` apart, that is not after `reading`.
    fn floor(self, reading: i64, period: i64) -> i64 {
        reading - (reading - self.offset_ms).rem_euclid(period)
    }

    fn between(self, start: i64, end: i64) -> Window {
        Window::between(EventTime(start), EventTime(end), self.zone)
    }

    /// For a session, the one that a lone row would make.
    pub fn slice(self, time: EventTime) -> Window {
        self.slice_at(time.reading(self.zone))
    }

    /// The slice that holds a reading of the clock.
    pub fn slice_at(self, reading: EventTime) -> Window {
        let (start, width) = match self.shape {
            WindowKind::Tumble { size: width } | WindowKind::Cumulate { step: width, .. } => {
                (self.floor(reading.0, width), width)
            }
            WindowKind::Hop { slide, size } => {
                (self.floor(reading.0, gcd(slide, size)), gcd(slide, size))
            }
            WindowKind::Session { gap } => (reading.0, gap),
        };
        self.between(start, start + width)
    }

    /// The first window that holds `reading` and ends after `reached`, both being readings of the
    /// clock.
    pub fn first_beyond(self, reading: EventTime, reached: EventTime) -> Option<Window> {
        let reached = reading.max(reached).0;
        let window = match self.shape {
            WindowKind::Tumble { .. } | WindowKind::Session { .. } => self.slice_at(reading),
            WindowKind::Hop { slide, size } => {
                let start = self.floor(reached - size, slide) + slide;
                self.between(start, start + size)
            }
            WindowKind::Cumulate { step, size } => {
                let start = self.floor(reading.0, size);
                self.between(start, (self.floor(reached, step) + step).min(start + size))
            }
        };
        (window.start <= reading && reached < window.end.0).then_some(window)
    }

    fn ending_after(self, time: EventTime, reached: EventTime) -> impl Iterator<Item = Window> {
        let reading = time.reading(self.zone);
        std::iter::successors(self.first_beyond(reading, reached), move |window| {
            self.first_beyond(reading, window.end)
        })
    }

    /// The first window that holds `time` and has not ended by `progress`.
    pub fn first_open(self, time: EventTime, progress: EventTime) -> Option<Window> {
        if progress == EventTime::END {
            return None;
        }
        // If the clocks are about to go back, the windows of the hour that they repeat are still
        // open.
        let for_certain = progress
            .reading(self.zone)
            .min(progress.plus(HOUR_MS).reading(self.zone).plus(-HOUR_MS));
        self.ending_after(time, for_certain)
            .find(|window| window.last() > progress)
    }

    /// Every window that holds `time`, in the order in which they end.
    pub fn containing(self, time: EventTime) -> impl Iterator<Item = Window> {
        self.ending_after(time, EventTime::NONE)
    }

    /// The last of them. There is none between hopping windows that are shorter than their slide.
    pub fn last_containing(self, time: EventTime) -> Option<Window> {
        let (period, size) = match self.shape {
            WindowKind::Session { .. } => return Some(self.slice(time)),
            WindowKind::Tumble { size } | WindowKind::Cumulate { size, .. } => (size, size),
            WindowKind::Hop { slide, size } => (slide, size),
        };
        let reading = time.reading(self.zone).0;
        let start = self.floor(reading, period);
        (reading < start + size).then(|| self.between(start, start + size))
    }

    pub fn most_for_one_row(self) -> u64 {
        match self.shape {
            WindowKind::Hop { slide: step, size } | WindowKind::Cumulate { step, size } => {
                (size as u64).div_ceil(step as u64)
            }
            _ => 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arithmetic_finds_what_trying_every_window_finds() {
        let hop = |slide, size| {
            (
                WindowKind::Hop { slide, size },
                (-20..20).map(|n| (n * slide, n * slide + size)).collect(),
            )
        };
        let cumulate = (-5..5)
            .flat_map(|n| [4, 8, 12].map(|end| (n * 12, n * 12 + end)))
            .collect();
        let cases: [(WindowKind, Vec<(i64, i64)>); 4] = [
            hop(5, 15),
            hop(4, 10),
            hop(7, 3),
            (WindowKind::Cumulate { step: 4, size: 12 }, cumulate),
        ];
        for (shape, all) in cases {
            let windowing = WindowAssigner {
                shape,
                offset_ms: 3,
                zone: Zone::Fixed(1000),
            };
            let all = all
                .iter()
                .map(|(start, end)| windowing.between(start + 3, end + 3));
            for time in (-25..25).map(EventTime) {
                let holding: Vec<Window> = all
                    .clone()
                    .filter(|it| it.start.0 <= time.0 + 1 && time <= it.last())
                    .collect();
                assert_eq!(
                    windowing.containing(time).collect::<Vec<_>>(),
                    holding,
                    "{shape:?} at {time:?}"
                );
                assert_eq!(windowing.last_containing(time), holding.last().copied());
                let slice = windowing.slice(time);
                assert!(
                    holding
                        .iter()
                        .all(|it| it.start <= slice.start && slice.end <= it.end)
                );
            }
        }
    }
}
