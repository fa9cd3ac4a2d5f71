//! Where the entries of keyed state are kept: Flink's `KeyedStateBackend`.
//!
//! The heap backend keeps them in hash tables, and is the fastest while they fit in memory. The LSM
//! backend stands for RocksDB: it keeps them in immutable sorted files, so that a checkpoint can
//! upload only the files that are new. An operator cannot tell which of the two it runs on.

use std::borrow::Cow;
use std::rc::Rc;

use super::entries::{EntryKey, StateEntries};
use super::key::{Key, KeyGroup, KeyNamespace};
use super::key_group_state::KeyGroupEntries;
use super::lsm::{LsmEvent, LsmTree, SstFile};
use crate::data::Row;
use crate::flink::time::{EventTime, Window};

/// The entries of some namespaces, in order. A backend that has to piece them together from
/// several files returns a copy.
pub type StateScan<'a, K> = Box<dyn Iterator<Item = (K, Cow<'a, StateEntries>)> + 'a>;

/// A backend's entries at one moment. It shares them with the backend, so taking it copies nothing.
#[derive(Default)]
pub struct BackendSnapshot {
    /// From the heap backend, in the order of their key groups.
    pub groups: Vec<(KeyGroup, Rc<KeyGroupEntries>)>,
    /// From the LSM backend, oldest first.
    pub files: Vec<Rc<SstFile>>,
}

pub trait StateBackend {
    fn get(&self, namespace: &KeyNamespace) -> Option<Cow<'_, StateEntries>>;

    /// Lets `change` read and write the entries of a namespace. One that is left empty is
    /// forgotten.
    fn update(&mut self, namespace: &KeyNamespace, change: &mut dyn FnMut(&mut StateEntries));

    /// Reads a single entry, without the others of its namespace.
    fn get_entry(&mut self, namespace: &KeyNamespace, entry: EntryKey) -> Option<Row>;

    /// Adds to an entry that is a single number, and that starts at 0.
    fn add_to_entry(&mut self, namespace: &KeyNamespace, entry: EntryKey, amount: i64);

    /// The windows in which a key has state, from `first` on.
    fn windows_of(&self, key: &Key, first: Window) -> StateScan<'_, Window>;

    /// Every namespace that has state.
    fn namespaces(&self) -> StateScan<'_, KeyNamespace>;

    fn namespace_count(&self) -> usize;

    fn entry_count(&self) -> usize;

    /// All entries by key group, in the same form whichever backend holds them.
    fn export(&self) -> Vec<(KeyGroup, Rc<KeyGroupEntries>)>;

    /// Takes in a key group that it does not have yet.
    fn import(&mut self, group: KeyGroup, entries: Rc<KeyGroupEntries>);

    /// The synchronous part of a checkpoint.
    fn snapshot(&mut self) -> BackendSnapshot;

    /// Ends a restore, after every key group has been imported. `own_files` are those that this
    /// same subtask saved, if it has got back exactly the keys that it had.
    fn finish_restore(&mut self, _own_files: Option<Vec<Rc<SstFile>>>) {}

    /// Lets background work get on, and returns what the backend has done since it was last asked.
    fn run_background_work(&mut self, _now: EventTime) -> Vec<LsmEvent> {
        Vec::new()
    }

    /// When the background work that is under way will be done.
    fn background_work_due(&self) -> Option<EventTime> {
        None
    }

    /// The tree behind an LSM backend, for the picture of its files.
    fn lsm_tree(&self) -> Option<&LsmTree> {
        None
    }

    fn clone_box(&self) -> Box<dyn StateBackend>;
}

impl Clone for Box<dyn StateBackend> {
    fn clone(&self) -> Box<dyn StateBackend> {
        self.clone_box()
    }
}
