//! The browser's side of [`BrowserTab`](crate::draft::storage::BrowserTab): its history, its
//! session storage, which holds the journal, and its IndexedDB, which is the database.
//!
//! Any of them may be denied, as in a sandboxed frame. Every failure is reported as a refusal, and
//! never as a panic.

use std::cell::OnceCell;

use gloo_utils::{history, window};
use idb::builder::{DatabaseBuilder, ObjectStoreBuilder};
use idb::{Database, Transaction, TransactionMode};
use js_sys::{Date, Math};
use wasm_bindgen::JsValue;

use super::dom;
use crate::draft::storage::{
    BrowserHistory, BrowserStorage, DraftId, DraftLabel, DraftLabels, DraftRecord, TextId,
};
use crate::scenario::{lessons, link};

const DATABASE: &str = "weir-drafts";
/// The table of drafts without their long texts, keyed by a draft's id.
const OUTLINES: &str = "outlines";
/// The table of what the list of drafts shows, keyed by a draft's id.
const LABELS: &str = "labels";
/// The table of long texts, which drafts share, keyed by a text's hash.
const LONG_TEXTS: &str = "long-texts";
const ALL_TABLES: [&str; 3] = [OUTLINES, LABELS, LONG_TEXTS];

#[derive(Default)]
pub struct WebBrowser {
    /// It is opened on first use, so that a lesson that is only read starts sooner.
    database: OnceCell<Database>,
}

impl BrowserHistory for WebBrowser {
    fn fragment(&self) -> String {
        window().location().hash().unwrap_or_default()
    }

    /// An exported page has been saved with a link of its own. Any other opens the first lesson.
    fn home(&self) -> String {
        let saved = dom::find(dom::SAVED_LINK).and_then(|slot| slot.get_attribute("content"));
        match saved {
            Some(link) if !link.is_empty() => link,
            _ => link::to_lesson(lessons::OPENING, 0),
        }
    }

    fn state(&self) -> Option<String> {
        history().state().ok()?.as_string()
    }

    fn replace_entry(&self, fragment: &str, state: &str) {
        let address = dom::address_with(fragment);
        history()
            .replace_state_with_url(&state.into(), "", Some(&address))
            .ok();
    }

    /// A frame shares the history of the page around it, and must not add to that.
    fn push_entry(&self, fragment: &str, state: &str) {
        if dom::is_framed() {
            self.replace_entry(fragment, state);
            return;
        }
        let address = dom::address_with(fragment);
        history()
            .push_state_with_url(&state.into(), "", Some(&address))
            .ok();
    }

    fn new_draft_id(&self) -> DraftId {
        DraftId::new(format!("{}-{:x}", Date::now(), Math::random().to_bits()))
    }
}

fn journal() -> Option<web_sys::Storage> {
    window().session_storage().ok()?
}

/// Other pages of the same origin share the session storage, so Weir's keys have a prefix.
fn journal_key(key: &str) -> String {
    format!("weir-draft/{key}")
}

impl BrowserStorage for WebBrowser {
    fn now_ms(&self) -> f64 {
        Date::now()
    }

    fn write_journal(&self, key: &str, text: &str) -> bool {
        journal().is_some_and(|journal| journal.set_item(&journal_key(key), text).is_ok())
    }

    fn read_journal(&self, key: &str) -> Option<String> {
        journal()?.get_item(&journal_key(key)).ok()?
    }

    fn remove_from_journal(&self, key: &str) {
        if let Some(journal) = journal() {
            journal.remove_item(&journal_key(key)).ok();
        }
    }

    async fn write_record(&self, id: &DraftId, record: &DraftRecord, label: &DraftLabel) -> bool {
        self.write(id, record, label).await.unwrap_or(false)
    }

    async fn read_outline(&self, id: &DraftId) -> Option<String> {
        self.read(OUTLINES, id.as_str()).await.ok()?
    }

    async fn read_long_text(&self, id: &TextId) -> Option<String> {
        self.read(LONG_TEXTS, id.as_str()).await.ok()?
    }
}

impl WebBrowser {
    /// The drafts to offer, newest first. There are none if the database cannot be read.
    pub async fn drafts(&self) -> Vec<(DraftId, DraftLabel)> {
        match self.labels().await {
            Ok(Some(labels)) => labels.offered(),
            Ok(None) | Err(_) => Vec::new(),
        }
    }

