//! Which key group a key belongs to.

use super::keyed::KeyGroup;
use crate::data::{Cell, DataType, binary_row, java_hash, murmur};

/// Flink's two interfaces hold a key in different objects, so the same key has two hash codes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Hashing {
    #[default]
    Sql,
    DataStream,
}

#[derive(Clone, Copy)]
pub struct KeyGroupAssignment {
    pub hashing: Hashing,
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
        KeyGroup(murmur::word(hash, 0).checked_abs().unwrap_or(0) as u32 % self.groups)
    }
}
