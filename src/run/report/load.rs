//! The report's `load`: the figures of a job under pressure.
//!
//! All are rounded to whole numbers, so that they print the same on every platform.

use serde_json::{Value as Json, json};

use crate::flink::runtime::{Job, Task};
use crate::labs::load::{LatencyPoint, MeterSample};
use crate::labs::view::names::key_on_edge;
use crate::labs::{Labs, StreamRun};
use crate::run::world::Run;
use crate::sim::{Duration, Time};

pub(super) fn figures(run: &Run, stream: &StreamRun) -> Json {
    let job = stream.job();
    let labs = stream.labs();
    let samples: Json = labs.meter().samples().iter().map(sample).collect();
    let tasks: Json = job
        .execution_graph()
        .tasks()
        .iter()
        .map(|task| task_figures(task, stream))
        .collect();
    json!({
        "accuracy": accuracy(run),
        "samples": samples,
        "operators": operators(job),
        "tasks": tasks,
        "drops": drops(labs),
    })
}

/// What shedding has cost, found by running the job again without it.
fn accuracy(run: &Run) -> Option<Json> {
    let mut exact = run.exact_twin()?;
    exact.advance_to(Time::NEVER, || true);
    let difference = run.difference_from(&exact)?;
    Some(json!({
        "wrong_rows": difference.extra.len(),
        "missing_rows": difference.missing.len(),
        "total_percent": difference.total.map(whole_percent),
    }))
}

/// What the meter measured in one period.
fn sample(sample: &MeterSample) -> Json {
    let latency_ms = |point: LatencyPoint| sample.latency(point).map(Duration::whole_millis);
    json!({
        "at_ms": sample.until.millis(),
        "offered": whole(sample.offered),
        "read": whole(sample.read),
        "predicted": whole(sample.predicted),
        "busiest_percent": whole_percent(sample.busiest),
        "lag": sample.lag,
        "latency_ms": latency_ms(LatencyPoint::Furthest),
        "moved_latency_ms": latency_ms(LatencyPoint::Moved),
        "unmoved_latency_ms": latency_ms(LatencyPoint::Unmoved),
    })
}

/// The totals of each operator that has a name.
fn operators(job: &Job) -> Vec<Json> {
    let placement = job.execution_graph().placement();
    let totals = job.observers().metrics.totals();
    let mut operators = Vec::new();
    for (operator, total) in job.plan().graph.operators.iter().zip(totals) {
        if operator.name.is_empty() {
            continue;
        }
        operators.push(json!({
            "name": &*operator.name,
            "rows_in": whole(total.rows_in),
            "rows_out": whole(total.rows_out),
            "busy_us": whole(total.seconds * 1e6),
            "subtasks": placement.parallelism_of(operator.vertex),
        }));
    }
    operators
}

/// A task's share of the rows, with the cost of its standby and its table of keys if it has those.
fn task_figures(task: &Task, stream: &StreamRun) -> Json {
    let plan = stream.job().plan();
    let subtask = task.subtask();
    let mut figures =
        json!({ "name": plan.task_name(subtask), "rows_in": task.metrics().rows_in() });

    if let Some(standby) = stream.labs().standby(subtask) {
        figures["most_logged_rows"] = standby.most_logged_rows().into();
        figures["standby_bytes"] = standby.sent().0.into();
        figures["standby_ms"] = standby.worked().whole_millis().into();
    }

    let spreaders = stream.labs().spreaders(subtask);
    if let Some(spreader) = spreaders
        .iter()
        .find(|spreader| spreader.counter().rows() > 0)
    {
        let mut counted = Vec::new();
        for (key, entry) in spreader.counter().table().iter() {
            let key = key_on_edge(plan, spreader.edge(), key);
            counted.push(json!({ "key": key, "count": entry.count, "missed": entry.missed }));
        }
        figures["counted"] = counted.into();
    }
    figures
}

/// For each place at which rows can be shed: the share that it drops now, and the rows so far.
fn drops(labs: &Labs) -> Vec<Json> {
    let mut drops = Vec::new();
    for (place, dropper) in labs.plan().drop_places().iter().zip(labs.droppers()) {
        drops.push(json!({
            "place": place.name,
            "percent": whole_percent(dropper.share()),
            "rows": dropper.dropped(),
        }));
    }
    drops
}

fn whole(number: f64) -> u64 {
    libm::round(number) as u64
}

fn whole_percent(share: f64) -> u64 {
    whole(share * 100.0)
}
