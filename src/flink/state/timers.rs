//! The timer service: Flink's `InternalTimerService`.
//!
//! A timer asks for the operator to be called back, for one key and window, when a clock reaches
//! some time. It is how a window knows to fire, and a join to let old rows go. Timers are state:
//! they are filed by key group, saved in every checkpoint, and move with their keys.
//!
//! The same queues also expire state that has a *time to live*. Renewing that time is frequent, so
//! it only moves a deadline. The timer that was set for the first deadline then finds the later
//! one when it fires, and is set again.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::entries::EntryKey;
use super::key::{KeyGroup, KeyNamespace};
use super::size;
use crate::base::units::Bytes;
use crate::flink::time::EventTime;

/// The clock that a timer goes by, and what it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TimeDomain {
    /// The clock that the operator orders its rows by. That is the watermark, unless the query uses
    /// processing time.
    Operator,
    /// The end of a time to live, on the machine's clock. The operator is not called for it.
    Expiry,
    /// The machine's clock, whatever the operator's own is.
    ProcessingTime,
}

/// Timers sort in the order in which they fire.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timer {
    pub domain: TimeDomain,
    pub time: EventTime,
    pub namespace: KeyNamespace,
    /// The one entry that expires, if it is not the whole namespace.
    pub(super) entry: Option<EntryKey>,
}

impl Timer {
    fn new(domain: TimeDomain, time: EventTime, namespace: KeyNamespace) -> Timer {
        Timer {
            domain,
            time,
            namespace,
            entry: None,
        }
    }

    fn expiring(&self) -> Expiring {
        (self.namespace.clone(), self.entry.clone())
    }
}

/// State that has a time to live: a whole namespace, or one entry of it.
type Expiring = (KeyNamespace, Option<EntryKey>);

/// The timers of one key group.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KeyGroupTimers {
    queue: BTreeSet<Timer>,
    deadlines: BTreeMap<Expiring, EventTime>,
}

impl KeyGroupTimers {
    pub(super) fn size(&self) -> Bytes {
        let size_of_timer = |timer: &Timer| match timer.domain {
            // Flink stores a time to live as a timestamp beside the value, and not as a timer.
            TimeDomain::Expiry => size::TIMESTAMP,
            TimeDomain::Operator | TimeDomain::ProcessingTime => size::of_timer(&timer.namespace),
        };
        self.queue.iter().map(size_of_timer).sum()
    }
}

/// All the timers of one subtask.
#[derive(Clone, Default)]
pub struct TimerService {
    groups: BTreeMap<KeyGroup, Rc<KeyGroupTimers>>,
    /// Which key groups have a timer at which time, so that a watermark need not look into each.
    /// A deleted timer stays listed until its time comes.
    agenda: BTreeSet<(TimeDomain, EventTime, KeyGroup)>,
}

impl TimerService {
    /// Sets a timer on the operator's clock. Setting the same timer again changes nothing.
    pub fn register(&mut self, time: EventTime, namespace: KeyNamespace) {
        self.insert(Timer::new(TimeDomain::Operator, time, namespace));
    }

    pub fn delete(&mut self, time: EventTime, namespace: KeyNamespace) {
        self.remove(&Timer::new(TimeDomain::Operator, time, namespace));
    }

    pub fn register_processing_time(&mut self, time: EventTime, namespace: KeyNamespace) {
        self.insert(Timer::new(TimeDomain::ProcessingTime, time, namespace));
    }

    pub fn delete_processing_time(&mut self, time: EventTime, namespace: KeyNamespace) {
        self.remove(&Timer::new(TimeDomain::ProcessingTime, time, namespace));
    }

    /// Has a namespace, or one entry of it, dropped at `deadline` unless this is called for it
    /// again.
    pub fn expire_at(
        &mut self,
        deadline: EventTime,
        namespace: KeyNamespace,
        entry: Option<EntryKey>,
    ) {
        let timer = Timer {
            domain: TimeDomain::Expiry,
            time: deadline,
            namespace,
            entry,
        };
        let deadlines = &mut self.group_mut(timer.namespace.group()).deadlines;
        let has_timer = deadlines.insert(timer.expiring(), deadline).is_some();
        if !has_timer {
            self.insert(timer);
        }
    }

    /// When the whole of a namespace is to be dropped, if ever.
    pub fn deadline_of(&self, namespace: &KeyNamespace) -> Option<EventTime> {
        let group = self.groups.get(&namespace.group())?;
        group.deadlines.get(&(namespace.clone(), None)).copied()
    }

    /// No timer of this domain is earlier than the time returned.
    pub fn next_time(&self, domain: TimeDomain) -> Option<EventTime> {
        self.first_listed(domain).map(|(time, _)| time)
    }

