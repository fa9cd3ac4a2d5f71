//! Finds what a streaming job's result owes to timing and chance.
//!
//! Weir's run is repeatable, but no two runs on a real cluster share a clock, random numbers or the
//! order in which streams meet. If the result depends on one of those, comparing the rows would
//! prove nothing, and the export says so.

use super::builder::FolderBuilder;
use super::expectation::Incomparability;
use crate::base::settings;
use crate::expr::{Attribute, ClockReading, Expr, ExprOp};
use crate::flink::runtime::Job;
use crate::formats::generator::{FieldGenerator, GeneratedField};
use crate::plan::{FrameBound, Node, Plan, Script, Table};

/// Tells `run.py` how long to wait for a job that never ends, and notes each reason why the real
/// rows could differ.
pub fn describe(folder: &mut FolderBuilder, job: &Job) {
    let script = &job.plan().script;
    let sources: Vec<_> = job
        .plan()
        .graph
        .sources()
        .map(|(_, source)| source)
        .collect();
    let is_endless = sources.iter().any(|source| source.is_endless());
    if is_endless {
        folder.doubt(Incomparability::Endless);
    }
    if is_endless || sources.iter().any(|source| source.stays_open) {
        // Rows can wait for a partition to go idle, and then for a checkpoint, which may have just
        // been missed.
        let idle_ms = script.settings.get(&settings::IDLE_TIMEOUT).whole_millis();
        let interval = script.settings.get(&settings::CHECKPOINT_INTERVAL);
        let interval_ms = interval.map_or(0, |interval| interval.whole_millis());
        folder.manifest["settles_in_ms"] = (idle_ms + 2 * interval_ms).into();
    }
    if reads_the_clock(&script.optimized) {
        folder.doubt(Incomparability::Clock);
    }
    let streams_meet = sources.len() > 1 || script.settings.get(&settings::PARALLELISM) > 1;
    if streams_meet && job.execution_graph().late_rows() > 0 {
        folder.doubt(Incomparability::Race);
    }
}

/// Whether the order in which rows are read can change the result.
pub fn depends_on_order(job: &Job) -> bool {
    let graph = &job.plan().graph;
    let uses_time = graph.ids().any(|id| graph.clock(id).is_some());
    let is_order_sensitive = |plan: &Plan| match &plan.node {
        Node::Scan(table, _) => table.connector().format.is_changelog(),
        Node::Limit(_) => true,
        _ => false,
    };
    uses_time || job.plan().script.optimized.nodes().any(is_order_sensitive)
}

/// Whether the query reads a column that the table's generator fills at random.
pub fn reads_random_column(script: &Script, table: &Table) -> bool {
    let Some(generator) = &table.connector().generator else {
        return false;
    };
    script.optimized.nodes().any(|plan| match &plan.node {
        Node::Scan(scanned, columns) if scanned.name == table.name => columns
            .iter()
            .any(|column| is_random(&generator.fields[*column])),
        _ => false,
    })
}

fn is_random(recipe: &GeneratedField) -> bool {
    recipe.null_rate > 0.0 || !matches!(recipe.source, FieldGenerator::Sequence { .. })
}

/// Whether the value of the machine's clock can affect the result.
///
/// The walk goes from the scans up, and tracks the columns that hold a reading of the clock. To
/// pass such a column on is harmless. So is sorting by it, which only keeps the order of arrival.
fn reads_the_clock(root: &Plan) -> bool {
    let mut clock_columns: Vec<Attribute> = Vec::new();
    let top_down: Vec<_> = root.nodes().collect();
    for plan in top_down.into_iter().rev() {
        let is_clock = |expr: &Expr| match &expr.op {
            ExprOp::Column(column) => clock_columns.contains(column),
            ExprOp::Clock(ClockReading::ProcessingTime | ClockReading::Now) => true,
            _ => false,
        };
        let mut used = values_used(plan);
        let mut passed_on = Vec::new();
        if let Node::Project(items) = &plan.node {
            let clock_items = items.iter().filter(|item| is_clock(&item.expr));
            passed_on.extend(clock_items.map(|item| item.column.clone()));
            used.retain(|expr| !is_clock(expr));
        }
        if used.iter().flat_map(Expr::nodes).any(is_clock) {
            return true;
        }
        clock_columns.append(&mut passed_on);
    }
    root.output
        .iter()
        .any(|column| clock_columns.contains(column))
}

/// Lists the expressions whose values a node depends on.
fn values_used(plan: &Plan) -> Vec<Expr> {
    let mut used = plan.node.exprs();
    match &plan.node {
        // Only a RANGE frame looks at the value of the key by which an OVER window sorts.
        Node::Window(window) => {
            let has_range_frame = window
                .calls
                .iter()
                .any(|call| matches!(call.frame[0], FrameBound::Range { .. }));
            if !has_range_frame
                && let Some(key) = window.order.first()
                && let Some(position) = used.iter().position(|expr| *expr == key.expr)
            {
                used.remove(position);
            }
        }
        Node::TimeWindows(windows) => used.push(windows.time.expr()),
        Node::Aggregate(aggregate) => used.extend(aggregate.keys.iter().map(Attribute::expr)),
        Node::Union => {
            let columns = plan.inputs.iter().flat_map(|input| &input.output);
            used.extend(columns.map(Attribute::expr));
        }
        _ => {}
    }
    used
}
