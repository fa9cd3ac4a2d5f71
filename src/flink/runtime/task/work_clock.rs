//! Where a task's simulated time goes.
//!
//! A step is computed at once, at the moment when it begins. The task is then *busy* for as long as
//! the step would have taken, and the step's output leaves when that time is over.

use crate::flink::slowdown::Slowdown;
use crate::sim::{Duration, Time};

#[derive(Clone)]
pub struct WorkClock {
    busy_until: Time,
    /// The same, but leaving out the steps that only passed a barrier on.
    works_until: Time,
    /// Up to the end of the step that the task is taking.
    total_busy: Duration,
    /// When the task has asked to be woken.
    alarm: Option<Time>,
    slowdown: Slowdown,
}

impl Default for WorkClock {
    fn default() -> WorkClock {
        WorkClock {
            busy_until: Time::START,
            works_until: Time::START,
            total_busy: Duration::ZERO,
            alarm: None,
            slowdown: Slowdown::NONE,
        }
    }
}

impl WorkClock {
    /// Keeps the task busy with a step that handles no data.
    pub(super) fn spend_on_event(&mut self, start: Time, length: Duration) {
        self.busy_until = start + length;
        self.total_busy += length;
    }

    /// Keeps the task busy with real work.
    pub(super) fn spend_on_data(&mut self, start: Time, length: Duration) {
        self.spend_on_event(start, length);
        self.works_until = self.busy_until;
    }

    /// Returns false if the alarm was set for this time already, so that no second event is needed.
    pub(super) fn set_alarm(&mut self, at: Time) -> bool {
        self.alarm.replace(at) != Some(at)
    }

    pub(super) fn set_slowdown(&mut self, slowdown: Slowdown) {
        self.slowdown = slowdown;
    }

    pub fn slowdown(&self) -> Slowdown {
        self.slowdown
    }

    pub fn busy_until(&self) -> Time {
        self.busy_until
    }

    /// When the task last handled data, or will have done so.
    pub fn works_until(&self) -> Time {
        self.works_until
    }

    /// How long the task has been busy from its start up to `now`.
    pub fn busy_time(&self, now: Time) -> Duration {
        let still_to_come = self.busy_until - now;
        (Time::START + self.total_busy) - (Time::START + still_to_come)
    }
}
