//! Keeping drafts in the browser's storage.
//!
//! A browser has two stores, and neither will do alone. Its database (IndexedDB) takes any size,
//! but writes some time later, so the last keystroke before a reload might not arrive. Its session
//! storage writes at once, but holds only a few megabytes. So, as in a database with a write-ahead
//! log, a draft's small outline goes to a *journal* in session storage first, and is removed from
//! there once the database has the whole record.
//!
//! Until then the record also stays in memory. That is what Back and Forward read where all storage
//! is denied.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::labels::DraftLabel;
use super::record::{DraftId, DraftRecord, SavedWork, TextId};
use crate::draft::Draft;

/// The two stores that the browser provides. A write returns false if the browser refuses it.
pub trait BrowserStorage {
    /// The time, in milliseconds since 1970.
    fn now_ms(&self) -> f64;

    fn write_journal(&self, key: &str, text: &str) -> bool;
    fn read_journal(&self, key: &str) -> Option<String>;
    fn remove_from_journal(&self, key: &str);

    /// Writes the outline, the long texts and the label together, or nothing.
    async fn write_record(&self, id: &DraftId, record: &DraftRecord, label: &DraftLabel) -> bool;
    async fn read_outline(&self, id: &DraftId) -> Option<String>;
    async fn read_long_text(&self, id: &TextId) -> Option<String>;
}

/// What would become of the user's edits if the page closed now, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DraftSafety {
    Saved,
    /// They will be safe in a moment.
    Saving,
    /// The browser has refused to store them.
    Unsaved,
}

/// A record that the database does not have.
#[derive(Clone)]
struct UnwrittenRecord {
    record: Rc<DraftRecord>,
    label: DraftLabel,
    /// Whether it would be lost with the page: it holds edits, and the journal alone cannot bring
    /// them back.
    is_exposed: bool,
    /// A record that the database has refused is not offered to it again.
    was_refused: bool,
}

impl UnwrittenRecord {
    fn safety(&self) -> DraftSafety {
        if !self.is_exposed {
            DraftSafety::Saved
        } else if self.was_refused {
            DraftSafety::Unsaved
        } else {
            DraftSafety::Saving
        }
    }
}

#[derive(Default)]
pub struct DraftStore {
    unwritten: RefCell<BTreeMap<DraftId, UnwrittenRecord>>,
    /// The long texts of the record that was last written to the database or read from it.
    stored_texts: RefCell<BTreeSet<TextId>>,
    is_flushing: Cell<bool>,
}

impl DraftStore {
    /// Saves what can be saved at once. [`DraftStore::flush`] does the rest. `earlier` is the id of
    /// the version that this draft continues.
    pub fn save(
        &self,
        storage: &impl BrowserStorage,
        id: &DraftId,
        earlier: Option<DraftId>,
        work: &SavedWork<&Draft>,
    ) {
        let record = Rc::new(DraftRecord::of(work));
        let text_ids: Vec<TextId> = record.long_texts().keys().cloned().collect();
        // An outline is of no use without its long texts, and must not replace an older one that is
        // complete.
        let has_all_texts = text_ids
            .iter()
            .all(|text| self.stored_texts.borrow().contains(text));
        let is_journaled = has_all_texts && storage.write_journal(id.as_str(), record.outline());

        let unwritten = UnwrittenRecord {
            record,
            label: DraftLabel::new(work.draft, earlier, text_ids, storage.now_ms()),
            is_exposed: work.draft.is_edited() && !is_journaled,
            was_refused: false,
        };
        self.unwritten.borrow_mut().insert(id.clone(), unwritten);
    }

    /// Lets go of a draft that has been saved again under another id. Its outline stays in the
    /// journal if the new version could still be lost.
    pub fn supersede(&self, storage: &impl BrowserStorage, old: &DraftId, new: &DraftId) {
        let mut unwritten = self.unwritten.borrow_mut();
        unwritten.remove(old);
        let new_is_exposed = unwritten.get(new).is_some_and(|new| new.is_exposed);
        if !new_is_exposed {
            storage.remove_from_journal(old.as_str());
        }
    }

    /// Writes to the database, one record at a time, until nothing is left. Each save replaces the
    /// draft's unwritten record, so of a burst of saves most are never written.
    pub async fn flush(&self, storage: &impl BrowserStorage) {
        // A flush that is under way will also find what has been saved since it began.
        if self.is_flushing.get() {
            return;
        }
        self.is_flushing.set(true);
        while let Some((id, next)) = self.next_to_write() {
            self.write(storage, &id, &next).await;
        }
        self.is_flushing.set(false);
    }

    fn next_to_write(&self) -> Option<(DraftId, UnwrittenRecord)> {
        let unwritten = self.unwritten.borrow();
        let (id, next) = unwritten
            .iter()
            .find(|(_, unwritten)| !unwritten.was_refused)?;
        Some((id.clone(), next.clone()))
    }

    async fn write(&self, storage: &impl BrowserStorage, id: &DraftId, sent: &UnwrittenRecord) {
        let is_written = storage.write_record(id, &sent.record, &sent.label).await;
        if is_written {
            self.note_stored_texts(&sent.record);
        }
        let mut unwritten = self.unwritten.borrow_mut();
        let Some(latest) = unwritten.get_mut(id) else {
            return;
        };
        let was_saved_again_meanwhile = !Rc::ptr_eq(&latest.record, &sent.record);
        if was_saved_again_meanwhile {
            return;
        }
        if is_written {
            unwritten.remove(id);
            storage.remove_from_journal(id.as_str());
        } else {
            latest.was_refused = true;
        }
    }

    fn note_stored_texts(&self, record: &DraftRecord) {
        *self.stored_texts.borrow_mut() = record.long_texts().keys().cloned().collect();
    }

    /// Loads the newest version of a draft that is complete: from memory, or else from the journal,
    /// or else from the database.
    pub async fn load(&self, storage: &impl BrowserStorage, id: &DraftId) -> Option<SavedWork> {
        if let Some(record) = self.in_memory(id) {
            return record.work();
        }
        let complete = async |outline: Option<String>| {
            DraftRecord::assemble(outline?, async |text| storage.read_long_text(text).await).await
        };
        let record = match complete(storage.read_journal(id.as_str())).await {
            Some(journaled) => journaled,
            None => complete(storage.read_outline(id).await).await?,
        };
        self.note_stored_texts(&record);
        record.work()
    }

    /// A draft's record, if the database does not have it yet.
    pub fn in_memory(&self, id: &DraftId) -> Option<Rc<DraftRecord>> {
        Some(self.unwritten.borrow().get(id)?.record.clone())
    }

    /// The safety of the least safe draft, which may belong to another entry of the history.
    pub fn safety(&self) -> DraftSafety {
        let unwritten = self.unwritten.borrow();
        let worst = unwritten.values().map(UnwrittenRecord::safety).max();
        worst.unwrap_or(DraftSafety::Saved)
    }
}
