//! Which tabs each panel offers for the run on screen, and which of them is open.
//!
//! A link, a lesson's step or an earlier click may name a tab that this run does not have. The
//! panel then falls back to its usual tab.

use yew::prelude::*;

use crate::flink::runtime::Job;
use crate::flink::view::event_time::has_event_time_plane;
use crate::labs::StreamRun;
use crate::labs::view::inside::has_inside;
use crate::labs::view::policy::has_policy;
use crate::run::World;
use crate::scenario::{LowerTab, Mode, UpperTab};
use crate::ui::message::PageMessage;
use crate::ui::view::PageView;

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
const BATCH_LOWER: &[(LowerTab, &str)] = &[
    (LowerTab::Chart, "Tasks"),
    (LowerTab::Result, "Result"),
    (LowerTab::Shuffles, "Shuffles"),
    (LowerTab::Versions, "Plan versions"),
    (LowerTab::Explain, "explain()"),
];

const STREAM_UPPER: &[(UpperTab, &str)] = &[
    (UpperTab::Main, "Dataflow"),
    (UpperTab::Optimized, "Plan"),
    (UpperTab::Data, "Data"),
    (UpperTab::File, "File"),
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

/// One row of tabs.
pub struct TabRow<T> {
    /// Each tab with its label.
    offered: Vec<(T, &'static str)>,
    pub chosen: T,
}

impl<T: Copy + PartialEq> TabRow<T> {
    fn new(offered: Vec<(T, &'static str)>, wanted: Option<T>, usual: T) -> TabRow<T> {
        let is_offered = |wanted: &T| offered.iter().any(|(tab, _)| tab == wanted);
        let chosen = wanted.filter(is_offered).unwrap_or(usual);
        TabRow { offered, chosen }
    }

    pub fn html(&self, view: &PageView<'_>, show: fn(T) -> PageMessage, aside: Html) -> Html {
        let button = |&(tab, label): &(T, &'static str)| {
            let is_chosen = tab == self.chosen;
            html! {
                <button role="tab" aria-selected={is_chosen.to_string()}
                    onclick={view.on(show(tab))}>
                    {label}
                </button>
            }
        };
        html! {
            <div class="tabs">
                <div role="tablist">{for self.offered.iter().map(button)}</div>
                {aside}
            </div>
        }
    }
}

pub fn upper(view: &PageView<'_>) -> TabRow<UpperTab> {
    let offered = match view.player.scenario().mode {
        Mode::Batch => BATCH_UPPER,
        Mode::Stream | Mode::Dataflow => STREAM_UPPER,
        Mode::Processes => PROCESSES_UPPER,
    };
    TabRow::new(offered.to_vec(), Some(view.upper_tab()), UpperTab::Main)
}

pub fn lower(view: &PageView<'_>) -> TabRow<LowerTab> {
    let of_mode = match view.player.scenario().mode {
        Mode::Batch => BATCH_LOWER,
        Mode::Stream | Mode::Dataflow => STREAM_LOWER,
        Mode::Processes => PROCESSES_LOWER,
    };
    let is_comparing = view.player.comparison().is_some();
    let sheds_rows = stream_on_screen(view).is_some_and(sheds_rows);

    let mut offered = Vec::new();
    if is_comparing {
        offered.push((LowerTab::Differences, "Differences"));
    }
    for &(tab, label) in of_mode {
        if tab == LowerTab::BatchAnswer && sheds_rows {
            // Such a job is compared with the same job when it sheds nothing.
            offered.push((tab, "Accuracy"));
        } else if has_content(view, tab) {
            offered.push((tab, label));
        }
    }

    // In a comparison, the differences matter more than the tab that the lesson's step is about.
    let wanted = if is_comparing {
        view.focus.lower
    } else {
        view.lower_tab()
    };
    let (first, _) = offered[0];
    TabRow::new(offered, wanted, first)
}

fn has_content(view: &PageView<'_>, tab: LowerTab) -> bool {
    let stream = stream_on_screen(view);
    match tab {
        LowerTab::Inside => stream.is_some_and(has_inside),
        LowerTab::Policy | LowerTab::Rates => stream.is_some_and(has_policy),
        // Policy and Rates take the room of these two tabs for as long as these would be empty.
        LowerTab::Checkpoints | LowerTab::Snapshot => stream
            .is_none_or(|stream| !has_policy(stream) || has_triggered_checkpoint(stream.job())),
        LowerTab::Chart => match stream {
            Some(stream) => has_event_time_plane(stream.job(), stream.labs()),
            None => view.player.loaded.is_some(),
        },
        LowerTab::BatchAnswer => view.player.scenario().mode == Mode::Stream,
        _ => true,
    }
}

pub fn stream_on_screen<'a>(view: &PageView<'a>) -> Option<&'a StreamRun> {
    match &view.player.current_run()?.world {
        World::Stream(stream) => Some(stream),
        _ => None,
    }
}

pub fn has_triggered_checkpoint(job: &Job) -> bool {
    job.checkpoints().coordinator().history().len() > 0
}

fn sheds_rows(stream: &StreamRun) -> bool {
    !stream.labs().droppers().is_empty()
}
