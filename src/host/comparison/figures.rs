//! The plan, the result and the cost of a finished run, as figures that can stand beside those of
//! another run.

use std::fmt::Display;

use crate::base::error::comma_list;
use crate::base::sorting::Sorting;
use crate::base::units::{Bytes, thousands};
use crate::flink::checkpoint::{CheckpointStats, CheckpointStatus};
use crate::flink::runtime::Job;
use crate::run::{Run, World};
use crate::sim::Duration;
use crate::spark::physical::PhysicalOp;
use crate::spark::physical::labels::read_kind;
use crate::spark::{Execution, Stage};

/// A figure that is a list names no more items than this.
const LISTED_MAX: usize = 8;

/// One thing that is measured, with its value in each of two runs.
pub struct ComparedFigure {
    pub name: &'static str,
    pub own: String,
    pub other: String,
}

impl ComparedFigure {
    pub fn differs(&self) -> bool {
        self.own != self.other
    }
}

/// Pairs up the figures of two runs of one mode. The figures that differ come first.
pub(super) fn compare(own: &Run, other: &Run) -> Vec<ComparedFigure> {
    let mut figures: Vec<ComparedFigure> = of_run(own)
        .into_iter()
        .zip(of_run(other))
        .map(|((name, own), (_, other))| ComparedFigure { name, own, other })
        .collect();
    figures.order_by_key(|figure| !figure.differs());
    figures
}

/// Names with their values. Any two runs of one mode have the same names, in the same order.
type NamedFigures = Vec<(&'static str, String)>;

fn of_run(run: &Run) -> NamedFigures {
    let result = match &run.failure {
        Some(error) => error.class.to_string(),
        None => {
            let (row_count, _) = run.result(0..0);
            thousands(row_count)
        }
    };
    let mut figures = vec![
        ("Simulated time", run.now().to_string()),
        ("Rows in the result", result),
    ];

    let invariants = run.invariants();
    if !invariants.is_empty() {
        let broken = invariants
            .into_iter()
            .filter(|invariant| run.has_broken(*invariant));
        figures.push((
            "Promises broken",
            listed(broken.map(|invariant| invariant.claim())),
        ));
    }
    match &run.world {
        World::Batch(execution) => figures.extend(of_query(execution)),
        World::Stream(stream) => figures.extend(of_job(stream.job())),
        World::Processes(_) => {}
    }
    figures
}

fn of_query(execution: &Execution) -> NamedFigures {
    let plan = execution.current_plan();
    let mut joins = Vec::new();
    let mut adaptive_reads = Vec::new();
    for (_, node) in plan.shown_nodes() {
        match &node.op {
            PhysicalOp::Join(join) => joins.push(join.strategy().name()),
            PhysicalOp::ShuffleRead(reads) => adaptive_reads.push(read_kind(reads)),
            _ => {}
        }
    }

    let mut longest_task = Duration::ZERO;
    let mut time_in_tasks = Duration::ZERO;
    for task in execution.task_runs.iter() {
        if let Some(ended) = task.ended {
            let duration = ended - task.started;
            longest_task = longest_task.max(duration);
            time_in_tasks += duration;
        }
    }

    let is_shuffle = |stage: &&Stage| matches!(stage.plan.op, PhysicalOp::Exchange(_));
    let shuffles = || execution.stages.iter().filter(is_shuffle);
    let rows_exchanged = shuffles().map(|stage| stage.stats.rows).sum();
    let bytes_exchanged: Bytes = shuffles().map(|stage| stage.stats.data_size).sum();
    vec![
        ("Joins", listed(joins)),
        ("Adaptive reads", listed(adaptive_reads)),
        ("Stages", execution.stages.len().to_string()),
        ("Tasks", thousands(execution.task_runs.len() as u64)),
        ("Longest task", longest_task.to_string()),
        ("Time in tasks", time_in_tasks.to_string()),
        ("Rows exchanged", thousands(rows_exchanged)),
        ("Bytes exchanged", bytes_exchanged.to_string()),
    ]
}

fn of_job(job: &Job) -> NamedFigures {
    let vertices = job.plan().graph.vertices.iter();
    let mut figures = vec![
        ("Operators", listed(vertices.map(|vertex| &vertex.name))),
        ("Tasks", job.execution_graph().tasks().len().to_string()),
        (
            "Changes shown",
            thousands(job.external().sinks.change_count()),
        ),
        ("Late rows", thousands(job.execution_graph().late_rows())),
    ];
    figures.extend(of_checkpoints(job));
    figures.push(("Restarts", job.failover().recoveries().len().to_string()));
    figures
}

fn of_checkpoints(job: &Job) -> NamedFigures {
    let history = job.checkpoints().coordinator().history();
    let completed: Vec<&CheckpointStats> = history
        .iter()
        .filter(|stats| matches!(stats.status, CheckpointStatus::Completed(_)))
        .collect();
    let longest = |duration: fn(&CheckpointStats) -> Duration| {
        let durations = completed.iter().copied().map(duration);
        durations.max().unwrap_or_default().to_string()
    };
    let end_to_end =
        |stats: &CheckpointStats| stats.ended().unwrap_or(stats.triggered) - stats.triggered;
    let largest = completed.iter().map(|stats| stats.size).max();
    let rows_in_flight = completed.iter().map(|stats| stats.in_flight_rows).sum();
    vec![
        (
            "Checkpoints completed",
            format!("{} of {}", completed.len(), history.len()),
        ),
        ("Longest checkpoint", longest(end_to_end)),
        ("Longest block", longest(|stats| stats.blocked)),
        ("Longest halt", longest(|stats| stats.halted)),
        (
            "Largest checkpoint",
            largest.unwrap_or_default().to_string(),
        ),
        ("Rows saved in flight", thousands(rows_in_flight)),
    ]
}

fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let list = comma_list(items.into_iter().take(LISTED_MAX));
    if list.is_empty() { "–".into() } else { list }
}
