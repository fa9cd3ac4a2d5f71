//! Which windows a time falls in: Flink's `SliceAssigners`.
//!
//! ```text
//! time       0    5    10   15   20
//! tumble     [---------)[--------)     size 10
//! hop        [---------)               size 10, slide 5
//!                 [---------)
//! cumulate   [----)                    size 10, step 5
//!            [---------)
//! slices     [----)[---)[---)[---)
//! ```
//!
//! Where windows overlap, time is also cut into *slices* that no window boundary crosses. A row is
//! added up once, in its slice, and a window is the sum of its slices.
//!
//! All the arithmetic is done on *readings*: what the clock of the window's time zone shows.

use super::event_time::EventTime;
use super::window::Window;
use crate::base::zone::Zone;
use crate::plan::WindowKind;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WindowAssigner {
    pub shape: WindowKind,
    /// Shifts every boundary by this much.
    pub offset_ms: i64,
    /// Windows are cut by the clock of this zone, so a day is not always 24 hours long.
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

    /// The slice that holds a time. For sessions, it is the session that a lone row would make.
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
                let width = gcd(slide, size);
                (self.floor(reading.0, width), width)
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

    /// The windows that hold `time` and end after the reading `reached`, earliest first.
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
        let in_an_hour = progress.plus(HOUR_MS).reading(self.zone);
        let passed_for_good = progress.reading(self.zone).min(in_an_hour.plus(-HOUR_MS));
        self.ending_after(time, passed_for_good)
            .find(|window| window.last() > progress)
    }

    /// Every window that holds `time`, in the order in which they end.
    pub fn containing(self, time: EventTime) -> impl Iterator<Item = Window> {
        self.ending_after(time, EventTime::NONE)
    }

    /// The last window that holds `time`. There is none between hopping windows that are shorter
    /// than their slide.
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

    /// The greatest number of windows that one row can be in.
    pub fn most_for_one_row(self) -> u64 {
        match self.shape {
            WindowKind::Hop { slide: step, size } | WindowKind::Cumulate { step, size } => {
                (size as u64).div_ceil(step as u64)
            }
            WindowKind::Tumble { .. } | WindowKind::Session { .. } => 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares the arithmetic with a search through `bounds`, which are all the windows near 0.
    fn assert_finds_the_same_as_a_search(shape: WindowKind, bounds: &[(i64, i64)]) {
        let assigner = WindowAssigner {
            shape,
            offset_ms: 3,
            zone: Zone::Fixed(1000),
        };
        let windows = bounds
            .iter()
            .map(|(start, end)| assigner.between(start + 3, end + 3));
        for time in (-25..25).map(EventTime) {
            // The zone's clock is one millisecond ahead.
            let holds_time =
                |window: &Window| window.start.0 <= time.0 + 1 && time <= window.last();
            let holding: Vec<Window> = windows.clone().filter(holds_time).collect();
            assert_eq!(
                Vec::from_iter(assigner.containing(time)),
                holding,
                "{shape:?} at {time:?}"
            );
            assert_eq!(assigner.last_containing(time), holding.last().copied());

            let slice = assigner.slice(time);
            for window in holding {
                assert!(window.start <= slice.start && slice.end <= window.end);
            }
        }
    }

    #[test]
    fn hopping_windows_are_found_whether_they_overlap_or_leave_gaps() {
        for (slide, size) in [(5, 15), (4, 10), (7, 3)] {
            let bounds = Vec::from_iter((-20..20).map(|n| (n * slide, n * slide + size)));
            assert_finds_the_same_as_a_search(WindowKind::Hop { slide, size }, &bounds);
        }
    }

    #[test]
    fn cumulating_windows_share_their_start() {
        let bounds = (-5..5).flat_map(|n| [4, 8, 12].map(|end| (n * 12, n * 12 + end)));
        let shape = WindowKind::Cumulate { step: 4, size: 12 };
        assert_finds_the_same_as_a_search(shape, &Vec::from_iter(bounds));
    }
}
