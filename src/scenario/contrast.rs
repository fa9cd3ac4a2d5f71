//! The one thing in which a second run differs from the scenario that it is compared with.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Scenario;

const UNDISTURBED: &str = "undisturbed";
const CHOICE: &str = "choice.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Contrast {
    Setting(String, String),
    /// Which of the scenario's choices, and which of its options, both from 0.
    Choice(usize, usize),
    /// No action is taken.
    Undisturbed,
}

impl Contrast {
    /// Reads what [`fmt::Display`] writes.
    pub fn parse(text: &str) -> Option<Contrast> {
        let Some((key, value)) = text.split_once(':') else {
            return (text == UNDISTURBED).then_some(Contrast::Undisturbed);
        };
        let position = |from_one: &str| from_one.parse::<usize>().ok()?.checked_sub(1);
        match key.strip_prefix(CHOICE) {
            Some(choice) => Some(Contrast::Choice(position(choice)?, position(value)?)),
            None => Some(Contrast::Setting(key.into(), value.into())),
        }
    }

    pub fn applied_to(&self, scenario: &Scenario) -> Scenario {
        let mut other = scenario.clone();
        match self {
            Contrast::Setting(key, value) => {
                drop(other.settings.insert(key.clone(), value.clone()))
            }
            Contrast::Choice(choice, option) => {
                let names = scenario
                    .choices
                    .get(*choice)
                    .and_then(|it| Some((&it.label, &it.options.get(*option)?.name)));
                names
                    .into_iter()
                    .for_each(|(label, name)| other.choose(label, name));
            }
            Contrast::Undisturbed => other.actions.clear(),
        }
        other
    }
}

/// As a link's option. No setting's value needs its spaces.
impl fmt::Display for Contrast {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Contrast::Setting(key, value) => {
                write!(formatter, "{key}:{}", value.replace([' ', '&'], ""))
            }
            Contrast::Choice(choice, option) => {
                write!(
                    formatter,
                    "{CHOICE}{}:{}",
                    choice.saturating_add(1),
                    option.saturating_add(1)
                )
            }
            Contrast::Undisturbed => formatter.write_str(UNDISTURBED),
        }
    }
}
