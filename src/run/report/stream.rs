//! The fields of a report that only a stream has.

use serde::Serialize;
use serde_json::Value as Json;

use super::{bytes_of, object};
use crate::data::Value;
use crate::flink::checkpoint::CheckpointStatus;
use crate::flink::network::Change;
use crate::flink::operators::event::OperatorEvent;
use crate::flink::runtime::{Job, TraceEvent};
use crate::flink::state::LsmEvent;
use crate::labs::LabOperatorEvent;
use crate::run::TextRow;
use crate::sim::Timed;

#[derive(Clone, Debug, Serialize)]
pub struct StreamDetails {
    changelog: Vec<TextRow>,
    late_rows: u64,
    checkpoints: Vec<Checkpoint>,
    recoveries: Vec<Recovery>,
    deadlocked: bool,
    measures: Vec<Json>,
    load: Json,
}

#[derive(Clone, Debug, Serialize)]
struct Checkpoint {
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
struct Recovery {
    at_ms: u64,
    checkpoint: Option<u32>,
    parallelism: u32,
    cause: &'static str,
    /// The tasks that restarted, or `None` for all.
    region: Option<Vec<String>>,
}

/// The details, and the part of them that goes into the digest.
pub fn details(job: &Job, load: Json) -> (StreamDetails, Vec<u8>) {
    let line = |change: &Change| {
        [
            vec![Some(change.kind.symbol().to_owned())],
            job.blueprint
                .script
                .print_row(change.row.iter().map(Value::cell)),
        ]
        .concat()
    };
    let changelog: Vec<TextRow> = job
        .outside
        .changelog
        .iter()
        .map(|shown| line(&shown.event))
        .collect();
    let shown_at: Vec<u64> = job
        .outside
        .changelog
        .iter()
        .map(|shown| shown.at.millis())
        .collect();
    let checkpoints: Vec<Checkpoint> = (job.coordinator.history.iter())
        .map(|record| {
            let (status, completed_ms, abort_reason) = match record.outcome {
                CheckpointStatus::Pending => ("pending", None, None),
                CheckpointStatus::Completed(at) => ("completed", Some(at.millis()), None),
                CheckpointStatus::Aborted(_, why) => ("aborted", None, Some(why.name())),
            };
            Checkpoint {
                id: record.id.0,
                status,
                completed_ms,
                in_flight_rows: record.in_flight_rows,
                kind: record.occasion.noun(),
                protocol: record.protocol.name(),
                triggered_ms: record.triggered.millis(),
                abort_reason,
                size_bytes: record.size.0,
                overtaken_rows: record.overtaken_rows,
                blocked_ms: record.blocked.whole_millis(),
                halted_ms: record.halted.whole_millis(),
            }
        })
        .collect();
    let recoveries: Vec<Recovery> = (job.recoveries.iter())
        .map(|done| Recovery {
            at_ms: done.at.millis(),
            checkpoint: done.checkpoint.map(|id| id.0),
            parallelism: done.parallelism,
            cause: done.outage.cause.name(),
            region: done.outage.region.as_ref().map(|tasks| {
                tasks
                    .iter()
                    .map(|task| job.blueprint.task_name(*task))
                    .collect()
            }),
        })
        .collect();
    // Spelt out field by field, so that a field added to the report leaves every digest as it was.
    let history = bytes_of(&(
        (&changelog, shown_at),
        checkpoints
            .iter()
            .map(|taken| (taken.id, taken.completed_ms, taken.in_flight_rows))
            .collect::<Vec<_>>(),
        recoveries
            .iter()
            .map(|done| (done.at_ms, done.checkpoint, done.parallelism))
            .collect::<Vec<_>>(),
    ));
    let (late_rows, deadlocked) = (job.deployment.late_rows(), job.deadlock.is_some());
    let measures = job
        .trace
        .iter()
        .filter_map(|timed| measure(timed, job))
        .collect();
    (
        StreamDetails {
            changelog,
            late_rows,
            checkpoints,
            recoveries,
            deadlocked,
            measures,
            load,
        },
        history,
    )
}

/// The figures of an event that tells what some work cost.
fn measure(Timed { at, event }: &Timed<TraceEvent>, job: &Job) -> Option<Json> {
    let TraceEvent::Remarked(task, remark) = event else {
        return super::load::measure(*at, event, job);
    };
    let (kind, figures): (&str, &[(&str, u64)]) = match **remark {
        OperatorEvent::Pane(ref pane) => {
            ("pane", &[("rows", pane.rows), ("entries", pane.entries)])
        }
        OperatorEvent::Extension(LabOperatorEvent::BatchDone(run)) => (
            "batch",
            &[
                ("batch", run.batch as u64),
                ("delay_ms", run.delay.whole_millis()),
                ("took_ms", run.took.whole_millis()),
            ],
        ),
        OperatorEvent::Extension(LabOperatorEvent::StageRan {
            batch,
            rows,
            calls,
            timed_out,
        }) => (
            "stage",
            &[
                ("batch", batch as u64),
                ("rows", rows),
                ("calls", calls),
                ("timed_out", timed_out),
            ],
        ),
        OperatorEvent::Lsm(LsmEvent::Flushed { entries, .. }) => ("flush", &[("entries", entries)]),
        OperatorEvent::Lsm(LsmEvent::Compacted {
            files,
            before,
            after,
            ..
        }) => (
            "compaction",
            &[
                ("files", files),
                ("entries_read", before),
                ("entries_written", after),
            ],
        ),
        OperatorEvent::Stored {
            id,
            ref uploaded,
            ref shared,
            ref deleted,
        } => (
            "files",
            &[
                ("checkpoint", id.0.into()),
                ("uploaded", uploaded.len() as u64),
                ("shared", shared.len() as u64),
                ("deleted", deleted.len() as u64),
            ],
        ),
        OperatorEvent::Extension(LabOperatorEvent::LoopSaved {
            id,
            entered,
            exited,
            logged,
        }) => (
            "loop",
            &[
                ("checkpoint", id.0.into()),
                ("entered", entered),
                ("exited", exited),
                ("logged", logged),
            ],
        ),
        OperatorEvent::Extension(LabOperatorEvent::Round { round, changed }) => {
            ("round", &[("round", round as u64), ("changed", changed)])
        }
        OperatorEvent::Extension(LabOperatorEvent::Commit(it, _)) => (
            if it.is_compaction {
                "table-compaction"
            } else {
                "commit"
            },
            &[
                ("changes", it.changes),
                ("staleness_ms", it.staleness.whole_millis()),
                ("rows_read", it.rows_read),
                ("rows_written", it.rows_written),
                ("deletes_written", it.deletes_written),
                ("scan_rows", it.scan_rows),
                ("scan_deletes", it.scan_deletes),
            ],
        ),
        _ => return None,
    };
    Some(object(
        &[("kind", kind), ("task", &job.blueprint.task_name(*task))],
        &[&[("at_ms", at.millis())], figures].concat(),
    ))
}
