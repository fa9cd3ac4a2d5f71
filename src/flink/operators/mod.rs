//! Streaming operators. They hold no state of their own: a stateful one is handed its subtask's
//! [`KeyedState`].
//!
//! Each is incremental. It looks at one row, or one timer, changes its key's state, and emits what
//! that changes in its result. What it keeps is cleared by the watermark wherever the query lets
//! time bound it.

mod accumulators;
mod dedup;
pub mod event;
mod group;
mod interval_join;
mod join;
mod join_output;
mod keyed;
mod late_firing;
mod materialize;
mod normalize;
mod over;
mod panes;
mod partials;
mod pattern;
pub mod process;
mod session;
mod sort;
mod sorted_over;
mod stateless;
mod summarizer;
mod temporal_join;
mod top_n;
mod window_aggregate;
mod window_join;

pub use accumulators::Accumulators;
pub use dedup::Dedup;
use event::OperatorEvent;
pub use group::GroupAggregate;
pub use interval_join::IntervalJoin;
pub use join::StreamingJoin;
pub use join_output::JoinCondition;
pub use keyed::{KeyedOperator, Stamp, StateDistribution, StateEntry};
pub use late_firing::LateFiring;
pub use materialize::{Materialize, MaterializeOverRows, MaterializeUpserts};
pub use normalize::ChangelogNormalize;
pub use over::{OverAggregate, OverCall, OverFrame};
pub use panes::Panes;
pub use partials::Partials;
pub use pattern::Pattern;
pub use process::KeyedProcess;
pub use session::Sessions;
pub use sort::TimeSort;
pub use sorted_over::SortedOver;
pub use stateless::{StatelessOperator, TaskClocks};
pub use summarizer::Summarizer;
pub use temporal_join::{Lookup, TemporalJoinOperator};
pub use top_n::{RankInput, Ranking, TopN, WindowTopN};
pub use window_aggregate::{SlicedAggregate, WindowAggregate};
pub use window_join::WindowJoin;

use super::audit::row_trace::RowOutcome;
use super::network::RowMeta;
use super::runtime::Signal;
use super::state::{KeyNamespace, KeyedState, MapId, Maps};
use super::time::{EventTime, Window, WindowAssigner};
use crate::base::error::Result;
use crate::data::{Dialect, Row, RowKind};
pub use crate::labs::dstreams::{BatchProgress, Receiver, StageOperator};
pub use crate::labs::graphs::GraphSummaryOperator;
pub use crate::labs::lake::LakeWriter;
use crate::sim::Duration;

pub trait StreamOperator: std::any::Any {
    fn on_row(&self, arrival: InputRow, context: &mut OperatorContext<'_>) -> Result<RowOutcome>;

    fn on_timer(
        &self,
        _time: EventTime,
        _scope: &KeyNamespace,
        _context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        Ok(())
    }

    /// Of a timer that goes by the machine's clock, whatever the operator's own is.
    fn on_processing_timer(
        &self,
        _time: EventTime,
        _scope: &KeyNamespace,
        _context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        Ok(())
    }

    /// Whether it has work to do as soon as it is up, and so is to hear [`Signal::Started`].
    fn needs_start(&self) -> bool {
        false
    }

    fn on_signal(&self, _signal: Signal, _context: &mut OperatorContext<'_>) -> Result<()> {
        Ok(())
    }

    /// When its input has ended, and its timers have fired.
    fn on_end(&self, _context: &mut OperatorContext<'_>) -> Result<()> {
        Ok(())
    }

    fn folding(&self) -> Option<&dyn Folding> {
        None
    }

    /// How far its output's watermark has to stay behind its own, because it can still emit rows
    /// that old.
    fn watermark_lag_ms(&self) -> i64 {
        0
    }

    /// Its output's watermark, if that does not simply follow its input's. The output ends only
    /// once this has.
    fn own_watermark(&self, _input: EventTime, _state: &KeyedState) -> Option<EventTime> {
        None
    }

    /// Whether it has its watermark back after a restore, so that a window that has fired cannot
    /// open again. In Flink only `WindowAggOperator` does, which runs the aggregates, top-N and
    /// deduplication over a window table function.
    fn saves_watermark(&self) -> bool {
        false
    }

    /// Whether, without a clock of its own, it still keeps rows back for a timer or for the end of
    /// its input.
    fn waits_for_time(&self) -> bool {
        false
    }

    /// Whether a key's state has to stay although its time to live is over.
    fn outlives_ttl(&self, _maps: &Maps) -> bool {
        false
    }

    /// Whether its timers can go on setting each other while no row comes.
    fn may_tick_for_ever(&self) -> bool {
        false
    }

    /// The rest lets the page look into its state. False for a timer that only clears some of it.
    fn can_emit(&self, time: EventTime, scope: &KeyNamespace, _maps: &Maps) -> bool {
        scope.window.is_none_or(|window| window.last() == time)
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        &[]
    }

    /// What it keeps for a key besides its shelves and accumulators.
    fn holdings(&self, _maps: &Maps) -> Vec<StateEntry> {
        Vec::new()
    }

    fn accumulators(&self) -> Option<&Accumulators> {
        None
    }

    fn windowing(&self) -> Option<WindowAssigner> {
        None
    }
}

/// An operator that only adds rows up. It can take a key's rows of one buffer together, and find
/// their state once.
pub trait Folding {
    /// Where a row of this time is added. `None` if it is late, or in no window.
    fn slice_of(&self, time: EventTime, progress: EventTime) -> Option<Window>;

