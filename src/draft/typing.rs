//! Typing: into the script's two fields, into a data file, or into the scenario file.
//!
//! Typing edits the authored scenario. But the user types into text that already has their changes
//! and the step applied, so those have to be taken out of the typed text again.
//!
//! The scenario file and the rest of the page edit the same scenario. An edit in the page shows in
//! the file, among the comments that the user wrote. While the file has a mistake it stays exactly
//! as typed, and once it can be read again it is merged with what was edited in the page meanwhile.

use super::changes::{DraftChange, DraftChanges};
use super::file::ScenarioFile;
use super::merge::ThreeWayMerge;
use super::script::ScriptParts;
use super::{Draft, EditedIn};
use crate::base::error::Error;
use crate::scenario::{Mode, Scenario};

/// The script and the data.
impl Draft {
    pub fn script(&self) -> &ScriptParts {
        &self.script
    }

    pub fn set_setup(&mut self, setup: String) {
        self.script.set_setup(setup, self.authored.mode.engine());
        self.author_script();
    }

    pub fn set_query(&mut self, query: String) {
        self.script.set_query(query, self.authored.mode.engine());
        self.author_script();
    }

    /// Adds or changes a data file, or with `None` removes it.
    pub fn set_data_file(&mut self, name: String, text: Option<String>) {
        match text {
            Some(text) => self.authored.files.insert(name, text),
            None => self.authored.files.remove(&name),
        };
        self.note_edit(EditedIn::Page);
    }

    /// Puts the typed script into the authored scenario, without the options that the step or the
    /// user has chosen.
    fn author_script(&mut self) {
        let mut authored_options = Vec::new();
        for choice in &self.authored.choices {
            let option = self.authored.chosen(&choice.label).map(String::from);
            authored_options.push((choice.label.clone(), option));
        }
        *self.authored.source_mut() = self.script.text();
        for (label, option) in authored_options {
            self.restore_authored_option(&label, option.as_deref());
        }
        self.note_edit(EditedIn::Page);
    }

    /// Takes one choice in the authored script back to `authored_option`, if the step or the user
    /// overrides that choice.
    fn restore_authored_option(&mut self, label: &str, authored_option: Option<&str>) {
        let scope = self.scope_of_choice(label);
        let by_user = self.changes.option_chosen(scope, label);
        let by_step = self
            .authored
            .steps
            .get(self.step)
            .and_then(|step| step.choose.get(label));
        let Some(in_force) = by_user.or(by_step) else {
            return;
        };
        // To type another option's text is to choose that option.
        if let Some(typed) = self.authored.chosen(label)
            && typed != in_force
        {
            self.changes.push(DraftChange::Choose {
                scope,
                label: label.to_owned(),
                option: typed.to_owned(),
            });
        }
        self.authored.unchoose(label, authored_option);
    }

    /// Refills the script's two fields, if something other than typing has changed the script.
    pub(super) fn refill_script(&mut self) {
        let scenario = self.written_at_step();
        if scenario.source() != self.script.text() {
            self.script = ScriptParts::split(scenario.source(), scenario.mode.engine());
        }
        self.cache.shown.take();
    }
}

/// The scenario file.
impl Draft {
    /// A draft of a file that the user has opened. A file with a mistake opens too, so that it can
    /// be corrected.
    pub fn of_file(text: String) -> Draft {
        let mut draft = Draft::of_own(Scenario::new(Mode::Batch, String::new()));
        // The browser's editors know only one kind of line break.
        draft.set_file_text(text.replace("\r\n", "\n"));
        draft
    }

    pub fn file_text(&self) -> &str {
        match self.file.unreadable_text() {
            Some(typed) => typed,
            None => self
                .cache
                .file_text
                .get_or_init(|| self.file.describing(&self.written())),
        }
    }

    /// Why the file cannot be read.
    pub fn file_mistake(&self) -> Option<Error> {
        Scenario::from_toml(self.file.unreadable_text()?).err()
    }

    pub fn set_file_text(&mut self, text: String) {
        let Ok(typed) = Scenario::from_toml(&text) else {
            self.keep_unreadable(text);
            self.last_edit.get_or_insert(EditedIn::File);
            return;
        };
        let in_page = self.written();
        let before_mistake = self.file.scenario_before_mistake();
        let base = before_mistake.as_ref().unwrap_or(&in_page);

        let mut merge = ThreeWayMerge::default();
        self.adopt(merge.scenarios(base, typed, &in_page));
        self.file = ScenarioFile::readable(text + &merge.comments());
        self.step = self.step.min(self.authored.steps.len().saturating_sub(1));
        self.note_edit(EditedIn::File);
        self.refill_script();
    }

    /// Gives a draft that was opened from a link the text that was once typed for it, without
    /// changing its scenario.
    pub(super) fn attach_file_text(&mut self, text: String) {
        if Scenario::from_toml(&text).is_ok() {
            self.file = ScenarioFile::readable(text);
        } else {
            self.keep_unreadable(text);
        }
        self.cache.file_text.take();
        self.last_edit = Some(EditedIn::File);
    }

    fn keep_unreadable(&mut self, text: String) {
        if self.file.unreadable_text().is_none() {
            // What the file said when the mistake began is the base of the merge that follows it.
            self.file = ScenarioFile::readable(self.file_text().to_owned());
        }
        self.file.set_unreadable(text);
    }

    /// Makes `written` the written scenario. The user's changes stay apart if the typing has left
    /// them alone, as when only a title was corrected. Otherwise they are from now on part of what
    /// was authored.
    fn adopt(&mut self, written: Scenario) {
        if written.steps.len() == self.authored.steps.len() {
            let authored = with_controls_of(&self.authored, written.clone());
            if self.changes.applied_to(&authored) == written {
                self.authored = authored;
                return;
            }
        }
        self.authored = written;
        self.changes = DraftChanges::default();
    }
}

/// Returns `scenario` with everything that a knob or a button can change taken from `other`.
fn with_controls_of(other: &Scenario, mut scenario: Scenario) -> Scenario {
    scenario.seed = other.seed;
    scenario.settings = other.settings.clone();
    scenario.actions = other.actions.clone();
    for choice in &other.choices {
        if let Some(option) = other.chosen(&choice.label) {
            scenario.unchoose(&choice.label, Some(option));
        }
    }
    for (step, other) in scenario.steps.iter_mut().zip(&other.steps) {
        step.settings = other.settings.clone();
        step.choose = other.choose.clone();
        step.actions = other.actions.clone();
    }
    scenario
}
