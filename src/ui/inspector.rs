//! The right column: facts about the selection, what can be done to it, and the log.

use std::num::NonZeroU32;

use yew::prelude::*;

use super::view::{PageMessage, PageView};
use super::{log, processes, stream_actions};
use crate::host::facts::facts;
use crate::protocol::{Facts, Note, StageId, Subject, Tone};
use crate::run::World;
use crate::spark::Execution;

const SLOWINGS: [NonZeroU32; 2] = [NonZeroU32::new(3).unwrap(), NonZeroU32::new(10).unwrap()];

pub fn view(view: &PageView<'_>) -> Html {
    let Some(loaded) = &view.player.loaded else {
        return html! { <aside class="right" aria-label="Details" /> };
    };
    let run = loaded.timeline.current();
    let about = facts(run, view.subject, view.player.now()).map(|Facts { subject, title, lines, considered, story }| html! {
        <section class="facts">
            <h2>{title}</h2>
            <dl>{for lines.into_iter().map(|(name, value)| html! { <div><dt>{name}</dt><dd>{value}</dd></div> })}</dl>
            <ol class="considered story">{for story.iter().map(|note| html! { <li class={note.tone.name()}><strong>{&note.title}</strong>{&note.why}</li> })}</ol>
            {match (&run.world, subject) {
                (World::Stream(job), _) => stream_actions::view(view, job, subject),
                (World::Processes(network), _) => processes::moves(view, network, subject),
                (World::Batch(execution), Subject::Stage(stage)) => stage_actions(view, execution, stage),
                _ => algorithms(view, subject, &considered),
            }}
        </section>
    });
    html! {
        <aside class="right" aria-label="Details">
            {about.unwrap_or_default()}
            <h2>
                {"What happened, and why"}
                if view.focus.selected.is_some() {
                    <button class="link" onclick={view.on(PageMessage::Select(None))}>{"Show all"}</button>
                }
            </h2>
            {log::view(view, loaded)}
        </aside>
    }
}

/// Folded away until the join is selected, so that the log stays in sight.
fn algorithms(view: &PageView<'_>, join: Subject, considered: &[Note]) -> Html {
    if view.focus.selected != Some(join) {
        return html! { <button class="link more" onclick={view.on(PageMessage::Select(Some(join)))}>{"Why this algorithm? ›"}</button> };
    }
    let entry = |note: &Note| {
        let outcome = if note.tone == Tone::Decision {
            "✓ chosen"
        } else {
            "lost"
        };
        html! { <li class={note.tone.name()}><strong>{&note.title}<span>{outcome}</span></strong>{log::unbroken(&note.why)}</li> }
    };
    html! { <><h2>{"Algorithms, as they are tried"}</h2><ol class="considered">{for considered.iter().map(entry)}</ol></> }
}

fn stage_actions(view: &PageView<'_>, execution: &Execution, stage: StageId) -> Html {
    let when = if execution.stages[stage.index()].tasks() == 0 {
        "from its start"
    } else {
        "from this moment"
    };
    let slow = |factor: NonZeroU32| {
        html! {
            <button class="button danger" disabled={view.player.is_stale() || execution.slowed_by(stage) == factor.get()}
                title={format!("Make the work of stage {stage} take {factor} times as long, {when}")} onclick={view.on(PageMessage::Slow(stage, factor))}>
                {format!("Slow {factor}×")}
            </button>
        }
    };
    html! { <div class="buttons">{for SLOWINGS.map(slow)}{undo(view, "Take back the last slowing")}</div> }
}

pub fn undo(view: &PageView<'_>, title: &'static str) -> Html {
    html! { <button class="button" disabled={!view.player.draft().can_undo()} {title} onclick={view.on(PageMessage::Undo)}>{"Undo"}</button> }
}
