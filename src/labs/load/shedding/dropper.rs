//! Picks the rows to drop at one place.
//!
//! A *random* drop takes any row, which makes every count and sum somewhat too low. A *semantic*
//! drop takes the rows of least value. A *window* drop (Tatbul and Zdonik, 2006) takes all the rows
//! of some windows, so that some results are missing and all the others are right.

use std::collections::{BTreeMap, VecDeque};

use crate::data::Value;
use crate::flink::network::Changes;
use crate::flink::operators::ExtensionFilterId;
use crate::flink::time::EventTime;
use crate::labs::load::policies::ROUNDING_SLACK;
use crate::labs::planner::Victims;
use crate::sim::Random;

/// A row's value is ranked among this many before it.
const VALUES_KEPT: usize = 200;

const WINDOWS_KEPT: usize = 1_000;

/// All the subtasks of a vertex share one.
#[derive(Clone)]
pub struct Dropper {
    victims: Victims,
    share: f64,
    dropped: u64,
    random: Random,
    recent_values: VecDeque<Value>,
    /// Whether each window is dropped, by its end. Its first row settles that, for all subtasks and
    /// for any replay.
    windows: BTreeMap<EventTime, bool>,
    /// The fraction of a window that should have been dropped so far, and has not been.
    owed: f64,
}

impl Dropper {
    pub(super) fn new(place: ExtensionFilterId, victims: Victims, seed: u64) -> Dropper {
        Dropper {
            victims,
            share: 0.0,
            dropped: 0,
            random: Random::new(seed, &format!("drops at place {}", place.0)),
            recent_values: VecDeque::new(),
            windows: BTreeMap::new(),
            owed: 0.0,
        }
    }

    /// The share of the rows that it is to drop, from 0 to 1.
    pub fn share(&self) -> f64 {
        self.share
    }

    /// How many rows it has dropped since the run began.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    pub(super) fn set_share(&mut self, share: f64) {
        self.share = share;
    }

    /// Returns the positions of the rows that go on.
    pub(super) fn keep(&mut self, changes: &Changes) -> Vec<u32> {
        let mut kept = Vec::new();
        for row in 0..changes.len() {
            if self.drops(changes, row) {
                self.dropped += 1;
            } else {
                kept.push(row as u32);
            }
        }
        kept
    }

    fn drops(&mut self, changes: &Changes, row: usize) -> bool {
        // Evenly spread from 0 to 1.
        let chance = self.random.around_one(1.0) / 2.0;
        match self.victims {
            Victims::Any => chance < self.share,
            Victims::LeastValued(column) => {
                let value = changes.rows.columns()[column].get(row).to_value();
                self.rank(value, chance) < self.share
            }
            Victims::Windows(assigner) => match changes.meta[row].time {
                Some(time) => self.drops_window(assigner.slice(time).end),
                None => false,
            },
        }
    }

    /// Where a value stands among the recent ones, from 0 for the least to 1 for the greatest.
    /// Chance places it among its equals, so that the right share is dropped even if all values are
    /// the same.
    fn rank(&mut self, value: Value, chance: f64) -> f64 {
        let below = self
            .recent_values
            .iter()
            .filter(|other| **other < value)
            .count() as f64;
        let equal = self
            .recent_values
            .iter()
            .filter(|other| **other == value)
            .count() as f64;
        self.recent_values.push_back(value);
        let rank = (below + chance * (equal + 1.0)) / self.recent_values.len() as f64;
        if self.recent_values.len() > VALUES_KEPT {
            self.recent_values.pop_front();
        }
        rank
    }

    /// Each new window adds the share to a debt, and is dropped if the debt has come to a whole
    /// window. That spaces the dropped windows evenly.
    fn drops_window(&mut self, end: EventTime) -> bool {
        if let Some(is_dropped) = self.windows.get(&end) {
            return *is_dropped;
        }
        self.owed += self.share;
        let is_dropped = self.owed + ROUNDING_SLACK >= 1.0;
        if is_dropped {
            self.owed -= 1.0;
        }
        self.windows.insert(end, is_dropped);
        if self.windows.len() > WINDOWS_KEPT {
            self.windows.pop_first();
        }
        is_dropped
    }
}
