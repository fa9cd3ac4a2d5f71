//! The heap state backend: Flink's `HashMapStateBackend`.
//!
//! Each key group is a hash table behind a reference count. A snapshot shares the tables, and the
//! first write after it copies the one table that it touches. Flink's `CopyOnWriteStateMap` serves
//! the same end: the task can go on while its snapshot is being written.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::backend::{BackendSnapshot, StateBackend, StateScan};
use super::entries::{EntryKey, StateEntries};
use super::key::{Key, KeyGroup, KeyNamespace};
use super::key_group_state::KeyGroupEntries;
use crate::data::{Row, Value};
use crate::flink::time::Window;

#[derive(Clone, Default)]
pub struct HeapBackend {
    groups: BTreeMap<KeyGroup, Rc<KeyGroupEntries>>,
    entry_count: usize,
}

impl StateBackend for HeapBackend {
    fn get(&self, namespace: &KeyNamespace) -> Option<Cow<'_, StateEntries>> {
        let group = self.groups.get(&namespace.group())?;
        group.get(namespace).map(Cow::Borrowed)
    }

    fn update(&mut self, namespace: &KeyNamespace, change: &mut dyn FnMut(&mut StateEntries)) {
        let group = Rc::make_mut(self.groups.entry(namespace.group()).or_default());
        group.update(namespace, |entries| {
            self.entry_count -= entries.len();
            change(entries);
            self.entry_count += entries.len();
        });
    }

    fn get_entry(&mut self, namespace: &KeyNamespace, entry: EntryKey) -> Option<Row> {
        self.get(namespace)?.0.get(&entry).cloned()
    }

    fn add_to_entry(&mut self, namespace: &KeyNamespace, entry: EntryKey, amount: i64) {
        self.update(namespace, &mut |entries| {
            let value = entries
                .0
                .entry(entry.clone())
                .or_insert_with(|| vec![Value::Int(0)]);
            *value = vec![Value::Int(value[0].cell().int().wrapping_add(amount))];
        });
    }

    fn windows_of(&self, key: &Key, first: Window) -> StateScan<'_, Window> {
        let windows = self
            .groups
            .get(&key.group())
            .map(|group| group.windows_of(key, first));
        let windows = windows.into_iter().flatten();
        Box::new(windows.map(|(window, entries)| (window, Cow::Borrowed(entries))))
    }

    fn namespaces(&self) -> StateScan<'_, KeyNamespace> {
        let namespaces = self.groups.values().flat_map(|group| group.namespaces());
        Box::new(namespaces.map(|(namespace, entries)| (namespace, Cow::Borrowed(entries))))
    }

    fn namespace_count(&self) -> usize {
        self.groups
            .values()
            .map(|group| group.namespace_count())
            .sum()
    }

    fn entry_count(&self) -> usize {
        self.entry_count
    }

    fn export(&self) -> Vec<(KeyGroup, Rc<KeyGroupEntries>)> {
        let in_use = self
            .groups
            .iter()
            .filter(|(_, entries)| !entries.is_empty());
        in_use
            .map(|(group, entries)| (*group, entries.clone()))
            .collect()
    }

    fn import(&mut self, group: KeyGroup, entries: Rc<KeyGroupEntries>) {
        let counts = entries
            .unsorted_namespaces()
            .map(|(_, entries)| entries.len());
        self.entry_count += counts.sum::<usize>();
        self.groups.insert(group, entries);
    }

    fn snapshot(&mut self) -> BackendSnapshot {
        BackendSnapshot {
            groups: self.export(),
            files: Vec::new(),
        }
    }

    fn clone_box(&self) -> Box<dyn StateBackend> {
        Box::new(self.clone())
    }
}
