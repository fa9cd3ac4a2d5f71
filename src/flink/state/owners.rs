//! Which subtask owns a key, in three ways that differ in what a rescale moves.
//!
//! *Modulo* changes the owner of nearly every key. *Consistent hashing* moves only what the
//! newcomer takes. Flink's *key groups* move more than that, and in return each subtask owns one
//! range, which a restore reads in one piece.

use std::ops::RangeInclusive;

use super::keyed::KeyGroup;
use crate::base::settings::{self, KeyOwnership, Settings};
use crate::base::sorting::Sorting;

/// Where keys are owned one by one, each hash is a group of its own.
const HASHES: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ownership {
    /// So many.
    KeyGroups(u32),
    Modulo,
    /// With so many points for each subtask.
    Ring(u32),
}

/// Rows are routed through this, and state is dealt out by it.
#[derive(Clone, Debug, PartialEq)]
pub struct Owners {
    pub subtasks: u32,
    rule: Rule,
}

#[derive(Clone, Debug, PartialEq)]
enum Rule {
    Table(Vec<u32>),
    Modulo,
    /// Each point and its subtask, clockwise.
    Ring(Vec<(u32, u32)>),
}

impl Ownership {
    pub fn of(settings: &Settings) -> Ownership {
        let parallelism = settings.get(&settings::PARALLELISM);
        match settings.get(&settings::MAX_PARALLELISM).unwrap_or_default() {
            _ if settings.get(&settings::OWNERSHIP) == Some(KeyOwnership::Modulo) => {
                Ownership::Modulo
            }
            _ if settings.get(&settings::OWNERSHIP) == Some(KeyOwnership::Consistent) => {
                Ownership::Ring(settings.get(&settings::RING_POINTS))
            }
            // Flink's default leaves room to grow by half.
            0 => Ownership::KeyGroups(
                (parallelism + parallelism / 2)
                    .next_power_of_two()
                    .clamp(128, 32_768),
            ),
            groups => Ownership::KeyGroups(groups),
        }
    }

    pub fn groups(self) -> u32 {
        if let Ownership::KeyGroups(groups) = self {
            groups
        } else {
            HASHES
        }
    }
}

impl Owners {
    pub fn new(ownership: Ownership, subtasks: u32) -> Owners {
        let rule = match ownership {
            Ownership::KeyGroups(groups) => {
                Rule::Table((0..groups).map(|group| group * subtasks / groups).collect())
            }
            Ownership::Modulo => Rule::Modulo,
            Ownership::Ring(points) => {
                let point = |number: u32| {
                    (
                        (xxhash_rust::xxh3::xxh3_64(&number.to_le_bytes()) >> 33) as u32,
                        number / points,
                    )
                };
                let mut ring: Vec<(u32, u32)> = (0..subtasks * points).map(point).collect();
                ring.order();
                Rule::Ring(ring)
            }
        };
        Owners { subtasks, rule }
    }

    pub fn of(&self, KeyGroup(group): KeyGroup) -> u32 {
        match &self.rule {
            Rule::Table(owners) => owners[group as usize],
            Rule::Modulo => group % self.subtasks,
            Rule::Ring(ring) => {
                ring[ring.partition_point(|(point, _)| *point < group) % ring.len()].1
            }
        }
    }

    /// How many key groups have another owner there. `None` if keys are not owned by group.
    pub fn moved_in(&self, other: &Owners) -> Option<u32> {
        let (Rule::Table(old), Rule::Table(new)) = (&self.rule, &other.rule) else {
            return None;
        };
        Some(old.iter().zip(new).filter(|(old, new)| old != new).count() as u32)
    }

    pub fn give(&mut self, groups: &[KeyGroup], to: u32) {
        if let Rule::Table(owners) = &mut self.rule {
            groups
                .iter()
                .for_each(|group| owners[group.0 as usize] = to);
        }
    }

    /// Each longest range that has one owner, in order. Modulo has none to speak of.
    pub fn runs(&self) -> Vec<(RangeInclusive<u32>, u32)> {
        let ends: Vec<(u32, u32)> = match &self.rule {
            Rule::Table(owners) => (0..).zip(owners.iter().copied()).collect(),
            Rule::Modulo => Vec::new(),
            Rule::Ring(ring) => [&ring[..], &[(HASHES - 1, ring[0].1)]].concat(),
        };
        let mut next = 0;
        let run = |same: &[(u32, u32)]| {
            let (last, owner) = same[same.len() - 1];
            (std::mem::replace(&mut next, last + 1)..=last, owner)
        };
        ends.chunk_by(|a, b| a.1 == b.1).map(run).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::settings::Engine;
    use crate::data::{DataType, Dialect, Row, Value};
    use crate::flink::state::key_groups::{Hashing, KeyGroupAssignment};

    #[test]
    fn keys_go_where_real_flink_sent_them() {
        let recorded: serde_json::Value = serde_json::from_str(include_str!(
            "../../../tests/recordings/flink-key-groups.json"
        ))
        .unwrap();
        let flink = Dialect::in_utc(Engine::Flink);
        let known = [DataType::Int, DataType::BigInt, DataType::String];
        for key in recorded["keys"].as_array().unwrap() {
            let type_of = |name: &serde_json::Value| {
                known
                    .into_iter()
                    .find(|known| flink.type_name(*known) == *name)
                    .unwrap()
            };
            let types: Vec<_> = key["types"]
                .as_array()
                .unwrap()
                .iter()
                .map(type_of)
                .collect();
            let texts = key["values"].as_array().unwrap().iter().zip(&types);
            let values: Row = texts
                .map(|(text, to)| {
                    text.as_str()
                        .map_or(Value::Null, |text| flink.read(text, *to).unwrap())
                })
                .collect();
            let KeyGroup(group) = KeyGroupAssignment {
                hashing: Hashing::Sql,
                groups: 128,
            }
            .of(values.iter().map(Value::cell), &types);
            assert_eq!(key["key_group"], group, "{key}");
            for (subtasks, owner) in key["subtask"].as_object().unwrap() {
                assert_eq!(
                    *owner,
                    Owners::new(Ownership::KeyGroups(128), subtasks.parse().unwrap())
                        .of(KeyGroup(group))
                );
            }
        }
        for (subtasks, ranges) in recorded["ranges"].as_object().unwrap() {
            let owners = Owners::new(Ownership::KeyGroups(128), subtasks.parse().unwrap());
            let owned: Vec<_> = owners
                .runs()
                .into_iter()
                .map(|(run, _)| run.into_inner())
                .collect();
            assert_eq!(*ranges, serde_json::json!(owned));
        }
    }
}
