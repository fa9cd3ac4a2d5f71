//! The left column: the lesson's step, the query, and the knobs to try.
//!
//! A lesson is only a scenario with steps, so nothing here knows any lesson. A scenario without
//! steps gets the same column, with its title in the step's place.
//!
//! Read [`view`] first. `markdown.rs` draws a step's text, `knobs.rs` the controls for settings,
//! and `invariants.rs` the checks below them.

mod invariants;
pub mod knobs;
mod markdown;

use markdown::Markdown;
use yew::prelude::*;

use super::editor::{Editor, ScriptPart};
use super::message::{PageMessage, RunChange};
use super::view::PageView;
use super::widgets::controls::link_button;
use super::widgets::text::{unbroken, verdict_classes, with_code};
use crate::base::error::Class;
use crate::base::settings::Engine;
use crate::base::units::counted;
use crate::host::LoadedRun;
use crate::scenario::{LowerTab, UpperTab};

const WARNINGS_MAX: usize = 5;

pub fn view(view: &PageView<'_>) -> Html {
    let player = view.player;
    let engine = player.scenario().mode.engine();
    let script = player.draft().script();
    let has_sql = engine != Engine::Processes;
    let label = if has_sql { "Query" } else { "System" };
    html! {
        <aside class="left" aria-label="Lesson">
            {step(view)}
            {verdict(view)}
            <h2>
                {label}
                if has_sql {
                    {data_tab_link(view, "Tables and data ›")}
                }
            </h2>
            <Editor {label} part={ScriptPart::Query} text={script.query().to_owned()}
                context={script.setup().to_owned()} {engine} mistake={player.problem_in_query()}
                send={view.send.clone()} />
            {problem(view)}
            {unfit_actions(view)}
            {warnings(view)}
            <h2>{"Try"}</h2>
            {knobs::view(view, engine)}
            {invariants::view(view)}
        </aside>
    }
}

fn step(view: &PageView<'_>) -> Html {
    let scenario = view.player.scenario();
    let Some(step) = view.player.current_step() else {
        let title = scenario.title.as_deref().unwrap_or("Your scenario");
        return html! { <section class="step"><h1>{title}</h1></section> };
    };
    let count = format!(
        "Step {} of {}",
        view.player.draft().step() + 1,
        scenario.steps.len()
    );
    html! {
        <section class="step">
            <span class="count">{count}</span>
            <div aria-live="polite">
                <h1>{&step.title}</h1>
                <Markdown text={step.text.clone()} />
            </div>
            if view.player.misses_step() {
                <p class="caution">{"With your changes, this does not happen."}</p>
            }
            if view.player.draft().overrides_step() {
                <p class="caution">
                    {"You have changed what this step sets. "}
                    {link_button("Restore the step", view.on(RunChange::RestoreStep))}
                </p>
            }
            {step_buttons(view)}
        </section>
    }
}

fn step_buttons(view: &PageView<'_>) -> Html {
    let current = view.player.draft().step();
    let go_to = |number| view.on(RunChange::GoToStep(number));
    let next_step = view.player.scenario().steps.get(current + 1);
    let next_label = next_step.map(|next| match &next.button {
        Some(words) => format!("Next: {words} ›"),
        None => "Next ›".into(),
    });
    html! {
        <div class="buttons">
            <button class="button" disabled={current == 0}
                onclick={go_to(current.saturating_sub(1))}>
                {"‹ Back"}
            </button>
            if let Some(label) = next_label {
                <button class="button primary" onclick={go_to(current + 1)}>{label}</button>
            }
        </div>
    }
}

/// Says what the user's actions or knobs have done to the result.
fn verdict(view: &PageView<'_>) -> Html {
    let Some(verdict) = view.player.loaded.as_ref().and_then(LoadedRun::verdict) else {
        return Html::default();
    };
    html! {
        <p class={verdict_classes(verdict)} role="status">
            {unbroken(&verdict.sentence)}
            {" "}
            {link_button("Result ›", view.on(PageMessage::ShowLower(LowerTab::Result)))}
        </p>
    }
}

/// Says why the script was refused or has failed.
fn problem(view: &PageView<'_>) -> Html {
    let Some(error) = view.player.problem() else {
        return Html::default();
    };
    // If a name is taken, the statement that took it is among the tables.
    let is_name_clash = matches!(
        error.class,
        Class::TableOrViewAlreadyExists | Class::TempTableOrViewAlreadyExists
    );
    let concerns_data_tab = is_name_clash || view.player.problem_in_setup().is_some();
    html! {
        <div class="problem" role="alert">
            <span class="class">{error.class.to_string()}</span>
            <p>{with_code(&error.message)}</p>
            if concerns_data_tab && view.upper_tab() != UpperTab::Data {
                {data_tab_link(view, "See the tables and data ›")}
            }
        </div>
    }
}

fn unfit_actions(view: &PageView<'_>) -> Html {
    let unfit = view.player.unfit_actions();
    let Some(first) = unfit.first() else {
        return Html::default();
    };
    let actions = counted(unfit.len() as u64, "action");
    let reason = &first.reason.message;
    let caution =
        format!("This run leaves out {actions} that the edited job cannot take. {reason}");
    html! { <p class="caution">{caution}</p> }
}

fn warnings(view: &PageView<'_>) -> Html {
    let warnings = view
        .player
        .current_run()
        .into_iter()
        .flat_map(|run| run.warnings());
    let shown = warnings.take(WARNINGS_MAX);
    html! { <div>{for shown.map(|warning| html! { <p class="caution">{warning}</p> })}</div> }
}

fn data_tab_link(view: &PageView<'_>, words: &'static str) -> Html {
    link_button(words, view.on(PageMessage::ShowUpper(UpperTab::Data)))
}
