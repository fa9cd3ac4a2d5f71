//! The right column: facts about the selection, what can be done to it, and the log.
//!
//! The engine supplies the facts, as lines of text. This folder adds the buttons, each of which
//! stands for an action of the scenario. A click adds that action at the playhead, so a link to the
//! run repeats it. `stream_actions.rs` has most of them, and `log.rs` draws the log.

mod batch_actions;
mod log;
mod process_actions;
mod source_forms;
mod stream_actions;

use yew::prelude::*;

use super::message::PageMessage;
use super::view::PageView;
use super::widgets::controls::link_button;
use crate::host::facts::facts;
use crate::protocol::{Facts, Note, Subject};
use crate::run::{Run, World};

pub fn view(view: &PageView<'_>) -> Html {
    let Some(run) = view.player.current_run() else {
        return html! { <aside class="right" aria-label="Details" /> };
    };
    let facts = facts(run, view.subject, view.player.now());
    html! {
        <aside class="right" aria-label="Details">
            {facts.map(|facts| facts_section(view, run, facts)).unwrap_or_default()}
            <h2>
                {"What happened, and why"}
                if view.focus.selected.is_some() {
                    {link_button("Show all", view.on(PageMessage::Select(None)))}
                }
            </h2>
            {log::view(view, run)}
        </aside>
    }
}

fn facts_section(view: &PageView<'_>, run: &Run, facts: Facts) -> Html {
    let actions = match (&run.world, facts.subject) {
        (World::Stream(stream), subject) => stream_actions::view(view, stream, subject),
        (World::Processes(network), subject) => process_actions::view(view, network, subject),
        (World::Batch(execution), Subject::Stage(stage)) => {
            batch_actions::of_stage(view, execution, stage)
        }
        (World::Batch(_), join) => batch_actions::of_join(view, join, &facts.considered),
    };
    let line = |(name, value): (String, String)| {
        html! { <div><dt>{name}</dt><dd>{value}</dd></div> }
    };
    let event = |note: &Note| {
        html! { <li class={note.tone.name()}><strong>{&note.title}</strong>{&note.why}</li> }
    };
    html! {
        <section class="facts">
            <h2>{facts.title}</h2>
            <dl>{for facts.lines.into_iter().map(line)}</dl>
            <ol class="considered story">{for facts.story.iter().map(event)}</ol>
            {actions}
        </section>
    }
}
