//! Walking through a lesson's steps.
//!
//! A step names an event, such as "the second checkpoint completes", and not a time. So it still
//! works after the user has edited the query. Going to a step therefore takes a few frames:
//!
//! 1. If the step tells of a crash, that crash is placed in the run ([`Player::stage_crash`]).
//! 2. The lookahead runs until it finds the step's event. Until then the step is *pending*.
//! 3. The player plays up to that moment, and pauses ([`Player::play_towards_step`]).

use super::Player;
use crate::protocol::Subject;
use crate::run::{CrashSearch, find_crash};

/// A step's moment is played up to from at most this much real time before it.
const LEAD_IN_MS: f64 = 2_000.0;

impl Player {
    pub fn go_to_step(&mut self, number: usize) {
        if number >= self.scenario().steps.len() {
            return;
        }
        self.draft.go_to_step(number);
        self.action_refusal = None;

        let is_same_run = self.loaded_from.as_ref() == Some(self.draft.shown()) && !self.is_stale();
        if is_same_run {
            // The scenario is equal but may be a new copy, and `is_up_to_date` goes by identity.
            self.loaded_from = Some(self.draft.shown().clone());
        } else {
            self.apply();
        }
        self.step_is_pending = true;
    }

    /// Gives the current step its own settings and choices back, and shows it again.
    pub fn restore_step(&mut self) {
        self.draft.restore_step();
        self.go_to_step(self.draft.step());
    }

    /// What the current step points at.
    pub fn highlighted(&self) -> Option<Subject> {
        let name = self.current_step()?.highlight.as_ref()?;
        self.current_run()?.subject_named(name)
    }

    /// Whether the run, as the user has changed it, never has the event that the step tells of.
    pub fn misses_step(&self) -> bool {
        self.awaits_event() && self.end_ms().is_some()
    }

    /// Whether opening at the current step has a moment to look up. A lesson otherwise opens by
    /// playing from the beginning.
    pub(super) fn step_picks_a_moment(&self) -> bool {
        self.draft.step() > 0 || self.step_names_event()
    }

    fn step_names_event(&self) -> bool {
        self.current_step()
            .is_some_and(|step| step.pause_at.is_some())
    }

    /// When the step's event happens, if the lookahead has seen it.
    fn step_moment_ms(&self) -> Option<u64> {
        let timeline = &self.loaded.as_ref()?.timeline;
        timeline.moment_of(self.current_step()?)
    }

    fn awaits_event(&self) -> bool {
        self.step_names_event() && self.step_moment_ms().is_none()
    }

    /// Whether the run on screen may still get the crash that the step tells of.
    pub(super) fn is_staging_crash(&self) -> bool {
        self.draft.awaits_crash() && self.is_up_to_date()
    }

    /// Looks for the moment of the step's crash, and once that is settled runs again with the
    /// crash.
    pub(super) fn stage_crash(&mut self, may_go_on: impl FnMut() -> bool) {
        if !self.is_staging_crash() {
            return;
        }
        let Some(loaded) = &mut self.loaded else {
            return;
        };
        let step = self.draft.step();
        let search = find_crash(&loaded.scenario, step, &mut loaded.timeline, may_go_on);
        if let CrashSearch::Settled(crash) = search {
            self.draft.stage_crash(crash);
            if !self.is_up_to_date() {
                self.load();
            }
        }
    }

    /// Starts playing towards a pending step's moment, as soon as the lookahead has found it. If
    /// there is no such moment, the whole run plays.
    pub(super) fn play_towards_step(&mut self) {
        if !self.step_is_pending || self.is_staging_crash() {
            return;
        }
        let may_yet_be_found = self.awaits_event() && self.end_ms().is_none();
        if may_yet_be_found {
            return;
        }
        let moment_ms = self.step_moment_ms();
        self.seek(moment_ms.map_or(0, |moment_ms| self.lead_in_start_ms(moment_ms)));
        self.is_playing = true;
        self.pause_at_ms = moment_ms;
    }

    /// Where to start playing towards a moment. A playhead that is near enough stays where it is.
    fn lead_in_start_ms(&self, moment_ms: u64) -> u64 {
        let earliest_ms = moment_ms.saturating_sub((LEAD_IN_MS * self.speed()) as u64);
        let is_near = (earliest_ms..=moment_ms).contains(&self.position_ms());
        if is_near {
            self.position_ms()
        } else {
            earliest_ms
        }
    }
}
