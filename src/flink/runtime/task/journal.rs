//! Playing a task's journal to another copy of its state, as a standby does.

use super::operator_driver::OperatorDriver;
use super::step::{JournalEntry, StepContext, StepOutput};
use crate::base::error::Result;
use crate::flink::graph::JobPlan;
use crate::flink::runtime::cost;
use crate::flink::state::KeyedState;
use crate::protocol::Subtask;
use crate::sim::Duration;

/// Handles an entry again, on `state`, and returns how long that takes. What the operator emits has
/// been sent before, and is dropped.
pub fn replay(
    entry: &JournalEntry,
    task: Subtask,
    state: &mut KeyedState,
    plan: &JobPlan,
) -> Result<Duration> {
    let operator = plan
        .graph
        .keyed_operator(task.vertex)
        .expect("only a stateful task has a journal");
    let context = StepContext {
        plan,
        task,
        now: entry.at,
        watermark: entry.watermark,
    };
    let mut step = StepOutput::default();
    let mut next = Some(entry.input.clone());
    while let Some(input) = next {
        let handled = OperatorDriver::new(operator, state, context).handle(input, &mut step)?;
        // If the first run stopped with timers still due, the next entry fires those.
        next = handled.leftover.filter(|_| !entry.is_unfinished);
    }
    state.run_background_work(context.clocks().now);
    Ok(step.cost.head_time(cost::MESSAGE, task, plan))
}
