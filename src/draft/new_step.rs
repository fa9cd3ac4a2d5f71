//! Adding a step to a lesson.
//!
//! The author turns knobs and acts until the screen shows what they want to tell of, and then adds
//! a step. Those changes become the new step's own, and the earlier steps go back to what they
//! were.

use super::changes::{DraftChange, DraftChanges};
use super::{Draft, EditedIn, StagedCrash};
use crate::scenario::{LessonPart, LessonStep, Scenario};

impl Draft {
    /// Inserts a step after the current one and goes to it. `words` has its text and its moment;
    /// its settings, choices and actions are filled in so that it shows the present run.
    pub fn add_step(&mut self, words: LessonStep) {
        if self.authored.steps.is_empty() {
            // There is no earlier step to disturb, and the first step shows the scenario itself.
            self.authored = self.written();
            self.changes = DraftChanges::default();
            self.authored.steps.push(words);
            self.edited(EditedIn::Page);
            return;
        }
        let shown = self.shown().clone();
        let mut all_changes = self.changes.clone();
        let mut other_changes = self.changes.clone();
        other_changes.retain(|change| !self.moves_to_new_step(change));
        let step = self.step_that_shows(&shown, &other_changes.applied_to(&self.authored), words);
        let has_own_actions = !step.actions.is_empty();

        if has_own_actions {
            self.hand_crash_to_later_steps();
        }
        self.step += 1;
        self.authored.steps.insert(self.step, step);
        self.authored.seed = shown.seed;
        other_changes.make_room_for_step(self.step);
        self.changes = other_changes;
        // A step cannot say that nothing at all is done, so a change that removed every action
        // stays where it was.
        if shown.actions.is_empty() && !self.at_step().actions.is_empty() {
            all_changes.make_room_for_step(self.step);
            self.changes = all_changes;
        }
        let crash = self.crash.clone();
        self.edited(EditedIn::Page);
        if !has_own_actions {
            self.crash = crash;
        }
    }

    /// A step's crash lasts until another step acts. So the steps that inherit it have to say it
    /// themselves from now on.
    fn hand_crash_to_later_steps(&mut self) {
        let (StagedCrash::Known(Some(crash)), Some(crashing)) =
            (&self.crash, self.authored.acting_step(self.step))
        else {
            return;
        };
        let later_steps = self.step + 1..self.authored.steps.len();
        let heirs: Vec<usize> = later_steps
            .filter(|later| self.authored.acting_step(*later) == Some(crashing))
            .collect();
        let actions = [
            std::slice::from_ref(crash),
            &self.authored.steps[crashing].actions,
        ]
        .concat();
        for heir in heirs {
            self.authored.steps[heir].actions = actions.clone();
        }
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

    /// The step that turns `lesson` into `shown`.
    fn step_that_shows(
        &self,
        shown: &Scenario,
        lesson: &Scenario,
        words: LessonStep,
    ) -> LessonStep {
        let current = &self.authored.steps[self.step];
        let mut step = words;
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
        // The top level's actions, and those of a step that crashes a task, go on by themselves.
        let has_acted = self.can_undo();
        if has_acted || (current.crash.is_none() && !current.actions.is_empty()) {
            step.actions = shown.actions.clone();
        }
        step
    }
}
