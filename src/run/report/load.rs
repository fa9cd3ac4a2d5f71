//! The report's figures of a job under pressure. All are whole numbers, and so the same on every
//! platform.

use serde_json::{Value as Json, json};

use super::object;
use crate::base::units::Bytes;
use crate::flink::runtime::{Job, Task, TraceEvent};
use crate::labs::load::{LoadEvent, MeterSample};
use crate::run::Run;
use crate::sim::Time;

fn whole(number: f64) -> u64 {
    libm::round(number) as u64
}

pub fn details(run: &Run, job: &Job) -> Json {
    let (blueprint, graph) = (&job.blueprint, &job.blueprint.graph);
    let sample = |it: &MeterSample| {
        let rates = [
            ("offered", it.offered),
            ("read", it.read),
            ("predicted", it.predicted),
            ("busiest_percent", it.busiest * 100.0),
        ];
        let mut sample = object(
            &[],
            &[
                &rates.map(|(name, rate)| (name, whole(rate)))[..],
                &[("at_ms", it.until.millis()), ("lag", it.lag)],
            ]
            .concat(),
        );
        for (name, wait) in ["latency_ms", "moved_latency_ms", "unmoved_latency_ms"]
            .into_iter()
            .zip(it.waits)
        {
            sample[name] = wait.map(|wait| wait.whole_millis()).into();
        }
        sample
    };
    let operators = graph
        .stations
        .iter()
        .zip(&job.controls.counts)
        .filter(|(station, _)| !station.name.is_empty())
        .map(|(station, count)| {
            let figures = [
                ("rows_in", count.rows_in),
                ("rows_out", count.rows_out),
                ("busy_us", count.seconds * 1e6),
                (
                    "subtasks",
                    job.deployment.layout.width(station.vertex).into(),
                ),
            ];
            object(
                &[("name", &station.name)],
                &figures.map(|(name, figure)| (name, whole(figure))),
            )
        });
    let task = |task: &Task| {
        let standby = task.standby.iter().flat_map(|it| {
            [
                ("most_logged_rows", it.most_logged_rows),
                ("standby_bytes", it.sent.0),
                ("standby_ms", it.worked.whole_millis()),
            ]
        });
        let mut own = object(
            &[("name", &blueprint.task_name(task.subtask))],
            &[("rows_in", task.rows_in)]
                .into_iter()
                .chain(standby)
                .collect::<Vec<_>>(),
        );
        for spreader in task
            .spreaders
            .iter()
            .filter(|spreader| spreader.counter.rows > 0)
            .take(1)
        {
            let table = spreader.counter.table.iter();
            own["counted"] = table
                .map(|(key, it)| {
                    object(
                        &[("key", &blueprint.key_on(spreader.edge, key))],
                        &[("count", it.count), ("missed", it.missed)],
                    )
                })
                .collect();
        }
        own
    };
    let drops = graph.drop_places.iter().zip(&job.controls.droppers);
    let drops = drops.map(|(place, it)| {
        object(
            &[("place", &place.name)],
            &[("percent", whole(it.share * 100.0)), ("rows", it.dropped)],
        )
    });
    let accuracy = run.exact_twin().and_then(|mut exact| {
        exact.advance_to(Time::NEVER, || true);
        let found = run.difference_from(&exact)?;
        let mut accuracy = object(
            &[],
            &[
                ("wrong_rows", found.extra.len() as u64),
                ("missing_rows", found.missing.len() as u64),
            ],
        );
        accuracy["total_percent"] = found.total.map(|share| whole(share * 100.0)).into();
        Some(accuracy)
    });
    let mut all = json!({ "accuracy": accuracy });
    all["samples"] = job.meter.samples.iter().map(sample).collect();
    all["operators"] = operators.collect();
    all["tasks"] = job.deployment.tasks.iter().map(task).collect();
    all["drops"] = drops.collect();
    all
}

pub fn measure(at: Time, event: &TraceEvent, job: &Job) -> Option<Json> {
    let (TraceEvent::Load(event), blueprint) = (event, &job.blueprint) else {
        return None;
    };
    let of = |kind: &str, task: &str, figures: &[(&str, u64)]| {
        Some(object(
            &[("kind", kind), ("task", task)],
            &[&[("at_ms", at.millis())], figures].concat(),
        ))
    };
    match *event {
        LoadEvent::Moved {
            to,
            groups,
            pause,
            held_rows,
            ..
        } => of(
            "move",
            &blueprint.task_name(to),
            &[
                ("groups", groups as u64),
                ("pause_ms", pause.whole_millis()),
                ("held_rows", held_rows),
            ],
        ),
        LoadEvent::TookOver { task, rows, took } => of(
            "takeover",
            &blueprint.task_name(task),
            &[("replayed_rows", rows), ("took_ms", took.whole_millis())],
        ),
        LoadEvent::Reread(ref it) => {
            let (Bytes(bytes), seeks) = it.total();
            let figures = [
                ("keys", it.keys),
                ("moved", it.moved),
                ("to_newcomers", it.to_newcomers),
                ("stored_bytes", it.stored.0),
                ("read_bytes", bytes),
                ("seeks", seeks),
            ];
            of("reread", &blueprint.graph.vertex(it.vertex).name, &figures)
        }
        _ => None,
    }
}
