//! All the state of one subtask: its entries in a backend, and its timers.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::backend::{StateBackend, StateScan};
use super::codec::StateValue;
use super::entries::StateEntries;
use super::handles::ValueState;
use super::heap::HeapBackend;
use super::key::{Key, KeyGroup, KeyNamespace};
use super::key_group_state::{KeyGroupEntries, KeyGroupState};
use super::lsm::{self, LsmBackend, LsmEvent, LsmOptions, LsmTree, SstFile};
use super::timers::TimerService;
use crate::flink::time::{EventTime, Window};

#[derive(Clone)]
pub struct KeyedState {
    backend: Box<dyn StateBackend>,
    timers: TimerService,
}

/// What a checkpoint saves of a subtask's keyed state.
pub struct KeyedStateSnapshot {
    /// With the LSM backend these hold only the timers.
    pub groups: BTreeMap<KeyGroup, KeyGroupState>,
    /// The files of the LSM backend, oldest first.
    pub files: Vec<Rc<SstFile>>,
}

impl KeyedStateSnapshot {
    /// Puts the entries of the files into their key groups. The result is the same whichever
    /// backend wrote the snapshot, so a job can be restored on the other.
    pub fn into_key_groups(mut self) -> BTreeMap<KeyGroup, KeyGroupState> {
        for (group, entries) in lsm::key_groups_in_files(&self.files) {
            self.groups.entry(group).or_default().entries = entries;
        }
        self.groups
    }
}

impl Default for KeyedState {
    fn default() -> KeyedState {
        KeyedState::new(None)
    }
}

/// What operators use.
impl KeyedState {
    /// Without options for an LSM tree, the entries are kept on the heap.
    pub fn new(lsm: Option<LsmOptions>) -> KeyedState {
        let backend: Box<dyn StateBackend> = match lsm {
            Some(options) => Box::new(LsmBackend::new(options)),
            None => Box::new(HeapBackend::default()),
        };
        KeyedState {
            backend,
            timers: TimerService::default(),
        }
    }

    /// `None` if the namespace has no state.
    pub fn get(&self, namespace: &KeyNamespace) -> Option<Cow<'_, StateEntries>> {
        self.backend.get(namespace)
    }

    /// Lets `change` read and write the entries of a namespace, and returns its result.
    pub fn update<T>(
        &mut self,
        namespace: &KeyNamespace,
        change: impl FnOnce(&mut StateEntries) -> T,
    ) -> T {
        // A trait object cannot take a generic `FnOnce`, so it gets an `FnMut` that wraps one.
        let mut change = Some(change);
        let mut result = None;
        self.backend.update(namespace, &mut |entries| {
            result = change.take().map(|change| change(entries));
        });
        result.expect("a backend calls `change` exactly once")
    }

    /// Removes all the entries of a namespace, and returns them.
    pub fn take(&mut self, namespace: &KeyNamespace) -> StateEntries {
        self.update(namespace, std::mem::take)
    }

    /// Reads one value. On the LSM backend this is a point lookup, where `get` is a range scan.
    pub fn read_value<T: StateValue>(
        &mut self,
        namespace: &KeyNamespace,
        handle: &ValueState<T>,
    ) -> Option<T> {
        self.backend
            .get_entry(namespace, handle.entry_key())
            .map(T::from_row)
    }

    /// Adds to a number. The LSM backend only notes the amount, and so does not have to read.
    pub fn add(&mut self, namespace: &KeyNamespace, handle: &ValueState<i64>, amount: i64) {
        self.backend
            .add_to_entry(namespace, handle.entry_key(), amount);
    }

    /// The windows that start at `from` or later and in which a key has state, in order.
    pub fn windows_of(&self, key: &Key, from: EventTime) -> StateScan<'_, Window> {
        self.backend.windows_of(key, Window::first_from(from))
    }

    pub fn timers(&self) -> &TimerService {
        &self.timers
    }

    pub fn timers_mut(&mut self) -> &mut TimerService {
        &mut self.timers
    }

    pub fn entry_count(&self) -> usize {
        self.backend.entry_count()
    }
}

/// What the runtime and the page use.
impl KeyedState {
    /// Every namespace that has state, in order.
    pub fn namespaces(&self) -> StateScan<'_, KeyNamespace> {
        self.backend.namespaces()
    }

    pub fn namespace_count(&self) -> usize {
        self.backend.namespace_count()
    }

    pub fn is_empty(&self) -> bool {
        self.entry_count() == 0 && self.timers.count() == 0
    }

    pub fn lsm_tree(&self) -> Option<&LsmTree> {
        self.backend.lsm_tree()
    }

    /// Drops the next state whose time to live has run out, and returns its namespace. State for
    /// which `postponed` returns a later deadline stays until then.
    pub fn expire_next(
        &mut self,
        now: EventTime,
        postponed: impl Fn(&StateEntries) -> Option<EventTime>,
    ) -> Option<KeyNamespace> {
        loop {
            let timer = self.timers.pop_expired(now)?;
            let namespace = timer.namespace;
            if let Some(later) = self.get(&namespace).and_then(|entries| postponed(&entries)) {
                self.timers.expire_at(later, namespace, timer.entry);
                continue;
            }
            let was_there = match timer.entry {
                Some(entry) => self
                    .update(&namespace, |entries| entries.0.remove(&entry))
                    .is_some(),
                None => !self.take(&namespace).is_empty(),
            };
            if was_there {
                return Some(namespace);
            }
        }
    }

    /// Lets compaction get on, and returns what the backend has done since it was last asked.
    pub fn run_background_work(&mut self, now: EventTime) -> Vec<LsmEvent> {
        self.backend.run_background_work(now)
    }

    pub fn background_work_due(&self) -> Option<EventTime> {
        self.backend.background_work_due()
    }

    pub fn snapshot(&mut self) -> KeyedStateSnapshot {
        let snapshot = self.backend.snapshot();
        KeyedStateSnapshot {
            groups: self.with_timers(snapshot.groups),
            files: snapshot.files,
        }
    }

    /// Every key group that holds anything, whichever backend it is in.
    pub fn export(&self) -> BTreeMap<KeyGroup, KeyGroupState> {
        self.with_timers(self.backend.export())
    }

    /// Takes in a key group, from a checkpoint or from the subtask that owned it before.
    pub fn import(&mut self, group: KeyGroup, state: KeyGroupState) {
        self.backend.import(group, state.entries);
        self.timers.import(group, state.timers);
    }

    /// See [`StateBackend::finish_restore`].
    pub fn finish_restore(&mut self, own_files: Option<Vec<Rc<SstFile>>>) {
        self.backend.finish_restore(own_files);
    }

    /// Removes some key groups, and returns the state of each for its new owner to import.
    pub fn remove_groups(&mut self, groups: &[KeyGroup]) -> Vec<KeyGroupState> {
        let mut all = self.export();
        let mut removed = Vec::new();
        for &group in groups {
            let state = all.remove(&group).unwrap_or_default();
            for (namespace, _) in state.entries.namespaces() {
                self.take(&namespace);
            }
            self.timers.remove_group(group);
            removed.push(state);
        }
        removed
    }

    fn with_timers(
        &self,
        entries: Vec<(KeyGroup, Rc<KeyGroupEntries>)>,
    ) -> BTreeMap<KeyGroup, KeyGroupState> {
        let mut groups: BTreeMap<KeyGroup, KeyGroupState> = BTreeMap::new();
        for (group, entries) in entries {
            groups.entry(group).or_default().entries = entries;
        }
        for (group, timers) in self.timers.export() {
            groups.entry(group).or_default().timers = timers;
        }
        groups
    }
}
