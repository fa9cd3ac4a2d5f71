//! The middle of the page: the main picture or a plan above, and a chart or a table below.

use yew::prelude::*;

use super::rules::Rules;
use super::view::{PageMessage, PageView};
use super::{compare, data, explain, picture, plans, scenario_file, tables, zoom};
use crate::flink::view::event_time::{event_time_plane, has_event_time_plane};
use crate::host::pictures::main_view;
use crate::labs::view::inside::has_inside;
use crate::labs::view::policy::has_policy;
use crate::protocol::{Scene, Subject};
use crate::run::{Run, World};
use crate::scenario::{LowerTab, Mode, UpperTab};
use crate::sim::Time;
use crate::spark::view::stages::initial_plan;

const BATCH_UPPER: &[(UpperTab, &str)] = &[
    (UpperTab::Data, "Data"),
    (UpperTab::Parsed, "Parsed"),
    (UpperTab::Analyzed, "Analyzed"),
    (UpperTab::Optimized, "Optimized"),
    (UpperTab::InitialPlan, "Initial plan"),
    (UpperTab::Main, "Current plan"),
    (UpperTab::Partitions, "Partitions"),
    (UpperTab::File, "File"),
];
const STREAM_UPPER: &[(UpperTab, &str)] = &[
    (UpperTab::Main, "Dataflow"),
    (UpperTab::Optimized, "Plan"),
    (UpperTab::Data, "Data"),
    (UpperTab::File, "File"),
];
const BATCH_LOWER: &[(LowerTab, &str)] = &[
    (LowerTab::Chart, "Tasks"),
    (LowerTab::Result, "Result"),
    (LowerTab::Shuffles, "Shuffles"),
    (LowerTab::Versions, "Plan versions"),
    (LowerTab::Explain, "explain()"),
];
const STREAM_LOWER: &[(LowerTab, &str)] = &[
    (LowerTab::Policy, "Policy"),
    (LowerTab::Rates, "Rates"),
    (LowerTab::Inside, "Inside"),
    (LowerTab::Chart, "Event time"),
    (LowerTab::Result, "Result"),
    (LowerTab::Changelog, "Changelog"),
    (LowerTab::State, "State"),
    (LowerTab::Rows, "Rows"),
    (LowerTab::BatchAnswer, "Against batch"),
    (LowerTab::Load, "Load"),
    (LowerTab::Latency, "Latency"),
    (LowerTab::Checkpoints, "Checkpoints"),
    (LowerTab::Snapshot, "Snapshot"),
    (LowerTab::SpaceTime, "Space-time"),
];
const PROCESSES_UPPER: &[(UpperTab, &str)] =
    &[(UpperTab::Main, "Processes"), (UpperTab::File, "File")];
const PROCESSES_LOWER: &[(LowerTab, &str)] = &[
    (LowerTab::SpaceTime, "Space-time"),
    (LowerTab::Snapshot, "Snapshot"),
    (LowerTab::Reordered, "Reordered run"),
];

