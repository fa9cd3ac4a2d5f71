//! What an operator can reach during one step, and what it has produced.
//!
//! The context stands for three of Flink's objects: the `RuntimeContext` with its state, the
//! `TimerService`, and the `Collector` that takes the output.

use super::clocks::TaskClocks;
use super::event::OperatorEvent;
use crate::data::{Dialect, Row, RowKind};
use crate::flink::network::{Lane, RowMeta};
use crate::flink::state::{EntryKey, KeyNamespace, KeyedState, TimerService};
use crate::flink::time::{EventTime, Window};
use crate::sim::Duration;

/// A step ends once it has produced about this many rows. Short steps let barriers and the page's
/// frames in between.
pub const STEP_ROWS: u64 = 1024;

pub struct OperatorContext<'a> {
    clocks: TaskClocks,
    state: &'a mut KeyedState,
    /// The time to live of what the current input writes.
    ttl: Option<Duration>,
    /// Of the row or the timer that is being handled. Each emitted row inherits it.
    cause: RowMeta,
    output: OperatorOutput,
}

/// Everything that came of one step.
#[derive(Default)]
pub struct OperatorOutput {
    pub rows: Vec<(RowMeta, Row)>,
    /// Each with the number of its side output, which counts from 1.
    pub side_rows: Vec<(usize, RowMeta, Row)>,
    pub events: Vec<OperatorEvent>,
    pub fired_windows: Vec<FiredWindow>,
    pub evictions: Vec<Eviction>,
    /// Work that emits no row, and still has to fit in a step.
    pub effort: u64,
    /// What the step takes besides the cost of its rows.
    pub extra_time: Duration,
}

pub struct FiredWindow {
    pub window: Window,
    /// Over all keys.
    pub rows: u64,
}

/// A row that a join has let go, because no partner can come for it any more.
pub struct Eviction {
    pub key: Row,
    pub time: EventTime,
    /// The last time that a partner could have had.
    pub reach: EventTime,
}

