//! A browser for tests: a history and two stores, all of which outlive the page.
//!
//! Clones share one profile. So a test reloads by making a new tab of a clone.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use super::{BrowserHistory, BrowserStorage, DraftId, DraftLabel, DraftRecord, TextId};

#[derive(Clone)]
pub struct FakeBrowser(Rc<RefCell<FakeProfile>>);

#[derive(Default)]
pub struct FakeProfile {
    pub entries: Vec<FakeEntry>,
    /// The position of the current entry.
    pub position: usize,
    /// Every address that the page has ever written into an entry.
    pub addresses_seen: Vec<String>,
    pub denies_journal: bool,
    pub denies_database: bool,
    pub journal: BTreeMap<String, String>,
    outlines: BTreeMap<DraftId, String>,
    long_texts: BTreeMap<TextId, String>,
    drafts_made: u32,
}

/// An entry of the history.
#[derive(Clone)]
pub struct FakeEntry {
    pub fragment: String,
    pub state: Option<String>,
}

impl FakeEntry {
    fn new(fragment: &str, state: Option<&str>) -> FakeEntry {
        FakeEntry {
            fragment: fragment.into(),
            state: state.map(String::from),
        }
    }
}

impl FakeProfile {
    fn current(&mut self) -> &mut FakeEntry {
        &mut self.entries[self.position]
    }

    /// Goes to an entry at `position`, and drops all that were there or beyond.
    fn go_to_new_entry(&mut self, position: usize, entry: FakeEntry) {
        self.entries.truncate(position);
        self.entries.push(entry);
        self.position = position;
    }
}

impl FakeBrowser {
    pub fn at(fragment: &str) -> FakeBrowser {
        let entries = vec![FakeEntry::new(fragment, None)];
        FakeBrowser(Rc::new(RefCell::new(FakeProfile {
            entries,
            ..FakeProfile::default()
        })))
    }

    pub fn profile(&self) -> RefMut<'_, FakeProfile> {
        self.0.borrow_mut()
    }

    /// Types an address. As in a real browser, the same address again overwrites the entry.
    pub fn navigate(&self, fragment: &str) {
        let mut profile = self.profile();
        let is_same_address = profile.current().fragment == fragment;
        let position = if is_same_address {
            profile.position
        } else {
            profile.position + 1
        };
        profile.go_to_new_entry(position, FakeEntry::new(fragment, None));
    }

    /// Goes back or forward. Returns false if the history does not reach that far.
    pub fn go(&self, distance: isize) -> bool {
        let mut profile = self.profile();
        match profile.position.checked_add_signed(distance) {
            Some(target) if target < profile.entries.len() => {
                profile.position = target;
                true
            }
            _ => false,
        }
    }
}

impl BrowserHistory for FakeBrowser {
    fn fragment(&self) -> String {
        self.profile().current().fragment.clone()
    }

    fn home(&self) -> String {
        "#lesson=adaptive-join".into()
    }

    fn state(&self) -> Option<String> {
        self.profile().current().state.clone()
    }

    fn replace_entry(&self, fragment: &str, state: &str) {
        let mut profile = self.profile();
        *profile.current() = FakeEntry::new(fragment, Some(state));
        profile.addresses_seen.push(fragment.into());
    }

    fn push_entry(&self, fragment: &str, state: &str) {
        let mut profile = self.profile();
        let position = profile.position + 1;
        profile.go_to_new_entry(position, FakeEntry::new(fragment, Some(state)));
        profile.addresses_seen.push(fragment.into());
    }

    fn new_draft_id(&self) -> DraftId {
        let mut profile = self.profile();
        profile.drafts_made += 1;
        DraftId::new(profile.drafts_made.to_string())
    }
}

impl BrowserStorage for FakeBrowser {
    fn now_ms(&self) -> f64 {
        0.0
    }

    fn write_journal(&self, key: &str, text: &str) -> bool {
        let mut profile = self.profile();
        if profile.denies_journal {
            return false;
        }
        profile.journal.insert(key.into(), text.into());
        true
    }

    fn read_journal(&self, key: &str) -> Option<String> {
        self.profile().journal.get(key).cloned()
    }

    fn remove_from_journal(&self, key: &str) {
        self.profile().journal.remove(key);
    }

    async fn write_record(&self, id: &DraftId, record: &DraftRecord, _: &DraftLabel) -> bool {
        let mut profile = self.profile();
        if profile.denies_database {
            return false;
        }
        profile.outlines.insert(id.clone(), record.outline().into());
        profile.long_texts.extend(record.long_texts().clone());
        true
    }

    async fn read_outline(&self, id: &DraftId) -> Option<String> {
        self.profile().outlines.get(id).cloned()
    }

    async fn read_long_text(&self, id: &TextId) -> Option<String> {
        self.profile().long_texts.get(id).cloned()
    }
}

/// Runs a future to its end. The fake database answers at once, so the future never has to wait.
pub fn at_once<T>(future: impl Future<Output = T>) -> T {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => panic!("the fake browser never makes anyone wait"),
    }
}
