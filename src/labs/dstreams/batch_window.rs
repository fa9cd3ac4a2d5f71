//! Windows over micro-batches: Spark Streaming's `window` and `countByValueAndWindow`.
//!
//! Such a window is a whole number of batches long, and emits every so many batches. A count shows
//! what an *inverse* function saves: it adds the batch that enters and subtracts those that leave,
//! and so never goes over the whole window again.

use super::key_outcome::KeyOutcome;
use crate::data::{Row, Value};
use crate::flink::state::{MultiMapState, StateEntries, StateId, ValueState};
use crate::plan::dataflow::BatchWindow;

/// The rows that are in a window, by batch.
pub(super) const ROWS_IN_WINDOW: MultiMapState<i64, Row> = MultiMapState::new(StateId::Wrapper(2));
/// How many rows each batch has that is in a counting window.
const COUNTS_IN_WINDOW: MultiMapState<i64, i64> = MultiMapState::new(StateId::Wrapper(3));
/// The sum of those counts.
pub(super) const TOTAL: ValueState<i64> = ValueState::new(StateId::Wrapper(4));

impl BatchWindow {
    fn emits_at(self, batch: i64) -> bool {
        batch % self.slide == 0
    }

    fn next_emission_after(self, batch: i64) -> i64 {
        (batch / self.slide + 1) * self.slide
    }

    /// Whether the batch `old` is outside the window that ends with `batch`.
    fn has_left(self, old: i64, batch: i64) -> bool {
        old <= batch - self.length
    }
}

/// Adds a batch's rows, and emits all the rows of the window if it is due.
pub(super) fn slide_rows(
    state: &mut StateEntries,
    window: BatchWindow,
    batch: i64,
    rows: Vec<Row>,
) -> KeyOutcome {
    let mut outcome = KeyOutcome::default();
    for row in rows {
        ROWS_IN_WINDOW.add(state, batch, row);
    }
    if window.emits_at(batch) {
        ROWS_IN_WINDOW.pop_while(state, |old| window.has_left(old, batch));
        outcome.rows = ROWS_IN_WINDOW
            .values(state)
            .map(<[Value]>::to_vec)
            .collect();
    }
    if !ROWS_IN_WINDOW.is_empty(state) {
        outcome.next_batch = Some(window.next_emission_after(batch));
    }
    outcome
}

/// Adds the number of a batch's rows, and emits the window's count if it is due.
pub(super) fn slide_count(
    state: &mut StateEntries,
    window: BatchWindow,
    batch: i64,
    entering: i64,
) -> KeyOutcome {
    let mut outcome = KeyOutcome {
        calls: entering as u64,
        ..KeyOutcome::default()
    };
    let mut total = TOTAL.take(state).unwrap_or(0) + entering;
    if entering > 0 {
        COUNTS_IN_WINDOW.add(state, batch, entering);
    }
    if window.emits_at(batch) {
        for leaving in COUNTS_IN_WINDOW.pop_while(state, |old| window.has_left(old, batch)) {
            total -= leaving;
            outcome.calls += 1;
        }
    }
    if total > 0 {
        TOTAL.set(state, total);
        outcome.next_batch = Some(window.next_emission_after(batch));
        if window.emits_at(batch) {
            outcome.rows.push(vec![Value::Int(total)]);
        }
    }
    outcome
}
