//! Keyed state and timers: all that a stateful operator remembers.
//!
//! Everything is filed by *key group*, a fixed share of the key space. A group is the unit that is
//! serialised into a checkpoint and handed to another subtask when the job is rescaled. It is also
//! the page that keyframes share.
//!
//! There are two backends. The entries are either plain maps in their groups, or all in one
//! [`LsmTree`]. Timers are always in the groups.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::lsm::{self, LsmEntry, LsmTree};
use super::maps::{MapId, Maps};
use super::size;
use crate::base::small_map::SmallMap;
use crate::base::units::Bytes;
use crate::data::Row;
use crate::flink::time::{EventTime, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KeyGroup(pub u32);

impl KeyGroup {
    /// Holds broadcast state, of which every subtask has the same copy.
    pub const EVERYWHERE: KeyGroup = KeyGroup(u32::MAX);
    /// Holds operator state: lists that are a subtask's own, and that a rescale deals out again.
    pub const SUBTASK: KeyGroup = KeyGroup(u32::MAX - 1);
}

/// Whose state it is: a key's, in one window or outside any.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KeyNamespace {
    pub group: KeyGroup,
    pub key: Row,
    pub window: Option<Window>,
}

impl KeyNamespace {
    /// All the state of an operator that is a single task, and has no use for keys.
    pub const ONLY: KeyNamespace = KeyNamespace::whole(KeyGroup(0));

    pub const fn whole(group: KeyGroup) -> KeyNamespace {
        KeyNamespace {
            group,
            key: Row::new(),
            window: None,
        }
    }

