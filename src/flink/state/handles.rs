//! Typed handles on state, after Flink's `ValueState`, `ListState` and `MapState`.
//!
//! A handle holds no data. It is a constant that says which entries are its own and what type they
//! have, so one operator can serve every key and every subtask:
//!
//! ```ignore
//! const ROWS_SEEN: ValueState<i64> = ValueState::new(StateId::Operator(0));
//!
//! let seen = context.state_mut().update(&input.namespace, |state| {
//!     let seen = ROWS_SEEN.get(state).unwrap_or(0) + 1;
//!     ROWS_SEEN.set(state, seen);
//!     seen
//! });
//! ```
//!
//! In Flink the current key is implicit, and each access looks it up again. Here the operator
//! finds a key's [`StateEntries`] once and passes them to each handle, so that all the rows that a
//! batch has for one key can share a single lookup.

use std::collections::btree_map::Entry;
use std::marker::PhantomData;

use super::codec::{StateValue, state_value};
use super::entries::{EntryKey, StateEntries, StateId};
use crate::data::{Row, Value};

/// One value for each key.
pub struct ValueState<T> {
    id: StateId,
    value: PhantomData<fn() -> T>,
}

impl<T: StateValue> ValueState<T> {
    pub const fn new(id: StateId) -> ValueState<T> {
        ValueState {
            id,
            value: PhantomData,
        }
    }

    pub(super) fn entry_key(&self) -> EntryKey {
        EntryKey::new(self.id, Row::new())
    }

    pub fn get<'a>(&self, state: &'a StateEntries) -> Option<T::View<'a>> {
        state.0.get(&self.entry_key()).map(|row| T::view(row))
    }

    pub fn set(&self, state: &mut StateEntries, value: T) {
        state.0.insert(self.entry_key(), value.into_row());
    }

    /// Removes the value, and returns it.
    pub fn take(&self, state: &mut StateEntries) -> Option<T> {
        state.0.remove(&self.entry_key()).map(T::from_row)
    }
}

impl ValueState<Row> {
    /// For changing a row in place, without copying it.
    pub fn get_mut<'a>(&self, state: &'a mut StateEntries) -> Option<&'a mut Row> {
        state.0.get_mut(&self.entry_key())
    }
}

/// A map for each key. Unlike Flink's, it is sorted on every backend, and operators rely on that.
pub struct MapState<K, V> {
    id: StateId,
    entry: PhantomData<fn() -> (K, V)>,
}

impl<K: StateValue, V: StateValue> MapState<K, V> {
    pub const fn new(id: StateId) -> MapState<K, V> {
        MapState {
            id,
            entry: PhantomData,
        }
    }

    /// Names one entry, for giving it a time to live of its own.
    pub fn entry_key(&self, key: K) -> EntryKey {
        EntryKey::new(self.id, key.into_row())
    }