    /// Deletes a draft with all its earlier versions.
    pub async fn delete_draft(&self, id: &DraftId) -> Result<(), idb::Error> {
        delete_drafts(self.database().await?, |labels| labels.versions_of(id)).await
    }

    /// Opens the database if it is not open yet, which is also when old drafts expire.
    async fn database(&self) -> Result<&Database, idb::Error> {
        if let Some(database) = self.database.get() {
            return Ok(database);
        }
        let mut builder = DatabaseBuilder::new(DATABASE).version(1);
        for table in ALL_TABLES {
            builder = builder.add_object_store(ObjectStoreBuilder::new(table));
        }
        let database = builder.build().await?;
        // Drafts can be read and written whether or not the clean-up succeeds.
        delete_drafts(&database, |labels| labels.expired(Date::now()))
            .await
            .ok();
        Ok(self.database.get_or_init(|| database))
    }

    async fn labels(&self) -> Result<Option<DraftLabels>, idb::Error> {
        let database = self.database().await?;
        let transaction = database.transaction(&[LABELS], TransactionMode::ReadOnly)?;
        read_labels(&transaction).await
    }

    async fn read(&self, table: &str, key: &str) -> Result<Option<String>, idb::Error> {
        let database = self.database().await?;
        let transaction = database.transaction(&[table], TransactionMode::ReadOnly)?;
        let table = transaction.object_store(table)?;
        let value = table.get(JsValue::from(key))?.await?;
        Ok(value.and_then(|value| value.as_string()))
    }

    /// Writes a draft in one transaction. Returns false if the browser aborts that, as it does when
    /// the disk or the quota is full.
    async fn write(
        &self,
        id: &DraftId,
        record: &DraftRecord,
        label: &DraftLabel,
    ) -> Result<bool, idb::Error> {
        let database = self.database().await?;
        let transaction = database.transaction(&ALL_TABLES, TransactionMode::ReadWrite)?;
        let long_texts = transaction.object_store(LONG_TEXTS)?;
        for (hash, text) in record.long_texts() {
            let key = JsValue::from(hash.as_str());
            let is_stored = long_texts.get_key(key.clone())?.await?.is_some();
            if !is_stored {
                long_texts.put(&text.into(), Some(&key))?.await?;
            }
        }

        let key = JsValue::from(id.as_str());
        let label = serde_json::to_string(label).expect("a label is plain data");
        let labels = transaction.object_store(LABELS)?;
        labels.put(&label.into(), Some(&key))?.await?;
        let outlines = transaction.object_store(OUTLINES)?;
        outlines.put(&record.outline().into(), Some(&key))?.await?;
        Ok(transaction.commit()?.await?.is_committed())
    }
}

/// Deletes the drafts that `choose` picks, and every long text that no other draft holds.
async fn delete_drafts(
    database: &Database,
    choose: impl FnOnce(&DraftLabels) -> Vec<DraftId>,
) -> Result<(), idb::Error> {
    let transaction = database.transaction(&ALL_TABLES, TransactionMode::ReadWrite)?;
    // A label that cannot be read is a newer release's, and only that release knows which texts it
    // needs.
    let Some(labels) = read_labels(&transaction).await? else {
        return Ok(());
    };
    let deleted = choose(&labels);
    for id in &deleted {
        for table in [LABELS, OUTLINES] {
            let table = transaction.object_store(table)?;
            table.delete(JsValue::from(id.as_str()))?.await?;
        }
    }

    let texts_in_use = labels.texts_in_use_without(&deleted);
    let long_texts = transaction.object_store(LONG_TEXTS)?;
    for key in long_texts.get_all_keys(None, None)?.await? {
        if let Some(hash) = key.as_string()
            && !texts_in_use.contains(hash.as_str())
        {
            long_texts.delete(key)?.await?;
        }
    }
    transaction.commit()?.await?;
    Ok(())
}

/// Reads the labels of all drafts. Returns `None` if any of them cannot be understood.
async fn read_labels(transaction: &Transaction) -> Result<Option<DraftLabels>, idb::Error> {
    let table = transaction.object_store(LABELS)?;
    let ids = table.get_all_keys(None, None)?.await?;
    let labels = table.get_all(None, None)?.await?;
    let parse = |(id, label): (JsValue, JsValue)| {
        let id = DraftId::new(id.as_string()?);
        let label = serde_json::from_str(&label.as_string()?).ok()?;
        Some((id, label))
    };
    Ok(ids.into_iter().zip(labels).map(parse).collect())
}
