//! Whether each invariant has held so far, and the search for a run that breaks it.
//!
//! An invariant is a promise that is checked while the run plays, such as that no row shows twice.

use yew::prelude::*;

use crate::base::invariant::Invariant;
use crate::base::units::counted;
use crate::engine::wording::capitalised;
use crate::host::player::SearchStatus;
use crate::run::{Run, World};
use crate::ui::message::{PageMessage, RunChange};
use crate::ui::view::PageView;
use crate::ui::widgets::controls::link_button;

pub fn view(view: &PageView<'_>) -> Html {
    let Some(run) = view.player.current_run() else {
        return Html::default();
    };
    if !has_something_to_check(run) {
        return Html::default();
    }
    let lines = run
        .invariants()
        .into_iter()
        .map(|invariant| line(view, run, invariant));
    let search = view.player.failure_search.as_ref();
    html! {
        <>
            <h2>{"Checked as it runs"}</h2>
            <ul class="invariants">{for lines}</ul>
            <div role="status">
                {search.map(|status| search_status(view, status)).unwrap_or_default()}
            </div>
        </>
    }
}

fn has_something_to_check(run: &Run) -> bool {
    // A job that takes no checkpoints and survives no crash promises nothing.
    if let World::Stream(stream) = &run.world
        && stream.job().plan().checkpoints.interval.is_none()
        && !stream.job().would_restart()
    {
        return false;
    }
    !run.invariants().is_empty()
}

fn line(view: &PageView<'_>, run: &Run, invariant: Invariant) -> Html {
    let is_broken = run.has_broken(invariant);
    let sign = if is_broken {
        html! { <b role="img" aria-label="broken">{"×"}</b> }
    } else {
        html! { <b role="img" aria-label="holds">{"✓"}</b> }
    };
    html! {
        <li class={if is_broken { "trouble" } else { "progress" }}>
            <span>{sign}{capitalised(invariant.claim())}</span>
            <button class="link" disabled={view.player.is_stale()}
                title="Try seeds and crash points until a run breaks this"
                aria-label={format!("Find me a failure: {}", invariant.claim())}
                onclick={view.on(RunChange::FindFailure(Some(invariant)))}>
                {"Find me a failure"}
            </button>
        </li>
    }
}

fn search_status(view: &PageView<'_>, status: &SearchStatus) -> Html {
    let link = |words: &'static str, message: PageMessage| {
        html! { <>{" "}{link_button(words, view.on(message))}</> }
    };
    let paragraph = |tone: &'static str, sentence: String, rest: Html| {
        html! { <p class={classes!("verdict", tone)}>{sentence}{rest}</p> }
    };
    match status {
        SearchStatus::Searching(search) => {
            let sentence = format!("Trying run {} of {}…", search.runs, search.most_runs);
            paragraph(
                "quiet",
                sentence,
                link("Stop", RunChange::FindFailure(None).into()),
            )
        }
        SearchStatus::Found { runs, violation } => {
            let sentence = format!("Run {runs} fails, and is on screen. {}", violation.title);
            let links = html! {
                <>
                    if violation.subject.is_some() {
                        {link("Show the cause ›", PageMessage::Select(violation.subject))}
                    }
                    {link("Get the link ›", PageMessage::OpenShareDialog)}
                </>
            };
            paragraph("trouble", sentence, links)
        }
        SearchStatus::Held {
            runs,
            invariant,
            overrides,
        } => {
            let runs = counted((*runs).into(), "run");
            let sentence = format!("No failure in {runs}: {} in them all.", invariant.claim());
            let warnings = overrides
                .iter()
                .map(|warning| html! { <>{" "}{warning}</> });
            paragraph("progress", sentence, warnings.collect())
        }
        SearchStatus::Refused(error) => paragraph("quiet", error.message.clone(), Html::default()),
    }
}
