//! A browser tab: which draft belongs to which entry of its history.
//!
//! The address is copied, synchronised between devices and kept in the browser's history, so it
//! never holds an edit. It says only where the user started, and which step they are at. The
//! entry's private state names the draft, which is in the [store](super::store). So reload, Back
//! and Forward all find the draft that the entry last showed.
//!
//! Duplicating a tab copies its entries. To keep the two tabs from overwriting each other, a draft
//! is saved under a new id each time that its entry is opened.

use std::cell::RefCell;

use super::history::{BrowserHistory, DraftIds, EntryState};
use super::record::{DraftId, DraftRecord, SavedWork};
use super::store::{BrowserStorage, DraftSafety, DraftStore};
use crate::base::error::Result;
use crate::draft::Draft;
use crate::scenario::Contrast;
use crate::scenario::link::{self, LinkView, Presentation, StartMode};

/// What an entry of the history shows.
#[derive(Clone)]
pub struct OpenedEntry {
    pub draft: Draft,
    pub view: LinkView,
    /// Whether the entry had a draft that the browser no longer has, so that this is only what its
    /// address opens.
    pub has_lost_draft: bool,
}

/// The draft of the current entry, and whether this tab may write to it.
#[derive(Clone, PartialEq)]
enum EntryDraft {
    /// The ids that the entry came with, if any. A duplicate of this tab may have the same ids, so
    /// they are only ever read.
    Inherited(DraftIds),
    /// An id that was made during this visit to the entry, which no other tab writes to.
    Own {
        id: DraftId,
        earlier: Option<DraftId>,
    },
}

impl EntryDraft {
    const NONE: EntryDraft = EntryDraft::Inherited(DraftIds {
        draft: None,
        earlier_draft: None,
    });

    fn ids(&self) -> DraftIds {
        match self.clone() {
            EntryDraft::Inherited(ids) => ids,
            EntryDraft::Own { id, earlier } => DraftIds {
                draft: Some(id),
                earlier_draft: earlier,
            },
        }
    }
}

/// The tab's own copy of the entry that it is at.
#[derive(Clone, PartialEq)]
struct CurrentEntry {
    fragment: String,
    draft: EntryDraft,
}

/// Its methods take `&self`, because the page goes on using it while `open` or `flush` waits for
/// the database.
pub struct BrowserTab<B> {
    browser: B,
    store: DraftStore,
    current: RefCell<CurrentEntry>,
}

/// Opening the entry that the browser is at.
impl<B: BrowserHistory + BrowserStorage> BrowserTab<B> {
    pub fn new(browser: B) -> BrowserTab<B> {
        let current = CurrentEntry {
            fragment: String::new(),
            draft: EntryDraft::NONE,
        };
        BrowserTab {
            browser,
            store: DraftStore::default(),
            current: RefCell::new(current),
        }
    }

    pub fn browser(&self) -> &B {
        &self.browser
    }

    /// Opens the entry's draft if it has one, and otherwise its address. Call this when the page
    /// loads, and after each move in the history.
    pub async fn open(&self) -> Result<OpenedEntry> {
        let fragment = self.browser.fragment();
        self.repair_overwritten_entry(&fragment);
        let state = self.enter(&fragment);
        let Some(work) = self.load(&state).await else {
            return self.open_address(&fragment, state);
        };

        let opened = self.restore(work, &fragment);
        // The user may have moved on while the draft was being read.
        let is_still_current = self.draft_ids() == state.ids;
        // A draft that is not to be run keeps its id, since the mark of `guard` goes by that.
        let will_run = opened.view.presentation.start != Some(StartMode::Edit);
        if is_still_current && will_run {
            let work = SavedWork {
                draft: &opened.draft,
                compare: opened.view.compare.clone(),
            };
            let own = self.save_under_new_id(&work, state.ids.draft);
            self.current.borrow_mut().draft = own;
            self.write_entry();
        }
        Ok(opened)
    }

    /// Going to the very same address overwrites the entry, and wipes its state. This puts the
    /// entry's draft back, and gives the link a new entry.
    fn repair_overwritten_entry(&self, fragment: &str) {
        let was_overwritten = self.browser.state().is_none()
            && self.current.borrow().fragment == fragment
            && self.draft_ids().draft.is_some();
        if was_overwritten {
            self.write_entry();
            self.push(fragment);
        }
    }

