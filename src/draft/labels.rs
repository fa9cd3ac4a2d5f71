//! The drafts in the database, each known by a small label: which to offer to the user, and which
//! to delete.
//!
//! A draft is saved under a new id at each visit, so the database holds a chain of versions. Only
//! the last is offered. The others stay for a few days, because a duplicated tab may still refer to
//! one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Draft, DraftId, TextId};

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
        let words = draft
            .script()
            .query()
            .split_whitespace()
            .flat_map(|word| word.chars().chain([' ']));
        DraftLabel {
            title: draft
                .shown()
                .title
                .clone()
                .unwrap_or_else(|| "Your scenario".into()),
            query: words.take(QUERY_CHARACTERS_SHOWN).collect(),
            saved_at_ms,
            is_edited: draft.is_edited(),
            earlier,
            long_texts,
        }
    }
}

/// The label of every draft in the database.
#[derive(Default)]
pub struct Labels(BTreeMap<DraftId, DraftLabel>);

impl FromIterator<(DraftId, DraftLabel)> for Labels {
    fn from_iter<I: IntoIterator<Item = (DraftId, DraftLabel)>>(labels: I) -> Labels {
        Labels(labels.into_iter().collect())
    }
}

impl Labels {
    /// The versions that a later one continues. One that its own tab has saved again since is a
    /// draft in its own right.
    fn superseded(&self) -> BTreeSet<&DraftId> {
        let mut superseded = BTreeSet::new();
        for later in self.0.values() {
            let earlier = later
                .earlier
                .as_ref()
                .and_then(|id| self.0.get_key_value(id));
            superseded.extend(
                earlier
                    .filter(|(_, earlier)| earlier.saved_at_ms <= later.saved_at_ms)
                    .map(|(id, _)| id),
            );
        }
        superseded
    }

    /// The drafts to offer, newest first.
    pub fn offered(&self) -> Vec<(DraftId, DraftLabel)> {
        let superseded = self.superseded();
        let latest = self
            .0
            .iter()
            .filter(|(id, label)| label.is_edited && !superseded.contains(id));
        let mut offered: Vec<_> = latest
            .map(|(id, label)| (id.clone(), label.clone()))
            .collect();
        offered.sort_by(|(_, one), (_, other)| other.saved_at_ms.total_cmp(&one.saved_at_ms));
        offered
    }

    pub fn expired(&self, now_ms: f64) -> Vec<DraftId> {
        let superseded = self.superseded();
        let life_ms = |id: &DraftId| {
            if superseded.contains(id) {
                SUPERSEDED_LIFE_MS
            } else {
                DRAFT_LIFE_MS
            }
        };
        let expired = self
            .0
            .iter()
            .filter(|(id, label)| now_ms - label.saved_at_ms > life_ms(id));
        expired.map(|(id, _)| id.clone()).collect()
    }

    /// A draft and all its earlier versions, which may hold data that the user has since removed.
    pub fn versions_of(&self, id: &DraftId) -> Vec<DraftId> {
        let superseded = self.superseded();
        let earlier = |id: &&DraftId| {
            self.0
                .get(*id)?
                .earlier
                .as_ref()
                .filter(|earlier| superseded.contains(earlier))
        };
        std::iter::successors(Some(id), earlier).cloned().collect()
    }

    /// The long texts that are still needed once some drafts have been deleted.
    pub fn texts_in_use_without(&self, deleted: &[DraftId]) -> BTreeSet<&str> {
        let kept = self.0.iter().filter(|(id, _)| !deleted.contains(id));
        kept.flat_map(|(_, label)| &label.long_texts)
            .map(TextId::as_str)
            .collect()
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

    #[test]
    fn a_label_that_was_saved_in_format_1_is_still_offered() {
        let kept = r#"{"title":"a","query":"b","saved_at_ms":1.0,"is_edited":true,"earlier":"c","long_texts":["d"]}"#;
        let labels: Labels = [(id("kept"), serde_json::from_str(kept).unwrap())]
            .into_iter()
            .collect();
        assert_eq!(
            (labels.offered().len(), labels.texts_in_use_without(&[])),
            (1, ["d"].into())
        );
    }

    #[test]
    fn only_the_last_version_is_offered_and_the_earlier_ones_go_first() {
        let draft = Draft::of_file(String::new());
        let saved = |name: &str, earlier: Option<&str>, day: f64| {
            let text: TextId = serde_json::from_value(name.into()).unwrap();
            (
                id(name),
                DraftLabel::new(&draft, earlier.map(id), vec![text], day * DAY_MS),
            )
        };
        // The tab of `original` was duplicated, and then edited again.
        let labels: Labels = [
            saved("first", None, 0.0),
            saved("second", Some("first"), 1.0),
            saved("third", Some("second"), 2.0),
            saved("copy", Some("original"), 3.0),
            saved("original", None, 4.0),
        ]
        .into_iter()
        .collect();
        let offered: Vec<DraftId> = labels.offered().into_iter().map(|(id, _)| id).collect();
        assert_eq!(offered, ids(&["original", "copy", "third"]));
        assert_eq!(
            labels.versions_of(&id("third")),
            ids(&["third", "second", "first"])
        );
        assert_eq!(labels.versions_of(&id("copy")), ids(&["copy"]));
        assert_eq!(labels.expired(7.5 * DAY_MS), ids(&["first"]));
        let expired = labels.expired(92.5 * DAY_MS);
        assert_eq!(expired, ids(&["first", "second", "third"]));
        assert_eq!(
            labels.texts_in_use_without(&expired),
            ["copy", "original"].into()
        );
    }
}
