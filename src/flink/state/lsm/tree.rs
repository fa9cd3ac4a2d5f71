//! The tree itself: a memtable and a list of files, and the paths that a write and a read take.

use std::rc::Rc;

use super::compaction::Compaction;
use super::entry::{LsmEntry, LsmItem, LsmKey};
use super::event::LsmEvent;
use super::merge::namespaces_in;
use super::options::LsmOptions;
use super::sst_file::{FileName, SstFile, newest_first};
use crate::data::Row;
use crate::flink::state::entries::StateEntries;
use crate::flink::state::key::KeyNamespace;
use crate::flink::time::EventTime;

/// A clone shares the memtable and the files.
#[derive(Clone)]
pub struct LsmTree {
    options: LsmOptions,
    /// Sorted, like a file. RocksDB uses a skip list.
    memtable: Rc<Vec<LsmItem>>,
    /// Oldest first.
    files: Vec<Rc<SstFile>>,
    compaction: Option<Compaction>,
    flush_count: u32,
    /// The key that was last read or written. The page draws the path of a read of it.
    last_key: Option<LsmKey>,
    /// What the log has not been told yet.
    events: Vec<LsmEvent>,
}

/// Writing.
impl LsmTree {
    /// A tree with an empty memtable over these files, oldest first.
    pub(super) fn open(options: LsmOptions, files: Vec<Rc<SstFile>>) -> LsmTree {
        LsmTree {
            options,
            memtable: Rc::default(),
            flush_count: files.last().map_or(0, |file| file.name().last_flush),
            files,
            compaction: None,
            last_key: None,
            events: Vec::new(),
        }
    }

    pub(super) fn options(&self) -> LsmOptions {
        self.options
    }

    /// Writes to the memtable, and flushes it if it is then full.
    pub(super) fn write(&mut self, key: LsmKey, entry: LsmEntry) {
        self.load(key.clone(), entry);
        self.last_key = Some(key);
        if self.is_memtable_full() {
            self.flush();
        }
    }

    /// Writes to the memtable however large that gets, as a restore does.
    pub(super) fn load(&mut self, key: LsmKey, entry: LsmEntry) {
        let memtable = Rc::make_mut(&mut self.memtable);
        match search(memtable, &key) {
            Ok(position) => {
                let older = &mut memtable[position].entry;
                *older = entry.over(older);
            }
            Err(position) => memtable.insert(position, LsmItem { key, entry }),
        }
    }

    /// Turns the memtable into the newest file, unless it is empty.
    pub(super) fn flush(&mut self) {
        if self.memtable.is_empty() {
            return;
        }
        self.flush_count += 1;
        let name = FileName {
            first_flush: self.flush_count,
            last_flush: self.flush_count,
        };
        self.events.push(LsmEvent::Flushed {
            file: name,
            entries: self.memtable.len() as u64,
            is_full: self.is_memtable_full(),
        });
        let items = Rc::unwrap_or_clone(std::mem::take(&mut self.memtable));
        self.files.push(SstFile::write(name, 0, items));
    }

    /// Finishes the compaction that is due, and starts the next. Only one runs at a time.
    pub(super) fn compact(&mut self, now: EventTime) {
        loop {
            if self.compaction.is_none() {
                self.compaction = Compaction::pick(&self.files, self.options, now);
            }
            let Some(due) = self
                .compaction
                .take_if(|compaction| compaction.done_at <= now)
            else {
                return;
            };
            self.events.push(due.finish(&mut self.files));
        }
    }

    pub(super) fn compaction_done_at(&self) -> Option<EventTime> {
        Some(self.compaction.as_ref()?.done_at)
    }

    pub(super) fn take_events(&mut self) -> Vec<LsmEvent> {
        std::mem::take(&mut self.events)
    }

    fn is_memtable_full(&self) -> bool {
        self.memtable.len() >= self.options.memtable_entries
    }
}

/// Reading.
impl LsmTree {
    /// The memtable, and then the files from the newest to the oldest.
    pub fn runs(&self) -> impl Iterator<Item = &[LsmItem]> {
        std::iter::once(&self.memtable[..]).chain(newest_first(&self.files))
    }

    /// What a read finds in each run that it has to look into. A put or a tombstone ends the read.
    pub fn read_path(&self, key: &LsmKey) -> Vec<Option<&LsmEntry>> {
        let mut path = Vec::new();
        for run in self.runs() {
            let found = search(run, key).ok().map(|position| &run[position].entry);
            path.push(found);
            if found.is_some_and(LsmEntry::hides_older) {
                break;
            }
        }
        path
    }

    /// A point lookup.
    pub fn get(&self, key: &LsmKey) -> Option<Row> {
        let mut found = self.read_path(key).into_iter().flatten();
        let newest = found.next()?.clone();
        found.fold(newest, LsmEntry::over).into_value()
    }

    /// A point lookup that the page is to show.
    pub(super) fn get_and_remember(&mut self, key: LsmKey) -> Option<Row> {
        let value = self.get(&key);
        self.last_key = Some(key);
        value
    }

    /// A range scan: the namespaces from `first` on, for as long as they are in range. Unlike a
    /// point lookup, a scan always has to look into every run.
    pub(super) fn scan<'a>(
        &'a self,
        first: &KeyNamespace,
        is_in_range: &dyn Fn(&KeyNamespace) -> bool,
    ) -> impl Iterator<Item = (&'a KeyNamespace, StateEntries)> + use<'a> {
        let part_in_range = |run: &'a [LsmItem]| {
            let from_first = &run[run.partition_point(|item| item.key.namespace < *first)..];
            &from_first[..from_first.partition_point(|item| is_in_range(&item.key.namespace))]
        };
        namespaces_in(self.runs().map(part_in_range).collect())
    }

    /// Oldest first.
    pub fn files(&self) -> &[Rc<SstFile>] {
        &self.files
    }

    /// Whether the file at this position of [`LsmTree::files`] is being merged with others.
    pub fn is_compacting(&self, position: usize) -> bool {
        let compaction = self.compaction.as_ref();
        compaction.is_some_and(|compaction| compaction.positions.contains(&position))
    }

    /// How many entries fill the memtable.
    pub fn memtable_capacity(&self) -> usize {
        self.options.memtable_entries
    }

    /// The key that was last read or written.
    pub fn last_key(&self) -> Option<&LsmKey> {
        self.last_key.as_ref()
    }
}

fn search(run: &[LsmItem], key: &LsmKey) -> Result<usize, usize> {
    run.binary_search_by(|item| item.key.cmp(key))
}
