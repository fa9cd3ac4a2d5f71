//! Reads several sorted runs as if they were one: RocksDB's `MergingIterator`.
//!
//! Each step takes the least key at the front of any run, and combines the entries that the runs
//! have for it. There are only a few runs, so no heap is needed to find that key.

use super::entry::{LsmEntry, LsmItem, LsmKey};
use crate::flink::state::entries::StateEntries;
use crate::flink::state::key::KeyNamespace;

/// Each key of the runs once, in order, with its combined entry. The runs are given newest first.
pub(super) fn merge_runs(mut runs: Vec<&[LsmItem]>) -> impl Iterator<Item = (&LsmKey, LsmEntry)> {
    std::iter::from_fn(move || {
        let least = runs
            .iter()
            .filter_map(|run| run.first())
            .map(|item| &item.key)
            .min()?;
        let mut combined: Option<LsmEntry> = None;
        for run in &mut runs {
            if let [item, rest @ ..] = *run
                && item.key == *least
            {
                *run = rest;
                combined = Some(match combined {
                    Some(newer) => newer.over(&item.entry),
                    None => item.entry.clone(),
                });
            }
        }
        Some((least, combined?))
    })
}

/// Each namespace that has a value in the runs, in order, with all its values.
pub(super) fn namespaces_in(
    runs: Vec<&[LsmItem]>,
) -> impl Iterator<Item = (&KeyNamespace, StateEntries)> {
    let values = merge_runs(runs).filter_map(|(key, entry)| Some((key, entry.into_value()?)));
    let mut values = values.peekable();
    std::iter::from_fn(move || {
        let &(first, _) = values.peek()?;
        let mut entries = StateEntries::default();
        while let Some((key, value)) = values.next_if(|(key, _)| key.namespace == first.namespace) {
            entries.0.insert(key.entry.clone(), value);
        }
        Some((&first.namespace, entries))
    })
}
