//! The fields of a report that only a batch query has: its plan before and after adaptive
//! execution, and the statistics that led from the one to the other. Tests compare these with what
//! real Spark did.

use std::rc::Rc;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::decision::{Decision, decisions};
use super::digest::History;
use crate::plan::ExplainMode;
use crate::plan::outline::Outline;
use crate::run::world::Run;
use crate::spark::Execution;
use crate::spark::physical::{
    FileSplit, PhysicalOp, PhysicalPlan, Scan, ScanSource, ShufflePartitionSpec,
    ShufflePartitioning,
};

/// A plan from the top down, as the depth and the label of each operator.
type PlanLines = Vec<(u32, String)>;

#[derive(Clone, Debug, Serialize)]
pub(super) struct BatchDetails {
    initial_plan: PlanLines,
    final_plan: PlanLines,
    shuffles: Vec<Json>,
    reads: Vec<Json>,
    decisions: Vec<Decision>,
    estimates: Vec<Json>,
    scan_tasks: Vec<Json>,
    explain: String,
}

pub(super) fn details(run: &Run, execution: &Execution) -> (BatchDetails, History) {
    let plan = execution.current_plan();
    let final_plan = plan_lines(plan);

    // The optimizer's rewrites count for the digest only through the plan that they lead to.
    let adaptive_decisions = decisions(run.notes_since(0));
    let applied = adaptive_decisions
        .iter()
        .filter(|decision| decision.applied);
    let applied: Vec<_> = applied
        .map(|decision| (decision.rule, decision.at_ms))
        .collect();
    let history = History::of(&(applied, &final_plan));

    let mut all_decisions = decisions(run.planning_notes());
    all_decisions.extend(adaptive_decisions);
    let mut estimates = Vec::new();
    add_estimates(&execution.script.estimated_outline(), 0, &mut estimates);
    let nodes = || plan.shown_nodes().map(|(_, node)| node);
    let details = BatchDetails {
        initial_plan: plan_lines(&execution.initial_plan),
        final_plan,
        shuffles: nodes()
            .filter_map(|node| shuffle_statistics(node, execution))
            .collect(),
        reads: nodes().filter_map(|node| shuffle_reads(node)).collect(),
        decisions: all_decisions,
        estimates,
        scan_tasks: nodes().filter_map(|node| scan_tasks(node)).collect(),
        explain: execution.explain(ExplainMode::Simple),
    };
    (details, history)
}

fn plan_lines(plan: &Rc<PhysicalPlan>) -> PlanLines {
    plan.shown_nodes()
        .map(|(depth, node)| (depth, node.label()))
        .collect()
}

/// What a finished shuffle wrote: Spark's `MapOutputStatistics`.
fn shuffle_statistics(node: &PhysicalPlan, execution: &Execution) -> Option<Json> {
    let (stage, partitioning) = node.as_shuffle_stage()?;
    let stats = execution.stages[stage.index()].measured()?;
    let mut figures = json!({ "rows": stats.rows, "data_size": stats.data_size.0 });
    // The bounds of ranges come from a random sample, so their sizes are left out.
    if !matches!(partitioning.scheme, ShufflePartitioning::Range(_)) {
        figures["partition_bytes"] = stats.partition_bytes.iter().map(|size| size.0).collect();
    }
    Some(figures)
}

/// What each task of an `AQEShuffleRead` fetches: Spark's `ShufflePartitionSpec`s.
fn shuffle_reads(node: &PhysicalPlan) -> Option<Json> {
    let PhysicalOp::ShuffleRead(reads) = &node.op else {
        return None;
    };
    let spec = |read: &ShufflePartitionSpec| match read {
        ShufflePartitionSpec::Coalesced { reducers } => {
            json!(["coalesced", reducers.start, reducers.end])
        }
        ShufflePartitionSpec::Skew { reducer, mappers } => {
            json!(["skew", reducer, mappers.start, mappers.end])
        }
        ShufflePartitionSpec::Local { mapper, reducers } => {
            json!(["local", mapper, reducers.start, reducers.end])
        }
        ShufflePartitionSpec::LocalCoalesced { mappers, reducers } => {
            json!(["local-coalesced", mappers.start, mappers.end, reducers])
        }
    };
    Some(reads.iter().map(spec).collect())
}

/// Adds the optimizer's estimate for a node, and then those for its inputs. Sizes and counts are
/// text, since they can exceed what a JSON number holds.
fn add_estimates(node: &Outline, depth: u32, estimates: &mut Vec<Json>) {
    let Some(estimate) = &node.estimate else {
        return;
    };
    let rows = estimate.rows.map(|rows| rows.to_string());
    estimates.push(json!([depth, node.name, estimate.bytes.to_string(), rows]));
    for input in &node.inputs {
        add_estimates(input, depth + 1, estimates);
    }
}

/// For each task of a file scan, the start and the length of the byte ranges that it reads.
fn scan_tasks(node: &PhysicalPlan) -> Option<Json> {
    let PhysicalOp::Scan(Scan {
        source: ScanSource::Files(scan),
        ..
    }) = &node.op
    else {
        return None;
    };
    let range = |split: &FileSplit| json!([split.bytes.start, split.bytes.end - split.bytes.start]);
    let tasks = scan
        .tasks
        .iter()
        .map(|splits| splits.iter().map(range).collect::<Json>());
    Some(tasks.collect())
}
