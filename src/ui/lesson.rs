//! The left column: the lesson's step, the query and the knobs.

use yew::prelude::*;

use super::editor::Editor;
use super::knobs;
use super::log::unbroken;
use super::markdown::Markdown;
use super::view::{PageMessage, PageView};
use crate::base::error::Class;
use crate::base::settings::Engine;
use crate::base::units::counted;
use crate::scenario::{LowerTab, UpperTab};

pub fn view(view: &PageView<'_>) -> Html {
    let player = view.player;
    let engine = player.scenario().mode.engine();
    let warnings = player
        .loaded
        .iter()
        .flat_map(|loaded| loaded.timeline.current().warnings());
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
                    <button class="link" onclick={view.on(PageMessage::ShowUpper(UpperTab::Data))}>{"Tables and data ›"}</button>
                }
            </h2>
            <Editor {label} text={script.query().to_owned()} context={script.setup().to_owned()} {engine} mistake={player.problem_in_query()}
                edit={PageMessage::EditQuery as fn(String) -> PageMessage} send={view.send.clone()} />
            {problem(view)}
            {set_aside(view)}
            <div>{for warnings.take(5).map(|warning| html! { <p class="caution">{warning}</p> })}</div>
            <h2>{"Try"}</h2>
            {knobs::view(view, engine)}
            {super::invariants::view(view)}
        </aside>
    }
}

fn step(view: &PageView<'_>) -> Html {
    let (steps, number) = (&view.player.scenario().steps, view.player.draft().step());
    let Some(step) = steps.get(number) else {
        return html! { <section class="step"><h1>{view.player.scenario().title.clone().unwrap_or_else(|| "Your scenario".into())}</h1></section> };
    };
    html! {
        <section class="step">
            <span class="count">{format!("Step {} of {}", number + 1, steps.len())}</span>
            <div aria-live="polite"><h1>{&step.title}</h1><Markdown text={step.text.clone()} /></div>
            if view.player.misses_step() {
                <p class="caution">{"With your changes, this does not happen."}</p>
            }
            if view.player.draft().overrides_step() {
                <p class="caution">
                    {"You have changed what this step sets. "}
                    <button class="link" onclick={view.on(PageMessage::RestoreStep)}>{"Restore the step"}</button>
                </p>
            }
            <div class="buttons">
                <button class="button" disabled={number == 0} onclick={view.on(PageMessage::GoToStep(number.saturating_sub(1)))}>{"‹ Back"}</button>
                if let Some(next) = steps.get(number + 1) {
                    <button class="button primary" onclick={view.on(PageMessage::GoToStep(number + 1))}>
                        {next.button.as_ref().map_or("Next ›".into(), |words| format!("Next: {words} ›"))}
                    </button>
                }
            </div>
        </section>
    }
}

fn verdict(view: &PageView<'_>) -> Html {
    let Some(verdict) = view
        .player
        .loaded
        .as_ref()
        .and_then(|loaded| loaded.verdict())
    else {
        return Html::default();
    };
    html! {
        <p class={classes!("verdict", if verdict.is_same { "progress" } else { "trouble" })} role="status">
            {unbroken(&verdict.sentence)}{" "}
            <button class="link" onclick={view.on(PageMessage::ShowLower(LowerTab::Result))}>{"Result ›"}</button>
        </p>
    }
}

fn set_aside(view: &PageView<'_>) -> Html {
    let unfit = view.player.set_aside();
    let Some(first) = unfit.first() else {
        return Html::default();
    };
    let actions = counted(unfit.len() as u64, "action");
    html! { <p class="caution">{format!("This run leaves out {actions} that the edited job cannot take. {}", first.reason.message)}</p> }
}

fn problem(view: &PageView<'_>) -> Html {
    let Some(error) = view.player.problem() else {
        return Html::default();
    };
    let quoted = |(position, text): (usize, &str)| {
        if position % 2 == 1 {
            html! { <code>{text}</code> }
        } else {
            html! { {text} }
        }
    };
    let is_clash = matches!(
        error.class,
        Class::TableOrViewAlreadyExists | Class::TempTableOrViewAlreadyExists
    );
    let is_hidden = (view.player.problem_in_setup().is_some() || is_clash)
        && view.upper_tab() != UpperTab::Data;
    html! {
        <div class="problem" role="alert">
            <span class="class">{error.class.to_string()}</span>
            <p>{for error.message.split('`').enumerate().map(quoted)}</p>
            if is_hidden {
                <button class="link" onclick={view.on(PageMessage::ShowUpper(UpperTab::Data))}>{"See the tables and data ›"}</button>
            }
        </div>
    }
}
