//! The browser's side of [`crate::draft::Tab`]: its history, its session storage and its IndexedDB.
//!
//! Any of them may be denied, as in a sandboxed frame. Every failure is reported as a refusal, and
//! never as a panic.

use std::cell::OnceCell;

use gloo_utils::{history, window};
use idb::builder::{DatabaseBuilder, ObjectStoreBuilder};
use idb::{Database, Transaction, TransactionMode};
use js_sys::{Date, Math};
use wasm_bindgen::JsValue;

use super::{browser, host};
use crate::draft::{BrowserStorage, DraftId, DraftLabel, DraftRecord, History, Labels, TextId};
use crate::scenario::{lessons, link};

const DATABASE: &str = "weir-drafts";
/// The database's tables. The first two are keyed by a draft's id, and the third by a text's hash.
const OUTLINES: &str = "outlines";
const LABELS: &str = "labels";
const LONG_TEXTS: &str = "long-texts";
const ALL_TABLES: [&str; 3] = [OUTLINES, LABELS, LONG_TEXTS];
/// Other pages of the same origin share the session storage.
const JOURNAL_PREFIX: &str = "weir-draft/";

#[derive(Default)]
pub struct WebBrowser {
    /// Opened on first use, so that a lesson that is only read starts sooner.
    database: OnceCell<Database>,
}

impl History for WebBrowser {
    fn fragment(&self) -> String {
        window().location().hash().unwrap_or_default()
    }

    /// An exported page has been saved with a link of its own.
    fn home(&self) -> String {
        let saved =
            browser::find("meta[name=weir-link]").and_then(|slot| slot.get_attribute("content"));
        saved
            .filter(|link| !link.is_empty())
            .unwrap_or_else(|| link::to_lesson(lessons::OPENING, 0))
    }

    fn state(&self) -> Option<String> {
        history().state().ok()?.as_string()
    }

    fn replace_entry(&self, fragment: &str, state: &str) {
        history()
            .replace_state_with_url(&state.into(), "", Some(&browser::address_with(fragment)))
            .ok();
    }

    /// A frame shares the history of the page around it, and must not add to that.
    fn push_entry(&self, fragment: &str, state: &str) {
        if host::is_framed() {
            return self.replace_entry(fragment, state);
        }
        history()
            .push_state_with_url(&state.into(), "", Some(&browser::address_with(fragment)))
            .ok();
    }

    fn new_draft_id(&self) -> DraftId {
        DraftId::new(format!("{}-{:x}", Date::now(), Math::random().to_bits()))
    }
}

fn journal() -> Option<web_sys::Storage> {
    window().session_storage().ok()?
}

impl BrowserStorage for WebBrowser {
    fn now_ms(&self) -> f64 {
        Date::now()
    }

    fn write_journal(&self, key: &str, text: &str) -> bool {
        journal().is_some_and(|journal| {
            journal
                .set_item(&format!("{JOURNAL_PREFIX}{key}"), text)
                .is_ok()
        })
    }

    fn read_journal(&self, key: &str) -> Option<String> {
        journal()?
            .get_item(&format!("{JOURNAL_PREFIX}{key}"))
            .ok()?
    }

    fn strike_journal(&self, key: &str) {
        if let Some(journal) = journal() {
            journal.remove_item(&format!("{JOURNAL_PREFIX}{key}")).ok();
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
    /// The drafts to offer, newest first.
    pub async fn drafts(&self) -> Vec<(DraftId, DraftLabel)> {
        let labels = async {
            read_labels(
                &self
                    .database()
                    .await?
                    .transaction(&[LABELS], TransactionMode::ReadOnly)?,
            )
            .await
        };
        labels.await.ok().flatten().unwrap_or_default().offered()
    }

    /// Deletes a draft with all its earlier versions.
    pub async fn delete_draft(&self, id: &DraftId) -> Result<(), idb::Error> {
        delete_drafts(self.database().await?, |labels| labels.versions_of(id)).await
    }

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

    async fn read(&self, table: &str, key: &str) -> Result<Option<String>, idb::Error> {
        let transaction = self
            .database()
            .await?
            .transaction(&[table], TransactionMode::ReadOnly)?;
        let value = transaction
            .object_store(table)?
            .get(JsValue::from(key))?
            .await?;
        Ok(value.and_then(|value| value.as_string()))
    }

    /// False if the browser aborts the transaction, as it does when the disk or the quota is full.
    async fn write(
        &self,
        id: &DraftId,
        record: &DraftRecord,
        label: &DraftLabel,
    ) -> Result<bool, idb::Error> {
        let transaction = self
            .database()
            .await?
            .transaction(&ALL_TABLES, TransactionMode::ReadWrite)?;
        let long_texts = transaction.object_store(LONG_TEXTS)?;
        for (hash, text) in record.long_texts() {
            let key = JsValue::from(hash.as_str());
            if long_texts.get_key(key.clone())?.await?.is_none() {
                long_texts.put(&text.into(), Some(&key))?.await?;
            }
        }
        let key = JsValue::from(id.as_str());
        let label = serde_json::to_string(label).expect("a label is plain data");
        transaction
            .object_store(LABELS)?
            .put(&label.into(), Some(&key))?
            .await?;
        transaction
            .object_store(OUTLINES)?
            .put(&record.outline().into(), Some(&key))?
            .await?;
        Ok(transaction.commit()?.await?.is_committed())
    }
}

/// Deletes the drafts that `choose` picks, and every long text that no other draft holds.
async fn delete_drafts(
    database: &Database,
    choose: impl FnOnce(&Labels) -> Vec<DraftId>,
) -> Result<(), idb::Error> {
    let transaction = database.transaction(&ALL_TABLES, TransactionMode::ReadWrite)?;
    // A label that cannot be read is a newer release's, and only that release knows which texts it
    // needs.
    let Some(labels) = read_labels(&transaction).await? else {
        return Ok(());
    };
    let deleted = choose(&labels);
    for id in &deleted {
        transaction
            .object_store(LABELS)?
            .delete(JsValue::from(id.as_str()))?
            .await?;
        transaction
            .object_store(OUTLINES)?
            .delete(JsValue::from(id.as_str()))?
            .await?;
    }
    let texts_in_use = labels.texts_in_use_without(&deleted);
    let long_texts = transaction.object_store(LONG_TEXTS)?;
    for hash in long_texts.get_all_keys(None, None)?.await? {
        if hash
            .as_string()
            .is_some_and(|hash| !texts_in_use.contains(hash.as_str()))
        {
            long_texts.delete(hash)?.await?;
        }
    }
    transaction.commit()?.await.map(drop)
}

async fn read_labels(transaction: &Transaction) -> Result<Option<Labels>, idb::Error> {
    let table = transaction.object_store(LABELS)?;
    let ids = table.get_all_keys(None, None)?.await?;
    let labels = table.get_all(None, None)?.await?;
    let read = |(id, label): (JsValue, JsValue)| {
        Some((
            DraftId::new(id.as_string()?),
            serde_json::from_str(&label.as_string()?).ok()?,
        ))
    };
    Ok(ids.into_iter().zip(labels).map(read).collect())
}
