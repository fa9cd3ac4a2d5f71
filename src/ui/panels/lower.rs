//! What each tab of the lower panel shows, engine by engine.
//!
//! A tab that an engine has nothing for shows the result instead.

use yew::prelude::*;

use super::{checkpoints, comparison, explain, processes, result_table, shuffles, stream_tables};
use crate::flink::view::event_time::event_time_plane;
use crate::flink::view::history::stream_space_time;
use crate::flink::view::latency::latency_chart;
use crate::flink::view::load_chart::load_chart;
use crate::host::LoadedRun;
use crate::labs::StreamRun;
use crate::labs::view::inside::inside;
use crate::labs::view::policy::policy;
use crate::labs::view::rates;
use crate::protocol::Scene;
use crate::run::World;
use crate::scenario::LowerTab;
use crate::spark::Execution;
use crate::spark::view::task_chart::task_chart;
use crate::ui::view::PageView;
use crate::ui::widgets::picture;
use crate::ui::widgets::text::placeholder;

pub fn view(view: &PageView<'_>, tab: LowerTab) -> Html {
    if tab == LowerTab::Differences
        && let Some((loaded, compared)) = view.player.comparison()
    {
        return comparison::differences(loaded, compared);
    }
    let Some(loaded) = &view.player.loaded else {
        return Html::default();
    };
    match &loaded.current().world {
        World::Batch(execution) => of_query(view, loaded, execution, tab),
        World::Stream(stream) => of_job(view, loaded, stream, tab),
        World::Processes(network) => processes::view(view, network, tab),
    }
}

fn of_query(view: &PageView<'_>, loaded: &LoadedRun, execution: &Execution, tab: LowerTab) -> Html {
    match tab {
        LowerTab::Chart => {
            let has_failed = loaded.current().failure.is_some();
            let chart = task_chart(
                execution,
                has_failed,
                view.player.now(),
                view.player.horizon(),
            );
            picture::view(view, &chart)
        }
        LowerTab::Shuffles => shuffles::view(execution),
        LowerTab::Versions => explain::versions(view, loaded, execution),
        LowerTab::Explain => explain::text(view, execution),
        _ => result_table::view(view, loaded),
    }
}

fn of_job(view: &PageView<'_>, loaded: &LoadedRun, stream: &StreamRun, tab: LowerTab) -> Html {
    if let Some(chart) = chart_of_job(view, stream, tab) {
        return picture::view(view, &chart);
    }
    let job = stream.job();
    match tab {
        LowerTab::Changelog => stream_tables::changelog(loaded, job),
        LowerTab::State => stream_tables::state(view, job),
        LowerTab::Rows => stream_tables::traced_rows(view, loaded, stream),
        LowerTab::BatchAnswer => stream_tables::against_batch(loaded),
        LowerTab::Checkpoints => checkpoints::history(view, job),
        LowerTab::Snapshot => checkpoints::snapshot(view, job),
        LowerTab::Latency => placeholder(
            "No row has led straight to a change in the sink yet. What a window gives has no one \
             row to time.",
        ),
        _ => result_table::view(view, loaded),
    }
}

/// Returns `None` if the tab is not a chart, or if the job has nothing to put in that chart.
fn chart_of_job(view: &PageView<'_>, stream: &StreamRun, tab: LowerTab) -> Option<Scene> {
    let job = stream.job();
    let now = view.player.now();
    let horizon = view.player.horizon();
    let selected = view.focus.selected;
    let is_presenting = view.focus.presentation.present.is_some();
    match tab {
        LowerTab::Chart => event_time_plane(job, stream.labs(), now, selected),
        LowerTab::SpaceTime => Some(stream_space_time(job, now, selected)),
        LowerTab::Load => Some(load_chart(job, now)),
        LowerTab::Latency => latency_chart(job, now, horizon),
        LowerTab::Policy => policy(stream, now, horizon, view.subject),
        LowerTab::Rates if is_presenting => Some(rates::stacked(stream, now, horizon)),
        LowerTab::Rates => Some(rates::in_a_row(stream, now, horizon)),
        LowerTab::Inside => inside(stream, now, horizon, view.subject),
        _ => None,
    }
}