    /// Takes the kinds and operands of rows that have the key of `scope`, and the slice of `time`.
    fn fold(
        &self,
        scope: KeyNamespace,
        time: EventTime,
        rows: &mut dyn Iterator<Item = (RowKind, Row)>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()>;
}

/// One row, as it comes to a stateful operator.
pub struct InputRow {
    /// Which input it came by.
    pub port: usize,
    pub scope: KeyNamespace,
    pub kind: RowKind,
    /// By the operator's clock, if it has one.
    pub time: EventTime,
    pub row: Row,
    /// What the operator needs computed from the row: arguments and sort keys.
    pub operands: Row,
}

/// A map in which an operator keeps rows of its input.
pub struct StateDescriptor {
    pub map: MapId,
    pub role: &'static str,
    pub port: usize,
    /// Whether the row is an entry's key, and not the start of its value.
    pub is_key: bool,
}

impl StateDescriptor {
    pub const fn of(map: MapId, role: &'static str, port: usize) -> StateDescriptor {
        StateDescriptor {
            map,
            role,
            port,
            is_key: false,
        }
    }
}

/// What an operator can reach during one step, and what it has produced.
pub struct OperatorContext<'a> {
    pub dialect: Dialect,
    /// How far its clock has got: the watermark, or the last millisecond that is over.
    pub progress: EventTime,
    /// The processing time.
    pub now: EventTime,
    pub ttl: Option<Duration>,
    pub state: &'a mut KeyedState,
    /// Of the row or the timer that is being handled.
    pub cause: RowMeta,
    pub output: Vec<(RowMeta, Row)>,
    /// The rows for side outputs, each with the number of its own.
    pub aside: Vec<(usize, (RowMeta, Row))>,
    pub remarks: Vec<OperatorEvent>,
    /// Work that gives no row, and still has to fit in a step.
    pub effort: u64,
    /// What the step takes besides the cost of its rows.
    pub extra_time: Duration,
    /// Each window that fired, with the number of rows that it gave.
    pub fired: Vec<(Window, u64)>,
    /// The key and the time of each row that a join has let go, with the last time that a partner
    /// could have.
    pub evicted: Vec<(Row, EventTime, EventTime)>,
}

/// When a cleanup timer that is set `now` fires.
fn cleanup_time(now: EventTime, ttl: Duration) -> EventTime {
    now.plus(ttl.whole_millis() as i64 * 3 / 2)
}

impl OperatorContext<'_> {
    pub fn emit(&mut self, kind: RowKind, row: Row) {
        self.output.push((RowMeta { kind, ..self.cause }, row));
    }

    fn emit_aside(&mut self, side: usize, row: Row) {
        self.aside.push((
            side,
            (
                RowMeta {
                    kind: RowKind::Insert,
                    ..self.cause
                },
                row,
            ),
        ));
    }

    /// Says how a key's one row has changed, if it has.
    pub fn emit_change(&mut self, before: Option<Row>, after: Option<Row>) {
        match (before, after) {
            (None, Some(after)) => self.emit(RowKind::Insert, after),
            (Some(before), None) => self.emit(RowKind::Delete, before),
            (Some(before), Some(after)) if before != after => {
                self.emit_all([
                    (RowKind::UpdateBefore, before),
                    (RowKind::UpdateAfter, after),
                ]);
            }
            _ => {}
        }
    }

    pub fn readings(&self) -> TaskClocks {
        TaskClocks {
            dialect: self.dialect,
            now: self.now,
            watermark: self.progress,
        }
    }

    pub fn emit_all(&mut self, changes: impl IntoIterator<Item = (RowKind, Row)>) {
        changes
            .into_iter()
            .for_each(|(kind, row)| self.emit(kind, row));
    }

    /// Keeps a key's state alive as the operators do that Flink clears by a timer: OVER and the
    /// temporal join. To save timers, Flink sets one for 1.5 times the time to live, and moves it
    /// only when less than one time to live is left.
    fn renew_cleanup_timer(&mut self, scope: &KeyNamespace) {
        let Some(ttl) = self.ttl else { return };
        let needed_until = self.now.plus(ttl.whole_millis() as i64);
        if self
            .state
            .deadline_of(scope)
            .is_none_or(|deadline| deadline < needed_until)
        {
            self.state
                .keep_until(scope.clone(), None, cleanup_time(self.now, ttl));
        }
    }

    /// Starts the time to live of a key's state, or of one entry, again.
    fn renew(&mut self, scope: &KeyNamespace, entry: Option<(MapId, &Row)>) {
        if let Some(ttl) = self.ttl {
            self.state.keep_until(
                scope.clone(),
                entry.map(|(map, key)| (map, key.clone())),
                self.now.plus(ttl.whole_millis() as i64),
            );
        }
    }
}
