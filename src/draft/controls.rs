//! Knobs, choices and actions, each of which becomes a [`DraftChange`].
//!
//! A change has a *scope*: the current step if that step decides the thing that is changed, and
//! otherwise the top level of the scenario. So overriding a step's setting holds for that step
//! alone, while turning any other knob holds for the whole lesson.

use super::changes::{DraftChange, SettingChange};
use super::{Draft, EditedIn};
use crate::scenario::{Action, LessonPart, LessonStep, Scenario};

impl Draft {
    pub fn set_setting(&mut self, key: &str, value: &str) {
        let change = self.setting_change(key, value);
        self.changes.push(DraftChange::Set(change));
        self.note_edit(EditedIn::Page);
    }

    fn setting_change(&self, key: &str, value: &str) -> SettingChange {
        SettingChange::set(self.scope_of_setting(&self.authored, key), key, value)
    }

    /// Removes the value that is in force, which leaves the script's own `SET`.
    pub fn reset_setting(&mut self, key: &str) {
        let scope = self.scope_of_setting(self.shown(), key);
        self.changes
            .push(DraftChange::Set(SettingChange::reset(scope, key)));
        self.note_edit(EditedIn::Page);
    }

    pub fn choose(&mut self, label: &str, option: &str) {
        self.changes.push(DraftChange::Choose {
            scope: self.scope_of_choice(label),
            label: label.to_owned(),
            option: option.to_owned(),
        });
        self.note_edit(EditedIn::Page);
        self.refill_script();
    }

    pub fn act(&mut self, action: Action) {
        let scope = self.scope_of_actions();
        self.changes.push(DraftChange::Act { scope, action });
        self.note_action();
    }

    /// Takes over the seed, settings and actions of the run that a failure search has found. They
    /// are one change, so that one Undo removes them all.
    pub fn show_failure(&mut self, found: &Scenario) {
        let mut settings = Vec::new();
        for (key, value) in &found.settings {
            if self.shown().settings.get(key) != Some(value) {
                settings.push(self.setting_change(key, value));
            }
        }
        // The staged crash is added each time that the shown scenario is derived.
        let actions = match found.actions.split_first() {
            Some((first, rest)) if self.staged_crash() == Some(first) => rest.to_vec(),
            _ => found.actions.clone(),
        };
        let scope = self.scope_of_actions();
        self.changes.push(DraftChange::Failure {
            scope,
            seed: found.seed,
            settings,
            actions,
        });
        self.note_action();
    }

    pub fn can_undo(&self) -> bool {
        self.changes.can_undo(self.scope_of_actions())
    }

    /// Undoes the user's latest action among those in force. The later actions that it had dropped
    /// come back.
    pub fn undo(&mut self) {
        if self.changes.undo(self.scope_of_actions()) {
            self.note_action();
        }
    }

    /// The scope of a setting, going by the steps of `scenario`.
    pub(super) fn scope_of_setting(&self, scenario: &Scenario, key: &str) -> LessonPart {
        self.scope_in(scenario, |step| step.settings.contains_key(key))
    }

    pub(super) fn scope_of_choice(&self, label: &str) -> LessonPart {
        self.scope_in(&self.authored, |step| step.choose.contains_key(label))
    }

    fn scope_in(&self, scenario: &Scenario, decides: impl Fn(&LessonStep) -> bool) -> LessonPart {
        match scenario.steps.get(self.step) {
            Some(step) if decides(step) => LessonPart::Step(self.step),
            _ => LessonPart::TopLevel,
        }
    }

    /// The actions in force may be those of an earlier step, whose crash the current step inherits.
    pub(super) fn scope_of_actions(&self) -> LessonPart {
        match self.authored.acting_step(self.step) {
            Some(number) => LessonPart::Step(number),
            None => LessonPart::TopLevel,
        }
    }
}
