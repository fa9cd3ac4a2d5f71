//! Keeping drafts in the browser's storage.
//!
//! A browser has two stores, and neither will do alone. Its database (IndexedDB) takes any size,
//! but writes some time later, so the last keystroke before a reload might not arrive. Its session
//! storage writes at once, but holds only a few megabytes. So, as in a database with a write-ahead
//! log, a draft's small outline goes to a *journal* in session storage first, and is struck out
//! once the database has the whole record.
//!
//! Until then the record also stays in memory. That is what Back and Forward read where all storage
//! is denied.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::record::{DraftRecord, SavedWork, TextId};
use super::{Draft, DraftLabel};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DraftId(String);

impl DraftId {
    /// `unique` must differ from that of every draft in any of the browser's tabs.
    pub fn new(unique: String) -> DraftId {
        DraftId(unique)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// What the browser provides. A write gives false if the browser refuses it.
pub trait BrowserStorage {
    /// In milliseconds since 1970.
    fn now_ms(&self) -> f64;

    fn write_journal(&self, key: &str, text: &str) -> bool;
    fn read_journal(&self, key: &str) -> Option<String>;
    fn strike_journal(&self, key: &str);

    /// Writes the outline, the long texts and the label together, or nothing.
    async fn write_record(&self, id: &DraftId, record: &DraftRecord, label: &DraftLabel) -> bool;
    async fn read_outline(&self, id: &DraftId) -> Option<String>;
    async fn read_long_text(&self, id: &TextId) -> Option<String>;
}

/// What would become of the user's edits if the page closed now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Safety {
    Saved,
    /// They will be safe in a moment.
    Saving,
    /// The browser has refused to store them.
    Unsaved,
}

/// A record that the database does not have.
struct Unwritten {
    record: Rc<DraftRecord>,
    label: DraftLabel,
    /// Whether it would be lost with the page: it holds edits, and the journal alone cannot bring
    /// them back.
    is_exposed: bool,
    was_refused: bool,
}

#[derive(Default)]
pub struct DraftStore {
    unwritten: RefCell<BTreeMap<DraftId, Unwritten>>,
    /// The long texts of the record that the database took or gave last.
    stored_texts: RefCell<BTreeSet<TextId>>,
    is_flushing: Cell<bool>,
}

impl DraftStore {
    /// Saves what can be saved at once. [`DraftStore::flush`] does the rest.
    pub fn save(
        &self,
        storage: &impl BrowserStorage,
        id: &DraftId,
        earlier: Option<DraftId>,
        work: &SavedWork<&Draft>,
    ) {
        let record = Rc::new(DraftRecord::of(work));
        // An outline is of no use without its long texts, and must not replace an older one that is
        // complete.
        let has_all_texts = record
            .long_texts()
            .keys()
            .all(|text| self.stored_texts.borrow().contains(text));
        let is_journaled = has_all_texts && storage.write_journal(id.as_str(), record.outline());
        let is_exposed = work.draft.is_edited() && !is_journaled;
        let label = DraftLabel::new(
            work.draft,
            earlier,
            record.long_texts().keys().cloned().collect(),
            storage.now_ms(),
        );
        self.unwritten.borrow_mut().insert(
            id.clone(),
            Unwritten {
                record,
                label,
                is_exposed,
                was_refused: false,
            },
        );
    }

    /// Lets go of a draft that has been saved again under another id.
    pub fn supersede(&self, storage: &impl BrowserStorage, old: &DraftId, new: &DraftId) {
        let mut unwritten = self.unwritten.borrow_mut();
        unwritten.remove(old);
        if !unwritten.get(new).is_some_and(|new| new.is_exposed) {
            storage.strike_journal(old.as_str());
        }
    }

    /// Writes to the database, one record at a time, until nothing is left. Of a burst of saves,
    /// most are skipped.
    pub async fn flush(&self, storage: &impl BrowserStorage) {
        if self.is_flushing.replace(true) {
            return;
        }
        while let Some((id, record, label)) = self.next_to_write() {
            let is_written = storage.write_record(&id, &record, &label).await;
            if is_written {
                self.note_stored_texts(&record);
            }
            let mut unwritten = self.unwritten.borrow_mut();
            // The draft may have been saved again while the database was busy.
            let Some(latest) = unwritten
                .get_mut(&id)
                .filter(|latest| Rc::ptr_eq(&latest.record, &record))
            else {
                continue;
            };
            latest.was_refused = !is_written;
            if is_written {
                unwritten.remove(&id);
                storage.strike_journal(id.as_str());
            }
        }
        self.is_flushing.set(false);
    }

    fn next_to_write(&self) -> Option<(DraftId, Rc<DraftRecord>, DraftLabel)> {
        let unwritten = self.unwritten.borrow();
        let (id, next) = unwritten
            .iter()
            .find(|(_, unwritten)| !unwritten.was_refused)?;
        Some((id.clone(), next.record.clone(), next.label.clone()))
    }

    fn note_stored_texts(&self, record: &DraftRecord) {
        self.stored_texts
            .replace(record.long_texts().keys().cloned().collect());
    }

    /// The newest version of a draft that is complete.
    pub async fn load(&self, storage: &impl BrowserStorage, id: &DraftId) -> Option<SavedWork> {
        if let Some(record) = self.in_memory(id) {
            return record.work();
        }
        let complete = async |outline: Option<String>| {
            DraftRecord::assemble(outline?, async |text| storage.read_long_text(text).await).await
        };
        let record = match complete(storage.read_journal(id.as_str())).await {
            Some(record) => record,
            None => complete(storage.read_outline(id).await).await?,
        };
        self.note_stored_texts(&record);
        record.work()
    }

    /// A draft's record, if the database does not have it yet.
    pub fn in_memory(&self, id: &DraftId) -> Option<Rc<DraftRecord>> {
        Some(self.unwritten.borrow().get(id)?.record.clone())
    }

    /// That of the least safe draft, which may belong to another entry of the history.
    pub fn safety(&self) -> Safety {
        let safety_of = |unwritten: &Unwritten| match (unwritten.is_exposed, unwritten.was_refused)
        {
            (false, _) => Safety::Saved,
            (true, false) => Safety::Saving,
            (true, true) => Safety::Unsaved,
        };
        self.unwritten
            .borrow()
            .values()
            .map(safety_of)
            .max()
            .unwrap_or(Safety::Saved)
    }
}
