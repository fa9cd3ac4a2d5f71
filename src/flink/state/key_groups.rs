//! Which key group a key belongs to: Flink's `KeyGroupRangeAssignment`.
//!
//! ```text
//! key ─► its Java hash code ─► murmur hash ─► modulo the number of key groups
//! ```
//!
//! Each step is Flink's own, bit for bit, so a key goes to the same subtask as on a real cluster.

use super::key::KeyGroup;
use crate::data::{Cell, DataType, binary_row, java_hash, murmur};

/// Flink's two APIs hold a key in different objects, so the same key has two hash codes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Hashing {
    /// The key is a `BinaryRowData`, whose bytes are hashed.
    #[default]
    Sql,
    /// The key is a plain Java object, with its own `hashCode`.
    DataStream,
}

#[derive(Clone, Copy)]
pub struct KeyGroupAssignment {
    pub hashing: Hashing,
    /// The number of key groups, which Flink calls the *maximum parallelism*.
    pub groups: u32,
}

impl KeyGroupAssignment {
    pub fn of<'a>(self, key: impl Iterator<Item = Cell<'a>>, types: &[DataType]) -> KeyGroup {
        self.of_hash(self.hash(key, types))
    }

    /// The key's Java hash code.
    pub fn hash<'a>(self, key: impl Iterator<Item = Cell<'a>>, types: &[DataType]) -> i32 {
        match self.hashing {
            Hashing::Sql => binary_row::hash(key, types),
            Hashing::DataStream => java_hash::of_key(key, types),
        }
    }

    pub fn of_hash(self, hash: i32) -> KeyGroup {
        // Hashing the hash spreads keys whose own hash codes are poor.
        let mixed = murmur::hash_int(hash, 0);
        // The least 32-bit integer has no absolute value, and Flink takes 0 for it.
        let positive = mixed.checked_abs().unwrap_or(0) as u32;
        KeyGroup(positive % self.groups)
    }
}
