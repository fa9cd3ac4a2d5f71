//! The report's `measures`: the figures of each logged event that tells what some work cost.
//!
//! They let a program check a textbook's claim, such as that merge-on-read writes less than
//! copy-on-write, without reading sentences. Each measure has a `kind`, a `task` and an `at_ms`,
//! and then the figures of its kind.

use serde_json::{Value as Json, json};

use crate::flink::graph::JobPlan;
use crate::flink::operators::OperatorEvent;
use crate::flink::runtime::{Job, TraceEvent};
use crate::flink::state::LsmEvent;
use crate::labs::load::LoadEvent;
use crate::labs::{LabEvent, LabOperatorEvent};

pub(super) fn measures(job: &Job) -> Vec<Json> {
    let mut measures = Vec::new();
    for timed in job.log().iter() {
        if let Some(mut measure) = measure(&timed.event, job.plan()) {
            measure["at_ms"] = timed.at.millis().into();
            measures.push(measure);
        }
    }
    measures
}

fn measure(event: &TraceEvent, plan: &JobPlan) -> Option<Json> {
    match event {
        TraceEvent::Operator(task, event) => {
            let mut measure = of_operator(event)?;
            measure["task"] = plan.task_name(*task).into();
            Some(measure)
        }
        TraceEvent::Extension(LabEvent::Load(event)) => of_policy(event, plan),
        _ => None,
    }
}

fn of_operator(event: &OperatorEvent) -> Option<Json> {
    Some(match event {
        OperatorEvent::Pane(pane) => {
            json!({ "kind": "pane", "rows": pane.rows, "entries": pane.entries })
        }
        OperatorEvent::Lsm(LsmEvent::Flushed { entries, .. }) => {
            json!({ "kind": "flush", "entries": entries })
        }
        OperatorEvent::Lsm(LsmEvent::Compacted {
            files,
            before,
            after,
            ..
        }) => json!({
            "kind": "compaction",
            "files": files,
            "entries_read": before,
            "entries_written": after,
        }),
        OperatorEvent::Stored {
            id,
            uploaded,
            shared,
            deleted,
        } => json!({
            "kind": "files",
            "checkpoint": id.0,
            "uploaded": uploaded.len(),
            "shared": shared.len(),
            "deleted": deleted.len(),
        }),
        OperatorEvent::Extension(event) => of_lab_operator(event)?,
        OperatorEvent::Folded { .. } | OperatorEvent::Ran { .. } => return None,
    })
}

fn of_lab_operator(event: &LabOperatorEvent) -> Option<Json> {
    Some(match event {
        LabOperatorEvent::BatchDone(run) => json!({
            "kind": "batch",
            "batch": run.batch,
            "delay_ms": run.delay.whole_millis(),
            "took_ms": run.took.whole_millis(),
        }),
        LabOperatorEvent::StageRan {
            batch,
            rows,
            calls,
            timed_out,
        } => json!({
            "kind": "stage",
            "batch": batch,
            "rows": rows,
            "calls": calls,
            "timed_out": timed_out,
        }),
        LabOperatorEvent::LoopSaved {
            id,
            entered,
            exited,
            logged,
        } => json!({
            "kind": "loop",
            "checkpoint": id.0,
            "entered": entered,
            "exited": exited,
            "logged": logged,
        }),
        LabOperatorEvent::Round { round, changed } => {
            json!({ "kind": "round", "round": round, "changed": changed })
        }
        LabOperatorEvent::Commit(commit, _) => json!({
            "kind": if commit.is_compaction { "table-compaction" } else { "commit" },
            "changes": commit.changes,
            "staleness_ms": commit.staleness.whole_millis(),
            "rows_read": commit.rows_read,
            "rows_written": commit.rows_written,
            "deletes_written": commit.deletes_written,
            "scan_rows": commit.scan_rows,
            "scan_deletes": commit.scan_deletes,
        }),
        _ => return None,
    })
}

fn of_policy(event: &LoadEvent, plan: &JobPlan) -> Option<Json> {
    Some(match event {
        LoadEvent::Moved {
            to,
            groups,
            pause,
            held_rows,
            ..
        } => json!({
            "kind": "move",
            "task": plan.task_name(*to),
            "groups": groups,
            "pause_ms": pause.whole_millis(),
            "held_rows": held_rows,
        }),
        LoadEvent::TookOver { task, rows, took } => json!({
            "kind": "takeover",
            "task": plan.task_name(*task),
            "replayed_rows": rows,
            "took_ms": took.whole_millis(),
        }),
        LoadEvent::Reread(rereading) => json!({
            "kind": "reread",
            "task": plan.graph.vertex(rereading.vertex).name,
            "keys": rereading.keys,
            "moved": rereading.moved,
            "to_newcomers": rereading.to_newcomers,
            "stored_bytes": rereading.stored.0,
            "read_bytes": rereading.total().bytes.0,
            "seeks": rereading.total().seeks,
        }),
        _ => return None,
    })
}