    pub fn get<'a>(&self, state: &'a StateEntries, key: K) -> Option<V::View<'a>> {
        state.0.get(&self.entry_key(key)).map(|row| V::view(row))
    }

    /// Returns the value that the key had before.
    pub fn put(&self, state: &mut StateEntries, key: K, value: V) -> Option<V> {
        state
            .0
            .insert(self.entry_key(key), value.into_row())
            .map(V::from_row)
    }

    pub fn remove(&self, state: &mut StateEntries, key: K) -> Option<V> {
        state.0.remove(&self.entry_key(key)).map(V::from_row)
    }

    pub fn iter<'a>(
        &self,
        state: &'a StateEntries,
    ) -> impl DoubleEndedIterator<Item = (K::View<'a>, V::View<'a>)> + use<'a, K, V> {
        entries_from(state, self.id, Row::new()).map(|(key, value)| (K::view(key), V::view(value)))
    }

    /// The entries whose key is `first` or greater.
    pub fn iter_from<'a>(
        &self,
        state: &'a StateEntries,
        first: K,
    ) -> impl DoubleEndedIterator<Item = (K::View<'a>, V::View<'a>)> + use<'a, K, V> {
        entries_from(state, self.id, first.into_row())
            .map(|(key, value)| (K::view(key), V::view(value)))
    }

    /// Sets the value of a key from the one that it has, with a single lookup. `None` is no value.
    pub fn replace_with(
        &self,
        state: &mut StateEntries,
        key: K,
        change: impl FnOnce(Option<V>) -> Option<V>,
    ) {
        match state.0.entry(self.entry_key(key)) {
            Entry::Vacant(vacant) => {
                if let Some(value) = change(None) {
                    vacant.insert(value.into_row());
                }
            }
            Entry::Occupied(mut occupied) => {
                let old = V::from_row(std::mem::take(occupied.get_mut()));
                if let Some(value) = change(Some(old)) {
                    occupied.insert(value.into_row());
                } else {
                    occupied.remove();
                }
            }
        }
    }

    /// The entries whose key begins with the fields of `prefix`.
    pub fn iter_under<'a, P: StateValue>(
        &self,
        state: &'a StateEntries,
        prefix: P,
    ) -> impl Iterator<Item = (K::View<'a>, V::View<'a>)> + use<'a, K, V, P> {
        let prefix = prefix.into_row();
        entries_from(state, self.id, prefix.clone())
            .take_while(move |(key, _)| key.starts_with(&prefix))
            .map(|(key, value)| (K::view(key), V::view(value)))
    }

    /// In the order of their keys.
    pub fn values<'a>(
        &self,
        state: &'a StateEntries,
    ) -> impl DoubleEndedIterator<Item = V::View<'a>> + use<'a, K, V> {
        entries_from(state, self.id, Row::new()).map(|(_, value)| V::view(value))
    }

    pub fn iter_mut<'a>(
        &self,
        state: &'a mut StateEntries,
    ) -> impl Iterator<Item = (K::View<'a>, EntryMut<'a, V>)> + use<'a, K, V> {
        entries_mut_from(state, self.id, Row::new()).map(|(key, value)| (K::view(key), value))
    }

    /// Removes and returns the first value, if `is_wanted` says so of its entry.
    pub fn pop_first_if(
        &self,
        state: &mut StateEntries,
        is_wanted: impl FnOnce(K::View<'_>, V::View<'_>) -> bool,
    ) -> Option<V> {
        let (key, value) = entries_from(state, self.id, Row::new()).next()?;
        if !is_wanted(K::view(key), V::view(value)) {
            return None;
        }
        let entry = EntryKey::new(self.id, key.to_vec());
        state.0.remove(&entry).map(V::from_row)
    }

    pub fn pop_last(&self, state: &mut StateEntries) -> Option<V> {
        let (key, _) = entries_from(state, self.id, Row::new()).next_back()?;
        let entry = EntryKey::new(self.id, key.to_vec());
        state.0.remove(&entry).map(V::from_row)
    }

    pub fn is_empty(&self, state: &StateEntries) -> bool {
        entries_from(state, self.id, Row::new()).next().is_none()
    }

    pub fn clear(&self, state: &mut StateEntries) {
        clear(state, self.id);
    }
}

/// A map of counts.
impl<K: StateValue> MapState<K, i64> {
    /// Adds to the count of a key, which starts at 0, and returns the new count.
    pub fn add(&self, state: &mut StateEntries, key: K, amount: i64) -> i64 {
        let stored = state
            .0
            .entry(self.entry_key(key))
            .or_insert_with(|| vec![Value::Int(0)]);
        let count = stored[0].cell().int() + amount;
        stored[0] = Value::Int(count);
        count
    }
}

/// A list whose elements can be found again by their numbers.
impl<V: StateValue> MapState<i64, V> {
    /// Puts a value under the number after the greatest so far, and returns that number.
    pub fn push(&self, state: &mut StateEntries, value: V) -> i64 {
        let number = next_number(state, self.id, &[]);
        self.put(state, number, value);
        number
    }
}

/// Where a value stands in a map that is sorted by a key which several values can share.
#[derive(Clone, PartialEq, PartialOrd)]
pub struct SortPosition {
    pub sort_key: Value,
    among_equals: i64,
}

state_value!(SortPosition {
    sort_key,
    among_equals
});

/// A sorted list whose elements can be found again by their positions.
impl<V: StateValue> MapState<SortPosition, V> {
    pub fn insert_after_equals(
        &self,
        state: &mut StateEntries,
        sort_key: Value,
        value: V,
    ) -> SortPosition {
        let among_equals = next_number(state, self.id, std::slice::from_ref(&sort_key));
        let position = SortPosition {
            sort_key,
            among_equals,
        };
        self.put(state, position.clone(), value);
        position
    }

    /// A map has to use either this or `insert_after_equals`, and not both.
    pub fn insert_before_equals(
        &self,
        state: &mut StateEntries,
        sort_key: Value,
        value: V,
    ) -> SortPosition {
        let first_equal = self.iter_under(state, sort_key.clone()).next();
        let among_equals = first_equal.map_or(0, |(first, _)| first.among_equals - 1);
        let position = SortPosition {
            sort_key,
            among_equals,
        };
        self.put(state, position.clone(), value);
        position
    }
}

/// One value of a map, which can be changed where it is.
pub struct EntryMut<'a, V> {
    stored: &'a mut Row,
    value: PhantomData<fn() -> V>,
}

impl<V: StateValue> EntryMut<'_, V> {
    pub fn get(&self) -> V::View<'_> {
        V::view(self.stored)
    }

    pub fn modify(&mut self, change: impl FnOnce(&mut V)) {
        let mut value = V::from_row(std::mem::take(self.stored));
        change(&mut value);
        *self.stored = value.into_row();
    }
}

