//! A draft as it is stored.
//!
//! A draft is saved at every keystroke, and may hold many megabytes of data that have not changed.
//! So each long text is lifted out of the JSON and named by its hash. What remains is small, and a
//! text is written only the first time.

use std::collections::BTreeMap;
use std::mem;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::Draft;
use crate::scenario::Contrast;

/// The format of saved work. A later release has to read every earlier one; `tests/drafts/` keeps
/// an example of each.
const VERSION: u32 = 1;
/// A text of this many bytes is stored apart.
const LONG_TEXT_BYTES: usize = 64 << 10;

/// All that a reload brings back.
#[derive(Serialize, Deserialize)]
pub struct SavedWork<D = Draft> {
    pub draft: D,
    pub compare: Option<Contrast>,
}

/// The hash of a long text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TextId(String);

impl TextId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DraftRecord {
    /// An [`Outline`], as JSON.
    outline: String,
    long_texts: BTreeMap<TextId, String>,
}

/// The saved work with an empty string in the place of each long text.
#[derive(Serialize, Deserialize)]
struct Outline {
    version: u32,
    work: Value,
    /// The text that belongs at each JSON pointer into `work`.
    long_texts: BTreeMap<String, TextId>,
}

impl DraftRecord {
    pub(super) fn of(work: &SavedWork<&Draft>) -> DraftRecord {
        let mut work = serde_json::to_value(work).expect("a draft is plain data");
        let mut lifted = Vec::new();
        lift_long_texts(&mut work, "", &mut lifted);

        let mut outline = Outline {
            version: VERSION,
            work,
            long_texts: BTreeMap::new(),
        };
        let mut long_texts = BTreeMap::new();
        for (pointer, text) in lifted {
            let id = TextId(format!("{:032x}", xxh3_128(text.as_bytes())));
            outline.long_texts.insert(pointer, id.clone());
            long_texts.insert(id, text);
        }
        DraftRecord {
            outline: serde_json::to_string(&outline).expect("an outline is plain data"),
            long_texts,
        }
    }

    /// Puts a record together again from its parts. `None` if `fetch` cannot find one of its texts.
    pub(super) async fn assemble(
        outline: String,
        fetch: impl AsyncFn(&TextId) -> Option<String>,
    ) -> Option<DraftRecord> {
        let mut long_texts = BTreeMap::new();
        for id in serde_json::from_str::<Outline>(&outline)
            .ok()?
            .long_texts
            .into_values()
        {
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

    /// `None` if a newer release wrote it.
    pub(super) fn work(&self) -> Option<SavedWork> {
        let mut outline = serde_json::from_str::<Outline>(&self.outline)
            .ok()
            .filter(|it| it.version <= VERSION)?;
        for (pointer, id) in &outline.long_texts {
            *outline.work.pointer_mut(pointer)? = self.long_texts.get(id)?.as_str().into();
        }
        serde_json::from_value(outline.work).ok()
    }
}

fn lift_long_texts(value: &mut Value, pointer: &str, lifted: &mut Vec<(String, String)>) {
    match value {
        Value::String(text) if text.len() >= LONG_TEXT_BYTES => {
            lifted.push((pointer.to_owned(), mem::take(text)))
        }
        Value::Array(items) => {
            for (position, item) in items.iter_mut().enumerate() {
                lift_long_texts(item, &format!("{pointer}/{position}"), lifted);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let name = name.replace('~', "~0").replace('/', "~1");
                lift_long_texts(field, &format!("{pointer}/{name}"), lifted);
            }
        }
        _ => {}
    }
}
