//! Picks the rows to drop at one place.

use std::collections::VecDeque;

use super::HAIR;
use crate::base::small_map::SmallMap;
use crate::data::Value;
use crate::flink::network::Changes;
use crate::flink::time::{EventTime, WindowAssigner};
use crate::sim::Random;

/// A row's value is ranked among this many before it.
const VALUES_KEPT: usize = 200;
const WINDOWS_KEPT: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlaceId(pub usize);

pub struct DropPlace {
    /// "at clicks", or "before totals".
    pub name: String,
    pub victims: Victims,
}

#[derive(Clone, Copy)]
pub enum Victims {
    Any,
    /// By the column at this position.
    LeastValued(usize),
    /// All rows of some windows, so that those which are left are right.
    Windows(WindowAssigner),
}

#[derive(Clone)]
pub struct Dropper {
    pub share: f64,
    pub dropped: u64,
    random: Random,
    values: VecDeque<Value>,
    /// Whether each window is dropped, by its end. Its first row settles that, for all subtasks and
    /// any replay.
    windows: SmallMap<EventTime, bool>,
    /// The part of a window that is still to be dropped.
    owed: f64,
}

impl Dropper {
    pub fn new(seed: u64, place: PlaceId) -> Dropper {
        let (random, (values, windows)) = (
            Random::new(seed, &format!("drops at place {}", place.0)),
            Default::default(),
        );
        Dropper {
            share: 0.0,
            dropped: 0,
            random,
            values,
            windows,
            owed: 0.0,
        }
    }

    /// The positions of the rows that go on.
    pub fn keep(&mut self, changes: &Changes, victims: Victims) -> Vec<u32> {
        let kept: Vec<u32> = (0..changes.len() as u32)
            .filter(|row| !self.drops(changes, *row as usize, victims))
            .collect();
        self.dropped += (changes.len() - kept.len()) as u64;
        kept
    }

    fn drops(&mut self, changes: &Changes, row: usize, victims: Victims) -> bool {
        let chance = f64::midpoint(self.random.around_one(1.0), 0.0);
        match victims {
            Victims::Any => chance < self.share,
            Victims::LeastValued(column) => {
                let value = changes.rows.columns()[column].get(row).to_value();
                let [below, equal] = [Value::lt, Value::eq]
                    .map(|is| self.values.iter().filter(|other| is(other, &value)).count() as f64);
                self.values.push_back(value);
                let rank = (below + chance * (equal + 1.0)) / self.values.len() as f64;
                self.values
                    .drain(..self.values.len().saturating_sub(VALUES_KEPT));
                rank < self.share
            }
            Victims::Windows(windowing) => {
                let Some(time) = changes.meta[row].time else {
                    return false;
                };
                let is_dropped = *self.windows.get_or(windowing.slice(time).end, || {
                    let owed = self.owed + self.share;
                    self.owed = owed - f64::from(owed + HAIR >= 1.0);
                    self.owed < owed
                });
                if self.windows.len() > WINDOWS_KEPT {
                    let oldest = self.windows.keys().next().copied();
                    self.windows.retain(|end, _| Some(*end) != oldest);
                }
                is_dropped
            }
        }
    }
}
