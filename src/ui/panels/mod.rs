//! The middle of the page: the main picture or a plan above, and a chart or a table below.
//!
//! Each of the two panels has a row of tabs. `tabs.rs` decides which tabs a scenario offers, and
//! `upper.rs` and `lower.rs` say what each tab shows, so read those first. Charts and diagrams come
//! from the engines as scenes. The other files here draw the tabs that are HTML: tables, plans and
//! editors.

mod checkpoints;
mod comparison;
mod data;
mod explain;
mod lower;
mod plans;
mod processes;
mod result_table;
mod rules;
mod scenario_file;
mod shuffles;
mod stream_tables;
mod tabs;
mod upper;
mod zoom;

use yew::prelude::*;
use zoom::ZoomPanel;

use super::message::{PageMessage, RunChange};
use super::view::PageView;
use super::widgets::controls::link_button;
use crate::labs::view::inside::has_inside;
use crate::labs::view::policy::has_policy;
use crate::run::World;
use crate::scenario::{LowerTab, Mode};

pub fn view(view: &PageView<'_>) -> Html {
    let upper_tabs = tabs::upper(view);
    let lower_tabs = tabs::lower(view);
    let is_picture = upper::is_picture(view, upper_tabs.chosen);
    let asides = asides(view, lower_tabs.chosen);
    html! {
        <main class={layout_classes(view, lower_tabs.chosen)}>
            <section class="upper">
                {upper_tabs.html(view, PageMessage::ShowUpper, asides.upper)}
                <ZoomPanel {is_picture}>{upper::view(view, upper_tabs.chosen)}</ZoomPanel>
            </section>
            <section class="lower">
                {lower_tabs.html(view, PageMessage::ShowLower, asides.lower)}
                <div class="panel" role="tabpanel" tabindex="0">
                    {lower::view(view, lower_tabs.chosen)}
                </div>
            </section>
        </main>
    }
}

/// The classes by which the stylesheet divides the height between the two panels.
fn layout_classes(view: &PageView<'_>, lower_tab: LowerTab) -> Classes {
    let mode = match view.player.scenario().mode {
        Mode::Batch => None,
        Mode::Stream | Mode::Dataflow => Some("stream"),
        Mode::Processes => Some("processes"),
    };
    let stream = tabs::stream_on_screen(view);
    let has_lab_charts = stream.is_some_and(|stream| has_inside(stream) || has_policy(stream));
    classes!(
        "middle",
        mode,
        (lower_tab == LowerTab::Explain).then_some("explaining"),
        has_lab_charts.then_some("boxes"),
        view.player.is_stale().then_some("stale"),
    )
}

/// What stands at the right end of each row of tabs.
#[derive(Default)]
struct Asides {
    upper: Html,
    lower: Html,
}

/// A batch query's upper tabs fill their row, and a stream's lower tabs fill theirs, so the aside
/// goes into the other row.
fn asides(view: &PageView<'_>, lower_tab: LowerTab) -> Asides {
    let world = view.player.current_run().map(|run| &run.world);
    let stop_comparing = view
        .player
        .comparison()
        .map(|_| link_button("Stop comparing", view.on(RunChange::Compare(None))));

    let mut asides = Asides::default();
    if lower_tab == LowerTab::Explain {
        asides.lower = html! { <>{stop_comparing}{explain::mode_switch(view)}</> };
        return asides;
    }
    let aside = stop_comparing.unwrap_or_else(|| html! { <code>{status(view, world)}</code> });
    match world {
        Some(World::Batch(_)) => asides.lower = aside,
        _ => asides.upper = aside,
    }
    asides
}

fn status(view: &PageView<'_>, world: Option<&World>) -> String {
    match world {
        Some(_) if view.player.is_stale() => "the last good run".into(),
        Some(World::Batch(execution)) if execution.is_adaptive() => {
            format!("isFinalPlan={}", execution.is_final_plan())
        }
        _ => String::new(),
    }
}
