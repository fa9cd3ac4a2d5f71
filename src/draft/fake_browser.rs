//! A browser for tests: a history and two stores, all of which outlive the page.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use super::{BrowserStorage, DraftId, DraftLabel, DraftRecord, History, TextId};

#[derive(Clone)]
pub struct FakeBrowser(Rc<RefCell<Profile>>);

#[derive(Clone, Default)]
pub struct Profile {
    /// Each entry's fragment and state.
    pub entries: Vec<(String, Option<String>)>,
    pub position: usize,
    /// Every address that any entry has ever had.
    pub addresses_seen: Vec<String>,
    pub denies_journal: bool,
    pub denies_database: bool,
    pub journal: BTreeMap<String, String>,
    pub outlines: BTreeMap<DraftId, String>,
    pub long_texts: BTreeMap<TextId, String>,
    drafts_made: u32,
}

impl FakeBrowser {
    pub fn at(fragment: &str) -> FakeBrowser {
        FakeBrowser(Rc::new(RefCell::new(Profile {
            entries: vec![(fragment.into(), None)],
            ..Profile::default()
        })))
    }

    pub fn profile(&self) -> RefMut<'_, Profile> {
        self.0.borrow_mut()
    }

    /// Types an address. As in a real browser, the same address again overwrites the entry.
    pub fn navigate(&self, fragment: &str) {
        let is_same = self.fragment() == fragment;
        let mut profile = self.profile();
        let kept = profile.position + usize::from(!is_same);
        profile.entries.truncate(kept);
        profile.entries.push((fragment.into(), None));
        profile.position = kept;
    }

    /// Goes back or forward. False if the history ends there.
    pub fn go(&self, distance: isize) -> bool {
        let mut profile = self.profile();
        let target = profile
            .position
            .checked_add_signed(distance)
            .filter(|target| *target < profile.entries.len());
        target
            .inspect(|target| profile.position = *target)
            .is_some()
    }
}

impl History for FakeBrowser {
    fn fragment(&self) -> String {
        let profile = self.profile();
        profile.entries[profile.position].0.clone()
    }

    fn home(&self) -> String {
        "#lesson=adaptive-join".into()
    }

    fn state(&self) -> Option<String> {
        let profile = self.profile();
        profile.entries[profile.position].1.clone()
    }

    fn replace_entry(&self, fragment: &str, state: &str) {
        let profile = &mut *self.profile();
        profile.entries[profile.position] = (fragment.into(), Some(state.into()));
        profile.addresses_seen.push(fragment.into());
    }

    fn push_entry(&self, fragment: &str, state: &str) {
        let profile = &mut *self.profile();
        profile.position += 1;
        profile.entries.truncate(profile.position);
        profile.entries.push((fragment.into(), Some(state.into())));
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
        if !profile.denies_journal {
            profile.journal.insert(key.into(), text.into());
        }
        !profile.denies_journal
    }

    fn read_journal(&self, key: &str) -> Option<String> {
        self.profile().journal.get(key).cloned()
    }

    fn strike_journal(&self, key: &str) {
        self.profile().journal.remove(key);
    }

    async fn write_record(&self, id: &DraftId, record: &DraftRecord, _: &DraftLabel) -> bool {
        let mut profile = self.profile();
        if !profile.denies_database {
            profile.outlines.insert(id.clone(), record.outline().into());
            profile.long_texts.extend(record.long_texts().clone());
        }
        !profile.denies_database
    }

    async fn read_outline(&self, id: &DraftId) -> Option<String> {
        self.profile().outlines.get(id).cloned()
    }

    async fn read_long_text(&self, id: &TextId) -> Option<String> {
        self.profile().long_texts.get(id).cloned()
    }
}

/// The fake database answers at once, so a future that uses it never has to wait.
pub fn at_once<T>(future: impl Future<Output = T>) -> T {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => panic!("the fake browser never makes anyone wait"),
    }
}
