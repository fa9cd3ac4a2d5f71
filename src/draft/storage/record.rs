//! A draft as it is stored.
//!
//! A draft is saved at every keystroke, and may hold many megabytes of data that have not changed.
//! So each long text is lifted out of the JSON and named by its hash. What remains, the *outline*,
//! is small, and a text is written only the first time.

use std::collections::BTreeMap;
use std::mem;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use crate::draft::Draft;
use crate::scenario::Contrast;

/// The format of saved work. A later release has to read every earlier one, and `tests/drafts/`
/// keeps an example of each.
const VERSION: u32 = 1;
/// A text of this many bytes is stored apart.
const LONG_TEXT_BYTES: usize = 64 << 10;

/// The key of one stored version of a draft.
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

/// The hash of a long text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TextId(String);

impl TextId {
    fn of(text: &str) -> TextId {
        TextId(format!("{:032x}", xxh3_128(text.as_bytes())))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// All that a reload brings back. It borrows its draft for saving, and owns it when loaded.
#[derive(Serialize, Deserialize)]
pub struct SavedWork<D = Draft> {
    pub draft: D,
    pub compare: Option<Contrast>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DraftRecord {
    /// A [`RecordOutline`], as JSON.
    outline: String,
    long_texts: BTreeMap<TextId, String>,
}

/// The saved work with an empty string in the place of each long text.
#[derive(Serialize, Deserialize)]
struct RecordOutline {
    version: u32,
    work: Value,
    /// The text that belongs at each JSON pointer into `work`.
    long_texts: BTreeMap<String, TextId>,
}

impl DraftRecord {
    pub(super) fn of(work: &SavedWork<&Draft>) -> DraftRecord {
        let mut work = serde_json::to_value(work).expect("a draft is plain data");
        let mut lifted = BTreeMap::new();
        lift_long_texts(&mut work, "", &mut lifted);

        let mut outline = RecordOutline {
            version: VERSION,
            work,
            long_texts: BTreeMap::new(),
        };
        let mut long_texts = BTreeMap::new();
        for (pointer, text) in lifted {
            let id = TextId::of(&text);
            outline.long_texts.insert(pointer, id.clone());
            long_texts.insert(id, text);
        }
        let outline = serde_json::to_string(&outline).expect("an outline is plain data");
        DraftRecord {
            outline,
            long_texts,
        }
    }

    /// Puts a record together again from its parts. Returns `None` if `fetch` cannot find one of
    /// its texts.
    pub(super) async fn assemble(
        outline: String,
        fetch: impl AsyncFn(&TextId) -> Option<String>,
    ) -> Option<DraftRecord> {
        let RecordOutline {
            long_texts: needed, ..
        } = serde_json::from_str(&outline).ok()?;
        let mut long_texts = BTreeMap::new();
        for id in needed.into_values() {
            let text = fetch(&id).await?;
            long_texts.insert(id, text);
        }
        Some(DraftRecord {
            outline,
            long_texts,
        })
    }

    pub fn outline(&self) -> &str {
        &self.outline
    }

    pub fn long_texts(&self) -> &BTreeMap<TextId, String> {
        &self.long_texts
    }

    /// Returns `None` if the record is damaged, or if a newer release wrote it.
    pub(super) fn work(&self) -> Option<SavedWork> {
        let mut outline: RecordOutline = serde_json::from_str(&self.outline).ok()?;
        if outline.version > VERSION {
            return None;
        }
        for (pointer, id) in &outline.long_texts {
            let text = self.long_texts.get(id)?;
            *outline.work.pointer_mut(pointer)? = Value::String(text.clone());
        }
        serde_json::from_value(outline.work).ok()
    }
}

/// Moves each long text within `value` to `lifted`, under its JSON pointer (RFC 6901). `pointer` is
/// that of `value` itself.
fn lift_long_texts(value: &mut Value, pointer: &str, lifted: &mut BTreeMap<String, String>) {
    match value {
        Value::String(text) if text.len() >= LONG_TEXT_BYTES => {
            lifted.insert(pointer.to_owned(), mem::take(text));
        }
        Value::Array(items) => {
            for (position, item) in items.iter_mut().enumerate() {
                lift_long_texts(item, &format!("{pointer}/{position}"), lifted);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let escaped_name = name.replace('~', "~0").replace('/', "~1");
                lift_long_texts(field, &format!("{pointer}/{escaped_name}"), lifted);
            }
        }
        _ => {}
    }
}
