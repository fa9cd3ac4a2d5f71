//! How one sender deals keyed rows out. It decides by its own counts alone, and asks no other task.
//!
//! The partitioners trade balance against copies, since each subtask that gets a key has a partial
//! result for it, which takes memory and has to be merged.
//!
//! | Partitioner | A row goes to | Copies of a key |
//! |---|---|---|
//! | Round robin | The subtask that has had the fewest rows | One in every subtask |
//! | Two choices (Nasir and others, 2015) | The less used of two that its key hashes to | Two |
//! | Hybrid, whole | Its owner, but a heavy key is placed on a light subtask | One |
//! | Hybrid, spread | Its owner, but a heavy key goes round robin | Many, of heavy keys only |

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::lossy_counter::LossyCounter;
use crate::base::settings::Partitioner;
use crate::base::sorting::Sorting;
use crate::data::{Row, murmur};
use crate::flink::graph::EdgeId;
use crate::labs::load::event::LoadEvent;
use crate::labs::load::policies::Policies;
use crate::protocol::Subtask;

const KEYS_FOLLOWED: usize = 64;

#[derive(Clone)]
pub struct Spreader {
    edge: EdgeId,
    /// Where it starts to look for the least used receiver, so that senders do not all pick the
    /// same.
    first_receiver: u32,
    /// By receiver: all the rows that it has been sent.
    sent: Vec<u64>,
    /// By receiver: those of them whose keys were not heavy.
    hashed: Vec<u64>,
    counter: LossyCounter,
    /// The heavy keys, each with the receiver that it has if it is placed whole.
    heavy: BTreeMap<Row, u32>,
    /// Whether the heavy keys have changed since they were last logged.
    has_news: bool,
    followed: BTreeMap<Row, Vec<u64>>,
}

impl Spreader {
    pub(super) fn new(edge: EdgeId, receivers: u32, sender: u32) -> Spreader {
        Spreader {
            edge,
            first_receiver: sender,
            sent: vec![0; receivers as usize],
            hashed: vec![0; receivers as usize],
            counter: LossyCounter::default(),
            heavy: BTreeMap::new(),
            has_news: false,
            followed: BTreeMap::new(),
        }
    }

    /// Picks the receiver of a row whose key has the hash code `hash`, and belongs to `owner`.
    pub(super) fn choose(&mut self, key: Row, hash: i32, owner: u32, policies: &Policies) -> u32 {
        let receiver = match (policies.partitioner, self.heavy.get(&key)) {
            (Some(Partitioner::RoundRobin), _) | (Some(Partitioner::HybridSpread), Some(_)) => {
                self.least_used()
            }
            (Some(Partitioner::TwoChoices), _) => self.better_of_two(hash, owner),
            (_, Some(home)) => *home,
            (_, None) => {
                self.hashed[owner as usize] += 1;
                owner
            }
        };
        self.sent[receiver as usize] += 1;
        self.follow(&key, receiver);

        if matches!(
            policies.partitioner,
            Some(Partitioner::HybridWhole | Partitioner::HybridSpread)
        ) {
            let has_ended_bucket = self.counter.add(key, policies.counting_error);
            if has_ended_bucket {
                self.place_heavy_keys(policies);
            }
        }
        receiver
    }

    /// The event that names the heavy keys, if those have changed since it was last taken.
    pub(super) fn take_news(&mut self, task: Subtask) -> Option<LoadEvent> {
        if !std::mem::take(&mut self.has_news) {
            return None;
        }
        let count_of = |key: &Row| self.counter.table().get(key).map_or(0, |entry| entry.count);
        let keys = self
            .heavy
            .keys()
            .map(|key| (key.clone(), count_of(key)))
            .collect();
        Some(LoadEvent::HeavyKeys {
            task,
            edge: self.edge,
            keys,
            rows: self.counter.rows(),
        })
    }

    fn receivers(&self) -> u32 {
        self.sent.len() as u32
    }

    fn least_used(&self) -> u32 {
        let in_turn =
            (0..self.receivers()).map(|turn| (self.first_receiver + turn) % self.receivers());
        in_turn
            .min_by_key(|receiver| self.sent[*receiver as usize])
            .expect("an edge has a receiver")
    }

    /// The second choice is by another hash of the key itself, so that two keys of one key group
    /// need not share both their choices.
    fn better_of_two(&self, hash: i32, owner: u32) -> u32 {
        let others = (self.receivers() - 1).max(1);
        let second = (owner + 1 + murmur::hash_int(hash, 1) as u32 % others) % self.receivers();
        std::cmp::min_by_key(owner, second, |receiver| self.sent[*receiver as usize])
    }

    /// A key that is still heavy stays where it is. The new ones go, heaviest first, each to the
    /// subtask that is lightest by then.
    fn place_heavy_keys(&mut self, policies: &Policies) {
        let mut frequent: Vec<(&Row, u64)> = self
            .counter
            .frequent(policies.support, policies.counting_error)
            .collect();
        frequent.order_by_key(|(key, count)| (!self.heavy.contains_key(*key), Reverse(*count)));

        let mut loads = self.hashed.clone();
        let mut placed = BTreeMap::new();
        for (key, count) in frequent {
            let lightest = (0..self.receivers())
                .min_by_key(|receiver| loads[*receiver as usize])
                .expect("an edge has a receiver");
            let home = self.heavy.get(key).copied().unwrap_or(lightest);
            loads[home as usize] += count;
            placed.insert(key.clone(), home);
        }
        self.has_news |= placed != self.heavy;
        self.heavy = placed;
    }

    fn follow(&mut self, key: &Row, receiver: u32) {
        if self.followed.len() < KEYS_FOLLOWED && !self.followed.contains_key(key) {
            self.followed.insert(key.clone(), vec![0; self.sent.len()]);
        }
        if let Some(rows) = self.followed.get_mut(key) {
            rows[receiver as usize] += 1;
        }
    }
}

/// Looking in.
impl Spreader {
    pub fn edge(&self) -> EdgeId {
        self.edge
    }

    /// Only the hybrid partitioners count anything.
    pub fn counter(&self) -> &LossyCounter {
        &self.counter
    }

    pub fn is_heavy(&self, key: &Row) -> bool {
        self.heavy.contains_key(key)
    }

    /// For each of the first few keys, how many of its rows have gone to each receiver.
    pub fn followed(&self) -> &BTreeMap<Row, Vec<u64>> {
        &self.followed
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::base::settings::{self, Engine, Settings};
    use crate::data::{DataType, Value};
    use crate::flink::state::{Hashing, KeyGroup, KeyGroupAssignment};

    #[test]
    fn keys_of_one_key_group_have_second_choices_of_their_own() {
        let mut settings = Settings::new(Engine::Flink);
        settings
            .set(settings::PARTITIONER.key, "two-choices")
            .unwrap();
        let policies = Policies::new(&settings, true).unwrap();
        let key_groups = KeyGroupAssignment {
            hashing: Hashing::Sql,
            groups: 8,
        };

        let mut second_choices = BTreeSet::new();
        for key in (0..1000).map(Value::Int) {
            let hash = key_groups.hash([key.cell()].into_iter(), &[DataType::BigInt]);
            if key_groups.of_hash(hash) == KeyGroup(0) {
                let mut spreader = Spreader::new(EdgeId(0), 8, 0);
                assert_eq!(spreader.choose(vec![key.clone()], hash, 0, &policies), 0);
                second_choices.insert(spreader.choose(vec![key], hash, 0, &policies));
            }
        }
        assert_eq!(second_choices, (1..8).collect());
    }
}
