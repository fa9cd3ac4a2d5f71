//! Which subtask owns a key, in three ways that differ in what a rescale has to move.
//!
//! | Ownership | The owner of a key | One more subtask moves |
//! |---|---|---|
//! | Modulo | its hash, modulo the parallelism | nearly every key |
//! | Consistent hashing | the next point clockwise on a ring | only what the newcomer takes |
//! | Key groups | `group * parallelism / groups` | about half of the keys |
//!
//! Flink uses key groups (`KeyGroupRangeAssignment`). They move more than a ring does, and in
//! return each subtask owns one range, which a restore reads in one piece.

use std::ops::RangeInclusive;

use xxhash_rust::xxh3::xxh3_64;

use super::key::KeyGroup;
use crate::base::settings::{self, KeyOwnership, Settings};
use crate::base::sorting::Sorting;

/// Where keys are owned one by one, each hash is a group of its own.
const HASHES: u32 = 1 << 31;
/// The bounds of the number of key groups that Flink chooses by itself.
const DEFAULT_GROUPS_MIN: u32 = 128;
const DEFAULT_GROUPS_MAX: u32 = 32_768;

/// How a job shares out keys, at any parallelism.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ownership {
    /// With this many key groups.
    KeyGroups(u32),
    Modulo,
    /// With this many points on the ring for each subtask.
    Ring(u32),
}

impl Ownership {
    pub fn of(settings: &Settings) -> Ownership {
        match settings.get(&settings::OWNERSHIP) {
            Some(KeyOwnership::Modulo) => Ownership::Modulo,
            Some(KeyOwnership::Consistent) => Ownership::Ring(settings.get(&settings::RING_POINTS)),
            _ => Ownership::KeyGroups(key_group_count(settings)),
        }
    }

    pub fn groups(self) -> u32 {
        match self {
            Ownership::KeyGroups(groups) => groups,
            Ownership::Modulo | Ownership::Ring(_) => HASHES,
        }
    }
}

fn key_group_count(settings: &Settings) -> u32 {
    if let Some(stated @ 1..) = settings.get(&settings::MAX_PARALLELISM) {
        return stated;
    }
    // Flink's default leaves room to grow by half.
    let parallelism = settings.get(&settings::PARALLELISM);
    let with_room = (parallelism + parallelism / 2).next_power_of_two();
    with_room.clamp(DEFAULT_GROUPS_MIN, DEFAULT_GROUPS_MAX)
}

/// The owner of every key group, at one parallelism. Rows are routed by this, and a restore deals
/// out state by it.
#[derive(Clone, Debug, PartialEq)]
pub struct Owners {
    pub subtasks: u32,
    map: OwnerMap,
}

#[derive(Clone, Debug, PartialEq)]
enum OwnerMap {
    /// The owner of each key group. A live migration can change single entries.
    Table(Vec<u32>),
    Modulo,
    /// The points of the ring, clockwise.
    Ring(Vec<RangeEnd>),
}

/// The last key group of a range that one subtask owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct RangeEnd {
    group: u32,
    owner: u32,
}

impl Owners {
    pub fn new(ownership: Ownership, subtasks: u32) -> Owners {
        let map = match ownership {
            Ownership::KeyGroups(groups) => {
                OwnerMap::Table((0..groups).map(|group| group * subtasks / groups).collect())
            }
            Ownership::Modulo => OwnerMap::Modulo,
            Ownership::Ring(points_each) => OwnerMap::Ring(ring(subtasks, points_each)),
        };
        Owners { subtasks, map }
    }

    pub fn of(&self, KeyGroup(group): KeyGroup) -> u32 {
        match &self.map {
            OwnerMap::Table(owners) => owners[group as usize],
            OwnerMap::Modulo => group % self.subtasks,
            OwnerMap::Ring(ring) => {
                let next_point = ring.partition_point(|point| point.group < group);
                ring[next_point % ring.len()].owner
            }
        }
    }

    /// How many key groups have another owner in `other`. `None` if keys are not owned by group.
    pub fn moved_in(&self, other: &Owners) -> Option<u32> {
        let (OwnerMap::Table(old), OwnerMap::Table(new)) = (&self.map, &other.map) else {
            return None;
        };
        Some(old.iter().zip(new).filter(|(old, new)| old != new).count() as u32)
    }