/// A list of values under each of some sorted keys: what Flink's operators build as a
/// `MapState<Long, List<RowData>>` to keep rows by their time.
///
/// Each element is an entry of its own, filed under its key and a running number. Adding one
/// therefore never rewrites the others.
pub struct MultiMapState<K, V> {
    id: StateId,
    entry: PhantomData<fn() -> (K, V)>,
}

impl<K: StateValue, V: StateValue> MultiMapState<K, V> {
    pub const fn new(id: StateId) -> MultiMapState<K, V> {
        MultiMapState {
            id,
            entry: PhantomData,
        }
    }

    /// Adds a value behind any others that have the same key.
    pub fn add(&self, state: &mut StateEntries, key: K, value: V) {
        let mut key = key.into_row();
        key.push(Value::Int(next_number(state, self.id, &key)));
        state
            .0
            .insert(EntryKey::new(self.id, key), value.into_row());
    }

    /// By key, and then in the order in which the values were added.
    pub fn iter<'a>(
        &self,
        state: &'a StateEntries,
    ) -> impl DoubleEndedIterator<Item = (K::View<'a>, V::View<'a>)> + use<'a, K, V> {
        entries_from(state, self.id, Row::new())
            .map(|(key, value)| (K::view(without_number(key)), V::view(value)))
    }

    /// The same without the keys.
    pub fn values<'a>(
        &self,
        state: &'a StateEntries,
    ) -> impl DoubleEndedIterator<Item = V::View<'a>> + use<'a, K, V> {
        entries_from(state, self.id, Row::new()).map(|(_, value)| V::view(value))
    }

    /// The values whose key is `first` or greater, for changing them.
    pub fn iter_mut_from<'a>(
        &self,
        state: &'a mut StateEntries,
        first: K,
    ) -> impl Iterator<Item = (K::View<'a>, EntryMut<'a, V>)> + use<'a, K, V> {
        entries_mut_from(state, self.id, first.into_row())
            .map(|(key, value)| (K::view(without_number(key)), value))
    }

    /// How many values have the key `first` or a greater one.
    pub fn count_from(&self, state: &StateEntries, first: K) -> usize {
        entries_from(state, self.id, first.into_row()).count()
    }

    pub fn is_empty(&self, state: &StateEntries) -> bool {
        entries_from(state, self.id, Row::new()).next().is_none()
    }

    /// Removes and returns the first value and its key, if `is_wanted` says so of that key.
    pub fn pop_first_if(
        &self,
        state: &mut StateEntries,
        is_wanted: impl FnOnce(K::View<'_>) -> bool,
    ) -> Option<(K, V)> {
        let (first, _) = entries_from(state, self.id, Row::new()).next()?;
        if !is_wanted(K::view(without_number(first))) {
            return None;
        }
        let mut entry = EntryKey::new(self.id, first.to_vec());
        let value = state.0.remove(&entry)?;
        entry.key.pop();
        Some((K::from_row(entry.key), V::from_row(value)))
    }

    /// Removes and returns the first values, for as long as `is_wanted` says so of their keys.
    pub fn pop_while(
        &self,
        state: &mut StateEntries,
        is_wanted: impl Fn(K::View<'_>) -> bool,
    ) -> Vec<V> {
        let mut values = Vec::new();
        while let Some((_, value)) = self.pop_first_if(state, &is_wanted) {
            values.push(value);
        }
        values
    }

    /// Removes the first element that equals `value`. Returns false if there is none.
    pub fn remove_first_equal(&self, state: &mut StateEntries, value: V) -> bool {
        remove_first_equal(state, self.id, Row::new(), &value.into_row())
    }

    /// The same, but looks only at the values whose key is `first` or greater.
    pub fn remove_first_equal_from(&self, state: &mut StateEntries, first: K, value: V) -> bool {
        remove_first_equal(state, self.id, first.into_row(), &value.into_row())
    }

    /// Copies in the values of `other`, which must have none of the keys that `state` has.
    pub fn extend_disjoint(&self, state: &mut StateEntries, other: &StateEntries) {
        for (key, value) in entries_from(other, self.id, Row::new()) {
            state
                .0
                .insert(EntryKey::new(self.id, key.to_vec()), value.to_vec());
        }
    }

    pub fn clear(&self, state: &mut StateEntries) {
        clear(state, self.id);
    }
}

/// A list for each key.
pub struct ListState<T>(MultiMapState<(), T>);

impl<T: StateValue> ListState<T> {
    pub const fn new(id: StateId) -> ListState<T> {
        ListState(MultiMapState::new(id))
    }

    pub fn add(&self, state: &mut StateEntries, value: T) {
        self.0.add(state, (), value);
    }

    pub fn iter<'a>(
        &self,
        state: &'a StateEntries,
    ) -> impl DoubleEndedIterator<Item = T::View<'a>> + use<'a, T> {
        self.0.values(state)
    }

    pub fn is_empty(&self, state: &StateEntries) -> bool {
        self.0.is_empty(state)
    }

    /// Removes the first element that equals `value`. Returns false if there is none.
    pub fn remove_first_equal(&self, state: &mut StateEntries, value: T) -> bool {
        self.0.remove_first_equal(state, value)
    }

    /// Replaces the whole list.
    pub fn update(&self, state: &mut StateEntries, values: impl IntoIterator<Item = T>) {
        self.clear(state);
        for value in values {
            self.add(state, value);
        }
    }

    pub fn clear(&self, state: &mut StateEntries) {
        self.0.clear(state);
    }
}

