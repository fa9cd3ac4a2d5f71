//! The discrete-event scheduler that drives batch tasks and stream tasks alike.

use std::collections::BTreeMap;

use super::Time;

/// Orders the events of one instant: lower first, and equal ranks in the order they were scheduled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(pub u32);

impl Rank {
    pub const FIRST: Rank = Rank(0);
    /// After all else of its instant, so that a click at the playhead cannot change what was
    /// already on screen.
    pub const LAST: Rank = Rank(u32::MAX);
}

/// A clock and the events still to come. Time moves only when an event is taken.
#[derive(Clone)]
pub struct Scheduler<E> {
    now: Time,
    scheduled: u64,
    queue: BTreeMap<(Time, Rank, u64), E>,
}

impl<E> Default for Scheduler<E> {
    fn default() -> Self {
        Scheduler {
            now: Time::START,
            scheduled: 0,
            queue: BTreeMap::new(),
        }
    }
}

impl<E> Scheduler<E> {
    pub fn now(&self) -> Time {
        self.now
    }

    pub fn schedule(&mut self, at: Time, rank: Rank, event: E) {
        assert!(at >= self.now, "an event was scheduled in the past");
        self.queue.insert((at, rank, self.scheduled), event);
        self.scheduled += 1;
    }

    pub fn next_time(&self) -> Option<Time> {
        self.queue.first_key_value().map(|((at, ..), _)| *at)
    }

    /// The events to come, earliest first.
    pub fn pending(&self) -> impl Iterator<Item = (Time, &E)> {
        self.queue.iter().map(|((at, ..), event)| (*at, event))
    }

    /// Takes the earliest event and moves the clock to it.
    pub fn pop(&mut self) -> Option<E> {
        let ((at, ..), event) = self.queue.pop_first()?;
        self.now = at;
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