    /// Makes the browser's entry the current one, and returns its state.
    fn enter(&self, fragment: &str) -> EntryState {
        let state = self.browser.state().map(EntryState::parse);
        let has_state = state.is_some();
        let state = state.unwrap_or_default();
        self.current.replace(CurrentEntry {
            fragment: fragment.to_owned(),
            draft: EntryDraft::Inherited(state.ids.clone()),
        });
        if !has_state {
            // With a state of its own, the entry can later be told from one that was overwritten.
            self.write_entry();
        }
        state
    }

    async fn load(&self, state: &EntryState) -> Option<SavedWork> {
        if let Some(record) = &state.rescued {
            return record.work();
        }
        for id in state.ids.draft.iter().chain(&state.ids.earlier_draft) {
            if let Some(work) = self.store.load(&self.browser, id).await {
                return Some(work);
            }
        }
        None
    }

    /// Combines saved work with the options of the address.
    fn restore(&self, work: SavedWork, fragment: &str) -> OpenedEntry {
        let (_, options) = link::split(fragment);
        let mut view = LinkView::from_options(options).unwrap_or_default();
        view.compare = work.compare;
        if self.has_unfinished_guard() {
            view.presentation.start = Some(StartMode::Edit);
        }
        OpenedEntry {
            draft: work.draft,
            view,
            has_lost_draft: false,
        }
    }

    fn open_address(&self, fragment: &str, state: EntryState) -> Result<OpenedEntry> {
        // An address that names no scenario stands for the page's own, with any options that it
        // has.
        let shared = match link::split(fragment) {
            ("", options) => link::decode(&format!("{}&{options}", self.browser.home()))?,
            _ => link::decode(fragment)?,
        };
        let view = shared.view.clone();
        let mut draft = Draft::open(shared);
        if let Some(text) = state.file_text {
            draft.attach_file_text(text);
        }
        Ok(OpenedEntry {
            draft,
            view,
            has_lost_draft: state.ids.draft.is_some(),
        })
    }
}

/// Writing to the history.
impl<B: BrowserHistory + BrowserStorage> BrowserTab<B> {
    /// Goes to a link, in a new entry. [`BrowserTab::open`] then opens it.
    pub fn push(&self, fragment: &str) {
        self.current.replace(CurrentEntry {
            fragment: fragment.to_owned(),
            draft: EntryDraft::NONE,
        });
        self.browser
            .push_entry(fragment, &EntryState::default().to_json());
    }

    /// Goes to a new entry for a scenario that has no link. [`BrowserTab::save`] then gives the
    /// entry its draft.
    pub fn push_draft(&self) {
        self.push(&format!("#{}", link::DRAFT));
    }

    /// Goes to a new entry for a draft that is in the database. [`BrowserTab::open`] then opens it.
    pub fn push_stored_draft(&self, id: DraftId) {
        self.push_draft();
        let ids = DraftIds {
            draft: Some(id),
            earlier_draft: None,
        };
        self.current.borrow_mut().draft = EntryDraft::Inherited(ids);
        self.write_entry();
    }

    /// Adds the options of `presentation` to the address, and changes nothing else.
    pub fn add_to_address(&self, presentation: Presentation) {
        let added = presentation.options();
        let fragment = match link::split(&self.current.borrow().fragment) {
            (source, "") => format!("#{source}{added}"),
            (source, options) => format!("#{source}&{options}{added}"),
        };
        self.current.borrow_mut().fragment = fragment;
        self.write_entry();
    }

    fn draft_ids(&self) -> DraftIds {
        self.current.borrow().draft.ids()
    }

    fn write_entry(&self) {
        self.write_entry_with(None);
    }

    fn write_entry_with(&self, rescued: Option<DraftRecord>) {
        let state = EntryState {
            ids: self.draft_ids(),
            rescued,
            file_text: None,
        };
        self.browser
            .replace_entry(&self.current.borrow().fragment, &state.to_json());
    }
}

