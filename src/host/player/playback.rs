//! The playhead: playing, pausing, seeking and speed.
//!
//! The playhead is only a time. Moving it asks each timeline to show that moment, and the timelines
//! get there in [`Player::catch_up`], a slice of work at a time. So a seek never blocks the page.

use std::ops::RangeInclusive;

use super::Player;
use crate::base::settings::CHANNEL_LATENCY;
use crate::host::comparison::ComparedRun;
use crate::labs::view::policy::has_policy;
use crate::run::{Run, Timeline, World};
use crate::sim::{Duration, Time};

/// Speeds are powers of two, from 2^-6 to 2^6 simulated seconds per second.
pub const SPEED_EXPONENTS: RangeInclusive<i32> = -6..=6;

/// At the natural speed, a whole batch query takes about this long to watch.
const QUERY_WATCHED: Duration = Duration::millis(14_000);
/// At the natural speed, a row takes about this long to cross a channel.
const CROSSING_WATCHED: Duration = Duration::millis(1_200);
/// At the natural speed, one period of a load policy takes about this long.
const PERIOD_WATCHED: Duration = Duration::millis(500);
/// Shorter queries and faster channels than these are not slowed down any further.
const QUERY_MIN: Duration = Duration::millis(500);
const CROSSING_MIN: Duration = Duration::millis(100);

#[derive(Clone, Copy, PartialEq)]
pub enum StepDirection {
    Back,
    Forward,
}

pub(super) fn nearest_offered_speed(speed: f64) -> f64 {
    let exponent = speed.log2().round() as i32;
    2_f64.powi(exponent.clamp(*SPEED_EXPONENTS.start(), *SPEED_EXPONENTS.end()))
}

impl Player {
    pub fn position_ms(&self) -> u64 {
        self.position_ms as u64
    }

    /// The moment at which the run on screen is drawn.
    pub fn now(&self) -> Time {
        match &self.loaded {
            Some(loaded) => self.now_in(&loaded.timeline),
            None => Time::from_millis(self.position_ms()),
        }
    }

    /// The moment at which a timeline is drawn: the playhead, or as near as the timeline has got.
    pub fn now_in(&self, timeline: &Timeline) -> Time {
        let playhead = Time::from_millis(self.position_ms());
        let next_event = timeline.current().next_time();
        next_event.map_or(playhead, |next_event| next_event.min(playhead))
    }

    /// When the last run ends, or `None` until the lookahead has reached the end of each.
    pub fn end_ms(&self) -> Option<u64> {
        let mut end_ms = None;
        for timeline in self.timelines() {
            let finished = timeline.finished()?;
            end_ms = end_ms.max(Some(finished.now().millis()));
        }
        end_ms
    }

    /// How far the timeline reaches so far. It is never 0, so that it can be divided by.
    pub fn horizon_ms(&self) -> u64 {
        self.timelines()
            .map(|timeline| timeline.furthest().now().millis())
            .fold(self.position_ms().max(1), u64::max)
    }

    pub fn horizon(&self) -> Time {
        Time::from_millis(self.horizon_ms())
    }

    /// The speed, in simulated seconds per second.
    pub fn speed(&self) -> f64 {
        self.chosen_speed
            .unwrap_or_else(|| nearest_offered_speed(self.natural_speed()))
    }

    /// The speed at which the eye can follow what this kind of run is about.
    fn natural_speed(&self) -> f64 {
        match self.current_run() {
            // The effect of a policy shows over its periods, and not in single rows.
            Some(Run {
                world: World::Stream(stream),
                ..
            }) if has_policy(stream) => stream.labs().policies().period.ratio(PERIOD_WATCHED),
            Some(
                run @ Run {
                    world: World::Stream(_),
                    ..
                },
            ) => {
                let crossing = run.settings().get(&CHANNEL_LATENCY);
                crossing.max(CROSSING_MIN).ratio(CROSSING_WATCHED)
            }
            Some(Run {
                world: World::Processes(_),
                ..
            }) => 1.0,
            _ => Duration::millis(self.horizon_ms())
                .max(QUERY_MIN)
                .ratio(QUERY_WATCHED),
        }
    }

    pub fn set_speed(&mut self, speed: f64) {
        self.chosen_speed = Some(speed);
    }

