//! The browser's history, and what Weir keeps in each of its entries.
//!
//! An entry has an address, which the user sees and copies, and a private *state*, which the
//! browser keeps with the entry and shows to nobody. The state is JSON that names a draft.

use serde::{Deserialize, Serialize};

use super::record::{DraftId, DraftRecord};

/// The browser's session history.
pub trait BrowserHistory {
    /// The fragment of the address, with its `#`. It is empty if there is none.
    fn fragment(&self) -> String;
    /// The link that the page opens when its address has none.
    fn home(&self) -> String;
    /// The state of the current entry.
    fn state(&self) -> Option<String>;
    fn replace_entry(&self, fragment: &str, state: &str);
    fn push_entry(&self, fragment: &str, state: &str);
    fn new_draft_id(&self) -> DraftId;
}

/// The ids under which an entry's draft may be found. An entry without a draft has neither.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DraftIds {
    pub draft: Option<DraftId>,
    /// The id that the draft had before, in case the page closes while it is first being saved
    /// under the new one.
    pub earlier_draft: Option<DraftId>,
}

/// The state of an entry.
#[derive(Default, Serialize, Deserialize)]
pub struct EntryState {
    #[serde(flatten)]
    pub ids: DraftIds,
    /// The draft itself, if the page broke down before the database had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rescued: Option<DraftRecord>,
    /// The first release kept the scenario in the address, and the text of the scenario file as
    /// the whole state. This is that text, which is read but never written.
    #[serde(skip)]
    pub file_text: Option<String>,
}

impl EntryState {
    pub fn parse(state: String) -> EntryState {
        match serde_json::from_str(&state) {
            Ok(parsed) => parsed,
            Err(_) => EntryState {
                file_text: Some(state),
                ..EntryState::default()
            },
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a state is plain data")
    }
}
