//! Tells which rows an operator's state could still depend on.
//!
//! Upstream backup rebuilds a state from nothing, so it has to keep every row that has left a trace
//! in it. A row has left none if its key has no state at all, or if the row is older than every
//! window that its key still has. That is why the scheme suits windows, and why the log of a
//! running total never gets shorter.

use std::collections::BTreeMap;

use super::log::rows_of;
use crate::base::zone::Zone;
use crate::data::Row;
use crate::flink::operators::{KeyedOperator, StateDistribution};
use crate::flink::runtime::JournalEntry;
use crate::flink::state::KeyedState;
use crate::flink::time::EventTime;

/// More than the clocks of any time zone move by at once.
const CLOCK_CHANGE_MS: i64 = 2 * 3_600_000;

pub(super) struct Liveness<'a> {
    operator: &'a KeyedOperator,
    /// For each key that has state or a timer, the earliest time that one of its windows holds.
    horizons: BTreeMap<Row, EventTime>,
}

impl<'a> Liveness<'a> {
    pub fn of(operator: &'a KeyedOperator, state: &KeyedState) -> Liveness<'a> {
        // In a zone with summer time, a window can be longer than its bounds say.
        let is_zoned = operator
            .logic()
            .window_assigner()
            .is_some_and(|assigner| assigner.zone != Zone::UTC);
        let slack_ms = if is_zoned { CLOCK_CHANGE_MS } else { 0 };

        let with_state = state.namespaces().map(|(namespace, _)| namespace);
        let with_timers = state
            .timers()
            .iter()
            .map(|(.., namespace)| namespace.clone());
        let mut horizons = BTreeMap::new();
        for namespace in with_state.chain(with_timers) {
            let earliest = match namespace.window() {
                Some(window) => {
                    let length_ms = window.end.0 - window.start.0;
                    window.last().plus(1 - length_ms - slack_ms)
                }
                None => EventTime::NONE,
            };
            let horizon = horizons
                .entry(namespace.key().values().to_vec())
                .or_insert(earliest);
            *horizon = earliest.min(*horizon);
        }
        Liveness { operator, horizons }
    }

    /// Whether the one row of an entry has left no trace. False for an entry without a row.
    pub fn is_spent(&self, entry: &JournalEntry) -> bool {
        let layout = self.operator.layout();
        let Some((port, changes)) = rows_of(entry) else {
            return false;
        };
        // Broadcast state belongs to no key, so there is no telling which rows it depends on.
        if layout.distributions[port] == StateDistribution::Broadcast {
            return false;
        }
        let Some(horizon) = self.horizons.get(&layout.key_values(&changes.rows, 0)) else {
            return true;
        };
        let processing_time = EventTime(entry.at.wall_clock_ms());
        layout
            .time(&changes.rows, 0, processing_time)
            .is_some_and(|time| time < *horizon)
    }
}
