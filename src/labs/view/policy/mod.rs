//! What a job's policy goes by and has decided: a picture for each, beside the chart that shows its
//! effect.

mod hot_keys;
mod migration;
mod operators;
mod ownership;
mod standby;

use super::rates::{self, CHART_WIDTH, Chart};
use crate::base::settings;
use crate::engine::sheet::{RIGHT, Sheet};
use crate::flink::runtime::{Job, TraceEvent};
use crate::labs::load::LoadEvent;
use crate::protocol::scene::layer;
use crate::protocol::{Scene, Subject, Subtask};
use crate::sim::Time;

/// The room to the left of a chart.
const ROOM: f64 = 500.0;
const LINES_MAX: usize = 9;

type Draw = fn(&Job, Option<Subtask>, Time, &mut Sheet) -> Option<()>;

/// What the policies have done, the latest first.
fn deeds(job: &Job) -> impl Iterator<Item = &LoadEvent> {
    job.trace.iter().rev().filter_map(|timed| {
        if let TraceEvent::Load(event) = &timed.event {
            Some(event)
        } else {
            None
        }
    })
}

/// Of several policies, the one that disturbs the job most.
fn picture(job: &Job) -> Option<(Draw, Option<&'static Chart>, &'static str)> {
    let (policies, settings) = (&job.blueprint.policies, &job.blueprint.script.settings);
    let stated: [&settings::SettingInfo; 4] = [
        &settings::OPERATOR_TIME,
        &settings::OPERATOR_PARALLELISM,
        &settings::OPERATOR_SLOT,
        &settings::MEASURE_PERIOD,
    ];
    Some(match () {
        () if !job.meter.watched.is_empty() => (
            migration::draw,
            Some(&rates::MOVE_LATENCY),
            "The key groups that move, and the latency of their keys and of the others",
        ),
        () if policies.scheme.is_some() => (
            standby::draw,
            Some(&rates::LOG),
            "A task, its secondary, and the rows that its senders keep",
        ),
        () if settings.get(&settings::OWNERSHIP).is_some() => (
            ownership::draw,
            None,
            "Who owns each key, and what the latest restart read",
        ),
        () if policies.autoscaler.is_some() => (
            operators::true_rates,
            Some(&rates::THROUGHPUT),
            "Each operator's observed and true rate, and the subtasks that it needs",
        ),
        () if !job.controls.droppers.is_empty() => (
            operators::road_map,
            Some(&rates::LAG),
            "The road map of drops, with the row that is in force",
        ),
        () if policies.partitioner.is_some() => (
            hot_keys::draw,
            Some(&rates::THROUGHPUT),
            "Each subtask's share of the rows, and the keys that are counted",
        ),
        () if settings.get(&settings::REORDER)
            || stated
                .iter()
                .any(|setting| settings.text(setting).is_some()) =>
        {
            (
                operators::costs,
                Some(&rates::THROUGHPUT),
                "Each operator's cost and selectivity, with predicted and measured throughput",
            )
        }
        () => return None,
    })
}

pub fn has_policy(job: &Job) -> bool {
    picture(job).is_some()
}

pub fn policy(job: &Job, now: Time, horizon: Time, selected: Option<Subject>) -> Option<Scene> {
    let ((draw, chart, description), mut sheet) = (picture(job)?, Sheet::default());
    let chosen = if let Some(Subject::Task(task)) = selected {
        Some(task)
    } else {
        None
    };
    let mut own = Sheet::default();
    match draw(job, chosen, now, &mut own) {
        Some(()) => sheet.add(layer(own.shapes)),
        None => {
            return Some(
                Sheet::saying("This job has no operator that the policy acts on.")
                    .into_scene(description),
            );
        }
    }
    chart
        .into_iter()
        .for_each(|chart| chart.draw(&mut sheet, RIGHT - CHART_WIDTH, job, (now, horizon)));
    Some(sheet.into_scene(description))
}
