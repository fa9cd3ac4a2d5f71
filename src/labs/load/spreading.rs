//! Ways to deal keyed rows out so that one hot key does not set the pace. Each sender decides by
//! its own counts alone.
//!
//! They trade balance against copies: each subtask that gets a key has a partial result for it,
//! which has to be merged.

use super::lossy::LossyCounter;
use super::{LoadEvent, Policies};
use crate::base::small_map::SmallMap;
use crate::base::sorting::Sorting;
use crate::data::{Row, murmur};
use crate::flink::graph::EdgeId;
use crate::protocol::Subtask;

const KEYS_FOLLOWED: usize = 64;

pub use crate::base::settings::Partitioner;

impl Partitioner {
    pub fn spreads(self) -> bool {
        self != Partitioner::Hash
    }
}

/// It is in no snapshot. Any routing gives the right result, so it can start afresh.
#[derive(Clone)]
pub struct Spreader {
    pub edge: EdgeId,
    pub counter: LossyCounter,
    /// Each with the subtask that it has if it is placed whole.
    pub heavy: SmallMap<Row, u32>,
    /// Where the rows of the first few keys have gone, by receiver. Only the page and the report
    /// read this.
    pub followed: SmallMap<Row, Vec<u64>>,
    /// By receiver: all rows, and those of keys that were not heavy.
    sent: Vec<u64>,
    hashed: Vec<u64>,
    /// Senders start at different receivers.
    first: u32,
    has_news: bool,
}

impl Spreader {
    pub fn new(edge: EdgeId, receivers: u32, sender: u32) -> Spreader {
        let (none, (counter, heavy, followed)) = (vec![0; receivers as usize], Default::default());
        Spreader {
            edge,
            counter,
            heavy,
            followed,
            sent: none.clone(),
            hashed: none,
            first: sender,
            has_news: false,
        }
    }

    /// The receiver of a row whose key has the hash code `hash`, and belongs to `owner`.
    pub fn choose(&mut self, key: Row, hash: i32, owner: u32, policies: &Policies) -> u32 {
        let (all, sent) = (self.sent.len() as u32, |receiver: &u32| {
            self.sent[*receiver as usize]
        });
        let least_used = || {
            (0..all)
                .map(|turn| (self.first + turn) % all)
                .min_by_key(sent)
                .unwrap_or(owner)
        };
        let receiver = match (policies.partitioner, self.heavy.get(&key)) {
            (Some(Partitioner::RoundRobin), _) | (Some(Partitioner::HybridSpread), Some(_)) => {
                least_used()
            }
            (Some(Partitioner::TwoChoices), _) => {
                // A second hash of the key itself, so that two keys of one key group need not share
                // both candidates.
                let other = (owner + 1 + murmur::word(hash, 1) as u32 % (all - 1).max(1)) % all;
                std::cmp::min_by_key(owner, other, sent)
            }
            (_, Some(home)) => *home,
            (_, None) => {
                self.hashed[owner as usize] += 1;
                owner
            }
        };
        self.sent[receiver as usize] += 1;
        if self.followed.len() < KEYS_FOLLOWED || self.followed.contains_key(&key) {
            self.followed.get_or(key.clone(), || vec![0; all as usize])[receiver as usize] += 1;
        }
        if policies
            .partitioner
            .is_some_and(|it| matches!(it, Partitioner::HybridWhole | Partitioner::HybridSpread))
            && self.counter.add(key, policies.counting_error)
        {
            self.place_heavy_keys(policies);
        }
        receiver
    }

    /// One that is still heavy stays where it is. The new ones go, heaviest first, each to the
    /// lightest subtask.
    fn place_heavy_keys(&mut self, policies: &Policies) {
        let mut found: Vec<(&Row, u64)> = self
            .counter
            .frequent(policies.support, policies.counting_error)
            .collect();
        found.order_by_key(|(key, count)| {
            (!self.heavy.contains_key(*key), std::cmp::Reverse(*count))
        });
        let (mut loads, mut placed) = (self.hashed.clone(), SmallMap::default());
        for (key, count) in found {
            let lightest = (0..loads.len() as u32)
                .min_by_key(|receiver| loads[*receiver as usize])
                .unwrap_or(0);
            let home = self.heavy.get(key).copied().unwrap_or(lightest);
            loads[home as usize] += count;
            placed.insert(key.clone(), home);
        }
        self.has_news |= placed != self.heavy;
        self.heavy = placed;
    }

    pub fn news(&mut self, task: Subtask) -> Option<LoadEvent> {
        let count = |key: &Row| {
            (
                key.clone(),
                self.counter.table.get(key).map_or(0, |entry| entry.count),
            )
        };
        std::mem::take(&mut self.has_news).then(|| LoadEvent::HeavyKeys {
            task,
            edge: self.edge,
            keys: self.heavy.keys().map(count).collect(),
            rows: self.counter.rows,
        })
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
        let grouping = KeyGroupAssignment {
            hashing: Hashing::Sql,
            groups: 8,
        };
        let mut second_choices = BTreeSet::new();
        for key in (0..1000).map(Value::Int) {
            let hash = grouping.hash([key.cell()].into_iter(), &[DataType::BigInt]);
            if grouping.of_hash(hash) == KeyGroup(0) {
                let mut spreader = Spreader::new(EdgeId(0), 8, 0);
                assert_eq!(spreader.choose(vec![key.clone()], hash, 0, &policies), 0);
                second_choices.insert(spreader.choose(vec![key], hash, 0, &policies));
            }
        }
        assert_eq!(second_choices, (1..8).collect());
    }
}