fn entries_from(
    state: &StateEntries,
    id: StateId,
    first: Row,
) -> impl DoubleEndedIterator<Item = (&[Value], &[Value])> {
    let entries = state.0.range(EntryKey::range_from(id, first));
    entries.map(|(entry, value)| (&entry.key[..], &value[..]))
}

fn entries_mut_from<V>(
    state: &mut StateEntries,
    id: StateId,
    first: Row,
) -> impl Iterator<Item = (&[Value], EntryMut<'_, V>)> {
    let entries = state.0.range_mut(EntryKey::range_from(id, first));
    entries.map(|(entry, stored)| {
        (
            &entry.key[..],
            EntryMut {
                stored,
                value: PhantomData,
            },
        )
    })
}

/// The running number for a new entry whose key is `prefix` and then that number.
fn next_number(state: &StateEntries, id: StateId, prefix: &[Value]) -> i64 {
    let numbered = |number: i64| EntryKey::new(id, [prefix, &[Value::Int(number)]].concat());
    let latest = state.0.range(numbered(0)..numbered(i64::MAX)).next_back();
    latest.map_or(0, |(entry, _)| entry.key[prefix.len()].cell().int() + 1)
}

fn remove_first_equal(state: &mut StateEntries, id: StateId, first: Row, value: &[Value]) -> bool {
    let range = EntryKey::range_from(id, first);
    state
        .0
        .extract_if(range, |_, held| held == value)
        .next()
        .is_some()
}

fn without_number(entry_key: &[Value]) -> &[Value] {
    &entry_key[..entry_key.len() - 1]
}

fn clear(state: &mut StateEntries, id: StateId) {
    // Each entry is removed as the iterator reaches it.
    for _removed in state
        .0
        .extract_if(EntryKey::range_from(id, Row::new()), |_, _| true)
    {}
}

#[cfg(test)]
mod tests {
    use super::*;

    const COUNT: ValueState<i64> = ValueState::new(StateId::Operator(0));
    const LIST: ListState<i64> = ListState::new(StateId::Operator(1));
    const BY_TIME: MultiMapState<i64, i64> = MultiMapState::new(StateId::Operator(2));
    const MAP: MapState<i64, i64> = MapState::new(StateId::Accumulators(1));

    #[test]
    fn each_handle_sees_and_clears_only_its_own_entries() {
        let mut state = StateEntries::default();
        COUNT.set(&mut state, 7);
        LIST.update(&mut state, [1, 2]);
        BY_TIME.add(&mut state, 5, 50);
        MAP.put(&mut state, 0, 9);
        assert_eq!(Vec::from_iter(LIST.iter(&state)), [1, 2]);

        LIST.clear(&mut state);
        assert_eq!(LIST.iter(&state).count(), 0);
        assert_eq!(COUNT.get(&state), Some(7));
        assert_eq!(Vec::from_iter(BY_TIME.iter(&state)), [(5, 50)]);
        assert_eq!(MAP.get(&state, 0), Some(9));
    }

    #[test]
    fn a_multimap_is_in_order_of_key_and_then_of_arrival() {
        let mut state = StateEntries::default();
        for (time, value) in [(20, 1), (10, 3), (20, 0), (10, 2)] {
            BY_TIME.add(&mut state, time, value);
        }
        assert_eq!(BY_TIME.pop_while(&mut state, |time| time <= 10), [3, 2]);
        assert_eq!(Vec::from_iter(BY_TIME.iter(&state)), [(20, 1), (20, 0)]);
    }

    #[test]
    fn a_list_keeps_its_order_when_an_element_leaves_and_another_comes() {
        let mut state = StateEntries::default();
        LIST.update(&mut state, [4, 5, 4]);
        assert!(LIST.remove_first_equal(&mut state, 4));
        assert!(!LIST.remove_first_equal(&mut state, 6));
        LIST.add(&mut state, 6);
        assert_eq!(Vec::from_iter(LIST.iter(&state)), [5, 4, 6]);
    }
}
