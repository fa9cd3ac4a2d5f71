//! An LSM tree as a state backend: Flink's `RocksDBKeyedStateBackend`.
//!
//! An operator works on all the entries of a namespace at once. The backend reads them with a scan,
//! lets the operator change a copy, and writes the differences as puts and tombstones.

use std::borrow::Cow;
use std::rc::Rc;

use super::entry::{LsmEntry, LsmItem, LsmKey};
use super::event::LsmEvent;
use super::merge::namespaces_in;
use super::options::LsmOptions;
use super::sst_file::{SstFile, newest_first};
use super::tree::LsmTree;
use crate::data::{Row, Value};
use crate::flink::state::backend::{BackendSnapshot, StateBackend, StateScan};
use crate::flink::state::entries::{EntryKey, StateEntries};
use crate::flink::state::key::{Key, KeyGroup, KeyNamespace};
use crate::flink::state::key_group_state::KeyGroupEntries;
use crate::flink::time::{EventTime, Window};

#[derive(Clone)]
pub struct LsmBackend {
    tree: LsmTree,
    /// A tree could only tell this by merging all its files, so it is kept beside the tree.
    entry_count: usize,
}

impl LsmBackend {
    pub fn new(options: LsmOptions) -> LsmBackend {
        LsmBackend {
            tree: LsmTree::open(options, Vec::new()),
            entry_count: 0,
        }
    }

    fn write_differences(
        &mut self,
        namespace: &KeyNamespace,
        before: &StateEntries,
        after: StateEntries,
    ) {
        for entry in before.0.keys() {
            if !after.0.contains_key(entry) {
                self.tree
                    .write(lsm_key(namespace, entry.clone()), LsmEntry::Delete);
            }
        }
        for (entry, value) in after.0 {
            let is_unchanged = before
                .0
                .get(&entry)
                .is_some_and(|old| are_identical(old, &value));
            if !is_unchanged {
                self.tree
                    .write(lsm_key(namespace, entry), LsmEntry::Put(value));
            }
        }
    }
}

impl StateBackend for LsmBackend {
    fn get(&self, namespace: &KeyNamespace) -> Option<Cow<'_, StateEntries>> {
        let (_, entries) = self
            .tree
            .scan(namespace, &|other| other == namespace)
            .next()?;
        Some(Cow::Owned(entries))
    }

    fn update(&mut self, namespace: &KeyNamespace, change: &mut dyn FnMut(&mut StateEntries)) {
        let before = self.get(namespace).unwrap_or_default().into_owned();
        let mut after = before.clone();
        change(&mut after);
        self.entry_count = self.entry_count + after.len() - before.len();
        self.write_differences(namespace, &before, after);
    }

    fn get_entry(&mut self, namespace: &KeyNamespace, entry: EntryKey) -> Option<Row> {
        self.tree.get_and_remember(lsm_key(namespace, entry))
    }

    fn add_to_entry(&mut self, namespace: &KeyNamespace, entry: EntryKey, amount: i64) {
        let key = lsm_key(namespace, entry);
        // RocksDB would not read here. This read only keeps the count of entries right.
        if self.tree.get(&key).is_none() {
            self.entry_count += 1;
        }
        self.tree.write(key, LsmEntry::Merge(amount));
    }

    fn windows_of(&self, key: &Key, first: Window) -> StateScan<'_, Window> {
        let first = KeyNamespace::new(key.clone(), Some(first));
        let of_key = self.tree.scan(&first, &|other| other.key() == key);
        Box::new(
            of_key.filter_map(|(namespace, entries)| {
                Some((namespace.window()?, Cow::Owned(entries)))
            }),
        )
    }

    fn namespaces(&self) -> StateScan<'_, KeyNamespace> {
        let namespaces = namespaces_in(self.tree.runs().collect());
        Box::new(namespaces.map(|(namespace, entries)| (namespace.clone(), Cow::Owned(entries))))
    }

    fn namespace_count(&self) -> usize {
        namespaces_in(self.tree.runs().collect()).count()
    }

    fn entry_count(&self) -> usize {
        self.entry_count
    }

    fn export(&self) -> Vec<(KeyGroup, Rc<KeyGroupEntries>)> {
        key_groups_in(self.tree.runs().collect())
    }

    fn import(&mut self, _group: KeyGroup, entries: Rc<KeyGroupEntries>) {
        for (namespace, entries) in entries.namespaces() {
            self.entry_count += entries.len();
            for (entry, value) in &entries.0 {
                self.tree.load(
                    lsm_key(&namespace, entry.clone()),
                    LsmEntry::Put(value.clone()),
                );
            }
        }
    }

    /// After a flush the files hold everything, and they never change. So they are the snapshot.
    fn snapshot(&mut self) -> BackendSnapshot {
        self.tree.flush();
        BackendSnapshot {
            groups: Vec::new(),
            files: self.tree.files().to_vec(),
        }
    }

    /// The subtask's own files hold just what has been imported, and are already in storage. So the
    /// tree goes on with those if it can, and otherwise writes one new file.
    fn finish_restore(&mut self, own_files: Option<Vec<Rc<SstFile>>>) {
        match own_files {
            Some(files) => self.tree = LsmTree::open(self.tree.options(), files),
            None => self.tree.flush(),
        }
    }

    fn run_background_work(&mut self, now: EventTime) -> Vec<LsmEvent> {
        self.tree.compact(now);
        self.tree.take_events()
    }

    fn background_work_due(&self) -> Option<EventTime> {
        self.tree.compaction_done_at()
    }

    fn lsm_tree(&self) -> Option<&LsmTree> {
        Some(&self.tree)
    }

    fn clone_box(&self) -> Box<dyn StateBackend> {
        Box::new(self.clone())
    }
}

/// The entries of a snapshot's files, which are given oldest first, by key group.
pub fn key_groups_in_files(files: &[Rc<SstFile>]) -> Vec<(KeyGroup, Rc<KeyGroupEntries>)> {
    key_groups_in(newest_first(files).collect())
}

fn key_groups_in(runs: Vec<&[LsmItem]>) -> Vec<(KeyGroup, Rc<KeyGroupEntries>)> {
    let mut groups = Vec::new();
    let mut namespaces = namespaces_in(runs).peekable();
    while let Some(group) = namespaces.peek().map(|(namespace, _)| namespace.group()) {
        let mut of_group = KeyGroupEntries::default();
        while let Some((namespace, entries)) = namespaces.next_if(|(next, _)| next.group() == group)
        {
            of_group.update(namespace, |empty| *empty = entries);
        }
        groups.push((group, Rc::new(of_group)));
    }
    groups
}

fn lsm_key(namespace: &KeyNamespace, entry: EntryKey) -> LsmKey {
    LsmKey {
        namespace: namespace.clone(),
        entry,
    }
}

/// Stricter than `==`, by which 0.0 and -0.0 are the same.
fn are_identical(a: &[Value], b: &[Value]) -> bool {
    let is_identical = |pair: (&Value, &Value)| match pair {
        (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
        (a, b) => a == b,
    };
    a.len() == b.len() && a.iter().zip(b).all(is_identical)
}
