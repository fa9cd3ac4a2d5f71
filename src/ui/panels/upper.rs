//! What each tab of the upper panel shows.
//!
//! For a batch query the tabs follow the query through Spark, from left to right: parsed, analyzed,
//! optimized, planned, and then re-planned while it runs.

use yew::prelude::*;

use super::rules::RuleWalk;
use super::{comparison, data, plans, scenario_file};
use crate::host::pictures::main_view;
use crate::protocol::Subject;
use crate::run::{Run, World};
use crate::scenario::UpperTab;
use crate::spark::Execution;
use crate::spark::view::partition_chart::partition_chart;
use crate::spark::view::stages::initial_plan;
use crate::ui::view::PageView;
use crate::ui::widgets::picture;
use crate::ui::widgets::text::placeholder;

/// Whether a tab shows a picture, which can be zoomed.
pub fn is_picture(view: &PageView<'_>, tab: UpperTab) -> bool {
    view.player.loaded.is_some()
        && matches!(
            tab,
            UpperTab::Main | UpperTab::InitialPlan | UpperTab::Partitions
        )
}

pub fn view(view: &PageView<'_>, tab: UpperTab) -> Html {
    match tab {
        // The editors need no run: they are where a scenario that cannot run is corrected.
        UpperTab::Data => data::view(view),
        UpperTab::File => scenario_file::view(view),
        UpperTab::Main if let Some((loaded, compared)) = view.player.comparison() => {
            comparison::pictures(view, loaded, compared)
        }
        _ => match view.player.current_run() {
            Some(run) => of_run(view, run, tab),
            None => placeholder("There is nothing to draw until the scenario can run."),
        },
    }
}

fn of_run(view: &PageView<'_>, run: &Run, tab: UpperTab) -> Html {
    let main_picture = || picture::view(view, &main_view(run, view.player.now()));
    let Some(script) = run.script() else {
        return main_picture();
    };
    match (tab, &run.world) {
        (UpperTab::Parsed, _) => {
            let caption = "The query as written. No name has been looked up yet.";
            plans::captioned(caption, &script.parsed)
        }
        (UpperTab::Analyzed, _) => {
            let caption = "Views are expanded, and every column has an id and a type.";
            plans::captioned(caption, &script.outline(&script.analyzed))
        }
        (UpperTab::Optimized, _) => html! {
            <RuleWalk script={script.clone()} send={view.send.clone()} />
        },
        (UpperTab::InitialPlan, World::Batch(execution)) => {
            picture::view(view, &initial_plan(execution))
        }
        (UpperTab::Partitions, World::Batch(execution)) => partitions(view, run, execution),
        _ => main_picture(),
    }
}

fn partitions(view: &PageView<'_>, run: &Run, execution: &Execution) -> Html {
    let selected_stage = match view.focus.selected {
        Some(Subject::Stage(stage)) => Some(stage),
        _ => None,
    };
    match partition_chart(execution, run.failure.is_some(), selected_stage) {
        Some(chart) => picture::view(view, &chart),
        None => placeholder("This plan has no shuffle."),
    }
}
