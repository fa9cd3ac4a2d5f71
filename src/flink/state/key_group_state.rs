//! The state of one key group: the unit that a snapshot stores, and that a rescale hands to another
//! subtask.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexMap;
use nohash_hasher::BuildNoHashHasher;
use serde::{Deserialize, Serialize};

use super::entries::{StateEntries, StateId};
use super::key::{Key, KeyGroup, KeyNamespace};
use super::size;
use super::timers::KeyGroupTimers;
use crate::base::sorting::Sorting;
use crate::base::units::Bytes;
use crate::data::Row;
use crate::flink::time::Window;

/// A key group's entries and timers. A clone shares both.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KeyGroupState {
    pub(super) entries: Rc<KeyGroupEntries>,
    pub(super) timers: Rc<KeyGroupTimers>,
}

impl KeyGroupState {
    pub fn without_timers(&self) -> KeyGroupState {
        KeyGroupState {
            entries: self.entries.clone(),
            timers: Rc::default(),
        }
    }

    /// Each key that has state, in order.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.entries.sorted_keys().into_iter().map(|(key, _)| key)
    }

    /// The logical size of the entries and the timers.
    pub fn size(&self) -> Bytes {
        self.entries.size() + self.timers.size()
    }

    /// Each element of each list of operator state, with the handle of its list.
    pub fn operator_list_elements(&self) -> impl Iterator<Item = (StateId, &Row)> {
        let lists = self
            .entries
            .get(&KeyNamespace::of_group(KeyGroup::OPERATOR_STATE));
        let elements = lists.into_iter().flat_map(|lists| &lists.0);
        elements.map(|(entry, element)| (entry.state, element))
    }
}

/// The entries of one key group, in a hash table by key. This is Flink's `StateMap`.
///
/// Nothing that a user sees depends on the order of the table: whatever walks it sorts the keys.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KeyGroupEntries {
    keys: IndexMap<Key, NamespacesOfKey, BuildNoHashHasher<Key>>,
    /// The page shows this in every frame, so it is kept and not counted.
    namespace_count: usize,
}

/// A key's windows are kept in order, so that a window can find its slices or its neighbours.
#[derive(Clone, Default, Serialize, Deserialize)]
struct NamespacesOfKey {
    outside_windows: StateEntries,
    windows: BTreeMap<Window, StateEntries>,
}

impl KeyGroupEntries {
    pub(super) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub(super) fn namespace_count(&self) -> usize {
        self.namespace_count
    }

    pub(super) fn get(&self, namespace: &KeyNamespace) -> Option<&StateEntries> {
        let of_key = self.keys.get(namespace.key())?;
        match namespace.window() {
            Some(window) => of_key.windows.get(&window),
            None => Some(&of_key.outside_windows).filter(|entries| !entries.is_empty()),
        }
    }

    /// Lets `change` work on the entries of a namespace, and forgets whatever is left empty.
    pub(super) fn update(
        &mut self,
        namespace: &KeyNamespace,
        change: impl FnOnce(&mut StateEntries),
    ) {
        let slot = self.keys.entry(namespace.key().clone());
        let position = slot.index();
        let of_key = slot.or_default();
        self.namespace_count -= of_key.count();
        match namespace.window() {
            None => change(&mut of_key.outside_windows),
            Some(window) => {
                let entries = of_key.windows.entry(window).or_default();
                change(entries);
                if entries.is_empty() {
                    of_key.windows.remove(&window);
                }
            }
        }
        self.namespace_count += of_key.count();
        if of_key.count() == 0 {
            self.keys.swap_remove_index(position);
        }
    }

    pub(super) fn windows_of(
        &self,
        key: &Key,
        first: Window,
    ) -> impl Iterator<Item = (Window, &StateEntries)> + use<'_> {
        let windows = self
            .keys
            .get(key)
            .map(|of_key| of_key.windows.range(first..));
        windows
            .into_iter()
            .flatten()
            .map(|(window, entries)| (*window, entries))
    }

    /// In order of key, and then of window.
    pub(super) fn namespaces(&self) -> impl Iterator<Item = (KeyNamespace, &StateEntries)> {
        self.sorted_keys()
            .into_iter()
            .flat_map(|(key, of_key)| of_key.namespaces(key))
    }

    /// For sums and counts, which need no order.
    pub(super) fn unsorted_namespaces(
        &self,
    ) -> impl Iterator<Item = (KeyNamespace, &StateEntries)> {
        self.keys
            .iter()
            .flat_map(|(key, of_key)| of_key.namespaces(key))
    }

    fn sorted_keys(&self) -> Vec<(&Key, &NamespacesOfKey)> {
        let mut keys = Vec::from_iter(&self.keys);
        keys.order_by_key(|(key, _)| *key);
        keys
    }

    fn size(&self) -> Bytes {
        let mut total = Bytes(0);
        for (namespace, entries) in self.unsorted_namespaces() {
            for (entry, value) in &entries.0 {
                total += size::of_entry(&namespace, &entry.key, value);
            }
        }
        total
    }
}

impl NamespacesOfKey {
    fn count(&self) -> usize {
        self.windows.len() + usize::from(!self.outside_windows.is_empty())
    }

    fn namespaces(&self, key: &Key) -> impl Iterator<Item = (KeyNamespace, &StateEntries)> {
        let in_windows = self
            .windows
            .iter()
            .map(|(window, entries)| (Some(*window), entries));
        std::iter::once((None, &self.outside_windows))
            .filter(|(_, entries)| !entries.is_empty())
            .chain(in_windows)
            .map(|(window, entries)| (KeyNamespace::new(key.clone(), window), entries))
    }
}
