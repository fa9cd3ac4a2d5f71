//! Walking through a lesson's steps.

use super::Player;
use crate::protocol::Subject;
use crate::run::{CrashSearch, find_crash};

/// A step's moment is played up to, from at most this much real time before it.
const LEAD_IN_MS: f64 = 2_000.0;

impl Player {
    pub fn go_to_step(&mut self, number: usize) {
        if number >= self.scenario().steps.len() {
            return;
        }
        self.draft.go_to_step(number);
        self.action_refusal = None;
        if self.loaded_from.as_ref() == Some(self.draft.shown()) && !self.is_stale() {
            // The step tells of another moment of the same run.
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

    /// A lesson opens by playing from the beginning, unless its first step pauses somewhere.
    pub(super) fn step_has_a_cue(&self) -> bool {
        self.draft.step() > 0
            || self
                .current_step()
                .is_some_and(|step| step.pause_at.is_some())
    }

    /// When the step's event happens, as far as the lookahead has seen.
    fn step_moment_ms(&self) -> Option<u64> {
        self.loaded
            .as_ref()?
            .timeline
            .moment_of(self.current_step()?)
    }

    /// What the current step points at.
    pub fn highlighted(&self) -> Option<Subject> {
        self.loaded
            .as_ref()?
            .timeline
            .current()
            .subject_named(self.current_step()?.highlight.as_ref()?)
    }

    /// Whether the run on screen may still get the crash that the step tells of.
    pub(super) fn is_staging_crash(&self) -> bool {
        self.draft.awaits_crash() && self.is_up_to_date()
    }

    pub(super) fn stage_crash(&mut self, may_go_on: impl FnMut() -> bool) {
        if !self.is_staging_crash() {
            return;
        }
        let Some(loaded) = &mut self.loaded else {
            return;
        };
        let search = find_crash(
            &loaded.scenario,
            self.draft.step(),
            &mut loaded.timeline,
            may_go_on,
        );
        if let CrashSearch::Settled(crash) = search {
            self.draft.stage_crash(crash);
            if !self.is_up_to_date() {
                self.load();
            }
        }
    }

    fn awaits_event(&self) -> bool {
        self.current_step()
            .is_some_and(|step| step.pause_at.is_some())
            && self.step_moment_ms().is_none()
    }

    /// Whether the run, as it has been changed, never has the event that the step tells of.
    pub fn misses_step(&self) -> bool {
        self.awaits_event() && self.end_ms().is_some()
    }

    /// Starts playing towards the step's moment, as soon as the lookahead has found it. With none,
    /// the whole run plays.
    pub(super) fn find_step_moment(&mut self) {
        if !self.step_is_pending
            || self.is_staging_crash()
            || (self.awaits_event() && self.end_ms().is_none())
        {
            return;
        }
        let at_ms = self.step_moment_ms();
        let lead_in = at_ms.map_or(0, |at_ms| {
            at_ms.saturating_sub((LEAD_IN_MS * self.speed()) as u64)
        });
        let is_near = at_ms.is_some_and(|at_ms| (lead_in..=at_ms).contains(&self.position_ms()));
        self.seek(if is_near { self.position_ms() } else { lead_in });
        (self.is_playing, self.pause_at_ms) = (true, at_ms);
    }
}