/// What operators use.
impl OperatorContext<'_> {
    pub fn dialect(&self) -> Dialect {
        self.clocks.dialect
    }

    /// How far the operator's clock has got: the watermark, or for an operator that goes by
    /// processing time, the last millisecond that is over.
    pub fn current_time(&self) -> EventTime {
        self.clocks.watermark
    }

    pub fn processing_time(&self) -> EventTime {
        self.clocks.now
    }

    /// For evaluating expressions that read a clock.
    pub fn clocks(&self) -> TaskClocks {
        self.clocks
    }

    pub fn state(&self) -> &KeyedState {
        self.state
    }

    pub fn state_mut(&mut self) -> &mut KeyedState {
        self.state
    }

    pub fn timers(&mut self) -> &mut TimerService {
        self.state.timers_mut()
    }

    pub fn emit(&mut self, kind: RowKind, row: Row) {
        self.output.rows.push((RowMeta { kind, ..self.cause }, row));
    }

    pub fn emit_all(&mut self, changes: impl IntoIterator<Item = (RowKind, Row)>) {
        for (kind, row) in changes {
            self.emit(kind, row);
        }
    }

    pub fn emit_inserts(&mut self, rows: impl IntoIterator<Item = Row>) {
        for row in rows {
            self.emit(RowKind::Insert, row);
        }
    }

    /// Emits the changelog of a result that has one row for each key: nothing, an insert, a delete,
    /// or the two halves of an update.
    pub fn emit_change(&mut self, before: Option<Row>, after: Option<Row>) {
        match (before, after) {
            (None, Some(after)) => self.emit(RowKind::Insert, after),
            (Some(before), None) => self.emit(RowKind::Delete, before),
            (Some(before), Some(after)) if before != after => {
                self.emit(RowKind::UpdateBefore, before);
                self.emit(RowKind::UpdateAfter, after);
            }
            _ => {}
        }
    }

    pub fn emit_to_side_output(&mut self, side: usize, row: Row) {
        let meta = RowMeta {
            kind: RowKind::Insert,
            ..self.cause
        };
        self.output.side_rows.push((side, meta, row));
    }

    /// The event time that emitted rows carry. It is that of the current row or timer.
    pub fn output_timestamp(&self) -> Option<EventTime> {
        self.cause.time
    }

    pub fn set_output_timestamp(&mut self, time: EventTime) {
        self.cause.time = Some(time);
    }

    /// Puts an event in the job's log.
    pub fn report(&mut self, event: impl Into<OperatorEvent>) {
        self.output.events.push(event.into());
    }

    /// The last event that this step has reported, so that more work can be added to it.
    pub fn latest_report_mut(&mut self) -> Option<&mut OperatorEvent> {
        self.output.events.last_mut()
    }

    pub fn report_eviction(&mut self, eviction: Eviction) {
        self.output.evictions.push(eviction);
    }

    /// Counts a piece of work that may emit nothing, so that a long run of them is cut into steps.
    pub fn add_effort(&mut self) {
        self.output.effort += 1;
    }

    /// Makes the step take longer in simulated time.
    pub fn spend(&mut self, time: Duration) {
        self.output.extra_time += time;
    }

    pub fn ttl(&self) -> Option<Duration> {
        self.ttl
    }

    /// Starts the time to live of all a key's state again.
    pub fn renew_ttl(&mut self, namespace: &KeyNamespace) {
        if let Some(deadline) = self.ttl_deadline() {
            self.timers().expire_at(deadline, namespace.clone(), None);
        }
    }

    /// Starts the time to live of one entry again. `entry` is called only if there is one.
    pub fn renew_entry_ttl(&mut self, namespace: &KeyNamespace, entry: impl FnOnce() -> EntryKey) {
        if let Some(deadline) = self.ttl_deadline() {
            self.timers()
                .expire_at(deadline, namespace.clone(), Some(entry()));
        }
    }

    /// Keeps a key's state alive in the way of the operators that Flink clears by a timer: OVER and
    /// the temporal join. To save timers, Flink sets one for 1.5 times the time to live, and moves
    /// it only when less than one time to live is left.
    pub fn renew_cleanup_timer(&mut self, namespace: &KeyNamespace) {
        let (Some(ttl), Some(needed_until)) = (self.ttl, self.ttl_deadline()) else {
            return;
        };
        let deadline = self.timers().deadline_of(namespace);
        if deadline.is_none_or(|deadline| deadline < needed_until) {
            let later = cleanup_time(self.processing_time(), ttl);
            self.timers().expire_at(later, namespace.clone(), None);
        }
    }

    fn ttl_deadline(&self) -> Option<EventTime> {
        Some(self.processing_time().plus(self.ttl?.whole_millis() as i64))
    }
}

/// What the code that calls operators uses.
impl<'a> OperatorContext<'a> {
    pub(super) fn new(
        clocks: TaskClocks,
        state: &'a mut KeyedState,
        ttl: Option<Duration>,
    ) -> OperatorContext<'a> {
        let cause = RowMeta::insert(None, Lane::Partition(0));
        OperatorContext {
            clocks,
            state,
            ttl,
            cause,
            output: OperatorOutput::default(),
        }
    }

    pub(super) fn set_cause(&mut self, cause: RowMeta) {
        self.cause = cause;
    }

    pub(super) fn set_ttl(&mut self, ttl: Option<Duration>) {
        self.ttl = ttl;
    }

    /// Whether the step may take on another row or timer.
    pub(super) fn has_room(&self) -> bool {
        let emitted = self.output.rows.len() + self.output.side_rows.len();
        emitted as u64 + self.output.effort < STEP_ROWS
    }

    pub(super) fn output_mut(&mut self) -> &mut OperatorOutput {
        &mut self.output
    }

    pub(super) fn into_output(self) -> OperatorOutput {
        self.output
    }
}

/// When a cleanup timer that is set `now` fires.
pub(super) fn cleanup_time(now: EventTime, ttl: Duration) -> EventTime {
    now.plus(ttl.whole_millis() as i64 * 3 / 2)
}
