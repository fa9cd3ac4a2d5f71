//! The drafts in the database, each known by a small label: which to offer to the user, and which
//! to delete.
//!
//! A draft is saved under a new id at each visit, so the database holds a chain of versions. Only
//! the last is offered. The others stay for a few days, because a duplicated tab may still refer to
//! one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::record::{DraftId, TextId};
use crate::draft::Draft;

const DAY_MS: f64 = 86_400_000.0;
/// A page is never told that its tab has closed, so a draft expires by its age.
const DRAFT_LIFE_MS: f64 = 90.0 * DAY_MS;
const SUPERSEDED_LIFE_MS: f64 = 7.0 * DAY_MS;
const QUERY_CHARACTERS_SHOWN: usize = 160;

/// What can be told of a stored draft without reading it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DraftLabel {
    pub title: String,
    /// The start of its query, on one line.
    pub query: String,
    /// In milliseconds since 1970.
    pub saved_at_ms: f64,
    is_edited: bool,
    /// The version that this one continues.
    earlier: Option<DraftId>,
    long_texts: Vec<TextId>,
}

impl DraftLabel {
    pub(super) fn new(
        draft: &Draft,
        earlier: Option<DraftId>,
        long_texts: Vec<TextId>,
        saved_at_ms: f64,
    ) -> DraftLabel {
        let title = draft.shown().title.as_deref().unwrap_or("Your scenario");
        let words = draft.script().query().split_whitespace();
        let on_one_line = words.flat_map(|word| word.chars().chain([' ']));
        DraftLabel {
            title: title.to_owned(),
            query: on_one_line.take(QUERY_CHARACTERS_SHOWN).collect(),
            saved_at_ms,
            is_edited: draft.is_edited(),
            earlier,
            long_texts,
        }
    }
}

/// The label of every draft in the database.
pub struct DraftLabels(BTreeMap<DraftId, DraftLabel>);

impl FromIterator<(DraftId, DraftLabel)> for DraftLabels {
    fn from_iter<I: IntoIterator<Item = (DraftId, DraftLabel)>>(labels: I) -> DraftLabels {
        DraftLabels(labels.into_iter().collect())
    }
}

impl DraftLabels {
    /// The drafts to offer, newest first.
    pub fn offered(&self) -> Vec<(DraftId, DraftLabel)> {
        let superseded = self.superseded();
        let mut offered = Vec::new();
        for (id, label) in &self.0 {
            if label.is_edited && !superseded.contains(id) {
                offered.push((id.clone(), label.clone()));
            }
        }
        offered.sort_by(|(_, one), (_, other)| other.saved_at_ms.total_cmp(&one.saved_at_ms));
        offered
    }

    pub fn expired(&self, now_ms: f64) -> Vec<DraftId> {
        let superseded = self.superseded();
        let mut expired = Vec::new();
        for (id, label) in &self.0 {
            let life_ms = if superseded.contains(id) {
                SUPERSEDED_LIFE_MS
            } else {
                DRAFT_LIFE_MS
            };
            if now_ms - label.saved_at_ms > life_ms {
                expired.push(id.clone());
            }
        }
        expired
    }

    /// A draft and all its earlier versions, which may hold data that the user has since removed.
    pub fn versions_of(&self, id: &DraftId) -> Vec<DraftId> {
        let superseded = self.superseded();
        let version_before = |id: &&DraftId| {
            let earlier = self.0.get(*id)?.earlier.as_ref()?;
            superseded.contains(earlier).then_some(earlier)
        };
        std::iter::successors(Some(id), version_before)
            .cloned()
            .collect()
    }

    /// The long texts that are still needed once some drafts have been deleted.
    pub fn texts_in_use_without(&self, deleted: &[DraftId]) -> BTreeSet<&str> {
        let kept = self.0.iter().filter(|(id, _)| !deleted.contains(id));
        kept.flat_map(|(_, label)| &label.long_texts)
            .map(TextId::as_str)
            .collect()
    }

    /// The versions that a later one continues. A version that its own tab has saved again since
    /// then is a draft in its own right.
    fn superseded(&self) -> BTreeSet<&DraftId> {
        let mut superseded = BTreeSet::new();
        for later in self.0.values() {
            if let Some(earlier_id) = &later.earlier
                && let Some(earlier) = self.0.get(earlier_id)
                && earlier.saved_at_ms <= later.saved_at_ms
            {
                superseded.insert(earlier_id);
            }
        }
        superseded
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(name: &str) -> DraftId {
        DraftId::new(name.into())
    }

    fn ids(names: &[&str]) -> Vec<DraftId> {
        names.iter().map(|name| id(name)).collect()
    }

    /// One draft in three versions, and another whose tab was duplicated and then edited again.
    /// Each version has a long text that is named after it.
    fn two_drafts_and_a_copy() -> DraftLabels {
        let draft = Draft::of_file(String::new());
        let saved = |name: &str, earlier: Option<&str>, day: f64| {
            let text: TextId = serde_json::from_value(name.into()).unwrap();
            (
                id(name),
                DraftLabel::new(&draft, earlier.map(id), vec![text], day * DAY_MS),
            )
        };
        DraftLabels::from_iter([
            saved("first", None, 0.0),
            saved("second", Some("first"), 1.0),
            saved("third", Some("second"), 2.0),
            saved("copy", Some("original"), 3.0),
            saved("original", None, 4.0),
        ])
    }

    #[test]
    fn a_label_that_was_saved_in_format_1_is_still_offered() {
        let json = concat!(
            r#"{"title":"a","query":"b","saved_at_ms":1.0,"is_edited":true,"#,
            r#""earlier":"c","long_texts":["d"]}"#
        );
        let labels = DraftLabels::from_iter([(id("kept"), serde_json::from_str(json).unwrap())]);
        assert_eq!(labels.offered().len(), 1);
        assert_eq!(labels.texts_in_use_without(&[]), ["d"].into());
    }

    #[test]
    fn only_the_last_version_of_each_draft_is_offered() {
        let labels = two_drafts_and_a_copy();
        let offered: Vec<DraftId> = labels.offered().into_iter().map(|(id, _)| id).collect();
        assert_eq!(offered, ids(&["original", "copy", "third"]));
        assert_eq!(
            labels.versions_of(&id("third")),
            ids(&["third", "second", "first"])
        );
        assert_eq!(labels.versions_of(&id("copy")), ids(&["copy"]));
    }

    #[test]
    fn earlier_versions_expire_first_and_free_their_texts() {
        let labels = two_drafts_and_a_copy();
        assert_eq!(labels.expired(7.5 * DAY_MS), ids(&["first"]));
        let expired = labels.expired(92.5 * DAY_MS);
        assert_eq!(expired, ids(&["first", "second", "third"]));
        assert_eq!(
            labels.texts_in_use_without(&expired),
            ["copy", "original"].into()
        );
    }
}
