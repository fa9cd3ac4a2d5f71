//! Whether each invariant has held so far, and the search for a run in which it does not.

use yew::prelude::*;

use super::view::{PageMessage, PageView};
use crate::base::invariant::Invariant;
use crate::base::units::counted;
use crate::engine::wording::capitalised;
use crate::host::player::Hunt;
use crate::run::World;

pub fn view(view: &PageView<'_>) -> Html {
    let Some(run) = view
        .player
        .loaded
        .as_ref()
        .map(|loaded| loaded.timeline.current())
    else {
        return Html::default();
    };
    // Of a job that takes no checkpoints and survives no crash, there is nothing to check.
    let is_idle = matches!(&run.world, World::Stream(job) if job.blueprint.checkpoints.interval.is_none() && !job.would_restart());
    if is_idle || run.invariants().is_empty() {
        return Html::default();
    }
    let line = |invariant: Invariant| {
        let (tone, tick, state) = if run.has_broken(invariant) {
            ("trouble", "×", "broken")
        } else {
            ("progress", "✓", "holds")
        };
        html! {
            <li class={tone}>
                <span><b role="img" aria-label={state}>{tick}</b>{capitalised(invariant.claim())}</span>
                <button class="link" disabled={view.player.is_stale()} title="Try seeds and crash points until a run breaks this"
                    aria-label={format!("Find me a failure: {}", invariant.claim())}
                    onclick={view.on(PageMessage::FindFailure(Some(invariant)))}>{"Find me a failure"}</button>
            </li>
        }
    };
    html! {
        <>
            <h2>{"Checked as it runs"}</h2>
            <ul class="invariants">{for run.invariants().into_iter().map(line)}</ul>
            <div role="status">{view.player.hunt.as_ref().map(|hunt| outcome(view, hunt)).unwrap_or_default()}</div>
        </>
    }
}

fn outcome(view: &PageView<'_>, hunt: &Hunt) -> Html {
    let link = |words: &'static str, message: PageMessage| html! { <>{" "}<button class="link" onclick={view.on(message)}>{words}</button></> };
    let (tone, words, links) = match hunt {
        Hunt::Searching(search) => (
            "quiet",
            format!("Trying run {} of {}…", search.runs, search.most_runs),
            link("Stop", PageMessage::FindFailure(None)),
        ),
        Hunt::Found { runs, violation } => {
            let culprit = violation
                .subject
                .map(|subject| link("Show the cause ›", PageMessage::Select(Some(subject))));
            let links = html! { <>{culprit.unwrap_or_default()}{link("Get the link ›", PageMessage::Share(true))}</> };
            (
                "trouble",
                format!("Run {runs} fails, and is on screen. {}", violation.title),
                links,
            )
        }
        Hunt::Held {
            runs,
            invariant,
            overrides,
        } => (
            "progress",
            format!(
                "No failure in {}: {} in them all.",
                counted((*runs).into(), "run"),
                invariant.claim()
            ),
            overrides
                .iter()
                .map(|warning| html! { <>{" "}{warning}</> })
                .collect(),
        ),
        Hunt::Refused(error) => ("quiet", error.message.clone(), Html::default()),
    };
    html! { <p class={classes!("verdict", tone)}>{words}{links}</p> }
}
