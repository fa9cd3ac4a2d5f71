//! The Shuffles tab: what each shuffle stage wrote, and how the next stage reads it.
//!
//! These are the statistics that adaptive query execution goes by when it re-plans.

use yew::prelude::*;

use crate::base::units::{counted, thousands};
use crate::spark::physical::PhysicalOp;
use crate::spark::physical::labels::read_kind;
use crate::spark::{Execution, Stage};
use crate::ui::widgets::table;

const HEADINGS: [&str; 6] = [
    "Stage",
    "Rows",
    "Data size",
    "Partitions in use",
    "Largest",
    "Read",
];

pub fn view(execution: &Execution) -> Html {
    let shuffles = execution
        .stages
        .iter()
        .filter(|stage| matches!(stage.plan.op, PhysicalOp::Exchange(_)));
    table::of_lines(HEADINGS, shuffles.map(|stage| line(execution, stage)))
}

fn line(execution: &Execution, stage: &Stage) -> [String; 6] {
    let stats = &stage.stats;
    let largest_partition = stats.partition_bytes.iter().max().copied();
    [
        stage.id.to_string(),
        thousands(stats.rows),
        stats.data_size.to_string(),
        format!("{} of {}", stats.occupancy().used, stage.plan.partitions()),
        largest_partition.unwrap_or_default().to_string(),
        describe_read(execution, stage),
    ]
}

/// Describes the `AQEShuffleRead` above a stage. Without one, each task reads one partition.
fn describe_read(execution: &Execution, stage: &Stage) -> String {
    // A finished subquery has left the plan, but its stages keep their parts of it.
    let stage_plans = execution.stages.iter().map(|stage| &stage.plan);
    let plans = std::iter::once(&execution.plan).chain(stage_plans);
    for (_, node) in plans.flat_map(|plan| plan.shown_nodes()) {
        if let PhysicalOp::ShuffleRead(reads) = &node.op
            && let Some((read_stage, ..)) = node.input().as_shuffle_stage()
            && read_stage == stage.id
        {
            let tasks = counted(reads.len() as u64, "task");
            return format!("{}, {tasks}", read_kind(reads));
        }
    }
    "a partition a task".into()
}