    /// Removes and returns the earliest timer of a domain, if its clock has reached it.
    pub fn pop_due(&mut self, domain: TimeDomain, clock: EventTime) -> Option<Timer> {
        loop {
            let (time, group) = self
                .first_listed(domain)
                .filter(|(time, _)| *time <= clock)?;
            let least = Timer::new(domain, time, KeyNamespace::of_group(group));
            let queue = &mut self.group_mut(group).queue;
            match queue.range(least..).next() {
                Some(timer) if timer.domain == domain && timer.time == time => {
                    let timer = timer.clone();
                    return queue.take(&timer);
                }
                _ => self.agenda.remove(&(domain, time, group)),
            };
        }
    }

    /// Removes and returns the timer of the next state whose deadline has passed.
    pub(super) fn pop_expired(&mut self, now: EventTime) -> Option<Timer> {
        loop {
            let timer = self.pop_due(TimeDomain::Expiry, now)?;
            let deadlines = &mut self.group_mut(timer.namespace.group()).deadlines;
            match deadlines.get(&timer.expiring()) {
                Some(&renewed) if renewed > now => self.insert(Timer {
                    time: renewed,
                    ..timer
                }),
                _ => {
                    deadlines.remove(&timer.expiring());
                    return Some(timer);
                }
            }
        }
    }

    /// Every timer, by key group. An expiry has the time of its latest deadline.
    pub fn iter(&self) -> impl Iterator<Item = (TimeDomain, EventTime, &KeyNamespace)> {
        self.groups.values().flat_map(|group| {
            group.queue.iter().map(|timer| {
                let deadline = match timer.domain {
                    TimeDomain::Expiry => group.deadlines.get(&timer.expiring()),
                    TimeDomain::Operator | TimeDomain::ProcessingTime => None,
                };
                (
                    timer.domain,
                    *deadline.unwrap_or(&timer.time),
                    &timer.namespace,
                )
            })
        })
    }

    pub fn count(&self) -> usize {
        self.groups.values().map(|group| group.queue.len()).sum()
    }

    /// The key groups that have any timers.
    pub(super) fn export(&self) -> impl Iterator<Item = (KeyGroup, Rc<KeyGroupTimers>)> {
        let in_use = self
            .groups
            .iter()
            .filter(|(_, timers)| !timers.queue.is_empty());
        in_use.map(|(group, timers)| (*group, timers.clone()))
    }

    pub(super) fn import(&mut self, group: KeyGroup, timers: Rc<KeyGroupTimers>) {
        for timer in &timers.queue {
            self.agenda.insert((timer.domain, timer.time, group));
        }
        self.groups.insert(group, timers);
    }

    pub(super) fn remove_group(&mut self, group: KeyGroup) {
        self.groups.remove(&group);
    }

    fn first_listed(&self, domain: TimeDomain) -> Option<(EventTime, KeyGroup)> {
        let least = (domain, EventTime::NONE, KeyGroup(0));
        let &(found, time, group) = self.agenda.range(least..).next()?;
        (found == domain).then_some((time, group))
    }

    fn insert(&mut self, timer: Timer) {
        let group = timer.namespace.group();
        let listing = (timer.domain, timer.time, group);
        if self.group_mut(group).queue.insert(timer) {
            self.agenda.insert(listing);
        }
    }

    fn remove(&mut self, timer: &Timer) {
        self.group_mut(timer.namespace.group()).queue.remove(timer);
    }

    fn group_mut(&mut self, group: KeyGroup) -> &mut KeyGroupTimers {
        Rc::make_mut(self.groups.entry(group).or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_group(group: u32) -> KeyNamespace {
        KeyNamespace::of_group(KeyGroup(group))
    }

    fn fire_up_to(timers: &mut TimerService, watermark: i64) -> Vec<(i64, u32)> {
        let due = std::iter::from_fn(|| timers.pop_due(TimeDomain::Operator, EventTime(watermark)));
        due.map(|timer| (timer.time.0, timer.namespace.group().0))
            .collect()
    }

    #[test]
    fn timers_fire_once_each_by_time_and_then_by_key_group() {
        let mut timers = TimerService::default();
        for (time, group) in [(20, 1), (10, 2), (10, 1), (10, 2), (15, 3), (30, 1)] {
            timers.register(EventTime(time), in_group(group));
        }
        timers.delete(EventTime(15), in_group(3));
        timers.register_processing_time(EventTime(5), in_group(4));
        assert_eq!(fire_up_to(&mut timers, 20), [(10, 1), (10, 2), (20, 1)]);
        assert_eq!(timers.count(), 2);
    }

    #[test]
    fn renewing_a_time_to_live_moves_the_deadline_and_adds_no_timer() {
        let mut timers = TimerService::default();
        timers.expire_at(EventTime(10), in_group(1), None);
        timers.expire_at(EventTime(25), in_group(1), None);
        assert_eq!(timers.count(), 1);
        assert!(timers.pop_expired(EventTime(24)).is_none());
        assert!(timers.pop_expired(EventTime(25)).is_some());
        assert_eq!(timers.deadline_of(&in_group(1)), None);
    }
}
