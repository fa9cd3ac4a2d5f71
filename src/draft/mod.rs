//! The draft: the scenario that the user is working on, with everything that they have typed.
//!
//! A draft keeps three things apart, and derives the rest from them.
//!
//! ```text
//! authored ──(the user's changes)──► written ──(the current step)──► shown
//!                                       │                              │
//!                                 the File tab, Save              the run, Share
//! ```
//!
//! - The *authored* scenario is the one that was opened, with the text that has been typed into it
//!   since.
//! - The user's [`changes`] are knobs turned, options chosen and actions taken. Because they are a
//!   list of their own, Undo never removes a lesson's action, and a new step can take them over
//!   without touching the earlier steps.
//! - The *step* is only a number. Turning it edits nothing, so it cannot lose anything.
//!
//! Text that is not yet a scenario is part of the draft too: the two boxes of the [`script`] as
//! they were typed, and a scenario [`file`] with its comments or its mistake. The whole draft is
//! plain data, which [`tab`] saves on every change and ties to the entry of the browser's history.
//! Nothing here runs a scenario or touches a browser.

mod changes;
#[cfg(test)]
pub mod fake_browser;
mod file;
mod labels;
mod merge;
mod new_step;
mod record;
mod rewrite;
mod script;
mod store;
mod tab;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::rc::Rc;

use changes::{DraftChange, DraftChanges, SettingChange};
use file::ScenarioFile;
pub use labels::{DraftLabel, Labels};
pub use record::{DraftRecord, TextId};
pub use script::ScriptParts;
use serde::{Deserialize, Serialize};
pub use store::{BrowserStorage, DraftId, Safety};
pub use tab::{History, Opened, Tab};

use crate::scenario::link::{LinkView, Shared};
use crate::scenario::{Action, LessonPart, Scenario};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    authored: Scenario,
    changes: DraftChanges,
    step: usize,
    crash: StagedCrash,
    /// The script of the shown scenario.
    script: ScriptParts,
    file: ScenarioFile,
    /// `None` as long as the draft is just what a link opened.
    last_edit: Option<EditedIn>,
    #[serde(skip)]
    derived: Derived,
}