pub fn view(view: &PageView<'_>) -> Html {
    let (class, upper_tabs, lower_tabs) = match view.player.scenario().mode {
        Mode::Stream | Mode::Dataflow => (Some("stream"), STREAM_UPPER, STREAM_LOWER),
        Mode::Processes => (Some("processes"), PROCESSES_UPPER, PROCESSES_LOWER),
        Mode::Batch => (None, BATCH_UPPER, BATCH_LOWER),
    };
    let run = view
        .player
        .loaded
        .as_ref()
        .map(|loaded| loaded.timeline.current());
    let upper_tab = Some(view.upper_tab())
        .filter(|chosen| upper_tabs.iter().any(|(tab, _)| tab == chosen))
        .unwrap_or(UpperTab::Main);
    let rivals = view.player.loaded.as_ref().zip(view.player.rival.as_ref());
    let is_picture = run.is_some()
        && matches!(
            upper_tab,
            UpperTab::Main | UpperTab::InitialPlan | UpperTab::Partitions
        );
    let upper_body = match run {
        _ if upper_tab == UpperTab::Data => data::view(view),
        _ if upper_tab == UpperTab::File => scenario_file::view(view),
        _ if let (UpperTab::Main, Some((loaded, rival))) = (upper_tab, rivals) => {
            compare::pictures(view, loaded, rival)
        }
        Some(run) => upper(view, run, upper_tab),
        None => {
            html! { <p class="empty">{"There is nothing to draw until the scenario can run."}</p> }
        }
    };
    let aside = match run.map(|run| &run.world) {
        Some(_) if view.player.is_stale() => "the last good run".into(),
        Some(World::Batch(execution)) if execution.is_adaptive() => {
            format!("isFinalPlan={}", execution.is_final_plan())
        }
        _ => String::new(),
    };
    let job = run.and_then(|run| {
        if let World::Stream(job) = &run.world {
            Some(&**job)
        } else {
            None
        }
    });
    let sheds = job.is_some_and(|job| !job.controls.droppers.is_empty());
    let name = |(tab, name): (LowerTab, &'static str)| {
        (
            tab,
            if sheds && tab == LowerTab::BatchAnswer {
                "Accuracy"
            } else {
                name
            },
        )
    };
    let applies = |(tab, _): &(LowerTab, &str)| match tab {
        LowerTab::Inside => job.is_some_and(has_inside),
        LowerTab::Policy | LowerTab::Rates => job.is_some_and(has_policy),
        // Those two take the place of these, while these would be empty.
        LowerTab::Checkpoints | LowerTab::Snapshot => {
            job.is_none_or(|job| !has_policy(job) || job.coordinator.history.len() > 0)
        }
        LowerTab::Chart => job.map_or(run.is_some(), has_event_time_plane),
        LowerTab::BatchAnswer => view.player.scenario().mode == Mode::Stream || sheds,
        _ => true,
    };
    let differences = rivals.map(|_| (LowerTab::Differences, "Differences"));
    let lower_tabs = &differences
        .into_iter()
        .chain(lower_tabs.iter().copied().filter(applies).map(name))
        .collect::<Vec<_>>();
    let lower_tab = if rivals.is_some() {
        view.focus.lower
    } else {
        view.lower_tab()
    };
    let lower_tab = lower_tab
        .filter(|chosen| lower_tabs.iter().any(|(tab, _)| tab == chosen))
        .unwrap_or(lower_tabs[0].0);
    let aside = match rivals {
        Some(_) => {
            html! { <button class="link" onclick={view.on(PageMessage::Compare(None))}>{"Stop comparing"}</button> }
        }
        None => html! { <code>{aside}</code> },
    };
    let lower_body = match lower_tab {
        LowerTab::Differences if let Some((loaded, rival)) = rivals => {
            compare::differences(loaded, rival)
        }
        _ if let Some(chart) = run.and_then(|run| chart(view, run, lower_tab)) => {
            picture::view(view, &chart)
        }
        _ => view
            .player
            .loaded
            .as_ref()
            .map(|loaded| tables::view(view, loaded, lower_tab))
            .unwrap_or_default(),
    };
    let is_explaining = lower_tab == LowerTab::Explain;
    // A batch query's upper tabs fill their row, and a stream's lower ones fill theirs.
    let (upper_aside, lower_aside) = match run.map(|run| &run.world) {
        _ if is_explaining => (
            Html::default(),
            html! { <>{rivals.map(|_| aside)}{explain::mode_switch(view)}</> },
        ),
        Some(World::Batch(_)) => (Html::default(), aside),
        _ => (aside, Html::default()),
    };
    html! {
        <main class={classes!("middle", class, is_explaining.then_some("explaining"), job.filter(|job| has_inside(job) || has_policy(job)).map(|_| "boxes"), view.player.is_stale().then_some("stale"))}>
            <section class="upper">
                {tabs(view, upper_tabs, upper_tab, PageMessage::ShowUpper, upper_aside)}
                <zoom::Panel {is_picture}>{upper_body}</zoom::Panel>
            </section>
            <section class="lower">
                {tabs(view, lower_tabs, lower_tab, PageMessage::ShowLower, lower_aside)}
                <div class="panel" role="tabpanel" tabindex="0">{lower_body}</div>
            </section>
        </main>
    }
}

fn tabs<T: Copy + PartialEq>(
    view: &PageView<'_>,
    all: &[(T, &'static str)],
    chosen: T,
    show: fn(T) -> PageMessage,
    aside: Html,
) -> Html {
    let tab = |&(tab, name): &(T, &'static str)| {
        html! { <button role="tab" aria-selected={(tab == chosen).to_string()} onclick={view.on(show(tab))}>{name}</button> }
    };
    html! { <div class="tabs"><div role="tablist">{for all.iter().map(tab)}</div>{aside}</div> }
}

fn chart(view: &PageView<'_>, run: &Run, tab: LowerTab) -> Option<Scene> {
    let (now, horizon, selected) = (
        view.player.now(),
        Time::from_millis(view.player.horizon_ms()),
        view.focus.selected,
    );
    match (tab, &run.world) {
        (LowerTab::Chart, World::Batch(execution)) => {
            Some(crate::spark::view::task_chart::task_chart(
                execution,
                run.failure.is_some(),
                now,
                horizon,
            ))
        }
        (LowerTab::Chart, World::Stream(job)) => event_time_plane(job, now, selected),
        (LowerTab::Policy, World::Stream(job)) => {
            crate::labs::view::policy::policy(job, now, horizon, view.subject)
        }
        (LowerTab::Rates, World::Stream(job)) => Some(crate::labs::view::rates::rates(
            job,
            now,
            horizon,
            view.focus.staging.present.is_some(),
        )),
        (LowerTab::Inside, World::Stream(job)) => {
            crate::labs::view::inside::inside(job, now, horizon, view.subject)
        }
        _ => None,
    }
}

fn upper(view: &PageView<'_>, run: &Run, tab: UpperTab) -> Html {
    let main = || picture::view(view, &main_view(run, view.player.now()));
    let Some(script) = run.script() else {
        return main();
    };
    match (tab, &run.world) {
        (UpperTab::Parsed, _) => plans::captioned(
            "The query as written. No name has been looked up yet.",
            &script.parsed,
        ),
        (UpperTab::Analyzed, _) => plans::captioned(
            "Views are expanded, and every column has an id and a type.",
            &script.outline(&script.analyzed),
        ),
        (UpperTab::Optimized, _) => {
            html! { <Rules script={script.clone()} send={view.send.clone()} /> }
        }
        (UpperTab::InitialPlan, World::Batch(execution)) => {
            picture::view(view, &initial_plan(execution))
        }
        (UpperTab::Partitions, World::Batch(execution)) => {
            let selected = if let Some(Subject::Stage(stage)) = view.focus.selected {
                Some(stage)
            } else {
                None
            };
            match crate::spark::view::partition_chart::partition_chart(
                execution,
                run.failure.is_some(),
                selected,
            ) {
                Some(chart) => picture::view(view, &chart),
                None => html! { <p class="empty">{"This plan has no shuffle."}</p> },
            }
        }
        _ => main(),
    }
}
