//! When a window emits a result: Flink's `Trigger`.
//!
//! The watermark divides the life of a window into three parts, and a trigger can fire in each:
//!
//! ```text
//!             early             end             late             close
//! ──────────────────────────────┬────────────────────────────────┬──────► watermark
//!   the result is a guess       on time      corrections         the state is dropped
//!                               └─────── allowed lateness ───────┘
//! ```

use std::rc::Rc;

use crate::flink::state::{StateEntries, StateId, ValueState, state_value};
use crate::plan::dataflow::{Cadence, WindowRules};

/// Whether the watermark has reached the end of a window.
#[derive(Clone, Copy, PartialEq)]
pub enum WindowPhase {
    Open,
    Ended,
}

pub trait WindowTrigger {
    /// Notes a new row, and returns how many rows have come since the window last fired.
    fn count_row(&self, state: &mut StateEntries) -> u64;

    /// How often a window fires in this phase, if it does.
    fn cadence(&self, phase: WindowPhase) -> Option<Cadence>;

    /// Whether a window fires when the watermark reaches its end.
    fn fires_at_end(&self) -> bool;

    /// Whether a window fires once more before its state is dropped.
    fn fires_at_close(&self) -> bool;

    /// Whether a firing could say anything new. One that could not is skipped.
    fn has_unfired_rows(&self, state: &StateEntries) -> bool;

    /// Notes that the window has fired.
    fn on_fire(&self, _state: &mut StateEntries) {}

    /// Takes over what it has noted for another session.
    fn on_merge(&self, _state: &mut StateEntries, _other: &StateEntries) {}

    /// Whether it goes by time at all. If not, a window needs no timers, and never closes.
    fn needs_timers(&self) -> bool {
        self.fires_at_end() || self.fires_at_close()
    }
}

/// Flink's default: a window fires at its end, and again for each late row. It keeps no state.
pub struct EventTimeTrigger;

impl WindowTrigger for EventTimeTrigger {
    /// It asks for no count but 1, so it need not keep one.
    fn count_row(&self, _: &mut StateEntries) -> u64 {
        1
    }

    fn cadence(&self, phase: WindowPhase) -> Option<Cadence> {
        match phase {
            WindowPhase::Open => None,
            WindowPhase::Ended => Some(Cadence::Rows(1)),
        }
    }

    fn fires_at_end(&self) -> bool {
        true
    }

    fn fires_at_close(&self) -> bool {
        false
    }

    fn has_unfired_rows(&self, state: &StateEntries) -> bool {
        !state.is_empty()
    }
}

/// Fires every so many rows or every so often, at one cadence before the window's end and at
/// another after it. This is Beam's `AfterWatermark`, with early and late firings.
pub struct CadenceTrigger(pub Rc<WindowRules>);

/// What a [`CadenceTrigger`] counts for each window.
#[derive(Clone, Copy, Default)]
pub(super) struct RowCounts {
    /// The rows that have come since the window last fired.
    pub unfired: u64,
    /// The rows that the window holds, and that the next pane would sum up.
    pub held: u64,
}

state_value!(RowCounts { unfired, held });

pub(super) const ROW_COUNTS: ValueState<RowCounts> = ValueState::new(StateId::Operator(0));

impl WindowTrigger for CadenceTrigger {
    fn count_row(&self, state: &mut StateEntries) -> u64 {
        let before = ROW_COUNTS.get(state).unwrap_or_default();
        let held_max = self.0.keeps_last.unwrap_or(u64::MAX);
        let counts = RowCounts {
            unfired: before.unfired + 1,
            held: (before.held + 1).min(held_max),
        };
        ROW_COUNTS.set(state, counts);
        counts.unfired
    }

    fn cadence(&self, phase: WindowPhase) -> Option<Cadence> {
        match phase {
            WindowPhase::Open => self.0.early,
            WindowPhase::Ended => self.0.late,
        }
    }

    fn fires_at_end(&self) -> bool {
        self.0.is_at_watermark
    }

    fn fires_at_close(&self) -> bool {
        self.0.emits_at_close
    }

    fn has_unfired_rows(&self, state: &StateEntries) -> bool {
        ROW_COUNTS
            .get(state)
            .is_some_and(|counts| counts.unfired > 0)
    }

    fn on_fire(&self, state: &mut StateEntries) {
        if let Some(counts) = ROW_COUNTS.get(state) {
            ROW_COUNTS.set(
                state,
                RowCounts {
                    unfired: 0,
                    ..counts
                },
            );
        }
    }

    fn on_merge(&self, state: &mut StateEntries, other: &StateEntries) {
        let own = ROW_COUNTS.get(state).unwrap_or_default();
        let other = ROW_COUNTS.get(other).unwrap_or_default();
        ROW_COUNTS.set(
            state,
            RowCounts {
                unfired: own.unfired + other.unfired,
                held: own.held + other.held,
            },
        );
    }
}
