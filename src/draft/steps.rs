//! Moving between a lesson's steps.
//!
//! A step may set settings, pick options and crash a task. None of that is written into the draft:
//! it is applied afresh each time that the shown scenario is derived.

use super::{Draft, EditedIn, StagedCrash};
use crate::scenario::{Action, LessonPart};

impl Draft {
    pub fn step(&self) -> usize {
        self.step
    }

    pub fn go_to_step(&mut self, number: usize) {
        if number >= self.authored.steps.len() {
            return;
        }
        let before = self.written_at_step();
        let keeps_acting_step = before.acting_step(number) == before.acting_step(self.step);
        self.step = number;
        // Several steps may tell of one run, and they then share its crash.
        if !keeps_acting_step || self.written_at_step() != before {
            self.crash = StagedCrash::Unknown;
        }
        self.refill_script();
    }

    /// Whether the player has yet to say where the step's crash goes.
    pub fn awaits_crash(&self) -> bool {
        self.crash == StagedCrash::Unknown
    }

    /// Takes the step's crash, or `None` if the step has none in this run.
    pub fn stage_crash(&mut self, crash: Option<Action>) {
        if crash.is_some() {
            self.cache.shown.take();
        }
        self.crash = StagedCrash::Known(crash);
    }

    pub(super) fn staged_crash(&self) -> Option<&Action> {
        match &self.crash {
            StagedCrash::Known(crash) => crash.as_ref(),
            StagedCrash::Unknown => None,
        }
    }

    /// Whether the user has changed a setting or a choice that the current step makes.
    pub fn overrides_step(&self) -> bool {
        match (
            self.authored.steps.get(self.step),
            self.shown().steps.get(self.step),
        ) {
            (Some(authored), Some(shown)) => {
                authored.settings != shown.settings || authored.choose != shown.choose
            }
            _ => false,
        }
    }

    /// Gives the current step its own settings and choices back.
    pub fn restore_step(&mut self) {
        let step = LessonPart::Step(self.step);
        self.changes.retain(|change| !change.overrides(step));
        self.note_edit(EditedIn::Page);
        self.refill_script();
    }
}
