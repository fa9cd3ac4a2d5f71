//! A browser tab: which draft belongs to which entry of its history.
//!
//! The address is copied, synchronised between devices and kept in the browser's history, so it
//! never holds an edit. It says only where the user started, and which step they are at. The
//! entry's private *state* names the draft, which is in the [store](super::store). So reload, Back
//! and Forward all find the draft that the entry last showed.
//!
//! Duplicating a tab copies its entries. To keep the two tabs from overwriting each other, a draft
//! is saved under a new id each time that its entry is opened.

use std::cell::{Cell, RefCell};

use serde::{Deserialize, Serialize};

use super::Draft;
use super::record::{DraftRecord, SavedWork};
use super::store::{BrowserStorage, DraftId, DraftStore, Safety};
use crate::base::error::Result;
use crate::scenario::Contrast;
use crate::scenario::link::{self, LinkView, Staging, StartMode};

/// The browser's session history.
pub trait History {
    /// The fragment of the address, with its `#`. Empty if there is none.
    fn fragment(&self) -> String;
    /// The link that the page opens when its address has none.
    fn home(&self) -> String;
    fn state(&self) -> Option<String>;
    fn replace_entry(&self, fragment: &str, state: &str);
    fn push_entry(&self, fragment: &str, state: &str);
    fn new_draft_id(&self) -> DraftId;
}

/// The private state of an entry.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Entry {
    draft: Option<DraftId>,
    /// The id that the draft had before, for the case that the page closes while it is first saved
    /// under the new one.
    earlier_draft: Option<DraftId>,
}

#[derive(Serialize, Deserialize)]
struct State {
    #[serde(flatten)]
    entry: Entry,
    /// The draft itself, if the page broke down before the store had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rescued: Option<DraftRecord>,
}

/// What an entry of the history shows.
#[derive(Clone)]
pub struct Opened {
    pub draft: Draft,
    pub view: LinkView,
    /// Whether the entry had a draft that the browser no longer has, so that this is only what its
    /// address opens.
    pub has_lost_draft: bool,
}

pub struct Tab<B> {
    browser: B,
    store: DraftStore,
    fragment: RefCell<String>,
    entry: RefCell<Entry>,
    /// Whether the entry's draft has got its new id since the entry was visited.
    owns_draft: Cell<bool>,
}

impl<B: History + BrowserStorage> Tab<B> {
    pub fn new(browser: B) -> Tab<B> {
        Tab {
            browser,
            store: DraftStore::default(),
            fragment: RefCell::default(),
            entry: RefCell::default(),
            owns_draft: Cell::new(false),
        }
    }

    /// Opens the entry that the browser is at. To be called when the page loads, and after each
    /// move in the history.
    pub async fn open(&self) -> Result<Opened> {
        let fragment = self.browser.fragment();
        if self.browser.state().is_none()
            && fragment == *self.fragment.borrow()
            && self.entry.borrow().draft.is_some()
        {
            // Going to the very same address overwrites the entry. Its draft is put back, and the
            // link gets a new entry.
            self.write_entry();
            self.push(&fragment);
        }
        let raw_state = self.browser.state();
        let state = raw_state
            .as_deref()
            .and_then(|state| serde_json::from_str::<State>(state).ok());
        // The first release kept the text of the scenario file here, and the scenario in the
        // address.
        let file_text = raw_state.filter(|_| state.is_none());
        let State { entry, rescued } = state.unwrap_or(State {
            entry: Entry::default(),
            rescued: None,
        });
        self.fragment.replace(fragment.clone());
        self.entry.replace(entry.clone());
        self.owns_draft.set(false);
        if self.browser.state().is_none() {
            // With a state of its own, the entry can later be told from one that has been
            // overwritten.
            self.write_entry();
        }

        let saved = match rescued {
            Some(record) => record.work(),
            None => self.load(&entry).await,
        };
        match saved {
            Some(work) => {
                let opened = self.restored(work, &fragment);
                // The user may have moved on meanwhile. A draft that is not to be run keeps its
                // entry as it is.
                if *self.entry.borrow() == entry
                    && opened.view.staging.start != Some(StartMode::Edit)
                {
                    let work = SavedWork {
                        draft: &opened.draft,
                        compare: opened.view.compare.clone(),
                    };
                    self.entry.replace(self.save_under_new_id(&work, entry));
                    self.write_entry();
                }
                Ok(opened)
            }
            None => {
                let shared = link::decode(&self.link_of(&fragment))?;
                let view = shared.view.clone();
                let mut draft = Draft::open(shared);
                file_text
                    .into_iter()
                    .for_each(|text| draft.attach_file_text(text));
                Ok(Opened {
                    draft,
                    view,
                    has_lost_draft: entry.draft.is_some(),
                })
            }
        }
    }

    async fn load(&self, entry: &Entry) -> Option<SavedWork> {
        for id in entry.draft.iter().chain(&entry.earlier_draft) {
            if let Some(work) = self.store.load(&self.browser, id).await {
                return Some(work);
            }
        }
        None
    }

    fn restored(&self, SavedWork { draft, compare }: SavedWork, fragment: &str) -> Opened {
        let (_, options) = link::split(fragment);
        let mut view = LinkView {
            compare,
            ..LinkView::from_options(options).unwrap_or_default()
        };
        if self
            .running_mark()
            .is_some_and(|mark| self.browser.read_journal(&mark).is_some())
        {
            view.staging.start = Some(StartMode::Edit);
        }
        Opened {
            draft,
            view,
            has_lost_draft: false,
        }
    }

    /// An address that names no scenario stands for the page's own, with any options that it has.
    fn link_of(&self, fragment: &str) -> String {
        match link::split(fragment) {
            ("", options) => format!("{}&{options}", self.browser.home()),
            _ => fragment.to_owned(),
        }
    }

