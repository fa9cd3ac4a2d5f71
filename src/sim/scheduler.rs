//! The simulated clock and its queue of events. Every engine runs on one.
//!
//! The scheduler knows nothing about its events. An engine defines them as an enum, pops them one
//! at a time, and schedules whatever each leads to. They are plain data, not callbacks or futures,
//! so a run can be cloned at any moment and the clone played on.

use std::collections::BTreeMap;

use crate::base::time::Time;

/// Orders the events of one instant. A lower rank runs first, and events of equal rank run in the
/// order in which they were scheduled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(pub u32);

impl Rank {
    pub const FIRST: Rank = Rank(0);
    /// The rank of a user's action. It runs after everything else at its instant, so that a click
    /// at the playhead cannot change what was already on screen.
    pub const LAST: Rank = Rank(u32::MAX);
}

/// An event's place in the queue. The fields compare in this order, and no two events have the same
/// sequence number, so there is never a tie for chance to break.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct QueueKey {
    at: Time,
    rank: Rank,
    sequence: u64,
}

/// A clock and the events still to come. Time moves only when an event is popped.
#[derive(Clone)]
pub struct Scheduler<E> {
    now: Time,
    next_sequence: u64,
    /// A sorted map, unlike a heap, can list the pending events in order.
    queue: BTreeMap<QueueKey, E>,
}

impl<E> Default for Scheduler<E> {
    fn default() -> Self {
        Scheduler {
            now: Time::START,
            next_sequence: 0,
            queue: BTreeMap::new(),
        }
    }
}

impl<E> Scheduler<E> {
    /// The time of the event that was popped last.
    pub fn now(&self) -> Time {
        self.now
    }

    /// Queues an event. `at` may be the present, but never the past.
    pub fn schedule(&mut self, at: Time, rank: Rank, event: E) {
        assert!(at >= self.now, "an event was scheduled in the past");
        let key = QueueKey {
            at,
            rank,
            sequence: self.next_sequence,
        };
        self.queue.insert(key, event);
        self.next_sequence += 1;
    }

    /// The time of the next event, or `None` if nothing more will happen.
    pub fn next_time(&self) -> Option<Time> {
        self.queue.first_key_value().map(|(key, _)| key.at)
    }

    /// The events to come, earliest first.
    pub fn pending(&self) -> impl Iterator<Item = (Time, &E)> {
        self.queue.iter().map(|(key, event)| (key.at, event))
    }

    /// Takes the earliest event and moves the clock to it.
    pub fn pop(&mut self) -> Option<E> {
        let (key, event) = self.queue.pop_first()?;
        self.now = key.at;
        Some(event)
    }

    /// Cancels every event for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(&E) -> bool) {
        self.queue.retain(|_, event| keep(event));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_leave_by_time_then_rank_then_arrival() {
        let mut scheduler = Scheduler::default();
        scheduler.schedule(Time::from_millis(2), Rank::FIRST, "later");
        scheduler.schedule(Time::from_millis(1), Rank::LAST, "click");
        scheduler.schedule(Time::from_millis(1), Rank::FIRST, "first");
        scheduler.schedule(Time::from_millis(1), Rank::FIRST, "second");
        let order: Vec<_> = std::iter::from_fn(|| scheduler.pop()).collect();
        assert_eq!(order, ["first", "second", "click", "later"]);
        assert_eq!(scheduler.now(), Time::from_millis(2));
    }
}
