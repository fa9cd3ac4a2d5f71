//! A log-structured merge tree: the state backend that stands for RocksDB.
//!
//! Nothing is changed in place. A write goes to the *memtable*, and a full memtable becomes an
//! immutable sorted *file*. So a key can stand in many places, and a read goes from the newest to
//! the oldest until it knows the answer. *Compaction* merges files in the background, to keep that
//! path short. Because a file never changes, a checkpoint need upload only the files that the last
//! one did not have.

use std::fmt;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::keyed::KeyNamespace;
use super::maps::{MapId, Maps};
use super::size;
use crate::base::settings::{self, Settings, StateBackendType};
use crate::base::units::Bytes;
use crate::data::{Row, Value};
use crate::flink::operators::event::OperatorEvent;
use crate::flink::time::EventTime;

/// Keys sort by key group first, so a group, a key's windows and a window's entries are each one
/// range.
pub type LsmKey = (KeyNamespace, MapId, Row);
pub type LsmItem = (LsmKey, LsmEntry);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LsmEntry {
    Put(Row),
    /// A tombstone, which hides what older files hold.
    Delete,
    /// An amount to add to whatever those hold. Writing it takes no read.
    Merge(i64),
}

/// The flushes whose entries a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileName {
    first: u32,
    last: u32,
}

#[derive(Serialize, Deserialize)]
pub struct SstFile {
    pub name: FileName,
    /// How many compactions its entries have been through.
    pub tier: u32,
    pub items: Vec<LsmItem>,
    #[serde(skip)]
    pub bytes: Rc<[u8]>,
}

#[derive(Clone, Copy)]
pub struct LsmOptions {
    pub memtable_entries: usize,
    /// How many files of one tier start a compaction. With 0, none does.
    compaction_files: usize,
    compaction_ms: i64,
}

#[derive(Clone)]
pub struct LsmTree {
    pub options: LsmOptions,
    /// Sorted, like a file.
    pub memtable: Rc<Vec<LsmItem>>,
    /// Oldest first.
    pub files: Vec<Rc<SstFile>>,
    /// The positions of the files that are being merged, and when that will be done.
    pub compaction: Option<(std::ops::Range<usize>, EventTime)>,
    flushes: u32,
    /// What was last read or written.
    pub last_key: Option<LsmKey>,
    pub(crate) remarks: Vec<OperatorEvent>,
}

impl LsmEntry {
    /// What this entry and an older one of the same key say together.
    fn over(self, older: &LsmEntry) -> LsmEntry {
        match (self, older) {
            (LsmEntry::Merge(amount), LsmEntry::Merge(earlier)) => {
                LsmEntry::Merge(amount.wrapping_add(*earlier))
            }
            (LsmEntry::Merge(amount), LsmEntry::Put(row)) => {
                LsmEntry::Put(vec![Value::Int(row[0].cell().int().wrapping_add(amount))])
            }
            (LsmEntry::Merge(amount), LsmEntry::Delete) => LsmEntry::Put(vec![Value::Int(amount)]),
            (settled, _) => settled,
        }
    }

    /// Once nothing older is left.
    fn value(self) -> Option<Row> {
        if let LsmEntry::Put(row) = self.over(&LsmEntry::Delete) {
            Some(row)
        } else {
            None
        }
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last {
            self.first.fmt(formatter)
        } else {
            write!(formatter, "{}–{}", self.first, self.last)
        }
    }
}

impl SstFile {
    fn write(name: FileName, tier: u32, items: Vec<LsmItem>) -> Rc<SstFile> {
        let file = SstFile {
            name,
            tier,
            items,
            bytes: Rc::default(),
        };
        Rc::new(SstFile {
            bytes: postcard::to_allocvec(&file)
                .expect("state is plain data")
                .into(),
            ..file
        })
    }

    pub fn read(bytes: &Rc<[u8]>) -> Rc<SstFile> {
        Rc::new(SstFile {
            bytes: bytes.clone(),
            ..postcard::from_bytes(bytes).expect("storage gives back what was written")
        })
    }

    /// The logical size of the file's entries. A tombstone is a key with no value.
    pub fn size(&self) -> Bytes {
        let size_of_item = |((scope, _, entry_key), entry): &LsmItem| match entry {
            LsmEntry::Put(value) => size::of_entry(scope, entry_key, value),
            LsmEntry::Merge(amount) => size::of_entry(scope, entry_key, &[Value::Int(*amount)]),
            LsmEntry::Delete => size::of_entry(scope, entry_key, &[]),
        };
        self.items.iter().map(size_of_item).sum()
    }

