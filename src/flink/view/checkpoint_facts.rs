//! The figures of one checkpoint, as in the *Checkpoints* tab of Flink's web UI.

use crate::base::units::counted;
use crate::flink::checkpoint::{CheckpointStats, CheckpointStatus, SubtaskState};
use crate::flink::runtime::Job;
use crate::protocol::{CheckpointId, Subject};
use crate::sim::Time;

/// Each figure, under the name that Flink gives it.
pub fn metrics(stats: &CheckpointStats, now: Time) -> [(&'static str, String); 9] {
    let status = match stats.status {
        CheckpointStatus::Pending => "in progress",
        CheckpointStatus::Completed(_) => "completed",
        CheckpointStatus::Aborted(_, reason) => reason.verb(),
    };
    let duration = stats.ended().unwrap_or(now) - stats.triggered;
    let in_flight = match stats.in_flight_rows {
        0 => stats.in_flight_size.to_string(),
        rows => format!("{}, {}", stats.in_flight_size, counted(rows, "row")),
    };
    let kind = if stats.trigger.is_savepoint() {
        "savepoint"
    } else {
        stats.protocol.name()
    };
    [
        ("Status", status.into()),
        (
            "Acknowledged",
            format!("{}/{}", stats.acknowledged, stats.needed),
        ),
        ("Trigger Time", stats.triggered.to_string()),
        ("End to End Duration", duration.to_string()),
        ("Checkpointed Data Size", stats.size.to_string()),
        ("Persisted in-flight data", in_flight),
        ("Start Delay", stats.start_delay.to_string()),
        ("Alignment Duration", stats.alignment.to_string()),
        ("Checkpoint Type", kind.into()),
    ]
}

/// The selected checkpoint, or else the newest that is pending or in storage.
pub fn in_focus(job: &Job, selected: Option<Subject>) -> Option<CheckpointId> {
    let coordinator = job.checkpoints().coordinator();
    if let Some(Subject::Checkpoint(id)) = selected
        && coordinator.stats(id).is_some()
    {
        return Some(id);
    }
    let stored = job
        .external()
        .storage
        .checkpoints()
        .last()
        .map(|checkpoint| checkpoint.id);
    coordinator.pending().next_back().max(stored)
}

/// What the tasks have saved for a checkpoint so far. `None` once that has been deleted.
pub fn parts(job: &Job, id: CheckpointId) -> Option<&[SubtaskState]> {
    let pending = job.checkpoints().coordinator().pending_states(id);
    pending.or_else(|| Some(&job.external().storage.find(id)?.states))
}