    /// Goes to a link, in a new entry. [`Tab::open`] then opens it.
    pub fn push(&self, fragment: &str) {
        self.fragment.replace(fragment.to_owned());
        self.entry.take();
        self.owns_draft.set(false);
        self.browser.push_entry(fragment, &self.state(None));
    }

    /// Goes to a new entry for a scenario that has no link. [`Tab::keep`] then gives it its draft.
    pub fn push_draft(&self) {
        self.push(&format!("#{}", link::DRAFT));
    }

    /// Goes to a new entry for a draft that is in the database. [`Tab::open`] then opens it.
    pub fn push_stored_draft(&self, id: DraftId) {
        self.push_draft();
        self.entry.replace(Entry {
            draft: Some(id),
            earlier_draft: None,
        });
        self.write_entry();
    }

    pub fn browser(&self) -> &B {
        &self.browser
    }

    /// Saves the draft for the current entry. It is safe at once unless it has new long texts; see
    /// [`Tab::flush`].
    pub fn keep(&self, draft: &Draft, compare: Option<Contrast>, staging: Staging) {
        let view = LinkView {
            step: draft.step() as u32,
            compare,
            staging,
            ..LinkView::default()
        };
        let fragment = self.fragment_for(draft, &view);
        let mut entry = self.entry.borrow().clone();
        // The address says all there is to say of an untouched lesson, so merely reading one stores
        // nothing.
        if draft.is_edited() || !link::names_a_lesson(&fragment) {
            let work = SavedWork {
                draft,
                compare: view.compare,
            };
            match entry.draft.clone().filter(|_| self.owns_draft.get()) {
                Some(id) => self
                    .store
                    .save(&self.browser, &id, entry.earlier_draft.clone(), &work),
                None => entry = self.save_under_new_id(&work, entry),
            }
        } else {
            entry = Entry::default();
        }
        // Browsers limit how often an entry may be written, so a keystroke must not write it.
        if fragment != *self.fragment.borrow() || entry != *self.entry.borrow() {
            self.fragment.replace(fragment);
            self.entry.replace(entry);
            self.write_entry();
        }
    }

    fn save_under_new_id(&self, work: &SavedWork<&Draft>, old: Entry) -> Entry {
        let id = self.browser.new_draft_id();
        self.store.save(&self.browser, &id, old.draft.clone(), work);
        if let Some(old) = &old.draft {
            self.store.supersede(&self.browser, old, &id);
        }
        self.owns_draft.set(true);
        Entry {
            draft: Some(id),
            earlier_draft: old.draft,
        }
    }

    /// The address keeps the scenario that it opened, and follows the step and the staging.
    fn fragment_for(&self, draft: &Draft, view: &LinkView) -> String {
        let fragment = self.fragment.borrow();
        let home = self.browser.home();
        let source = match link::split(&fragment) {
            ("", _) if link::names_a_lesson(&home) => link::split(&home).0,
            (source, _) => source,
        };
        // A link that holds its scenario may have been made at a later step, so there the first
        // step is spelled out.
        let needs_first_step = view.step == 0 && !draft.shown().steps.is_empty();
        let holds_scenario = !link::names_a_lesson(source) && source != link::DRAFT;
        let first_step = if needs_first_step && holds_scenario {
            "&step=1"
        } else {
            ""
        };
        format!("#{source}{first_step}{}", view.options())
    }

    /// Adds options to the address, and changes nothing else.
    pub fn add_options(&self, options: &str) {
        let (source, own_options) = {
            let fragment = self.fragment.borrow();
            let (source, own_options) = link::split(&fragment);
            (
                source.to_owned(),
                if own_options.is_empty() {
                    String::new()
                } else {
                    format!("&{own_options}")
                },
            )
        };
        self.fragment
            .replace(format!("#{source}{own_options}{options}"));
        self.write_entry();
    }

    /// Finishes saving. To be started after each [`Tab::open`] and [`Tab::keep`].
    pub async fn flush(&self) {
        self.store.flush(&self.browser).await;
    }

    pub fn safety(&self) -> Safety {
        self.store.safety()
    }

    /// Does something that may never return, such as planning the draft. If it does not, the draft
    /// is not run again at the next reload, because otherwise the user could never get back to the
    /// editor.
    pub fn guard<T>(&self, risky: impl FnOnce() -> T) -> T {
        let Some(mark) = self.running_mark() else {
            return risky();
        };
        self.browser.write_journal(&mark, "");
        let outcome = risky();
        self.browser.strike_journal(&mark);
        outcome
    }

    fn running_mark(&self) -> Option<String> {
        Some(format!(
            "{}/running",
            self.entry.borrow().draft.as_ref()?.as_str()
        ))
    }

    /// Prepares the entry for a reload after a panic, when nothing more will be written to the
    /// database.
    pub fn rescue(&self) {
        self.add_options(
            &Staging {
                start: Some(StartMode::Edit),
                ..Staging::default()
            }
            .options(),
        );
        let record = self
            .entry
            .borrow()
            .draft
            .as_ref()
            .and_then(|id| self.store.in_memory(id));
        self.browser.replace_entry(
            &self.fragment.borrow(),
            &self.state(record.as_deref().cloned()),
        );
    }

    fn write_entry(&self) {
        self.browser
            .replace_entry(&self.fragment.borrow(), &self.state(None));
    }

    fn state(&self, rescued: Option<DraftRecord>) -> String {
        serde_json::to_string(&State {
            entry: self.entry.borrow().clone(),
            rescued,
        })
        .expect("a state is plain data")
    }
}