    /// Makes the subtask `to` the owner of some key groups.
    pub fn give(&mut self, groups: &[KeyGroup], to: u32) {
        if let OwnerMap::Table(owners) = &mut self.map {
            for group in groups {
                owners[group.0 as usize] = to;
            }
        }
    }

    /// Each longest range of key groups that has one owner, in order, with that owner. Modulo
    /// changes owner at every hash, and so has none to list.
    pub fn runs(&self) -> Vec<(RangeInclusive<u32>, u32)> {
        let ends: Vec<RangeEnd> = match &self.map {
            OwnerMap::Table(owners) => (0..)
                .zip(owners)
                .map(|(group, &owner)| RangeEnd { group, owner })
                .collect(),
            OwnerMap::Modulo => Vec::new(),
            OwnerMap::Ring(ring) => {
                let wrapping_round = RangeEnd {
                    group: HASHES - 1,
                    owner: ring[0].owner,
                };
                [&ring[..], &[wrapping_round]].concat()
            }
        };
        let mut runs = Vec::new();
        let mut first = 0;
        for same_owner in ends.chunk_by(|a, b| a.owner == b.owner) {
            let end = same_owner[same_owner.len() - 1];
            runs.push((first..=end.group, end.owner));
            first = end.group + 1;
        }
        runs
    }
}

/// A point's place depends only on its number, so a new subtask moves none of the old points.
fn ring(subtasks: u32, points_each: u32) -> Vec<RangeEnd> {
    let point = |number: u32| RangeEnd {
        // The top 31 bits of the hash.
        group: (xxh3_64(&number.to_le_bytes()) >> 33) as u32,
        owner: number / points_each,
    };
    let mut ring: Vec<RangeEnd> = (0..subtasks * points_each).map(point).collect();
    ring.order();
    ring
}

#[cfg(test)]
mod tests {
    use serde_json::Value as Json;

    use super::*;
    use crate::base::settings::Engine;
    use crate::data::{DataType, Dialect, Value};
    use crate::flink::state::key_groups::{Hashing, KeyGroupAssignment};

    const GROUPS: u32 = 128;

    fn recording() -> Json {
        serde_json::from_str(include_str!(
            "../../../tests/recordings/flink-key-groups.json"
        ))
        .unwrap()
    }

    fn owners_at(parallelism: &str) -> Owners {
        Owners::new(Ownership::KeyGroups(GROUPS), parallelism.parse().unwrap())
    }

    fn key_group_of(key: &Json) -> KeyGroup {
        let flink = Dialect::in_utc(Engine::Flink);
        let type_named = |name: &Json| {
            let known = [DataType::Int, DataType::BigInt, DataType::String];
            known
                .into_iter()
                .find(|known| flink.type_name(*known) == *name)
                .unwrap()
        };
        let types: Vec<DataType> = key["types"]
            .as_array()
            .unwrap()
            .iter()
            .map(type_named)
            .collect();
        let mut values = Vec::new();
        for (text, data_type) in key["values"].as_array().unwrap().iter().zip(&types) {
            values.push(
                text.as_str()
                    .map_or(Value::Null, |text| flink.read(text, *data_type).unwrap()),
            );
        }
        let assignment = KeyGroupAssignment {
            hashing: Hashing::Sql,
            groups: GROUPS,
        };
        assignment.of(values.iter().map(Value::cell), &types)
    }

    #[test]
    fn keys_go_where_real_flink_sent_them() {
        for key in recording()["keys"].as_array().unwrap() {
            let group = key_group_of(key);
            assert_eq!(key["key_group"], group.0, "{key}");
            for (parallelism, owner) in key["subtask"].as_object().unwrap() {
                assert_eq!(*owner, owners_at(parallelism).of(group));
            }
        }
    }

    #[test]
    fn subtasks_own_the_ranges_that_they_do_in_real_flink() {
        for (parallelism, ranges) in recording()["ranges"].as_object().unwrap() {
            let runs = owners_at(parallelism).runs();
            let owned: Vec<_> = runs.into_iter().map(|(run, _)| run.into_inner()).collect();
            assert_eq!(*ranges, serde_json::json!(owned));
        }
    }
}
