//! The fields of a report that only a stream has: its changelog, its checkpoints and its
//! recoveries.

use serde::Serialize;
use serde_json::Value as Json;

use super::decision::{Decision, decisions};
use super::digest::History;
use super::{load, measures};
use crate::data::Value;
use crate::flink::checkpoint::{CheckpointStats, CheckpointStatus};
use crate::flink::failover::Recovery;
use crate::flink::graph::JobPlan;
use crate::flink::network::Change;
use crate::labs::StreamRun;
use crate::run::result::TextRow;
use crate::run::world::Run;
use crate::sim::Trace;

#[derive(Clone, Debug, Serialize)]
pub(super) struct StreamDetails {
    /// Every change that the sink has shown, with its kind, such as `+I`, in front.
    changelog: Vec<TextRow>,
    late_rows: u64,
    checkpoints: Vec<CheckpointLine>,
    recoveries: Vec<RecoveryLine>,
    deadlocked: bool,
    measures: Vec<Json>,
    load: Json,
    decisions: Vec<Decision>,
}

#[derive(Clone, Debug, Serialize)]
struct CheckpointLine {
    id: u32,
    status: &'static str,
    completed_ms: Option<u64>,
    in_flight_rows: u64,
    kind: &'static str,
    protocol: &'static str,
    triggered_ms: u64,
    abort_reason: Option<&'static str>,
    size_bytes: u64,
    overtaken_rows: u64,
    blocked_ms: u64,
    halted_ms: u64,
}

#[derive(Clone, Debug, Serialize)]
struct RecoveryLine {
    at_ms: u64,
    checkpoint: Option<u32>,
    parallelism: u32,
    cause: &'static str,
    /// The tasks that restarted, or `None` for all.
    region: Option<Vec<String>>,
}

pub(super) fn details(run: &Run, stream: &StreamRun) -> (StreamDetails, History) {
    let job = stream.job();
    let plan = job.plan();
    let shown = job
        .external()
        .sinks
        .get(plan.graph.result_sink())
        .changelog();
    let checkpoints = job.checkpoints().coordinator().history().iter();
    let recoveries = job.failover().recoveries().iter();
    let details = StreamDetails {
        changelog: shown
            .iter()
            .map(|timed| change_line(&timed.event, plan))
            .collect(),
        late_rows: job.execution_graph().late_rows(),
        checkpoints: checkpoints.map(checkpoint_line).collect(),
        recoveries: recoveries
            .map(|recovery| recovery_line(recovery, plan))
            .collect(),
        deadlocked: stream.labs().deadlock().is_some(),
        measures: measures::measures(job),
        load: load::figures(run, stream),
        decisions: decisions(run.sink_note().into_iter().chain(run.notes_since(0))),
    };
    let history = history(&details, shown);
    (details, history)
}

/// Picks the fields one by one, so that a field that is added to the report moves no digest.
fn history(details: &StreamDetails, shown: &Trace<Change>) -> History {
    let checkpoint = |line: &CheckpointLine| (line.id, line.completed_ms, line.in_flight_rows);
    let recovery = |line: &RecoveryLine| (line.at_ms, line.checkpoint, line.parallelism);
    let shown_at_ms: Vec<u64> = shown.iter().map(|timed| timed.at.millis()).collect();
    let checkpoints: Vec<_> = details.checkpoints.iter().map(checkpoint).collect();
    let recoveries: Vec<_> = details.recoveries.iter().map(recovery).collect();
    History::of(&(&details.changelog, shown_at_ms, checkpoints, recoveries))
}

fn change_line(change: &Change, plan: &JobPlan) -> TextRow {
    let mut line = vec![Some(change.kind.short_string().to_owned())];
    line.extend(plan.script.print_row(change.row.iter().map(Value::cell)));
    line
}

fn checkpoint_line(stats: &CheckpointStats) -> CheckpointLine {
    let (status, completed_ms, abort_reason) = match stats.status {
        CheckpointStatus::Pending => ("pending", None, None),
        CheckpointStatus::Completed(at) => ("completed", Some(at.millis()), None),
        CheckpointStatus::Aborted(_, reason) => ("aborted", None, Some(reason.name())),
    };
    CheckpointLine {
        id: stats.id.0,
        status,
        completed_ms,
        in_flight_rows: stats.in_flight_rows,
        kind: stats.trigger.noun(),
        protocol: stats.protocol.name(),
        triggered_ms: stats.triggered.millis(),
        abort_reason,
        size_bytes: stats.size.0,
        overtaken_rows: stats.overtaken_rows,
        blocked_ms: stats.blocked.whole_millis(),
        halted_ms: stats.halted.whole_millis(),
    }
}

fn recovery_line(recovery: &Recovery, plan: &JobPlan) -> RecoveryLine {
    let region = recovery.outage.region.as_ref();
    RecoveryLine {
        at_ms: recovery.at.millis(),
        checkpoint: recovery.checkpoint.map(|id| id.0),
        parallelism: recovery.parallelism,
        cause: recovery.outage.cause.name(),
        region: region.map(|tasks| tasks.iter().map(|&task| plan.task_name(task)).collect()),
    }
}