    fn may_hold(&self, key: &LsmKey) -> bool {
        self.items
            .first()
            .zip(self.items.last())
            .is_some_and(|(first, last)| first.0 <= *key && *key <= last.0)
    }
}

impl LsmOptions {
    /// `None` if state is kept on the heap.
    pub fn of(settings: &Settings) -> Option<LsmOptions> {
        (settings.get(&settings::STATE_BACKEND) != StateBackendType::HashMap).then(|| LsmOptions {
            memtable_entries: settings.get(&settings::MEMTABLE_ENTRIES) as usize,
            compaction_files: settings.get(&settings::COMPACTION_FILES) as usize,
            compaction_ms: settings.get(&settings::COMPACTION_TIME).whole_millis() as i64,
        })
    }
}

fn find(run: &[LsmItem], key: &LsmKey) -> Result<usize, usize> {
    run.binary_search_by(|(known, _)| known.cmp(key))
}

/// Goes through sorted runs, given newest first, in the order of their keys. Each key comes once.
fn merged(mut runs: Vec<&[LsmItem]>) -> impl Iterator<Item = (&LsmKey, LsmEntry)> {
    std::iter::from_fn(move || {
        let least = runs
            .iter()
            .filter_map(|run| run.first())
            .map(|(key, _)| key)
            .min()?;
        let holders = runs
            .iter_mut()
            .filter(|run| run.first().is_some_and(|(key, _)| key == least));
        let mut entries = holders
            .filter_map(|run| run.split_off_first())
            .map(|(_, entry)| entry);
        let newest = entries.next()?.clone();
        Some((least, entries.fold(newest, LsmEntry::over)))
    })
}

/// Each scope that sorted runs, given newest first, hold anything for.
pub fn scopes_in(runs: Vec<&[LsmItem]>) -> impl Iterator<Item = (&KeyNamespace, Maps)> {
    let mut live = merged(runs)
        .filter_map(|(key, entry)| Some((key, entry.value()?)))
        .peekable();
    std::iter::from_fn(move || {
        let (scope, mut maps) = (&live.peek()?.0.0, Maps::default());
        while let Some(((_, map, entry), row)) = live.next_if(|((other, ..), _)| other == scope) {
            maps.put(*map, entry.clone(), row);
        }
        Some((scope, maps))
    })
}

impl LsmTree {
    pub fn new(options: LsmOptions) -> LsmTree {
        let (memtable, files, compaction, flushes, last_key, remarks) = Default::default();
        LsmTree {
            options,
            memtable,
            files,
            compaction,
            flushes,
            last_key,
            remarks,
        }
    }

    /// Newest first.
    pub fn runs(&self) -> impl Iterator<Item = &[LsmItem]> {
        [&self.memtable[..]]
            .into_iter()
            .chain(self.files.iter().rev().map(|file| &file.items[..]))
    }

    /// What a read finds in each of the runs that it has to look into. A put or a tombstone ends
    /// it.
    pub fn read_path(&self, key: &LsmKey) -> Vec<Option<&LsmEntry>> {
        let mut path = Vec::new();
        for run in self.runs() {
            path.push(find(run, key).ok().map(|place| &run[place].1));
            if let Some(Some(LsmEntry::Put(_) | LsmEntry::Delete)) = path.last() {
                break;
            }
        }
        path
    }

    pub fn get(&self, key: &LsmKey) -> Option<Row> {
        let mut found = self.read_path(key).into_iter().flatten();
        let newest = found.next()?.clone();
        found.fold(newest, LsmEntry::over).value()
    }

