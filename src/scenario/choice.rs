//! A choice is a knob that swaps one part of a lesson's script for another, such as one kind of
//! join for another.
//!
//! The script is the only state. Which option is chosen is found by looking for its text in the
//! script, so a choice keeps working while the user edits other parts, and stops when they edit its
//! own.

use serde::{Deserialize, Serialize};

/// A knob and its options. The script starts with the first option.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    pub label: String,
    pub options: Vec<Alternative>,
}

/// One option of a choice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alternative {
    pub name: String,
    #[serde(alias = "system")]
    pub sql: String,
}

impl Choice {
    /// Finds the option whose text is in `sql`, or `None` if that part has been edited. One
    /// option's text may contain another's, so the longest wins.
    pub fn chosen(&self, sql: &str) -> Option<&Alternative> {
        let is_present = |option: &&Alternative| {
            let text = option.sql.trim();
            !text.is_empty() && sql.contains(text)
        };
        self.options
            .iter()
            .filter(is_present)
            .max_by_key(|option| option.sql.trim().len())
    }
}
