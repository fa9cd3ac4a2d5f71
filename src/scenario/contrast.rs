//! The one thing in which a second run differs from the scenario that it is compared with.
//!
//! Runs are deterministic, so whatever differs between the two is caused by that one change. A link
//! writes a contrast as `KEY:VALUE`, `choice.N:M` or `undisturbed`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::definition::Scenario;

const UNDISTURBED: &str = "undisturbed";
const CHOICE_PREFIX: &str = "choice.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Contrast {
    /// The setting with this key has this other value.
    Setting(String, String),
    /// This one of the scenario's choices has this option. Both count from 0.
    Choice(usize, usize),
    /// None of the scenario's actions is taken.
    Undisturbed,
}

impl Contrast {
    /// Reads what [`fmt::Display`] writes.
    pub fn parse(text: &str) -> Option<Contrast> {
        if text == UNDISTURBED {
            return Some(Contrast::Undisturbed);
        }
        let (key, value) = text.split_once(':')?;
        let position = |from_one: &str| from_one.parse::<usize>().ok()?.checked_sub(1);
        match key.strip_prefix(CHOICE_PREFIX) {
            Some(choice) => Some(Contrast::Choice(position(choice)?, position(value)?)),
            None => Some(Contrast::Setting(key.into(), value.into())),
        }
    }

    /// Returns the scenario of the second run.
    pub fn applied_to(&self, scenario: &Scenario) -> Scenario {
        let mut other = scenario.clone();
        match self {
            Contrast::Setting(key, value) => {
                other.settings.insert(key.clone(), value.clone());
            }
            Contrast::Choice(choice, option) => {
                if let Some(choice) = scenario.choices.get(*choice)
                    && let Some(option) = choice.options.get(*option)
                {
                    other.choose(&choice.label, &option.name);
                }
            }
            Contrast::Undisturbed => other.actions.clear(),
        }
        other
    }
}

/// Writes the value of a link's `compare` option.
impl fmt::Display for Contrast {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Contrast::Setting(key, value) => {
                // A space or an ampersand would break the link, and no setting's value needs one.
                write!(formatter, "{key}:{}", value.replace([' ', '&'], ""))
            }
            Contrast::Choice(choice, option) => {
                let choice = choice.saturating_add(1);
                let option = option.saturating_add(1);
                write!(formatter, "{CHOICE_PREFIX}{choice}:{option}")
            }
            Contrast::Undisturbed => formatter.write_str(UNDISTURBED),
        }
    }
}
