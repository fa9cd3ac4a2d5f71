//! The text of a draft's scenario file, which is how a lesson is written.
//!
//! A scenario does not hold the file's comments or its layout, so the text is kept beside it. The
//! text is not updated at each change. It is patched to match the scenario when it is asked for.

use serde::{Deserialize, Serialize};

use super::rewrite;
use crate::scenario::{Scenario, lessons};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScenarioFile {
    /// The last text that could be read. `None` if the scenario has never been a file.
    readable: Option<String>,
    /// What has been typed since, if it cannot be read.
    unreadable: Option<String>,
}

impl ScenarioFile {
    /// A built-in lesson has a file of its own, with its author's comments.
    pub fn of(scenario: &Scenario) -> ScenarioFile {
        ScenarioFile {
            readable: lessons::text_of(scenario).map(str::to_owned),
            unreadable: None,
        }
    }

    pub fn readable(text: String) -> ScenarioFile {
        ScenarioFile {
            readable: Some(text),
            unreadable: None,
        }
    }

    pub fn unreadable_text(&self) -> Option<&str> {
        self.unreadable.as_deref()
    }

    pub fn set_unreadable(&mut self, text: String) {
        self.unreadable = Some(text);
    }

    /// While the file has a mistake, what it said just before that.
    pub fn scenario_before_mistake(&self) -> Option<Scenario> {
        match (&self.readable, &self.unreadable) {
            (Some(readable), Some(_)) => Scenario::from_toml(readable).ok(),
            _ => None,
        }
    }

    /// The last readable text, changed so that it describes `scenario`.
    pub fn describing(&self, scenario: &Scenario) -> String {
        match &self.readable {
            Some(text) => rewrite::rewritten(text, scenario),
            None => rewrite::as_toml(scenario),
        }
    }
}
