//! What a streaming job owes to time and chance, which no two runs on a real cluster share.

use super::draft::FolderParts;
use super::expectation::Incomparability;
use crate::base::settings;
use crate::expr::{Attribute, ClockReading, Expr, ExprOp};
use crate::flink::runtime::Job;
use crate::formats::generator::{FieldGenerator, Recipe};
use crate::plan::{FrameBound, Node, Plan, Script, Table};

/// Tells `run.py` whether the job ends, and notes why its rows could be others.
pub fn describe(draft: &mut FolderParts, job: &Job) {
    let (graph, settings) = (&job.blueprint.graph, &job.blueprint.script.settings);
    let sources = || graph.sources().map(|(_, source)| source);
    if sources().any(|source| source.is_endless()) {
        draft.doubt(Incomparability::Endless);
    }
    if sources().any(|source| source.is_endless() || source.stays_open) {
        // Rows can wait for a partition to go idle, and then for a checkpoint, which may have just
        // been missed.
        let idle = settings.get(&settings::IDLE_TIMEOUT);
        let interval = settings
            .get(&settings::CHECKPOINT_INTERVAL)
            .unwrap_or_default();
        draft.manifest["settles_in_ms"] =
            (idle.whole_millis() + 2 * interval.whole_millis()).into();
    }
    if reads_the_clock(&job.blueprint.script.optimized) {
        draft.doubt(Incomparability::Clock);
    }
    let streams_meet = sources().count() > 1 || settings.get(&settings::PARALLELISM) > 1;
    if streams_meet && job.deployment.late_rows() > 0 {
        draft.doubt(Incomparability::Race);
    }
}

/// Whether the order in which rows are read can change the result.
pub fn heeds_order(job: &Job) -> bool {
    let graph = &job.blueprint.graph;
    let heeds = |plan: &Plan| match &plan.node {
        Node::Scan(table, _) => table.feed().format.is_changelog(),
        node => matches!(node, Node::Limit(_)),
    };
    graph.ids().any(|id| graph.clock(id).is_some())
        || job.blueprint.script.optimized.nodes().any(heeds)
}

pub fn reads_random_column(script: &Script, table: &Table) -> bool {
    let is_random = |recipe: &Recipe| {
        recipe.null_rate > 0.0 || !matches!(recipe.source, FieldGenerator::Sequence { .. })
    };
    script
        .optimized
        .nodes()
        .any(|plan| match (&plan.node, &table.feed().generator) {
            (Node::Scan(read, columns), Some(generator)) if read.name == table.name => columns
                .iter()
                .any(|column| is_random(&generator.fields[*column])),
            _ => false,
        })
}

/// Whether the value of the machine's clock matters. To sort by processing time is only to keep the
/// order of arrival.
fn reads_the_clock(plan: &Plan) -> bool {
    let mut clocks: Vec<Attribute> = Vec::new();
    for plan in plan.nodes().collect::<Vec<_>>().into_iter().rev() {
        let is_clock = |expr: &Expr| match &expr.op {
            ExprOp::Column(column) => clocks.contains(column),
            op => matches!(
                op,
                ExprOp::Clock(ClockReading::ProcessingTime | ClockReading::Now)
            ),
        };
        let (mut exprs, mut named) = (plan.node.exprs(), Vec::new());
        match &plan.node {
            Node::Project(items) => {
                named.extend(
                    items
                        .iter()
                        .filter(|item| is_clock(&item.expr))
                        .map(|item| item.column.clone()),
                );
                exprs.retain(|expr| !is_clock(expr));
            }
            Node::Window(window)
                if !window
                    .calls
                    .iter()
                    .any(|it| matches!(it.frame[0], FrameBound::Range { .. })) =>
            {
                if let Some(at) = window
                    .order
                    .first()
                    .and_then(|key| exprs.iter().position(|it| *it == key.expr))
                {
                    exprs.remove(at);
                }
            }
            Node::Windows(windows) => exprs.push(windows.time.expr()),
            Node::Aggregate(aggregate) => exprs.extend(aggregate.keys.iter().map(Attribute::expr)),
            Node::Union => exprs.extend(
                plan.inputs
                    .iter()
                    .flat_map(|input| &input.output)
                    .map(Attribute::expr),
            ),
            _ => {}
        }
        if exprs.iter().flat_map(Expr::nodes).any(is_clock) {
            return true;
        }
        clocks.append(&mut named);
    }
    plan.output.iter().any(|column| clocks.contains(column))
}