    pub fn within(&self, window: Window) -> KeyNamespace {
        KeyNamespace {
            window: Some(window),
            ..self.clone()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Purpose {
    /// Set by the operator, by its own clock.
    Operator,
    /// The end of some state's time to live, by the processing clock.
    Expiry,
    /// Set by the operator, by the processing clock.
    Processing,
}

/// A whole scope, or one entry of it.
type Part = (KeyNamespace, Option<(MapId, Row)>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GroupState {
    scopes: BTreeMap<KeyNamespace, Maps>,
    timers: BTreeSet<(Purpose, EventTime, Part)>,
    /// When each part expires. Writing again moves this, and the timer catches up when it fires.
    deadlines: BTreeMap<Part, EventTime>,
}

impl GroupState {
    pub fn without_timers(&self) -> GroupState {
        GroupState {
            scopes: self.scopes.clone(),
            ..GroupState::default()
        }
    }

    /// The logical size of the group's entries and timers.
    pub fn size(&self) -> Bytes {
        let entries = self.scopes.iter().flat_map(|(scope, maps)| {
            maps.all()
                .map(move |(_, entry_key, value)| size::of_entry(scope, entry_key, value))
        });
        let timers = self
            .timers
            .iter()
            .map(|(purpose, _, (scope, _))| match purpose {
                Purpose::Expiry => size::TIMESTAMP,
                Purpose::Operator | Purpose::Processing => size::of_timer(scope),
            });
        entries.chain(timers).sum()
    }

    /// Each key that has state, once.
    pub fn keys(&self) -> Vec<&Row> {
        let mut keys: Vec<&Row> = self.scopes.keys().map(|scope| &scope.key).collect();
        keys.dedup();
        keys
    }

    pub fn get(&self, scope: &KeyNamespace) -> Option<&Maps> {
        self.scopes.get(scope)
    }

    pub fn insert(&mut self, scope: KeyNamespace, maps: Maps) {
        self.scopes.insert(scope, maps);
    }
}

#[derive(Clone, Default)]
pub struct KeyedState {
    /// In the order of their numbers. Every row looks one up, which a tree does more slowly.
    groups: Vec<(KeyGroup, Rc<GroupState>)>,
    /// Which groups have a timer when, so that a watermark need not look into each. It may name one
    /// that is gone.
    agenda: BTreeSet<(Purpose, EventTime, KeyGroup)>,
    entries: usize,
    /// With one, the groups hold only timers.
    pub tree: Option<Box<LsmTree>>,
}

impl KeyedState {
    pub fn new(backend: Option<lsm::LsmOptions>) -> KeyedState {
        KeyedState {
            tree: backend.map(|options| Box::new(LsmTree::new(options))),
            ..KeyedState::default()
        }
    }

    fn place_of(&self, group: KeyGroup) -> Result<usize, usize> {
        self.groups
            .binary_search_by_key(&group, |(number, _)| *number)
    }

    fn shared(&mut self, group: KeyGroup) -> &mut Rc<GroupState> {
        let place = self.place_of(group).unwrap_or_else(|place| {
            self.groups.insert(place, (group, Rc::default()));
            place
        });
        &mut self.groups[place].1
    }

    fn group(&mut self, group: KeyGroup) -> &mut GroupState {
        Rc::make_mut(self.shared(group))
    }

    fn scopes_in(&self, group: KeyGroup) -> Option<&BTreeMap<KeyNamespace, Maps>> {
        Some(&self.groups[self.place_of(group).ok()?].1.scopes)
    }

    pub fn get(&self, scope: &KeyNamespace) -> Option<Cow<'_, Maps>> {
        match &self.tree {
            Some(tree) => tree
                .scan(scope, &|other| other == scope)
                .next()
                .map(|(_, maps)| Cow::Owned(maps)),
            None => self.scopes_in(scope.group)?.get(scope).map(Cow::Borrowed),
        }
    }

    /// A single value, without the rest of its scope.
    pub fn read_value(&mut self, scope: &KeyNamespace, map: MapId) -> Option<Row> {
        let Some(tree) = &mut self.tree else {
            return self.get(scope)?.value(map).cloned();
        };
        let key = (scope.clone(), map, Row::new());
        (tree.get(&key), tree.last_key = Some(key)).0
    }

    /// Adds to a single number, which starts at 0. A tree only notes the amount.
    pub fn add(&mut self, scope: &KeyNamespace, map: MapId, amount: i64) {
        let Some(tree) = &mut self.tree else {
            return self.update(scope, |maps| {
                maps.set_numbers(map, &[maps.numbers::<1>(map)[0].wrapping_add(amount)])
            });
        };
        let key = (scope.clone(), map, Row::new());
        // This read is the simulator's, to keep count.
        self.entries += usize::from(tree.get(&key).is_none());
        tree.write(key, LsmEntry::Merge(amount));
    }

    /// Lets `change` read and write a scope's maps. A scope that is left empty is forgotten.
    pub fn update<T>(&mut self, scope: &KeyNamespace, change: impl FnOnce(&mut Maps) -> T) -> T {
        let (mut change, mut result) = (Some(change), None);
        self.change(scope, &mut |maps| {
            result = change.take().map(|change| change(maps))
        });
        result.expect("it is called once")
    }

    fn change(&mut self, scope: &KeyNamespace, change: &mut dyn FnMut(&mut Maps)) {
        let before = self
            .tree
            .is_some()
            .then(|| self.get(scope).unwrap_or_default().into_owned());
        if let Some((tree, before)) = self.tree.as_mut().zip(before) {
            let mut after = before.clone();
            change(&mut after);
            self.entries = self.entries + after.len() - before.len();
            return tree.write_changes(scope, &before, &after);
        }
        let scopes = &mut self.group(scope.group).scopes;
        let maps = match scopes.get_mut(scope) {
            Some(maps) => maps,
            None => scopes.entry(scope.clone()).or_default(),
        };
        let (before, (), after) = (maps.len(), change(maps), maps.len());
        if after == 0 {
            scopes.remove(scope);
        }
        self.entries = self.entries + after - before;
    }

    pub fn take(&mut self, scope: &KeyNamespace) -> Maps {
        self.update(scope, std::mem::take)
    }

    /// The windows in which the key of `scope` has state, of those that start at `from` or later,
    /// by their starts.
    pub fn windows_of(
        &self,
        scope: &KeyNamespace,
        from: EventTime,
    ) -> impl Iterator<Item = (Window, Cow<'_, Maps>)> {
        let (first, is_same_key) = (
            scope.within(Window::first_from(from)),
            |it: &KeyNamespace| (it.group, &it.key) == (scope.group, &scope.key),
        );
        let in_tree = self
            .tree
            .as_ref()
            .map(|tree| tree.scan(&first, &is_same_key));
        let on_heap = self
            .scopes_in(scope.group)
            .map(|scopes| scopes.range(first..));
        either(on_heap.into_iter().flatten(), in_tree.into_iter().flatten()).map_while(
            |(other, maps)| Some((other.window.filter(|_| other.key == scope.key)?, maps)),
        )
    }

    /// Setting the same timer again changes nothing.
    pub fn set_timer(&mut self, time: EventTime, scope: KeyNamespace) {
        self.arm(Purpose::Operator, time, (scope, None));
    }

    pub fn delete_timer(&mut self, time: EventTime, scope: KeyNamespace) {
        self.group(scope.group)
            .timers
            .remove(&(Purpose::Operator, time, (scope, None)));
    }

    pub fn set_processing_timer(&mut self, time: EventTime, scope: KeyNamespace) {
        self.arm(Purpose::Processing, time, (scope, None));
    }

    pub fn delete_processing_timer(&mut self, time: EventTime, scope: KeyNamespace) {
        self.group(scope.group)
            .timers
            .remove(&(Purpose::Processing, time, (scope, None)));
    }

    fn arm(&mut self, purpose: Purpose, time: EventTime, part: Part) {
        let group = part.0.group;
        if self.group(group).timers.insert((purpose, time, part)) {
            self.agenda.insert((purpose, time, group));
        }
    }

    /// No timer of this purpose is earlier.
    pub fn next_time(&self, purpose: Purpose) -> Option<EventTime> {
        let (found, time, _) = self
            .agenda
            .range((purpose, EventTime::NONE, KeyGroup(0))..)
            .next()?;
        (*found == purpose).then_some(*time)
    }

    fn pop_due(&mut self, purpose: Purpose, reached: EventTime) -> Option<(EventTime, Part)> {
        loop {
            let time = self.next_time(purpose).filter(|time| *time <= reached)?;
            let &(.., group) = self.agenda.range((purpose, time, KeyGroup(0))..).next()?;
            let (least, timers) = (
                KeyNamespace {
                    group,
                    key: Row::new(),
                    window: None,
                },
                &mut self.group(group).timers,
            );
            let first = timers.range((purpose, time, (least, None))..).next();
            match first
                .filter(|timer| (timer.0, timer.1) == (purpose, time))
                .cloned()
            {
                Some(timer) => return timers.take(&timer).map(|(_, time, part)| (time, part)),
                None => self.agenda.remove(&(purpose, time, group)),
            };
        }
    }

    /// Takes out the earliest of the operator's timers that `progress` has reached.
    pub fn next_due(&mut self, progress: EventTime) -> Option<(EventTime, KeyNamespace)> {
        self.pop_due(Purpose::Operator, progress)
            .map(|(time, (scope, _))| (time, scope))
    }

    pub fn next_processing_timer(&mut self, now: EventTime) -> Option<(EventTime, KeyNamespace)> {
        self.pop_due(Purpose::Processing, now)
            .map(|(time, (scope, _))| (time, scope))
    }

    /// Has a scope, or one entry of it, dropped at `deadline` unless this is called for it again.
    pub fn keep_until(
        &mut self,
        scope: KeyNamespace,
        entry: Option<(MapId, Row)>,
        deadline: EventTime,
    ) {
        let part = (scope, entry);
        if self
            .group(part.0.group)
            .deadlines
            .insert(part.clone(), deadline)
            .is_none()
        {
            self.arm(Purpose::Expiry, deadline, part);
        }
    }

    /// When the whole of a scope is to be dropped, if ever.
    pub fn deadline_of(&mut self, scope: &KeyNamespace) -> Option<EventTime> {
        self.group(scope.group)
            .deadlines
            .get(&(scope.clone(), None))
            .copied()
    }

    /// Drops the next part whose time to live has run out by `now`, and gives its scope. A scope
    /// for which `postponed` gives a later deadline stays until then.
    pub fn expire_next(
        &mut self,
        now: EventTime,
        postponed: impl Fn(&Maps) -> Option<EventTime>,
    ) -> Option<KeyNamespace> {
        loop {
            let (_, part) = self.pop_due(Purpose::Expiry, now)?;
            let deadlines = &mut self.group(part.0.group).deadlines;
            if let Some(&later) = deadlines.get(&part).filter(|deadline| **deadline > now) {
                self.arm(Purpose::Expiry, later, part);
                continue;
            }
            deadlines.remove(&part);
            if let Some(later) = self.get(&part.0).and_then(|maps| postponed(&maps)) {
                self.keep_until(part.0, part.1, later);
                continue;
            }
            let was_there = match part.1 {
                Some((map, entry)) => self
                    .update(&part.0, |maps| maps.remove(map, entry))
                    .is_some(),
                None => !self.take(&part.0).is_empty(),
            };
            if was_there {
                return Some(part.0);
            }
        }
    }

    pub fn scopes(&self) -> Box<dyn Iterator<Item = (&KeyNamespace, Cow<'_, Maps>)> + '_> {
        let in_tree = self
            .tree
            .iter()
            .flat_map(|tree| lsm::scopes_in(tree.runs().collect()));
        Box::new(either(
            self.groups.iter().flat_map(|(_, group)| &group.scopes),
            in_tree,
        ))
    }

    pub fn timers(&self) -> impl Iterator<Item = (Purpose, EventTime, &KeyNamespace)> {
        self.groups.iter().flat_map(|(_, group)| {
            group.timers.iter().map(|(purpose, time, part)| {
                let deadline = group
                    .deadlines
                    .get(part)
                    .filter(|_| *purpose == Purpose::Expiry);
                (*purpose, *deadline.unwrap_or(time), &part.0)
            })
        })
    }

    pub fn scope_count(&self) -> usize {
        if self.tree.is_some() {
            self.scopes().count()
        } else {
            self.groups
                .iter()
                .map(|(_, group)| group.scopes.len())
                .sum()
        }
    }

    pub fn entry_count(&self) -> usize {
        self.entries
    }

    pub fn timer_count(&self) -> usize {
        self.groups
            .iter()
            .map(|(_, group)| group.timers.len())
            .sum()
    }

    /// The groups that hold anything.
    pub fn snapshot(&self) -> Vec<(KeyGroup, Rc<GroupState>)> {
        let in_use = self
            .groups
            .iter()
            .filter(|(_, state)| !state.scopes.is_empty() || !state.timers.is_empty());
        in_use.cloned().collect()
    }

    /// The same, with the entries of a tree put in their groups.
    pub fn export(&self) -> SmallMap<KeyGroup, Rc<GroupState>> {
        let mut groups: SmallMap<KeyGroup, Rc<GroupState>> =
            crate::base::sorting::tree(self.snapshot());
        for (scope, maps) in self
            .tree
            .iter()
            .flat_map(|tree| lsm::scopes_in(tree.runs().collect()))
        {
            Rc::make_mut(groups.get_or(scope.group, Rc::default)).insert(scope.clone(), maps);
        }
        groups
    }

    /// Takes out these groups, with their timers. Each comes in the form that
    /// [`KeyedState::restore`] takes.
    pub fn give_up(&mut self, groups: &[KeyGroup]) -> Vec<Rc<GroupState>> {
        let mut all = self.export();
        let given: Vec<Rc<GroupState>> = groups
            .iter()
            .map(|group| all.remove(group).unwrap_or_default())
            .collect();
        given
            .iter()
            .flat_map(|group| group.scopes.keys())
            .for_each(|scope| drop(self.take(scope)));
        self.groups.retain(|(group, _)| !groups.contains(group));
        given
    }

    pub fn is_empty(&self) -> bool {
        self.entries == 0 && self.timer_count() == 0
    }

    pub fn restore(&mut self, group: KeyGroup, mut state: Rc<GroupState>) {
        self.agenda.extend(
            state
                .timers
                .iter()
                .map(|(purpose, time, _)| (*purpose, *time, group)),
        );
        self.entries += state.scopes.values().map(Maps::len).sum::<usize>();
        if let Some(tree) = &mut self.tree {
            for (scope, maps) in std::mem::take(&mut Rc::make_mut(&mut state).scopes) {
                maps.all().for_each(|(map, entry, row)| {
                    tree.load(
                        (scope.clone(), map, entry.clone()),
                        LsmEntry::Put(row.clone()),
                    )
                });
            }
        }
        *self.shared(group) = state;
    }
}

/// The scopes of whichever backend has any.
fn either<'a>(
    on_heap: impl Iterator<Item = (&'a KeyNamespace, &'a Maps)>,
    in_tree: impl Iterator<Item = (&'a KeyNamespace, Maps)>,
) -> impl Iterator<Item = (&'a KeyNamespace, Cow<'a, Maps>)> {
    on_heap
        .map(|(scope, maps)| (scope, Cow::Borrowed(maps)))
        .chain(in_tree.map(|(scope, maps)| (scope, Cow::Owned(maps))))
}
