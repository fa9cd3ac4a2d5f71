//! The draft as a scenario file, which is how a lesson is written.
//!
//! The file and the rest of the page edit the same scenario. An edit in the page shows in the file,
//! among the comments that the user wrote. While the file has a mistake it stays exactly as typed,
//! and once it can be read again it is merged with whatever was edited in the page meanwhile.

use serde::{Deserialize, Serialize};

use super::changes::DraftChanges;
use super::merge::ThreeWayMerge;
use super::{Draft, EditedIn, rewrite};
use crate::base::error::Error;
use crate::scenario::{Mode, Scenario, lessons};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScenarioFile {
    /// The last text that could be read. `None` if the scenario has never been a file.
    readable: Option<String>,
    /// What has been typed since, if it cannot be read.
    unreadable: Option<String>,
}

impl ScenarioFile {
    pub fn of(scenario: &Scenario) -> ScenarioFile {
        ScenarioFile {
            readable: lessons::text_of(scenario).map(str::to_owned),
            unreadable: None,
        }
    }
}

impl Draft {
    /// A draft of a file that the user has opened. A file with a mistake opens too, so that it can
    /// be mended.
    pub fn of_file(text: String) -> Draft {
        let mut draft = Draft::of_own(Scenario::new(Mode::Batch, String::new()));
        // The browser's editors know only one kind of line break.
        draft.set_file_text(text.replace("\r\n", "\n"));
        draft
    }

    pub fn file_text(&self) -> &str {
        if let Some(typed) = &self.file.unreadable {
            return typed;
        }
        self.derived
            .file_text
            .get_or_init(|| match &self.file.readable {
                Some(text) => rewrite::rewritten(text, &self.written()),
                None => rewrite::as_toml(&self.written()),
            })
    }

    /// Why the file cannot be read.
    pub fn file_mistake(&self) -> Option<Error> {
        Scenario::from_toml(self.file.unreadable.as_ref()?).err()
    }

    pub fn set_file_text(&mut self, text: String) {
        let current = self.written();
        // What the file said when the typing began.
        let base = match (&self.file.readable, &self.file.unreadable) {
            (Some(readable), Some(_)) => {
                Scenario::from_toml(readable).unwrap_or_else(|_| current.clone())
            }
            _ => current.clone(),
        };
        let Ok(typed) = Scenario::from_toml(&text) else {
            if self.file.unreadable.is_none() {
                self.file.readable = Some(self.file_text().to_owned());
            }
            self.file.unreadable = Some(text);
            self.last_edit.get_or_insert(EditedIn::File);
            return;
        };
        let mut merge = ThreeWayMerge::default();
        self.adopt(merge.scenarios(&base, typed, &current));
        self.file = ScenarioFile {
            readable: Some(text + &merge.comments()),
            unreadable: None,
        };
        self.step = self.step.min(self.authored.steps.len().saturating_sub(1));
        self.edited(EditedIn::File);
        self.follow_script();
    }

    /// Gives a draft that was opened from a link the text that was once typed for it, without
    /// changing its scenario.
    pub(super) fn attach_file_text(&mut self, text: String) {
        if Scenario::from_toml(&text).is_ok() {
            self.file.readable = Some(text);
        } else {
            self.file = ScenarioFile {
                readable: Some(self.file_text().to_owned()),
                unreadable: Some(text),
            };
        }
        self.derived.file_text.take();
        self.last_edit = Some(EditedIn::File);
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

/// `scenario` with everything that a knob or a button can change taken from `other`.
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
