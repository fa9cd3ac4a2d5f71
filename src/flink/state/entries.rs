//! The untyped entries that one key has in one window.
//!
//! A backend stores these and nothing else. Operators never touch them directly, but go through
//! the typed handles of `handles.rs`.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::data::Row;

/// Tells apart the handles of one operator, as the name in a `StateDescriptor` does in Flink.
///
/// An operator can be put together from parts that each keep state. Each part numbers its own
/// handles from 0, so that no two parts have to agree on anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StateId {
    /// Declared by the operator itself, or by the user's program that it runs.
    Operator(u32),
    /// Holds the rows of a window for its window function.
    WindowContents(u32),
    /// Belongs to the aggregate calls.
    Accumulators(u32),
    /// Declared by an operator that wraps a program or a table, and leaves `Operator` to that.
    Wrapper(u32),
}

impl StateId {
    /// The id that sorts right after this one.
    fn successor(self) -> StateId {
        match self {
            StateId::Operator(number) => StateId::Operator(number + 1),
            StateId::WindowContents(number) => StateId::WindowContents(number + 1),
            StateId::Accumulators(number) => StateId::Accumulators(number + 1),
            StateId::Wrapper(number) => StateId::Wrapper(number + 1),
        }
    }
}

/// Names one entry: its handle, and its key within a map or its position in a list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryKey {
    pub(super) state: StateId,
    /// Empty for the one entry of a `ValueState`.
    pub(super) key: Row,
}

impl EntryKey {
    pub(super) fn new(state: StateId, key: Row) -> EntryKey {
        EntryKey { state, key }
    }

    /// All the entries of a handle, from the one with the key `first` on.
    pub(super) fn range_from(state: StateId, first: Row) -> Range<EntryKey> {
        EntryKey::new(state, first)..EntryKey::new(state.successor(), Row::new())
    }
}

/// All that an operator keeps for one key in one window, sorted by handle and then by entry key.
///
/// An operator finds this once, and then reads and writes any of its handles in it. It can also
/// make one of its own as scratch space, for example to add up the slices of a window.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StateEntries(pub(super) BTreeMap<EntryKey, Row>);

impl StateEntries {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