/// Saving.
impl<B: BrowserHistory + BrowserStorage> BrowserTab<B> {
    /// Saves the draft for the current entry, and makes the address follow its step. The draft is
    /// safe at once, unless it has new long texts: those wait for [`BrowserTab::flush`].
    pub fn save(&self, draft: &Draft, compare: Option<Contrast>, presentation: Presentation) {
        let before = self.current.borrow().clone();
        let view = LinkView {
            step: draft.step() as u32,
            compare,
            presentation,
            ..LinkView::default()
        };
        let fragment = self.fragment_for(&before.fragment, draft, &view);

        // The address says all there is to say of an untouched lesson, so merely reading one stores
        // nothing.
        let is_untouched_lesson = !draft.is_edited() && link::names_a_lesson(&fragment);
        let work = SavedWork {
            draft,
            compare: view.compare,
        };
        let entry_draft = match &before.draft {
            _ if is_untouched_lesson => EntryDraft::NONE,
            EntryDraft::Inherited(ids) => self.save_under_new_id(&work, ids.draft.clone()),
            own @ EntryDraft::Own { id, earlier } => {
                self.store.save(&self.browser, id, earlier.clone(), &work);
                own.clone()
            }
        };

        // Browsers limit how often an entry may be written, so a keystroke must not write it.
        let after = CurrentEntry {
            fragment,
            draft: entry_draft,
        };
        if after != before {
            self.current.replace(after);
            self.write_entry();
        }
    }

    fn save_under_new_id(&self, work: &SavedWork<&Draft>, earlier: Option<DraftId>) -> EntryDraft {
        let id = self.browser.new_draft_id();
        self.store.save(&self.browser, &id, earlier.clone(), work);
        if let Some(earlier) = &earlier {
            self.store.supersede(&self.browser, earlier, &id);
        }
        EntryDraft::Own { id, earlier }
    }

    /// The address keeps the scenario that it opened, and takes its options from `view`.
    fn fragment_for(&self, current: &str, draft: &Draft, view: &LinkView) -> String {
        let home = self.browser.home();
        let (mut source, _) = link::split(current);
        if source.is_empty() && link::names_a_lesson(&home) {
            (source, _) = link::split(&home);
        }
        // A link that holds its scenario may have been made at a later step, so there the first
        // step is spelled out.
        let is_at_first_step = view.step == 0 && !draft.shown().steps.is_empty();
        let holds_scenario = !link::names_a_lesson(source) && source != link::DRAFT;
        let first_step = if is_at_first_step && holds_scenario {
            "&step=1"
        } else {
            ""
        };
        format!("#{source}{first_step}{}", view.options())
    }

    /// Finishes saving. Start this after each [`BrowserTab::open`] and [`BrowserTab::save`].
    pub async fn flush(&self) {
        self.store.flush(&self.browser).await;
    }

    pub fn safety(&self) -> DraftSafety {
        self.store.safety()
    }
}

/// Surviving a draft that hangs the engine or crashes it.
impl<B: BrowserHistory + BrowserStorage> BrowserTab<B> {
    /// Does something that may never return, such as planning the draft, with a mark in the journal
    /// meanwhile. A reload that finds the mark does not run the draft again, because otherwise the
    /// user could never get back to the editor.
    pub fn guard<T>(&self, risky: impl FnOnce() -> T) -> T {
        let Some(mark) = self.guard_mark() else {
            return risky();
        };
        self.browser.write_journal(&mark, "");
        let outcome = risky();
        self.browser.remove_from_journal(&mark);
        outcome
    }

    fn guard_mark(&self) -> Option<String> {
        let id = self.draft_ids().draft?;
        Some(format!("{}/running", id.as_str()))
    }

    fn has_unfinished_guard(&self) -> bool {
        self.guard_mark()
            .is_some_and(|mark| self.browser.read_journal(&mark).is_some())
    }

    /// Prepares the entry for a reload after a panic. Nothing more will reach the database, so a
    /// draft that is not there yet goes into the entry's state.
    pub fn rescue(&self) {
        self.add_to_address(Presentation {
            start: Some(StartMode::Edit),
            ..Presentation::default()
        });
        let unwritten = self
            .draft_ids()
            .draft
            .and_then(|id| self.store.in_memory(&id));
        self.write_entry_with(unwritten.map(|record| DraftRecord::clone(&record)));
    }
}
