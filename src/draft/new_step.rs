//! Adding a step to a lesson.
//!
//! The author turns knobs and acts until the screen shows what they want to tell of, and then adds
//! a step. Those changes become the new step's own, and the earlier steps go back to what they
//! were.

use super::changes::{DraftChange, DraftChanges};
use super::{Draft, EditedIn};
use crate::scenario::{LessonPart, LessonStep, Scenario};

impl Draft {
    /// Inserts a step after the current one, and goes to it. `step` comes with its text and its
    /// moment. Its settings, choices and actions are filled in, so that it shows the present run.
    pub fn add_step(&mut self, mut step: LessonStep) {
        if self.authored.steps.is_empty() {
            self.add_first_step(step);
            return;
        }
        let shown = self.shown().clone();
        let mut remaining_changes = self.changes.clone();
        remaining_changes.retain(|change| !self.moves_to_new_step(change));
        self.fill_in(
            &mut step,
            &shown,
            &remaining_changes.applied_to(&self.authored),
        );

        let has_own_actions = !step.actions.is_empty();
        if has_own_actions {
            self.hand_crash_to_later_steps();
        }
        self.step += 1;
        self.authored.steps.insert(self.step, step);
        self.authored.seed = shown.seed;

        let mut all_changes = std::mem::replace(&mut self.changes, remaining_changes);
        self.changes.make_room_for_step(self.step);
        // A step cannot say that nothing at all is done, so a change that removed every action
        // stays where it was.
        if shown.actions.is_empty() && !self.written_at_step().actions.is_empty() {
            all_changes.make_room_for_step(self.step);
            self.changes = all_changes;
        }

        let crash = self.crash.clone();
        self.note_edit(EditedIn::Page);
        if !has_own_actions {
            // The run is the same as before, so an inherited crash need not be looked for again.
            self.crash = crash;
        }
    }

    /// There is no earlier step to disturb, and a first step shows the scenario itself.
    fn add_first_step(&mut self, step: LessonStep) {
        self.authored = self.written();
        self.changes = DraftChanges::default();
        self.authored.steps.push(step);
        self.note_edit(EditedIn::Page);
    }

    /// Whether a change is in force on screen, and is something that a step can say.
    fn moves_to_new_step(&self, change: &DraftChange) -> bool {
        let shown = self.shown();
        match change {
            DraftChange::Set(setting) if change.scope() == LessonPart::TopLevel => {
                // A step can set a key, but cannot remove one.
                self.scope_of_setting(shown, setting.key()) == LessonPart::TopLevel
                    && shown.settings.contains_key(setting.key())
            }
            DraftChange::Set(_) => change.scope() == LessonPart::Step(self.step),
            DraftChange::Choose { scope, label, .. } => *scope == self.scope_of_choice(label),
            DraftChange::Act { scope, .. } | DraftChange::Failure { scope, .. } => {
                *scope == self.scope_of_actions()
            }
        }
    }

    /// Gives `step` the settings, choices and actions that turn `lesson` into `shown`.
    fn fill_in(&self, step: &mut LessonStep, shown: &Scenario, lesson: &Scenario) {
        let current = &self.authored.steps[self.step];
        for (key, value) in &shown.settings {
            if current.settings.contains_key(key) || lesson.settings.get(key) != Some(value) {
                step.settings.insert(key.clone(), value.clone());
            }
        }
        for label in shown.choices.iter().map(|choice| &choice.label) {
            let Some(option) = shown.chosen(label) else {
                continue;
            };
            if current.choose.contains_key(label) || lesson.chosen(label) != Some(option) {
                step.choose.insert(label.clone(), option.to_owned());
            }
        }
        // The top level's actions, and those of a step that crashes a task, carry over to later
        // steps by themselves. Any others have to be repeated.
        let user_has_acted = self.can_undo();
        let actions_end_with_step = current.crash.is_none() && !current.actions.is_empty();
        if user_has_acted || actions_end_with_step {
            step.actions = shown.actions.clone();
        }
    }

    /// A step's crash lasts only until another step acts. The new step does act, so the later steps
    /// that have inherited the crash must now have it among their own actions.
    fn hand_crash_to_later_steps(&mut self) {
        let Some(crash) = self.staged_crash() else {
            return;
        };
        let Some(crashing_step) = self.authored.acting_step(self.step) else {
            return;
        };
        let mut actions = vec![crash.clone()];
        actions.extend_from_slice(&self.authored.steps[crashing_step].actions);

        let later_steps = self.step + 1..self.authored.steps.len();
        let heirs: Vec<usize> = later_steps
            .filter(|later| self.authored.acting_step(*later) == Some(crashing_step))
            .collect();
        for heir in heirs {
            self.authored.steps[heir].actions = actions.clone();
        }
    }
}
