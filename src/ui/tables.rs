//! The lower panel's tables: the result, shuffles, the changelog and checkpoints.

use yew::prelude::*;

use super::view::PageView;
use super::{explain, processes, result_table, stream_tables};
use crate::base::units::{counted, thousands};
use crate::host::player::LoadedRun;
use crate::run::{Run, TextRow, World};
use crate::scenario::LowerTab;
use crate::spark::physical::PhysicalOp;
use crate::spark::physical::labels::read_kind;
use crate::spark::{Execution, Stage};

pub const ROWS_SHOWN_MAX: usize = 200;

pub fn table(
    head: impl IntoIterator<Item = String>,
    rows: impl IntoIterator<Item = TextRow>,
) -> Html {
    marked_table(head, rows, &[])
}

/// The rows that are among `marked` stand out.
pub fn marked_table(
    head: impl IntoIterator<Item = String>,
    rows: impl IntoIterator<Item = TextRow>,
    marked: &[TextRow],
) -> Html {
    let cell = |cell: Option<String>| match cell {
        Some(text) => html! { <td>{text}</td> },
        None => html! { <td class="null">{"NULL"}</td> },
    };
    html! {
        <table>
            <thead><tr>{for head.into_iter().map(|name| html! { <th>{name}</th> })}</tr></thead>
            <tbody>{for rows.into_iter().map(|row| html! { <tr class={marked.contains(&row).then_some("differs")}>{for row.into_iter().map(cell)}</tr> })}</tbody>
        </table>
    }
}

pub fn field_names(run: &Run) -> impl Iterator<Item = String> {
    run.columns().into_iter().map(|column| column.name)
}

pub fn view(view: &PageView<'_>, loaded: &LoadedRun, tab: LowerTab) -> Html {
    let run = loaded.timeline.current();
    match (tab, &run.world) {
        (LowerTab::Shuffles, World::Batch(execution)) => shuffles(execution),
        (LowerTab::Versions, World::Batch(execution)) => explain::versions(view, loaded, execution),
        (LowerTab::Explain, World::Batch(execution)) => explain::text(view, execution),
        (LowerTab::Changelog, World::Stream(job)) => stream_tables::changelog(loaded, job),
        (LowerTab::State, World::Stream(job)) => stream_tables::state(view, job),
        (LowerTab::Rows, World::Stream(job)) => stream_tables::rows(view, loaded, job),
        (LowerTab::BatchAnswer, World::Stream(_)) => stream_tables::against_batch(loaded),
        (
            LowerTab::Checkpoints
            | LowerTab::Snapshot
            | LowerTab::SpaceTime
            | LowerTab::Latency
            | LowerTab::Load,
            World::Stream(job),
        ) => super::checkpoints::view(view, job, tab),
        (_, World::Processes(network)) => processes::lower(view, network, tab),
        _ => result_table::view(view, loaded),
    }
}

fn shuffles(execution: &Execution) -> Html {
    let row = |stage: &Stage| {
        // A subquery that has finished is no longer in the plan, but its stages keep their parts of
        // it.
        let plans = [&execution.plan]
            .into_iter()
            .chain(execution.stages.iter().map(|stage| &stage.plan));
        let reads = plans
            .flat_map(|plan| plan.all_nodes())
            .find_map(|(_, node)| match &node.op {
                PhysicalOp::ShuffleRead(reads)
                    if node.input().as_shuffle_stage()?.0 == stage.id =>
                {
                    Some(reads)
                }
                _ => None,
            });
        let read = reads.map_or("a partition a task".into(), |reads| {
            format!(
                "{}, {}",
                read_kind(reads),
                counted(reads.len() as u64, "task")
            )
        });
        let (stats, in_use) = (
            &stage.stats,
            format!(
                "{} of {}",
                stage.stats.occupancy().used,
                stage.plan.partitions()
            ),
        );
        let largest = stats
            .partition_bytes
            .iter()
            .max()
            .copied()
            .unwrap_or_default();
        [
            stage.id.to_string(),
            thousands(stats.rows),
            stats.data_size.to_string(),
            in_use,
            largest.to_string(),
            read,
        ]
        .map(Some)
        .into()
    };
    let stages = execution
        .stages
        .iter()
        .filter(|stage| matches!(stage.plan.op, PhysicalOp::Exchange(_)));
    table(
        [
            "Stage",
            "Rows",
            "Data size",
            "Partitions in use",
            "Largest",
            "Read",
        ]
        .map(String::from),
        stages.map(row),
    )
}
