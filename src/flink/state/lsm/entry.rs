//! What an LSM tree stores for a key: not its value, but what was last done to it.

use serde::{Deserialize, Serialize};

use crate::data::{Row, Value};
use crate::flink::state::entries::EntryKey;
use crate::flink::state::key::KeyNamespace;

/// The full address of one entry of state.
///
/// Keys sort by key group first. So a key group, the windows of a key and the entries of a window
/// are each one range, which a scan reads in one go.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LsmKey {
    pub namespace: KeyNamespace,
    pub(super) entry: EntryKey,
}

/// One write. These are RocksDB's three kinds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LsmEntry {
    Put(Row),
    /// A *tombstone*, which hides what older files hold.
    Delete,
    /// A *merge operand*: an amount to add to whatever older files hold. Writing it takes no read.
    Merge(i64),
}

/// An element of the memtable or of a file. Both are *runs*: sorted by key, with each key once.
#[derive(Clone, Serialize, Deserialize)]
pub struct LsmItem {
    pub key: LsmKey,
    pub entry: LsmEntry,
}

impl LsmEntry {
    /// Whether older entries of the same key no longer matter.
    pub(super) fn hides_older(&self) -> bool {
        !matches!(self, LsmEntry::Merge(_))
    }

    /// The one entry that has the effect of `older` followed by this one.
    pub(super) fn over(self, older: &LsmEntry) -> LsmEntry {
        let LsmEntry::Merge(amount) = self else {
            return self;
        };
        let put = |number: i64| LsmEntry::Put(vec![Value::Int(number)]);
        match older {
            LsmEntry::Merge(earlier) => LsmEntry::Merge(amount.wrapping_add(*earlier)),
            LsmEntry::Put(row) => put(row[0].cell().int().wrapping_add(amount)),
            LsmEntry::Delete => put(amount),
        }
    }

    /// The key's value, given that there is no older entry.
    pub(super) fn into_value(self) -> Option<Row> {
        match self {
            LsmEntry::Put(row) => Some(row),
            LsmEntry::Delete => None,
            LsmEntry::Merge(amount) => Some(vec![Value::Int(amount)]),
        }
    }
}
