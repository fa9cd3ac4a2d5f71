//! A lesson at one of its steps.
//!
//! A lesson has two forms. *As written*, it is the file: settings, script and actions at the top
//! level, and steps that each say what they change. *At a step*, that step's changes have been laid
//! over the top level, and the result is what runs. [`Scenario::enter_step`] goes from the first
//! form to the second, and [`Scenario::leave_step`] goes back.
//!
//! A link holds the second form, so that whoever reads it gets the author's run without knowing
//! about steps. What the step has covered travels beside it, so that the page can still show the
//! other steps as they were written.

use std::collections::BTreeMap;
use std::mem;

use serde::{Deserialize, Serialize};

use super::action::Action;
use super::definition::Scenario;
use super::fields::is_default;

/// What the top level of a lesson says, where the step that has been entered says something else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Covered {
    #[serde(skip_serializing_if = "is_default")]
    settings: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    actions: Vec<Action>,
    /// The top level's option of each choice, by the choice's label. A choice that is at its first
    /// option is left out.
    #[serde(skip_serializing_if = "is_default")]
    options: BTreeMap<String, String>,
}

/// A part of a lesson that has settings and actions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LessonPart {
    TopLevel,
    Step(usize),
}

impl Scenario {
    /// Lays a step's settings, choices and actions over the top level. A step's `crash` names an
    /// event and not a time, so only a run can place it: see `run::staged_crash`.
    pub(crate) fn enter_step(&mut self, number: usize) -> Covered {
        let mut covered = Covered::default();
        let Some(step) = self.steps.get(number).cloned() else {
            return covered;
        };
        for (key, value) in step.settings {
            if let Some(top_level) = self.settings.insert(key.clone(), value) {
                covered.settings.insert(key, top_level);
            }
        }
        for (label, option) in step.choose {
            if let Some(top_level) = self.chosen(&label)
                && Some(top_level) != self.first_option(&label)
            {
                covered.options.insert(label.clone(), top_level.to_owned());
            }
            self.choose(&label, &option);
        }
        if let Some(acting) = self.acting_step(number) {
            covered.actions = mem::replace(&mut self.actions, self.steps[acting].actions.clone());
        }
        covered
    }

    /// Goes back to the lesson as written. Whatever has been changed since the step was entered is
    /// written into the step, so that entering it again gives the same run. The exception is the
    /// step's staged crash, which is returned.
    pub(crate) fn leave_step(&mut self, number: usize, mut covered: Covered) -> Option<Action> {
        self.steps.get(number)?;
        self.uncover_settings(number, &mut covered);
        self.uncover_choices(number, &covered);
        self.uncover_actions(number, covered.actions)
    }

    fn uncover_settings(&mut self, number: usize, covered: &mut Covered) {
        let step = &mut self.steps[number];
        for key in mem::take(&mut step.settings).into_keys() {
            // A setting that the user has removed is dropped from the step too.
            let Some(in_force) = self.settings.remove(&key) else {
                continue;
            };
            if let Some(top_level) = covered.settings.remove(&key) {
                self.settings.insert(key.clone(), top_level);
            }
            step.settings.insert(key, in_force);
        }
    }

    /// Undoes the step's choices, in the reverse of the order in which they were made.
    fn uncover_choices(&mut self, number: usize, covered: &Covered) {
        for label in self.steps[number].choose.clone().into_keys().rev() {
            let Some(in_force) = self.chosen(&label).map(str::to_owned) else {
                continue;
            };
            self.unchoose(&label, covered.options.get(&label).map(String::as_str));
            self.steps[number].choose.insert(label, in_force);
        }
    }

    /// Puts the top level's actions back, and returns the step's staged crash if it had one.
    fn uncover_actions(&mut self, number: usize, top_level: Vec<Action>) -> Option<Action> {
        let acting = self.acting_step(number)?;
        let mut in_force = mem::replace(&mut self.actions, top_level);
        let step = &self.steps[acting];
        // A staged crash is put before the actions that the step lists.
        let starts_with_staged_crash = step.crash.is_some()
            && matches!(in_force.first(), Some(Action::Crash { .. }))
            && in_force.first() != step.actions.first();
        let staged_crash = if starts_with_staged_crash {
            Some(in_force.remove(0))
        } else {
            None
        };
        self.set_actions_of(LessonPart::Step(acting), in_force);
        staged_crash
    }

    /// Finds the step whose actions are in force at step `number`. That is the step itself or, if
    /// it has none, the latest earlier step with actions, provided that it crashed a task.
    pub(crate) fn acting_step(&self, number: usize) -> Option<usize> {
        let so_far = self.steps.get(..=number)?;
        let latest = so_far
            .iter()
            .rposition(|step| step.crash.is_some() || !step.actions.is_empty())?;
        let is_in_force = latest == number || so_far[latest].crash.is_some();
        is_in_force.then_some(latest)
    }

    pub(crate) fn settings_of_mut(&mut self, scope: LessonPart) -> &mut BTreeMap<String, String> {
        match scope {
            LessonPart::TopLevel => &mut self.settings,
            LessonPart::Step(number) => &mut self.steps[number].settings,
        }
    }

    pub(crate) fn actions_of(&self, scope: LessonPart) -> &[Action] {
        match scope {
            LessonPart::TopLevel => &self.actions,
            LessonPart::Step(number) => &self.steps[number].actions,
        }
    }

    pub(crate) fn set_actions_of(&mut self, scope: LessonPart, actions: Vec<Action>) {
        let LessonPart::Step(number) = scope else {
            self.actions = actions;
            return;
        };
        // A step that does nothing shows the top level's actions, so "none" has to be said there
        // too.
        if actions.is_empty() && self.steps[number].crash.is_none() {
            self.actions.clear();
        }
        self.steps[number].actions = actions;
    }
}

#[cfg(test)]
mod tests {
    use crate::scenario::lessons;

    #[test]
    fn leaving_any_step_of_any_lesson_gives_the_lesson_back() {
        for (id, lesson) in lessons::all() {
            for number in 0..lesson.steps.len() {
                let mut scenario = lesson.clone();
                let covered = scenario.enter_step(number);
                assert_eq!(scenario.leave_step(number, covered), None);
                assert_eq!(scenario, lesson, "{id}, step {number}");
            }
        }
    }

    #[test]
    fn a_change_to_what_a_step_chose_goes_into_the_step_and_not_into_the_top_level() {
        let mut lesson = lessons::find("stream-joins").unwrap();
        lesson.choose("Join", "interval");
        let mut shown = lesson.clone();
        let covered = shown.enter_step(2);
        shown.choose("Join", "window");

        let mut written = shown.clone();
        written.leave_step(2, covered);
        assert_eq!(written.sql, lesson.sql);
        written.enter_step(2);
        assert_eq!(written.sql, shown.sql);
    }
}
