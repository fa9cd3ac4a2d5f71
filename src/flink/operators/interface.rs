//! What the runtime asks of a stateful operator: Flink's `StreamOperator`.
//!
//! Five main things can happen to an operator. A batch of changes arrives, a timer fires, the
//! watermark moves, a barrier is about to pass, or the input ends. Each is a method here, and only
//! the first has no default. `open` and `on_signal` serve the few operators that need more.
//!
//! Every method takes `&self`. An operator is only the logic, and all subtasks share it. What it
//! remembers goes in the keyed state of its [`OperatorContext`], where checkpoints can find it.

use super::batch::KeyedBatch;
use super::context::OperatorContext;
use super::inspect::InspectOperator;
use crate::base::error::Result;
use crate::flink::extension_types::ExtensionSignal;
use crate::flink::state::{KeyedState, StateEntries, Timer};
use crate::flink::time::EventTime;

pub trait StreamOperator: InspectOperator {
    /// Handles the rows of a batch, for as long as the step has room for their output.
    ///
    /// Most operators think one row at a time, and leave the loop to
    /// [`KeyedBatch::for_each_row`].
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()>;

    /// Called for each timer that the operator has set, once its clock gets there.
    fn on_timer(&self, _timer: &Timer, _context: &mut OperatorContext<'_>) -> Result<()> {
        Ok(())
    }

    /// Which watermark goes downstream, now that the one of its input is `input`.
    fn output_watermark(&self, _input: EventTime, _state: &KeyedState) -> OutputWatermark {
        OutputWatermark::Follows { delay_ms: 0 }
    }

    /// How many changes it holds back until the next barrier.
    fn buffered_changes(&self, _state: &KeyedState) -> u64 {
        0
    }

    /// Called before a barrier goes on, if it has buffered changes. What it emits now belongs to
    /// that checkpoint. This is Flink's `prepareSnapshotPreBarrier`.
    fn before_barrier(&self, _context: &mut OperatorContext<'_>) -> Result<()> {
        Ok(())
    }

    /// Called when its input has ended and its last timers have fired.
    fn finish(&self, _context: &mut OperatorContext<'_>) -> Result<()> {
        Ok(())
    }

    /// Called each time that its task starts, if its traits ask for that.
    fn open(&self, _context: &mut OperatorContext<'_>) -> Result<()> {
        Ok(())
    }

    /// Handles a message from the extension that added this operator, as a Flink operator handles
    /// one from its `OperatorCoordinator`.
    fn on_signal(
        &self,
        _signal: ExtensionSignal,
        _context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        Ok(())
    }

    /// Whether a key's state has to stay although its time to live is over.
    fn outlives_ttl(&self, _state: &StateEntries) -> bool {
        false
    }

    fn traits(&self) -> OperatorTraits {
        OperatorTraits::default()
    }
}

/// How an operator's output watermark relates to that of its input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutputWatermark {
    /// It stays this far behind, because the operator can still emit rows that old.
    Follows { delay_ms: i64 },
    /// The operator keeps time by itself. Its output ends only once this time is the end.
    Own(EventTime),
}

/// Fixed facts about an operator, which the runtime has to know in advance.
#[derive(Clone, Copy, Default)]
pub struct OperatorTraits {
    /// Whether it has work to do before any row comes, so that `open` has to be called.
    pub needs_open: bool,
    /// Whether it has its watermark back after a restore, so that a window that has fired cannot
    /// open again. In Flink only `WindowAggOperator` does, which runs the aggregates, top-N and
    /// deduplication over a window table function.
    pub restores_watermark: bool,
    /// Whether it keeps rows back for a timer or for the end of its input, although its rows carry
    /// no time.
    pub waits_for_time: bool,
    /// Whether its timers can go on setting each other while no row comes.
    pub may_tick_for_ever: bool,
}