    /// Moves the playhead, but not past the end, and neither starts nor stops playing.
    pub(super) fn move_to(&mut self, position_ms: f64) {
        let end_ms = self.end_ms().map_or(f64::MAX, |end_ms| end_ms as f64);
        self.position_ms = position_ms.min(end_ms);
        let playhead = Time::from_millis(self.position_ms());
        for timeline in self.timelines_mut() {
            timeline.seek(playhead);
        }
    }

    /// Goes to a moment and pauses there.
    pub fn seek(&mut self, position_ms: u64) {
        self.is_playing = false;
        self.pause_at_ms = None;
        self.step_is_pending = false;
        self.move_to(position_ms as f64);
    }

    /// Plays or pauses. At the end of the run, it goes back to the beginning first.
    pub fn toggle(&mut self) {
        let was_playing = self.is_playing;
        let is_at_end = Some(self.position_ms()) == self.end_ms();
        self.seek(if is_at_end { 0 } else { self.position_ms() });
        self.is_playing = !was_playing;
    }

    /// Goes to the next notable event, or back to the previous one.
    pub fn step_to_event(&mut self, direction: StepDirection) {
        let now_ms = self.position_ms();
        let mut times_ms = self.milestones().iter().map(|note| note.at.millis());
        let target_ms = match direction {
            StepDirection::Back => times_ms.rfind(|at_ms| *at_ms < now_ms).unwrap_or(0),
            StepDirection::Forward => times_ms
                .find(|at_ms| *at_ms > now_ms)
                .unwrap_or(self.horizon_ms()),
        };
        self.seek(target_ms);
    }

    /// Moves as far as playing would in `wall_ms`, which may be negative, but by at least 1 ms.
    pub fn nudge(&mut self, wall_ms: f64) {
        let distance_ms = (wall_ms.abs() * self.speed()).max(1.0).copysign(wall_ms);
        self.seek((self.position_ms + distance_ms) as u64);
    }

    /// Whether another frame would change anything.
    pub fn is_active(&self) -> bool {
        let Some(loaded) = &self.loaded else {
            return false;
        };
        self.is_playing
            || self.step_is_pending
            || self.is_staging_crash()
            || self.is_searching()
            || loaded.has_work()
            || self.compared.as_ref().is_some_and(ComparedRun::has_work)
    }

    /// Brings the runs on screen to the playhead, and looks no further ahead than that needs.
    pub fn catch_up(&mut self, mut may_go_on: impl FnMut() -> bool) {
        self.stage_crash(&mut may_go_on);
        for timeline in self.timelines_mut() {
            timeline.catch_up(&mut may_go_on);
        }
    }

    /// Plays one frame, which lasted `wall_ms` of real time, and runs the engine while `may_go_on`
    /// allows.
    ///
    /// The work is done in order of urgency, since any part may use up the frame: first what is on
    /// screen, then the lookahead and the comparisons, and last the search for a failure.
    pub fn tick(&mut self, wall_ms: f64, mut may_go_on: impl FnMut() -> bool) {
        self.stage_crash(&mut may_go_on);
        self.play_towards_step();
        self.advance_playhead(wall_ms);
        self.catch_up(&mut may_go_on);
        if let Some(loaded) = &mut self.loaded {
            loaded.work(&mut may_go_on);
            if let Some(compared) = &mut self.compared {
                compared.work(&loaded.timeline, &mut may_go_on);
            }
        }
        self.continue_search(may_go_on);
        // The lookahead may have found that the run ends before the playhead.
        self.move_to(self.position_ms);
    }

    fn advance_playhead(&mut self, wall_ms: f64) {
        // The playhead waits for a run that cannot keep up.
        let is_moving = self.is_playing
            && self.loaded.is_some()
            && self.timelines().all(Timeline::is_at_playhead);
        let distance_ms = if is_moving {
            wall_ms * self.speed()
        } else {
            0.0
        };

        let first_stop = [self.pause_at_ms, self.end_ms()]
            .into_iter()
            .flatten()
            .min();
        let stop_ms = first_stop.map_or(f64::MAX, |stop_ms| stop_ms as f64);
        self.move_to((self.position_ms + distance_ms).min(stop_ms));
        if self.position_ms >= stop_ms {
            self.is_playing = false;
            self.pause_at_ms = None;
        }
    }
}