    /// A range scan: the scopes from `first` on, for as long as they are `wanted`.
    pub fn scan(
        &self,
        first: &KeyNamespace,
        wanted: &dyn Fn(&KeyNamespace) -> bool,
    ) -> impl Iterator<Item = (&KeyNamespace, Maps)> + use<'_> {
        let range = |run| {
            let run: &[LsmItem] = run;
            let later = &run[run.partition_point(|((scope, ..), _)| scope < first)..];
            &later[..later.partition_point(|((scope, ..), _)| wanted(scope))]
        };
        scopes_in(self.runs().map(range).collect())
    }

    pub fn write(&mut self, key: LsmKey, entry: LsmEntry) {
        self.load(key.clone(), entry);
        self.last_key = Some(key);
        if self.memtable.len() >= self.options.memtable_entries {
            self.flush();
        }
    }

    /// Writes without regard to the memtable's size, as a restore does.
    pub fn load(&mut self, key: LsmKey, entry: LsmEntry) {
        let memtable = Rc::make_mut(&mut self.memtable);
        match find(memtable, &key) {
            Ok(place) => memtable[place].1 = entry.over(&memtable[place].1),
            Err(place) => memtable.insert(place, (key, entry)),
        }
    }

    /// Writes what has changed between two versions of a scope.
    pub fn write_changes(&mut self, scope: &KeyNamespace, before: &Maps, after: &Maps) {
        for (map, entry, _) in before
            .all()
            .filter(|(map, entry, _)| after.get(*map, entry.to_vec()).is_none())
        {
            self.write((scope.clone(), map, entry.clone()), LsmEntry::Delete);
        }
        // Equal doubles can still differ, as 0.0 and -0.0 do.
        let is_same = |a: &Row, b: &Row| {
            a == b
                && a.iter()
                    .zip(b)
                    .all(|pair| !matches!(pair, (Value::Float(a), Value::Float(b)) if a.to_bits() != b.to_bits()))
        };
        for (map, entry, row) in after.all() {
            if before
                .get(map, entry.clone())
                .is_none_or(|old| !is_same(old, row))
            {
                self.write(
                    (scope.clone(), map, entry.clone()),
                    LsmEntry::Put(row.clone()),
                );
            }
        }
    }

    pub fn flush(&mut self) {
        if !self.memtable.is_empty() {
            self.flushes += 1;
            let (name, items) = (
                FileName {
                    first: self.flushes,
                    last: self.flushes,
                },
                std::mem::take(&mut self.memtable),
            );
            let is_full = items.len() >= self.options.memtable_entries;
            self.remarks.push(OperatorEvent::Flushed {
                file: name,
                entries: items.len() as u64,
                is_full,
            });
            self.files
                .push(SstFile::write(name, 0, Rc::unwrap_or_clone(items)));
        }
    }

    /// Takes up the files of a checkpoint as they are.
    pub fn adopt(&mut self, files: Vec<Rc<SstFile>>) {
        *self = LsmTree {
            flushes: files.last().map_or(0, |file| file.name.last),
            files,
            ..LsmTree::new(self.options)
        };
    }

    /// Ends the compaction that is due, and starts the next. Files of one tier stand together, and
    /// merge into the next.
    pub fn compact(&mut self, now: EventTime) {
        loop {
            if let Some((files, _)) = self.compaction.take_if(|(_, done)| *done <= now) {
                self.replace(files);
            }
            let (mut start, least) = (0, self.options.compaction_files);
            let mut tiers = self.files.chunk_by(|a, b| a.tier == b.tier).map(|tier| {
                start += tier.len();
                start - tier.len()..start
            });
            match tiers.find(|tier| least > 0 && tier.len() >= least.max(2)) {
                Some(tier) if self.compaction.is_none() => {
                    self.compaction = Some((tier, now.plus(self.options.compaction_ms)))
                }
                _ => return,
            }
        }
    }

    fn replace(&mut self, positions: std::ops::Range<usize>) {
        let (older, files) = (
            &self.files[..positions.start],
            &self.files[positions.clone()],
        );
        // With nothing older to hide or to add to, a tombstone can go and an operand becomes a
        // value.
        let settled =
            |(key, entry): (&LsmKey, LsmEntry)| match older.iter().any(|file| file.may_hold(key)) {
                true => Some((key.clone(), entry)),
                false => Some((key.clone(), LsmEntry::Put(entry.value()?))),
            };
        let items: Vec<LsmItem> = merged(files.iter().rev().map(|file| &file.items[..]).collect())
            .filter_map(settled)
            .collect();
        let name = FileName {
            first: files[0].name.first,
            last: files[files.len() - 1].name.last,
        };
        let (before, after) = (
            files.iter().map(|file| file.items.len() as u64).sum(),
            items.len() as u64,
        );
        self.remarks.push(OperatorEvent::Compacted {
            file: name,
            files: files.len() as u64,
            before,
            after,
        });
        let file = SstFile::write(name, files[0].tier + 1, items);
        self.files.splice(positions, [file]);
    }
}