/// The crash that the current step tells of. A step names an event, and only a run can say when
/// that happens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum StagedCrash {
    Unknown,
    Known(Option<Action>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum EditedIn {
    File,
    /// The editors, knobs and buttons of the page.
    Page,
}

/// Worked out when it is first asked for, and forgotten at every change.
#[derive(Clone, Debug, Default)]
struct Derived {
    shown: OnceCell<Rc<Scenario>>,
    file_text: OnceCell<String>,
}

impl Draft {
    /// A draft of what a link opens.
    pub fn open(mut shared: Shared) -> Draft {
        let is_complete = shared.view.at_ms.is_some() && !shared.awaits_staging();
        let crash = match shared.leave_step() {
            None if !is_complete => StagedCrash::Unknown,
            staged => StagedCrash::Known(staged),
        };
        let mut draft = Draft {
            changes: DraftChanges::default(),
            step: (shared.view.step as usize).min(shared.scenario.steps.len().saturating_sub(1)),
            crash,
            script: ScriptParts::default(),
            file: ScenarioFile::of(&shared.scenario),
            last_edit: None,
            derived: Derived::default(),
            authored: shared.scenario,
        };
        draft.count_as_by_hand(shared.view.actions_by_hand as usize);
        draft.follow_script();
        draft
    }

    /// A draft of a scenario that the user has brought, and that therefore exists in no link.
    pub fn of_own(scenario: Scenario) -> Draft {
        Draft {
            last_edit: Some(EditedIn::File),
            ..Draft::open(Shared::new(scenario, LinkView::default()))
        }
    }

    /// Turns the last actions in force into changes of the user's, as they were for the author of a
    /// link.
    fn count_as_by_hand(&mut self, count: usize) {
        let scope = self.scope_of_actions();
        let mut own = self.authored.actions_of(scope).to_vec();
        let by_hand = own.split_off(own.len().saturating_sub(count));
        let mut authored = self.authored.clone();
        authored.set_actions_of(scope, own);
        let changes: DraftChanges = by_hand
            .into_iter()
            .map(|action| DraftChange::Act { scope, action })
            .collect();
        if changes.applied_to(&authored) == self.authored {
            self.authored = authored;
            self.changes = changes;
        }
    }

    /// The scenario as a file holds it: with the user's changes, and at no step.
    pub fn written(&self) -> Scenario {
        self.changes.applied_to(&self.authored)
    }

    /// The scenario that runs.
    pub fn shown(&self) -> &Rc<Scenario> {
        self.derived.shown.get_or_init(|| {
            let mut shown = self.at_step();
            *shown.source_mut() = self.script.text();
            if let StagedCrash::Known(Some(crash)) = &self.crash {
                shown.actions.insert(0, crash.clone());
            }
            Rc::new(shown)
        })
    }

    fn at_step(&self) -> Scenario {
        let mut scenario = self.written();
        scenario.enter_step(self.step);
        scenario
    }

    /// What a link needs beside `linked`, the shown scenario or one with fewer actions, to open at
    /// this step.
    pub fn place_in_link(&self, linked: &Scenario) -> LinkView {
        let own = self.authored.actions_of(self.scope_of_actions());
        let is_by_hand = |action: &&Action| !own.contains(action) && !self.is_staged(action);
        LinkView {
            step: self.step as u32,
            covered: (!linked.steps.is_empty()).then(|| self.written().enter_step(self.step)),
            actions_by_hand: linked.actions.iter().rev().take_while(is_by_hand).count() as u32,
            ..LinkView::default()
        }
    }

    /// Whether it holds anything that its link does not.
    pub fn is_edited(&self) -> bool {
        self.last_edit.is_some()
    }

    /// Whether the scenario is still what its link or its file says, with no later edit made in the
    /// page.
    pub fn is_as_written(&self) -> bool {
        self.last_edit != Some(EditedIn::Page)
    }

    /// Notes an edit. The run is now another one, so the step's event may have moved, and its crash
    /// with it.
    fn edited(&mut self, place: EditedIn) {
        self.last_edit = Some(place);
        self.crash = StagedCrash::Unknown;
        self.derived = Derived::default();
    }

    /// Notes that an action has come or gone. The crash stays where the user saw it when they
    /// acted.
    fn acted(&mut self) {
        self.last_edit = Some(EditedIn::Page);
        self.derived = Derived::default();
    }
}

/// Steps.
impl Draft {
    pub fn step(&self) -> usize {
        self.step
    }

    pub fn go_to_step(&mut self, number: usize) {
        if number >= self.authored.steps.len() {
            return;
        }
        let before = self.at_step();
        let acting_before = before.acting_step(self.step);
        self.step = number;
        if self.at_step() != before || before.acting_step(number) != acting_before {
            self.crash = StagedCrash::Unknown;
        }
        self.follow_script();
    }

    pub fn awaits_crash(&self) -> bool {
        self.crash == StagedCrash::Unknown
    }

    pub fn stage_crash(&mut self, crash: Option<Action>) {
        if crash.is_some() {
            self.derived.shown.take();
        }
        self.crash = StagedCrash::Known(crash);
    }

    fn is_staged(&self, action: &Action) -> bool {
        matches!(&self.crash, StagedCrash::Known(Some(crash)) if crash == action)
    }

    /// Whether the user has changed a setting or a choice that the current step makes.
    pub fn overrides_step(&self) -> bool {
        let Some((authored, shown)) = self
            .authored
            .steps
            .get(self.step)
            .zip(self.shown().steps.get(self.step))
        else {
            return false;
        };
        authored.settings != shown.settings || authored.choose != shown.choose
    }

    /// Gives the current step its own settings and choices back.
    pub fn restore_step(&mut self) {
        let step = LessonPart::Step(self.step);
        self.changes.retain(|change| !change.overrides(step));
        self.edited(EditedIn::Page);
        self.follow_script();
    }
}

/// The script and the data.
impl Draft {
    pub fn script(&self) -> &ScriptParts {
        &self.script
    }

    pub fn set_setup(&mut self, setup: String) {
        self.script.set_setup(setup, self.authored.mode.engine());
        self.write_script();
    }

    pub fn set_query(&mut self, query: String) {
        self.script.set_query(query, self.authored.mode.engine());
        self.write_script();
    }

    /// Adds or changes a data file, or with `None` removes it.
    pub fn set_data_file(&mut self, name: String, text: Option<String>) {
        match text {
            Some(text) => self.authored.files.insert(name, text),
            None => self.authored.files.remove(&name),
        };
        self.edited(EditedIn::Page);
    }

    /// Puts the typed script into the authored scenario, without the options that the step or the
    /// user has chosen.
    fn write_script(&mut self) {
        let labels: Vec<String> = self
            .authored
            .choices
            .iter()
            .map(|choice| choice.label.clone())
            .collect();
        let authored_options: Vec<_> = labels
            .iter()
            .map(|label| self.authored.chosen(label).map(String::from))
            .collect();
        *self.authored.source_mut() = self.script.text();
        for (label, authored_option) in labels.into_iter().zip(authored_options) {
            let scope = self.scope_of_choice(&label);
            let by_step = self
                .authored
                .steps
                .get(self.step)
                .and_then(|step| step.choose.get(&label));
            let Some(in_force) = self.changes.option_chosen(scope, &label).or(by_step) else {
                continue;
            };
            // To type another option's text is to choose that option.
            if let Some(typed) = self
                .authored
                .chosen(&label)
                .filter(|typed| typed != in_force)
            {
                self.changes.push(DraftChange::Choose {
                    scope,
                    label: label.clone(),
                    option: typed.to_owned(),
                });
            }
            self.authored.unchoose(&label, authored_option.as_deref());
        }
        self.edited(EditedIn::Page);
    }

    /// Refills the two boxes if something other than typing has changed the script.
    fn follow_script(&mut self) {
        let scenario = self.at_step();
        if scenario.source() != self.script.text() {
            self.script = ScriptParts::split(scenario.source(), scenario.mode.engine());
        }
        self.derived.shown.take();
    }
}

/// Knobs and actions. A change goes to the current step if the step decides that thing, and else to
/// the top level.
impl Draft {
    pub fn set_setting(&mut self, key: &str, value: &str) {
        self.changes
            .push(DraftChange::Set(self.setting_change(key, value)));
        self.edited(EditedIn::Page);
    }

    fn setting_change(&self, key: &str, value: &str) -> SettingChange {
        SettingChange::set(self.scope_of_setting(&self.authored, key), key, value)
    }

    /// Removes the value that is in force, which leaves the script's own `SET`.
    pub fn reset_setting(&mut self, key: &str) {
        self.changes.push(DraftChange::Set(SettingChange::reset(
            self.scope_of_setting(self.shown(), key),
            key,
        )));
        self.edited(EditedIn::Page);
    }

    pub fn choose(&mut self, label: &str, option: &str) {
        let scope = self.scope_of_choice(label);
        self.changes.push(DraftChange::Choose {
            scope,
            label: label.to_owned(),
            option: option.to_owned(),
        });
        self.edited(EditedIn::Page);
        self.follow_script();
    }

    pub fn act(&mut self, action: Action) {
        self.changes.push(DraftChange::Act {
            scope: self.scope_of_actions(),
            action,
        });
        self.acted();
    }

    /// Takes over the seed, settings and actions of the run that a failure search has found, as one
    /// change.
    pub fn show_failure(&mut self, found: &Scenario) {
        let differs =
            |(key, value): &(&String, &String)| self.shown().settings.get(*key) != Some(value);
        let settings = found
            .settings
            .iter()
            .filter(differs)
            .map(|(key, value)| self.setting_change(key, value));
        let mut actions = found.actions.clone();
        if actions.first().is_some_and(|first| self.is_staged(first)) {
            actions.remove(0);
        }
        let scope = self.scope_of_actions();
        self.changes.push(DraftChange::Failure {
            scope,
            seed: found.seed,
            settings: settings.collect(),
            actions,
        });
        self.acted();
    }

    pub fn can_undo(&self) -> bool {
        self.changes.can_undo(self.scope_of_actions())
    }

    /// Takes back the user's latest action among those in force. The later actions that it had
    /// dropped come back.
    pub fn undo(&mut self) {
        if self.changes.undo(self.scope_of_actions()) {
            self.acted();
        }
    }

    fn scope_of_setting(&self, scenario: &Scenario, key: &str) -> LessonPart {
        let is_of_step = scenario
            .steps
            .get(self.step)
            .is_some_and(|step| step.settings.contains_key(key));
        if is_of_step {
            LessonPart::Step(self.step)
        } else {
            LessonPart::TopLevel
        }
    }

    fn scope_of_choice(&self, label: &str) -> LessonPart {
        let is_of_step = self
            .authored
            .steps
            .get(self.step)
            .is_some_and(|step| step.choose.contains_key(label));
        if is_of_step {
            LessonPart::Step(self.step)
        } else {
            LessonPart::TopLevel
        }
    }

    fn scope_of_actions(&self) -> LessonPart {
        self.authored
            .acting_step(self.step)
            .map_or(LessonPart::TopLevel, LessonPart::Step)
    }
}
