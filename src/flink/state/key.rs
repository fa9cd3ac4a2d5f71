//! Whose state it is: a key, its key group, and perhaps a window.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::data::{Row, Value};
use crate::flink::time::Window;

/// A fixed share of the key space: the unit in which state is saved, and moved between subtasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KeyGroup(pub u32);

impl KeyGroup {
    /// Holds Flink's *operator state*: lists that belong to a subtask and not to a key. A rescale
    /// deals their elements out again.
    pub const OPERATOR_STATE: KeyGroup = KeyGroup(u32::MAX - 1);
    /// Holds Flink's *broadcast state*, of which every subtask has the same copy.
    pub const BROADCAST_STATE: KeyGroup = KeyGroup(u32::MAX);

    /// Whether this is a real key group, and neither of the two above.
    pub fn is_keyed(self) -> bool {
        self < KeyGroup::OPERATOR_STATE
    }
}

/// The values of a row's key columns, with their key group and their hash.
///
/// Both are computed once, when the key is made, and a clone shares the values. So a key is cheap
/// to look up, and cheap to put in a timer. Keys sort by key group first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Key {
    group: KeyGroup,
    values: Rc<[Value]>,
    hash: u64,
}

impl Key {
    pub fn new(group: KeyGroup, values: impl Into<Rc<[Value]>>) -> Key {
        let values: Rc<[Value]> = values.into();
        let hash = values.iter().fold(0, hash_value);
        Key {
            group,
            values,
            hash,
        }
    }

    pub fn group(&self) -> KeyGroup {
        self.group
    }

    pub fn values(&self) -> &[Value] {
        &self.values
    }
}

/// Mixes one value into a hash.
///
/// Flink's own hash decides the key group, but is a poor one for a table: Java gives many small
/// tuples the same hash code.
fn hash_value(hash: u64, value: &Value) -> u64 {
    match value {
        Value::Null => xxh3_64_with_seed(&[], hash),
        Value::Bool(flag) => xxh3_64_with_seed(&[u8::from(*flag)], hash),
        Value::Int(number) => xxh3_64_with_seed(&number.to_le_bytes(), hash),
        // All NaNs are one key, and adding zero makes -0.0 the same key as 0.0.
        Value::Float(number) if number.is_nan() => hash,
        Value::Float(number) => xxh3_64_with_seed(&(number + 0.0).to_le_bytes(), hash),
        Value::Decimal(digits) => xxh3_64_with_seed(&digits.to_le_bytes(), hash),
        Value::Text(text) => xxh3_64_with_seed(text.as_bytes(), hash),
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Key) -> bool {
        self.hash == other.hash && self.group == other.group && self.values == other.values
    }
}

impl Eq for Key {}

impl Ord for Key {
    fn cmp(&self, other: &Key) -> Ordering {
        self.group
            .cmp(&other.group)
            .then_with(|| self.values.cmp(&other.values))
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Key) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.hash);
    }
}

/// A hash table uses the stored hash as it is.
impl nohash_hasher::IsEnabled for Key {}

/// A key, in one window or outside any. Flink calls the window the state's *namespace*.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KeyNamespace {
    key: Key,
    window: Option<Window>,
}

impl KeyNamespace {
    pub fn new(key: Key, window: Option<Window>) -> KeyNamespace {
        KeyNamespace { key, window }
    }

    /// The namespace that has no key, and so sorts first in its key group.
    pub fn of_group(group: KeyGroup) -> KeyNamespace {
        KeyNamespace::new(Key::new(group, Row::new()), None)
    }

    /// Where an operator that runs as a single task, and has no use for keys, keeps its state.
    pub fn singleton() -> KeyNamespace {
        KeyNamespace::of_group(KeyGroup(0))
    }

    /// The same key, in another window.
    pub fn within(&self, window: Window) -> KeyNamespace {
        KeyNamespace::new(self.key.clone(), Some(window))
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    pub fn group(&self) -> KeyGroup {
        self.key.group
    }

    pub fn window(&self) -> Option<Window> {
        self.window
    }
}
