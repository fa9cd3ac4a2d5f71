//! What an operator keeps for one key: a few sorted maps from rows to rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::data::{Row, Value};

/// Tells apart the maps that an operator keeps for one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MapId(pub u32);

/// A single value is a map with one, empty, entry key. A list is a map whose entry keys end in a
/// running number.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Maps(BTreeMap<(MapId, Row), Row>);

/// Adds `change` to a count, and gives the new count.
pub fn bump(count: &mut Value, change: i64) -> i64 {
    let total = count.cell().int() + change;
    *count = Value::Int(total);
    total
}

impl Maps {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, map: MapId, entry: Row) -> Option<&Row> {
        self.0.get(&(map, entry))
    }

    pub fn get_or(&mut self, map: MapId, entry: Row, initial: impl FnOnce() -> Row) -> &mut Row {
        self.0.entry((map, entry)).or_insert_with(initial)
    }

    pub fn put(&mut self, map: MapId, entry: Row, value: Row) -> Option<Row> {
        self.0.insert((map, entry), value)
    }

    pub fn remove(&mut self, map: MapId, entry: Row) -> Option<Row> {
        self.0.remove(&(map, entry))
    }

    pub fn value(&self, map: MapId) -> Option<&Row> {
        self.get(map, Row::new())
    }

    pub fn value_mut(&mut self, map: MapId) -> Option<&mut Row> {
        self.0.get_mut(&(map, Row::new()))
    }

    pub fn set_value(&mut self, map: MapId, value: Row) -> Option<Row> {
        self.put(map, Row::new(), value)
    }

    /// In the order of their keys.
    pub fn entries(&self, map: MapId) -> impl DoubleEndedIterator<Item = (&Row, &Row)> {
        self.entries_from(map, Row::new())
    }

    pub fn entries_from(
        &self,
        map: MapId,
        first: Row,
    ) -> impl DoubleEndedIterator<Item = (&Row, &Row)> {
        self.0
            .range((map, first)..(MapId(map.0 + 1), Row::new()))
            .map(|((_, entry), value)| (entry, value))
    }

    pub fn entries_mut(
        &mut self,
        map: MapId,
        first: Row,
    ) -> impl Iterator<Item = (&Row, &mut Row)> {
        self.0
            .range_mut((map, first)..(MapId(map.0 + 1), Row::new()))
            .map(|((_, entry), value)| (entry, value))
    }

    pub fn all(&self) -> impl Iterator<Item = (MapId, &Row, &Row)> {
        self.0
            .iter()
            .map(|((map, entry), value)| (*map, entry, value))
    }

    /// The values of a map, in the order of their keys.
    pub fn rows(&self, map: MapId) -> Vec<Row> {
        self.entries(map).map(|(_, value)| value.clone()).collect()
    }

    /// Makes a map the list of these rows.
    pub fn set_rows(&mut self, map: MapId, rows: Vec<Row>) {
        while self.pop_last(map).is_some() {}
        rows.into_iter()
            .for_each(|row| drop(self.push(map, Row::new(), row)));
    }

    /// The start of a value that is a row of counters. They are 0 until it is set.
    pub fn numbers<const N: usize>(&self, map: MapId) -> [i64; N] {
        self.value(map)
            .map_or([0; N], |row| std::array::from_fn(|at| row[at].cell().int()))
    }

    pub fn set_numbers(&mut self, map: MapId, numbers: &[i64]) {
        self.set_value(map, numbers.iter().copied().map(Value::Int).collect());
    }

    /// Takes out the values that are filed under `last` or before it.
    pub fn pop_up_to(&mut self, map: MapId, last: &Value) -> Vec<Row> {
        std::iter::from_fn(|| self.pop_first_if(map, |entry, _| entry[0] <= *last))
            .map(|(_, value)| value)
            .collect()
    }

    /// Files `value` under `order`, behind any that are there. Gives its entry key.
    pub fn push(&mut self, map: MapId, order: Row, value: Row) -> Row {
        let numbered = |number: i64| (map, [&order[..], &[Value::Int(number)]].concat());
        let latest = self.0.range(numbered(0)..numbered(i64::MAX)).next_back();
        let entry =
            numbered(latest.map_or(0, |((_, entry), _)| entry[order.len()].cell().int() + 1));
        self.0.insert(entry.clone(), value);
        entry.1
    }

    /// Takes out a map's first entry, if it is `wanted`.
    pub fn pop_first_if(
        &mut self,
        map: MapId,
        wanted: impl FnOnce(&Row, &Row) -> bool,
    ) -> Option<(Row, Row)> {
        let first = self
            .entries(map)
            .next()
            .filter(|(entry, value)| wanted(entry, value))?
            .0
            .clone();
        self.0
            .remove_entry(&(map, first))
            .map(|((_, entry), value)| (entry, value))
    }

    pub fn pop_last(&mut self, map: MapId) -> Option<Row> {
        let last = self.entries(map).next_back()?.0.clone();
        self.remove(map, last)
    }

    /// Takes out the first entry that holds `value`, and gives its key.
    pub fn remove_value(&mut self, map: MapId, value: &[Value]) -> Option<Row> {
        let entry = self
            .entries(map)
            .find(|(_, held)| *held == value)?
            .0
            .clone();
        self.remove(map, entry.clone()).map(|_| entry)
    }

    /// Empties this map and all with a higher id.
    pub fn clear_from(&mut self, map: MapId) {
        self.0.split_off(&(map, Row::new()));
    }
}
