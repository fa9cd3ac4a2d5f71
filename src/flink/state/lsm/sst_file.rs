//! An SST file (*sorted string table*): a sorted run of entries that never changes once written.

use std::fmt;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::entry::{LsmEntry, LsmItem, LsmKey};
use crate::base::units::Bytes;
use crate::data::Value;
use crate::flink::state::size;

/// A file is named after the flushes whose entries it holds: `3`, or after a compaction `1–4`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileName {
    pub(super) first_flush: u32,
    pub(super) last_flush: u32,
}

impl fmt::Display for FileName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first_flush == self.last_flush {
            self.first_flush.fmt(formatter)
        } else {
            write!(formatter, "{}–{}", self.first_flush, self.last_flush)
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct SstFile {
    name: FileName,
    tier: u32,
    items: Vec<LsmItem>,
    /// The fields above, serialised.
    #[serde(skip)]
    bytes: Rc<[u8]>,
    /// The logical size. Every checkpoint asks for it, so it is added up only once.
    #[serde(skip)]
    size: Bytes,
}

impl SstFile {
    pub(super) fn write(name: FileName, tier: u32, items: Vec<LsmItem>) -> Rc<SstFile> {
        let mut file = SstFile {
            name,
            tier,
            size: items.iter().map(size_of_item).sum(),
            items,
            bytes: Rc::default(),
        };
        file.bytes = postcard::to_allocvec(&file)
            .expect("state is plain data")
            .into();
        Rc::new(file)
    }

    /// Opens a file from checkpoint storage. It shares those bytes, by which a later checkpoint
    /// knows that it has been uploaded.
    pub fn read(bytes: &Rc<[u8]>) -> Rc<SstFile> {
        let mut file: SstFile =
            postcard::from_bytes(bytes).expect("storage returns what was written");
        file.bytes = bytes.clone();
        file.size = file.items.iter().map(size_of_item).sum();
        Rc::new(file)
    }

    pub fn name(&self) -> FileName {
        self.name
    }

    /// How many compactions its entries have been through.
    pub fn tier(&self) -> u32 {
        self.tier
    }

    /// What a checkpoint uploads.
    pub fn bytes(&self) -> &Rc<[u8]> {
        &self.bytes
    }

    pub fn size(&self) -> Bytes {
        self.size
    }

    pub(super) fn items(&self) -> &[LsmItem] {
        &self.items
    }

    /// Whether a key lies between the file's first and last, which is known without reading it.
    pub(super) fn may_hold(&self, key: &LsmKey) -> bool {
        match (self.items.first(), self.items.last()) {
            (Some(first), Some(last)) => first.key <= *key && *key <= last.key,
            _ => false,
        }
    }
}

/// A tombstone is charged as a key with no value.
fn size_of_item(LsmItem { key, entry }: &LsmItem) -> Bytes {
    let value: &[Value] = match entry {
        LsmEntry::Put(row) => row,
        LsmEntry::Merge(amount) => &[Value::Int(*amount)],
        LsmEntry::Delete => &[],
    };
    size::of_entry(&key.namespace, &key.entry.key, value)
}

/// The runs of some files, which are given oldest first, in the order in which a read takes them.
pub(super) fn newest_first(files: &[Rc<SstFile>]) -> impl Iterator<Item = &[LsmItem]> {
    files.iter().rev().map(|file| file.items())
}
