//! The top bar: the lessons, and what can be done with the scenario as a whole.
//!
//! Each menu is a `details` element, so the browser opens and closes it without any state here. The
//! bar is a component, and so is not redrawn in the frames of a run.
//!
//! Read [`TopBar`] first. Each of the other files draws one menu, or one list in a menu.

mod compare_menu;
pub mod draft_list;
mod export_menu;
mod gallery;
mod help;

use std::rc::Rc;

use compare_menu::CompareMenu;
pub use compare_menu::CompareOptions;
pub use gallery::Gallery;
use yew::prelude::*;

use super::dialogs::share::{ShareDialog, SharedLink};
use super::message::{PageMessage, PageSender};
use crate::draft::storage::{DraftId, DraftLabel, DraftSafety};
use crate::scenario::link::{Panel, Theme};

#[derive(Properties, PartialEq)]
pub struct TopBarProps {
    pub topic: Option<AttrValue>,
    pub title: Option<AttrValue>,
    /// False if the address could not be opened, so that there is nothing to share.
    pub has_scenario: bool,
    /// `None` if no run is on screen.
    pub compare_options: Option<CompareOptions>,
    pub theme: Option<Theme>,
    /// `None` as long as nothing has been edited.
    pub safety: Option<DraftSafety>,
    pub drafts: Rc<[(DraftId, DraftLabel)]>,
    /// `Some` while the Share dialog is open.
    pub shared_link: Option<SharedLink>,
    pub send: PageSender,
}

#[component]
pub fn TopBar(props: &TopBarProps) -> Html {
    let send = &props.send;
    let path: Vec<&str> = props
        .topic
        .iter()
        .chain(&props.title)
        .map(AttrValue::as_str)
        .collect();
    html! {
        <header class="top">
            <span class="brand">{"Weir"}</span>
            {lessons_menu(props)}
            <span class="path">{path.join(" › ")}</span>
            {props.safety.map(draft_status).unwrap_or_default()}
            {help::view(props.theme, send)}
            <button id="add" class="button" onclick={send.on(PageMessage::AddData(None))}>
                {"Add data"}
            </button>
            if let Some(options) = &props.compare_options {
                <CompareMenu options={options.clone()} send={send.clone()} />
            }
            if props.has_scenario {
                <button class="button" onclick={send.on(PageMessage::Present(Some(Panel::View)))}>
                    {"Present"}
                </button>
                {export_menu::view(send)}
                {share_menu(props)}
            }
        </header>
    }
}

fn lessons_menu(props: &TopBarProps) -> Html {
    html! {
        <details class="menu">
            <summary class="button" onclick={props.send.on(PageMessage::ListDrafts)}>
                {"Lessons"}
                <span class="caret" />
            </summary>
            <nav class="popover gallery" aria-label="Lessons">
                {draft_list::view(&props.drafts, &props.send)}
                <Gallery />
            </nav>
        </details>
    }
}

fn draft_status(safety: DraftSafety) -> Html {
    match safety {
        DraftSafety::Saved | DraftSafety::Saving => {
            let title = "Your edits are kept in this browser, and listed under Lessons. They are \
                         not in the address: press Share to pass them on.";
            html! { <span class="draft-status" {title}>{"Draft saved"}</span> }
        }
        DraftSafety::Unsaved => {
            let title = "The browser's storage is denied or full, so your edits are lost when you \
                         leave. Keep them with Share or Export.";
            html! { <span class="draft-status unsaved" {title}>{"Draft not saved"}</span> }
        }
    }
}

fn share_menu(props: &TopBarProps) -> Html {
    let is_open = props.shared_link.is_some();
    let toggle = if is_open {
        PageMessage::CloseShareDialog
    } else {
        PageMessage::OpenShareDialog
    };
    let title = props.title.clone().unwrap_or("Weir".into());
    html! {
        <div class="menu right">
            <button id="share" class="button primary" aria-expanded={is_open.to_string()}
                onclick={props.send.on(toggle)}>
                {"Share"}
            </button>
            if let Some(link) = &props.shared_link {
                <ShareDialog link={link.clone()} {title} send={props.send.clone()} />
            }
        </div>
    }
}
