//! The plan, the result and the cost of a finished run, in figures that can stand beside another's.

use crate::base::error::comma_list;
use crate::base::units::{Bytes, thousands};
use crate::flink::checkpoint::{CheckpointStats, CheckpointStatus};
use crate::flink::runtime::Job;
use crate::run::{Run, World};
use crate::sim::Duration;
use crate::spark::Execution;
use crate::spark::physical::PhysicalOp;
use crate::spark::physical::labels::read_kind;

/// Any two runs of one mode give the same names, in the same order.
pub fn of(run: &Run) -> Vec<(&'static str, String)> {
    let result = run.failure.as_ref().map_or_else(
        || thousands(run.result(0..0).0),
        |error| error.class.to_string(),
    );
    let broken = run
        .invariants()
        .into_iter()
        .filter(|invariant| run.has_broken(*invariant))
        .map(|it| it.claim());
    let broken = (!run.invariants().is_empty()).then(|| ("Promises broken", listed(broken)));
    let own = match &run.world {
        World::Batch(execution) => of_query(execution),
        World::Stream(job) => of_job(job),
        World::Processes(_) => Vec::new(),
    };
    [
        ("Simulated time", run.now().to_string()),
        ("Rows in the result", result),
    ]
    .into_iter()
    .chain(broken)
    .chain(own)
    .collect()
}

fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    Some(comma_list(
        items.into_iter().take(8).map(|item| item.to_string()),
    ))
    .filter(|list| !list.is_empty())
    .unwrap_or("–".into())
}

fn of_query(execution: &Execution) -> Vec<(&'static str, String)> {
    let plan = execution.current_plan();
    let names = plan
        .all_nodes()
        .filter_map(|(_, node)| node.label().split([' ', '(']).next().map(str::to_owned));
    let reads = plan.all_nodes().filter_map(|(_, node)| {
        if let PhysicalOp::ShuffleRead(reads) = &node.op {
            Some(read_kind(reads))
        } else {
            None
        }
    });
    let shuffles = || {
        execution
            .stages
            .iter()
            .filter(|stage| matches!(stage.plan.op, PhysicalOp::Exchange(_)))
    };
    let lengths = || {
        execution
            .task_runs
            .iter()
            .filter_map(|task| Some(task.ended? - task.started))
    };
    vec![
        (
            "Joins",
            listed(names.filter(|name| name.ends_with("Join") || name == "CartesianProduct")),
        ),
        ("Adaptive reads", listed(reads)),
        ("Stages", execution.stages.len().to_string()),
        ("Tasks", thousands(execution.task_runs.len() as u64)),
        (
            "Longest task",
            lengths().max().unwrap_or_default().to_string(),
        ),
        (
            "Time in tasks",
            lengths()
                .fold(Duration::ZERO, |all, length| all + length)
                .to_string(),
        ),
        (
            "Rows exchanged",
            thousands(shuffles().map(|stage| stage.stats.rows).sum()),
        ),
        (
            "Bytes exchanged",
            shuffles()
                .map(|stage| stage.stats.data_size)
                .sum::<Bytes>()
                .to_string(),
        ),
    ]
}

fn of_job(job: &Job) -> Vec<(&'static str, String)> {
    let completed = || {
        job.coordinator
            .history
            .iter()
            .filter(|it| matches!(it.outcome, CheckpointStatus::Completed(_)))
    };
    let longest = |of: fn(&CheckpointStats) -> Duration| {
        completed().map(of).max().unwrap_or_default().to_string()
    };
    vec![
        (
            "Operators",
            listed(
                job.blueprint
                    .graph
                    .vertices
                    .iter()
                    .map(|vertex| &vertex.name),
            ),
        ),
        ("Tasks", job.deployment.tasks.len().to_string()),
        (
            "Changes shown",
            thousands(job.outside.changelog.len() as u64),
        ),
        ("Late rows", thousands(job.deployment.late_rows())),
        (
            "Checkpoints completed",
            format!(
                "{} of {}",
                completed().count(),
                job.coordinator.history.len()
            ),
        ),
        (
            "Longest checkpoint",
            longest(|it| it.ended().unwrap_or(it.triggered) - it.triggered),
        ),
        ("Longest block", longest(|it| it.blocked)),
        ("Longest halt", longest(|it| it.halted)),
        (
            "Largest checkpoint",
            completed()
                .map(|it| it.size)
                .max()
                .unwrap_or_default()
                .to_string(),
        ),
        (
            "Rows saved in flight",
            thousands(completed().map(|it| it.in_flight_rows).sum()),
        ),
        ("Restarts", job.recoveries.len().to_string()),
    ]
}
