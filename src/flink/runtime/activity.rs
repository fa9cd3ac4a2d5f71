//! Whether anything is still going on in a job.
//!
//! A real job with an open source runs for ever, and takes a checkpoint at every interval. A run
//! has to end, so these functions tell when the rest of it would change nothing. Flink has no
//! counterpart, because it never has to ask.

use super::environment::Environment;
use super::event::JobEvent;
use super::execution_graph::ExecutionGraph;
use super::task::Task;
use crate::flink::checkpoint::CheckpointCoordinator;
use crate::flink::network::{ChannelMessage, Payload};
use crate::sim::{Duration, Time};

/// A run is not kept going for longer than this just to show that some state, or a stuck
/// checkpoint, expires.
const EXPIRY_AWAITED: Duration = Duration::millis(60_000);

/// Nor is it kept going for longer than this for a sink's file to be closed.
const ROLLING_AWAITED: Duration = Duration::millis(300_000);

/// Whether no event is left that is worth waiting for.
pub fn has_nothing_to_wait_for(
    graph: &ExecutionGraph,
    env: &Environment,
    coordinator: &CheckpointCoordinator,
) -> bool {
    let needs_checkpoint = || awaits_commit(graph, env.now()) || graph.is_drained();
    env.pending_events().all(|(at, event)| match event {
        // Behind a pending checkpoint that is stuck, the next one would never start.
        JobEvent::CheckpointDue => coordinator.has_pending() || !needs_checkpoint(),
        JobEvent::HousekeepingAlarm(_) | JobEvent::CheckpointExpired(_) => {
            at - env.now() > EXPIRY_AWAITED
        }
        _ => false,
    })
}

/// Whether another checkpoint would change nothing. Taken back to back, such checkpoints would keep
/// a run going for ever.
pub fn is_checkpoint_pointless(graph: &ExecutionGraph, env: &Environment) -> bool {
    !is_handling_data(graph, env)
        && !has_actions_ahead(env)
        && !awaits_commit(graph, env.now())
        && graph.network().rows_in_flight() == 0
}

/// Whether anything is going on besides checkpoints.
pub fn is_handling_data(graph: &ExecutionGraph, env: &Environment) -> bool {
    let now = env.now();
    let is_awaited_alarm = |(at, event): (Time, &JobEvent)| match event {
        JobEvent::TimerAlarm(_) => true,
        JobEvent::HousekeepingAlarm(_) => at - now <= EXPIRY_AWAITED,
        _ => false,
    };
    let has_work = |task: &Task| {
        task.work_clock().works_until() >= now || task.chain().bundle_flush_due().is_some()
    };
    let is_data_on_the_wire = |message: &ChannelMessage| {
        message.arrives >= now
            && matches!(
                message.payload,
                Payload::Buffer(_) | Payload::EndOfData | Payload::Marker
            )
    };
    let mut messages = graph
        .network()
        .channels()
        .iter()
        .flat_map(|channel| channel.sent());
    env.pending_events().any(is_awaited_alarm)
        || graph.tasks().iter().any(has_work)
        || messages.any(is_data_on_the_wire)
}

/// Whether the user, the seed or the clock of the run will still do something.
pub fn has_actions_ahead(env: &Environment) -> bool {
    env.pending_events().any(|(_, event)| event.is_external())
}

/// Whether any source is still being read, other than those of tables that are only looked up in.
pub fn is_reading(graph: &ExecutionGraph) -> bool {
    let is_active_source = |task: &Task| {
        task.head()
            .source()
            .is_some_and(|source| !source.is_passive)
    };
    graph
        .tasks()
        .iter()
        .any(|task| is_active_source(task) && !task.is_drained())
}

/// Whether the job holds rows that a checkpoint will commit before long.
fn awaits_commit(graph: &ExecutionGraph, now: Time) -> bool {
    let mut put_off = 0;
    for writer in graph.sink_writers() {
        if writer
            .file_closes_at()
            .is_some_and(|closes| closes - now > ROLLING_AWAITED)
        {
            put_off += writer.rows_in_progress();
        }
    }
    graph.uncommitted_rows() > put_off
}
