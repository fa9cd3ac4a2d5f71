//! The playhead: playing, pausing, seeking and speed.

use super::{ComparedRun, Player};
use crate::base::settings;
use crate::labs::view::policy::has_policy;
use crate::run::{Timeline, World};
use crate::sim::{Duration, Time};

/// Speeds are powers of two, from 2^-6 to 2^6 simulated seconds a second.
pub const SPEED_EXPONENTS: std::ops::RangeInclusive<i32> = -6..=6;
/// How long a batch query takes to watch, and a row to cross a channel, at the speed that is picked
/// for them.
const QUERY_WATCHED: Duration = Duration::millis(14_000);
const CROSSING_WATCHED: Duration = Duration::millis(1_200);
const PERIOD_WATCHED: Duration = Duration::millis(500);

pub(super) fn nearest_offered_speed(speed: f64) -> f64 {
    2_f64
        .powi((speed.log2().round() as i32).clamp(*SPEED_EXPONENTS.start(), *SPEED_EXPONENTS.end()))
}

impl Player {
    pub fn position_ms(&self) -> u64 {
        self.position_ms as u64
    }

    /// When the run ends, once that is known.
    pub fn end_ms(&self) -> Option<u64> {
        self.timelines().try_fold(None, |end, timeline| {
            Some(end.max(Some(timeline.finished()?.now().millis())))
        })?
    }

    /// How far the timeline reaches so far.
    pub fn horizon_ms(&self) -> u64 {
        self.timelines()
            .map(|timeline| timeline.furthest().now().millis())
            .fold(self.position_ms().max(1), u64::max)
    }

    /// Simulated seconds a second.
    pub fn speed(&self) -> f64 {
        self.chosen_speed.unwrap_or_else(|| {
            let ideal = match self.loaded.as_ref().map(|loaded| loaded.timeline.current()) {
                // What a policy does shows over periods, and not in single rows.
                Some(run)
                    if let World::Stream(job) = &run.world
                        && has_policy(job) =>
                {
                    job.blueprint.policies.period.ratio(PERIOD_WATCHED)
                }
                Some(run) if matches!(run.world, World::Stream(_)) => run
                    .settings()
                    .get(&settings::CHANNEL_LATENCY)
                    .max(Duration::millis(100))
                    .ratio(CROSSING_WATCHED),
                Some(run) if matches!(run.world, World::Processes(_)) => 1.0,
                _ => Duration::millis(self.horizon_ms().max(500)).ratio(QUERY_WATCHED),
            };
            nearest_offered_speed(ideal)
        })
    }

    pub fn set_speed(&mut self, speed: f64) {
        self.chosen_speed = Some(speed);
    }

    pub(super) fn move_to(&mut self, position_ms: f64) {
        self.position_ms = position_ms.min(self.end_ms().map_or(f64::MAX, |end| end as f64));
        let playhead = Time::from_millis(self.position_ms());
        self.timelines_mut()
            .for_each(|timeline| timeline.seek(playhead));
    }

    /// Goes to a moment and pauses there.
    pub fn seek(&mut self, position_ms: u64) {
        (self.is_playing, self.pause_at_ms, self.step_is_pending) = (false, None, false);
        self.move_to(position_ms as f64);
    }

    pub fn toggle(&mut self) {
        let (was_playing, at_end) = (self.is_playing, Some(self.position_ms()) == self.end_ms());
        self.seek(if at_end { 0 } else { self.position_ms() });
        self.is_playing = !was_playing;
    }

    /// Goes to the next notable event, or back to the one before.
    pub fn step_to_event(&mut self, forward: bool) {
        let now = self.position_ms();
        let mut times = self
            .loaded
            .iter()
            .flat_map(|loaded| loaded.timeline.milestones())
            .map(|note| note.at.millis());
        let target = if forward {
            times.find(|at| *at > now).unwrap_or(self.horizon_ms())
        } else {
            times.rfind(|at| *at < now).unwrap_or(0)
        };
        self.seek(target);
    }

    /// Moves by as much as playing would in `wall_ms`, which may be negative.
    pub fn nudge(&mut self, wall_ms: f64) {
        let distance = (wall_ms.abs() * self.speed()).max(1.0).copysign(wall_ms);
        self.seek((self.position_ms + distance) as u64);
    }

    /// Whether another frame would change anything.
    pub fn is_active(&self) -> bool {
        self.loaded.as_ref().is_some_and(|loaded| {
            self.is_playing
                || self.step_is_pending
                || self.is_staging_crash()
                || self.is_searching()
                || loaded.has_work()
                || self.rival.as_ref().is_some_and(ComparedRun::has_work)
        })
    }

    /// Makes the run on screen what it should be at the playhead, and looks no further ahead than
    /// that needs.
    pub fn catch_up(&mut self, mut may_go_on: impl FnMut() -> bool) {
        self.stage_crash(&mut may_go_on);
        self.timelines_mut()
            .for_each(|timeline| timeline.catch_up(&mut may_go_on));
    }

    /// One frame: moves the playhead by `wall_ms` of real time, and runs the engine while
    /// `may_go_on` allows.
    pub fn tick(&mut self, wall_ms: f64, mut may_go_on: impl FnMut() -> bool) {
        self.stage_crash(&mut may_go_on);
        self.find_step_moment();
        // The playhead waits for a run that cannot keep up.
        let is_moving = self.is_playing
            && self.loaded.is_some()
            && self.timelines().all(Timeline::is_at_playhead);
        let stop = self
            .pause_at_ms
            .into_iter()
            .chain(self.end_ms())
            .min()
            .map_or(f64::MAX, |stop| stop as f64);
        self.move_to(
            (self.position_ms
                + if is_moving {
                    wall_ms * self.speed()
                } else {
                    0.0
                })
            .min(stop),
        );
        if self.position_ms >= stop {
            (self.is_playing, self.pause_at_ms) = (false, None);
        }
        self.catch_up(&mut may_go_on);
        if let Some(loaded) = &mut self.loaded {
            loaded.work(&mut may_go_on);
            self.rival
                .iter_mut()
                .for_each(|rival| rival.work(&loaded.timeline, &mut may_go_on));
        }
        self.search_on(may_go_on);
        self.move_to(self.position_ms);
    }
}
