//! The top bar: the lessons, and what can be done with the scenario as a whole.

use std::rc::Rc;

use yew::prelude::*;

use super::share_dialog::{ShareDialog, SharedLink};
use super::view::PageMessage;
use super::{compare, draft_list, export, help};
use crate::base::settings::Engine;
use crate::draft::{DraftId, DraftLabel, Safety};
use crate::scenario::link::{self, Panel, Theme};
use crate::scenario::{Contrast, lessons};

#[derive(Properties, PartialEq)]
pub struct HeaderProps {
    pub topic: Option<AttrValue>,
    pub title: Option<AttrValue>,
    pub can_share: bool,
    /// The mode of the run on screen, and what it can be compared with.
    pub contrasts: Option<(Engine, Vec<(String, Contrast)>)>,
    pub theme: Option<Theme>,
    /// `None` as long as nothing has been edited.
    pub safety: Option<Safety>,
    pub drafts: Rc<[(DraftId, DraftLabel)]>,
    pub shared: Option<SharedLink>,
    pub send: Callback<PageMessage>,
}

/// Each lesson by the question that it answers, then a fresh start in either dialect.
#[component]
pub fn Gallery() -> Html {
    let entry = |address: String, title: Option<String>, about: Option<String>| {
        html! { <li><a href={address}><strong>{title.unwrap_or_default()}</strong><span>{about.unwrap_or_default()}</span></a></li> }
    };
    let mut topic = None;
    let lessons = lessons::all().map(|(id, lesson)| {
        let heading = lesson
            .topic
            .clone()
            .filter(|_| std::mem::replace(&mut topic, lesson.topic.clone()) != lesson.topic);
        let link = entry(
            link::to_lesson(id, 0),
            lesson.title,
            lesson.steps.into_iter().next().map(|step| step.title),
        );
        html! { <>if let Some(heading) = heading { <li><h2>{heading}</h2></li> }{link}</> }
    });
    let starters = lessons::starters().map(|starter| {
        entry(
            starter.link(),
            starter.title,
            Some("Start afresh, or paste a whole script.".into()),
        )
    });
    html! { <ul class="lessons">{for lessons}<li><h2>{"Playground"}</h2></li>{for starters}</ul> }
}

fn draft_status(safety: Safety) -> Html {
    let (words, why) = match safety {
        Safety::Saved | Safety::Saving => (
            "Draft saved",
            "Your edits are kept in this browser, and listed under Lessons. They are not in the \
             address: press Share to pass them on.",
        ),
        Safety::Unsaved => (
            "Draft not saved",
            "The browser's storage is denied or full, so your edits are lost when you leave. Keep \
             them with Share or Export.",
        ),
    };
    html! { <span class={classes!("draft-status", (safety == Safety::Unsaved).then_some("unsaved"))} title={why}>{words}</span> }
}

#[component]
pub fn Header(
    HeaderProps {
        topic,
        title,
        can_share,
        contrasts,
        theme,
        safety,
        drafts,
        shared,
        send,
    }: &HeaderProps,
) -> Html {
    let path: Vec<&str> = topic.iter().chain(title).map(AttrValue::as_str).collect();
    let is_open = shared.is_some();
    html! {
        <header class="top">
            <span class="brand">{"Weir"}</span>
            <details class="menu">
                <summary class="button" onclick={send.reform(|_| PageMessage::ListDrafts)}>{"Lessons"}<span class="caret" /></summary>
                <nav class="popover gallery" aria-label="Lessons">{draft_list::view(drafts, send)}<Gallery /></nav>
            </details>
            <span class="path">{path.join(" › ")}</span>
            {safety.map(draft_status).unwrap_or_default()}
            {help::menu(*theme, send)}
            <button id="add" class="button" onclick={send.reform(|_| PageMessage::AddData(None))}>{"Add data"}</button>
            if let Some((engine, offers)) = contrasts {
                <compare::Menu engine={*engine} offers={offers.clone()} send={send.clone()} />
            }
            if *can_share {
                <button class="button" onclick={send.reform(|_| PageMessage::Present(Some(Panel::View)))}>{"Present"}</button>
                {export::menu(send)}
                <div class="menu right">
                    <button id="share" class="button primary" aria-expanded={is_open.to_string()} onclick={send.reform(move |_| PageMessage::Share(!is_open))}>
                        {"Share"}
                    </button>
                    if let Some(offer) = shared {
                        <ShareDialog offer={offer.clone()} title={title.clone().unwrap_or("Weir".into())} send={send.clone()} />
                    }
                </div>
            }
        </header>
    }
}
