//! What the page may ask about an operator.
//!
//! None of this is needed to compute a result. It is kept apart from [`StreamOperator`], so that
//! the algorithm of an operator can be read without it.
//!
//! [`StreamOperator`]: super::StreamOperator

use super::aggregate::Accumulators;
use super::state_lines::{KeptRows, StateLine, StateLines};
use crate::expr::Attribute;
use crate::flink::state::{KeyNamespace, StateEntries};
use crate::flink::time::{EventTime, WindowAssigner};

pub trait InspectOperator {
    /// The rows of its input that the operator keeps for one key.
    fn kept_rows<'a>(&self, _state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        Vec::new()
    }

    /// A few lines on whatever else it keeps for one key, apart from its accumulators.
    fn summarize_state(&self, _state: &StateEntries) -> Vec<StateLine> {
        Vec::new()
    }

    /// Both of the above as lines. `inputs` has the columns of the rows that come by each input.
    fn describe_state<'a>(
        &'a self,
        state: &'a StateEntries,
        inputs: &'a [Vec<Attribute>],
    ) -> StateLines<'a> {
        let rows = self
            .kept_rows(state)
            .into_iter()
            .flat_map(|kept| kept.into_lines(inputs));
        Box::new(self.summarize_state(state).into_iter().chain(rows))
    }

    /// Whether a timer can emit rows, and does not only clear state.
    fn timer_emits(
        &self,
        time: EventTime,
        namespace: &KeyNamespace,
        _state: &StateEntries,
    ) -> bool {
        namespace
            .window()
            .is_none_or(|window| window.last() == time)
    }

    /// The aggregate calls that it computes, if any.
    fn accumulators(&self) -> Option<&Accumulators> {
        None
    }

    /// The windows that it puts rows in, if any.
    fn window_assigner(&self) -> Option<WindowAssigner> {
        None
    }

    /// Which of a row's operands the page writes on that row's dot, if any.
    fn shown_operand(&self) -> Option<usize> {
        None
    }
}
